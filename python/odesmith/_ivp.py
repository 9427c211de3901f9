"""`solve_ivp`, with SciPy's arguments and fields."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from odesmith._core import InputError
from odesmith._dense import DenseSolution
from odesmith._errors import warn
from odesmith._options import Array
from odesmith._scipy_result import Result, handed_over
from odesmith._tracing.rates import Event, Rates
from odesmith._tracing.scalars import Function, UntraceableError, refuse

SCIPY_METHODS = {"RK23", "RK45", "DOP853", "Radau", "BDF", "LSODA"}
NEAREST_IN_SCIPY = {"radau": "Radau", "rodas": "Radau", "bdf": "BDF", "lsoda": "LSODA"}
DEFAULT_RTOL, TIGHTEST_RTOL, LOOSEST_RTOL = 1e-6, 1e-14, 0.1
OPTIONS = {"rtol", "atol", "first_step", "max_step"}
NOT_NEEDED = {"min_step", "jac", "jac_sparsity", "lband", "uband"}
MESSAGES = ("The solve reached the end of its span.", "An event ended the solve.")


def _checked_times(t_eval: ArrayLike, start: float, end: float) -> Array:
    times = np.ascontiguousarray(t_eval, dtype=float)
    if np.ndim(t_eval) != 1:
        raise InputError("`t_eval` must have one dimension")
    if len(times) > 1:
        earlier, later = times[:-1], times[1:]
        if np.count_nonzero(earlier < later if start <= end else later < earlier) < len(later):
            raise InputError("`t_eval` must be sorted in the direction of `t_span`")
    low, high = (start, end) if start <= end else (end, start)
    if len(times) and not (low <= times.item(0) <= high and low <= times.item(-1) <= high):
        raise InputError("`t_eval` must lie within `t_span`")
    return times


def _rules(events: Function | Sequence[Function]) -> list[Event]:
    rules = []
    for event in [events] if callable(events) else events:
        direction, terminal = getattr(event, "direction", 0), getattr(event, "terminal", 0) or 0
        if terminal < 0 or terminal != int(terminal):
            raise InputError(
                "The `terminal` attribute of an event must be a truth value or a count"
            )
        rules.append((event, int(direction > 0) - int(direction < 0), int(terminal)))
    return rules


def _tolerances(options: dict[str, Any], y0: Any, notes: list[str]) -> tuple[float, list[float]]:
    rtol, atol = options.get("rtol"), options.get("atol")
    rtol = DEFAULT_RTOL if rtol is None else rtol if type(rtol) is float else float(np.min(rtol))
    if not rtol >= TIGHTEST_RTOL:
        notes.append(f"At least one element of `rtol` is too small, so {TIGHTEST_RTOL} is used")
        rtol = TIGHTEST_RTOL
    each: list[float] = []
    if atol is not None:
        if np.shape(atol) not in ((), y0.shape):
            raise InputError("`atol` must be one number, or one for each state")
        each = np.full(len(y0), atol, dtype=float).repeat(y0.itemsize // 8).tolist()
        if not all(0 <= one < math.inf for one in each):
            raise InputError("`atol` must be finite and not negative")
    return min(rtol, LOOSEST_RTOL), each


def _step_bounds(options: dict[str, Any], length: float) -> tuple[float, float]:
    first_step, max_step = options.get("first_step"), options.get("max_step", math.inf)
    if not max_step > 0:
        raise InputError("`max_step` must be above zero")
    if first_step is not None and not 0 < first_step <= length:
        raise InputError("`first_step` must be above zero, and no longer than `t_span`")
    return float(first_step or 0), float(max_step)


def initial_states(y0: ArrayLike) -> Any:
    y = np.asarray(y0)
    if y.ndim != 1:
        raise InputError("`y0` must have one dimension")
    return y.astype(complex if y.dtype.kind == "c" else float)


def solve_traced(
    fun: Function,
    span: tuple[float, float],
    y0: Any,
    times: Array | None,
    args: Sequence[Any],
    options: dict[str, Any],
    notes: list[str],
    method: str = "auto",
    dense_output: bool = False,
    events: list[Event] | None = None,
    vectorized: bool = False,
) -> Result:
    """Adds its warnings to `notes`. Raises `UntraceableError` where SciPy must take over."""
    start, end = span
    rtol, atol = _tolerances(options, y0, notes) if options else (DEFAULT_RTOL, [])
    first_step, max_step = _step_bounds(options, abs(end - start)) if options else (0, math.inf)
    if not math.isfinite(end - start) and not (
        math.isfinite(start) and math.isinf(end) and any(rule[2] for rule in events or ())
    ):
        refuse("its span is endless, and no event ends it")
    rates = Rates(fun, y0, args, events or (), vectorized, end < start)
    if not all(map(math.isfinite, rates.start)):
        raise InputError("All components of the initial state `y0` must be finite.")
    if rates.is_new:
        rates.check(start, rates.start, end)
    solved = rates.problem.solve(
        start, end, rates.start, times, dense_output, method, rtol, atol, first_step, max_step
    )
    if solved is None:
        refuse("the run takes a branch that fails on traced values, or leaves a table")
    (t, rows), fired, pieces, nfev, njev, nlu, stopped, failure, doubts = solved
    if not failure:
        rates.conclude(start, t, rows)
    notes += doubts
    return Result(
        message=failure or MESSAGES[stopped],
        success=not failure,
        status=-1 if failure else int(stopped),
        t=t,
        y=rows.view(y0.dtype).T,
        sol=pieces and DenseSolution(pieces, y0.dtype.kind == "c"),
        t_events=None if events is None else [own for own, _ in fired],
        y_events=None
        if events is None
        else [own.view(y0.dtype) if len(own) else np.empty(0) for _, own in fired],
        nfev=nfev,
        njev=njev,
        nlu=nlu,
    )


def _own_method(method: Any) -> str:
    if isinstance(method, str):
        return "auto" if method in SCIPY_METHODS or method == "sampled" else method
    if not getattr(method, "__module__", "").startswith("scipy."):
        refuse("its method is a class of your own")
    return "auto"


def solve_ivp(
    fun: Function,
    t_span: ArrayLike,
    y0: ArrayLike,
    method: Any = "auto",
    t_eval: ArrayLike | None = None,
    dense_output: bool = False,
    events: Function | Sequence[Function] | None = None,
    vectorized: bool = False,
    args: Sequence[Any] | None = None,
    **options: Any,
) -> Any:
    """Solves y' = fun(t, y, *args) as `scipy.integrate.solve_ivp` does, on compiled code.

    A copy of `fun` is called with traced values, once for each of its paths. One that cannot be
    traced is left to SciPy, with a warning. SciPy's names of methods all mean "auto". Without
    `rtol` and `atol`, the result is checked to about 1e-6 of each state's size.
    """
    start, end = map(float, t_span)  # type: ignore[arg-type]
    y = initial_states(y0)
    if args is not None and type(args) is not tuple:
        if not np.iterable(args):
            raise TypeError(f"Supplied 'args' cannot be unpacked. Write args=({args},)")
        args = tuple(args)
    times = None if t_eval is None else _checked_times(t_eval, start, end)
    rules = None if events is None else _rules(events)
    notes: list[str] = []
    result = None
    try:
        if len(y):
            result = solve_traced(
                fun, (start, end), y, times, args or (), options, notes,
                _own_method(method), bool(dense_output), rules, vectorized,
            )  # fmt: skip
            if options and (unknown := options.keys() - OPTIONS - NOT_NEEDED):
                notes += [f"solve_ivp has no option {name!r}" for name in sorted(unknown)]
    except UntraceableError as error:
        notes = []
        warn([handed_over(error)])
    if result is None:
        from scipy import integrate

        if isinstance(method, str) and method not in SCIPY_METHODS:
            method = NEAREST_IN_SCIPY.get(method, "RK45")
        result = integrate.solve_ivp(
            fun, t_span, y0, method, t_eval, dense_output, events, vectorized, args, **options
        )
    elif not len(result["t"]):
        result.update(t=[], y=[])  # As SciPy has them.
    if not result["success"]:
        notes.append(f"the solve failed: {result['message']}")
    if notes:
        warn(notes)
    return result
