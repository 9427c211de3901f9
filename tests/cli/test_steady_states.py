"""The steady state at infinity, a start at rest and a periodic start, against closed forms."""

import math
import random

import numpy as np
import pytest
from harness import odesmith
from scipy.linalg import expm, null_space
from scipy.optimize import brentq

FINAL_SIZE = brentq(lambda s: math.log(s / 0.999) + 2 * (1 - s), 0.01, 0.9)
LIMITS = {
    "x' = 2 - x\nx(0) = 0": 2,
    "x'' = 1 - x - 0.01 * x'\nx(0) = 0\nx'(0) = 0": 1,
    "x' = 1e-20 * (3 - x)\nx(0) = 1": 3,
    "x' = 1e12 * (3 - x)\nx(0) = 1": 3,
    "x' = -(x - 1)^2\nx(0) = 2": 1,
    "x' = x * (1 - x)\nx(0) = 1e-30": 1,
    "x' = x * (1 - x^2)\nx(0) = -0.01": -1,
    "x' = (t > 1e9) - x\nx(0) = 0": 1,
    "x' = y\ny' = -y\nx(0) = 0\ny(0) = 0\nevery 12 to 120 then y = y + 1": 11,
    "x' = -2 * x * I\nI' = 2 * x * I - I\nx(0) = 0.999\nI(0) = 0.001": FINAL_SIZE,
    "x' = 1e-3 * (1 - x) - 2 * x * I\nI' = 2 * x * I - I\nx(0) = 0.999\nI(0) = 0.001": 0.5,
    "A' = 2e6 * B - 1e6 * A\nB' = 1e6 * A - 2e6 * B - 1e-6 * B\nx' = 1e-6 * B\n"
    "A(0) = 1\nB(0) = 0\nx(0) = 0": 1,
    "a' = 1e4 * b * x - 0.04 * a\nb' = 0.04 * a - 1e4 * b * x - 3e7 * b^2\nx' = 3e7 * b^2\n"
    "a(0) = 1\nb(0) = 0\nx(0) = 0": 1,
    "x' = v\nv' = -9.81\nwhen x < 1 then v = -0.8 * v\nx(0) = 2\nv(0) = 0": 1,
    "x' = 1 - z\n0 = z^3 + z - x\nx(0) = 0\nz(0) = 0": 2,
    "x' = x * (1 - x(t - 1))\nx(0) = 0.5": 1,
    "x' = -new\nE' = new - new(t - 5)\nI' = new(t - 5) - I\nnew = 2 * x * I\n"
    "x(0) = 0.999\nE(0) = 0\nI(0) = 0.001\nI(t < 0) = 0": FINAL_SIZE,
    "x' = y(t - 1000) - x\ny' = 0\nx(0) = 0\ny(0) = 1\ny(t < 0) = 0": 1,
    "x' = k * (c - x)\nk = 3 [1/min]\nc = 2 [g]\nx(0) = 0 [mg]\ntime from 0 to 1 [h]": 2000,
}


@pytest.mark.parametrize("text", LIMITS)
def test_the_limit(write, text):
    run = odesmith("simulate", write("m.ode", text), "--at", "inf")
    assert run.stderr == ""
    assert run.column("t") == [math.inf]
    assert run.column("x") == pytest.approx([LIMITS[text]], rel=1e-6)


NO_LIMITS = {
    "x' = 1e-15\nx(0) = 1": "'x' still drifts",
    "x' = 1 / (1 + t)\nx(0) = 1": "'x' still drifts",
    "x' = x\nx(0) = 1": "not a finite number",
    "x' = x^2\nx(0) = 1": "without bound",
    "x'' = -x\nx(0) = 1\nx'(0) = 0": "oscillates",
    "x' = 1 - 4 * x + x^2 * y\ny' = 3 * x - x^2 * y\nx(0) = 1 + 1e-9\ny(0) = 3": "oscillates",
    "x' = 1.8 * x * (1 - x(t - 1))\nx(0) = 0.5": "oscillates",
    "x' = -x\nx(0) = 0\nevery 12 then x = x + 1": "x(0) = x(PERIOD)",
}


