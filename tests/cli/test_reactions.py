"""Reactions in the notation, and what `check` says of them."""

import random
import re
from fractions import Fraction
from math import exp, factorial, log

import pytest
from harness import EXAMPLES, odesmith
from pytest import approx

START = "\nA(0) = 1\nB(0) = 0"


@pytest.mark.parametrize(
    ("text", "a", "b"),
    [
        ("A -> B at 2", exp(-2), 1 - exp(-2)),
        ("2A → B at 0.5", 1 / 2, 1 / 4),
        ("A + A -> B at 0.5", 1 / 2, 1 / 4),
        ("n * A -> (n + 1) B at 0.5\nn = 2", 1 / 2, 3 / 4),
        ("A <-> B at 2,1", (1 + 2 * exp(-3)) / 3, (2 - 2 * exp(-3)) / 3),
        ("A ⇌ B rate 2 * A, B", (1 + 2 * exp(-3)) / 3, (2 - 2 * exp(-3)) / 3),
        ("A <-> B rate 2 * A - B", (1 + 2 * exp(-3)) / 3, (2 - 2 * exp(-3)) / 3),
        ("A -> at 1\n0 -> B at 3", exp(-1), 3),
        ("A -> ∅ rate A\n<-> B at 3, 1", exp(-1), 3 - 3 * exp(-1)),
        ("A -> A + B at 1 + 2", 1, 3),
        ("A -> 2 A + 0.5 B at 1", exp(1), (exp(1) - 1) / 2),
        ("A -> B at k\nk = 2 * t", exp(-1), 1 - exp(-1)),
        ("A -> at rate\n-> B rate at\nrate = 1\nat = 2", exp(-1), 2),
        ("A -> rate at 1\nrate -> at + B rate 1\nrate(0) = 0\nat(0) = 0", exp(-1), 1),
        ("A -> at 1\nB' = -A'", exp(-1), 1 - exp(-1)),
        (
            "A -> B at 1\nevery 1 from 0.5 then A = A + 1",
            exp(-1) + exp(-0.5),
            2 - exp(-1) - exp(-0.5),
        ),
        ("A -> B rate v\n2 * v' + v = 2 * A' + A\nv(0) = 1", exp(-1), 1 - exp(-1)),
    ],
)
def test_closed_forms(write, text, a, b):
    row = odesmith("simulate", write("m.ode", text + START), "--at", 1).rows[0]
    assert (row["A"], row["B"]) == approx((a, b), rel=1e-6)


def test_a_start_at_rest_and_a_delay(write):
    text = "-> X[i] at i for i in 1..2\nX[i] -> at 4 for i in 1..2\nX[i]'(0) = 0 for i in 1..2"
    row = odesmith("simulate", write("m.ode", text), "--at", 0).rows[0]
    assert row == approx({"t": 0, "X[1]": 0.25, "X[2]": 0.5})
    row = odesmith("simulate", write("m.ode", "A -> B rate A(t - 0.5)" + START), "--at", 1).rows[0]
    assert row == approx({"t": 1, "A": 0.125, "B": 0.875})


def test_a_chain_gives_poissons_distribution(write):
    text = "n = 3\nX[i] -> X[i + 1] at 2 for i in 0..n - 1\nX[i](0) = i == 0 for i in 0..n"
    row = odesmith("simulate", write("m.ode", text), "--at", 1, "--set", "n=8").rows[0]
    assert list(row) == ["t", *(f"X[{i}]" for i in range(9))]
    assert list(row.values())[1:9] == approx(
        [exp(-2) * 2**i / factorial(i) for i in range(8)], rel=1e-5
    )


def test_units_are_converted(write):
    text = """A -> 1000 B + Y X at k
    k = 60 [1/min]
    Y = 180 [g/mol]
    A(0) = 1 [mmol]
    B(0) = 0 [umol]
    X(0) = 0 [g]
    time from 0 to 1 [s]
    """
    run = odesmith("simulate", write("m.ode", text), "--at", 1)
    gone = 1 - exp(-1)
    assert run.rows[0] == approx(
        {"t": 1, "A": exp(-1), "B": 1e6 * gone, "X": 0.18 * gone}, rel=1e-6
    )
    assert run.stderr == ""


def test_a_fit_and_a_sweep(write):
    model = write("m.ode", "2 A -> B at k\nk = 1" + START)
    table = write("d.csv", "t,A\n" + "".join(f"{t},{1 / (1 + 0.6 * t)}\n" for t in (1, 2, 3)))
    found = odesmith("fit", model, table, "--estimate", "k", "--json").json["parameters"]
    assert found["k"]["value"] == approx(0.3, rel=1e-5)
    run = odesmith("sweep", model, "--vary", "k=1,2", "--at", 1)
    assert run.column("A") == approx([1 / 3, 1 / 5], rel=1e-6)


def test_the_example_is_near_michaelis_and_menten():
    row = odesmith("simulate", EXAMPLES / "enzyme.ode", "--set", "E.0=1e-4", "--at", 3e5).rows[0]
    assert 10 - row["S"] + 2.4 * log(10 / row["S"]) == approx(0.2 * 1e-4 * 3e5, rel=1e-3)


