"""The Python package, against closed forms and published values."""

import math
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import odesmith
import pandas
import pytest
from harness import DATA, EXAMPLES, PAGES, blocks, shared

matplotlib.use("Agg")
# Absorption and elimination can change places, and each fit of theophylline says so.
pytestmark = pytest.mark.filterwarnings("ignore:.*can be exchanged")

DECAY = odesmith.Model("time from 0 to 2 [h]\ny' = -k*y\ny(0) = 1 [mg]\nk = 0.5")
THEOPHYLLINE = odesmith.load(EXAMPLES / "theophylline.ode")
SAMPLES = pandas.read_csv(EXAMPLES / "theophylline.csv", comment="#")
# Subject 1 by R's nls with SSfol: exp(lKa), exp(lKe) and exp(lCl - lKe).
PUBLISHED = {"ka": math.exp(0.5752), "ke": math.exp(-2.9196), "V": math.exp(-3.9159 + 2.9196)}


def test_simulate():
    solution = DECAY.simulate(set={"k": 2, "y.0": np.float32(3)}, at=np.arange(3))
    assert solution["y"] == pytest.approx(3 * np.exp(-2 * solution.t), rel=1e-6)
    assert solution.statistics["verified"]
    assert not solution.values.flags.owndata
    assert list(solution.to_pandas()) == ["t", "y"]
    assert DECAY.parameters == {"k": 0.5, "y(0)": 1}


def test_a_call_does_not_depend_on_those_before_it():
    model = odesmith.load(DATA / "problems" / "hires.ode")
    first = model.simulate().values
    for k in range(30):
        model.simulate(rtol=10.0 ** -(3 + k % 7), to=k + 1)
    assert (model.simulate().values == first).all()


@pytest.mark.parametrize("call", ["simulate", "fit"])
def test_says_how_a_table_was_read(caplog, call):
    times = pandas.date_range("2024-03-01 08:00", periods=3, freq="h")
    table = pandas.DataFrame({"time": times, "y": [1, 0.61, 0.36]})
    getattr(DECAY, call)(table, **({"estimate": "k"} if call == "fit" else {}))
    assert caplog.messages == ["note: t = 0 is 2024-03-01 08:00:00"]


def test_errors_and_warnings():
    with pytest.raises(odesmith.InputError, match="model:1:7.*'k' is not defined"):
        odesmith.Model("y' = -k*y\ny(0) = 1")
    with pytest.raises(TypeError, match="no option 'tol'"):
        DECAY.simulate(tol=1)
    with pytest.raises(TypeError, match="'points' cannot be -1"):
        DECAY.simulate(points=-1)
    with pytest.warns(odesmith.OdesmithWarning, match="off by") as caught:
        DECAY.simulate(method="euler", step=1)
    assert caught[0].filename == __file__
    with pytest.raises(odesmith.SolveError, match="without bound") as failure:
        odesmith.Model("y' = y^2\ny(0) = 1").simulate(at=[0.5, 2])
    assert failure.value.solution["y"] == pytest.approx([2])


@pytest.mark.parametrize(
    "data",
    [
        SAMPLES,
        SAMPLES.set_index("t"),
        dict(SAMPLES),
        EXAMPLES / "theophylline.csv",
        [SAMPLES[:4], dict(SAMPLES[4:])],
    ],
)
def test_fit_takes_tables_of_every_kind(data):
    assert THEOPHYLLINE.fit(data, estimate="ka, ke, V").values == pytest.approx(PUBLISHED, rel=2e-4)


def test_a_fit_is_saved_drawn_and_used(tmp_path):
    fit = THEOPHYLLINE.fit(SAMPLES, estimate=list(PUBLISHED), bounds={"ka": (0.5, None)})
    assert fit.parameters["ka"].lower < PUBLISHED["ka"] < fit.parameters["ka"].upper
    assert list(fit.to_pandas().index) == list(PUBLISHED)
    fit.save(tmp_path / "fit.json")
    pickle.loads(pickle.dumps(fit)).report(tmp_path / "fit.html")
    assert "<svg" in (tmp_path / "fit.html").read_text()
    for params in (fit, tmp_path / "fit.json"):
        curve = THEOPHYLLINE.simulate(params=params, at=SAMPLES.t)
        assert sum((curve["C"] - SAMPLES.C) ** 2) == pytest.approx(fit.rss)
    panel = fit.plot().axes[1]
    assert panel.get_ylabel() == "C [mg/L]"
    assert list(panel.lines[1].get_ydata()) == list(SAMPLES.C)


def test_a_fit_is_the_same_on_an_executor():
    options = {"estimate": "ka,ke,V", "starts": 9, "seed": 3}
    with ThreadPoolExecutor(2) as executor:
        spread = THEOPHYLLINE.fit(SAMPLES, executor=executor, **options)
    local = THEOPHYLLINE.fit(SAMPLES, **options)
    assert spread.details["rhs_evaluations"] < local.details["rhs_evaluations"]
    assert spread.details | {"rhs_evaluations": 0} == local.details | {"rhs_evaluations": 0}


