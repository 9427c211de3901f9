"""SBML beyond its test suite. The right values are closed forms."""

import gzip
import math
import random
import re

import pytest
from cases import check_case, load_cases
from harness import DATA, odesmith
from sbml_files import (
    DECAY,
    compartment,
    event,
    initial,
    lists,
    parameter,
    reaction,
    rule,
    sbml,
    species,
    state,
)

FAULTS = DATA / "faults" / "sbml"
PACKAGE = 'xmlns:{0}="http://www.sbml.org/sbml/level3/version1/{0}/version1" {0}:required="{1}"'
COMP = PACKAGE.format("comp", "true")


def values(write, text, column, times, *options):
    at = ",".join(map(str, times))
    run = odesmith("simulate", write("m.xml", text), "--at", at, "--columns", column, *options)
    return run.column(column)


def refusal(write, text):
    return odesmith("simulate", write("m.xml", text), "--to", 1, status=2).stderr


@pytest.mark.parametrize("case", load_cases(FAULTS), ids=lambda case: case["name"])
def test_fault(case):
    check_case(FAULTS, case)


@pytest.mark.parametrize(
    ("trigger", "wanted"),
    [
        ("time > 2", [1, 1, 7]),
        ("time >= 2", [1, 7, 7]),
        ("2 < time", [1, 1, 7]),
        ("time == 2", [1, 7, 7]),
    ],
)
def test_a_row_at_the_instant_of_a_trigger(write, trigger, wanted):
    text = sbml(parameter("x", 1, False), event(trigger, x=7))
    assert values(write, text, "x", [1, 2, 3]) == wanted


def test_the_sensitivity_to_a_strict_trigger(write):
    text = sbml(*state("x", 0, 1), parameter("T", 2), event("time > T", x="3 * x"))
    run = odesmith("simulate", write("m.xml", text), "--at", "2,3", "--sensitivity", "T")
    assert run.column("x") == pytest.approx([2, 7])
    assert run.column("dx/dT") == pytest.approx([0, 2])


def test_an_algebraic_rule_prefers_what_is_no_boundary_species(write):
    text = sbml(
        compartment("cell", 1),
        species("B", 2, boundary=True),
        species("S", 1),
        rule("algebraic", None, "B + S - time"),
    )
    assert values(write, text, "S", [5]) == pytest.approx([3])


def test_an_algebraic_rule_that_is_still_open_is_refused(write):
    both = parameter("a", 1, False), parameter("b", 1, False)
    said = refusal(write, sbml(*both, rule("algebraic", None, "a + b - time")))
    assert "could determine any of" in said and "'a'" in said and "'b'" in said


@pytest.mark.parametrize("law", ["cell - (2 + time)", "cell**3 - (2 + time)**3"])
def test_a_volume_by_an_algebraic_rule(write, law):
    text = sbml(compartment("cell", 9, False), species("S", 3), rule("algebraic", None, law))
    assert values(write, text, "S", [0, 4]) == pytest.approx([3, 1])


def test_an_initial_value_follows_an_algebraic_rule_with_its_derivative(write):
    text = sbml(
        *state("x", None, 0),
        parameter("y", 1, False),
        parameter("p", 9),
        initial("x", "y"),
        rule("algebraic", None, "y * y - p"),
    )
    row = odesmith("simulate", write("m.xml", text), "--at", 1, "--sensitivity", "p").rows[0]
    assert (row["x"], row["dx/dp"]) == pytest.approx((3, 1 / 6))


def test_delay(write):
    assert values(write, sbml(*state("x", 1, "-delay(x, 1)")), "x", [1, 2]) == pytest.approx(
        [0, -0.5], abs=1e-6
    )


def test_an_initial_assignment_of_the_time_is_the_history(write):
    text = sbml(*state("x", None, "delay(x, 1)"), initial("x", "1 + time"))
    assert values(write, text, "x", [1]) == pytest.approx([1.5])


BINDING = compartment("cell", 2), species("A", 3), species("B", 0), species("C", 0)


def test_a_fast_reaction_is_at_equilibrium(write):
    text = sbml(
        *BINDING,
        reaction("quick", "A -> B", "2 * A - B", fast=True),
        reaction("slow", "B -> C", "cell * 0.3 * B"),
        event("time >= 2", A="A + 3"),
    )
    left = 3 * math.exp(-0.4) + 3
    wanted = [1, math.exp(-0.2), left / 3 * math.exp(-0.2)]
    assert values(write, text, "A", [0, 1, 3]) == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize(("k", "wanted"), [(1, 0), (-1, 4)])
def test_a_fast_reaction_that_feeds_itself_goes_its_own_way(write, k, wanted):
    both = compartment("cell", 1), species("A", 2), species("B", 2), parameter("k", k)
    text = sbml(*both, reaction("quick", "A -> B", "k * A * B", fast=True))
    assert values(write, text, "A", [0, 1]) == pytest.approx([wanted] * 2, abs=1e-9)


@pytest.mark.parametrize("scheme", ["-> A", "B -> A"])
def test_a_misused_fast_mark_names_the_option(write, scheme):
    text = sbml(
        *BINDING,
        reaction("one", "A -> B", "cell * A", fast=True),
        reaction("two", scheme, "1e-30 * B", fast=True),
    )
    assert "--ignore-fast" in refusal(write, text)
    assert values(write, text, "A", [1], "--ignore-fast") == pytest.approx([3 / math.e])


