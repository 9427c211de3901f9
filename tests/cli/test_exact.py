"""`exact`. Each printed formula is read back as a model, and compared with a known value."""

import random
from math import cos, cosh, exp, log, pi, sin, sinh, sqrt, tan

import pytest
from harness import EXAMPLES, odesmith

SENSOR = (EXAMPLES / "sensor.ode").read_text()
SPRING = "y'' = -c * y' - k * y\ny(0) = 1\ny'(0) = 0\n"

# The model, the variable, other values of the parameters, and the variable's value at t = 1 then.
CASES = {
    "t y": ("y' = t * y\ny(0) = 1", "y", {}, exp(0.5)),
    "thermometer": (
        (EXAMPLES / "thermometer.ode").read_text(),
        "T",
        {"r": 2, "Tb": 30},
        30 - 10 * exp(-2),
    ),
    "sensor": (SENSOR, "Ts", {"r_si": 2, "r_ia": 1, "Ta": 20}, 20 - 6 * exp(-1) + 4.5 * exp(-2)),
    "sensor with equal rates": (
        SENSOR.replace("0.18", "0.15"),
        "Ts",
        {"r_si": 2, "r_ia": 2, "Ta": 20},
        20 - (1.5 + 6) * exp(-2),
    ),
    "logistic": (
        "N' = r * N * (1 - N / K)\nN(0) = 2\nr = 0.5\nK = 100",
        "N",
        {"r": 3, "K": 10},
        10 / (1 + 4 * exp(-3)),
    ),
    "oscillator": ("y'' = -y\ny(0) = 1\ny'(0) = 2", "y", {}, cos(1) + 2 * sin(1)),
    "damped": (
        SPRING + "c = 0.1\nk = 3",
        "y",
        {"c": 2, "k": 5},
        exp(-1) * (cos(2) + sin(2) / 2),
    ),
    "forced": (
        "y'' + c * y' + k * y = cos(w * t)\ny(0) = 0\ny'(0) = 1\nc = 0.3\nk = 5\nw = 2",
        "y",
        {"c": 1, "k": 9, "w": 3},
        sin(3) / 3,
    ),
    "resonance": ("y'' = sin(t) - y\ny(0) = 0\ny'(0) = 0", "y", {}, (sin(1) - cos(1)) / 2),
    "separable": ("y' = 1 + y^2\ny(0) = 0", "y", {}, tan(1)),
    "negative branch, late start": ("y' = t / y\ny(2) = -3", "y", {}, -sqrt(6)),
    "rarer functions": (
        "y' = log2(a) + log1p(a) + expm1(t) + hypot(a, 3) * cbrt(2 * a)\ny(0) = 0\na = 1",
        "y",
        {"a": 4},
        2 + log(5) + exp(1) - 2 + 10,
    ),
    "names that SymPy knows": (
        "S' = -lambda * E * S\nS(0) = I\nlambda = 1\nE = 2\nI = 3",
        "S",
        {"lambda": 2, "E": 0.5, "I": 4},
        4 * exp(-1),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_closed_form(write, name):
    text, variable, values, expected = CASES[name]
    result = odesmith("exact", write("m.ode", text), "--json").json
    assert result["max_error"] < 1e-7 and result["warnings"] == []
    lines = [f"{key} = {value}" for key, value in values.items()]
    formula = write("f.ode", "\n".join([f"f = {result['solution'][variable]}", *lines]))
    assert odesmith("simulate", formula, "--at", 1).column("f") == [pytest.approx(expected)]


def test_text_has_conditions_and_latex():
    printed = odesmith("exact", EXAMPLES / "sensor.ode").stdout
    assert "if r_ia - r_si != 0" in printed and "e^{- r_{ia} t}" in printed


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y'' = -sin(y)\ny(0) = 1\ny'(0) = 0", "coupled and nonlinear"),
        ("y' = t + y^3\ny(0) = 0", "neither linear nor separable"),
        ("y' = t > 0.5\ny(0) = 0", "switch"),
        ("y' = 1\ny(0) = 0\nwhen y > 0.5 then y = 0", "events"),
    ],
)
def test_says_why_there_is_none(write, text, words):
    run = odesmith("exact", write("m.ode", text), "--json", status=3)
    assert "no closed form" in run.stderr and words in run.stderr
    assert run.json["solution"] == {}


def test_the_search_has_a_time_limit():
    run = odesmith("exact", EXAMPLES / "sensor.ode", "--time-limit", 0.001, status=3)
    assert "--time-limit allows more" in run.stderr


def test_a_missing_sympy_is_explained(monkeypatch, tmp_path, write):
    write("sympy.py", "raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert "pip install sympy" in odesmith("exact", EXAMPLES / "sensor.ode", status=3).stderr


def test_a_script_beside_the_model_is_not_imported(tmp_path, write):
    write("sympy.py", "raise SystemExit")
    assert "T = " in odesmith("exact", EXAMPLES / "thermometer.ode", cwd=tmp_path).stdout


@pytest.fixture
def exact(write):
    def run(text, *options, status=0):
        return odesmith(
            "exact", write("m.ode", text.replace("; ", "\n")), "--json", *options, status=status
        )

    return run


def value_of(formula, **values):
    names = {one.__name__: one for one in (cos, cosh, exp, sin, sinh, sqrt, tan)}
    return eval(formula.replace("^", "**"), {"pi": pi, **names, **values})


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("y' = -k * y; k = 2", "C1*exp(-k*t)"),
        ("y'' = -y", "C1*cos(t) + C2*sin(t)"),
        ("y'' - 3*y' + 2*y = exp(3*t)", "C1*exp(2*t) + C2*exp(t) + exp(3*t)/2"),
        ("y'' + 2*y' + y = 0", "C1*exp(-t) + C2*t*exp(-t)"),
        ("y'' = -y; y(0) = 0", "C1*sin(t)"),
        ("dy/dx = y / x + x", "C1*x + x^2"),
        ("y' = 1 + y^2", "tan(C1 + t)"),
        ("y' = -C1 * y; C1 = 2", "K1*exp(-C1*t)"),
    ],
)
def test_general_solution(exact, text, formula):
    result = exact(text).json
    assert result["solution"]["y"] == formula
    assert result["constants"] and all(name in formula for name in result["constants"])
    assert result["max_error"] < 1e-7
    assert ["nonlinear" in warning for warning in result["warnings"]] == [True] * ("tan" in formula)


