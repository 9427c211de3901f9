"""Posteriors: published ones, and those with a closed form."""

import json
import signal
import subprocess
import time

import numpy as np
import pytest
from harness import PROGRAM, odesmith, shared
from scipy import stats

LINE = "y = a * t\na = 1 {prior = normal(0, 2)}\nmeasure y ~ normal(y, 1)\n"
POINTS = "t,y\n1,1.5\n2,2.5\n3,5\n"


def draws_of(tmp_path, *arguments):
    run = odesmith("fit", *arguments, "--posterior", "--json", "--draws", tmp_path / "draws.json")
    draws = json.loads((tmp_path / "draws.json").read_text())["posterior"]
    return run.json, {name: np.array(values) for name, values in draws.items()}


@pytest.mark.parametrize("name", ["lynx-hare", "michaelis-menten", "influenza"])
def test_published_posteriors(name, tmp_path):
    folder = shared("posterior")
    known = json.loads((folder / f"{name}.json").read_text())
    derive = ["--derive", "R0"] if name == "influenza" else []
    fit, draws = draws_of(tmp_path, folder / f"{name}.ode", folder / f"{name}.csv", *derive)
    found = fit["parameters"] | fit.get("derived", {})
    for parameter, values in known.get("published", known["own"])["values"].items():
        assert found[parameter]["rhat"] < 1.01
        if parameter in ("Km", "Vm"):
            shares = [np.mean(draws[parameter] < values[key]) for key in ("q05", "median", "q95")]
            assert shares == pytest.approx([0.05, 0.5, 0.95], abs=0.04)
            continue
        assert found[parameter]["ess"] > 1000
        assert found[parameter]["mean"] == pytest.approx(values["mean"], abs=0.15 * values["sd"])
        assert found[parameter]["stderr"] == pytest.approx(values["sd"], rel=0.1)


def require_law(draws, law):
    for share in (0.025, 0.25, 0.5, 0.75, 0.975):
        assert np.mean(draws < law.ppf(share)) == pytest.approx(
            share, abs=0.07 * np.sqrt(share * (1 - share))
        )


def test_a_normal_mean(write, tmp_path):
    fit, draws = draws_of(tmp_path, write("m.ode", LINE), write("d.csv", POINTS), "--samples", 4000)
    require_law(draws["a"], stats.norm(21.5 / 14.25, 14.25**-0.5))
    assert draws["a"].shape == (4, 4000)
    assert fit["parameters"]["a"]["value"] == pytest.approx(np.median(draws["a"]))
    assert fit["warnings"] == []


def test_the_level_of_plain_noise_is_drawn_too(write, tmp_path):
    y = stats.norm.rvs(5, 1, size=8, random_state=0)
    table = write("d.csv", "t,y\n" + "".join(f"1,{one}\n" for one in y))
    fit, draws = draws_of(
        tmp_path, write("m.ode", "y = a * t\na = 1"), table, "--estimate", "a", "--samples", 4000
    )
    require_law(draws["a"], stats.t(7, y.mean(), stats.sem(y)))
    require_law(draws["y.sd"] ** 2, stats.invgamma(3.5, scale=4 * y.var()))
    assert "no prior" in fit["warnings"][0]


def test_parameters_without_data_follow_their_priors(write, tmp_path):
    laws = {
        "lognormal(2, 0.5)": stats.lognorm(0.5, scale=2),
        "uniform(-1, 3)": stats.uniform(-1, 4),
        "loguniform(0.01, 10)": stats.loguniform(0.01, 10),
        "exponential(2)": stats.expon(scale=0.5),
        "gamma(3, 2)": stats.gamma(3, scale=0.5),
        "beta(2, 5)": stats.beta(2, 5),
        "cauchy(0, 2), min = 0": stats.halfcauchy(0, 2),
        "normal(0, 1), max = 1": stats.truncnorm(-np.inf, 1),
    }
    model = LINE + "".join(f"p{k} = 0.5 {{prior = {prior}}}\n" for k, prior in enumerate(laws))
    _, draws = draws_of(tmp_path, write("m.ode", model), write("d.csv", POINTS), "--samples", 4000)
    for k, law in enumerate(laws.values()):
        require_law(draws[f"p{k}"], law)


