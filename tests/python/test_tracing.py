"""What `solve_ivp` compiles, what it leaves to SciPy, and that the user's objects stay sound."""

import collections
import dataclasses
import enum
import functools
import math
import random
import time
import types
from math import cos

import numpy as np
import odesmith
import pandas
import pytest
from scipy import integrate, interpolate, linalg, sparse, special

pytestmark = pytest.mark.filterwarnings("error::odesmith.OdesmithWarning")

MATRIX = np.array([[-0.5, 2], [0, -1]])
KNOTS = np.array([-1, 0.3, 0.9, 1.4, 2.2, 2.6, 4])
LEVELS = np.array([1, 2, 0.5, -1, 0, 3, 1])
COUNTS = np.array([0, 2, 1, 3])
Pair = collections.namedtuple("Pair", "a b")
PAIR = Pair(0.5, 2)


def into_zeros(t, y):
    rates = np.zeros(2)
    rates[0] = y[1]
    rates[1] = -math.sin(y[0]) + forcing(t)
    return rates


def forcing(t):
    return 0.3 * cos(t)


def imports_within(t, y):
    from math import exp

    import numpy

    return numpy.array([exp(-y[0]), -y[1]], dtype=float)


def fills_a_copy(t, y):
    own = MATRIX.copy()
    own[0, 1] = np.cos(y[0])
    rates = np.ones(2)
    rates += own.dot(y)
    view = rates[:1]
    view *= t
    return rates


def masks(t, y):
    rates = -y * 1
    rates[(y < 1.5) & ~(y < 0.8)] = -2
    rates[y > 1.8] *= 3
    return rates + (y > 1).sum() / 10


def schedule(t, y):
    if t < 0.5:
        feed = 1
    elif 1 <= t < 2:
        feed = y[1]
    elif t >= 2.5:
        feed = -1
    else:
        feed = 0
    if t >= 0.5:
        leak = 2
    if t < 0.5:
        leak = 1
    return feed - leak * y


def guarded(t, y):
    if np.isnan(y).any() or y[0] < -50:
        raise ValueError(f"y is {y[0]:.3f}")
    with np.errstate(all="ignore"):
        return -y if isinstance(t, float) else y


class Mode(enum.Enum):
    FAST = 1


@dataclasses.dataclass
class Base:
    k: float = 0.7
    mode: Mode = Mode.FAST

    @property
    def twice(self):
        return 2 * self.k

    def loss(self, x):
        return self.k * math.tanh(x)


class Derived(Base):
    def loss(self, x):
        return super().loss(x) + Base(0.1).loss(x)

    def __call__(self, t, y):
        return [-self.loss(y[0]), -self.twice * y[1] if self.mode is Mode.FAST else 0]


@functools.cache
def cached(k):
    return math.exp(-k)


def through(interpolator):
    return lambda t, y: [interpolator(t) - y[0], interpolator(y[1]) - 2 * y[1]]


def solves(n):
    def rates(t, y):
        matrix = np.eye(n)[::-1] * 3 + np.outer(np.arange(n), np.ones(n)) * np.sin(y[0]) / n**2
        return -np.linalg.solve(matrix, np.resize(y, n))[:2] / np.linalg.det(matrix) ** 2

    return rates


