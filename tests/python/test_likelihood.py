"""The likelihood with its gradient, against closed forms and differences. Data are synthetic."""

import math
import pickle

import numpy as np
import odesmith
import pytest
from harness import shared
from scipy.optimize import minimize

DECAY = odesmith.Model("y' = -k*y\ny(0) = a\na = 1\nk = 0.5 {min = 0}")
T = np.array([0.5, 1, 2, 3])
DATA = {"t": T, "y": np.array([1.39, 1.01, 0.48, 0.26])}


def differences(f, x, step=1e-4):
    return [(f(x + move)[0] - f(x - move)[0]) / (2 * step) for move in step * np.eye(len(x))]


def test_the_value_and_the_gradient_are_those_of_the_closed_form():
    f = DECAY.likelihood(DATA, estimate=["a", "k"], sigma={"y": 0.1})
    assert (f.names, f.start.tolist()) == (["a", "k"], [1, 0.5])
    assert f.bounds == [(-math.inf, math.inf), (0, math.inf)]
    y = 1.5 * np.exp(-0.6 * T)
    z = (y - DATA["y"]) / 0.1
    value, gradient = f([1.5, 0.6])
    assert value == pytest.approx(z @ z / 2 + 4 * math.log(0.1 * math.sqrt(2 * math.pi)))
    assert gradient == pytest.approx([z @ y / 0.15, -z @ (T * y) / 0.1], rel=1e-6)


@pytest.mark.parametrize("log10", [False, True])
def test_scipy_finds_the_fit(log10):
    f = DECAY.likelihood(DATA, estimate=["a", "k"], log10=log10)
    f.verify(f.start)
    f = pickle.loads(pickle.dumps(f))
    result = minimize(f, f.start, jac=True, bounds=f.bounds)
    fit = DECAY.fit(DATA, estimate=["a", "k"])
    assert f.values(result.x) == pytest.approx(fit.values, rel=1e-4)
    assert result.fun == pytest.approx(fit.nllh, abs=1e-5)


@pytest.mark.parametrize("noise", ["shared", "separate", "proportional", "log"])
def test_the_adjoint_of_many_unknowns_agrees_with_differences(noise):
    """Two experiments of few rows, with a moving event and a prior."""
    n = 15
    lines = [f"x{i}' = b{i} * x{(i + 1) % n} - k{i} * x{i}^2" for i in range(n)]
    lines += [f"x{i}(0) = {1 + i / 10}\nb{i} = 0.{i + 11}\nk{i} = 1.{i}" for i in range(n)]
    model = odesmith.Model("\n".join([*lines, "when x0 < 0.7 then x1 = x1 + k0"]))
    data = {"run": [1, 1, 2, 2], "t": [1, 2, 0.7, 3], "x1": [1, 0.4, 2, 0.3], "x2": [1, 2, 0.5, 1]}
    names = [f"{letter}{i}" for i in range(n) for letter in "bk"]
    prior = {"k2": ("lognormal", 1.0, 0.5)}
    f = model.likelihood(data, estimate=names, group="run", noise=noise, prior=prior, rtol=1e-10)
    assert f(f.start)[1] == pytest.approx(differences(f, f.start), rel=1e-4, abs=1e-5)


def test_a_failure_is_an_infinite_value():
    f = odesmith.Model("y' = k*y^2\ny(0) = 1\nk = 0.1").likelihood(DATA, estimate="k")
    value, gradient = f([1.0])
    assert value == math.inf
    assert np.isnan(gradient).all()
    assert "'y'" in f.failure
    assert f([0.1])[0] < math.inf
    assert f.failure is None
    with pytest.raises(odesmith.InputError, match="takes 1 values"):
        f([1, 2])


@pytest.mark.parametrize("case", ["0001", "0009", "0015"])
def test_petab(case):
    folder = shared(f"petab/suite/{case}")
    (solution,) = folder.glob("*solution.yaml")
    (problem,) = set(folder.glob("*.yaml")) - {solution}
    f = odesmith.petab_likelihood(problem, log10=True)
    value, gradient = f(f.start)
    assert -value == pytest.approx(
        float(solution.read_text().split("llh:")[1].split()[0]), abs=1e-3
    )
    assert gradient == pytest.approx(differences(f, f.start), rel=1e-3, abs=1e-4)
