"""A constant of nature that is typed as a bare number keeps its size, or is refused."""

import math

import pytest
from harness import odesmith

ARRHENIUS = "y = exp(-{})\nE = {}\nT = 300 [K]\nR = 8.314\n"
CLOCK = "x' = y\nx(0) = 0\ntime from 0 to 1\n"


@pytest.mark.parametrize(
    "model",
    [
        ARRHENIUS.format("E / (8.314 * T)", "50 [kJ/mol]"),
        ARRHENIUS.format("E / R / T", "50 [kJ/mol]"),
        "y = 8.314 * T / 96485 [mV]\nT = 300 [K]\n",
        "y = 9.81 / L [1/s2]\nL = 50 [cm]\n",
    ],
)
def test_an_si_constant_beside_other_units_is_refused(write, model):
    result = odesmith("simulate", write("m.ode", model + CLOCK), status=2)
    assert "constant in SI units" in result.stderr


@pytest.mark.parametrize(
    ("exponent", "energy"),
    [
        ("E / (8.314 * T)", "50000 [J/mol]"),
        ("1000 * E / (8.314 * T)", "50 [kJ/mol]"),
        ("E / (0.008314 * T)", "50 [kJ/mol]"),
    ],
)
def test_a_constant_of_the_right_size_stands(write, exponent, energy):
    model = write("m.ode", ARRHENIUS.format(exponent, energy) + CLOCK)
    result = odesmith("simulate", model, "--at", "1", "--columns", "x")
    [value] = result.column("x")
    assert value == pytest.approx(math.exp(-50000 / (8.314 * 300)), rel=1e-6, abs=0)