@pytest.mark.heavy
@pytest.mark.parametrize("text", NO_LIMITS)
def test_a_run_without_a_limit_says_so(write, text):
    run = odesmith("simulate", write("m.ode", text), "--at", "0.5,inf", status=3)
    assert "no steady state" in run.stderr and NO_LIMITS[text] in run.stderr
    assert run.column("t") == [0.5]


def test_a_formula_without_a_limit_has_no_value(write):
    run = odesmith("simulate", write("m.ode", "x' = -x\nx(0) = 1\ny = sin(t)"), "--at", "inf")
    assert math.isnan(run.rows[0]["y"]) and "'y' is not a finite number" in run.stderr


def test_a_state_that_underflows_and_should_come_back_gets_a_warning(write):
    text = "S' = 1e-4 * (1 - S) - 2 * S * I\nI' = 2 * S * I - I\nS(0) = 0.999\nI(0) = 0.001"
    assert "'I' is not reliable" in odesmith("simulate", write("m.ode", text), "--at", "inf").stderr


def closed_network(seed):
    """The equations of random first-order reactions, their matrix, and a start."""
    draw = random.Random(seed)
    n = draw.randrange(2, 6)
    flows = np.array([[10 ** draw.uniform(-3, 3) for _ in range(n)] for _ in range(n)])
    np.fill_diagonal(flows, 0)
    start = [draw.uniform(0, 5) for _ in range(n)]
    lines = [f"x{i}(0) = {start[i]}" for i in range(n)]
    for i in range(n):
        terms = [f"{flows[i, j]} * x{j} - {flows[j, i]} * x{i}" for j in range(n) if j != i]
        lines.append(f"x{i}' = " + " + ".join(terms))
    return lines, flows - np.diag(flows.sum(axis=0)), start


@pytest.mark.parametrize("seed", range(10))
def test_a_closed_network_keeps_its_total(write, seed):
    lines, matrix, start = closed_network(seed)
    shares = null_space(matrix, rcond=1e-12)[:, 0]
    expected = pytest.approx(sum(start) * shares / shares.sum(), rel=1e-6)
    at_rest = [f"x{i}'(0) = 0" for i in range(len(start))]
    for text, time in ((lines, "inf"), (lines + at_rest, 0)):
        row = odesmith("simulate", write("m.ode", "\n".join(text)), "--at", time).rows[0]
        assert [row[f"x{i}"] for i in range(len(start))] == expected


STARTS = {
    "x' = 2 - x - x^2\nx'(0) = 0": 1,
    "x' = 2 - x - x^2\nx'(0) = 0\nx(0) = -3": -2,
    "x' = x * (1 - x)\nx'(0) = 0.09\nx(0) = 0.12": 0.1,
    "x' = 1 - 2 * x / (1 + x)\nx'(0) = 0\nx(0) = 50": 1,
    "2 * x' + x / 3 = 1\nx'(0) = 0": 3,
    "x' = y - x\ny' = -y\ny(0) = 4\nx'(0) = 0": 4,
    "x' = 1 - z\n0 = z^3 + z - x\nx'(0) = 0\nz(0) = 0": 2,
    "x' = 6 - 2 * x(t - 1)\nx'(0) = 0": 3,
    "x' = 6 - k * x\nk = x(0) + 1\nx'(0) = 0\nx(0) = 1": 2,
    "x' = 6 - y\ny' = 0\ny(0) = 2 * x(0)\nx'(0) = 0": 3,
    "y' = 6 - 2 * y\ny'(0) = 0\nevery 1 then y = y + 1\nx = y / y(0)": 4 / 3,
    "x' = k * (c - x)\nk = 3 [1/h]\nc = 2 [g]\nx(0) = 0 [mg]\nx'(0) = 50 [mg/min]": 1000,
    "x' = -0.1 * x\nevery 12 then x = x + 100\nx(0) = x(12)": 100 / (1 - math.exp(-1.2)),
    "x' = -0.1 * x\nevery 12 from 12 then x = x + 100\nx(12) = x(0)": 100 / (1 - math.exp(-1.2)),
    "x' = -1e-5 * x\nevery 1 then x = x + 1\nx(0) = x(1)": -1 / math.expm1(-1e-5),
    "x' = -k * x\nk = 0.1 [1/h]\ntau = 720 [min]\nevery tau then x = x + 100\nx(0) = x(tau)\n"
    "time from 0 to 48 [h]": 100 / (1 - math.exp(-1.2)),
    # Over one period, 5 log(peak / trough) + 100 = 120.
    "x' = -10 * x / (5 + x)\nevery 12 then x = x + 100\nx(0) = x(12)": 100 / (1 - math.exp(-4)),
}