def test_petab():
    folder = shared("petab/suite/0001")
    (solution,) = folder.glob("*solution.yaml")
    (problem,) = set(folder.glob("*.yaml")) - {solution}
    llh = float(solution.read_text().split("llh:")[1].split()[0])
    assert odesmith.fit_petab(problem, evaluate=True).nllh == pytest.approx(-llh, abs=1e-3)


def test_sweep():
    samples = pandas.DataFrame({"y.0": [1, 2]})
    result = DECAY.sweep(samples=samples, vary={"k": np.linspace(0, 1, 4)}, points=5)
    k, start = (result.varied[name][:, None] for name in ("k", "y.0"))
    assert result["y"] == pytest.approx(start * np.exp(-k * result.t), rel=1e-6)
    assert result.to_pandas().shape == (40, 6)
    assert result.plot(quantiles=(0.05, 0.95)).axes[0].lines[0].get_ydata()[0] == 1.5
    with pytest.warns(odesmith.OdesmithWarning, match="1 of 2 runs"):
        troubled = odesmith.Model("y' = k*y^2\ny(0) = 1\nk = 0").sweep(vary={"k": "0,1"}, at=2)
    assert list(troubled.troubles) == [1]


def test_diagnose_and_exact():
    assert odesmith.load(EXAMPLES / "robertson.ode").diagnose().stiff
    assert DECAY.diagnose().lipschitz == pytest.approx(0.5)
    assert "exp(-k*t)" in DECAY.exact().solution["y"].replace(" ", "")
    with pytest.raises(odesmith.SolveError):
        odesmith.load(EXAMPLES / "robertson.ode").exact()


def test_pickles_need_no_file(tmp_path):
    file = shutil.copy(DATA / "modelica" / "CalciumAmount.mo", tmp_path)
    model = odesmith.load(file)
    solution = model.simulate()
    packed = pickle.dumps((model, solution))
    (tmp_path / "CalciumAmount.mo").unlink()
    model, unpacked = pickle.loads(packed)
    assert model.simulate().to_pandas().equals(unpacked.to_pandas())


def test_text_stays_text_in_a_notebook():
    model = odesmith.Model("y' = -y  # <script>\ny(0) = 1")
    assert "&lt;script&gt;" in model._repr_html_()
    assert "<td>0.367879</td>" in model.simulate(at=1)._repr_html_()
    assert "1.777" in THEOPHYLLINE.fit(SAMPLES, estimate="ka,ke,V")._repr_html_()
    assert "<td>0.135335</td>" in DECAY.sweep(vary={"k": [1]})._repr_html_()


ENDLESS = odesmith.Model("x' = v\nv' = -k*sin(x)*exp(cos(v))\nx(0) = 1\nv(0) = 0\nk = 1")


@pytest.mark.parametrize(
    "work",
    [
        lambda: ENDLESS.simulate(to=1e9),
        lambda: ENDLESS.sweep(vary={"k": "1:2:1000"}, at=1e6),
        lambda: ENDLESS.fit({"t": np.arange(9.0) * 1e3, "x": [0] * 9}, estimate="k", starts=10**5),
        lambda: odesmith.solve_ivp(
            lambda t, y: [y[1], -np.sin(y[0])], (0, 1e9), [1, 0], t_eval=[1e9]
        ),
    ],
)
def test_other_threads_run_meanwhile_and_ctrl_c_ends_the_work(work):
    began = time.monotonic()
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        work()
    assert time.monotonic() - began < 10


@pytest.mark.parametrize("imports", ["numba, odesmith", "odesmith, numba"])
def test_lives_beside_numba(imports):
    program = f"""import {imports}
model = odesmith.Model("y' = -k*y\\ny(0) = 1\\nk = 1")
twice = numba.njit(lambda x: 2 * x)
print(twice(1), len(model.sweep(vary={{"k": "0:1:50000"}}, at=9)), twice(2.5))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "2 50000 5.0\n"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_the_examples_of_the_manual(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for tag, text in blocks(page):
        if tag == ["python"]:
            exec(text, names)
    assert "odesmith" in names


def test_a_sweep_on_a_device():
    model = odesmith.Model("x' = -k * x\nx(0) = 1\nk = 1")
    runs = model.sweep(vary={"k": [1, 2]}, at=1, device="opencl")
    assert runs["x"][:, 0] == pytest.approx(np.exp([-1, -2]), rel=1e-6)
    with pytest.raises(odesmith.InputError, match="`device`: there is no device"):
        model.sweep(vary={"k": [1, 2]}, at=1, device="opencl:99")
