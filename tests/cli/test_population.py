"""Population fits: published objectives, closed forms, and synthetic populations."""

import csv
import json
import math
import os

import numpy as np
import pytest
from harness import EXAMPLES, odesmith, shared
from scipy import optimize, stats

STUDY = EXAMPLES / "theophylline-study.ode", EXAMPLES / "theophylline-study.csv"
STUDY_FIT = ["fit", *STUDY, "--group", "ID", "--estimate", "ka,CL,V,sd"]


def published(name):
    return json.loads((shared("population") / f"{name}.json").read_text())


def fit_published(name, *options):
    folder = shared("population")
    files = folder / f"{name}.ode", folder / published(name)["data"]
    return odesmith("fit", *files, "--group", "ID", *options, "--json").json


def as_published(fit, name, key="value"):
    """NONMEM gives variances, where the fit has standard deviations."""
    if not name.startswith("var_"):
        return fit["parameters"][name][key]
    own = fit["parameters"]["sd_prop" if name == "var_prop" else f"eta_{name[4:]}.sd"]
    return own["value"] * own[key] * (1 if key == "value" else 2)


def require_published(fit, known, key, share):
    assert {name: as_published(fit, name, key) for name in known} == pytest.approx(known, rel=share)


@pytest.mark.parametrize(("sd", "ofv"), [("sqrt(0.1) * f", 39.458), ("sqrt(0.1)", -2.059)])
def test_wang(write, sd, ofv):
    model = "f = 10 * exp(-0.5 * exp(eta) * t)\nrandom eta {sd = 0.2}\n"
    files = (
        write("m.ode", model + f"measure Y ~ normal(f, {sd})"),
        shared("population") / "wang2007.csv",
    )
    fit = odesmith("fit", *files, "--group", "ID", "--evaluate", "--json").json
    assert fit["ofv"] == pytest.approx(ofv, abs=1e-3)


def test_phenobarbital():
    known = published("pheno-base")["published"]
    fit = fit_published("pheno-base", "--estimate", "CL,V,sd_prop")
    assert (fit["measurements"], fit["ofv"]) == (155, pytest.approx(known["ofv"], abs=1e-3))
    require_published(fit, known["estimates"], "value", 0.005)


def test_phenobarbital_with_covariates(tmp_path):
    known = published("pheno-covariates")["published"]
    rows = tmp_path / "rows.csv"
    fit = fit_published("pheno-covariates", "--estimate", "CL,V,apgar,sd_prop", "--rows", rows)
    assert fit["ofv"] == pytest.approx(known["ofv"], abs=1e-3)
    assert 2 * fit["nllh"] == pytest.approx(known["minus_2_log_likelihood"], abs=1e-3)
    require_published(fit, known["estimates"], "value", 0.005)
    require_published(fit, known["se_sandwich"], "stderr_sandwich", 0.02)
    assert fit["shrinkage"] == pytest.approx(known["shrinkage_sd_percent"], abs=0.1)
    for label, subject in known["subjects"].items():
        own = fit["subjects"][label]
        assert own["effects"] | {"ofv": own["ofv"]} == pytest.approx(subject, abs=0.01)
    theirs = np.genfromtxt(
        shared("population") / "pheno-covariates-rows.csv", delimiter=",", names=True
    )
    ours = np.genfromtxt(rows, delimiter=",", names=True)
    assert ours["typical"] == pytest.approx(theirs["PRED"], rel=1e-3)
    assert ours["predicted"] == pytest.approx(theirs["IPRED"], rel=1e-3)
    assert ours["conditional"] == pytest.approx(theirs["CWRES"], abs=0.01)


def test_theophylline_and_its_mirror():
    known = published("theophylline")
    fit = fit_published("theophylline", "--estimate", "ka,CL,V,sd_add")
    assert fit["ofv"] == pytest.approx(known["published"]["ofv"], abs=0.01)
    require_published(fit, known["own"]["estimates"], "value", 0.01)
    require_published(fit, known["own"]["se_hessian"], "stderr", 0.01)
    require_published(fit, known["own"]["se_sandwich"], "stderr_sandwich", 0.01)
    (mirror,) = fit["alternatives"]
    assert 2 * (mirror["nllh"] - fit["nllh"]) == pytest.approx(110.3 - 116.8, abs=0.1)
    assert any("second optimum fits better" in text for text in fit["warnings"])