@pytest.mark.parametrize("seed", range(4))
def test_any_constants_solve_the_equation_and_reach_any_start(exact, seed):
    draw = random.Random(seed)
    a, b, c = (draw.randint(-4, 4) for _ in range(3))
    formulas = exact(f"y'' = {a} * y' + {b} * y + {c} * t").json["solution"]

    def y(t, name="y", first=0.7, second=-1.9):
        return value_of(formulas[name], t=t, C1=first, C2=second)

    h, t = 1e-4, 0.3
    slope, bend = (y(t + h) - y(t - h)) / (2 * h), (y(t + h) - 2 * y(t) + y(t - h)) / h**2
    assert bend == pytest.approx(a * slope + b * y(t) + c * t, rel=1e-4, abs=1e-4)
    (p, q), (r, s) = (
        [y(0, n, *one) - y(0, n, 0, 0) for one in ((1, 0), (0, 1))] for n in ("y", "y'")
    )
    assert abs(p * s - q * r) > 1e-3  # This is the Wronskian.


def test_a_symbolic_start(exact):
    result = exact("y' = t - 2 * y; y(0) = y0").json
    assert (result["constants"], result["warnings"]) == ([], [])
    assert value_of(result["solution"]["y"], t=1, y0=-5) == pytest.approx(0.25 - 4.75 * exp(-2))


def test_an_undefined_name_in_an_equation_is_a_symbol_with_a_warning(exact):
    result = exact("y'' + c * y' + y = 0; y(0) = 0; y'(0) = 1").json
    assert result["warnings"] == ["'c' is not defined, and is taken to be a constant"]
    assert value_of(result["solution"]["y"], t=1, c=1.2) == pytest.approx(
        exp(-0.6) * sin(0.8) / 0.8
    )
    holds = [all(value_of(one, c=c) for one in result["conditions"]) for c in (1.9, 2.1)]
    assert holds == [True, False]


def test_set_closes_an_open_start(exact):
    assert exact("y' = y", "--set", "y.0=3").json["solution"] == {"y": "3*exp(t)"}


@pytest.mark.parametrize(
    ("text", "words"), [("y' = x * y", "dy/dx"), ("y' = e^t", "exp(x)"), ("y' = f(t)", "'f'")]
)
def test_what_cannot_be_a_symbol(exact, text, words):
    assert words in exact(text, status=2).stderr


def test_a_trial_value_never_shows_in_a_formula(exact):
    assert "switch" in exact("y' = -max(k, 1) * y; y(0) = 1", status=3).stderr


@pytest.mark.parametrize(
    ("text", "values", "expected"),
    [
        ("y'' = -y; y(0) = 0; y(pi / 2) = 1", {}, sin(0.5)),
        ("y'' = -k * y; k = 2; y(0) = 0; y(1) = b", {"k": 9, "b": 2}, 2 * sin(1.5) / sin(3)),
        ("y'' = 4 * y; y(0) = 1; y(3) = 2", {}, (sinh(5) + 2 * sinh(1)) / sinh(6)),
        ("y'' = 2500 * y; y(0) = 1; y(1) = 1", {}, 1 / cosh(25)),
        ("y'' = y; y(0) = 1; y'(1) = -y(1)", {}, exp(-0.5)),
        ("y' = sin(t) - y; y(0) = y(2 * pi)", {}, (sin(0.5) - cos(0.5)) / 2),
        ("y'''' = 24; y(0) = 0; y'(0) = 0; y''(1) = 0; y'''(1) = 0", {}, 17 / 16),
    ],
)
def test_a_linear_boundary_value_problem(exact, text, values, expected):
    result = exact(text).json
    assert (result["constants"], result["warnings"]) == ([], []) and result["max_error"] < 1e-7
    assert value_of(result["solution"]["y"], t=0.5, **values) == pytest.approx(
        expected, abs=0, rel=1e-9
    )


@pytest.mark.parametrize(
    ("text", "formula", "conditions"),
    [
        ("y'' = -y; y(0) = 0; y(pi) = 0", "C1*sin(t)", []),
        ("y'' = -k * y; k = pi^2; y(0) = 0; y(1) = 0", "C1*sin(pi*t)", ["k = pi^2"]),
        ("y'' = 1; y'(0) = 0; y'(1) = 1", "C1 + t^2/2", []),
    ],
)
def test_boundaries_with_many_solutions(exact, text, formula, conditions):
    result = exact(text).json
    assert (result["solution"]["y"], result["conditions"]) == (formula, conditions)
    assert result["warnings"] == ["the boundary value problem has infinitely many solutions"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y'' = -y; y(0) = 0; y(pi) = 1", "has no solution"),
        ("y'' = -y; y(0) = 0; y(pi) = b", "unless b = 0"),
        ("y'' = -2 * y; y(0) = 0; y(pi / sqrt(2)) = 1", "within rounding"),
        ("y'' = -exp(y); y(0) = 0; y(1) = 0", "nonlinear"),
    ],
)
def test_boundaries_with_no_formula(exact, text, words):
    assert words in exact(text, status=3).stderr