@pytest.mark.parametrize(
    "text",
    [
        sbml(*DECAY, parameter("unset", None)),
        sbml(*DECAY, root=COMP),
        sbml(*DECAY, root=PACKAGE.format("qual", "true")),
        sbml(*DECAY, root=PACKAGE.format("layout", "false"), inner="<layout:nonsense a='b'/>"),
        re.sub(r"<(/?)(?!/|math|ci|app|times)", r"<\1s:", sbml(*DECAY)).replace(
            '<s:sbml xmlns="', '<s:sbml xmlns:s="'
        ),
        gzip.compress(sbml(*DECAY).encode()),
        sbml(*DECAY).replace("<apply>", "<apply><apply>").replace("</apply>", "</apply></apply>"),
    ],
    ids=[
        "unset",
        "comp declared",
        "qual declared",
        "faulty drawing",
        "prefix",
        "gzip",
        "apply twice",
    ],
)
def test_what_changes_no_number_stops_nothing(write, text):
    run = odesmith("simulate", write("m.xml.gz", text), "--at", 2)
    assert (run.column("S"), run.stderr) == ([pytest.approx(3 / math.e)], "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sbml(*state("x", 1, "k"), parameter("k", None)), "gives 'k' no value"),
        (sbml(*DECAY).replace("initialConc", "intialConc"), "did you mean 'initialConcentration'"),
        (sbml(*DECAY).replace("listOfProducts", "listOfProduct"), "did you mean 'listOfProducts'"),
        (sbml(*DECAY).replace('"0.5"', '"0,5"'), "write decimals with a point"),
        (sbml(*DECAY).replace("<ci>k", "<ci>kk"), "'kk' is not defined"),
        (sbml(*DECAY).replace("<times/>", "<int/>"), "no function 'int'"),
        (sbml(*DECAY).replace('level="3"', 'level="1"'), "Level 1"),
        (sbml(*DECAY, root=PACKAGE.format("qual", "true"), inner="<qual:x/>"), "package 'qual'"),
        ("<!DOCTYPE a>" + sbml(*DECAY), "DOCTYPE"),
        (sbml(*DECAY, inner="<notes>" + "<a>" * 9000 + "</a>" * 9000 + "</notes>"), "too deep"),
        (gzip.compress(sbml(*DECAY).encode())[:-20], "damaged"),
    ],
    ids=lambda one: one if len(one) < 40 else "",
)
def test_refusal(write, text, message):
    assert message in refusal(write, text)


def submodels(*references):
    items = "".join(
        f'<comp:submodel comp:id="s{k}" comp:modelRef="{name}"/>'
        for k, name in enumerate(references)
    )
    return f"<comp:listOfSubmodels>{items}</comp:listOfSubmodels>"


def definitions(bodies):
    items = "".join(
        f'<comp:modelDefinition id="{name}">{body}</comp:modelDefinition>'
        for name, body in bodies.items()
    )
    return f"<comp:listOfModelDefinitions>{items}</comp:listOfModelDefinitions>"


def external(source):
    return (
        '<comp:listOfExternalModelDefinitions><comp:externalModelDefinition comp:id="part"'
        f' comp:source="{source}"/></comp:listOfExternalModelDefinitions>'
    )


@pytest.mark.parametrize("outer", [definitions({"part": lists(DECAY)}), external("part.xml")])
def test_submodels(write, outer):
    write("part.xml", sbml(*DECAY))
    text = sbml(root=COMP, inner=submodels("part", "part"), outer=outer)
    assert values(write, text, "s1__S", [2], "--set", "s1__k=1") == pytest.approx([3 / math.e**2])


def test_submodels_under_another_prefix(write):
    text = sbml(root=COMP, inner=submodels("part"), outer=definitions({"part": lists(DECAY)}))
    text = text.replace("comp:", "c:").replace(":comp=", ":c=")
    assert values(write, text, "s0__S", [2]) == pytest.approx([3 / math.e])


@pytest.mark.parametrize(
    ("outer", "message"),
    [
        (definitions({"part": submodels("part")}), "holds itself"),
        (definitions({"other": ""}), "no model 'part'"),
        (external("m.xml"), "holds itself"),
        (external("absent.xml"), "there is no file"),
        (
            definitions(
                {"part" + "_" * k: submodels(*["part" + "_" * (k + 1)] * 2) for k in range(40)}
                | {"part" + "_" * 40: ""}
            ),
            "more than 2 million",
        ),
    ],
    ids=lambda one: one if len(one) < 40 else "",
)
def test_faulty_submodels(write, outer, message):
    assert message in refusal(write, sbml(root=COMP, inner=submodels("part"), outer=outer))


def test_damaged_files_never_crash(write):
    text = sbml(*DECAY, *state("x", 1, "delay(S, 1) if x > 2 else k"), event("x > 1", 1, S=1))
    words = re.findall(r'<[^>\s]*|"[^"]*"|[^<"]+', text)
    generator = random.Random(1)
    for _ in range(100):
        damaged = words.copy()
        place = generator.randrange(len(words))
        damaged[place] = generator.choice([w for w in words if w[0] == words[place][0]])
        run = odesmith("simulate", write("m.xml", "".join(damaged)), "--to", 1, status=None)
        assert run.status in (0, 2, 3), "".join(damaged)
