"""A model that is exported gives the same results."""

import math
import random

import pytest
from harness import DATA, odesmith
from sbml_files import (
    DECAY,
    compartment,
    event,
    initial,
    parameter,
    reaction,
    rule,
    sbml,
    species,
    state,
)

FORMS = ["xml", "ode"]
MODELS = {
    "reactions": "2 A + E <-> B + E at k, 0.2\nB -> y C rate B / (A + B)\n-> A at 0.1\n"
    "A(0) = 1\nB(0) = 0\nC(0) = A(0) / 2\nE(0) = 2\nk = 1\ny = 3 * k\nshare = A / A(0)",
    "an event on a parameter": "x' = q\nx(0) = k\nk = 1\nq = 2 * k\nwhen x > 2 then k = -1",
    "events in order": "a' = 0\nb' = 0\na(0) = 1\nb(0) = 2\nwhen t > 1 then a = b, b = a\n"
    "when t >= 1 then a = 10 * a\nwhen t > 0 then b = b + 5",
    "an instant": "x' = 1\nx(0) = 0\nT = 1.5\nwhen t == T then x = 5",
    "a schedule": "c' = -c\nc(0) = 0\nevery 0.5 from -1 to 2 then c = c + 1",
    "a late event": "x' = 1\nx(0) = 0\nwhen x > 1 after 0.7 then x = before(x) / 2 {priority = 1}",
    "algebra": "x' = -y\n0 = v + 1 - x\nv = y^3 + y - 1\nx(0) = 2\ny(0) = 1",
    "a constraint": "x' = -x + z\ny' = -z\ny = 2 * x\n".replace("y = 2", "0 = y - 2")
    + "x(0) = 1\ny(0) = 2\nz(0) = 0",
    "a likelihood": "x' = -x\nx(0) = 1\ns = 0.1\nmeasure y ~ normal(2 * x, s * x)",
    "a delay": "x' = -v(t - 1)\nv = x^2\nx(0) = 0.5",
    "units": "time from 0 to 3 [h]\nc' = -k * c\nc(0) = 1 [mM]\nk = 0.01 [1/min]",
    "functions": "x' = atan2(1 - t, x - 2) + cbrt(t - 5) + hypot(x, 1) * log1p(t) - expm1(-t)"
    " - log2(1 + t) + sign(t - 1.2) * mod(t, 0.7)\nx(0) = 0",
    "a large shared formula": "f(u) = sin(u) + cos(u)\ng(u) = f(f(f(f(u))))\n"
    "x' = g(g(g(g(g(x))))) - x\nx(0) = 0",
}
FROM_SBML = {
    "two volumes": [*DECAY, compartment("nucleus", 0.1), species("N", 0, place="nucleus"),
                    reaction("entry", "P -> N", "P - N")],
    "a growing cell": [compartment("cell", 1, False), rule("rate", "cell", 1), *DECAY[1:],
                       event("time > 1", 0.5, S="S + 1")],
    "a fast reaction": [*DECAY, species("Q", 0), reaction("quick", "P -> Q", "2 * P - Q", True)],
    "names of the notation": [*state("t", 1, "exp(-time) * exp"), parameter("exp", 2),
                              parameter("then", 1), *state("rate", 1, "then")],
    "species named as its words": [*DECAY, species("at", 1), species("rate", 2), species("for", 0),
                                   reaction("a", "at -> rate", "at"), reaction("b", "rate ->", 1),
                                   reaction("c", "-> for", 1), reaction("d", "for -> at", 1)],
    "an infinite constant": [*DECAY, parameter("far", "INF")],
    "a history": [*state("x", None, "delay(x * x, 1)"), initial("x", "time")],
}  # fmt: skip


def assert_same_results(original, copy, *options):
    rows = ["--at", "0,0.5,1,2,3"]
    wanted = odesmith("simulate", original, *rows, *options)
    found = odesmith("simulate", copy, *rows)
    time, *names = wanted.rows[0]
    for name in names:
        if not name.endswith(")"):
            assert found.column(name) == pytest.approx(wanted.column(name), rel=2e-5, abs=1e-7), (
                name
            )


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", [*MODELS, *FROM_SBML])
def test_the_same_results(write, tmp_path, name, form):
    model = (
        write("m.ode", MODELS[name]) if name in MODELS else write("m.xml", sbml(*FROM_SBML[name]))
    )
    odesmith("export", model, "-o", tmp_path / f"copy.{form}")
    assert_same_results(model, tmp_path / f"copy.{form}")


def random_formula(generator, depth):
    if depth == 0:
        return generator.choice(["t", "a", "b", "0.5", "2"])
    form = generator.choice(
        "({} + {})|({} - {})|({} * {})|({} / (3 + {}^2))|(-{})|({}^3)|(abs({})^b)|({} < {})|"
        "({} >= {})|({} != {})|(not {})|({} and {})|({} or {})|(if {} then {} else {})|"
        "min({}, {})|ceil(0.3 + {})|sin({})".split("|")
    )
    return form.format(*(random_formula(generator, generator.randrange(depth)) for _ in range(3)))


