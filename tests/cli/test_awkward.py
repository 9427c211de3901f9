"""Awkward models of the kinds in tests/data/traps, but other ones: a right answer, or exit 3."""

import math

import pytest
from harness import odesmith

E = math.exp

# The model, with "; " between its lines; the time; the value of y there.
SOLVABLE = {
    "short pulse late": ("y' = if t > 900 and t < 900.001 then 1000 else 0; y(0) = 0", 1000, 1),
    "pulse of a state's clock": (
        "s' = 1; y' = exp(-((s - 70)/0.01)^2); s(0) = 0; y(0) = 0",
        100,
        0.01 * math.sqrt(math.pi),
    ),
    "pulse train": ("y' = mod(t, 10) < 0.01; y(0) = 0", 995, 1),
    "pulses from a sine": (
        "y' = sin(t)^2000; y(0) = 0",
        10 * math.pi,
        math.comb(2000, 1000) / 2**2000 * 10 * math.pi,
    ),
    "triangle pulse": ("y' = max(0, 1 - abs(t - 50)/0.01); y(0) = 0", 100, 0.01),
    "lorentzian": ("y' = 1e-4/(1e-8 + (t - 3)^2); y(0) = 0", 10, math.atan(7e4) + math.atan(3e4)),
    "dose at the start": ("y' = -y; every 100 then y = y + 1; y(0) = 0", 1, E(-1)),
    "two events at once": (
        "y' = 0; when t > 1 then y = y + 1; when t >= 1 then y = 3*y; y(0) = 1",
        2,
        (1 + 1) * 3,
    ),
    "event sets off an event": (
        "y' = 0; x' = 0; when t > 1 then x = 2; when x > 1 then y = 5; x(0) = 0; y(0) = 0",
        2,
        5,
    ),
    "event at the end": ("y' = 1; when t >= 2 then y = 0.5; y(0) = 0", 2, 0.5),
    "thermostat": (
        "y' = on_ - 0.5; when y > 1 then on_ = 0; when y < 0 then on_ = 1; on_ = 1; y(0) = 0.5",
        1001.5,
        0.75,
    ),
    "tank runs dry": ("y' = -sqrt(y); y(0) = 1", 5, 0),
    "tank runs dry and is refilled": (
        "y' = -sqrt(y); when t > 4 then y = y + 1; y(0) = 1",
        5,
        0.25,
    ),
    "tank fills from empty": ("y' = 1 - sqrt(y); y(0) = 0", 2 * math.log(2) - 1, 0.25),
    "cube root decay": ("y' = -y^(1/3); y(0) = 1", 3, 0),
    "lane-emden": ("y'' = -2/t*y' - y; y(0) = 1; y'(0) = 0", 2, math.sin(2) / 2),
    "sine integral": ("y' = sin(t)/t; y(0) = 0", 1, 0.946083070367183),  # Abramowitz and Stegun.
    "two tanks level out": (
        "y' = -sign(y - x)*sqrt(abs(y - x)); x' = -y'; y(0) = 2; x(0) = 0",
        5,
        1,
    ),
    "gompertz from almost nothing": (
        "y' = -y*log(y); y(0) = 1e-200",
        8,
        E(math.log(1e-200) * E(-8)),
    ),
    "entropy term at zero": (
        "x' = 1; y' = if x > 0 then x*log(x) else 0; x(0) = 0; y(0) = 0",
        1,
        -0.25,
    ),
    "root of time": ("y' = sqrt(t); y(0) = 0", 4, 16 / 3),
    "root of the time that is left": ("y' = sqrt(1 - t); y(0) = 0", 1, 2 / 3),
    "hill from zero": (
        "x' = 1; y' = x^0.5/(1 + x^0.5); x(0) = 0; y(0) = 0",
        1,
        2 * math.log(2) - 1,
    ),
    "michaelis-menten at a tiny K": ("y' = -y/(1e-9 + y); y(0) = 1", 3, 0),
    # With x = e^t, y is the bell's area over x at its top, to a part in 1e9.
    "gaussian in a state": (
        "x' = x; y' = exp(-(x - 2)^2/(2*1e-5^2)); x(0) = 1; y(0) = 0",
        3,
        1e-5 * math.sqrt(2 * math.pi) / 2,
    ),
    "cusp in a state": ("x' = x; y' = exp(-abs(x - 2)/1e-5); x(0) = 1; y(0) = 0", 3, 1e-5),
    "sech in a state": ("x' = x; y' = 1/cosh((x - 2)/1e-5)^2; x(0) = 1; y(0) = 0", 3, 1e-5),
    # A window from a to b gathers the integral of 1/x, where its edges are far narrower still.
    "window of two tanh in a state": (
        "x' = x; y' = (tanh((x - 2)/1e-6) - tanh((x - 2.0001)/1e-6))/2; x(0) = 1; y(0) = 0",
        3,
        math.log(2.0001 / 2),
    ),
    "window of two logistic edges in a state": (
        "x' = x; y' = x/(1 + exp((2 - x)*1e6))/(1 + exp((x - 2.0001)*1e6)); x(0) = 1; y(0) = 0",
        3,
        1e-4,
    ),
    "epoch seconds": ("y' = -1000*(y - 1); y(1.7e9) = 0", 1.7e9 + 2**-9, 1 - E(-1000 * 2**-9)),
    "epoch seconds with a switch": ("y' = t > 1.7e9 + 60; y(1.7e9) = 0", 1.7e9 + 100, 40),
    "sinks and grows back": ("y' = (t - 20)*y; y(0) = 1", 40, 1),
    "huge growth": ("y' = y; y(0) = 1", 700, E(700)),
    "high power of time": ("y' = 12*t^11; y(0) = 0", 2, 4096),
    "at rest": ("y' = y*(1 - y); y(0) = 0", 1e6, 0),
    "edge of a root's domain": ("y' = sqrt(1 - y^2); y(0) = 0", 3, 1),
    "pole of a root at the start": ("y' = 1/sqrt(t); y(0) = 0", 4, 4),
    "the same away from zero": ("y' = 1/sqrt(t - 1); y(1) = 0", 5, 4),
    "pole in the state at the start": ("y' = 2/y; y(0) = 0", 4, 4),
    "logarithm at the start": ("y' = log(t); y(0) = 0", 3, 3 * math.log(3) - 3),
    # J0(2) from Abramowitz and Stegun, table 9.1.
    "bessel": ("t^2*y'' + t*y' + t^2*y = 0; y(0) = 1; y'(0) = 0", 2, 0.223890779141236),
    "legendre": ("(1 - t^2)*y'' - 2*t*y' + 6*y = 0; y(-1) = 1; y'(-1) = -3", 0.5, -0.125),
    "flame": ("y' = y^2 - y^3; y(0) = 1e-6", 2e6, 1),
}


