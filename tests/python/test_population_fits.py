"""Populations and posteriors from Python, alone and over an executor."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import odesmith
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:a second optimum")
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
STUDY = {"data": EXAMPLES / "theophylline-study.csv", "group": ["ID"], "estimate": "ka,CL,V,sd"}
LINE = "y = a * t\na = 1 {prior = normal(0, 2)}\ntwice = 2 * a\nmeasure y ~ normal(y, 1)"
POINTS = {"t": [1, 2, 3], "y": [1.5, 2.5, 5]}


@pytest.fixture(scope="module")
def model():
    return odesmith.load(EXAMPLES / "theophylline-study.ode")


@pytest.fixture(scope="module")
def fit(model):
    return model.fit(**STUDY, derive="half_life")


def test_a_population(fit):
    assert fit.ofv == pytest.approx(116.8036, abs=0.01)
    assert fit.parameters["ka"].stderr_sandwich == pytest.approx(0.3159, rel=0.01)
    assert fit.subjects["9"]["eta_ka"] == pytest.approx(1.3632, abs=0.01)
    assert fit.derived["half_life"].value == pytest.approx(np.log(2) * 31.809 / 2.7515, rel=1e-3)
    rows = pickle.loads(pickle.dumps(fit)).rows()
    assert np.sum(rows["residual"] ** 2) == pytest.approx(fit.rss)
    titles = [axes.get_title() for axes in fit.plot(log=True).axes]
    assert titles == [f"ID {k}" for k in range(1, 13)]


def test_an_executor_gives_the_same_population(model, fit):
    with ThreadPoolExecutor(2) as executor:
        shared = model.fit(**STUDY, derive="half_life", executor=executor)
    assert (shared.parameters, shared.warnings) == (fit.parameters, fit.warnings)


def test_a_new_regimen(model, fit, tmp_path):
    options = {"data": {"t": [0], "AMT": [300], "II": [12], "SS": [1]}, "at": [2], "runs": 500}
    options["draw"] = ["estimates", "random", "noise"]
    alone = model.sweep(params=fit, **options)
    assert np.std(alone["DV"] - alone["C"]) == pytest.approx(0.69, rel=0.15)
    fit.save(tmp_path / "fit.json")
    with ThreadPoolExecutor(2) as executor:
        shared = model.sweep(params=tmp_path / "fit.json", executor=executor, **options)
    assert np.array_equal(alone.values, shared.values)


def test_a_posterior_alone_and_over_an_executor():
    alone = odesmith.Model(LINE).fit(POINTS, posterior=True, derive=["twice"])
    assert alone.parameters["a"].mean == pytest.approx(21.5 / 14.25, abs=0.03)
    assert np.array_equal(alone.draws["twice"], 2 * alone.draws["a"])
    with ThreadPoolExecutor(2) as executor:
        shared = odesmith.Model(LINE).fit(
            POINTS, posterior=True, derive=["twice"], executor=executor
        )
    assert np.array_equal(alone.draws["a"], shared.draws["a"])


def test_arviz_judges_the_draws_alike():
    arviz = pytest.importorskip("arviz")
    fit = odesmith.Model(LINE).fit(POINTS, posterior=True)
    data = fit.to_arviz()
    assert float(arviz.rhat(data)["a"]) == pytest.approx(fit.parameters["a"].rhat, abs=1e-4)
    assert float(arviz.ess(data)["a"]) == pytest.approx(fit.parameters["a"].ess, rel=0.02)
    assert not data.sample_stats["diverging"].any()


def test_a_kind_of_noise_for_each_variable():
    data = {"t": [1, 2, 3], "x": [1.1, 1.9, 3.2], "y": [2.1, 3.8, 6.3]}
    fit = odesmith.Model("x = a * t\ny = 2 * x\na = 1").fit(data, estimate="a", noise={"y": "log"})
    assert {name: list(levels) for name, levels in fit.details["noise"].items()} == {
        "x": ["sd"],
        "y": ["sd_log"],
    }


def test_a_fit_file_of_the_first_format_opens(tmp_path):
    (tmp_path / "fit.json").write_text(json.dumps({"format": 1, "parameters": {"a": {"value": 3}}}))
    assert odesmith.Model(LINE).simulate(params=tmp_path / "fit.json", at=[2])[
        "y"
    ] == pytest.approx([6])
