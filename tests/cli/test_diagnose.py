"""`diagnose`, on problems whose stiffness, growth and errors are known."""

import csv
import re
from math import cos, exp, log, pi
from xml.etree import ElementTree

import pytest
from harness import DATA, odesmith

PROBLEMS = DATA / "problems"
KINDS = {row["name"]: row["kind"] for row in csv.DictReader((PROBLEMS / "index.csv").open())}
SWAMPED = "y'' = 2 * y' + 3 * y\ny(0) = 1\ny'(0) = -1\ntime from 0 to 20"


@pytest.fixture
def diagnose(write):
    def run(text, *options):
        return odesmith("diagnose", write("m.ode", text), "--json", *options).json

    return run


def warns(result, words):
    return any(words in warning for warning in result["warnings"])


def test_a_decay_is_harmless(diagnose):
    result = diagnose("y' = -15 * y\ny(0) = 1e-20", "--to", 1)
    assert (result["stiff"], result["blow_up"], result["warnings"]) == (False, None, [])
    assert result["lipschitz"] == pytest.approx(15)
    assert result["condition"] == pytest.approx(1)
    assert 0 < result["global_error"]["y"] < 1e-26


@pytest.mark.parametrize("start", [0, 1])
def test_plain_growth_is_well_conditioned(diagnose, start):
    assert diagnose(f"y' = y + 1\ny(0) = {start}", "--to", 30)["condition"] <= 1


def test_a_swamped_solution_is_ill_conditioned(diagnose):
    assert warns(diagnose(SWAMPED), "ill-conditioned")
    # The row of y' in exp(A t) sums to (3 exp(3 t) - exp(-t)) / 2.
    assert diagnose(SWAMPED, "--to", 3)["condition"] == pytest.approx(1.5 * exp(9), rel=1e-4)
    # Late in the run the computed solution is all error, and no measure of size.
    assert diagnose(SWAMPED)["condition"] == pytest.approx(1.5 * exp(60), rel=1e-3)


def test_an_infinite_slope_is_not_called_well_conditioned(diagnose):
    assert diagnose("y' = sqrt(y)\ny(0) = 0", "--to", 1)["condition"] is None


@pytest.mark.parametrize("method", ["auto", "gbs", "radau"])
@pytest.mark.parametrize("instants", ["", "\nn' = 0\nn(0) = 0\nevery 0.02 then n = n + 1\n"])
def test_simulate_is_right_or_warns_on_a_swamped_solution(write, method, instants):
    """Rows or instants can dictate the steps, so that every tolerance gives the same numbers."""
    run = odesmith("simulate", write("m.ode", SWAMPED + instants), "--method", method)
    is_right = all(abs(row["y"] - exp(-row["t"])) < 1e-5 for row in run.rows)
    assert is_right or "not reliable" in run.stderr


@pytest.mark.parametrize("points", [60, 2001])
def test_a_sweep_does_not_vouch_for_a_swamped_solution(write, points):
    model = write("m.ode", SWAMPED + "\nz' = -k\nz(0) = 1\nk = 1")
    run = odesmith("sweep", model, "--vary", "k=1,2", "--points", points, status=None)
    last = run.stdout.splitlines()[-1]
    assert "not reliable" in last or abs(float(last.split(",")[3])) < 1e-5


def test_lorenz_is_ill_conditioned_on_a_long_run():
    arguments = (PROBLEMS / "lorenz.ode", "--to", 100)
    result = odesmith("diagnose", *arguments, "--json").json
    assert warns(result, "is ill-conditioned") and not result["stiff"]
    assert "not reliable" in odesmith("simulate", *arguments).stderr


@pytest.mark.parametrize("name", sorted(KINDS.keys() - {"ring_modulator"}))
def test_plain_simulate_does_not_warn(name):
    assert odesmith("simulate", PROBLEMS / f"{name}.ode").stderr == ""


@pytest.mark.parametrize(
    "name",
    "robertson robertson_dae hires vanderpol orego kepler lotka_volterra rigid_body".split(),
)
def test_stiffness_is_as_published(name):
    result = odesmith("diagnose", PROBLEMS / f"{name}.ode", "--json").json
    assert result["stiff"] == (KINDS[name] != "nonstiff")
    assert result["lipschitz"] > 0


def test_a_large_model(diagnose):
    """Diffusion along 60 cells, whose fastest rate is just under 4 * 1000."""
    cells = [f"u{k}' = 1000 * (u{k - 1} - 2 * u{k} + u{k + 1})\nu{k}(0) = 1" for k in range(1, 61)]
    result = diagnose("\n".join([*cells, "u0 = 0", "u61 = 0"]), "--to", 2)
    assert result["stiff"] and "0.00025" in result["findings"][0]
    assert result["lipschitz"] == pytest.approx(4000)
    assert result["condition"] == pytest.approx(1, rel=1e-3)


