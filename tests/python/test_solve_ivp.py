"""`odesmith.solve_ivp` against SciPy's at a tight tolerance."""

import math
import pickle

import numpy as np
import odesmith
import pytest
from scipy import integrate

pytestmark = pytest.mark.filterwarnings("error::odesmith.OdesmithWarning")

MATRIX = np.array([[-0.5, 2], [0, -1]])


def linear(t, y):
    return MATRIX @ y + np.sin(t)


def predation(t, y):
    return [1.5 * y[0] - y[0] * y[1], y[0] * y[1] - 3 * y[1]]


def compare(fun, span=(0, 3), y0=(2, 1), **options):
    ours = odesmith.solve_ivp(fun, span, y0, rtol=1e-9, **options)
    theirs = integrate.solve_ivp(fun, span, y0, rtol=1e-11, atol=1e-13, **options)
    assert ours.keys() == theirs.keys()
    assert (ours.status, ours.success) == (theirs.status, theirs.success)
    shown = slice(None) if "t_eval" in options else [0, -1]
    assert ours.t[shown] == pytest.approx(theirs.t[shown])
    assert ours.y[:, shown] == pytest.approx(theirs.y[:, shown], abs=1e-6)
    return ours, theirs


def test_backwards_dense_and_vectorized():
    ours, theirs = compare(linear, (2, -1), dense_output=True, vectorized=True)
    for times in (0.5, [1.5, -0.5, 1.5]):
        assert ours.sol(times) == pytest.approx(theirs.sol(times), abs=1e-6)
    compare(predation, (2, -1), t_eval=[1, 0, -1])
    ours, _ = compare(lambda t, y: [1, 0], max_step=0.25)
    assert np.diff(ours.t).max() <= 0.25


@pytest.mark.parametrize("span", [(0, 20), (0, -20)])
@pytest.mark.parametrize("terminal", [False, True, 2])
@pytest.mark.parametrize("direction", [-1, 0, 1])
def test_events(span, terminal, direction):
    def level(t, y):
        return y[0] - 0.5

    level.terminal, level.direction = terminal, direction
    for options in ({}, {"t_eval": np.linspace(*span, 9)}):
        ours, theirs = compare(
            lambda t, y: [y[1], -y[0]], span, events=[level, lambda t, y: t - 50], **options
        )
        assert ours.t_events[0] == pytest.approx(theirs.t_events[0])
        assert ours.y_events[0] == pytest.approx(theirs.y_events[0], abs=1e-6)
        assert len(ours.t_events[1]) == 0


def test_a_failure_is_a_status_and_a_warning():
    with pytest.warns(odesmith.OdesmithWarning, match="the solve failed"):
        result = odesmith.solve_ivp(lambda t, y: y**2, (0, 2), [1])
    assert (result.status, result.success) == (-1, False)
    assert "'y[0]' grows without bound" in result.message


def test_mistakes_raise():
    with pytest.raises(ValueError, match="t_eval"):
        odesmith.solve_ivp(predation, (0, 1), [1, 1], t_eval=[2])
    with pytest.warns(odesmith.OdesmithWarning), pytest.raises(IndexError):
        odesmith.solve_ivp(predation, (0, 1), [1])


def test_a_jump_at_a_tight_tolerance_ends():
    def fill(t, y):
        return [1.0 if y[0] < 0.5 else 0.25]

    ours = odesmith.solve_ivp(fill, (0, 2), [0], rtol=1e-8, atol=1e-10)
    assert ours.y[0, -1] == pytest.approx(0.875, rel=1e-9)


def test_chaos_is_not_silent():
    def lorenz(t, y):
        return [10 * (y[1] - y[0]), y[0] * (28 - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]]

    with pytest.warns(odesmith.OdesmithWarning, match="not reliable"):
        odesmith.solve_ivp(lorenz, (0, 100), [1, 1, 1])


def test_a_narrow_pulse_needs_no_max_step():
    def pulse(t, y):
        return [np.exp(-(((t - 50) / 1e-3) ** 2)) / (1e-3 * math.sqrt(math.pi))]

    assert odesmith.solve_ivp(pulse, (0, 100), [0]).y[0, -1] == pytest.approx(1, rel=1e-5)


def test_the_points_draw_a_smooth_curve():
    ours = odesmith.solve_ivp(lambda t, y: [y[1], -y[0]], (0, 20), [0, 1])
    fine = np.linspace(0, 20, 2000)
    assert abs(np.interp(fine, ours.t, ours.y[0]) - np.sin(fine)).max() < 0.01
    assert len(ours.t) < 400