def with_starts(text):
    return text + "".join(
        f"\n{name}(0) = 1" for name in dict.fromkeys(re.findall(r"[A-Z]\w*", text))
    )


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("2 H2 + O2 -> 2 W at 1", ["H2 + W = 2", "2 * O2 + W = 3"]),
        ("2 A -> 3 B at 1", ["3 * A + 2 * B = 5"]),
        ("S + I -> 2 I at 1\nI -> R at 1", ["S + I + R = 3"]),
        ("A + B -> C + D at 1", ["A + C = 2", "A + D = 2", "B + C = 2"]),
        ("-> A + B at 1", ["A - B = 0"]),
        ("E + S -> E at 1", ["E = 1"]),
        ("A -> at 1", ["no sum of species"]),
        ("A -> B at 1\nevery 1 then A = 1", ["A + B = 2, but for events"]),
        ("A -> y B at 1\ny = 1 + t", ["no sum of species"]),
    ],
)
def test_what_is_conserved(write, text, lines):
    printed = odesmith("check", write("m.ode", with_starts(text))).stdout
    assert [line.strip() for line in printed.split("conserved\n")[1].splitlines()] == lines


def rank(rows):
    rows = [[Fraction(x) for x in row] for row in rows]
    found = 0
    while rows := [row for row in rows if any(row)]:
        pivot = rows.pop()
        k = next(k for k, x in enumerate(pivot) if x)
        rows = [
            [x - row[k] / pivot[k] * p for x, p in zip(row, pivot, strict=True)] for row in rows
        ]
        found += 1
    return found


@pytest.mark.parametrize("seed", range(12))
def test_random_networks(write, seed):
    draw = random.Random(seed)
    names = [f"X{i}" for i in range(6)]
    sides = [[[draw.choice([0, 0, 0, 1, 1, 2]) for _ in names] for _ in "lr"] for _ in range(3)]
    sides.append([[1] * 6, [1] * 6])

    def side(counts):
        return " + ".join(
            f"{count} {name}" for count, name in zip(counts, names, strict=True) if count
        )

    starts = "".join(f"\n{name}(0) = {draw.uniform(0.1, 0.5)}" for name in names)
    model = write("m.ode", "\n".join(f"{side(a)} -> {side(b)} at 0.1" for a, b in sides) + starts)
    found = odesmith("check", model, "--json").json
    changes = [[y - x for x, y in zip(a, b, strict=True)] for a, b in sides]
    laws = [[law["weights"].get(name, 0) for name in names] for law in found["conserved"]]
    assert rank(laws) == len(laws) == len(names) - rank(changes)
    for law in laws:
        assert [sum(w * c for w, c in zip(law, row, strict=True)) for row in changes] == [0] * 4

    # The printed equations are a model of their own, with the same solution.
    written = "\n".join(f"{one['species']}' = {one['rate']}" for one in found["equations"])
    row = odesmith("simulate", model, "--at", 1).rows[0]
    assert odesmith("simulate", write("w.ode", written + starts), "--at", 1).rows[0] == approx(
        row, rel=1e-6
    )
    for law in found["conserved"]:
        assert sum(w * row[name] for name, w in law["weights"].items()) == approx(law["total"])


def test_sbml_has_both_lists(write):
    text = """<sbml xmlns="http://www.sbml.org/sbml/level2/version4" level="2" version="4"><model>
    <listOfCompartments><compartment id="cell" size="4"/></listOfCompartments>
    <listOfSpecies><species id="A" compartment="cell" initialConcentration="3"/>
    <species id="B" compartment="cell" initialConcentration="1"/></listOfSpecies>
    <listOfReactions><reaction id="binding">
    <listOfReactants><speciesReference species="A" stoichiometry="2"/></listOfReactants>
    <listOfProducts><speciesReference species="B"/></listOfProducts>
    <kineticLaw><math xmlns="http://www.w3.org/1998/Math/MathML"><ci>A</ci></math></kineticLaw>
    </reaction></listOfReactions></model></sbml>"""
    printed = odesmith("check", write("m.xml", text)).stdout
    assert "B' = A / cell\n" in printed and "A + 2 * B = 5\n" in printed


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("A -> B at 1\nA(0) = 1", "1:6", "'B' has no initial value"),
        ("A -> B at 1\nA' = 1" + START, "2:1", "is a species of the reaction on line 1"),
        ("A -> B at 1\nA = 1\nB(0) = 0", "2:1", "A(0) = ..."),
        ("A -> B" + START, "1:7", "expected the reaction's rate"),
        ("A -> B at k" + START, "1:11", "'k' is not defined"),
        ("A -> B -> C at 1" + START, "1:8", "one arrow"),
        ("A <-> B at 1" + START, "1:13", "two constants"),
        ("A -> B at 1, 2" + START, "1:12", "write <->"),
        ("A -> B at 1 [1/s]" + START, "1:13", "k = 1 [1/s]"),
        ("A - B -> at 1" + START, "1:3", "expected '+' or an arrow"),
        ("-> at 1", "1:1", "no species"),
        ("-> A + B at 1\nA(0) = 0 [mM]\nB(0) = 0 [uM]", "1:13", "may be meant in either"),
    ],
)
def test_mistakes(write, text, place, message):
    stderr = odesmith("simulate", write("m.ode", text), "--at", 1, status=2).stderr
    assert f"m.ode:{place}: error" in stderr and message in stderr
