"""An independent solver of delay equations: SciPy, on pieces no longer than the shortest delay."""

import bisect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp


def method_of_steps(
    rates: Callable[..., Any],
    history: Callable[[float], Any],
    start: Any,
    stops: Sequence[float] | np.ndarray,
    method: str = "DOP853",
    jump: Callable[[float, np.ndarray], np.ndarray] | None = None,
    rtol: float = 1e-11,
    atol: float = 1e-13,
) -> Callable[[float], Any]:
    """Gives y as a function of t. `rates(t, y, past)` reads earlier values through `past(t)`.

    `stops` begins at the start, and holds every time at which the equations are not smooth.
    """
    starts: list[float] = []
    pieces: list[Callable[[float], Any]] = []

    def value(t: float) -> Any:
        if not pieces or t < stops[0]:
            return np.atleast_1d(history(t))
        return pieces[max(bisect.bisect_right(starts, t) - 1, 0)](t)

    y = np.array(start, dtype=float, ndmin=1)
    for first, last in zip(stops[:-1], stops[1:], strict=True):
        y = jump(first, y) if jump else y
        inside = 1e-13 * (1 + abs(last))

        def within(
            t: float, y: Any, low: float = first + inside, high: float = last - inside
        ) -> Any:
            return rates(min(max(t, low), high), y, value)

        done = solve_ivp(within, (first, last), y, method, rtol=rtol, atol=atol, dense_output=True)
        starts.append(first)
        pieces.append(done.sol)
        y = done.y[:, -1]
    return value
