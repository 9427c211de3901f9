"""Boundary value problems with closed forms."""

import random
from math import asinh, cos, cosh, exp, hypot, log, pi, sin, sinh, sqrt

import pytest
from harness import odesmith

BRATU = "y'' = -L * exp(y)\ny(0) = 0\ny(1) = 0\nL = 1"


def bratu(theta):
    """`theta` is near a root of theta = sqrt(2) cosh(theta / 4)."""
    for _ in range(20):
        theta -= (theta - sqrt(2) * cosh(theta / 4)) / (1 - sqrt(2) / 4 * sinh(theta / 4))
    return lambda t: -2 * log(cosh((t - 0.5) * theta / 2) / cosh(theta / 4))


def assert_follows(run, solution):
    known = [solution(t) for t in run.column("t")]
    assert run.column("y") == pytest.approx(known, abs=1e-6 * max(map(abs, known)), rel=0)


CLOSED_FORMS = {
    "y'' = -y\ny(0) = 0\ny(pi/2) = 1": sin,
    "y'' = -y\ny'(0) = 0\ny(1) = cos(1)": cos,
    "2 * y'' + 2 * y = 0\ny(-1) = sin(-1)\ny'(0) = 1": sin,
    "y'' = 6 * t\ny(1) = 1\ny(2) = 8": lambda t: t**3,
    "y'' = z\n0 = z^3 + z - y^3 - y\nz(0) = 1\ny(0) = 1\ny(1) = exp(1)": exp,
    "y'''' = 24\ny(0) = 0\ny'(0) = 0\ny(1) = 0\ny'(1) = 0": lambda t: (t * (1 - t)) ** 2,
    # Conditions that tie values together: Robin's at either end, a nonlinear one, periodic ones.
    "y'' = y\ny(0) = 1\ny'(1) = -k * y(1)\nk = 1": lambda t: exp(-t),
    "2 * y'' = 2 * y\ny(0) - 3 * y'(0) = 4\ny(1) = exp(-1)": lambda t: exp(-t),
    "y'' = 0\ny(0) = 18\ny'(1) = -y(1)^3 * 2": lambda t: 18 - 16 * t,
    "y' = cos(t) - y\ny(0) = y(2 * pi)": lambda t: (cos(t) + sin(t)) / 2,
    "y'' = y - 2 * sin(t)\ny(2 * pi) = y(0)\ny'(2 * pi) = y'(0)": sin,
    # A single shot would multiply its error by exp(300).
    "y'' = 90000 * y\ny(0) = 1\ny(1) = 1": lambda t: exp(-300 * t) + exp(300 * (t - 1)),
}


@pytest.mark.parametrize("text", CLOSED_FORMS)
def test_closed_form(write, text):
    run = odesmith("simulate", write("m.ode", text))
    assert run.stderr == "" and len(run.rows) == 101
    assert_follows(run, CLOSED_FORMS[text])


def test_any_scale_of_size_and_time(write):
    generator = random.Random(7)
    for _ in range(8):
        size, span = 10 ** generator.uniform(-25, 25), 10 ** generator.uniform(-9, 9)
        text = f"y'' = -y / {span}^2\ny(0) = 0\ny({span}) = {size * sin(1)}"
        run = odesmith("simulate", write("m.ode", text))
        assert_follows(run, lambda t, size=size, span=span: size * sin(t / span))


def test_bratu_gives_the_lower_branch_and_names_the_upper(write):
    file = write("m.ode", BRATU)
    run = odesmith("simulate", file)
    assert_follows(run, bratu(1))
    assert "several solutions" in run.stderr and "10.8469" in run.stderr
    assert_follows(odesmith("simulate", file, "--set", "y'.0=10"), bratu(11))


def test_troesch_whose_straight_line_blows_up(write):
    # y'^2 = 4 sinh(5 y)^2 + y'(0)^2 gives the length as an integral, which fixes y'(0).
    run = odesmith("simulate", write("m.ode", "y'' = 10 * sinh(10 * y)\ny(0) = 0\ny(1) = 1"))
    slope, count = run.rows[0]["y'"], 20_000
    top = asinh(2 * sinh(5) / slope)  # With 2 sinh(5 y) = slope sinh(u).
    middles = [top * (k + 0.5) / count for k in range(count)]
    length = sum(top / count / (10 * hypot(1, slope * sinh(u) / 2)) for u in middles)
    assert length == pytest.approx(1, rel=1e-6)


def test_a_regular_singular_point_at_the_start(write):
    text = "c'' = 4 * c - 2 / t * c'\nc'(0) = 0\nc(1) = 1"
    run = odesmith("simulate", write("m.ode", text))
    assert run.stderr == ""
    assert run.column("c") == pytest.approx(
        [(sinh(2 * t) / t if t else 2) / sinh(2) for t in run.column("t")], rel=1e-6
    )
    steep = write("m.ode", text.replace("c'(0) = 0", "c'(0) = 1"))
    assert "at t = 0" in odesmith("simulate", steep, status=3).stderr.replace("from t", "at t")


def test_no_solution(write, tmp_path):
    file = write("m.ode", "y'' = -y\ny(0) = 0\ny(pi) = 1")
    run = odesmith("simulate", file, "--plot", tmp_path / "p.svg", status=3)
    assert "has no solution" in run.stderr and run.rows == []
    beyond_the_fold = odesmith("simulate", write("b.ode", BRATU), "--set", "L=4", status=3)
    assert "no solution" in beyond_the_fold.stderr


def test_infinitely_many_solutions(write):
    run = odesmith("simulate", write("m.ode", "y'' = -y\ny(0) = 1\ny(pi) = -1"))
    assert "infinitely many" in run.stderr
    slope = run.rows[0]["y'"]
    assert_follows(run, lambda t: cos(t) + slope * sin(t))
    assert run.rows[-1]["t"] == pi


def test_a_condition_can_be_set_and_the_solution_drawn(write, tmp_path):
    file = write("m.ode", "y'' = 0\ny(0) = 0\ny(2) = 1")
    run = odesmith("simulate", file, "--set", "y(2)=6", "--plot", tmp_path / "p.svg")
    assert_follows(run, lambda t: 3 * t)
    assert "<path" in (tmp_path / "p.svg").read_text()
    parameters = odesmith("check", file, "--json").json["parameters"]
    assert {p["name"]: p["value"] for p in parameters}["y'(0)"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y' = y\ny(0) = 1\ny(1) = 2", "too many conditions"),
        ("y''' = y\ny(0) = 1\ny(1) = 2", "too few conditions"),
        ("y''' = y\ny(0) = 1\ny(1) = 2\ny(2) = 3", "more than two times"),
        (BRATU + "\ny'(0) = y'(1)", "too many conditions"),
        (BRATU + "\nk = y(1)", "not known before"),
        (BRATU + "\nwhen y > 1 then stop", "events"),
    ],
)
def test_refused(write, text, words):
    assert words in odesmith("simulate", write("m.ode", text), status=2).stderr


def test_other_commands_do_not_take_it_for_an_initial_value_problem(write):
    file = write("m.ode", BRATU)
    data = write("d.csv", "t,y\n0.5,0.1\n0.7,0.1\n")
    for arguments in [("fit", file, data, "--estimate", "L"), ("diagnose", file)]:
        assert "two times" in odesmith(*arguments, status=2).stderr
