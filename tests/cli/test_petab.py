"""PEtab beyond its test suites. The right values are closed forms."""

import csv
import math

import pytest
from harness import odesmith
from sbml_files import compartment, event, initial, parameter, petab, sbml, species, state

# x tends to k * u.
RELAXING = (*state("x", 0, "k * u - x"), parameter("k", 2), parameter("u", 1))
PARAMETERS = "parameterId|lowerBound|upperBound|nominalValue|estimate"


def table(text):
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


def problem(folder, parts, periods, rows, formula="x", parameters=("k|0.1|10|2|true",)):
    """`periods` maps a time to its changes, and `rows` a time to its measurement."""
    return petab(
        folder,
        sbml(*parts),
        parameter=[PARAMETERS + "|priorDistribution|priorParameters", *parameters],
        condition=["conditionId|targetId|targetValue"]
        + [f"c{k}|{change}" for k, changes in enumerate(periods.values()) for change in changes],
        experiment=["experimentId|time|conditionId"]
        + [f"e|{t}|{f'c{k}' if periods[t] else ''}" for k, t in enumerate(periods)],
        observable=["observableId|observableFormula|noiseFormula", f"y|{formula}|0.5"],
        measurement=["observableId|experimentId|time|measurement"]
        + [f"y|e|{t}|{value}" for t, value in rows.items()],
    )


def old_problem(folder, parts, conditions, times, formula="x"):
    return petab(
        folder,
        sbml(*parts),
        version=1,
        parameter=[PARAMETERS + "|parameterScale", "k|0.1|10|2|1|log"],
        condition=conditions,
        observable=["observableId|observableFormula|noiseFormula", f"y|{formula}|1"],
        measurement=[
            "observableId|preequilibrationConditionId|simulationConditionId|time|measurement",
            *(f"y|before|after|{t}|1" for t in times),
        ],
    )


def simulated(path, *options):
    return [float(row["simulation"]) for row in table(odesmith("simulate", path, *options).stdout)]


def dosed(k):
    """At rest with u = 1; u = 3 from 5 on, and x doubles at 6."""
    six = 2 * (3 * k - 2 * k / math.e)
    return {7: 3 * k + (six - 3 * k) / math.e, 5: k, 6: six, "inf": 3 * k}


DOSES = {"-inf": ["u|1"], 5: ["u|u + 2"], 6: ["x|2 * x"]}


def test_the_simulation_table_has_the_rows_of_the_measurements(tmp_path):
    path = problem(tmp_path, RELAXING, DOSES, dosed(1))
    odesmith("simulate", path, "-o", tmp_path / "simulation.tsv", "--set", "k=3")
    rows = table((tmp_path / "simulation.tsv").read_text())
    assert list(rows[0]) == ["observableId", "experimentId", "time", "simulation"]
    assert {row["time"]: float(row["simulation"]) for row in rows} == pytest.approx(
        {str(t): value for t, value in dosed(3).items()}
    )


def test_a_fit_writes_the_parameter_table(tmp_path):
    path = problem(tmp_path, RELAXING, DOSES, dosed(0.7))
    squares = sum((a - b) ** 2 for a, b in zip(dosed(2).values(), dosed(0.7).values(), strict=True))
    assert odesmith("fit", path, "--evaluate", "--json").json["chi2"] == pytest.approx(4 * squares)
    result = odesmith("fit", path, "-o", tmp_path / "fitted.tsv", "--json").json
    size = math.hypot(*dosed(1).values())
    assert result["parameters"]["k"]["stderr"] == pytest.approx(0.5 / size, rel=1e-4)
    (row,) = table((tmp_path / "fitted.tsv").read_text())
    assert (float(row["nominalValue"]), row["upperBound"]) == (pytest.approx(0.7), "10")
    assert "overwrite" in odesmith("fit", path, "-o", tmp_path / "parameter.tsv", status=2).stderr


def test_a_change_comes_before_the_events_of_its_instant(tmp_path):
    parts = *state("x", 1, 0), parameter("k", 2), event("time >= 3", x="10 * x")
    assert simulated(problem(tmp_path, parts, {0: [], 3: ["x|x + k"]}, {3: 0})) == [30]


def test_a_later_start_is_that_of_initial_assignments(tmp_path):
    parts = *state("x", None, 1), parameter("k", 2), initial("x", "k * time")
    assert simulated(problem(tmp_path, parts, {4: []}, {5: 0})) == pytest.approx([9])


