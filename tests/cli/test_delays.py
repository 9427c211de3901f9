"""Delay equations, against closed forms and the method of steps."""

import math
import random

import numpy as np
import pytest
from harness import odesmith
from method_of_steps import method_of_steps
from scipy.special import lambertw


def solve(write, text, times, *options):
    run = odesmith("simulate", write("m.ode", text), "--at", ",".join(map(str, times)), *options)
    assert run.stderr == ""
    return run


def delayed_decay(t, k=1, tau=1):
    """Solves x' = -k x(t - tau) from a history of 1."""
    terms = range(int(t / tau) + 2)
    return sum((-k * (t - (j - 1) * tau)) ** j / math.factorial(j) for j in terms)


def pantograph(t, q):
    """Solves x' = -x(q t) from 1."""
    return sum((-t) ** j * q ** (j * (j - 1) / 2) / math.factorial(j) for j in range(60))


# Each has a model, a variable, its closed form and the times.
CLOSED = {
    "constant": ("x' = -x(t - 1)\nx(0) = 1", delayed_decay, [0.5, 1, 2.5, 7]),
    "sine": ("x' = -x(t - pi/2)\nx(t < 0) = sin(t)", math.sin, [1, 10, 40]),
    "second-order": ("x'' = x(t - pi)\nx(t <= 0) = cos(t)\nx'(0) = 0", math.cos, [1, 4, 8]),
    "past-of-a-rate": (
        "x'' = x'(t - 3*pi/2)\nx(t < 0) = sin(t)\nx'(0) = 1",
        math.sin,
        [1, 4, 7],
    ),
    "implicit": ("2 * x'' - 2 * x(t - pi) = 0\nx(t < 0) = cos(t)\nx'(0) = 0", math.cos, [1, 4, 8]),
    "pantograph": ("x' = -x(t / 2)\nx(0) = 1", lambda t: pantograph(t, 0.5), [0.1, 1, 6]),
    "nearly-no-delay": ("x' = -x(0.99 * t)\nx(0) = 1", lambda t: pantograph(t, 0.99), [0.1, 1, 6]),
    "zero": ("x' = -x(t - tau)\ntau = 0\nx(0) = 1", lambda t: math.exp(-t), [0.1, 1, 5]),
    "vanishing-on-the-way": (
        "x' = cos(t) + x(t - sin(t)^2) - sin(t - sin(t)^2)\nx(0) = 0",
        math.sin,
        [1, 3.3, 7],
    ),
    # Neves and Thompson, Appl. Numer. Math. 9 (1992) 385-401.
    "state-dependent": ("x' = cos(t) * x(x - 2)\nx(t < 0) = 1", lambda t: 1 + math.sin(t), [2, 50]),
    "state-dependent-and-vanishing": (
        "x' = cos(t) + x(t - x^2) - sin(t - x^2)\nx(t < 0) = sin(t)",
        math.sin,
        [1, 3.3, 7],
    ),
    "nested": (
        "x' = cos(t) + x(t - 2 - x(t - 1)) - sin(t - 2 - sin(t - 1))\nx(t < 0) = sin(t)",
        math.sin,
        [1, 4, 6],
    ),
    "sample-and-hold": (
        "x' = -x(floor(t)) / 2\nx(0) = 1",
        lambda t: 0.5 ** math.floor(t) * (1 - t % 1 / 2),
        [0.5, 1, 3.25],
    ),
    "reflected": ("x' = x(-t)\nx(t < 0) = exp(t)", lambda t: 2 - math.exp(-t), [0.5, 3]),
    "stiff": (
        "x' = -1e6 * (x - cos(t)) - sin(t) + 1e3 * (x(t - 1) - cos(t - 1))\nx(t < 0) = cos(t)",
        math.cos,
        [0.5, 3, 20],
    ),
    "stiff-with-a-short-delay": (
        "x' = -1e6 * (x - cos(t)) - sin(t) + 5e5 * (x(t - 1e-4) - cos(t - 1e-4))\n"
        "x(t < 0) = cos(t)",
        math.cos,
        [0.5, 3, 20],
    ),
    "neutral-by-an-algebraic-state": (
        "x' = v\n0 = v - v(t - 1) / 2 - 1\nx(0) = 0\nv(0) = 0\nv(t < 0) = 0",
        lambda t: sum((2 - 0.5**j) * min(t - j, 1) for j in range(math.ceil(t))),
        [0.5, 2.5, 12.5],
    ),
    "pulse-in-the-history": (
        "x' = y(t - 10)\ny' = 0\nx(0) = 0\ny(t < 0) = exp(-((t + 3.3) / 1e-3)^2)",
        lambda t: 1e-3 * math.sqrt(math.pi),
        [9, 30],
    ),
    "pulse-in-the-past": (
        "x' = y(t - 10)\ny' = -2e6 * (t - 3.3) * exp(-((t - 3.3) / 1e-3)^2)\nx(0) = 0\ny(0) = 0",
        lambda t: 1e-3 * math.sqrt(math.pi),
        [14, 15],
    ),
    "root-of-a-past-zero": (
        "x' = y(t - 1)^1.5\ny' = 2 * max(t - 1, 0)\nx(0) = 0\ny(0) = 0",
        lambda t: max(t - 2, 0) ** 4 / 4,
        [1.5, 3, 5],
    ),
    "only-an-output": (
        "y' = cos(t)\ny(0) = 0\nx = y(t - 2)",
        lambda t: math.sin(max(t - 2, 0)),
        [1, 2, 9],
    ),
    "of-a-derived-variable": (
        "y' = 1\ny(0) = 0\nv = t * y\nx' = v(t - 1)\nx(0) = 0",
        lambda t: max(t - 1, 0) ** 3 / 3,
        [0.5, 4],
    ),
    "of-a-parameter-that-an-event-sets": (
        "k = 1\nwhen t > 1 then k = 3\ny' = 0\ny(0) = 1\nv = k * y\nx' = v(t - 2)\nx(0) = 0",
        lambda t: t + 2 * max(t - 3, 0),
        [2.5, 5],
    ),
    "in-a-condition": (
        "y' = 1\ny(0) = 0\nx' = 0\nx(0) = 0\nwhen y(t - 2) > 1 then x = x + t",
        lambda t: 3 * (t > 3),
        [2.9, 6],
    ),
    "in-an-action": (
        "y' = 1\ny(0) = 0\nx' = 0\nx(0) = 0\nevery 2 from 2 then x = x + y(t - 0.5)",
        lambda t: 5,
        [5],
    ),
    "delay-that-an-event-sets": (
        "y' = 1\ny(0) = 0\ntau = 1\nwhen t > 5 then tau = 4\nx = y(t - tau)",
        lambda t: t - (4 if t > 5 else 1),
        [4, 6, 10],
    ),
    "with-units": (
        "time from 0 to 7 [h]\nx' = -k * x(t - tau)\nk = 1 [1/h]\ntau = 60 [min]\n"
        "x(0) = 1 [g]\nx(t < 0) = 1000 [mg]",
        delayed_decay,
        [0.5, 2.5, 7],
    ),
    "later-start": ("x' = -x(t - 1)\nx(t < 5) = 1", lambda t: delayed_decay(t - 5), [6, 9]),
}


