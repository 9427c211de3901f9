"""Models made of Python functions, and the order of rows."""

import pickle

import numpy as np
import odesmith
import pytest


def chain(t, y, a, b):
    return [-a * y[0], a * y[0] - b * y[1]]


def bateman(t, a, b):
    return a / (a - b) * (np.exp(-b * t) - np.exp(-a * t))


def test_it_is_fitted_swept_and_pickled():
    model = odesmith.Model.from_function(chain, {"gut": 1, "blood": 0}, {"b": 0.5, "a": 1})
    assert "blood' = a * gut - b * blood" in str(model)
    t = np.linspace(0.5, 10, 12)
    fit = model.fit(
        {"t": t, "gut": np.exp(-1.5 * t), "blood": bateman(t, 1.5, 0.3)}, estimate="a,b"
    )
    assert fit.values == pytest.approx({"a": 1.5, "b": 0.3}, rel=1e-4)
    runs = pickle.loads(pickle.dumps(model)).sweep(vary={"a": [2, 3]}, at=1)
    assert runs["blood"][:, 0] == pytest.approx(bateman(1, np.array([2, 3]), 0.5), rel=1e-6)


def test_a_branch_on_a_parameter_follows_it():
    def feed(t, y, until):
        return [1.0 if t < until else -0.5]

    model = odesmith.Model.from_function(feed, [0], [1], start=-1)
    assert model.simulate(params={"until": 3}, at=5)["y"][0] == pytest.approx([3])


def test_a_run_that_meets_a_raise_fails():
    def drains(t, y):
        if y[0] < 0:
            raise ValueError
        return [-1]

    model = odesmith.Model.from_function(drains, [1])
    assert model.simulate(at=0.75)["y"][0] == pytest.approx([0.25])
    with pytest.raises(odesmith.SolveError):
        model.simulate(at=2)


@pytest.mark.parametrize(
    "f, y0, parameters, cause",
    [
        (lambda t, y: np.random.rand(1), [1], (), "cannot be traced"),
        (lambda t, y: [1, 2], [1], (), "2 rates for 1 states"),
        (lambda t, y, k: -k * y, [1], {"k": [1, 2]}, "one finite real number"),
        (lambda t, y: -y, {"x\nk = 1": 1}, (), "plain names"),
    ],
)
def test_mistakes(f, y0, parameters, cause):
    with pytest.raises(odesmith.InputError, match=cause):
        odesmith.Model.from_function(f, y0, parameters)


def test_rows_come_in_the_order_asked():
    model = odesmith.Model("x' = k\nx(0) = 0\nk = 1")
    solution = model.simulate(at=[8, 2, 4, 2], params={"k": 5}, set={"k": 2})
    assert solution.t.tolist() == [8, 2, 4, 2]
    assert solution["x"] == pytest.approx([16, 4, 8, 4])
    assert solution.plot().axes[0].lines[0].get_xdata().tolist() == [2, 2, 4, 8]
    table = {"run": ["b", "a"], "t": [0, 0], "k": [1, 10]}
    frame = model.simulate(table, group="run", at=[2, 1]).to_pandas()
    assert frame["x"].tolist() == pytest.approx([2, 1, 20, 10])
    assert frame["run"].tolist() == ["b", "b", "a", "a"]
