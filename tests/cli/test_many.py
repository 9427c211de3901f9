"""Many events, rows and experiments, against closed forms and SciPy."""

import io
import math
import random

import numpy as np
import pytest
from harness import odesmith
from scipy.optimize import brentq, minimize_scalar
from scipy.stats import t as student


def cells(drives, threshold="v[i] > 1"):
    each = f"for i in 1..{len(drives)}"
    return (
        f"a = {drives}\nv[i]' = a[i] - v[i] {each}\nv[i](0) = 0 {each}\n"
        f"when {threshold} then v[i] = 0 {each}\n"
    )


@pytest.mark.parametrize("method", ["auto", "bdf", "radau"])
@pytest.mark.parametrize("threshold", ["v[i] > 1", "exp(v[i]) > exp(1)", "v[i] + s > 1 + s"])
def test_each_of_many_cells_fires_at_its_own_times(write, method, threshold):
    rng = random.Random(threshold)
    drives = [rng.uniform(1.2, 3) for _ in range(50)]
    drives += drives[:10]  # These fire together with others.
    text = cells(drives, threshold) + "s = sum(v[i] for i in 1..60) / 100"
    run = odesmith("simulate", write("m.ode", text), "--at", 5, "--method", method, "--json").json
    periods = [math.log(a / (a - 1)) for a in drives]
    assert run["statistics"]["events"] == sum(5 // period for period in periods)
    for i, (a, period) in enumerate(zip(drives, periods, strict=True), 1):
        expected = a * (1 - math.exp(-(5 % period)))
        assert run["columns"][f"v[{i}]"] == [pytest.approx(expected, abs=1e-5)]


def test_many_brief_crossings_within_steps_are_all_found(write):
    each = "for i in 1..40"
    text = (
        f"x[i]' = cos(t + i) {each}\nx[i](0) = sin(i) {each}\nc[i]' = 0 {each}\n"
        f"c[i](0) = 0 {each}\nwhen x[i] > 0.99999 then c[i] = c[i] + 1 {each}"
    )
    (row,) = odesmith("simulate", write("m.ode", text), "--at", 20).rows
    rise = math.asin(0.99999)
    for i in range(1, 41):
        assert row[f"c[{i}]"] == (20 + i - rise) // math.tau - (i - rise) // math.tau


@pytest.mark.parametrize("n", [1, 20])
def test_a_crossing_is_found_just_before_its_function_is_undefined(write, n):
    each = f"for i in 1..{n}"
    text = (
        f"x[i]' = -0.3 - i / 100 {each}\nx[i](0) = 1 {each}\n"
        f"y[i]' = (sqrt(sin(3 * x[i])) > 0.5) {each}\ny[i](0) = 0 {each}"
    )
    (row,) = odesmith("simulate", write("m.ode", text), "--at", 4).rows
    for i in range(1, n + 1):
        stay = (math.pi - 2 * math.asin(0.25)) / 3 / (0.3 + i / 100)
        assert row[f"y[{i}]"] == pytest.approx(stay, rel=1e-6)


def test_many_balls_bounce_and_come_to_rest(write):
    each = "for i in 1..18"
    text = (
        f"h[i]' = v[i] {each}\nv[i]' = -2 {each}\nh[i](0) = (1 + i / 20)^2 {each}\n"
        f"v[i](0) = 0 {each}\nwhen h[i] < 0 then v[i] = -v[i] / 2 {each}"
    )
    early, late = odesmith("simulate", write("m.ode", text), "--at", "2,7").rows
    for i in range(1, 19):
        fall = 1 + i / 20
        assert early[f"h[{i}]"] == pytest.approx((2 - fall) * (2 * fall - 2), abs=1e-6)
        assert late[f"h[{i}]"] == pytest.approx(0, abs=1e-6)


WIDE = "u[i]' = -i / 100 * u[i] for i in 1..300\nu[i](0) = 1 for i in 1..300\n"
ROWS = 7001  # So many of 300 values go to a temporary file.


def table(text):
    return np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1)


def decays(times):
    return np.exp(-np.outer(times, np.arange(1, 301) / 100))


