"""Delays and steady states from Python, against closed forms."""

import math

import numpy as np
import odesmith
import pytest

pytestmark = pytest.mark.filterwarnings("error::odesmith.OdesmithWarning")

DELAYED = "y' = -y(t - tau)\ny(t < 0) = 1\ntau = 0.7\n"
TURNOVER = "x' = dose - k * x^2\nx(0) = 0\ndose = 1\nk = 4\n"


def by_steps(t, tau):
    terms = range(math.floor(t / tau) + 2)
    return sum((-1) ** k * (t - (k - 1) * tau) ** k / math.factorial(k) for k in terms)


def test_a_delay_is_solved_swept_and_fitted():
    model, times = odesmith.Model(DELAYED), np.linspace(0.25, 4, 16)
    synthetic = [by_steps(t, 1) for t in times]
    assert model.simulate(set={"tau": 1}, at=times)["y"] == pytest.approx(synthetic, abs=1e-6)
    swept = model.sweep(vary={"tau": [0.5, 1.5]}, at=[3])["y"]
    assert swept.ravel() == pytest.approx([by_steps(3, 0.5), by_steps(3, 1.5)], abs=1e-6)
    fit = model.fit({"t": times, "y": synthetic}, estimate=["tau"])
    assert fit.values["tau"] == pytest.approx(1, rel=1e-5)


def test_a_steady_state_is_found_swept_and_judged():
    model = odesmith.Model(TURNOVER)
    assert model.simulate(at=[math.inf])["x"] == pytest.approx([0.5])
    swept = model.sweep(vary={"dose": [4, 36]}, at=[math.inf])["x"]
    assert swept.ravel() == pytest.approx([1, 3])
    assert model.diagnose(to=10).stable


def test_a_steady_state_is_fitted():
    synthetic = {"t": [0.1, 0.2, math.inf], "x": [*(np.tanh([0.3, 0.6]) / 3), 1 / 3]}
    fit = odesmith.Model(TURNOVER).fit(synthetic, estimate=["k"])
    assert fit.values["k"] == pytest.approx(9, rel=1e-5)


def test_an_oscillation_has_no_steady_state():
    with pytest.raises(odesmith.SolveError, match="oscillat"):
        odesmith.Model("x'' = -x\nx(0) = 1\nx'(0) = 0").simulate(at=[math.inf])
