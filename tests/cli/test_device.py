"""Sweeps on an OpenCL device, against closed forms and the processor. CI has PoCL for that."""

import json
import math
import subprocess
from statistics import NormalDist

import pytest
from harness import DATA, EXAMPLES, PROGRAM, odesmith

pytestmark = pytest.mark.heavy


@pytest.fixture
def sweep(tmp_path):
    """Gives the run on the device, and how many members it left to the processor."""

    def run(model, *arguments, **options):
        if isinstance(model, str):
            (tmp_path / "m.ode").write_text(model)
            model = tmp_path / "m.ode"
        stats = tmp_path / "stats.json"
        done = odesmith(
            "sweep", model, *arguments, "--device", "opencl", "--stats", stats, **options
        )
        return done, json.loads(stats.read_text())["solved_again"] if done.status == 0 else None

    return run


def assert_close(rows, right, share=2e-6):
    """To that share of each column's size in each run."""
    assert [list(row) for row in rows] == [list(row) for row in right]
    for run in {row["sweep_run"] for row in right}:
        pairs = [(a, b) for a, b in zip(rows, right, strict=True) if b["sweep_run"] == run]
        for name in pairs[0][0].keys() - {"sweep_status"}:
            size = max(abs(b[name]) for _, b in pairs)
            assert max(abs(a[name] - b[name]) for a, b in pairs) <= share * size, (run, name)
    assert {row["sweep_status"] for row in rows} == {"ok"}


DOSED = """
time from 0 to 48
gut' = -ka * gut
C' = ka * gut / 30 - 20 * C / (2 + C) / 30 + feed
input feed
every 12 then gut = gut + 100
on AMT then C = C + AMT
gut(0) = 0
C(0) = 0
ka = 1
"""
SWITCHED = """
time from 0 to 10
T' = 3 * heating - loss * (T - 10) + (if t > 7.3 then -1 else 0) + mod(t, 2) / 10
E' = abs(T - 20)
when T > 21 then heating = 0
when T < 19 then heating = 1
heating = 1
loss = 0.1
T(0) = 15
E(0) = 0
"""
CASES = {
    "not stiff": (DATA / "problems" / "lorenz.ode", "--vary", "ρ=uniform(26,30)", "--runs", 70),
    "stiff": (
        DATA / "problems" / "robertson.ode",
        "--vary",
        "k1=0.02:0.08:70",
        "--at",
        "1e-3,1,1e3,1e8",
    ),
    "dosed": (DOSED, "table.csv", "--vary", "ka=lognormal(1,0.5)", "--runs", 70, "--every", 1),
    "switched": (SWITCHED, "--vary", "loss=0.1:0.25:70"),
    "bouncing": (DATA / "problems" / "bouncing_ball.ode", "--vary", "h.0=8:12:70", "--to", 6),
}


@pytest.mark.parametrize("name", CASES)
def test_it_agrees_with_the_processor(name, sweep, tmp_path):
    (tmp_path / "table.csv").write_text("t,feed,AMT\n0,0,\n5,0.2,1\n5,0.2,2\n24,0,0.5\n48,0.1,\n")
    model, *arguments = CASES[name]
    done, again = sweep(model, *arguments, cwd=tmp_path)
    file = tmp_path / "m.ode" if isinstance(model, str) else model
    assert_close(done.rows, odesmith("sweep", file, *arguments, "--rtol", 1e-8, cwd=tmp_path).rows)
    assert again == 0


def test_a_narrow_term_is_not_missed(sweep):
    model = "x'' = -x\nx(0) = 0\nx'(0) = 1\ny' = exp(-((x - 0.37) / w)^2) / w\ny(0) = 0\nw = 1e-3"
    done, again = sweep(model, "--vary", "w=1e-6:1e-4:20:log", "--at", 1)
    assert done.column("y") == pytest.approx([math.sqrt(math.pi / (1 - 0.37**2))] * 20, rel=2e-6)
    assert again < 20


