"""Arrays, reactions and the rarer functions from Python."""

import math
import pickle
import unicodedata

import numpy as np
import odesmith
import pytest
import scipy.special
from scipy import integrate, linalg
from scipy.special import gammaln

pytestmark = pytest.mark.filterwarnings("error::odesmith.OdesmithWarning")

LINEAR = """n = 2
x[i]' = sum(M[i, j] * x[j] for j in 1..n) for i in 1..n
M[i, j] = -(i == j) for i in 1..n, j in 1..n
x[i](0) = 1 for i in 1..n
"""


@pytest.mark.parametrize("n", [1, 3, 11])
def test_sequences_set_a_resized_array(n):
    draw = np.random.default_rng(n)
    matrix, start = draw.normal(size=(n, n)), draw.normal(size=n)
    model = pickle.loads(pickle.dumps(odesmith.Model(LINEAR)))
    solution = model.simulate(set={"n": n, "M": matrix, "x(0)": list(start)}, at=[0, 1])
    assert solution["x"].shape == (2, n)
    assert solution["x"][1] == pytest.approx(linalg.expm(matrix) @ start, rel=1e-5, abs=1e-6)
    assert model.simulate(at=[1])["x"].shape == (1, 2)


def test_each_size_gets_its_own_model():
    model = odesmith.Model("n = 1\nm = 1\ny = t * sum(1 for i in 1..n, j in 1..m)")
    for sizes in [{"n": 2, "m": 3}, {"n": 2}, {"n": 2}, {"m": 2}, {}, {"n": 2, "m": 3}]:
        assert model.simulate(set=sizes, at=[1])["y"][0] == math.prod(sizes.values())


def test_two_indices_with_holes():
    model = odesmith.Model("u[i, j] = t * (10 * i + j) for i in 0..1, j in i + 1..2")
    solution = model.simulate(at=[1], columns="u[0, 1], u[0,2], u[1,2]")
    np.testing.assert_array_equal(solution["u"], [[[1, 2], [np.nan, 12]]])
    assert solution["u[1, 2]"] == [12]
    with pytest.raises(KeyError, match=r"choose from \['u'\]"):
        solution["v"]


def test_a_wrong_shape_is_refused():
    model = odesmith.Model("M = [[1, 2, 3], [4, 5, 6]]\ny = M[1, 2] * t")
    with pytest.raises(odesmith.InputError, match="2 by 3 elements, but 3 by 2"):
        model.simulate(set={"M": np.ones((3, 2))}, at=[1])


def test_a_sweep_and_a_fit():
    model = odesmith.Model(LINEAR)
    runs = model.sweep(set={"n": 3}, vary={"M[3,3]": [0, 1]}, at=[0, 1])
    assert runs["x"].shape == (2, 2, 3)
    assert runs["x"][:, 1, 2] == pytest.approx([1, math.e], rel=1e-6)
    t = np.array([0.5, 1, 2])
    data = {"t": t} | {f"x[{i}]": (i + 1) * np.exp(-t) for i in (1, 2, 3)}
    fit = model.fit(data, set={"n": 3}, estimate="x(0)", sigma={"x": 0.1})
    assert model.simulate(params=fit, at=[0])["x"][0] == pytest.approx([2, 3, 4], rel=1e-5)
    assert fit.plot().axes


def test_check_gives_the_reactions():
    found = odesmith.Model("2 A -> B at k\nk = 1\nA(0) = 4\nB(0) = 0").check(set={"B(0)": 1})
    assert found.equations[0] == {"species": "A", "rate": "-2 * k * A^2"}
    assert found.conserved == [{"weights": {"A": 1, "B": 2}, "total": 6, "set_by_events": False}]
    assert "A + 2 * B = 6" in str(found)


def test_accents():
    flow, tide = (unicodedata.normalize("NFD", name) for name in ("débit", "marée"))
    model = odesmith.Model("marée = débit * t\ndébit = 1")
    assert model.simulate(set={flow: 3}, at=[1], columns=tide)[tide] == [3]


def test_the_rarer_functions_are_traced():
    def rates(t, y):
        x = y[0]
        smooth = np.arcsinh(y) + np.expm1(-y) + np.log1p(y) + np.cbrt(y) + np.hypot(y, t)
        special = scipy.special.erf(x) + gammaln(x) + math.erfc(x) + math.gamma(x)
        return -0.1 * (smooth + special + np.log2(x) + math.acosh(1 + x) + np.arctanh(x / 3))

    theirs = integrate.solve_ivp(rates, (0, 1), [2], rtol=1e-11, atol=1e-12)
    assert odesmith.solve_ivp(rates, (0, 1), [2]).y[0, -1] == pytest.approx(
        theirs.y[0, -1], rel=1e-5
    )


def test_the_derivatives_by_an_array_are_one_array():
    solution = odesmith.Model(LINEAR).simulate(at=[0, 1], sensitivity="x.0")
    assert np.allclose(solution["dx/dx(0)"], [np.eye(2), np.eye(2) / math.e], atol=1e-6)