@pytest.mark.parametrize("text", STARTS)
def test_the_start(write, text):
    run = odesmith("simulate", write("m.ode", text), "--at", 0)
    assert run.stderr == ""
    assert run.column("x") == pytest.approx([STARTS[text]], rel=1e-6)


def test_a_start_at_rest_reads_its_inputs(write):
    model = write("m.ode", "input u\nx' = u - x\nx'(0) = 0")
    run = odesmith("simulate", model, write("u.csv", "t,u\n0,2\n1,2\n1,5\n3,5"), "--at", "0.5,2")
    assert run.column("x") == pytest.approx([2, 5 - 3 * math.exp(-1)], rel=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_repeated_doses_in_linear_compartments(write, seed):
    lines, matrix, start = closed_network(seed)
    n = len(start)
    lines = [line + " - 0.2 * x0" * line.startswith("x0'") for line in lines[n:]]
    lines += [f"x{i}(0) = x{i}(8)" for i in range(n)] + ["on AMT then x1 = x1 + AMT"]
    matrix[0, 0] -= 0.2
    dose = 50 * np.eye(n)[1]
    expected = expm(3 * matrix) @ np.linalg.solve(np.eye(n) - expm(8 * matrix), dose)
    doses = write("doses.csv", "t,AMT\n0,50\n8,50")
    row = odesmith("simulate", write("m.ode", "\n".join(lines)), doses, "--at", 11).rows[0]
    assert [row[f"x{i}"] for i in range(n)] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("text", "status", "words"),
    [
        ("x' = 1\nx'(0) = 0", 3, "give a guess"),
        ("x' = -5 * x / (5 + x)\nevery 12 then x = x + 100\nx(0) = x(12)", 3, "faster than"),
        ("x' = x * (1 - x)\nevery 1 then x = x / 2\nx(0) = x(1)", 0, "unstable"),
        ("x' = -x\nevery 1 then x = x + 1\nx(0) = 2 * x(1)", 2, "only periodic conditions"),
        ("x' = -x\ny' = -y\nx(0) = x(p)\ny(0) = y(2 * p)\np = 1", 2, "another period"),
        ("x' = -x(t - 1)\nevery 1 then x = x + 1\nx(0) = x(1)", 2, "a delay is not supported"),
    ],
)
def test_a_start_in_doubt_is_not_passed_off(write, text, status, words):
    assert words in odesmith("simulate", write("m.ode", text), "--at", 0, status=status).stderr


RECEPTOR = "B' = kon * L * (total - B) - B\nB(0) = 0\nL = 1\nkon = 1\ntotal = 1"


def test_a_sweep_at_infinity_is_a_dose_response_curve(write):
    options = ["--vary", "L=0,0.01,1,100", "--at", "inf"]
    run = odesmith("sweep", write("m.ode", RECEPTOR), *options)
    assert run.column("B") == pytest.approx([0, 1 / 101, 0.5, 100 / 101], rel=1e-6)


def test_a_sweep_finds_the_start_of_each_run(write):
    text = "x' = -x / 10\nevery tau then x = x + 1\nx(0) = x(tau)\ntau = 1"
    run = odesmith("sweep", write("m.ode", text), "--vary", "tau=6,12", "--at", 0)
    assert run.column("x") == pytest.approx([-1 / math.expm1(-0.6), -1 / math.expm1(-1.2)])