def test_warfarin_at_the_published_values():
    known = published("warfarin-pkpd")["published"]
    assert fit_published("warfarin-pkpd", "--evaluate")["ofv"] == pytest.approx(
        known["ofv"], abs=0.01
    )


@pytest.mark.heavy
def test_warfarin_has_a_better_optimum():
    names = "ktr,ka,CL,V,emax,ec50,kout,e0,sd_add,sd_prop,sd_pca"
    assert fit_published("warfarin-pkpd", "--estimate", names)["ofv"] < 1418.04


@pytest.mark.parametrize("seed", range(1, 7))
def test_any_seed_finds_the_mirror(seed):
    assert "second optimum fits better" in odesmith(*STUDY_FIT, "--seed", seed).stderr


def test_threads_and_solvers_change_nothing():
    one, two = (odesmith(*STUDY_FIT, "--threads", n, "--json").json for n in (1, 3))
    assert one == two
    stepped = odesmith(*STUDY_FIT, "--method", "radau", "--starts", 1, "--json").json
    assert stepped["ofv"] == pytest.approx(one["ofv"], abs=1e-4)
    for name, own in stepped["parameters"].items():
        assert own == pytest.approx(one["parameters"][name], rel=5e-3)


def long_table(times, values):
    rows = (
        f"{i},{t},{y}\n" for i, own in enumerate(values) for t, y in zip(times, own, strict=True)
    )
    return "id,t,y\n" + "".join(rows)


def test_a_linear_model_with_correlated_effects_is_exact(write):
    t = np.arange(5.0)
    design = np.column_stack([np.ones(5), t])

    def law(a, b, sd_a, sd_b, rho, s):
        omega = np.array([[sd_a**2, rho * sd_a * sd_b], [rho * sd_a * sd_b, sd_b**2]])
        return stats.multivariate_normal(
            design @ [a, b], design @ omega @ design.T + s * s * np.eye(5)
        )

    truth = [1, -2, 1, 0.5, 0.6, 0.4]
    y = law(*truth).rvs(40, random_state=0)
    bounds = [(None, None)] * 2 + [(0.1, 9)] * 2 + [(-0.95, 0.95), (0.1, 9)]
    best = optimize.minimize(lambda v: -law(*v).logpdf(y).sum(), truth, bounds=bounds, tol=1e-13)
    model = "y = a + u + (b + v) * t\na = 0\nb = 1\nrandom u, v {sd = 2, correlation = 0}"
    files = write("m.ode", model), write("d.csv", long_table(t, y))
    fit = odesmith("fit", *files, "--group", "id", "--estimate", "a,b", "--json").json
    found = [
        fit["parameters"][name]["value"] for name in ("a", "b", "u.sd", "v.sd", "u.v.correlation")
    ]
    assert fit["nllh"] == pytest.approx(best.fun, abs=1e-5)
    assert [*found, fit["noise"]["y"]["sd"]] == pytest.approx(best.x, rel=2e-3)


@pytest.mark.parametrize("family", ["negbin(m, 4)", "normal(m, 2)"])
def test_laplace_takes_the_true_curvature(write, family):
    t = np.arange(6.0)
    draw = np.random.default_rng(0)
    y = draw.poisson(12 * np.exp(-0.3 * np.exp(0.5 * draw.normal(size=(8, 1))) * t))

    def joint(u, own, k, sd):
        m = 12 * np.exp(-k * np.exp(sd * u) * t)
        if family.startswith("negbin"):
            return u * u / 2 - stats.nbinom.logpmf(own, 4, 4 / (4 + m)).sum()
        return (
            u * u / 2
            - np.where(own < 3, stats.norm.logcdf(3, m, 2), stats.norm.logpdf(own, m, 2)).sum()
        )

    def nllh(k, sd):
        total = 0
        for own in y:
            mode = optimize.minimize_scalar(joint, (-1, 1), args=(own, k, sd), tol=1e-9)
            sides = sum(joint(mode.x + h, own, k, sd) for h in (1e-3, -1e-3))
            total += mode.fun + math.log((sides - 2 * mode.fun) / 1e-6) / 2
        return total

    cells = y if family.startswith("negbin") else np.where(y < 3, "<3", y.astype(str))
    model = "m' = -k * exp(eta) * m\nm(0) = 12\nk = 0.2 {min = 0}\n"
    model += f"random eta {{sd = 0.3}}\nmeasure y ~ {family}"
    files = write("m.ode", model), write("d.csv", long_table(t, cells))
    fit = odesmith("fit", *files, "--group", "id", "--estimate", "k", "--json").json
    k, sd = (fit["parameters"][name]["value"] for name in ("k", "eta.sd"))
    assert (fit["method"], fit["nllh"]) == ("Laplace", pytest.approx(nllh(k, sd), abs=1e-3))
    assert nllh(1.01 * k, sd) == pytest.approx(nllh(k / 1.01, sd), abs=2e-4)
    assert nllh(k, 1.01 * sd) == pytest.approx(nllh(k, sd / 1.01), abs=2e-4)


