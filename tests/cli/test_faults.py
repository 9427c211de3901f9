"""The cases of tests/data/faults."""

import math
import os
import pty
import re
import select
import subprocess

import pytest
from cases import check_case, load_cases
from harness import DATA, PROGRAM, odesmith

SOLVING = DATA / "faults" / "solving"
CASES = {case["name"]: case for case in load_cases(SOLVING)}
# These are right within the case's tolerance, and warn of what lies beyond it.
WARNED = {"hopf-ramp", "settles-then-unstable-40", "root-guess-zero", "sampled-skips-a-pulse"}
GROWTH = [
    "allele-swings-back",
    "at-one-regrows",
    "brusselator-seed-1e-9",
    "brusselator-seed-1e-12",
    "hopf-ramp",
    "rebound-from-one",
    "regrow-with-a-trickle",
    "settles-then-unstable-40",
]


@pytest.mark.parametrize("name", CASES)
def test_solving(name):
    run, _ = check_case(SOLVING, CASES[name])
    if "expect" in CASES[name] and name not in WARNED:
        assert run.stderr == ""


@pytest.mark.parametrize(
    ("folder", "case"),
    [
        pytest.param(DATA / "faults" / folder, case, id=case["name"])
        for folder in ("units", "tables", "fits", "notation")
        for case in load_cases(DATA / "faults" / folder)
    ],
)
def test_reading_and_fitting(folder, case):
    check_case(folder, case)


@pytest.mark.parametrize("name", GROWTH)
def test_diagnose_sees_growth_on_the_way(name):
    _, file, _, times = CASES[name]["args"]
    run = odesmith("diagnose", file, "--to", times.split(",")[-1], cwd=SOLVING)
    assert "ill-conditioned" in run.stdout
    assert "well-conditioned" not in run.stdout


def test_a_warning_starts_at_the_first_wrong_row(write):
    model = write("m.ode", "y'' = 2.3*y' + 3.3*y\ny(0) = 1\ny'(0) = -1")
    run = odesmith("simulate", model, "--to", 20, "--every", 1)
    start = float(re.search(r"not reliable from t = (\S+)", run.stderr)[1])
    assert start >= 3
    for row in run.rows:
        assert row["t"] >= start or row["y"] == pytest.approx(math.exp(-row["t"]), abs=1e-5)


@pytest.mark.parametrize("rate", ["1e-9/(1 - t)", "1e-9/(1 - t)^2", "1e-7/(1 - x)"])
def test_a_weak_pole_is_not_crossed(write, rate):
    model = write("m.ode", f"x' = 1\ny' = 1 + {rate}\nx(0) = 0\ny(0) = 1")
    result = odesmith("simulate", model, "--to", 3.3, "--json", status=3).json
    assert result["failure"]["t"] == pytest.approx(1, rel=1e-6)


def test_a_short_sine_does_not_limit_all_steps(write):
    text = "y' = if t < 0.01 then sin(100*pi*t) else 0\ny(0) = 0"
    result = odesmith("simulate", write("m.ode", text), "--to", 9000, "--json").json
    assert result["columns"]["y"][-1] == pytest.approx(2 / (100 * math.pi), rel=1e-6)
    assert result["statistics"]["steps"] < 100


def test_a_run_that_makes_no_progress_ends_with_the_cause(write):
    model = write("m.ode", "x'' = -1e24*x\nx(0) = 1\nx'(0) = 0")
    assert "makes no progress" in odesmith("simulate", model, "--to", 1e3, status=3).stderr


def test_a_long_run_shows_progress_at_a_terminal(write):
    model = write("m.ode", "x'' = -x\nx(0) = 1\nx'(0) = 0")
    ours, theirs = pty.openpty()
    with subprocess.Popen([PROGRAM, "simulate", model, "--to", "3e7"], stderr=theirs) as process:
        is_shown = select.select([ours], [], [], 60)[0]
        process.kill()
    assert is_shown and b"solving" in os.read(ours, 1000)
    os.close(ours)
    os.close(theirs)