def test_a_condition_that_stays_on_its_boundary_ignores_rounding(sweep):
    model = "x' = sign(abs(h - 1) + h - 1)\nh' = -h\nh(0) = 2\nx(0) = 0\n"
    done, _ = sweep(model, "--vary", "h.0=2,3,4", "--at", 5)
    assert done.column("x") == pytest.approx([math.log(h) for h in (2, 3, 4)], rel=1e-5)


def test_members_that_need_more_are_solved_again(sweep):
    """Below 1 the solution slides on x = 0, and above 2 the second state has a pole."""
    model = "x' = k - sign(x)\nx(0) = -0.5\ny' = (k > 2) * y^2\ny(0) = 1\nk = 1.5"
    done, again = sweep(model, "--vary", "k=0.5,1.5,3", "--at", 2)
    assert done.column("x")[:2] == pytest.approx([0, 0.9], abs=1e-9)
    assert "grows without bound" in done.rows[2]["sweep_status"]
    assert again == 2


def test_growth_that_a_stiff_step_would_damp_is_not_lost(sweep):
    model = """
    x' = a * x - 30 * y - x * (x^2 + y^2)
    y' = 30 * x + a * y - y * (x^2 + y^2)
    z' = 1e4 * (1 - z)
    r = hypot(x + 1e-99, y)
    u = 1 + x
    x(0) = 1e-12
    y(0) = 0
    z(0) = 0
    a = 1
    """
    arguments = ["--vary", "a=0.8,1,1.2", "--at", 50, "--columns", "r", "--atol", 1e-8]
    done, _ = sweep(model, *arguments, "--method", "rodas")
    assert done.column("r") == pytest.approx([math.sqrt(a) for a in (0.8, 1, 1.2)], rel=1e-5)


def test_a_state_that_sinks_and_comes_back(sweep):
    model = "x' = k * (t - 10) * x\nx(0) = 1\nk = 1"
    done, _ = sweep(model, "--vary", "k=0.5:2:8", "--at", 20)
    assert done.column("x") == pytest.approx([1] * 8, rel=3e-6)


def test_quantiles_are_found_on_the_device(sweep):
    model = "x' = -k * x\nx(0) = 1\nk = 1"
    arguments = ["--vary", "k=normal(1,0.2)", "--runs", 100_001, "--at", "0.5,1"]
    done, _ = sweep(model, *arguments, "--quantiles", "0.05,0.5,0.95")
    for row in done.rows:
        k = NormalDist(1, 0.2).inv_cdf(1 - row["sweep_quantile"])
        assert row["x"] == pytest.approx(math.exp(-k * row["t"]), rel=5e-3)
    assert len(done.rows) == 6


def test_shards_give_the_same_rows(sweep):
    arguments = [
        EXAMPLES / "theophylline.ode",
        "--vary",
        "ka=lognormal(1,1)",
        "--runs",
        9,
        "--at",
        2,
    ]
    parts = [sweep(*arguments, "--shard", f"{k}/2")[0].rows for k in (1, 2)]
    assert parts[0] + parts[1] == sweep(*arguments)[0].rows


@pytest.mark.parametrize(
    "model, arguments, cause",
    [
        ("x' = -k * x(t - 1)", [], "delays"),
        ("x' = -k * (x^2 > 0.5)", [], "not linear"),
        ("x' = -k * x", ["--method", "bdf"], "the method 'bdf'"),
    ],
)
def test_what_a_device_cannot_do_is_refused(model, arguments, cause, sweep):
    done, _ = sweep(model + "\nx(0) = 1\nk = 1", "--vary", "k=1,2", "--to", 2, *arguments, status=2)
    assert cause in done.stderr


def test_a_missing_device_is_refused_with_those_that_there_are(tmp_path):
    arguments = ["sweep", str(EXAMPLES / "theophylline.ode"), "--vary", "ka=1,2", "--device"]
    assert "this machine has opencl:1 (" in odesmith(*arguments, "cuda", status=2).stderr
    none = {"OCL_ICD_VENDORS": str(tmp_path)}
    done = subprocess.run([PROGRAM, *arguments, "opencl"], env=none, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "no OpenCL device" in done.stderr
