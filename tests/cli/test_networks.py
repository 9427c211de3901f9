"""The `network` statement: its values, its training, and its warnings."""

import json
import math
import random
import re
import statistics

import pytest
from harness import DATA, odesmith

MEASURED = DATA / "measured"
BATCHES = ["--group", "batch", "--start-from-data", "--noise", "separate"]
NOISE = {"X": 0.2, "S": 0.3, "P": 0.05}
DECAY = "network loss(x) hidden 4\nx' = inflow - loss\nx(0) = 1\ninflow = 0\n"


def train(model, saved, *options, network="mu"):
    data = [MEASURED / "train.csv", *BATCHES, "--method", "sampled"]
    return odesmith(
        "fit", model, *data, "--estimate", network, "--json", "-o", saved, *options
    ).json


def scaled_test_error(model, saved):
    command = ["fit", model, MEASURED / "test.csv", *BATCHES, "--evaluate", "--params", saved]
    rmse = odesmith(*command, "--json", "--method", "sampled").json["rmse"]
    return math.sqrt(statistics.fmean((rmse[name] / sd) ** 2 for name, sd in NOISE.items()))


def decays(sd=0.002):
    """x' = -x^2 from four starts."""
    noise = random.Random(1).gauss
    rows = [
        f"{start},{k / 4},{start / (1 + start * k / 4) + (noise(0, sd) if k else 0)}\n"
        for start in (0.5, 1, 1.5, 2)
        for k in range(13)
    ]
    return "run,t,x\n" + "".join(rows)


@pytest.fixture
def fit_decays(write, tmp_path):
    def run(*options, model=DECAY, status=0):
        files = [write("m.ode", model), write("d.csv", decays()), "-o", tmp_path / "fit.json"]
        groups = ["--group", "run", "--start-from-data", "--estimate", "loss"]
        return odesmith("fit", *files, *groups, *options, status=status)

    return run


def test_the_outputs_are_tanh_layers_of_the_weights(write):
    model = write("m.ode", "network p, q(t, c) hidden 1, 2\nc = 3\ntime from 0 to 1\n")
    weights = {
        "weights": 13, "centre.t": 0.5, "spread.t": 2, "high.t": 1, "low.c": 3, "high.c": 3,
        "bias.1.1": 0.1, "weight.1.1.t": 0.7, "weight.1.1.c": -0.2,
        "weight.2.1.1": 1.5, "bias.2.2": 0.3, "weight.2.2.1": -1,
        "weight.3.p.1": 2, "bias.3.q": 1, "weight.3.q.2": 3, "scale.q": 10,
    }  # fmt: skip
    saved = {"format": 1, "parameters": {}, "weights": {f"p.{k}": v for k, v in weights.items()}}
    run = odesmith("simulate", model, "--params", write("f.json", json.dumps(saved)), "--points", 3)
    for row in run.rows:
        first = math.tanh(0.1 + 0.7 * (row["t"] - 0.5) / 2 - 0.2 * 3)
        assert row["p"] == pytest.approx(2 * math.tanh(1.5 * first), rel=1e-12)
        assert row["q"] == pytest.approx(10 * (1 + 3 * math.tanh(0.3 - first)), rel=1e-12)
    assert len(run.rows) == 3
    assert run.stderr == ""


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.heavy
def test_the_hybrid_model_predicts_new_batches(tmp_path, seed):
    result = train(MEASURED / "hybrid.ode", tmp_path / "fit.json", "--seed", seed)
    assert result["warnings"] == []
    assert scaled_test_error(MEASURED / "hybrid.ode", tmp_path / "fit.json") <= 1.3


def test_ordinary_parameters_are_trained_along(tmp_path):
    guesses = ["--set", "Y_xs=0.3", "--set", "alpha=0.1", "--starts", 4]
    result = train(MEASURED / "hybrid.ode", tmp_path / "f.json", *guesses, network="mu,Y_xs,alpha")
    for name, truth in {"Y_xs": 0.5, "alpha": 0.2}.items():
        found = result["parameters"][name]
        assert abs(found["value"] - truth) < 4 * found["stderr"] < 0.05 * truth


@pytest.mark.heavy
def test_a_whole_right_hand_side_of_two_thousand_weights(write):
    text = (
        "input F\ninput T\nnetwork dX, dS, dP(X, S, P, V, F, T) hidden 40, 40\nV' = F\nV(0) = 1\n"
    )
    model = write("m.ode", text + "".join(f"{x}' = d{x}\n{x}(0) = 1\n" for x in "XSP"))
    lines = (MEASURED / "train.csv").read_text().splitlines()
    data = write("d.csv", "\n".join(lines[: 1 + 4 * 481]) + "\n")
    result = odesmith(
        "fit", model, data, *BATCHES, "--estimate", "dX", "--starts", 1, "--json"
    ).json
    assert result["training"]["weights"] == 2043
    for name, sd in NOISE.items():
        assert 0.3 * sd < result["rmse"][name] < 1.3 * sd
    # Three batches cannot teach it the fourth.
    assert "held-out data was far larger" in result["warnings"][0]