def test_a_parameter_keeps_its_initial_assignment_through_a_change(tmp_path):
    parts = *RELAXING, parameter("q", None), initial("q", "10 * u")
    path = problem(tmp_path, parts, {"-inf": ["u|1"], 0: ["u|5"]}, {0: 0}, "q + u")
    assert simulated(path) == [15]


@pytest.mark.parametrize(("before", "after", "count"), [(1, 1, 1), (0, 1, 1), (0, 0, 0), (1, 0, 1)])
def test_a_trigger_is_carried_over_from_the_steady_state(tmp_path, before, after, count):
    parts = *RELAXING, parameter("n", 0, False), event("u > 0.5", at_start=True, n="n + 1")
    conditions = ["conditionId|u", f"before|{before}", f"after|{after}"]
    assert simulated(old_problem(tmp_path, parts, conditions, [0, 1], "n")) == [count] * 2


def test_a_parameter_reads_the_initial_value_and_not_the_steady_one(tmp_path):
    parts = *state("x", 7, "k * u - x"), *RELAXING[2:], parameter("q", None), initial("q", "x")
    path = old_problem(tmp_path, parts, ["conditionId|u", "before|1", "after|2"], [0], "10 * q + x")
    assert simulated(path) == pytest.approx([72])


def test_a_constant_species_keeps_its_value_from_the_steady_state(tmp_path):
    parts = *RELAXING, compartment("cell", 1), species("L", None), initial("L", "u")
    path = old_problem(tmp_path, parts, ["conditionId|u", "before|3", "after|4"], [0], "L")
    assert simulated(path) == [3]


def test_a_steady_state_before_the_start_waits_for_a_late_switch(tmp_path):
    parts = *state("x", 0, "k * (5 if time > 1e5 else u) - x"), *RELAXING[2:]
    path = old_problem(tmp_path, parts, ["conditionId|u", "before|1", "after|1"], [0])
    assert simulated(path) == pytest.approx([10])


@pytest.mark.parametrize(
    ("formula", "value"),
    [("log(8, k)", 3), ("true || false && false", 0), ("-k^2", -4), ("!0 + sign(-k)", 0)],
)
def test_formulas_of_version_2(tmp_path, formula, value):
    assert simulated(problem(tmp_path, RELAXING, {0: []}, {0: 0}, formula)) == pytest.approx(
        [value]
    )


# With a flat likelihood, the fit ends at the prior's mode.
@pytest.mark.parametrize(
    ("prior", "mode"),
    [
        ("normal|4;2", 4),
        ("laplace|3;5", 3),
        ("log-normal|1;0.5", math.exp(0.75)),
        ("log-laplace|1;0.5", math.e),
        ("cauchy|3;5", 3),
        ("gamma|3;2", 4),
        ("chisquare|5", 3),
        ("rayleigh|3", 3),
        ("exponential|3", 0.1),
        ("log-uniform|1;5", 1),
    ],
)
def test_a_fit_heeds_its_prior(tmp_path, prior, mode):
    path = problem(tmp_path, RELAXING, {0: []}, {0: 1}, parameters=[f"k|0.1|10|2|true|{prior}"])
    result = odesmith("fit", path, "--json", "--starts", 1).json
    assert result["parameters"]["k"]["value"] == pytest.approx(mode, rel=2e-3)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("problem.yaml", "sbml,", "pysb,", "'pysb' are not supported"),
        ("problem.yaml", "{m: ", "{n: {}, m: ", "several models"),
        ("problem.yaml", "\n", "\nextensions: {sciml: {required: true}}\n", "extension 'sciml'"),
        ("condition.tsv", "c2\tx", "c2\txx", "'xx' is not in the model"),
        ("condition.tsv", "c2\tx", "c1\tu", "set twice"),
        ("experiment.tsv", "conditionId", "condition", "needs a column 'conditionId'"),
        ("measurement.tsv", "experimentId", "experiment", "needs a column 'experimentId'"),
        ("measurement.tsv", "e\t5", "e\t4", "before the start"),
        ("measurement.tsv", "y\te\t5", "# y\te\t5", "a row or a comment"),
    ],
)
def test_refusal(tmp_path, file, old, new, message):
    path = problem(tmp_path, RELAXING, DOSES, dosed(1))
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new, 1))
    assert message in odesmith("simulate", path, status=2).stderr
