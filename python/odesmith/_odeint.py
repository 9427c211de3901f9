"""`odeint`, with SciPy's arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from odesmith._core import InputError
from odesmith._errors import warn
from odesmith._ivp import initial_states, solve_traced
from odesmith._scipy_result import handed_over
from odesmith._tracing.scalars import Function, UntraceableError, refuse

DEFAULT_RTOL = 1.49012e-8  # As SciPy's.


def _time_first(t: Any, y: Any, func: Function, *args: Any) -> Any:
    return func(y, t, *args)


def _solve(
    func: Function, y0: Any, t: Any, args: Any, options: dict[str, Any], notes: list[str]
) -> Any:
    y, asked = initial_states(np.atleast_1d(y0)), np.atleast_1d(np.asarray(t, dtype=float))
    if y.dtype.kind == "c" or y.size == 0 or asked.size == 0:
        refuse("it has no real states, or no times")
    steps = np.diff(asked)
    if asked.ndim != 1 or not ((steps >= 0).all() or (steps <= 0).all()):
        raise InputError("`t` must rise or fall throughout; a time may be repeated")
    is_new = np.concatenate([[True], steps != 0])
    times = asked[is_new]
    result = solve_traced(func, (times.item(0), times.item(-1)), y, times, args, options, notes)
    rows = np.full((len(times), len(y)), np.nan)
    rows[: len(result.t)] = result.y.T
    if not result.success:
        notes.append(f"the solve failed, so the later rows are NaN: {result.message}")
    return rows[np.cumsum(is_new) - 1]


def odeint(
    func: Function,
    y0: ArrayLike,
    t: ArrayLike,
    args: Sequence[Any] = (),
    Dfun: Function | None = None,
    col_deriv: bool = False,
    full_output: bool = False,
    ml: int | None = None,
    mu: int | None = None,
    rtol: ArrayLike | None = None,
    atol: ArrayLike | None = None,
    tcrit: ArrayLike | None = None,
    h0: float = 0.0,
    hmax: float = 0.0,
    hmin: float = 0.0,
    ixpr: int = 0,
    mxstep: int = 0,
    mxhnil: int = 0,
    mxordn: int = 12,
    mxords: int = 5,
    printmessg: int = 0,
    tfirst: bool = False,
) -> Any:
    """Solves y' = func(y, t, *args) as `scipy.integrate.odeint` does, on compiled code.

    It returns a row for each time of `t`. See `solve_ivp` for what is traced.
    """
    given = dict(locals())
    if not isinstance(args, tuple):
        raise TypeError(f"`args` must be a tuple, such as ({args},)")
    options = {"rtol": DEFAULT_RTOL if rtol is None else rtol, "atol": atol}
    options |= {"first_step": abs(h0) or None, "max_step": hmax or np.inf}
    notes: list[str] = []
    try:
        if full_output:
            refuse("`full_output` asks for the records of LSODA")
        own, extra = (func, args) if tfirst else (_time_first, (func, *args))
        rows = _solve(own, y0, t, extra, options, notes)
    except UntraceableError as error:
        from scipy import integrate

        warn([handed_over(error)])
        return integrate.odeint(**given)
    warn(notes)
    return rows
