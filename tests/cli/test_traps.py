"""The cases of tests/data/traps, judged by the rules in its README."""

import math

import pytest
from cases import check_case, load_cases
from harness import DATA, odesmith

TRAPS = DATA / "traps"


@pytest.mark.parametrize("case", load_cases(TRAPS), ids=lambda case: case["name"])
def test_trap(case):
    run, rule = check_case(TRAPS, case)
    assert run.stderr == "" or "stderr_any" in rule or "warnings_any" in rule


def test_a_start_where_a_cosine_is_only_rounding(write):
    file = write("m.ode", "y' = cos(t) - y\ny(pi / 2) = 0")
    run = odesmith("simulate", file, "--at", 2, "--method", "tsit5", "--rtol", 1e-12, "--json").json
    known = (math.cos(2) + math.sin(2) - math.exp(math.pi / 2 - 2)) / 2
    assert run["columns"]["y"] == pytest.approx([known], rel=1e-10)
    assert run["statistics"]["steps"] < 2000