def test_lanes_follow_lags_infusions_steady_states_and_columns(write):
    model = "column W\ndose into A {lag = lag * exp(u), fraction = F}\n"
    model += "A' = -k * W * exp(v) * A\nA(0) = 0\n"
    model += "random u, v {sd = 0.2}\nmeasure y ~ lognormal(A, 0.2)\n"
    model += "k = 0.2 {min = 0}\nlag = 0.5 {min = 0}\nF = 0.8 {min = 0}"
    rows = "id,t,AMT,RATE,II,SS,ADDL,W,y\n"
    for i in range(6):
        rows += f"{i},0,100,{40 * (i % 2)},12,1,1,1,\n{i},20,50,0,12,{i % 3},0,1.{i},\n"
        rows += "".join(f"{i},{t},,,,,,,{y + 3 * i}\n" for t, y in ((22, 50), (27, 15), (31, 9)))
    command = ["fit", write("m.ode", model), write("d.csv", rows), "--group", "id", "--json"]
    command += ["--estimate", "k,F", "--set", "u.sd=0.2,v.sd=0.2", "--starts", 1]
    lanes, stepped = odesmith(*command).json, odesmith(*command, "--method", "tsit5").json
    assert lanes["ofv"] == pytest.approx(stepped["ofv"], abs=1e-4)
    assert list(lanes["parameters"]) == ["k", "F"]
    assert lanes["parameters"]["k"] == pytest.approx(stepped["parameters"]["k"], rel=2e-3)


def test_what_the_data_cannot_determine(write):
    text = STUDY[0].read_text().replace("dose into gut", "dose into gut {fraction = F}")
    text += "F = 1 {min = 0}\nidle = 1\napparent = CL / F\nrandom extra {sd = 0.1}\n"
    options = ["--group", "ID", "--estimate", "ka,CL,V,sd,F,idle", "--derive", "apparent", "--json"]
    run = odesmith("fit", write("m.ode", text), STUDY[1], *options)
    assert "'CL', 'V' and 'F' are not identifiable" in run.stderr
    assert "'idle' has no effect" in run.stderr and "'extra.sd' has no effect" in run.stderr
    assert run.json["parameters"]["CL"]["stderr"] is None
    assert run.json["derived"]["apparent"]["value"] == pytest.approx(2.7515, rel=1e-3)
    assert run.json["derived"]["apparent"]["stderr"] == pytest.approx(0.2298, rel=0.02)


def test_subjects_that_do_not_differ(write):
    model = write("m.ode", "y = a * exp(eta) * t\na = 1 {min = 0}\nrandom eta {sd = 0.3}")
    table = write("d.csv", long_table([1, 2, 3], [[2.1, 3.8, 6.1]] * 5))
    assert (
        "'eta.sd' ends on its bound, 0"
        in odesmith("fit", model, table, "--group", "id", "--estimate", "a").stderr
    )


@pytest.mark.heavy
def test_intervals_cover_the_truth(write):
    """ODESMITH_DATA_SETS=200 is the whole study."""
    count = int(os.environ.get("ODESMITH_DATA_SETS", 40))
    truth = {
        "ka": 1.5,
        "CL": 2.7,
        "V": 31,
        "sd": 0.5,
        "eta_ka.sd": 0.4,
        "eta_CL.sd": 0.3,
        "eta_V.sd": 0.2,
    }
    t = np.array([0.25, 0.5, 1, 2, 4, 7, 12, 24])
    covered = dict.fromkeys(truth, 0)
    for seed in range(count):
        draw = np.random.default_rng(seed)
        ka, cl, v = (
            truth[name] * np.exp(truth[f"eta_{name}.sd"] * draw.normal(size=(40, 1)))
            for name in ("ka", "CL", "V")
        )
        y = 320 * ka / (ka * v - cl) * (np.exp(-cl / v * t) - np.exp(-ka * t))
        samples = long_table(t, y + truth["sd"] * draw.normal(size=y.shape))
        tables = write("d.csv", samples), write("dose.csv", "t,AMT\n0,320\n")
        options = ["--group", "id", "--map", "y=DV", "--estimate", "ka,CL,V,sd", "--json"]
        for name, own in odesmith("fit", STUDY[0], *tables, *options).json["parameters"].items():
            covered[name] += (own["lower"] <= truth[name] <= own["upper"]) / count
    print(covered)
    low, high = (0.9, 0.98) if count >= 200 else (0.85, 1)
    assert all(low <= round(share, 9) <= high for share in covered.values()), covered


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    files = ["-o", folder / "fit.json", "--rows", folder / "rows.csv", "--plot", folder / "fit.svg"]
    odesmith(*STUDY_FIT, *files, "--report", folder / "fit.html", "--log")
    return folder


