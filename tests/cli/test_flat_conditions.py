"""Conditions that stay on their boundary for a while, where rounding must not choose a side."""

import math

import pytest
from harness import odesmith


@pytest.fixture
def simulate(write):
    return lambda text, *options: odesmith(
        "simulate", write("m.ode", text.replace("; ", "\n")), *options
    )


# With h = 2 exp(-t), each is 1 until h = 1, and then 0 but for rounding.
FLAT = [
    "sign(max(h - 1, 0))",
    "if min(1 - h, 0) == 0 then 0 else 1",
    "sign(abs(h - 1) + h - 1)",
    "if abs(h - 1) + h > 1 then 1 else 0",
    "if abs(h - 1) + h == 1 then 0 else 1",
    "sign(sqrt((h - 1)^2) + h - 1)",
    "sign(max(h, 1) * (sin(h)^2 + cos(h)^2) - 1)",
    "sign(0.3 * h - 0.1 * min(3 * h, 3))",
    "ceil((abs(h - 1) + h + 2) / 3) - 1",
]


@pytest.mark.parametrize("method", ["auto", "tsit5", "bdf", "radau"])
@pytest.mark.parametrize("rate", FLAT)
def test_a_condition_that_stays_on_its_boundary_ignores_rounding(simulate, rate, method):
    text = f"x' = {rate}; h' = -h; h(0) = 2; x(0) = 0"
    run = simulate(text, "--at", 5, "--method", method)
    assert run.stderr == ""
    assert run.column("x") == pytest.approx([math.log(2)], rel=1e-5)


def test_a_condition_leaves_its_boundary_again(simulate):
    text = "x' = sign(abs(h - 0.5) + h - 0.5); h'' = -h; h(0) = 1; h'(0) = 0; x(0) = 0"
    run = simulate(text, "--at", 6 * math.pi)
    assert run.stderr == ""
    assert run.column("x") == pytest.approx([2 * math.pi], rel=1e-5)


@pytest.mark.parametrize("rate", FLAT)
def test_a_start_at_the_kink(simulate, rate):
    run = simulate(f"x' = {rate}; h' = -h; h(0) = 1; x(0) = 0", "--at", 5)
    assert run.column("x") == pytest.approx([0], abs=1e-9)


def test_no_event_fires_for_a_side_that_is_never_reached(simulate):
    text = "h'' = -h; h(0) = 1; h'(0) = 0; n = 0; when max(h - 0.3, 0) < 0 then n = n + 1"
    assert simulate(text, "--at", 50, "--columns", "n").column("n") == [0]


def test_a_solution_slides_along_the_kink(simulate):
    run = simulate("h' = if max(h - 1, 0) > 0 then -2 else 1; h(0) = 0", "--at", "0.5,3")
    assert run.column("h") == pytest.approx([0.5, 1], rel=1e-6)


@pytest.mark.parametrize("terms", [2, 60])
def test_a_modelica_condition_of_any_length(write, terms):
    parts = (f"({0.3 * j:.1f} * h - 0.1 * min({3 * j} * h, {3 * j}))" for j in range(1, terms + 1))
    text = f"""model M
      Real h(start = 2, fixed = true), x(start = 0, fixed = true);
    equation
      der(h) = -h;
      der(x) = sign({" + ".join(parts)});
    end M;"""
    run = odesmith("simulate", write("M.mo", text), "--at", 5)
    assert run.column("x") == pytest.approx([math.log(2)], rel=1e-5)
