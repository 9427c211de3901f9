"""The work of a default solve is pinned, so that a change which adds to it fails a test.

The pins in tests/data/problems/work.csv are a record of the solver, not known answers. After a
change that is meant to move them, write the new counts there.
"""

import csv

import pytest
from harness import DATA, odesmith

PROBLEMS = DATA / "problems"
PINS = {row["name"]: row for row in csv.DictReader((PROBLEMS / "work.csv").open())}
# Rounding decides whether `auto` begins this one with some thousand cheap explicit steps.
OPTIONS = {"ring_modulator": ["--method", "radau"]}


@pytest.mark.parametrize("name", sorted(model.stem for model in PROBLEMS.glob("*.ode")))
def test_the_work_stays_near_its_pin(name):
    run = odesmith("simulate", PROBLEMS / f"{name}.ode", "--json", *OPTIONS.get(name, []))
    statistics = run.json["statistics"]
    counts = {key: statistics[key] for key in ("steps", "rhs_evaluations", "factorizations")}
    # Another compiler rounds differently, and so takes slightly other steps.
    assert counts == {key: pytest.approx(int(PINS[name][key]), rel=0.15, abs=3) for key in counts}


def test_a_state_that_stays_at_zero_hides_no_stiffness(write):
    """y turns stiff, and each step of an explicit method would then be below 1e-3."""
    text = "s = t/(1 + t)\na' = 500*s*(1 - a)\nz' = a - 1\ny' = -1e4*s*(y - cos(t))\n"
    text += "a(0) = 1\nz(0) = 0\ny(0) = 1\n"
    run = odesmith("simulate", write("m.ode", text), "--to", 100, "--no-verify", "--json")
    assert run.json["statistics"]["rhs_evaluations"] < 6000