def test_the_pictures_have_a_panel_for_each_subject(stored):
    plot, report = ((stored / name).read_text() for name in ("fit.svg", "fit.html"))
    assert all(f">ID {k}<" in plot for k in range(1, 13))
    assert all(words in report for words in ("Visual predictive check", "CWRES", "eta_CL"))


def test_a_fit_file_gives_each_subject_and_the_typical_one(stored, write):
    rows = csv.DictReader((stored / "rows.csv").read_text().splitlines())
    row = [one for one in rows if one["experiment"] == "5"][-1]
    options = ["--params", stored / "fit.json", "--at", row["time"], "--json"]
    own = odesmith("simulate", *STUDY, "--group", "ID", "--where", "ID=5", *options).json
    assert own["columns"]["C"] == pytest.approx([float(row["predicted"])], rel=1e-5)
    typical = odesmith("simulate", *STUDY, "--where", "ID=5", *options).json
    assert typical["columns"]["C"] == pytest.approx([float(row["typical"])], rel=1e-5)
    again = odesmith(*STUDY_FIT, "--params", stored / "fit.json", "--starts", 1, "--json").json
    assert "eta_V.sd" in again["parameters"]


def test_a_sweep_draws_estimates_subjects_and_noise(stored, write):
    fit = json.loads((stored / "fit.json").read_text())
    command = ["sweep", STUDY[0], write("d.csv", "t,AMT,II,ADDL\n0,300,12,5\n"), "--at", 62]
    command += ["--params", stored / "fit.json", "--runs", 2000, "--draw"]
    run = odesmith(*command, "estimates")
    logs = np.log([run.column(name) for name in ("ka", "CL", "V")])
    errors = [
        fit["parameters"][name]["stderr"] / fit["parameters"][name]["value"]
        for name in ("ka", "CL", "V")
    ]
    assert logs.std(axis=1) == pytest.approx(errors, rel=0.06)
    assert np.corrcoef(logs) == pytest.approx(np.array(fit["correlation"])[:3, :3], abs=0.07)
    run = odesmith(*command, "random,noise", "--set", "eta_V.sd=0.5")
    assert np.std(run.column("eta_V")) == pytest.approx(0.5, rel=0.06)
    noise = np.subtract(run.column("DV"), run.column("C"))
    assert noise.std() == pytest.approx(fit["parameters"]["sd"]["value"], rel=0.06)


@pytest.mark.parametrize(
    "family", ["poisson(300)", "negbin(20, 3)", "binomial(500, 0.3)", "student(9, 1, 2)"]
)
def test_drawn_noise_has_its_distribution(write, family):
    laws = {
        "p": stats.poisson(300),
        "n": stats.nbinom(3, 3 / 23),
        "b": stats.binom(500, 0.3),
        "s": stats.t(9, 1, 2),
    }
    model = write("m.ode", f"x = t\nmeasure y ~ {family}")
    drawn = odesmith(
        "sweep", model, "--draw", "noise", "--runs", 200, "--to", 1, "--points", 50
    ).column("y")
    for point in laws[family[0]].ppf([0.05, 0.5, 0.95]):
        assert np.mean(np.array(drawn) <= point) == pytest.approx(
            laws[family[0]].cdf(point), abs=0.015
        )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--where", "ID=1", "--estimate", "ka"], "--group ID"),
        (["--group", "ID", "--where", "ID=1", "--estimate", "ka"], "single subject"),
        (["--group", "ID", "--estimate", "eta_V"], "random effect"),
        (["--group", "ID", "--estimate", "ka", "--profile"], "not supported"),
        (["--estimate", "ka"], "another occasion"),
    ],
)
def test_refusals(options, words):
    assert words in odesmith("fit", *STUDY, *options, status=2).stderr
