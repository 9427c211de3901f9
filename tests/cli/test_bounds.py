"""`min` and `max` hold for values that options give, and follow the parameters that they read."""

import math
import statistics

import pytest
from harness import odesmith

MODEL = "y = k + 0*t\nk = 1 {min = 0, max = cap}\ncap = 2\n"


@pytest.fixture
def model(write):
    return write("m.ode", MODEL)


def test_a_bound_follows_set(model):
    assert "'max' of 2" in odesmith("simulate", model, "--set", "k=3", "--at", 1, status=2).stderr
    assert odesmith("simulate", model, "--set", "k=3,cap=4", "--at", 1).column("y") == [3]


def test_a_fit_within_its_own_bounds_opens_again(model, write, tmp_path):
    data, file = write("d.csv", "t,y\n0,-1\n1,-3\n"), tmp_path / "fit.json"
    odesmith(
        "fit", model, data, "--estimate", "k", "--bounds", "k=-5:5", "--set", "k=-1", "-o", file
    )
    assert odesmith("simulate", model, "--params", file, "--at", 1).column("y") == pytest.approx(
        [-2]
    )


@pytest.mark.parametrize("values", ["-1:1:3", "1,3", "normal(-9,1)", "uniform(3,4)"])
def test_a_sweep_outside_the_bounds_is_refused(model, values):
    runs = ["--runs", 5] if "(" in values else []
    run = odesmith("sweep", model, "--vary", f"k={values}", *runs, "--at", 1, status=2)
    assert "m.ode:2:" in run.stderr


@pytest.mark.parametrize(
    ("values", "mean"), [("normal(0,0.1)", math.sqrt(0.02 / math.pi)), ("uniform(-5,1)", 0.5)]
)
def test_draws_are_cut_off_at_the_bounds(model, values, mean):
    drawn = odesmith("sweep", model, "--vary", f"k={values}", "--runs", 4000, "--at", 1).column("y")
    assert min(drawn) > 0
    assert statistics.fmean(drawn) == pytest.approx(mean, rel=0.05)