def test_a_constrained_start_changes_as_a_whole():
    """Moving the states off their constraint one by one would give over 1000."""
    result = odesmith("diagnose", DATA / "modelica" / "Pendulum.mo", "--json").json
    assert 5 < result["condition"] < 100


def test_algebraic_unknowns_are_eliminated(diagnose):
    result = diagnose("x' = z\n0 = 2 * z + 6 * x\nx(0) = 1\nz(0) = 0", "--to", 1)
    assert result["lipschitz"] == pytest.approx(3)


@pytest.mark.parametrize(
    ("rate", "start"),
    [("sqrt(y)", 0), ("-sqrt(y)", 1), ("3 * abs(y - 2)^(2/3)", 2), ("sqrt(1 - y^2)", 1)],
)
def test_no_lipschitz_constant(diagnose, rate, start):
    result = diagnose(f"y' = {rate}\ny(0) = {start}", "--to", 3)
    assert result["lipschitz"] is None and warns(result, "may not be unique")


@pytest.mark.parametrize(
    ("rate", "start", "constant"), [("sqrt(y)", 1, 0.5), ("y^1.5", 0, 0), ("1 - abs(y)", -0.5, 1)]
)
def test_roots_and_kinks_that_have_one(diagnose, rate, start, constant):
    result = diagnose(f"y' = {rate}\ny(0) = {start}", "--to", 3)
    assert result["lipschitz"] == pytest.approx(constant) and result["warnings"] == []


def test_blow_up(diagnose):
    result = diagnose("y' = y^2\ny(0) = 0.5", "--to", 3)
    assert result["blow_up"] == pytest.approx(2, rel=1e-4) and warns(result, "blows up")


def test_the_global_error_of_a_fixed_step(diagnose):
    result = diagnose("y' = y\ny(0) = 1", "--to", 1, "--method", "euler", "--step", 0.1)
    assert result["global_error"]["y"] == pytest.approx(exp(1) - 1.1**10, rel=1e-6)


def test_sentences_and_plot(tmp_path):
    run = odesmith("diagnose", PROBLEMS / "robertson.ode", "--plot", tmp_path / "d.svg")
    assert "The problem is stiff" in run.stdout
    assert "fastest rate of decay" in "".join(
        ElementTree.parse(tmp_path / "d.svg").getroot().itertext()
    )


def test_a_model_without_states_is_refused(write):
    run = odesmith("diagnose", write("m.ode", "v = t"), "--to", 1, status=2)
    assert "needs a differential equation" in run.stderr


ROD = "u0 = 0\nu61 = 0\n" + "".join(
    f"u{i}' = u{i - 1} - 2 * u{i} + u{i + 1}\nu{i}(0) = 1\n" for i in range(1, 61)
)


# RK4 reaches to 2.7853 on the negative axis, and to sqrt(8) on the imaginary one.
@pytest.mark.parametrize(
    ("text", "euler", "rk4"),
    [
        ("y' = -15 * y\ny(0) = 1", 2 / 15, 2.7853 / 15),
        ("y' = -y / 1000\ny(0) = 1", 2000, 2785.3),
        ("y'' = -4 * y\ny(0) = 1\ny'(0) = 0", 2 * log(2) / (4 * 100), 8**0.5 / 2),
        ("y' = y\ny(0) = 1e-30", None, None),
        (ROD, 2 / (2 + 2 * cos(pi / 61)), 2.7853 / (2 + 2 * cos(pi / 61))),
    ],
    ids=["decay", "slow decay", "undamped", "growth", "rod"],
)
def test_the_largest_stable_steps(diagnose, text, euler, rk4):
    expected = pytest.approx({"euler": euler, "rk4": rk4}, rel=1e-3)
    assert diagnose(text, "--to", 100)["stable_step"] == expected


def test_eulers_limit_on_a_damped_spring_is_the_textbooks(diagnose):
    result = diagnose("y'' = -0.1 * y' - y\ny(0) = 1\ny'(0) = 0", "--to", 10)
    assert result["stable_step"]["euler"] == pytest.approx(0.1)
    assert any("about 0.1 for Euler's method" in finding for finding in result["findings"])


def test_percentages_and_counts_have_no_exponent(write, diagnose):
    file = write("e.ode", "y' = -15 * y\ny(0) = 1")
    run = odesmith("simulate", file, "--method", "euler", "--step", 0.25, "--to", 1)
    assert re.search(r"off by up to [1-9]\d*0 %", run.stderr)
    findings = diagnose("y' = -3.3e4 * (y - cos(t))\ny(0) = 0", "--to", 2)["findings"]
    assert "needs about 20000 steps" in findings[0]
