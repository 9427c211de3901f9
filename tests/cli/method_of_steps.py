"""An independent solver of delay equations: SciPy, on pieces no longer than the shortest delay."""

import bisect

import numpy as np
from scipy.integrate import solve_ivp


def method_of_steps(rates, history, start, stops, method="DOP853", jump=None):
    """Gives y as a function of t. `rates(t, y, past)` reads earlier values through `past(t)`.

    `stops` begins at the start, and holds every time at which the equations are not smooth.
    """
    starts, pieces = [], []

    def value(t):
        if not pieces or t < stops[0]:
            return np.atleast_1d(history(t))
        return pieces[max(bisect.bisect_right(starts, t) - 1, 0)](t)

    y = np.array(start, dtype=float, ndmin=1)
    for first, last in zip(stops[:-1], stops[1:], strict=True):
        y = jump(first, y) if jump else y
        inside = 1e-13 * (1 + abs(last))

        def within(t, y, low=first + inside, high=last - inside):
            return rates(min(max(t, low), high), y, value)

        done = solve_ivp(
            within, (first, last), y, method, rtol=1e-11, atol=1e-13, dense_output=True
        )
        starts.append(first)
        pieces.append(done.sol)
        y = done.y[:, -1]
    return value