def test_random_effects_are_drawn_with_the_rest(write, tmp_path):
    model = "y = (a + eta) * t\na = 1 {prior = normal(0, 2)}\n"
    model += "random eta {sd = 1}\nmeasure y ~ normal(y, 1)"
    table = write("d.csv", "id,t,y\n1,1,1\n2,1,2\n3,1,4\n")
    options = [
        "--group",
        "id",
        "--set",
        "eta.sd=2",
        "--samples",
        4000,
        "--report",
        tmp_path / "a.html",
    ]
    _, draws = draws_of(tmp_path, write("m.ode", model), table, *options)
    require_law(draws["a"], stats.norm(1.4 / 0.85, 0.85**-0.5))
    require_law(draws["eta@3"], stats.norm(0.8 * (4 - 1.4 / 0.85), (0.8 + 0.64 / 0.85) ** 0.5))


def test_draws_follow_the_seed_and_not_the_threads(write):
    table = "id,t,y\n" + "".join(f"{k},1,{k}\n" for k in range(5))
    command = ["fit", write("m.ode", LINE), write("d.csv", table), "--group", "id", "--posterior"]
    one, three = (odesmith(*command, "--threads", n, "--json").stdout for n in (1, 3))
    assert one == three != odesmith(*command, "--seed", 1, "--json").stdout


def test_trouble_is_said(write):
    def warnings(model, *options):
        return odesmith(
            "fit", write("m.ode", model), write("d.csv", POINTS), "--posterior", *options
        ).stderr

    assert "few effective draws" in warnings(LINE, "--samples", 30)
    assert "the chains disagree" in warnings(
        LINE.replace("a * t", "a^2 * t").replace("y, 1", "y, 0.1")
    )
    assert "diverged" in warnings(LINE.replace("a * t", "a * t + 0.001 * sqrt(1.6 - a)"))


def test_a_sweep_and_the_report_use_the_draws(write, tmp_path):
    model = write("m.ode", LINE + "b = 1 {prior = gamma(3, 2)}")
    options = [
        "-o",
        tmp_path / "fit.json",
        "--report",
        tmp_path / "fit.html",
        "--rows",
        tmp_path / "rows.csv",
    ]
    odesmith("fit", model, write("d.csv", POINTS), "--posterior", *options)
    assert all(words in (tmp_path / "fit.html").read_text() for words in ("Traces", "Pairs"))
    row = np.genfromtxt(tmp_path / "rows.csv", delimiter=",", names=True)[-1]
    assert row["upper"] == pytest.approx(
        stats.norm.ppf(0.975, 3 * 21.5 / 14.25, (1 + 9 / 14.25) ** 0.5), abs=0.3
    )
    options = ["--params", tmp_path / "fit.json", "--draw", "estimates", "--runs", 3000, "--at", 1]
    assert np.std(odesmith("sweep", model, *options).column("y")) == pytest.approx(
        14.25**-0.5, rel=0.1
    )


def test_ctrl_c_keeps_the_draws_so_far(write):
    model = write("m.ode", LINE.replace("y = a * t", "y'' = a - 1e4 * y\ny(0) = 0\ny'(0) = 0"))
    command = [PROGRAM, "fit", model, write("d.csv", POINTS), "--posterior", "--json"]
    command += ["--samples", "4000000", "--warmup", "10", "--starts", "1"]
    for patience in (1, 4, 16, 64):
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            time.sleep(patience)
            process.send_signal(signal.SIGINT)
            printed = process.communicate()[0]
        if b'"posterior"' in printed:
            break
    assert process.returncode == 3
    assert 0 < json.loads(printed)["posterior"]["samples"] < 4000000


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--posterior", "--set", "a=1"], "needs parameters"),
        (["--posterior", "--chains", 0], "between 1"),
        (["--posterior", "--samples", 10**9], "200 million"),
        (["--estimate", "a", "--chains", 2], "--posterior"),
        (["--estimate", "a", "--draws", "draws.csv"], "--posterior"),
    ],
)
def test_refusals(write, options, words):
    files = write("m.ode", LINE), write("d.csv", POINTS)
    assert words in odesmith("fit", *files, *options, status=2).stderr
