"""Sliding along a switch, coming to rest, and undoing events, against closed forms."""

import math

import pytest
from harness import odesmith

BALL = "h' = v; v' = -g; when h < 0 then v = -e*v; g = 10; e = 0.5; h(0) = 5; v(0) = 0"
BLOCK = "x' = v; v' = push - mu*sign(v); push = 0; mu = 1; x(0) = 0; v(0) = 2"


@pytest.fixture
def model(write):
    return lambda text: write("m.ode", text.replace("; ", "\n") + "\n")


def test_a_block_sticks_until_the_push_beats_friction(model):
    text = BLOCK.replace("push = 0", "push = max(0, t - 3)")
    run = odesmith("simulate", model(text), "--at", "1,3.5,6")
    assert run.stderr == ""
    assert run.column("x") == pytest.approx([1.5, 2, 2 + 2**3 / 6], rel=1e-6)
    assert run.column("v") == pytest.approx([1, 0, 2], abs=1e-6)


def test_an_output_takes_its_mean_value_while_sliding(model):
    text = "y' = 3 - out; out = if y > 1 then 10 else 0; spilt' = out; y(0) = 0; spilt(0) = 0"
    row = odesmith("simulate", model(text), "--at", 2).rows[0]
    assert (row["y"], row["out"], row["spilt"]) == pytest.approx((1, 3, 5), rel=1e-6)


def test_a_resting_ball_can_be_kicked_off(model):
    run = odesmith("simulate", model(BALL + "; when t > 5 then v = 10"), "--at", "4,6,20")
    assert run.stderr == ""
    assert run.column("h") == pytest.approx([0, 5, 0], abs=1e-6)


def test_a_sweep_goes_through_sliding(model):
    run = odesmith("sweep", model(BLOCK), "--vary", "mu=0.5,1,2,4", "--at", 10)
    assert run.stderr == ""
    assert run.column("x") == pytest.approx([4, 2, 1, 0.5], rel=1e-6)


def test_a_sweep_goes_through_a_rest(model):
    text = BALL + "; s' = h; s(0) = 0"
    run = odesmith("sweep", model(text), "--vary", "e=0.2,0.5,0.7", "--at", 10)
    assert run.stderr == ""
    # An arc is e times as long and e^2 times as high as the last.
    areas = [10 / 3 + 20 / 3 * e**3 / (1 - e**3) for e in (0.2, 0.5, 0.7)]
    assert run.column("s") == pytest.approx(areas, rel=1e-6)


def test_a_sweep_checks_the_time_of_a_stop(model):
    text = "y' = -k*y; k = 1; y(0) = 1; when y < 1e-20 then stop; time from 0 to 200"
    run = odesmith("sweep", model(text), "--vary", "k=0.5,1,2", "--points", 2)
    stops = [row["t"] for row in run.rows if row["t"] > 0]
    assert stops == pytest.approx([20 * math.log(10) / k for k in (0.5, 1, 2)], rel=1e-6)


def test_a_run_backwards_undoes_a_bounce(model):
    # At t = 1.5 the ball is at the top of its second arc.
    text = BALL.replace("h(0) = 5; v(0) = 0", "h(1.5) = 1.25; v(1.5) = 0")
    run = odesmith("simulate", model(text), "--from", 0, "--to", 1.5, "--at", "0,0.5")
    assert run.stderr == ""
    assert run.column("h") == pytest.approx([5, 3.75], rel=1e-6)


def test_a_reset_cannot_be_undone(model):
    text = "y' = 1; when t > 1 then y = 0; y(2) = 1"
    run = odesmith("simulate", model(text), "--from", 0, "--to", 2, status=2)
    assert "m.ode:2" in run.stderr and "backwards" in run.stderr
