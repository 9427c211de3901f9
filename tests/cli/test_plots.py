"""Pictures of arrays and sweeps, read back and compared with closed forms."""

import random
import re
from math import exp, pi

import numpy as np
import pytest
from harness import odesmith
from pictures import Picture

DECAY = "time from 0 to 2\ny' = -k * y\ny(0) = 1\nk = 1"


def array_model(shape, formula, pulse=""):
    """The array u, as a formula of its indices i, j and l, and of x, which is the time.

    `pulse` is an equation for one more state, p.
    """
    indices = "ijl"[: len(shape)]
    loops = "".join(f"for {i} in 1:{n} loop " for i, n in zip(indices, shape, strict=True))
    return f"""model M parameter Real k = 1; Real x(start = 0, fixed = true);
      {pulse and "Real p(start = 0, fixed = true);"}
      Real u{list(shape)}(each unit = "K");
      equation der(x) = 1; {pulse}
      {loops} u[{",".join(indices)}] = {formula}; {"end for; " * len(shape)}
      annotation(experiment(StopTime = 1)); end M;"""


@pytest.fixture
def plot(write, tmp_path):
    def run(command, text, *options):
        file = write("m.mo" if text.startswith("model") else "m.ode", text)
        odesmith(command, file, *options, "--plot", tmp_path / "p.svg", "-o", "/dev/null")
        return Picture(tmp_path / "p.svg")

    return run


def test_an_array_is_profiles_and_a_heat_map(plot):
    picture = plot("simulate", array_model([25], "sin(3.14159265 * i / 26) * exp(-3 * x)"))
    assert {"u [K]", "index", "t = 0 s", "t = 1 s"} <= set(picture.texts)
    assert not any("u[" in text for text in picture.texts)
    shares = picture.shares()[::-1][5::10]
    times = (np.arange(shares.shape[1]) + 0.5) / shares.shape[1]
    expected = np.outer(np.sin(pi * np.arange(1, 26) / 26), np.exp(-3 * times))
    assert np.abs(shares - expected).max() < 0.025


def test_profiles_are_at_the_times_asked_for(plot):
    names = ",".join(f"u[{i}]" for i in (1, 2))
    text = array_model([9], "i * x")
    assert [
        t for t in plot("simulate", text, "--at", "0.123,0.7").texts if t.startswith("t =")
    ] == [
        "t = 0.123 s",
        "t = 0.7 s",
    ]
    assert {"u[1]", "u[2]"} <= set(plot("simulate", text, "--columns", names).texts)


def test_a_handful_and_picked_elements_are_curves(plot):
    few = plot("simulate", array_model([3], "i * x"))
    assert few.images == [] and {"u[1]", "u[3]"} <= set(few.texts)
    names = [f"u[{i}]" for i in range(1, 11)]
    picked = plot("simulate", array_model([12], "i + x"), "--columns", ",".join(names))
    assert picked.images == [] and set(names) <= set(picked.texts)


@pytest.mark.parametrize("seed", range(3))
def test_narrow_peaks_remain_in_a_small_file(plot, seed):
    draw = random.Random(seed)
    high, low, when = draw.randint(1, 400), draw.randint(600, 1000), draw.uniform(0.1, 0.9)
    pulse = (
        f"der(p) = if x < {when} or x > {when + 2e-5} then 0 else 1e5 * sign({when + 1e-5} - x);"
    )
    spots = f"(if i == {high} then 1 elseif i == {low} then -1 else 0)"
    picture = plot(
        "simulate", array_model([1000], f"0.2 * sin(i / 40 - 9 * x) + 5 * p * {spots}", pulse)
    )
    shares = picture.shares()[::-1]
    assert len(picture.source) < 250_000
    for place, index in ((shares.argmax(), high), (shares.argmin(), low)):
        assert np.unravel_index(place, shares.shape) == pytest.approx(
            (index / 4, 560 * when), abs=1.3
        )


def test_values_that_are_not_numbers_are_grey(plot):
    picture = plot("simulate", array_model([10], "sqrt(i / 10 - x)"))
    assert np.isnan(picture.shares()[::-1][12::25]).mean(axis=1) == pytest.approx(
        [1 - i / 10 for i in range(1, 11)], abs=0.005
    )
    assert "Grey: there is no value." in picture.texts


def test_a_sheet_is_heat_maps_at_some_times(plot):
    picture = plot(
        "simulate", array_model([8, 4], "x * (if i == 7 and j == 1 then 1 else 0)"), "--at", "0.5,1"
    )
    assert len(picture.images) == 3 and {"t = 0.5 s", "first index"} <= set(picture.texts)
    for which, level in enumerate((0.5, 1)):
        shares = picture.shares(which)
        rows, columns = np.nonzero(shares > 0.1)
        middle = columns.mean() / shares.shape[1], 1 - rows.mean() / shares.shape[0]
        assert (*middle, shares.max()) == pytest.approx((6.5 / 8, 0.5 / 4, level), abs=0.02)


def test_a_third_index_is_held_at_its_middle(plot):
    assert "u[:,:,2] [K]" in plot("simulate", array_model([3, 3, 3], "i + j + l * x")).texts


def test_sweeps_and_diagnoses_draw_arrays(plot):
    text = array_model([10], "k * i * x")
    runs = plot("sweep", text, "--vary", "k=1,2")
    assert [runs.shares(k).max() for k in (0, 1)] == pytest.approx([0.5, 1], abs=0.02)
    assert "95 % quantile" in plot("sweep", text, "--vary", "k=1:2:20").texts
    chain = "model M Real u[9](each start = 1, each fixed = true); equation der(u) = -u; end M;"
    assert len(plot("diagnose", chain, "--to", 1).images) == 2


