"""The rarer functions, Newton's dots, and accents."""

import math
import unicodedata

import pytest
from harness import odesmith
from pytest import approx

# Each with arguments where a formula made of exp, log and sqrt would lose digits or overflow.
ARGUMENTS = {
    "erf": [1e-20, -0.7],
    "erfc": [20, -1],
    "gamma": [1e-9, -2.5, 170],
    "lgamma": [1e300, -2.5],
    "asinh": [1e-20, -1e300],
    "acosh": [1 + 1e-15, 1e300],
    "atanh": [1e-20, -0.999],
    "log2": [8, 1e-300],
    "log1p": [1e-20, 3],
    "expm1": [1e-20, -3],
}


@pytest.fixture
def solve(write):
    def run(text, *options, at=1):
        return odesmith("simulate", write("m.ode", text), "--at", at, *options).rows[0]

    return run


def test_values(solve):
    cases = {f"{f}({x} * t)": getattr(math, f)(x) for f, xs in ARGUMENTS.items() for x in xs}
    cases |= {"cbrt(-27 * t)": -3, "hypot(3e200 * t, 4e200)": 5e200, "hypot(t, 2, 2)": 3}
    row = solve("\n".join(f"y{k} = {call}" for k, call in enumerate(cases)))
    assert list(row.values())[1:] == approx(list(cases.values()), rel=1e-13, abs=0)


def simpson(function, a, b, n=2000):
    weights = [1, *[4, 2] * (n // 2 - 1), 4, 1]
    return (b - a) / (3 * n) * sum(w * function(a + (b - a) * k / n) for k, w in enumerate(weights))


@pytest.mark.parametrize("method", ["taylor", "gbs", "radau"])
@pytest.mark.parametrize("name", [*ARGUMENTS, "cbrt", "hypot"])
def test_series_and_jacobians(write, name, method):
    """x' = 1 / (3 + f(x)) takes a time that is an integral."""
    own = {"cbrt": lambda x: x ** (1 / 3), "hypot": lambda x: math.hypot(x, 1)}
    function = own.get(name) or getattr(math, name)
    start = 1.2 if name == "acosh" else 0.3
    ends = [start + 0.2, start + 0.6]
    times = [simpson(lambda x: 3 + function(x), start, end) for end in ends]
    model = write("m.ode", f"x' = 1 / (3 + {name}(x{', 1' * (name == 'hypot')}))\nx(0) = {start}")
    options = ["--method", method, "--rtol", 1e-10, "--no-verify"]
    run = odesmith("simulate", model, "--at", ",".join(map(repr, times)), *options)
    assert run.column("x") == approx(ends, rel=1e-8)


@pytest.mark.parametrize(
    ("rate", "area"),
    [
        ("erf(1000 * (t - 37)) - erf(1000 * (t - 37.01))", 0.02),
        ("erfc(1000 * (t - 37.01)) - erfc(1000 * (t - 37))", 0.02),
        ("-expm1(-(1000 * (t - 37))^2) - 1", -math.sqrt(math.pi) / 1000),
        ("1 / hypot(1, 1000 * (t - 37))^5", 4 / 3000),
        ("erfc(abs(1000 * (t - 37)))", 2 / math.sqrt(math.pi) / 1000),
    ],
)
def test_a_narrow_window_is_not_stepped_over(solve, rate, area):
    assert solve(f"x' = {rate}\nx(0) = 1", at=100)["x"] == approx(1 + area, rel=1e-6)


def test_a_narrow_window_of_a_condition(solve):
    row = solve("x' = gamma(1 + t) < 0.8857\nx(0) = 0", at=20)
    # Gamma has its least value 0.88560319 at 1.46163, where its second derivative is 0.85697.
    assert row["x"] == approx(2 * math.sqrt(2 * (0.8857 - 0.88560319) / 0.85697), rel=1e-3)


def test_an_estimate_within_gamma(write):
    table = "t,y\n" + "".join(f"{t},{t * math.gamma(3.5)}\n" for t in (1, 2, 3))
    files = write("m.ode", "y' = gamma(a)\ny(0) = 0\na = 3 {min = 2}"), write("d.csv", table)
    found = odesmith("fit", *files, "--estimate", "a", "--json").json["parameters"]
    assert found["a"]["value"] == approx(3.5, rel=1e-6)


def test_units(solve):
    text = """a = 3 [m]
    b = 400 [cm]
    V = 8 [L]
    side = cbrt(V) * t [cm]
    r = hypot(a, b) * t [m]
    y = erf(b / a) * t
    """
    assert solve(text) == approx({"t": 1, "side": 20, "r": 5, "y": math.erf(4 / 3)})


def test_the_names_stay_free(solve):
    row = solve(
        "gamma' = -erf * gamma\ngamma(0) = 1\nerf = 2\nhypot(x) = 2 * x\ny = hypot(gamma(t))"
    )
    assert row["y"] == approx(2 * math.exp(-2), rel=1e-6)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("ÿ = -y\ny(0) = 1\nẏ(0) = 0", "y"),
        ("θ̈ = -θ\nθ(0) = 1\nθ'(0) = 0", "θ"),
        ("ẋ1 = x_b\nẋ_b = -x1\nx1(0) = 1\nx_b(0) = 0", "x1"),
        ("ṁ * ẍ + 0 * ẋ = -2 * x\nṁ = 2\nx(0) = 1\nẋ(0) = 0", "x"),
        ("ẍ[i] = -x[i] for i in 1..1\nx(0) = [1]\nẋ(0) = [0]", "x[1]"),
        ("m' = ṁ\nṁ = -sin(t)\nm(0) = 1", "m"),
        ("x' = ẋ\nẋ' = -x\nx(0) = 1\nẋ(0) = 0", "x"),
        ("ö = 1\no = 2\nzählen = cos(t) * (o - ö)", "zählen"),
    ],
)
def test_dots(solve, text, name, form):
    assert solve(unicodedata.normalize(form, text))[name] == approx(math.cos(1), rel=1e-6)


def test_dots_in_options_and_mistakes(solve, write):
    row = solve("ÿ = 0\ny(0) = 0\nẏ(0) = 0", "--set", "ẏ(0)=3", "--columns", "y,ẏ")
    assert row == approx({"t": 1, "y": 3, "y'": 3})
    for text, message in [
        ("ẋ = -x", "'x' has no initial value"),
        ("m' = ṁ * q\nṁ = 2\nm(0) = 0", "'q' is not defined"),
        ("zahlen' = 1\nzahlen(0) = 0\ny = zählen", "'zählen' is not defined"),
    ]:
        assert message in odesmith("simulate", write("m.ode", text), "--at", 1, status=2).stderr


@pytest.mark.parametrize(("one", "other"), [("NFC", "NFD"), ("NFD", "NFC"), ("NFD", "NFD")])
def test_accents_in_options_and_headers(write, one, other):
    model = write(
        "m.ode", unicodedata.normalize(one, "marée = débit * t + côte\ndébit = 1\ncôte = 0")
    )
    table = "t,marée,année\n1,4,a\n2,7,a\n3,-9,a\n1,4,b\n"
    options = (
        "--estimate débit --set côte=1 --group année --missing marée=-9 --sigma marée=1 --json"
    )
    table, options = (unicodedata.normalize(other, text) for text in (table, options))
    found = odesmith("fit", model, write("d.csv", table), *options.split()).json["parameters"]
    assert found["débit"]["value"] == approx(3)
