"""`measure`, censored values, priors in the model, `--rows` and `--derive`, against SciPy."""

import csv
import json
import math

import numpy as np
import pytest
from harness import odesmith, shared
from scipy import optimize, stats

T = np.linspace(0.25, 10, 40)
DECAY = "x' = -k * x\nx(0) = 40 {min = 0}\nk = 0.2 {min = 0}\ns = 3 {min = 0}\nnu = 5 {min = 0}\n"
FAMILIES = {
    "normal(x, s + x / 10)": lambda x, s, nu: stats.norm(x, s + x / 10),
    "lognormal(x, s / 10)": lambda x, s, nu: stats.lognorm(s / 10, scale=x),
    "student(nu, x, s)": lambda x, s, nu: stats.t(nu, x, s),
    "poisson(x)": lambda x, s, nu: stats.poisson(x),
    "negbin(x, s)": lambda x, s, nu: stats.nbinom(s, s / (s + x)),
    "binomial(60, x / 100)": lambda x, s, nu: stats.binom(60, x / 100),
}


def rows_of(values):
    return "t,y\n" + "".join(f"{t},{y}\n" for t, y in zip(T, values, strict=True))


def minimum(cost, start):
    options = {"xatol": 1e-8, "fatol": 1e-10, "maxfev": 9000}
    found = optimize.minimize(
        lambda u: cost(*np.exp(u)), np.log(start), method="Nelder-Mead", options=options
    )
    return np.exp(found.x), found.fun


def values_of(fit, names):
    return [fit["parameters"][name]["value"] for name in names]


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_has_its_optimum(write, family):
    def law(x0, k, s=3, nu=2):
        return FAMILIES[family](x0 * np.exp(-k * T), s, nu)

    y = law(50, 0.3).rvs(random_state=3)
    names = ["x(0)", "k"] + ["s"] * (", s" in family) + ["nu"] * ("nu" in family)
    density = "logpmf" if hasattr(law(1, 1), "logpmf") and y.dtype.kind == "i" else "logpdf"
    best, nllh = minimum(
        lambda *v: -getattr(law(*v), density)(y).sum(), [50, 0.3, 3, 2][: len(names)]
    )
    files = write("m.ode", DECAY + f"measure y ~ {family}"), write("d.csv", rows_of(y))
    fit = odesmith("fit", *files, "--estimate", ",".join(names), "--json").json
    assert fit["nllh"] == pytest.approx(nllh, abs=1e-5)
    assert values_of(fit, names) == pytest.approx(best, rel=2e-3)


@pytest.mark.parametrize("noise", ["shared", "log", "proportional"])
def test_values_beyond_both_limits(write, noise):
    def law(x0, k, s):
        x = x0 * np.exp(-k * T)
        return (
            stats.lognorm(s, scale=x)
            if noise == "log"
            else stats.norm(x, s * (x if noise == "proportional" else 10))
        )

    y = law(50, 0.3, 0.2).rvs(random_state=1)

    def cost(*values):
        d = law(*values)
        return -np.where(y < 5, d.logcdf(5), np.where(y > 35, d.logsf(35), d.logpdf(y))).sum()

    best, nllh = minimum(cost, [50, 0.3, 0.2])
    rows = rows_of("<5" if one < 5 else "> 35" if one > 35 else one for one in y)
    options = ["--map", "y=x", "--noise", f"x={noise}", "--estimate", "x.0,k", "--json"]
    fit = odesmith("fit", write("m.ode", DECAY), write("d.csv", rows), *options).json
    assert fit["nllh"] == pytest.approx(nllh, abs=1e-5)
    assert values_of(fit, fit["parameters"]) == pytest.approx(best[:2], rel=1e-3)
    assert list(fit["noise"]["x"].values()) == pytest.approx(
        [best[2] * (10 if noise == "shared" else 1)], rel=1e-3
    )


def test_theophylline_with_a_limit(write):
    folder = shared("population")
    known = json.loads((folder / "theophylline-censored.json").read_text())["own"]
    header, *rows = csv.reader((folder / "theophylline.csv").read_text().splitlines())
    for row in rows:
        row[2] = "<2" if row[4] == "0" and float(row[2]) < 2 else row[2]
    table = write("d.csv", "\n".join(map(",".join, [header, *rows])))
    options = [
        "--group",
        "ID",
        "--set",
        "eta_ka=0,eta_CL=0,eta_V=0",
        "--estimate",
        "ka,CL,V,sd_add",
    ]
    fit = odesmith("fit", folder / "theophylline.ode", table, *options, "--json").json
    assert fit["nllh"] == pytest.approx(known.pop("nllh"), abs=1e-5)
    assert values_of(fit, known) == pytest.approx(list(known.values()), rel=1e-4)


