"""Modelica: the reference models of tests/data/modelica, and small ones with closed forms."""

import json
import random
from math import cos, exp, sin, sqrt

import pytest
from cases import check_case, load_cases
from harness import DATA, odesmith, read_rows

MODELS = DATA / "modelica"
NAMES = sorted(path.stem for path in MODELS.glob("*.mo"))


def worst_error(rows, reference):
    """As a share of each reference column's largest size."""
    return max(
        max(abs(row[name] - known[name]) for row, known in zip(rows, reference, strict=True))
        / max(abs(known[name]) for known in reference)
        for name in reference[0]
        if name not in ("t", "time")
    )


def reference_of(name):
    return read_rows((MODELS / f"{name}.csv").read_text())


@pytest.mark.parametrize("name", NAMES)
def test_matches_openmodelica(name):
    reference = reference_of(name)
    run = odesmith("simulate", MODELS / f"{name}.mo")
    assert run.stderr == ""
    assert run.column("t") == pytest.approx([row["time"] for row in reference])
    assert worst_error(run.rows, reference) < 1e-5


@pytest.mark.parametrize("name", ["CalciumAmount", "CalciumNominal", "CalciumConcentration"])
def test_calcium_needs_no_self_check(name):
    rows = odesmith("simulate", MODELS / f"{name}.mo", "--no-verify").rows
    assert worst_error(rows, reference_of("CalciumNominal")) < 1e-5


def test_an_absolute_tolerance_for_values_near_one_ruins_calcium():
    run = odesmith("simulate", MODELS / "CalciumAmount.mo", "--atol", "1e-6", "--no-verify")
    assert worst_error(run.rows, reference_of("CalciumNominal")) > 0.1


def test_fit_finds_the_parameters_of_the_reference(write):
    rows = reference_of("CalciumAmount")[::10]
    data = write("data.csv", "t,c_cyt\n" + "".join(f"{r['time']},{r['c_cyt']}\n" for r in rows))
    guesses = ["--set", "p_max=1e-19", "--set", "j_max=9e-19"]
    model = MODELS / "CalciumAmount.mo"
    found = odesmith("fit", model, data, "--estimate", "p_max,j_max", "--json", *guesses).json
    assert found["parameters"]["p_max"]["value"] == pytest.approx(4e-19, rel=1e-5, abs=0)
    assert found["parameters"]["j_max"]["value"] == pytest.approx(6e-19, rel=1e-5, abs=0)


def test_the_pendulum_keeps_its_length_and_energy_on_a_long_run():
    for row in odesmith("simulate", MODELS / "Pendulum.mo", "--to", 100, "--points", 50).rows:
        assert row["x"] ** 2 + row["y"] ** 2 == pytest.approx(1, abs=1e-7)
        energy = (row["vx"] ** 2 + row["vy"] ** 2) / 2 + 9.81 * row["y"]
        assert energy == pytest.approx(9.81 * 0.6, rel=1e-5)


FAULTS = DATA / "faults" / "modelica"


@pytest.mark.parametrize("case", load_cases(FAULTS), ids=lambda case: case["name"])
def test_fault(case):
    check_case(FAULTS, case)


X = "Real x(start = 1, fixed = true);"
PIN = "connector Pin Real v; flow Real i; end Pin;"
TWO_PINS = "partial model Two Pin p, n; Real v = p.v - n.v; equation p.i + n.i = 0; end Two;"

# The body of a model, and values at t = 1.
CLOSED_FORMS = {
    "der of a product": (f"{X} equation der(x * x) = -x * x;", {"x": exp(-0.5)}),
    "second derivative": (
        f"{X} initial equation der(x) = 0; equation der(der(x)) = -x;",
        {"x": cos(1)},
    ),
    "index 2": ("Real x, u; equation der(x) = u; x = sin(time);", {"u": cos(1)}),
    "nonlinear loop": (
        "Real a(start = 1), b(start = 1); equation a * b = 1 + time; a = b^2 / b;",
        {"a": sqrt(2)},
    ),
    "nonlinear steady start": (
        "Real x(start = 3); initial equation der(x) = 0; equation der(x) = 2 - x^2;",
        {"x": sqrt(2)},
    ),
    "elsewhen prefers the first": (
        "discrete Real d(start = 0, fixed = true); equation when time > 0.5 then d = 1;"
        "elsewhen time > 0.5 then d = 2; end when;",
        {"d": 1},
    ),
    "sample": (
        "Integer n(start = 0, fixed = true); equation"
        " when sample(0.1, 0.25) then n = pre(n) + 1; end when;",
        {"n": 4},
    ),
    "one when sets off another": (
        "Boolean on(start = false, fixed = true); Real at(start = 0, fixed = true); equation"
        " when time > 0.25 then on = true; end when; when on then at = time; end when;",
        {"at": 0.25},
    ),
    "hysteresis": (
        "Real x(start = 0, fixed = true); Boolean up(start = true, fixed = true); equation"
        " up = x < 0.1 or pre(up) and x < 0.4; der(x) = if up then 1 else -1;",
        {"x": 0.4},
    ),
    "reinit": (
        f"{X} equation der(x) = -1; when x < 0.3 then reinit(x, 3 * pre(x)); end when;",
        {"x": 0.9 - 0.3},
    ),
    "matrix": (
        "Real x[2](start = {1, 0}, each fixed = true); equation der(x) = [0, 1; -1, 0] * x;",
        {"x[1]": cos(1), "x[2]": -sin(1)},
    ),
    "array of components": (
        f"model D parameter Real k; {X} equation der(x) = -k * x; end D;"
        " D d[3](k = {1, 2, 3}); Real s = sum(d.x);",
        {"d[2].x": exp(-2), "s": exp(-1) + exp(-2) + exp(-3)},
    ),
    "capacitors in parallel": (
        f"{PIN} {TWO_PINS} model C extends Two; parameter Real c; equation c * der(v) = p.i; end C;"
        " model R extends Two; equation v = p.i; end R; model G Pin p; equation p.v = 0; end G;"
        " C a(c = 1, v(start = 1, fixed = true)), b(c = 3); R r; G g; equation"
        " connect(a.p, b.p); connect(b.p, r.p); connect(a.n, g.p); connect(b.n, g.p);"
        " connect(r.n, g.p);",
        {"b.v": exp(-0.25), "b.p.i": -0.75 * exp(-0.25)},
    ),
    "library": (
        "import Modelica.Constants.pi; Modelica.Units.SI.Angle a = Modelica.Math.asin(time) / pi;",
        {"a": 0.5},
    ),
    "integer division": (
        "Real a = div(-7 * time, 2), b = rem(-7 * time, 2), c = mod(-7 * time, 2);",
        {"a": -3, "b": -1, "c": 1},
    ),
}


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_closed_form(write, name):
    body, expected = CLOSED_FORMS[name]
    run = odesmith("simulate", write("M.mo", f"model M {body} end M;"), "--at", 1)
    assert run.stderr == ""
    assert {key: run.rows[0][key] for key in expected} == pytest.approx(expected, rel=2e-6)