SERIES = pandas.Series({"a": 0.5, "b": 2.0})
SPACE = types.SimpleNamespace(k=[0.5, 2])
SPARSE = sparse.csr_matrix(MATRIX)
TRACEABLE = {
    "list": lambda t, y: [1.5 * y[0] - y[0] * y[1], y[0] * y[1] - 3 * y[1]],
    "matrix": lambda t, y: MATRIX @ y + np.sin(t),
    "whole arrays": lambda t, y: -np.tanh(y[::-1]) / np.sum(1 + y**2) + np.float32(0.5) ** t,
    "norm": lambda t, y: -y / np.linalg.norm(y) ** 0.3,
    "comparison as a number": lambda t, y: (y[1], (t > 1) * 2 - y[0] + t % 2),
    "zeros and math": into_zeros,
    "where and maximum": lambda t, y: np.array(
        [np.where(t < 1, 1.0, -y[0]), np.maximum(y[0] - 2, 0)], dtype=float
    ),
    "constant": lambda t, y: [1, 0],
    "max": lambda t, y: [y[1], -max(y[0], 0.5, t - 1) + min([t, 1])],
    "reductions": lambda t, y: np.mean(y) - y + np.max(y) - y.min() - np.prod(y) / 9 - np.cumsum(y),
    "lists in functions": lambda t, y: -np.exp([-y[0], 1.0]) * np.r_[y[0], np.diff(y)],
    "rounding": lambda t, y: [round(t) - y[0], t // 0.7 - np.round(y[1], 1) / 9 + int(-t)],
    "statistics": lambda t, y: np.gradient(y, 2) - np.std(y) - np.vdot(y, y) * np.var(y) / 9 - y,
    "select": lambda t, y: np.select([t < 1, t < 2], [1, -y[0]], 0.5) - y,
    "special": lambda t, y: [special.erf(t) - special.expit(y[0]), -special.gammaln(2 + y[1] ** 2)],
    "imports within": imports_within,
    "fills a copy": fills_a_copy,
    "masks": masks,
    "schedule": schedule,
    "guarded": guarded,
    "object": Derived(),
    "containers": lambda t, y: [-PAIR.a * y[0] * SERIES["b"], -SPACE.k[1] * cached(1) * y[1]],
    "vectorize": lambda t, y: -np.vectorize(lambda x: x if x > 0.8 else 2 * x - 0.8)(y),
    "whole numbers by time": lambda t, y: COUNTS[int(t)] - y,
    "row by time": lambda t, y: np.c_[KNOTS, LEVELS][np.searchsorted(KNOTS, t)] - y,
    "table": through(lambda x: np.interp(x, KNOTS[1:-1], LEVELS[1:-1], left=2)),
    "spline": through(interpolate.CubicSpline(KNOTS, LEVELS)),
    "periodic spline": through(interpolate.CubicSpline(KNOTS / 3, LEVELS, bc_type="periodic")),
    "pchip": through(interpolate.PchipInterpolator(KNOTS, LEVELS).derivative()),
    "smoothing spline": through(interpolate.UnivariateSpline(KNOTS, LEVELS, s=1)),
    "cubic": through(interpolate.interp1d(KNOTS, LEVELS, "cubic")),
    "previous": lambda t, y: interpolate.interp1d(KNOTS, LEVELS, "previous")(t) - y,
    "two splines": lambda t, y: interpolate.make_interp_spline(KNOTS, np.c_[KNOTS, LEVELS])(t) - y,
    "sparse": lambda t, y: (np.cos(t) * SPARSE.T) @ y + SPARSE * y - 2 * SPARSE.dot(y),
    "constant solve": lambda t, y: linalg.solve(MATRIX, y) + np.linalg.inv(MATRIX) @ y,
    "solve 3": solves(3),
    "solve 5": solves(5),
    "complex within": lambda t, y: [
        (np.exp(1j * t) * y[0]).real,
        -abs(complex(y[0], y[1]) ** 2) / 9,
    ],
}


def catches_everything(t, y):
    try:
        return [math.sqrt(y[0] - 1) - 2, 0]
    except ValueError:
        return [-1, 0]


def clamps(t, y):
    y[y < 0] = 0
    return [-1, -y[0]]


def newton(t, y):
    x = y[0]
    while abs(x**3 + x - y[0]) > 1e-12:
        x -= (x**3 + x - y[0]) / (3 * x**2 + 1)
    return [-x, 0]


UNTRACEABLE = {
    "catches exceptions": catches_everything,
    "writes varying values": clamps,
    "too many branches": newton,
    "equality": lambda t, y: -1.0 * (y == y.min()),
    "odesmith lacks": lambda t, y: special.j0(y),
    "arguments alone": lambda t, y: -y if y.dtype.kind == "f" else y,
    "time": lambda t, y: -y * (time.time() > 0),
    "takes a branch": lambda t, y: -y if t < 2 else special.j1(y),
    "leaves a table": lambda t, y: [1.0 * (t > 1) * 0 + ((t > 1) + (t > 2)), 0],
}


@pytest.mark.parametrize("name", TRACEABLE)
def test_traced(name):
    times = np.linspace(0, 2.9, 7)
    right = integrate.solve_ivp(
        TRACEABLE[name], (0, 2.9), [2, 1], "DOP853", times, rtol=1e-11, atol=1e-12
    )
    for _ in range(2):
        ours = odesmith.solve_ivp(TRACEABLE[name], (0, 2.9), [2, 1], t_eval=times)
        assert ours.y == pytest.approx(right.y, abs=2e-6 * abs(right.y).max())


@pytest.mark.parametrize("name", ["table", "previous", "schedule", "whole numbers by time"])
def test_traced_backwards(name):
    right = integrate.solve_ivp(TRACEABLE[name], (2.2, 0), [2, 1], "DOP853", rtol=1e-11, atol=1e-12)
    ours = odesmith.solve_ivp(TRACEABLE[name], (2.2, 0), [2, 1])
    assert ours.y[:, -1] == pytest.approx(right.y[:, -1], rel=1e-5)


@pytest.mark.parametrize("reason", UNTRACEABLE)
def test_left_to_scipy_with_the_same_arguments(reason):
    theirs = integrate.solve_ivp(UNTRACEABLE[reason], (0, 3), [2, 1])
    for _ in range(2):
        with pytest.warns(odesmith.OdesmithWarning, match=f"cannot be traced, since .*{reason}"):
            ours = odesmith.solve_ivp(UNTRACEABLE[reason], (0, 3), [2, 1])
        assert np.array_equal(ours.y, theirs.y)


def test_a_branch_that_the_run_takes_raises_its_own_error():
    table = interpolate.interp1d(KNOTS, LEVELS)
    assert odesmith.solve_ivp(lambda t, y: table(t) - y, (-1, 4), [0]).success
    with pytest.warns(odesmith.OdesmithWarning), pytest.raises(ValueError, match="above"):
        odesmith.solve_ivp(lambda t, y: table(t) - y, (-1, 5), [0])


def test_independent_branches_are_given_up_early():
    def each(t, y):
        return [-x if x > 0.5 else -2 * x for x in y]

    ours = odesmith.solve_ivp(each, (0, 1), [1] * 5)
    assert ours.y[:, -1] == pytest.approx(2 * math.exp(-2), rel=1e-5)
    with pytest.warns(odesmith.OdesmithWarning, match="too many branches"):
        odesmith.solve_ivp(each, (0, 1), [1] * 30)


@pytest.mark.parametrize(
    "draw",
    [random.random, random.Random(1).random, np.random.rand, np.random.default_rng(1).random],
)
def test_no_random_draw_is_frozen(draw):
    with pytest.warns(odesmith.OdesmithWarning, match="arguments alone"):
        odesmith.solve_ivp(lambda t, y: [1 + 1e-14 * draw()], (0, 1), [0])


CALLS = 0


def keepers():
    """Functions with a memory, and what shows that memory."""
    log, counts, last, queue = [], np.zeros(1), {"t": 0.0}, collections.deque()
    latch, total = types.SimpleNamespace(on=False), 0.0

    def adds(t, y):
        nonlocal total
        total += y[0]
        return -y

    def counts_globally(t, y):
        global CALLS
        CALLS += 1
        return -y

    def counts_in_an_array(t, y):
        counts[0] += 1
        return -y

    def remembers(t, y):
        gap, last["t"] = t - last["t"], t
        return -y + 0 * gap

    def latches(t, y):
        if y[0] < 0.5:
            latch.on = True
        return y if latch.on else -y

    return [
        (lambda t, y: log.append(y[0]) or -y, lambda: log[-1]),
        (lambda t, y, add=queue.append: add(y[0]) or -y, lambda: queue[-1]),
        (adds, lambda: total),
        (counts_globally, lambda: CALLS),
        (counts_in_an_array, lambda: counts[0]),
        (remembers, lambda: last["t"]),
        (latches, lambda: latch.on),
    ]


@pytest.mark.parametrize("k", range(len(keepers())))
def test_a_memory_ends_as_under_scipy(k):
    global CALLS
    CALLS, (fun, memory) = 0, keepers()[k]
    integrate.solve_ivp(fun, (0, 1), [1])
    expected = memory()
    CALLS, (fun, memory) = 0, keepers()[k]
    with pytest.warns(odesmith.OdesmithWarning, match="cannot be traced"):
        odesmith.solve_ivp(fun, (0, 1), [1])
    assert (type(memory()), memory()) == (type(expected), expected)


def test_scratch_space_holds_the_last_values():
    class Spring:
        out = np.empty(2)

        def rates(self, t, y):
            self.force = -y[0]
            self.out[:] = y[1], self.force
            return self.out

    spring = Spring()
    for end in (1, 2):
        odesmith.solve_ivp(spring.rates, (0, end), [1, 0])
        assert spring.force == pytest.approx(-math.cos(end), rel=1e-5)
        assert spring.out == pytest.approx([-math.sin(end), -math.cos(end)], rel=1e-5)


def test_changed_values_are_seen():
    def decay(t, y, power):
        return -rate * y**power

    for rate in (0.5, 0.7, 1, 0, 3, 2):
        for power, right in ((1, math.exp(-rate)), (2, 1 / (1 + rate))):
            ours = odesmith.solve_ivp(decay, (0, 1), [1], args=(power,))
            assert ours.y[0, -1] == pytest.approx(right, rel=1e-5)


def random_formula(dice, depth):
    if depth == 0:
        return dice.choice(["t", "y[0]", "y[1]", "0.7", "2"])
    a, b, c = (random_formula(dice, depth - dice.randint(1, depth)) for _ in range(3))
    return dice.choice(
        ["({} + {})", "({} - {})", "({} * {})", "math.sin({})", "np.tanh({})", "abs({})", "-{}"]
        + [
            "max({}, {})",
            "np.clip({}, -1, {})",
            "({} if t < 1.3 else {})",
            "({} / (1 + ({}) ** 2))",
        ]
    ).format(a, b, c)


@pytest.mark.parametrize("seed", range(20))
def test_random_functions_in_solve_ivp_and_as_models(seed):
    dice = random.Random(seed)
    fun = eval(
        f"lambda t, y: [np.tanh({random_formula(dice, 4)}), np.sin({random_formula(dice, 3)})]"
    )
    right = integrate.solve_ivp(fun, (0, 2), [0.3, 1.1], "DOP853", rtol=1e-12, atol=1e-13).y[:, -1]
    assert odesmith.solve_ivp(fun, (0, 2), [0.3, 1.1]).y[:, -1] == pytest.approx(right, abs=1e-5)
    model = odesmith.Model.from_function(fun, [0.3, 1.1])
    assert model.simulate(at=2)["y"][0] == pytest.approx(right, abs=1e-5)


@pytest.mark.parametrize("name", TRACEABLE)
def test_the_same_functions_as_models(name):
    ours = odesmith.Model.from_function(TRACEABLE[name], [2, 1]).simulate(at=2.9)["y"][0]
    right = integrate.solve_ivp(TRACEABLE[name], (0, 2.9), [2, 1], "DOP853", rtol=1e-11, atol=1e-12)
    assert ours == pytest.approx(right.y[:, -1], abs=2e-6 * abs(right.y).max())
