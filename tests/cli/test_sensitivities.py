"""Derivatives by parameters as columns, against closed forms."""

import math
import random

import pytest
from harness import odesmith

E = math.exp
DECAY = "x' = -k * x\nx(0) = 3\nk = 0.5\ny = k * x^2"
FALL = "h' = v\nv' = -g\nh(0) = 5\nv(0) = 0\ng = 10\ne = 0.5\nwhen h < 0 then v = -e * v"
CASES = [
    (DECAY, "k", 2, {"dx/dk": -6 * E(-1), "dy/dk": 9 * E(-2) - 18 * E(-2)}),
    (DECAY, "x.0,k", 2, {"dx/dx(0)": E(-1), "dx/dk": -6 * E(-1)}),
    (DECAY, "k", -2, {"dx/dk": 6 * E(1)}),
    ("x' = -k * x\nx(0) = a\nk = 2 * a\na = 1", "a", 1, {"dx/da": -E(-2)}),
    ("x' = -k * x\nx(0) = a\nk = 2 * a\na = 1", "k", 1, {"dx/dk": -E(-2)}),
    ("x' = k - x\nx(0) = 0\nk = 0", "k", 1, {"dx/dk": 1 - E(-1)}),
    ("x' = 1e6 * (k - x)\nx(0) = 0\nk = 2", "k", 1, {"dx/dk": 1}),
    ("x' = -z\n0 = z - k * x\nx(0) = 1\nz(0) = 0\nk = 2", "k", 1, {"dz/dk": -E(-2)}),
    # After the bounce at t = sqrt(10 / g), v = (1 + e) sqrt(10 g) - g t.
    (FALL, "e,g", 1.5, {"dv/de": 10, "dh/de": 5, "dv/dg": 0.75 - 1.5}),
    ("x' = -x\nx(0) = 0\nT = 2\nevery T from T then x = x + 1", "T", 3, {"dx/dT": E(-1)}),
    # Between tau and 2 tau, x = 1 - t + (t - tau)^2 / 2.
    ("x' = -x(t - tau)\nx(0) = 1\ntau = 1", "tau", 1.5, {"dx/dtau": -0.5}),
    ("x' = a - b * x\nx(0) = 0\na = 6\nb = 2", "a,b", "inf", {"dx/da": 0.5, "dx/db": -1.5}),
    ("x' = a * (1 + (t > 1)) - x\nx'(0) = 0\na = 6", "a", 2, {"dx/da": 2 - E(-1)}),
    (
        "A' = -k * A\nevery 12 then A = A + 100\nA(0) = A(12)\nk = 0.1",
        "k",
        0,
        {"dA/dk": -1200 * E(-1.2) / (1 - E(-1.2)) ** 2},
    ),
    # In mg for each 1/min.
    (
        "time from 0 to 1 [h]\nx' = -k * x\nx(0) = 2 [mg]\nk = 0.01 [1/min]",
        "k",
        1,
        {"dx/dk": -120 * E(-0.6)},
    ),
]


@pytest.mark.parametrize(("text", "names", "at", "expected"), CASES)
def test_a_closed_form(write, text, names, at, expected):
    run = odesmith("simulate", write("m.ode", text), "--sensitivity", names, f"--at={at}", "--json")
    assert run.json["statistics"]["verified"]
    for name, value in expected.items():
        assert run.json["columns"][name] == [pytest.approx(value, rel=1e-5)]


@pytest.mark.parametrize("options", ["", "--atol 1e-9", "--method rk4 --step 0.01", "--no-verify"])
def test_whole_arrays(write, options):
    rng = random.Random(1)
    k = [rng.uniform(0.1, 2) for _ in range(3)]
    text = f"u[i]' = -k[i] * u[i] for i in 1..3\nu[i](0) = i for i in 1..3\nk = {k}"
    asked = ["--sensitivity", "k,u.0", "--columns", "u", "--at", 2, *options.split()]
    (row,) = odesmith("simulate", write("m.ode", text), *asked).rows
    assert len(row) == 1 + 3 * 7
    for i in (1, 2, 3):
        for j in (1, 2, 3):
            decay = E(-2 * k[i - 1]) * (i == j)
            assert row[f"du[{i}]/dk[{j}]"] == pytest.approx(-2 * i * decay, rel=1e-4)
            assert row[f"du[{i}]/du[{j}](0)"] == pytest.approx(decay, rel=1e-4)


def test_each_experiment_has_the_derivative_at_its_own_value(write):
    data = write("d.csv", "run,k\n1,1\n2,2\n")
    asked = ["--group", "run", "--at", 1, "--sensitivity", "k"]
    run = odesmith("simulate", write("m.ode", DECAY), data, *asked)
    assert run.column("dx/dk") == pytest.approx([-3 * E(-1), -3 * E(-2)], rel=1e-6)


def test_the_check_covers_a_derivative_that_the_state_does_not_show(write):
    # The state rests at zero. Its derivative is sin(50 t) / 50.
    text = "x' = k * cos(50 * t)\nx(0) = 0\nk = 0"
    run = odesmith("simulate", write("m.ode", text), "--sensitivity", "k", "--to", 20)
    for row in run.rows:
        assert row["dx/dk"] == pytest.approx(math.sin(50 * row["t"]) / 50, abs=1e-7)


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [
        (DECAY, "q", "not a parameter"),
        (DECAY, "x", "its initial value is called x.0"),
        (DECAY, "k,k", "named twice"),
        ("n = 2\nu[i]' = 1 for i in 1..n\nu[i](0) = 0 for i in 1..n", "n", "fixes the size"),
        ("x'' = -k * x\nx(0) = 0\nx(1) = 1\nk = 1", "k", "conditions at two times"),
        ("x' = 1 - x\nx'(0) = 0", "x.0", "the start that the model seeks"),
    ],
)
def test_what_has_no_derivative_is_refused(write, text, names, message):
    run = odesmith("simulate", write("m.ode", text), "--sensitivity", names, "--to", 1, status=2)
    assert message in run.stderr
