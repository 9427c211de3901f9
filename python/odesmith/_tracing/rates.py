"""A right-hand side with its events, as SciPy calls them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from operator import is_
from typing import Any

import numpy as np

from odesmith import _core
from odesmith._tracing.arrays import TRACED, symbolic
from odesmith._tracing.paths import Tracer, Values, flat, leaves, trace
from odesmith._tracing.scalars import Complex, Function, UntraceableError, refuse

Event = tuple[Function, int, int]  # With its direction, and the count that ends the run.

# On an array of so many entries, and so many more for each state, NumPy's loops are faster.
BASE_BULK, BULK_PER_STATE = 5000, 40
OFF_THE_BREAK = 1e-7  # Of the span. A table's value at a break is a matter of convention.


def code_of(function: Any) -> int:
    """A number that tells functions apart, and that closures of one definition share."""
    while hasattr(function, "func"):
        function = function.func
    return id(getattr(function, "__code__", None) or type(function))


@lru_cache(maxsize=16)
def _states(n: int, is_complex: bool) -> tuple[Any, Values]:
    parts = leaves(2 * n if is_complex else n)[1:]
    states = list(map(Complex, parts[::2], parts[1::2])) if is_complex else parts
    return symbolic(states), states


class Rates:
    """`problem` is the traced function, and `start` the real numbers that it starts from."""

    def __init__(
        self,
        fun: Function,
        y0: Any,
        args: Sequence[Any],
        events: Sequence[Event],
        vectorized: bool,
        runs_backwards: bool,
    ) -> None:
        self._fun, self._args, self._events, self._vectorized = fun, args, events, vectorized
        self._runs_backwards = runs_backwards
        self._is_complex = y0.dtype.kind == "c"
        self._n = len(y0)
        self._held: Sequence[int] = ()
        self._code = code_of(fun)
        self.start: list[float] = (y0.view(float) if self._is_complex else y0).tolist()
        count = len(self.start)
        self.problem = trace(
            self._code, count, BASE_BULK + BULK_PER_STATE * count, True, self._record
        )
        self.is_new = not self.problem.is_checked(self._code)

    def _record(self, tracer: Tracer) -> _core.TracedProblem:
        n, time = self._n, leaves(0)[0]
        array, states = _states(n, self._is_complex)
        fun, args = tracer.admit(self._fun), [tracer.admit(one) for one in self._args]
        fixed: list[dict[int, Any]] = []

        def rates() -> Values:
            y = array.copy()
            values = flat(fun(time, y[:, None] if self._vectorized else y, *args))
            if len(values) != n:
                refuse("it does not return one number for each state")
            after = y.tolist()
            is_kept = all(map(is_, after, states))
            fixed.append(
                {} if is_kept else {i: x for i, x in enumerate(after) if x is not states[i]}
            )
            return values

        def value_of(event: Function) -> Values:
            y = array.copy()
            values = flat(event(time, y, *args))
            if len(values) != 1 or not all(map(is_, y.tolist(), states)):
                refuse("an event function changes the states, or gives no single number")
            return values

        results = tracer.explore(rates)
        if any(fixed):
            self._hold(fixed, results)
        if self._is_complex:
            results = [part for value in results for part in (value.real, value.imag)]
        events = []
        for event, direction, terminal in self._events:
            own = tracer.admit(event)
            events.append((tracer.explore(lambda: value_of(own))[0], direction, terminal))  # noqa: B023
        self._has_scratch = bool(tracer.scratch)
        return _core.finish_trace(results, events, tracer.forbidden, self._runs_backwards)

    def _hold(self, fixed: list[dict[int, Any]], results: Values) -> None:
        """A number that every call writes into a state, as at a boundary, keeps it there."""
        varies = any(type(value) in TRACED for one in fixed for value in one.values())
        if varies or self._is_complex or any(one != fixed[0] for one in fixed):
            refuse("it writes varying values into the states")
        for i, value in fixed[0].items():
            self.start[i], results[i] = float(value), 0
        self._held = list(fixed[0])

    def _call(self, t: float, y: list[float]) -> list[float]:
        """The real rates, and then the real event functions."""
        time, point = np.float64(t), np.array(y).view(complex if self._is_complex else float)
        try:
            own = point[:, None].copy() if self._vectorized else point.copy()
            rates = np.array(self._fun(time, own, *self._args)).reshape(self._n)
            values: list[float] = (
                rates.astype(point.dtype, casting="same_kind").view(float).tolist()
            )
            for event, _, _ in self._events:
                values.append(float(np.asarray(event(time, point.copy(), *self._args)).item()))
        except Exception as error:
            raise UntraceableError(f"it raises {type(error).__name__}") from error
        for i in self._held:
            values[i] = 0
        return values

    def check(self, t: float, y: list[float], towards: float) -> None:
        """A function that the stand-ins have misread is found out here."""
        if math.isfinite(towards):
            t += OFF_THE_BREAK * (towards - t)
        if not self.problem.gives(self._call(t, y), t, y):
            refuse("its results do not follow from its arguments alone")

    def conclude(self, start: float, t: Any, rows: Any) -> None:
        if self.is_new and len(t):
            for row in {len(t) // 2, len(t) - 1}:
                self.check(t.item(row), rows[row].tolist(), start)
            self.problem.set_checked(self._code)
        # SciPy's last call, too, would leave its values in the function's scratch space.
        if self._has_scratch and len(t):
            self._call(t.item(-1), rows[-1].tolist())