@pytest.mark.parametrize("name", CLOSED)
def test_closed_forms(write, name):
    text, exact, times = CLOSED[name]
    expected = [exact(t) for t in times]
    found = solve(write, text, times).column("x")
    assert found == pytest.approx(expected, abs=1e-6 * max(map(abs, expected)))


@pytest.mark.parametrize(
    "method", ["tsit5", "vern9", "gbs", "taylor", "rodas", "radau", "bdf", "adams", "lsoda"]
)
@pytest.mark.parametrize("name", ["constant", "nearly-no-delay", "state-dependent-and-vanishing"])
def test_every_method_takes_delays(write, name, method):
    text, exact, times = CLOSED[name]
    found = solve(write, text, times, "--method", method).column("x")
    assert found == pytest.approx([exact(t) for t in times], abs=2e-6)


@pytest.mark.parametrize(("method", "order"), [("euler", 1), ("heun", 2), ("rk4", 4)])
def test_a_fixed_step_keeps_its_order(write, method, order):
    model = write("m.ode", CLOSED["sine"][0])

    def error(steps):
        options = ["--method", method, "--step", math.pi / 2 / steps, "--at", 2 * math.pi]
        return abs(odesmith("simulate", model, *options).column("x")[0])

    assert math.log2(error(20) / error(40)) == pytest.approx(order, abs=0.15)


