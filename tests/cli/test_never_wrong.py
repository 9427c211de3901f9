"""Random models with a narrow term, a regrowth or a stop, against quadrature and closed forms.

`ODESMITH_DRAWS=2000 scripts/test -k never_wrong` takes a long run in place of the quick one.
"""

import math
import os
import random

import pytest
from harness import odesmith
from scipy.integrate import quad

DRAWS = int(os.environ.get("ODESMITH_DRAWS", "60"))
ACCURACY = 1e-5  # Ten times the default tolerance.


def logistic(u):
    return 1 / (1 + math.exp(-u)) if u > -700 else 0.0


def sech(u):
    return 1 / math.cosh(u) if abs(u) < 700 else 0.0


SHAPES = {
    "exp(-u^2)": lambda u: math.exp(-u * u),
    "2^(-u^2)": lambda u: 2 ** (-u * u),
    "1 / exp(u * u / 2)": lambda u: math.exp(-u * u / 2),
    "exp(-u^4)": lambda u: math.exp(-(u**4)),
    "exp(-abs(u))": lambda u: math.exp(-abs(u)),
    "1 - tanh(u)^2": lambda u: sech(u) ** 2,
    "1 / cosh(u)": sech,
    "2 / (exp(u) + exp(-u))": sech,
    "1 / (1 + u^2)^3": lambda u: (1 + u * u) ** -3,
    "1 / (1 + u^8)": lambda u: 1 / (1 + u**8),
    "(1 + u^2 / 9)^(-7.3)": lambda u: (1 + u * u / 9) ** -7.3,
    "tanh(u + 2) - tanh(u - 2)": lambda u: math.tanh(u + 2) - math.tanh(u - 2),
    "1 / (1 + exp(-u)) / (1 + exp(u))": lambda u: logistic(u) * logistic(-u),
    "max(0, 1 - abs(u))": lambda u: max(0, 1 - abs(u)),
    "max(0, 1 - u^2)": lambda u: max(0, 1 - u * u),
    "max(0, min(1 + u, 1 - u / 2))": lambda u: max(0, min(1 + u, 1 - u / 2)),
    "1 - min(1, u^2)": lambda u: 1 - min(1, u * u),
    "sqrt(max(0, 1 - u^2))": lambda u: math.sqrt(max(0, 1 - u * u)),
    "(abs(1 - u^2) + 1 - u^2) * exp(-u^2)": lambda u: 2 * max(0, 1 - u * u) * math.exp(-u * u),
    "if abs(u) < 1 then cos(u) else 0": lambda u: math.cos(u) if abs(u) < 1 else 0,
}

# Each is a motion of x to t = 3: its equations, its range, and dt/dx summed over its passes.
MOTIONS = [
    ("x = t", (0, 3), lambda x: 1),
    ("x' = x; x(0) = 1", (1, math.exp(3)), lambda x: 1 / x),
    ("x' = -x^2; x(0) = 1", (0.25, 1), lambda x: 1 / x**2),
    ("x'' = 2; x(0) = 1; x'(0) = 0", (1, 10), lambda x: 0.5 / math.sqrt(x - 1)),
    (
        "x'' = -(2 * pi)^2 * x; x(0) = 1; x'(0) = 0",
        (-1, 1),
        lambda x: 3 / math.pi / (1 - x * x) ** 0.5,
    ),
    ("x' = 2 - x; x(0) = 0; z' = 1e5 * (x - z); z(0) = 0", (0, 1.9), lambda x: 1 / (2 - x)),
    ("a' = 1; a(0) = 1; 0 = x^3 - a; x(0) = 1", (1, 4 ** (1 / 3)), lambda x: 3 * x * x),
    (
        "a'' = 0; a(0) = 0; a'(0) = pi; x = cos(a)",
        (-1, 1),
        lambda x: 3 / math.pi / (1 - x * x) ** 0.5,
    ),
]


def narrow_term(dice, thinning=1):
    formula, shape = dice.choice(list(SHAPES.items()))
    motion, (low, high), slowness = dice.choice(MOTIONS)
    centre = low + (high - low) * dice.uniform(0.2, 0.8)
    width = thinning * (high - low) * 10 ** dice.uniform(-7, -3)
    knots = [-150, -40, -10, -4, -2, -1, 0, 1, 2, 4, 10, 40, 150]
    area = sum(
        quad(lambda u: shape(u) * slowness(centre + width * u), a, b, epsabs=1e-12)[0]
        for a, b in zip(knots, knots[1:], strict=False)
    )
    start = dice.choice([0, 1])
    text = f"{motion}; u = (x - ({centre})) / {width}; y' = ({formula}) / {width}; y(0) = {start}"
    return text, ["--at", 3], "y", start + area, False


def regrowth(dice):
    """A deviation shrinks by exp(-depth), and then grows for as long."""
    depth, end = dice.uniform(5, 60), 10 ** dice.uniform(-1, 3)
    rate = dice.choice(
        [
            f"{8 * depth / end**2} * (t - {end / 2})",
            f"{2 * depth / end} * sign(t - {end / 2})",
            f"-{math.pi * depth / end} * cos(pi * t / {end})",
        ]
    )
    size, level = 10 ** dice.uniform(-6, 6), dice.choice([0, 0, 1])
    deviation = f"(y / {size} - {level})"
    growth = dice.choice([deviation, f"{deviation} * (1 - {deviation})"])
    stiff = dice.choice(["", f"; z' = {1e6 / end} * (y - z); z(0) = 0"])
    start = size * (level + 0.5)
    text = f"y' = {size} * ({rate}) * {growth}; y(0) = {start}{stiff}"
    # Beside a level of 1, doubles hold no deviation below 1e-16.
    return text, ["--at", end], "y", start, level != 0


def stop_time(dice):
    rate, size = 10 ** dice.uniform(-3, 3), 10 ** dice.uniform(-10, 20)
    level = dice.choice([0, size * dice.uniform(0.1, 2)])
    decades = dice.uniform(1, 14 if level else 30)
    gap = size * 10**-decades
    condition = dice.choice([f"y - {level} < {gap}", f"abs(y') < {rate * gap}"])
    text = f"y' = -{rate} * (y - {level}); y(0) = {level + size}; when {condition} then stop"
    time = decades * math.log(10) / rate
    span = ["--to", time * dice.uniform(1.1, 20), "--points", 2]
    return text, span, "t", time, level != 0 and decades > 6


@pytest.mark.parametrize("seed", range(DRAWS))
def test_never_wrong_without_a_warning(write, seed):
    draw = [narrow_term, narrow_term, narrow_term, regrowth, stop_time][seed % 5]
    text, options, column, expected, may_warn = draw(random.Random(seed))
    run = odesmith("simulate", write("m.ode", text.replace("; ", "\n")), *options, status=None)
    if may_warn and "not reliable" in run.stderr:
        return
    assert run.stderr == "", text
    assert run.column(column)[-1] == pytest.approx(expected, rel=ACCURACY, abs=0), text


@pytest.mark.parametrize("seed", range(DRAWS // 4))
def test_a_term_near_the_rounding_of_its_state_is_right_or_doubted(write, seed):
    text, options, column, expected, _ = narrow_term(random.Random(-seed), thinning=3e-3)
    run = odesmith("simulate", write("m.ode", text.replace("; ", "\n")), *options, status=None)
    assert run.stderr or run.column(column)[-1] == pytest.approx(expected, rel=ACCURACY), text