def test_a_fit_draws_the_whole_array_with_its_estimates(write, tmp_path):
    model = write("m.mo", array_model([10], "exp(-k * x)"))
    table = write("d.csv", "t,u[4]\n" + "".join(f"{t / 4},{exp(-3 * t / 4)}\n" for t in range(5)))
    odesmith("fit", model, table, "--estimate", "k", "--report", tmp_path / "r.html")
    picture = Picture(re.search("<svg.*?</svg>", (tmp_path / "r.html").read_text(), re.DOTALL)[0])
    assert "u[4], measured" in picture.texts and "u[5]" not in picture.texts
    assert picture.shares()[0, 280] == pytest.approx(
        (exp(-1.5) - exp(-3)) / (1 - exp(-3)), abs=0.02
    )


def test_a_few_runs_are_labelled_curves(plot):
    picture = plot("sweep", DECAY, "--vary", "k=0.5,1", "--vary", "y.0=1:2:6")
    assert {"k = 0.5, y.0 = 1", "k = 1, y.0 = 2"} <= set(picture.texts)
    expected = [(1 + j / 5) * exp(-2 * k) for k in (0.5, 1) for j in range(6)]
    assert [curve[0][-1][1] for curve in picture.curves()] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("rows", [["k=1,2"], ["k=1:2:20"], ["k=0:2:9", "--at", 2]])
def test_a_sweep_takes_a_logarithmic_axis(plot, rows):
    text = "time from 0 to 2\ny' = k\ny(0) = 0.001\nk = 1"
    # Each decade is labelled as a 10 with its exponent.
    assert plot("sweep", text, "--vary", *rows).texts.count("10") == 0
    assert plot("sweep", text, "--vary", *rows, "--log").texts.count("10") >= 3


def test_labels_tell_close_values_apart(plot):
    assert "k = 1.000001" in plot("sweep", DECAY, "--vary", "k=1,1.000001").texts


@pytest.mark.parametrize("options", [["k=0:1:13"], ["k=0,1", "--quantiles", "0.05,0.5,0.95"]])
def test_many_runs_or_quantiles_are_a_band(plot, options):
    assert "in a band from 5 to 95 %" in plot("sweep", DECAY, "--vary", *options).source


def test_runs_that_stop_or_fail(plot):
    stopping = plot("sweep", DECAY + "\nwhen y < 0.5 then stop", "--vary", "k=1,2")
    assert [curve[0][-1][0] for curve in stopping.curves()] == pytest.approx([1, 0.5], abs=0.01)
    failing = plot("sweep", "y' = k * y^2\ny(0) = 1\nk = 0", "--vary", "k=0.1,1", "--to", 2)
    assert {"k = 0.1", "k = 1 *"} <= set(failing.texts)


@pytest.mark.parametrize(
    ("grid", "value"),
    [("0.001:10:5:log", lambda s: 10 ** (4 * s - 3)), ("1:9:5", lambda s: 1 + 8 * s)],
)
def test_one_time_is_a_response(plot, grid, value):
    picture = plot("sweep", DECAY, "--vary", "y.0=1,2", "--vary", f"k={grid}", "--at", 0.5)
    assert {"k", "y.0 = 2", "At t = 0.5."} <= set(picture.texts)
    for start, (points,) in zip((1, 2), picture.curves(), strict=True):
        assert len(points) >= 4
        assert [y for _, y in points] == pytest.approx(
            [start * exp(-value(s) / 2) for s, _ in points], abs=0.005
        )


def test_a_failed_run_is_a_gap_in_the_response(plot):
    picture = plot("sweep", "y' = 1 / k\ny(0) = 0\nk = 1", "--vary", "k=-2:2:5", "--at", 1)
    (curve,) = picture.curves()
    assert np.ravel(curve) == pytest.approx([0, -0.5, 0.25, -1, 0.75, 1, 1, 0.5], abs=0.005)
    assert "1 of 5 runs" in picture.source


def test_two_drawn_parameters_are_points(plot):
    draws = "--vary", "k=uniform(0,1)", "--vary", "y.0=uniform(1,2)", "--runs", 8
    picture = plot("sweep", DECAY, *draws, "--at", 1)
    assert picture.curves() == [[]] and "Other parameters vary too" in picture.source


def test_exponents_stay_left_of_the_panel(plot):
    picture = plot("simulate", "y' = -y\ny(0) = 1e-12", "--to", 1)
    exponents = picture.root.findall("{*}text[@font-size='9']")
    assert exponents and "tspan" not in picture.source
    assert all(float(one.get("x")) + 5 * len(one.text) < 92 for one in exponents)


RECEPTOR = "y' = u / (1 + u) - y\ny(0) = 0\nu = 1"


@pytest.mark.parametrize(
    ("arguments", "levels"),
    [
        (["simulate"], [0.5]),
        (["sweep", "--vary", "u=1,3"], [0.5, 0.75]),
        (["sweep", "--vary", "u=0:6:13"], [0.75]),
    ],
)
def test_a_steady_state_is_a_dashed_level(plot, arguments, levels):
    picture = plot(arguments[0], RECEPTOR, *arguments[1:], "--at", "0,1,inf")
    heights = re.findall(r'class="level" d="M92 ([\d.]+)h', picture.source)
    assert [picture.height(float(y)) for y in heights] == pytest.approx(levels, abs=0.002)


def test_a_dose_response_curve(plot):
    ((points,),) = plot("sweep", RECEPTOR, "--vary", "u=0.01:100:9:log", "--at", "inf").curves()
    assert len(points) > 6
    assert [y for _, y in points] == pytest.approx(
        [1 / (1 + 10 ** (2 - 4 * s)) for s, _ in points], abs=0.002
    )