def estimates(write, text, rows, *options):
    table = write("synthetic.csv", "\n".join(rows))
    found = odesmith("fit", write("m.ode", text), table, "--json", *options).json["parameters"]
    return {name: estimate["value"] for name, estimate in found.items()}


def test_a_fit_takes_measurements_at_infinity(write, tmp_path):
    doses = [0.03, 0.1, 0.3, 1, 3]
    rows = ["ID,L,t,B", *(f"{k},{L},Inf,{7 * 4 * L / (1 + 4 * L)}" for k, L in enumerate(doses))]
    options = ["--group", "ID", "--estimate", "kon,total", "--plot", tmp_path / "fit.svg"]
    assert estimates(write, RECEPTOR, rows, *options) == pytest.approx({"kon": 4, "total": 7})
    assert "nan" not in (tmp_path / "fit.svg").read_text()


def test_a_fit_moves_the_start_at_rest(write):
    text = "x' = kin * (1 + (t > 1)) - k * x\nx'(0) = 0\nkin = 1\nk = 1"
    rows = ["t,x", *(f"{t},{12 * (2 - math.exp(-max(t - 1, 0) / 2))}" for t in range(8))]
    found = estimates(write, text, rows, "--estimate", "kin,k")
    assert found == pytest.approx({"kin": 6, "k": 0.5}, rel=1e-5)


@pytest.mark.parametrize(
    ("dosing", "exact"),
    [
        ("\nevery 12 then x = x + D", lambda t: 80 * math.exp(-0.1 * t) / -math.expm1(-1.2)),
        (
            " + D * (mod(t, 12) < 1)",
            lambda t: 800 * math.expm1(0.1) * math.exp(-0.1 * t) / -math.expm1(-1.2),
        ),
    ],
)
def test_a_fit_moves_the_periodic_state(write, dosing, exact):
    text = f"x' = -k * x{dosing}\nx(0) = x(12)\nk = 0.3\nD = 50"
    rows = ["t,x", *(f"{t},{exact(t)}" for t in (1, 2, 4, 8, 11))]
    found = estimates(write, text, rows, "--estimate", "k,D")
    assert found == pytest.approx({"k": 0.1, "D": 80}, rel=1e-5)


def test_only_a_measurement_may_be_at_infinity(write):
    model = write("m.ode", "x' = -x\nx(0) = 0\non AMT then x = x + AMT")
    run = odesmith("simulate", model, write("d.csv", "t,AMT\n0,1\ninf,1"), status=2)
    assert "d.csv:3" in run.stderr and "only a measurement" in run.stderr


@pytest.mark.parametrize(
    ("text", "value", "stable", "words"),
    [
        ("x' = x * (2 - x)\nx(0) = 0.1", 2, True, "time scale of 0.5"),
        ("x' = x * (2 - x)\nx(0) = 0", 0, False, "unstable"),
        ("x' = y - 3 * x\ny' = 3 * x - y\nx(0) = 4\ny(0) = 0", 1, True, "conserved total"),
        ("x'' = -x\nx(0) = 0\nx'(0) = 0", 0, None, "neutral"),
        ("x' = x * (2 - x)\nx'(0) = 0\nx(0) = 3", 2, True, "starts at rest"),
        # The roots are those of Lambert's W: -0.318 + 1.337i at -1, and 0.173 + 1.674i at -2.
        ("x' = 1 - x(t - 1)\nx(0) = 0", 1, True, "3.14, and oscillates with a period of 4.7"),
        ("x' = -2 * x(t - 1)\nx(0) = 0", 0, False, "5.79, and oscillates with a period of 3.75"),
    ],
)
def test_diagnose_says_whether_the_state_is_stable(write, text, value, stable, words):
    result = odesmith("diagnose", write("m.ode", text), "--json").json
    assert result["steady_state"]["x"] == pytest.approx(value, abs=1e-6)
    assert result["stable"] is stable
    assert words in " ".join(result["findings"])
    assert result["warnings"] == [] or not stable