@pytest.mark.parametrize("form", FORMS)
def test_random_formulas_read_back_as_the_same(write, tmp_path, form):
    generator = random.Random(5)
    lines = [f"y{k}(t) = {random_formula(generator, 5)}" for k in range(400)]
    model = write("m.ode", "\n".join([*lines, "a = -1.25", "b = 0.75"]))
    odesmith("export", model, "-o", tmp_path / f"copy.{form}")
    assert_same_results(model, tmp_path / f"copy.{form}")


@pytest.mark.parametrize("form", FORMS)
def test_values_are_applied(write, tmp_path, form):
    model = write("m.xml", sbml(*DECAY, initial("k", "S / 10"), inner="<notes>kept</notes>"))
    stored = write("fit.json", '{"format": 1, "parameters": {"k": {"value": 2}}}')
    copy = tmp_path / f"copy.{form}"
    odesmith("export", model, "--params", stored, "--set", "S.0=5", "-o", copy)
    assert odesmith("simulate", copy, "--at", 1).column("S") == pytest.approx([5 / math.e**2])
    assert ("<notes>kept</notes>" if form == "xml" else "S -> P rate") in copy.read_text()


def test_what_other_simulators_miss_is_rewritten(write, tmp_path):
    copy = tmp_path / "copy.xml"
    model = write("m.xml", sbml(*DECAY, event("time == 2 * k", S=9), event("2 == time", P=0)))
    odesmith("export", model, "-o", copy)
    assert "<eq/>" not in copy.read_text()
    assert_same_results(model, copy)
    model = DATA / "faults" / "sbml" / "copasi-rateof-silent.xml"
    odesmith("export", model, "-o", copy)
    assert "<ci>rateOf" not in copy.read_text()
    assert_same_results(model, copy)


def test_reactions_are_reactions_in_sbml(write, tmp_path):
    odesmith("export", write("m.ode", MODELS["reactions"]), "-o", tmp_path / "m.xml")
    text = (tmp_path / "m.xml").read_text()
    assert text.count("<reaction ") == 4 and '<modifierSpeciesReference species="A"' in text


@pytest.mark.parametrize(
    ("text", "form", "message"),
    [
        ("x' = erf(t)\nx(0) = 0", "xml", "no function 'erf'"),
        ("x' = 1\nx(0) = 0\nwhen x > 1 then stop", "xml", "'stop'"),
        ("x' = u\nx(0) = 0\ninput u", "xml", "an input"),
        ("x' = 1\nx(0) = 0\non AMT then x = x + AMT", "xml", "rows of a table"),
        ("x' = 1\nx(2) = 0", "xml", "another time than 0"),
        ("x' = x(t - 1)\nx(t < 0) = t", "xml", "a history"),
        ("x'' = -x\nx(0) = 0\nx(1) = 1", "ode", "two times"),
        ("x' = -x\nx(0) = 0\ndose into x", "ode", "'dose'"),
        ("x' = W\nx(0) = 0\ncolumn W", "xml", "'column'"),
        ("x' = e\nx(0) = 0\nrandom e {sd = 1}", "ode", "'random'"),
        ("x' = 1 - x\nx'(0) = 0", "ode", "at rest"),
        ("x' = 1\nx(0) = 0", "csv", "ends in .xml"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(write, tmp_path, text, form, message):
    copy = tmp_path / f"copy.{form}"
    assert message in odesmith("export", write("m.ode", text), "-o", copy, status=2).stderr
    assert not copy.exists()


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("when x > 1 after 2 then y = x", 3),
        ("when x > 1 after 2 then y = before(x)", 1),
        ("when x > 1 and x < 2 after 2 then y = x {persistent = 0}", 0),
        ("when x < 1 after 2 then y = x {at_start = 1}", 2),
        ("when x > 1 after k then y = 2 * y + 1 {priority = k} for k in 1..2", 3),
        ("when x > 1 after 0 then y = 5\nwhen x > 1 after 0 then y = 7 {priority = 1}", 5),
    ],
)
def test_an_event_after_a_delay(write, line, wanted):
    model = write("m.ode", "x' = 1\ny' = 0\nx(0) = 0\ny(0) = 0\n" + line)
    assert odesmith("simulate", model, "--at", 5).column("y") == pytest.approx([wanted])


def test_an_event_after_a_delay_sets_no_parameter(write):
    model = write("m.ode", "x' = k\nx(0) = 0\nk = 1\nwhen x > 1 after 2 then k = 0")
    assert "k' = 0" in odesmith("simulate", model, "--to", 1, status=2).stderr