PRIORS = {
    "normal(0.25, 0.02)": stats.norm(0.25, 0.02),
    "cauchy(0.25, 0.02)": stats.cauchy(0.25, 0.02),
    "exponential(50)": stats.expon(scale=1 / 50),
    "gamma(40, 160)": stats.gamma(40, scale=1 / 160),
    "beta(20, 60)": stats.beta(20, 60),
    "uniform(0.1, 0.28)": stats.uniform(0.1, 0.18),
}


@pytest.mark.parametrize("prior", PRIORS)
def test_a_prior_of_the_model_moves_the_optimum(write, prior):
    y = 40 * np.exp(-0.3 * T)
    model = DECAY.replace("0.2 {", f"0.2 {{prior = {prior}, ") + "measure y ~ normal(x, s)"
    best, _ = minimum(
        lambda k: ((40 * np.exp(-k * T) - y) ** 2).sum() / 18 - PRIORS[prior].logpdf(k), [0.2]
    )
    fit = odesmith(
        "fit", write("m.ode", model), write("d.csv", rows_of(y)), "--estimate", "k", "--json"
    )
    assert values_of(fit.json, "k") == pytest.approx(best, rel=1e-4)


def test_rows_and_derived_values_of_a_straight_line(write, tmp_path):
    y = 1 + 2 * T + stats.norm.rvs(size=len(T), random_state=0)
    line = stats.linregress(T, y)
    model = write("m.ode", "y = a + b * c * t\na = 1\nb = 1\nc = 1\nslope = b * c\nratio = b / c")
    options = ["--estimate", "a,b,c", "--derive", "slope,ratio", "--rows", tmp_path / "rows.csv"]
    derived = odesmith("fit", model, write("d.csv", rows_of(y)), *options, "--json").json["derived"]
    quantile = stats.t.ppf(0.975, len(T) - 2)
    assert derived["slope"]["stderr"] == pytest.approx(line.stderr)
    assert derived["slope"]["upper"] == pytest.approx(line.slope + quantile * line.stderr)
    assert derived["ratio"]["stderr"] is None
    last = list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))[-1]
    fitted = line.intercept + line.slope * T
    variance = ((y - fitted) ** 2).sum() / (len(T) - 2)
    leverage = 1 / len(T) + (T[-1] - T.mean()) ** 2 / (len(T) * T.var())
    assert float(last["residual"]) == pytest.approx(y[-1] - fitted[-1])
    assert float(last["upper"]) == pytest.approx(
        fitted[-1] + quantile * math.sqrt(variance * (1 + leverage))
    )


def test_a_fit_by_experiment_serves_any_one_of_them(write, tmp_path):
    model = write("m.ode", "y = a * t\na = 1")
    table = write("d.csv", "id,t,y\nann,1,2\nann,2,4\nbo,1,3\nbo,2,6\n")
    odesmith("fit", model, table, "--group", "id", "--each", "a", "-o", tmp_path / "fit.json")
    options = ["--group", "id", "--params", tmp_path / "fit.json", "--at", 10, "--json"]
    found = odesmith("simulate", model, table, "--where", "id=bo", *options).json
    assert found["columns"]["y"] == pytest.approx([30])
    odesmith("simulate", model, write("new.csv", "id,t,y\ncy,1,1\n"), *options, status=2)


@pytest.mark.parametrize(
    ("statement", "cell", "options", "words"),
    [
        ("measure y ~ normal(x)", "1", [], "normal(mean, sd)"),
        ("measure y ~ nromal(x, s)", "1", [], "did you mean 'normal'"),
        ("measure y ~ poisson(x)", "<3", [], "no censored values"),
        ("measure y ~ poisson(x)", "1.5", [], "cannot explain"),
        ("measure y ~ lognormal(x, s)", "0", [], "cannot explain"),
        ("measure y ~ normal(x, s)", "<LOQ", [], "limit as a number"),
        ("measure y ~ normal(x, s)", "1", ["--noise", "log"], "no use"),
        ("measure y ~ normal(x, s)", "1", ["--derive", "x"], "changes with time"),
        ("measure y ~ normal(x, s)\nmeasure y ~ poisson(x)", "1", [], "already"),
        ("y = x {prior = normal(0, 1)}", "1", [], "only a parameter"),
        ("y = x * c\nc = 1 {prior = gamma(0, 1)}", "1", [], "above zero"),
    ],
)
def test_refusals(write, statement, cell, options, words):
    files = write("m.ode", DECAY + statement), write("d.csv", f"t,y\n1,30\n2,{cell}\n")
    assert words in odesmith("fit", *files, "--estimate", "k", *options, status=2).stderr