@pytest.mark.heavy
@pytest.mark.parametrize("folder", ["", "missing"])
def test_a_long_result_is_whole_with_or_without_a_temporary_file(
    write, tmp_path, monkeypatch, folder
):
    model = write("m.ode", WIDE)
    monkeypatch.setenv("TMPDIR", str(tmp_path / folder))
    run = odesmith("simulate", model, "--to", 1, "--points", ROWS, "--json").json
    assert run["statistics"]["verified"]
    times, *columns = run["columns"].values()
    assert np.allclose(times, np.linspace(0, 1, ROWS), rtol=0, atol=1e-12)
    assert np.allclose(np.transpose(columns), decays(times), rtol=0, atol=1e-6)
    assert list(tmp_path.iterdir()) == [model]


@pytest.mark.heavy
def test_a_long_failed_run_gives_its_rows_so_far(write):
    model = write("m.ode", WIDE + "x' = x^2\nx(0) = 1.0001")
    run = odesmith("simulate", model, "--to", 2, "--points", ROWS, status=3)
    rows = table(run.stdout)
    assert len(rows) == ROWS // 2
    assert np.allclose(rows[:, 1:301], decays(rows[:, 0]), rtol=0, atol=1e-6)


@pytest.mark.heavy
def test_long_experiments_keep_their_order_and_labels(write):
    data = write("d.csv", "run,k\n1,1\n2,2\n")
    model = write("m.ode", WIDE.replace("-i", "-k * i") + "k = 1")
    run = odesmith("simulate", model, data, "--group", "run", "--to", 1, "--points", ROWS)
    rows = table(run.stdout)
    assert rows[:, -1].tolist() == [1] * ROWS + [2] * ROWS
    assert np.allclose(rows[:, 1:-1], decays(rows[:, 0] * rows[:, -1]), rtol=0, atol=1e-6)


@pytest.mark.heavy
def test_the_check_reads_the_rows_of_a_long_result(write):
    text = (
        "x' = 10 * (y - x)\ny' = x * (28 - z) - y\nz' = x * y - 8 / 3 * z\n"
        "x(0) = 1\ny(0) = 1\nz(0) = 1"
    )
    run = odesmith("simulate", write("m.ode", text), "--to", 200, "--points", 600_000)
    doubted = float(run.stderr.split("is not reliable from t = ")[1].split()[0])
    assert 10 < doubted < 50  # Errors of 1e-12 grow at the rate 0.9.


@pytest.mark.parametrize("count", [25, 150])
def test_many_experiments_and_their_profiles(write, count):
    """The starts enter linearly, so at each rate the least cost has a closed form."""
    rng = np.random.default_rng(count)
    times = np.arange(6.0)
    y = np.outer(rng.uniform(0.5, 2, count), np.exp(-0.3 * times))
    y += rng.normal(0, 0.05, y.shape)
    lines = (f"{run},{t},{y[run, k]}\n" for run in range(count) for k, t in enumerate(times))
    model = write("m.ode", "x' = -k * x\nx(0) = 1\nk = 2")
    data = write("d.csv", "run,t,x\n" + "".join(lines))
    asked = ["--group", "run", "--estimate", "k", "--each", "x.0", "--profile", "--json"]
    found = odesmith("fit", model, data, *asked).json["parameters"]

    def least(run=None, start=None):
        def cost(k):
            decay = np.exp(-k * times)
            starts = y @ decay / (decay @ decay)
            if run is not None:
                starts[run] = start
            return np.sum((np.outer(starts, decay) - y) ** 2)

        return minimize_scalar(cost, bracket=(0.2, 0.4), tol=1e-10)

    best = least()
    assert found["k"]["value"] == pytest.approx(best.x, rel=1e-5)
    freedom = y.size - count - 1
    limit = best.fun * (1 + student.ppf(0.975, freedom) ** 2 / freedom)
    for run in range(0, count, 12):
        own = found[f"x(0)@{run}"]
        for side, reach in (("lower", -0.4), ("upper", 0.4)):
            ends = own["value"], own["value"] + reach
            end = brentq(lambda start, run=run: least(run, start).fun - limit, *ends)
            assert own[side] == pytest.approx(end, abs=0.002 * own["stderr"])


def test_each_of_many_experiments_determines_only_a_product(write):
    lines = (
        f"{run},{t},{math.exp(-(0.2 + run / 100) * t) + 1e-3 * (-1) ** t}\n"
        for run in range(24)
        for t in range(1, 6)
    )
    model = write("m.ode", "x' = -a * b * x\nx(0) = 1\na = 1\nb = 1")
    data = write("d.csv", "run,t,x\n" + "".join(lines))
    run = odesmith("fit", model, data, "--group", "run", "--each", "a,b")
    assert "the product a@0·b@0 (= 0.2" in run.stderr
    assert "fix 24 of them" in run.stderr