@pytest.mark.parametrize("direction, times", [(1, [0, 2]), (-1, [1, 3]), (0, [0, 1, 2, 3])])
def test_an_event_that_starts_at_zero(direction, times):
    def height(t, y):
        return y[0]

    height.direction = direction
    ours, _ = compare(lambda t, y: [y[1], -y[0]], (0, 10), [0, 1], events=height)
    assert ours.t_events[0] == pytest.approx(np.pi * np.array(times))


def test_an_endless_span_that_no_event_ends_fails():
    def never(t, y):
        return y[0] + 1

    never.terminal = True
    with pytest.warns(odesmith.OdesmithWarning, match="the solve failed"):
        assert odesmith.solve_ivp(lambda t, y: -y, (0, np.inf), [1], events=never).status == -1


def test_complex_states_with_events_and_a_pickled_solution():
    ours = odesmith.solve_ivp(
        lambda t, y: 1j * abs(y) ** 2 * y,
        (0, 1),
        [2 + 0j],
        dense_output=True,
        events=lambda t, y: y[0].real,
    )
    assert ours.t_events[0] == pytest.approx([np.pi / 8])
    assert ours.y_events[0] == pytest.approx(np.array([[2j]]), abs=1e-6)
    assert pickle.loads(pickle.dumps(ours)).sol(0.7) == pytest.approx([2 * np.exp(2.8j)], abs=1e-6)


def test_a_result_shows_as_text_and_as_a_table():
    ours = odesmith.solve_ivp(lambda t, y: -y, (0, 1), [1], t_eval=[0, 1])
    assert " status: 0\n" in repr(ours)
    assert "<td>1</td><td>0.367879</td>" in ours._repr_html_()


@pytest.mark.parametrize("times", [[0, 1, 1, 2.5], [2, 1, -1], [3]])
def test_odeint(times):
    def pendulum(y, t, b):
        return [y[1], -b * y[1] - np.sin(y[0]) + (t > 0.5)]

    right = integrate.odeint(pendulum, [1, 0], times, (0.2,), rtol=1e-12, atol=1e-12)
    assert odesmith.odeint(pendulum, [1, 0], times, (0.2,)) == pytest.approx(right, abs=1e-7)


def test_odeint_with_a_scalar_the_time_first_and_a_failure():
    with pytest.warns(odesmith.OdesmithWarning, match="NaN"):
        rows = odesmith.odeint(lambda t, y: y**2, 1, [0, 0.5, 2], tfirst=True)
    assert rows == pytest.approx(np.array([[1], [2], [np.nan]]), nan_ok=True)
    with pytest.warns(odesmith.OdesmithWarning, match="full_output"):
        assert "nst" in odesmith.odeint(lambda y, t: -y, 1, [0, 1], full_output=True)[1]


@pytest.mark.parametrize("guess, theta", [(0, 1.517164599050843), (3, 10.938702772122106)])
def test_solve_bvp_follows_its_guess(guess, theta):
    """Bratu's two solutions, for the two roots of theta = sqrt(2) cosh(theta / 4)."""
    x = np.linspace(0, 1, 5)
    ours = odesmith.solve_bvp(
        lambda x, y: np.vstack((y[1], -np.exp(y[0]))),
        lambda a, b: np.array([a[0], b[0]]),
        x,
        [guess + 0 * x, 0 * x],
    )
    right = -2 * np.log(np.cosh((ours.x - 0.5) * theta / 2) / np.cosh(theta / 4))
    assert ours.y[0] == pytest.approx(right, abs=1e-8)
    assert ours.sol(0.5, 1)[0] == pytest.approx(0, abs=1e-8)


def test_solve_bvp_finds_an_eigenvalue():
    def fun(x, y, p):
        return np.vstack((y[1], -(p[0] ** 2) * y[0]))

    def bc(a, b, p):
        return np.array([a[0], b[0], a[1] - p[0]])

    guess = {"x": np.linspace(0, 1, 5), "y": [[0, 1, 0, -1, 0], [0] * 5], "p": [6]}
    ours = odesmith.solve_bvp(fun, bc, **guess)
    assert ours.p == pytest.approx([2 * np.pi], rel=1e-9)
    assert ours.keys() == integrate.solve_bvp(fun, bc, **guess).keys()


def test_solve_bvp_leaves_a_singular_term_to_scipy():
    x = np.linspace(0, 1, 10)
    with pytest.warns(odesmith.OdesmithWarning, match="singular term"):
        ours = odesmith.solve_bvp(
            lambda x, y: np.vstack((y[1], -(y[0] ** 5))),
            lambda a, b: np.array([a[1], b[0] - 0.75**0.5]),
            x,
            [0.75**0.5 + 0 * x, 0 * x],
            S=[[0, 0], [0, -2]],
        )
    assert ours.y[0] == pytest.approx((1 + ours.x**2 / 3) ** -0.5, abs=1e-4)