# Some of these locate a crossing exactly on its boundary.
@pytest.mark.parametrize("method", ["tsit5", "vern7", "vern9"])
@pytest.mark.parametrize("rtol", [1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10])
def test_a_hysteresis_turns_wherever_its_crossings_land(write, method, rtol):
    model = write("M.mo", f"model M {CLOSED_FORMS['hysteresis'][0]} end M;")
    run = odesmith("simulate", model, "--at", 5, "--no-verify", "--method", method, "--rtol", rtol)
    assert run.column("x") == pytest.approx([0.2], abs=1e-8)


REFUSED = {
    "stream Real h;": "stream variables",
    "Modelica.Blocks.Sources.Sine s;": "MODELICAPATH",
    "Real x = y;": "'y' is not defined",
    "Real x(strat = 1);": "did you mean 'start'",
    "Real x, lost; equation der(x) = 1;": "'lost'",
    "Real x; equation x = 1; x = time;": "too many equations",
    "Real x, y; equation x + y = 1; 2 * x + 2 * y = time;": "too few equations determine",
    f"{X} initial equation x = 2; equation der(x) = 1;": "too many initial conditions",
    "Real x[2]; equation x = {1, 2, 3};": "left side",
    "Real x[2]; equation x[1] = 1; x[3] = 1;": "3",
    "model N N n; end N; N n;": "contains itself",
    "parameter Real a = b, b = a; Real x = a;": "itself",
}


@pytest.mark.parametrize("body", REFUSED)
def test_refused_by_name_and_line(write, body, monkeypatch):
    monkeypatch.delenv("MODELICAPATH", raising=False)
    run = odesmith("simulate", write("M.mo", f"model M\n{body}\nend M;"), status=2)
    assert "M.mo:2:" in run.stderr
    assert REFUSED[body] in run.stderr


def test_choosing_among_models(write):
    file = write("two.mo", "model A Real x = 1; end A; model B Real x = 2; end B;")
    assert "--model" in odesmith("simulate", file, status=2).stderr
    assert odesmith("simulate", file, "--model", "B").column("x")[0] == 2


def test_a_size_cannot_be_set_after_loading(write):
    file = write("M.mo", "model M parameter Integer n = 2; Real x[n] = ones(n); end M;")
    assert "shapes the equations" in odesmith("simulate", file, "--set", "n=3", status=2).stderr


def test_a_top_level_input_comes_from_data(write):
    file = write("M.mo", f"model M input Real u; {X} equation der(x) = u; end M;")
    run = odesmith("simulate", file, write("u.csv", "t,u\n0,0\n2,2\n"))
    assert run.rows[-1] == pytest.approx({"t": 2, "x": 3})


def test_the_order_and_the_sides_of_equations_do_not_matter(write, tmp_path):
    """Random ladders of resistors charge one capacitor; the time constant is known."""
    generator = random.Random(4)
    for _ in range(10):
        n = generator.randint(2, 8)
        resistances = [generator.uniform(0.1, 1) for _ in range(n)]
        sides = [(f"v[{k + 1}] - v[{k + 2}]", f"{r} * i") for k, r in enumerate(resistances)]
        sides += [("v[1]", "1"), (f"v[{n + 1}]", "x - 1"), ("der(x)", "i")]
        generator.shuffle(sides)
        equations = "".join("{} = {};".format(*generator.sample(pair, 2)) for pair in sides)
        file = write("M.mo", f"model M {X} Real i, v[{n + 1}]; equation {equations} end M;")
        run = odesmith("simulate", file, "--at", 1, "--stats", tmp_path / "stats.json")
        assert run.rows[0]["x"] == pytest.approx(2 - exp(-1 / sum(resistances)), rel=2e-6)
        assert json.loads((tmp_path / "stats.json").read_text())["jacobians"] == 0


def test_damaged_files_never_crash(write):
    generator = random.Random(1)
    for name in NAMES:
        words = (MODELS / f"{name}.mo").read_text().split(" ")
        for _ in range(6):
            damaged = words.copy()
            damaged[generator.randrange(len(words))] = generator.choice([*words, ""])
            file = write("M.mo", " ".join(damaged))
            run = odesmith("simulate", file, "--to", 1e-3, "--no-verify", status=None)
            assert run.status in (0, 2, 3), file.read_text()
