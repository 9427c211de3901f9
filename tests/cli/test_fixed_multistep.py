"""Adams-Bashforth and BDF with a fixed step, against textbooks and closed forms."""

import random
from math import cos, exp, log2, sin

import pytest
from harness import odesmith

METHODS = [f"ab{k}" for k in range(1, 6)] + [f"bdf{k}" for k in range(1, 7)]
LOGISTIC = "y' = y * (1 - y) * (1 + t)\ny(0) = 0.1\ntime from 0 to 3"


@pytest.fixture
def solve(write):
    def run(text, method, step, *options):
        return odesmith(
            "simulate", write("m.ode", text), "--method", method, "--step", step, *options
        )

    return run


def test_the_table_of_burden_and_faires(solve):
    """Numerical Analysis, section 5.6: four steps, started by RK4."""
    run = solve("y' = y - t^2 + 1\ny(0) = 0.5", "ab4", 0.2, "--to", 1)
    expected = [0.5, 0.8292933, 1.2140762, 1.6489220, 2.1272892, 2.6410533]
    assert run.column("y") == pytest.approx(expected, abs=1e-7)


def test_bdf2_follows_its_recurrence(solve):
    y = solve("y' = -3 * y\ny(0) = 1", "bdf2", 0.1, "--to", 1).column("y")
    assert y[2:] == pytest.approx([(4 * b - a) / 3.6 for a, b in zip(y, y[1:-1], strict=False)])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "event", ["", "every 0.7071 from 0.7071 then y = y / 2", "when y > 0.8 then y = 0.3"]
)
def test_the_order_shows_with_and_without_events(write, method, event):
    file = write("m.ode", f"{LOGISTIC}\n{event}")
    run = odesmith("converge", file, "--method", method, "--steps", "0.0125,0.00625", "--json")
    assert run.json["order"] == pytest.approx(int(method[-1]), abs=0.5)


@pytest.mark.parametrize("method", METHODS)
def test_a_polynomial_of_its_order_is_exact_across_a_break(solve, method):
    draw, order = random.Random(method), min(int(method[-1]), 4)
    cut, to = draw.uniform(0.8, 1.2), draw.uniform(2, 2.5)
    text = f"y' = (if t < {cut} then 1 else -2) * {order} * t^{order - 1}\ny(0) = 0"
    assert solve(text, method, 0.1, "--to", to).column("y")[-1] == pytest.approx(
        3 * cut**order - 2 * to**order, rel=1e-10
    )


@pytest.mark.parametrize("method", ["ab3", "bdf3"])
def test_backwards(solve, method):
    errors = [
        abs(solve("y' = y\ny(1) = 1", method, step, "--at", 0).column("y")[0] - exp(-1))
        for step in (0.01, 0.005)
    ]
    assert log2(errors[0] / errors[1]) == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("method", ["bdf2", "bdf4", "bdf6"])
def test_bdf_starts_on_a_stiff_algebraic_problem(solve, method):
    text = "y' = -1e7 * (y - z) - sin(t)\n0 = z^3 - cos(t)^3\ny(0) = 2\nz(0) = 1"
    run = solve(text, method, 0.05, "--to", 1, "--no-verify")
    assert run.column("y")[1:] == pytest.approx([cos(t) for t in run.column("t")[1:]], abs=1e-4)


def test_rows_between_steps_have_the_order_too(solve):
    assert solve("y' = cos(t)\ny(0) = 0", "ab4", 0.01, "--at", 1.005).column("y") == [
        pytest.approx(sin(1.005), abs=1e-8)
    ]


# The intervals of absolute stability are 1, 6/11, 3/10 and 90/551 (Hairer and Wanner, section V.1).
@pytest.mark.parametrize(
    ("method", "limit"), [("ab2", "0.1"), ("ab3", "0.0545"), ("ab4", "0.03"), ("ab5", "0.0163")]
)
def test_the_stable_steps_of_adams_bashforth(write, method, limit):
    file = write("m.ode", "y' = -10 * y\ny(0) = 1\ntime from 0 to 1")
    run = odesmith("converge", file, "--method", method, "--steps", "0.2,0.01")
    assert "the step 0.2 lies outside" in run.stderr and f"below {limit} " in run.stderr


def test_only_the_first_two_bdf_are_stable_for_every_oscillation(write):
    file = write("m.ode", "y'' = -y\ny(0) = 1\ny'(0) = 0\ntime from 0 to 100")
    run = odesmith("converge", file, "--method", "bdf2,bdf3,bdf6", "--steps", "1.5,0.05", "--json")
    stable = [[row["stable"] for row in one["rows"]] for one in run.json["methods"]]
    assert stable == [[True, True], [False, True], [False, True]]
