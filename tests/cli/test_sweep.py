"""`sweep`, against closed forms and the reference problems."""

import csv
import math
import signal
import statistics
import subprocess
import time

import pytest
from harness import EXAMPLES, PROGRAM, odesmith, read_rows
from test_problems import INDEX, PROBLEMS

DECAY = "time from 0 to 2\ny' = -k*y\ny(0) = 1\nk = 1\n"


def table(run):
    return [
        {name: cell if name == "sweep_status" else float(cell) for name, cell in row.items()}
        for row in csv.DictReader(run.stdout.splitlines())
    ]


@pytest.fixture
def sweep(write):
    return lambda text, *options, **how: odesmith("sweep", write("m.ode", text), *options, **how)


def test_grids_cross_with_the_last_one_fastest(sweep):
    run = sweep(DECAY, "--vary", "k=0.1:0.3:3", "--vary", "y.0=1,5", "--at", "1,2")
    assert run.stdout.splitlines()[0] == "sweep_run,k,y.0,t,y,sweep_status"
    rows = table(run)
    assert [(r["k"], r["y.0"], r["t"]) for r in rows] == [
        (k, y, t) for k in (0.1, 0.2, 0.3) for y in (1, 5) for t in (1, 2)
    ]
    assert [r["sweep_run"] for r in rows[::2]] == [1, 2, 3, 4, 5, 6]
    for r in rows:
        assert r["y"] == pytest.approx(r["y.0"] * math.exp(-r["k"] * r["t"]), rel=1e-6)
        assert r["sweep_status"] == "ok"


# The model, the grid of k, the closed form of y.
KINDS = {
    "stiff and not": (
        "y' = -k*(y - cos(t)) - sin(t)\ny(0) = 1",
        "1e-2:1e8:60:log",
        lambda k, t: math.cos(t),
    ),
    "algebraic": (
        "x' = -k*y\n0 = y^3 - x^3\nx(0) = 1\ny(0) = 2",
        "0.1:1:40",
        lambda k, t: math.exp(-k * t),
    ),
    "own dose times": (
        "y' = -y\nevery k then y = y + 1\ny(0) = 0",
        "0.311:1.71:40",
        lambda k, t: sum(math.exp(j * k - t) for j in range(1 + int(t / k))),
    ),
    "own crossings": (
        "y' = k\nwhen y > 1 then y = 0\ny(0) = 0",
        "0.311:4.71:40",
        lambda k, t: k * t % 1,
    ),
    "brief crossing": (
        "x' = 2 - 2*t\ny' = 0\nwhen x > 1 - k^2 then y = t\nx(0) = 0\ny(0) = 0",
        "1e-3:0.1:40:log",
        lambda k, t: (t > 1) * (1 - k),
    ),
    "curved condition": (
        "x' = 1\ny' = x^2 > k\nx(0) = 0\ny(0) = 0",
        "0.1:4:40",
        lambda k, t: max(0, t - k**0.5),
    ),
    "narrow pulse": (
        "y' = exp(-((t - k)/1e-4)^2)*1e4\ny(0) = 0",
        "0.75:2.9:40",
        lambda k, t: (t > k) * math.pi**0.5,
    ),
    "runs dry": ("y' = -k*sqrt(y)\ny(0) = 1", "0.1:3:40", lambda k, t: max(0, 1 - k * t / 2) ** 2),
    "follows its definition": (
        "y' = -r*y\nr = 2*k\ny(0) = k {nominal = 1}",
        "0.1:1:40",
        lambda k, t: k * math.exp(-2 * k * t),
    ),
}


@pytest.mark.parametrize("options", [[], ["--no-verify", "--rtol", 1e-8], ["--method", "bdf"]])
@pytest.mark.parametrize("kind", KINDS)
def test_each_run_is_right(sweep, kind, options):
    model, grid, exact = KINDS[kind]
    rows = table(sweep(model + "\nk = 1\n", "--vary", f"k={grid}", "--at", "0.7,3.1", *options))
    assert len(rows) >= 80
    for row in rows:
        assert row["y"] == pytest.approx(exact(row["k"], row["t"]), abs=5e-6), row
        assert row["sweep_status"] == "ok"


@pytest.mark.parametrize(
    "name", [name for name in INDEX if name not in ("ring_modulator", "brusselator_1d")]
)
def test_the_reference_problems(name):
    reference = read_rows((PROBLEMS / f"{name}.csv").read_text())
    first = list(reference[0])[1]
    start = reference[0][first]
    times = ",".join(repr(row["t"]) for row in reference)
    run = odesmith(
        "sweep", PROBLEMS / f"{name}.ode", "--vary", f"{first}.0={start!r}", "--at", times
    )
    for column in reference[0]:
        known = [row[column] for row in reference]
        assert [row[column] for row in table(run)] == pytest.approx(
            known, rel=0, abs=1e-5 * max(map(abs, known))
        )


def test_a_state_that_sinks_and_grows_back_is_not_lost(sweep):
    rows = table(sweep("y' = k*(t - 10)*y\ny(0) = 1\nk = 1\n", "--vary", "k=1:3:9", "--at", 20))
    assert [row["y"] for row in rows] == pytest.approx([1] * 9, rel=1e-5)