@pytest.mark.parametrize("seed", range(12))
def test_random_systems_with_several_delays_and_doses(write, seed):
    draw = random.Random(seed)
    first, second = (draw.randrange(2, 12) / 4 for _ in range(2))
    a, b, c = (draw.uniform(0.2, 1.5) for _ in range(3))
    damping = 10 ** draw.choice([0, 0, 3])
    text = (
        f"x' = -{a} * x + {b} * sin(y(t - {first}))\n"
        f"y' = {damping} * ({c} * x(t - {second}) - y / (1 + x^2))\n"
        "every 1.75 from 0.5 then x = x + 1\nx(0) = 1\ny(0) = 0.5\ny(t < 0) = cos(t)"
    )

    def rates(t, y, past):
        return [
            -a * y[0] + b * math.sin(past(t - first)[1]),
            damping * (c * past(t - second)[0] - y[1] / (1 + y[0] ** 2)),
        ]

    exact = method_of_steps(
        rates,
        lambda t: [1, math.cos(t)],
        [1, 0.5],
        np.arange(0, 8.1, 0.25),
        "DOP853" if damping == 1 else "LSODA",
        lambda t, y: y + [t % 1.75 == 0.5, 0],
    )
    times = [1.1, 3.3, 5.6, 7.9]
    run = solve(write, text, times)
    for column, expected in zip("xy", np.transpose([exact(t) for t in times]), strict=True):
        assert run.column(column) == pytest.approx(expected, abs=1e-6 * max(abs(expected)))


def test_steps_outgrow_a_short_delay(write):
    rate = lambertw(-1e-5).real / 1e-5
    model = write("m.ode", f"x' = -x(t - 1e-5)\nx(t < 0) = exp({rate} * t)")
    result = odesmith("simulate", model, "--at", 5, "--json").json
    assert result["columns"]["x"] == pytest.approx([math.exp(5 * rate)], rel=1e-6)
    assert result["statistics"]["steps"] < 200


def test_a_tiny_deviation_that_a_delay_makes_grow_is_followed(write):
    root = lambertw(-2)
    deviation = f"1e-7 * exp({root.real} * t) * cos({root.imag} * t)"
    text = f"x' = -2 * (x(t - 1) - 1)\nx(t < 0) = 1 + {deviation}"
    expected = 1 + 1e-7 * np.exp(root * 80).real
    assert solve(write, text, [80]).column("x") == pytest.approx([expected], abs=1e-6)


def test_a_population_that_nearly_dies_out_comes_back_on_time(write):
    logarithm = method_of_steps(
        lambda t, y, past: 4 * (1 - np.exp(past(t - 1))), lambda t: -1, -1, np.arange(31)
    )
    times = np.arange(14, 30, 0.5)
    expected = [math.exp(logarithm(t)[0]) for t in times]
    found = solve(write, "x' = 4 * x * (1 - x(t - 1))\nx(0) = exp(-1)", times).column("x")
    assert found == pytest.approx(expected, abs=1e-6 * max(expected))


def test_an_input_is_delayed_with_its_samples_from_before_the_start(write):
    model = write("m.ode", "input u\nx' = u(t - 2)\nx(0) = 0")
    table = write("u.csv", "t,u\n-1,1\n0,3\n1,3\n1,0\n5,0")
    run = odesmith("simulate", model, table, "--at", "1,2,2.5,5")
    assert run.column("x") == pytest.approx([1, 3, 4.5, 6], rel=1e-9)


