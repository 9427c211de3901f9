"""Judges the cases of a `cases.json`, by the rules in tests/data/traps/README.md."""

import json
from functools import reduce
from operator import getitem

import pytest
from harness import odesmith


def load_cases(folder):
    return json.loads((folder / "cases.json").read_text())


def check(rule, run):
    if "exit" in rule:
        assert run.status == rule["exit"], run.stdout
        assert any(word in run.stderr.lower() for word in rule.get("stderr_any", [""])), run.stderr
        return
    assert run.status == 0, run.stderr
    for point in rule.get("expect", []):
        row = min(run.rows, key=lambda row, t=point["t"]: abs(row["t"] - t))
        allowed = rule["rtol"] * abs(point["value"]) + rule.get("atol", 0)
        assert abs(row[point["var"]] - point["value"]) <= allowed, (point, row)
    for name, value in rule.get("expect_parameters", {}).items():
        assert run.json["parameters"][name]["value"] == pytest.approx(
            value, rel=rule["rtol"], abs=0
        )
    for path, value in rule.get("expect_json", {}).items():
        found = reduce(getitem, path.split("/"), run.json)
        assert found == pytest.approx(value, rel=rule["rtol"], abs=rule.get("atol", 0)), path
    if "warnings_any" in rule:
        assert any(word in " ".join(run.json["warnings"]).lower() for word in rule["warnings_any"])
    elif "stderr_any" in rule:
        assert any(word in run.stderr.lower() for word in rule["stderr_any"]), run.stderr


def check_case(folder, case, *options):
    """Returns the run, and the first of the case's rules that it meets."""
    run = odesmith(*case["args"], *options, cwd=folder, status=None)
    *others, last = case.get("either", [case])
    for rule in others:
        try:
            check(rule, run)
        except AssertionError:
            continue
        return run, rule
    check(last, run)
    return run, last