def test_a_failed_run_is_marked_and_stops_nothing(sweep):
    model = "y' = k*y^2\ny(0) = 1\nz = 1/(k - 0.2)\nk = 0\n"
    run = sweep(model, "--vary", "k=0.1,1,0.3", "--at", "0.5,2")
    rows = table(run)
    assert [row["y"] for row in rows] == pytest.approx(
        [1 / 0.95, 1.25, 2, math.nan, 1 / 0.85, 2.5], rel=1e-6, nan_ok=True
    )
    assert [row["sweep_status"] == "ok" for row in rows[::2]] == [True, False, True]
    assert "without bound" in rows[3]["sweep_status"]
    assert rows[3]["t"] == 2
    assert "1 of 3 runs failed" in run.stderr
    sweep(model, "--vary", "k=0.1,1", "--at", 2, "--strict", status=3)
    sweep(model, "--vary", "k=1,2", "--at", 2, status=3)


def test_a_stop_ends_only_its_own_run(sweep):
    rows = table(sweep(DECAY + "when y < 0.5 then stop\n", "--vary", "k=0.1,1", "--points", 3))
    assert [row["t"] for row in rows] == pytest.approx([0, 1, 2, 0, math.log(2)])


@pytest.mark.parametrize("check", [[], ["--no-verify"]])
@pytest.mark.parametrize(
    ("model", "vary"),
    [("robertson.ode", "k1=loguniform(1e-9,1)"), ("bouncing-ball.ode", "h.0=uniform(5,20)")],
)
def test_the_bytes_do_not_depend_on_threads_or_shards(model, vary, check):
    def lines(*options):
        arguments = [EXAMPLES / model, "--vary", vary, "--runs", 300, "--points", 4, *check]
        return odesmith("sweep", *arguments, *options).stdout.splitlines()[1:]

    whole = lines("--threads", 1)
    assert len({line.split(",")[1] for line in whole}) == 300
    assert lines("--threads", 3) == whole
    assert [line for i in range(1, 8) for line in lines("--shard", f"{i}/7")] == whole
    assert lines("--seed", 1) != whole


def test_a_table_of_samples_and_one_of_inputs(sweep, write):
    samples = write("samples.csv", "k;y(0);note\n0,5;2;a\n1,5;3;b\n")
    feed = write("feed.csv", "t,u\n0,1\n9,1\n")
    run = sweep("input u\ny' = u - k*y\ny(0) = 0\nk = 1\n", feed, "--samples", samples, "--at", 1)
    assert [row["y"] for row in table(run)] == pytest.approx([2, 2 / 3 + 7 / 3 * math.exp(-1.5)])
    assert "'note'" in run.stderr


@pytest.mark.parametrize(("runs", "allowed"), [(999, 1e-12), (200_000, 1e-3)])
def test_quantiles_are_those_of_the_runs(sweep, runs, allowed):
    options = [
        "y = k*t\nk = 1\n",
        "--vary",
        "k=normal(3,2)",
        "--runs",
        runs,
        "--at",
        1,
        "--no-verify",
    ]
    values = [row["y"] for row in table(sweep(*options))]
    assert statistics.fmean(values) == pytest.approx(3, abs=8 / runs**0.5)
    assert statistics.stdev(values) == pytest.approx(2, abs=6 / runs**0.5)
    bands = sweep(*options, "--quantiles", "0.25,0.5,0.75")
    assert bands.column("sweep_quantile") == [0.25, 0.5, 0.75]
    assert bands.column("y") == pytest.approx(
        statistics.quantiles(values, method="inclusive"), abs=allowed
    )


def test_json_and_the_plot(sweep, tmp_path):
    result = sweep(DECAY, "--vary", "k=0:1:5", "--json", "--plot", tmp_path / "band.svg").json
    assert result["header"] == ["sweep_run", "k", "t", "y", "sweep_status"]
    assert result["rows"][-1] == [5, 1, 2, pytest.approx(math.exp(-2)), "ok"]
    assert "k = 0.25" in (tmp_path / "band.svg").read_text()


def test_an_interrupted_sweep_leaves_the_old_file(write, tmp_path):
    model, output = write("m.ode", DECAY), write("out.csv", "old")
    with subprocess.Popen(
        [PROGRAM, "sweep", model, "--vary", "k=0:1:1e9", "-o", output]
    ) as process:
        while len(list(tmp_path.iterdir())) < 3 and process.poll() is None:
            time.sleep(0.01)
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.ode", "out.csv"]
    assert output.read_text() == "old"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "--vary or --samples"),
        (["--vary", "kk=0:1:2"], "did you mean 'k'"),
        (["--vary", "k=0:1:0.1"], "number of points"),
        (["--vary", "k=0:1"], "not a grid"),
        (["--vary", "k=0:1:5:log"], "above zero"),
        (["--vary", "k=gamma(1,2)", "--runs", 2], "not a distribution"),
        (["--vary", "k=normal(1,2)"], "--runs"),
        (["--vary", "k=1", "--vary", "k=2"], "twice"),
        (["--vary", "k=0:1:1e9", "--vary", "y.0=0:1:1e9"], "1e12"),
        (["--vary", "k=1", "--shard", "0/2"], "between 1 and"),
        (["--vary", "k=1", "--shard", "2"], "I/N"),
        (["--vary", "k=1", "--quantiles", "5,95"], "between 0 and 1"),
    ],
)
def test_bad_options(sweep, options, words):
    run = sweep(DECAY, *options, status=2)
    assert words in run.stderr
    assert run.stdout == ""