@pytest.mark.parametrize("method", ["auto", "tsit5"])
def test_a_law_is_learnt_and_its_range_is_guarded(fit_decays, tmp_path, method):
    result = fit_decays("--json", "--method", method, "--starts", 2).json
    assert 0.001 < result["training"]["validation_rmse"]["x"] < 0.1
    simulate = ["simulate", tmp_path / "m.ode", "--params", tmp_path / "fit.json", "--to", 2]
    inside = odesmith(*simulate, "--set", "x.0=1.25")
    for row in inside.rows:
        assert row["x"] == pytest.approx(1.25 / (1 + 1.25 * row["t"]), abs=0.005)
        assert row["loss"] == pytest.approx(row["x"] ** 2, abs=0.03)
    assert inside.stderr == ""
    warning = odesmith(*simulate, "--set", "x.0=3").stderr
    known = re.search(r"'x' reaches 3 \(trained from (\S+) to (\S+)\)", warning).groups()
    assert list(map(float, known)) == pytest.approx([0.2, 2], abs=0.005)


@pytest.mark.heavy
def test_over_ten_thousand_weights(fit_decays):
    wide = DECAY.replace("hidden 4", "hidden 100, 100")
    result = fit_decays("--json", "--starts", 1, model=wide).json
    assert result["training"]["weights"] == 10401
    assert result["rmse"]["x"] < 0.003


@pytest.mark.heavy
def test_many_weights_on_many_data_are_trained_by_the_adjoint(write):
    """x' = -x^2, measured 1,250 times at each of four times."""
    noise = random.Random(2).gauss
    rows = "".join(f"{t},{1 / (1 + t) + noise(0, 0.1)}\n" for t in (0.3, 1, 2, 4) * 1250)
    model = write("m.ode", DECAY.replace("hidden 4", "hidden 100, 100"))
    options = [
        "--estimate",
        "loss",
        "--starts",
        1,
        "--validation",
        0,
        "-o",
        model.parent / "f.json",
    ]
    odesmith("fit", model, write("d.csv", "t,x\n" + rows), *options)
    run = odesmith("simulate", model, "--params", model.parent / "f.json", "--at", "0.3,1,2,4")
    assert run.column("x") == pytest.approx([1 / 1.3, 1 / 2, 1 / 3, 1 / 5], abs=0.015)


def test_a_model_with_events_trains_too(fit_decays):
    result = fit_decays("--json", "--starts", 2, model=DECAY + "when x > 50 then stop\n").json
    assert result["rmse"]["x"] < 0.003


def test_the_seed_decides_and_the_threads_do_not(fit_decays):
    one, two, other = (
        fit_decays("--json", "--starts", 3, "--threads", threads, "--seed", seed).json["weights"]
        for threads, seed in ((1, 0), (2, 0), (2, 1))
    )
    assert one == two != other


def test_decay_shrinks_the_weights(fit_decays):
    def size(decay):
        weights = fit_decays("--json", "--starts", 1, "--decay", decay, status=None).json["weights"]
        return sum(value**2 for name, value in weights.items() if ".weight." in name)

    assert size(100) < size(0.01) / 2


def test_training_goes_on_from_given_weights(fit_decays, write):
    first = fit_decays("--json", "--starts", 2, "--validation", 0)
    assert first.json["training"]["validation_rmse"] == {}
    saved = write("first.json", first.stdout)
    again = fit_decays("--json", "--starts", 1, "--validation", 0, "--params", saved).json
    assert again["weights"]["loss.scale.loss"] == first.json["weights"]["loss.scale.loss"]
    assert again["rss"] == pytest.approx(first.json["rss"], rel=0.02)


def test_the_report_shows_what_was_learnt(fit_decays, tmp_path):
    fit_decays("--starts", 2, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "loss against x" in page
    assert "on held-out data" in page


def test_an_untrained_network_is_refused_but_can_be_checked(write):
    model = write("m.ode", DECAY)
    assert "'loss' has no weights" in odesmith("simulate", model, "--to", 1, status=2).stderr
    assert [row["name"] for row in odesmith("check", model, "--json").json["derived"]] == ["loss"]


def test_weights_of_another_shape_are_refused(fit_decays, write, tmp_path):
    fit_decays("--starts", 1)
    for shape in ("3", "5", "4, 4"):
        model = write("other.ode", DECAY.replace("hidden 4", f"hidden {shape}"))
        run = odesmith("simulate", model, "--params", tmp_path / "fit.json", "--to", 1, status=2)
        assert "this shape" in run.stderr or "another shape" in run.stderr


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("network loss(x)", "expected 'hidden'"),
        ("network loss(x) hidden 0", "no width"),
        ("network loss(x) hidden 2.5", "no width"),
        ("network loss(x) hidden 1000, 1000", "the limit is 1000000"),
        ("network loss(x, x) hidden 2", "already an input"),
        ("network loss(y) hidden 2", "'y' is not defined"),
        ("network loss(pi) hidden 2", "cannot be an input"),
        ("network loss(loss) hidden 2", "in terms of itself"),
        ("network loss, x(t) hidden 2", "already defined"),
    ],
)
def test_a_bad_statement_is_refused(write, statement, words):
    model = write("m.ode", f"{statement}\nx' = -loss\nx(0) = 1\n")
    assert words in odesmith("check", model, status=2).stderr


@pytest.mark.parametrize("option", [["--decay", 0], ["--validation", 0.9], ["--profile"]])
def test_a_bad_option_is_refused(fit_decays, option):
    assert option[0] in fit_decays(*option, status=2).stderr
