"""`converge`, against the orders and stability limits of the textbooks."""

from math import exp
from xml.etree import ElementTree

import pytest
from harness import odesmith

# Nonlinear and time-dependent, since y' = -y hides most order conditions.
WITCH = "y' = -2 * a * t * y^2\ny(0) = 1\na = 1\ntime from 0 to 2"
DECAY = "y' = -15 * y\ny(0) = 1\ntime from 0 to 1"
ORDERS = {"euler": 1, "heun": 2, "midpoint": 2, "rk4": 4, "implicit-euler": 1, "trapezoid": 2}


@pytest.fixture
def converge(write):
    def run(text, method, *options, status=0):
        file = write("m.ode", text)
        return odesmith("converge", file, "--method", method, *options, status=status)

    return run


@pytest.mark.parametrize("exact", [[], ["--exact", "y=1 / (1 + a * t^2)"]])
@pytest.mark.parametrize("method", ORDERS)
def test_order(converge, method, exact):
    result = converge(WITCH, method, "--json", *exact).json
    assert result["order"] == pytest.approx(ORDERS[method], abs=0.1)
    assert [row["step"] for row in result["rows"]] == [0.2, 0.1, 0.05, 0.025, 0.0125]
    assert result["warnings"] == []


def test_rows_are_eulers_own_numbers(converge):
    run = converge("y' = y\ny(0) = 1", "euler", "--to", 1, "--steps", "0.5,0.1", "--json")
    coarse, fine = run.json["rows"]
    assert (coarse["value"], fine["value"]) == pytest.approx((1.5**2, 1.1**10))
    assert fine["error"] == pytest.approx(exp(1) - 1.1**10)
    assert (coarse["ratio"], fine["ratio"]) == (None, fine["error"] / coarse["error"])


@pytest.mark.parametrize(("method", "limit"), [("euler", "0.133"), ("rk4", "0.185")])
def test_an_unstable_step_and_one_that_would_do(converge, method, limit):
    result = converge(DECAY, method, "--steps", "0.25,0.125", "--json").json
    assert [row["stable"] for row in result["rows"]] == [False, True]
    (warning,) = result["warnings"]
    assert "stability region" in warning and f"below {limit} " in warning


def test_implicit_methods_are_stable_at_any_step(converge):
    assert converge(DECAY, "implicit-euler", "--steps", "0.5,0.25").stderr == ""


def test_an_oscillation_counts_as_unstable_once_it_doubles(converge):
    text = "y'' = -y\ny(0) = 1\ny'(0) = 0\ntime from 0 to 20"
    rows = converge(text, "euler", "--steps", "0.1,0.05", "--json").json["rows"]
    assert [row["stable"] for row in rows] == [False, True]  # It grows by exp(10 h).


@pytest.mark.parametrize(
    "event", ["every 0.5 from 0.5 then y = y + 1", "when y < 0.5 then y = y + 1"]
)
def test_jumps_do_not_hide_the_order(converge, event):
    result = converge(f"{WITCH}\n{event}", "heun", "--steps", "0.01", "--json").json
    assert result["order"] == pytest.approx(2, abs=0.1)


def test_a_backward_run_ends_at_its_earliest_time(converge):
    run = converge("y' = y\ny(1) = 1", "euler", "--to", 0, "--steps", "0.5,0.25", "--json")
    assert [row["value"] for row in run.json["rows"]] == pytest.approx([0.5**2, 0.75**4])


def test_no_order_is_read_from_rounding_errors(converge):
    result = converge("y' = t\ny(0) = 0", "rk4", "--to", 1, "--json").json
    assert result["order"] is None and "rounding" in result["warnings"][0]


def test_a_wrong_formula_gets_a_warning(converge):
    assert "does not seem to solve" in converge(WITCH, "heun", "--exact", "y=exp(-t)").stderr


def test_no_solution_to_compare_with(converge):
    assert "without bound" in converge("y' = y^2\ny(0) = 1", "euler", "--to", 2, status=3).stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["auto"], "fixed step"),
        (["euler,tsit5"], "'tsit5' is none"),
        (["euler,"], "fixed step"),
        (["euler,heun,euler"], "twice"),
        (["euler", "--steps", "0.1,-1"], "--steps"),
        (["euler", "--steps", "0.1,0.1"], "twice"),
        (["euler", "--exact", "z=t"], "not a state"),
        (["euler", "--exact", "y=exp(b)"], "'b' is not defined"),
    ],
)
def test_bad_options(converge, arguments, words):
    assert words in converge(WITCH, *arguments, status=2).stderr


def test_plot(converge, tmp_path):
    converge(WITCH, "heun", "--plot", tmp_path / "p.svg")
    text = "".join(ElementTree.parse(tmp_path / "p.svg").getroot().itertext())
    assert all(label in text for label in ("reference", "step 0.05", "largest error", "order 2"))


def test_several_methods_in_one_table_and_plot(converge, tmp_path):
    result = converge(WITCH, "euler,heun,rk4", "--json").json
    assert {one["method"]: one["order"] for one in result["methods"]} == pytest.approx(
        {"euler": 1, "heun": 2, "rk4": 4}, abs=0.1
    )
    options = "--to", 1, "--steps", "0.5,0.25", "--plot", tmp_path / "p.svg"
    lines = converge("y' = y\ny(0) = 1", "euler,heun", *options).stdout.splitlines()
    assert [line.split()[:3] for line in lines[1:4:2]] == [
        ["euler", "0.5", str(1.5**2)],
        ["heun", "0.5", str(1.625**2)],
    ]
    root = ElementTree.parse(tmp_path / "p.svg").getroot()
    assert "heun, order" in "".join(root.itertext())
    assert len(root.findall("{*}circle")) == 2 * 3  # The start and two steps of each method.


def test_a_comparison_with_no_solution(converge):
    run = converge("y' = y^2\ny(0) = 1", "euler,ab2", "--to", 2, status=3)
    assert "without bound" in run.stderr and run.stdout == ""
