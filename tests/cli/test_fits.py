"""Fits with published or independently computed answers, read from ../shared/fits."""

import json

import pytest
from harness import odesmith, shared

CASES = """theophylline theophylline-all indometacin bod logistic-uspop nist-misra1a nist-rat42
nist-boxbod nist-rat43 nist-lanczos3 nist-mgh17 lynx-hare-far
influenza-1978 alpha-pinene gas-oil methanol lynx-hare lynx-hare-gaps tclab-heater
cascaded-tanks""".split()


def fit(name, *options):
    folder = shared("fits") / name
    expected = json.loads((folder / "expected.json").read_text())
    if "experiment" in expected:
        options += ("--group", expected["experiment"])
    options += ("--noise", "shared")
    estimate = ",".join(expected["estimate"])
    run = odesmith(
        "fit", "model.ode", "data.csv", "--estimate", estimate, "--json", *options, cwd=folder
    )
    return run.json, expected


def assert_optimum(result, expected, digits=5e-5):
    assert result["converged"]
    assert result["rss"] == pytest.approx(expected["rss"], rel=1e-5, abs=0)
    for name, known in expected["parameters"].items():
        found = result["parameters"][name]
        assert found["value"] == pytest.approx(known["value"], rel=digits, abs=0), name
        assert found["stderr"] == pytest.approx(known["stderr"], rel=1e-3, abs=0), name


@pytest.mark.parametrize("name", CASES)
def test_reaches_the_known_optimum(name):
    assert_optimum(*fit(name), digits=1e-6 if name.startswith("nist") else 5e-5)


@pytest.mark.parametrize("name", ["tclab-heater", "cascaded-tanks"])
def test_with_inputs_held(name):
    result, expected = fit(name, "--interpolate", "previous")
    assert_optimum(result, expected["hold"])
