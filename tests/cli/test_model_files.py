"""Model files as people save and paste them, and what they are told of their mistakes."""

import math

import pytest
from harness import odesmith

CLEAN = "x' = -k * x^2\nx(0) = 2\nk = 2.5e-1\ntime from 0 to 2\n"  # x(2) = 1

SAME = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "a comment in Windows-1252": ("# Müller’s\n" + CLEAN).encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(" ", "\t"),
    "superscripts": CLEAN.replace("^2", "²").replace("2.5e-1", "2.5 × 10⁻¹"),
    "power of ten after a dot": CLEAN.replace("2.5e-1", "25·10⁻²"),
    "caret from a PDF": CLEAN.replace("^", "ˆ"),
    "full-width signs": CLEAN.replace("=", "＝").replace("(", "（").replace(")", "）"),
    **{f"minus U+{ord(c):04X}": CLEAN.replace("-", c) for c in "−–‐‑—"},
    **{f"times U+{ord(c):04X}": CLEAN.replace("*", c) for c in "×·⋅∙∗"},
    **{f"prime U+{ord(c):04X}": CLEAN.replace("'", c) for c in "′’´ʹ"},
    **{f"space U+{ord(c):04X}": CLEAN.replace(" ", c) for c in "\u00a0\u2009\u202f\u200b"},
}


@pytest.mark.parametrize("form", SAME)
def test_a_model_reads_as_the_clean_one(write, form):
    run = odesmith("simulate", write("m.ode", SAME[form]), "--at", 2)
    assert (run.column("x"), run.stderr) == ([pytest.approx(1, rel=1e-6)], "")


def test_commas_between_arguments_need_no_space(write):
    run = odesmith("simulate", write("m.ode", "y = t + atan2(1,2) + max(0,5)\n"), "--at", 0)
    assert run.column("y") == [pytest.approx(math.atan(0.5) + 5)]


# The first line of a model, the column of the mistake, and what the message must hold.
MISTAKES = [
    ("x' = 2x", 7, "write 2 * x"),
    ("x' = sin t", 10, "write sin(t)"),
    ("x' = k1 A", 9, "write k1 * A"),
    ("x' = 2(x + 1)", 7, "write 2 * ("),
    ("x' = k1(1 - x)", 6, "write k1 * (...)"),
    ("x' = 0,5 * x", 6, "write decimals with a point: 0.5"),
    ("x' = (0,5) * x", 7, "0.5"),
    ("x' = exp(0,5)", 6, "write decimals with a point"),
    ("k = 1 {min = 0,5}", 14, "0.5"),
    ("when t > 1 then x = 0,5", 21, "0.5"),
    ("x' = 1,000", 6, "write 1.000 for decimals, or 1000"),
    ("x' = 10 000", 6, "without a space: 10000"),
    ("x' = 2.5 × 10−3", 12, "write 2.5e-3"),
    ("x' = 2.5×105", 10, "write 2.5e5"),
    ("x' = 0·5 * x", 6, "write 0.5, or 0 * 5"),
    ("x' = 5 mg", 8, "a unit goes in square brackets"),
    ("x' = -k2 * x", 7, "did you mean 'k1' (line 3)?"),
    ("x' = -𝑘₁ * x", 7, "did you mean 'k1'"),
    ("x' = e^t", 6, "write exp(x)"),
    ("x' = sin x", 10, "write sin"),
    ("x' = √x", 6, "write sqrt(x)"),
    ("x' = \\frac{1}{2}", 6, "not LaTeX"),
    ("x\u02d9 = 1", 2, "write x'"),
    ("d²x/dt² = 1", 2, "write d2x/dt2"),
    ("x' = 1; y' = 2", 7, "its own line"),
    ("x' = 1 % rate", 8, "a comment starts with #"),
    ("x' = 1 // rate", 9, "a comment starts with #"),
    ("x' = (1 + x", 6, "never closed"),
    ("x' = 1 + x)", 11, "closes nothing"),
    ("x' = 2 * [x + 1]", 10, "round brackets"),
    ("x' = 1e999", 6, "too large"),
    ("x' = 0 < x < 1", 12, "a < b and b < c"),
    ("when x = 1 then stop", 8, "write =="),
    ("k = 1 {minimum = 0}", 8, "not an attribute"),
]


@pytest.mark.parametrize(("line", "column", "fix"), MISTAKES, ids=[m[0] for m in MISTAKES])
def test_a_mistake_is_shown_with_its_fix(write, line, column, fix):
    rest = "\nx(0) = 1\nk1 = 1\nA = 1\n" + ("" if line.startswith("x'") else "x' = 1\n")
    model = write("m.ode", line + rest)
    head, shown, marker, *_ = lines = odesmith("simulate", model, status=2).stderr.splitlines()
    assert head.startswith(f"{model}:1:{column}: error: ")
    assert (shown, marker.index("^")) == ("  " + line, column + 1)
    assert fix in "\n".join([head, *lines[3:]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "nothing to solve"),
        ("x' = 1\n", "add a line such as x(0) = 0"),
        ("x' = 1\nx = 0\n", "its initial value is written x(0)"),
        ("x' = k\nx(0) = 0\nk = 1\nk = 2\n", "4:1: error: 'k' is already defined on line 3"),
        ("x' = 1\n  + x\nx(0) = 0\n", "end it with the operator"),
        (b"\x7fELF\2\1\1\0\0\0", "is not a text file"),
    ],
)
def test_a_mistake_of_the_whole_model(write, text, message):
    assert message in odesmith("simulate", write("m.ode", text), status=2).stderr


def modelica(rate, k="0.25"):
    return f"model M parameter Real k = {k}; Real x(start = 2); equation der(x) = {rate}; end M;"


def test_pasted_modelica_reads_as_the_clean_one(write):
    text = modelica("−k\u00a0×\u2009x·x", "2.5e−1").encode("utf-16")
    run = odesmith("simulate", write("m.mo", text), "--at", 2)
    assert run.column("x") == [pytest.approx(1, rel=1e-6)]


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        (modelica("2x"), "write 2 * x"),
        (modelica("k x"), "write k * x"),
        (modelica("0,5 * x"), "with a point: 0.5"),
        (modelica("x", "0,25"), "with a point: 0.25"),
        (modelica("x²"), "as x^2"),
    ],
)
def test_a_mistake_in_modelica_is_shown_with_its_fix(write, text, fix):
    assert fix in odesmith("simulate", write("m.mo", text), status=2).stderr


def test_sbml_is_known_under_any_name_and_in_any_encoding(write):
    text = """<?xml version="1.0" encoding="UTF-16"?>
    <sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
    <model name="Müller"><listOfParameters><parameter id="x" value="1" constant="false"/>
    </listOfParameters><listOfRules><rateRule variable="x">
    <math xmlns="http://www.w3.org/1998/Math/MathML"><cn>3</cn></math>
    </rateRule></listOfRules></model></sbml>"""
    run = odesmith("simulate", write("download", text.encode("utf-16")), "--at", 2)
    assert run.column("x") == [pytest.approx(7)]