def simulate(write, model, end, *options):
    path = write("m.ode", model.replace("; ", "\n") + "\n")
    return odesmith("simulate", path, "--to", repr(end), "--points", 11, *options, status=None)


@pytest.mark.parametrize("method", ["auto", "rodas", "radau", "bdf"])
@pytest.mark.parametrize("name", SOLVABLE)
def test_gets_the_answer(write, name, method):
    model, end, value = SOLVABLE[name]
    run = simulate(write, model, end, "--method", method)
    assert (run.status, run.stderr) == (0, "")
    assert run.rows[-1]["y"] == pytest.approx(value, rel=1e-5, abs=1e-6 if value == 0 else 0)


@pytest.mark.parametrize("points", [2, 7, 101])
@pytest.mark.parametrize("rtol", [1e-4, 1e-5, 1e-6, 1e-7, 1e-9])
@pytest.mark.parametrize("method", ["auto", "radau"])
def test_a_spent_substrate_takes_few_steps(write, method, rtol, points):
    model = write("m.ode", "y' = -y/(1e-9 + y)\ny(0) = 1\ntime from 0 to 3")
    options = ("--method", method, "--rtol", rtol, "--points", points, "--no-verify", "--json")
    result = odesmith("simulate", model, *options).json
    assert result["columns"]["y"][-1] == pytest.approx(0, abs=rtol)
    assert result["statistics"]["steps"] < 2000


# The model; the time at which its solution ends; words of the cause.
ENDING = {
    "tangent": ("y' = 1 + y^2; y(0) = 0", math.pi / 2, "without bound"),
    "thermal runaway": ("y' = exp(y); y(0) = 0", 1, "without bound"),
    "pole in time": ("y' = 1/(2 - t); y(0) = 0", 2, "'y'"),
    "falls into a pole": ("y' = -1/y; y(0) = 1", 0.5, "'y'"),
    "logarithm of a negative": ("y' = -1; x' = log(y); y(0) = 1; x(0) = 0", 1, "x'"),
    "root of a negative": (
        "y' = -1 - sqrt(y); y(0) = 1",
        2 - 2 * math.log(2),
        "not a finite number",
    ),
    "resets pile up": (
        "y' = 1; g' = 0; when y > g then y = 0, g = g/2; y(0) = 0; g(0) = 1",
        2,
        "event",
    ),
    "events undo each other": (
        "y' = 1; when y > 1 then y = -2; when y < -1 then y = 2; y(0) = 0",
        1,
        "event",
    ),
    "algebraic root vanishes": ("x' = -1; 0 = y^2 - x; x(0) = 1; y(0) = 1", 1, "singular"),
}


@pytest.mark.parametrize("method", ["auto", "radau", "bdf"])
@pytest.mark.parametrize("name", ENDING)
def test_says_where_and_why_it_ends(write, name, method):
    model, end, words = ENDING[name]
    run = simulate(write, model, 3.7, "--method", method, "--json")
    assert run.status == 3
    assert run.json["failure"]["t"] == pytest.approx(end, rel=1e-4)
    assert words in run.stderr
    assert len(run.json["columns"]["t"]) == math.ceil(end / 0.37)