def test_a_sweep_varies_a_delay(write):
    model = write("m.ode", "x' = -x(t - tau)\ntau = 1\nx(0) = 1")
    run = odesmith("sweep", model, "--vary", "tau=0.25,0.5,2", "--at", 3)
    expected = [delayed_decay(3, tau=tau) for tau in (0.25, 0.5, 2)]
    assert run.column("x") == pytest.approx(expected, abs=1e-6)


def test_a_fit_recovers_the_delay_of_mackey_and_glass(write):
    exact = method_of_steps(
        lambda t, y, past: 0.2 * past(t - 17) / (1 + past(t - 17) ** 10) - 0.1 * y,
        lambda t: 1.2,
        1.2,
        np.arange(0, 171, 17),
    )
    noise = random.Random(1)
    rows = [f"{t},{exact(t)[0] + noise.gauss(0, 0.01)}" for t in range(2, 161, 2)]
    table = write("synthetic.csv", "\n".join(["t,x", *rows]))
    text = "x' = b * x(t - tau) / (1 + x(t - tau)^10) - 0.1 * x\nx(0) = 1.2\ntau = 12\nb = 0.25"
    found = odesmith("fit", write("m.ode", text), table, "--estimate", "tau,b", "--json").json
    for name, value in {"tau": 17, "b": 0.2}.items():
        estimate = found["parameters"][name]
        assert abs(estimate["value"] - value) < 3 * estimate["stderr"] < 0.01 * value


REFUSED = {
    "x' = -x(t + 1)\nx(0) = 1": "m.ode:1:7: error: this would read 'x' in the future",
    "x' = -x(t - tau)\ntau = -1\nx(0) = 1": "in the future",
    "x' = -x(2 * t)\nx(0) = 1": "in the future",
    "x' = x(1 - x)\nx(0) = 0.1": "to multiply, write x * (...)",
    "x' = -x'(t - 1)\nx(0) = 1": "neutral",
    "x' = -x(t - 1)\nx(0) = 1\nx(t < 1) = 2": "a history ends at the start",
    "x' = -x(t - 1)\nx(t < 0) = 1\nx(t <= 0) = 2": "has a history already",
    "x' = -x(t - 1)\nx(0) = 1\nx(t < 0) = x": "a history may use",
    "x' = -v(t - 1)\nv = 2 * x\nx(0) = 1\nv(t < 0) = 0": "no state and no input",
    "x' = -x(t - 1)\nx(0) = 1\ny(t < 0) = 0": "'y' is not defined",
    "x'' = -x(t - 1)\nx(0) = 1\nx(3) = 0": "conditions at two times",
    "time from -1 to 3\nx' = -x(t - 1)\nx(0) = 1": "backwards",
}


@pytest.mark.parametrize("text", REFUSED)
def test_refusals_name_the_cause(write, text):
    assert REFUSED[text] in odesmith("simulate", write("m.ode", text), "--to", 3, status=2).stderr


def test_a_delay_that_turns_negative_ends_the_run_there(write):
    model = write("m.ode", "y' = -1\ny(0) = 2\nx' = -x(t - y)\nx(0) = 1")
    result = odesmith("simulate", model, "--at", "1,3", "--json", status=3).json
    assert result["failure"]["t"] == pytest.approx(2, rel=1e-3)
    assert "future" in result["failure"]["message"]
    assert result["columns"]["t"] == [1]


def test_what_looks_like_a_product_gets_a_warning(write):
    model = write("m.ode", "y' = y(x - 1)\nx' = 0\nx(0) = 0.5\ny(0) = 1")
    assert "to multiply" in odesmith("simulate", model, "--to", 1).stderr


def test_converge_measures_an_order_with_a_delay(write):
    options = ["--method", "heun", "--step", 0.25, "--to", 9, "--json"]
    result = odesmith("converge", write("m.ode", CLOSED["constant"][0]), *options).json
    assert result["order"] == pytest.approx(2, abs=0.1)


def test_check_runs_a_model_with_a_delay(write):
    assert "tau" in odesmith("check", write("m.ode", CLOSED["with-units"][0])).stdout
