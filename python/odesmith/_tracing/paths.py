"""Follows every path through a function, and joins their results."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from odesmith import _core
from odesmith._tracing.sandbox import Sandbox, Slot
from odesmith._tracing.scalars import Complex, Traced, UntraceableError, choose, either

Result = TypeVar("Result")
Values = list[Any]

MAX_PATHS = 64
INDEPENDENT = 6  # So many independent branches give that many paths.
MAX_HINTS = 1000
SCALARS = frozenset((Traced, Complex, float, int, np.float64))

_needs_eager: set[int] = set()  # Only a hint, which spares the first attempt.


@lru_cache(maxsize=16)
def leaves(count: int) -> Values:
    """The time, and then so many states. The list must not be changed."""
    return [_core.leaf(k) for k in range(count + 1)]


def flat(values: Any) -> Values:
    if isinstance(values, np.ndarray):
        values = values.ravel().tolist()
    elif not isinstance(values, list | tuple):
        return [values]
    if SCALARS.issuperset(map(type, values)):
        return list(values)
    return [leaf for value in values for leaf in flat(value)]


class _Refused(Exception):
    """No path can be traced."""


class Tracer:
    """One attempt at some functions, which share a sandbox."""

    def __init__(self, sandbox: Sandbox, is_eager: bool) -> None:
        self._is_eager = is_eager
        self._sandbox = sandbox
        self.admit = sandbox.admit
        self.forbidden: Any = 0  # Where a path fails that could not be traced.
        self.scratch: set[Slot] = set()  # What each call writes before it reads it.
        self._may_write = True
        self._paths = 0
        self._reason = ""

    def explore(self, call: Callable[[], Values]) -> Values:
        """Only the first function may write outside itself, since the others could read it."""
        self._paths = 0
        values, forbidden = self._join(call, [])
        if values is None:
            raise _Refused(self._reason)
        if type(forbidden) is Traced:
            is_first = type(self.forbidden) is not Traced
            self.forbidden = forbidden if is_first else either(self.forbidden, forbidden)
        self._may_write = False
        return values

    def _join(self, call: Callable[[], Values], plan: list[bool]) -> tuple[Values | None, Any]:
        values, forbidden, conditions = self._follow(call, plan)
        if not plan and len(conditions) > INDEPENDENT:
            turned = [True] * (len(conditions) - INDEPENDENT - 1) + [False]
            later = self._follow(call, turned)[2][len(turned) :]
            if len(later) >= INDEPENDENT:
                raise _Refused("it has too many branches")
        for depth in range(len(conditions) - 1, len(plan) - 1, -1):
            others, theirs = self._join(call, [*plan, *[True] * (depth - len(plan)), False])
            test = conditions[depth]
            forbidden = choose(test, forbidden, theirs)
            if values is None or others is None:
                values = others if values is None else values
            else:
                values = [choose(test, a, b) for a, b in zip(values, others, strict=True)]
        return values, forbidden

    def _follow(
        self, call: Callable[[], Values], plan: list[bool]
    ) -> tuple[Values | None, Any, Values]:
        self._paths += 1
        if self._paths > MAX_PATHS:
            raise _Refused("it has too many branches")
        _core.begin_path(plan)
        reason = ""
        try:
            values = call()
        except UntraceableError as error:
            reason = str(error)
        except _core.TooLarge:
            raise
        except Exception as error:
            if not self._is_eager:
                raise
            reason = f"it raises {type(error).__name__} on traced values"
        conditions, forbidden, refusal = _core.end_path()
        if not self._is_quiet(not (refusal or reason)):
            return self._follow(call, plan)
        if refusal or reason:
            self._reason = self._reason or refusal or reason
            return None, 1, conditions
        return values, forbidden, conditions

    def _is_quiet(self, is_whole: bool) -> bool:
        """False where the first path has written something, and must show that it reads none."""
        writes = self._sandbox.writes()
        if not writes:
            return True
        is_new = self._may_write and self._paths == 1
        if is_new:
            self.scratch = writes
        elif writes != self.scratch or (is_whole and self._misses_scratch()):
            raise _Refused("it keeps values from one call to the next")
        self._sandbox.spoil(writes)
        return not is_new

    def _misses_scratch(self) -> bool:
        if self._may_write:
            return self._sandbox.any_spoilt(self.scratch)
        return not all(self._sandbox.any_spoilt({slot}) for slot in self.scratch)


def trace(
    code: int,
    states: int,
    max_bulk: int,
    samples_time: bool,
    record: Callable[[Tracer], Result],
) -> Result:
    """Calls `record`. If that fails, it is called again with all arrays ready for traced values."""
    for is_eager in (True,) if code in _needs_eager else (False, True):
        _core.begin_trace(states, max_bulk, samples_time, is_eager)
        sandbox = Sandbox(is_eager)
        try:
            result = record(Tracer(sandbox, is_eager))
        except (_Refused, _core.TooLarge, UntraceableError) as error:
            raise UntraceableError(str(error)) from None
        except Exception as error:
            if is_eager:
                raise UntraceableError(_core.end_path()[2] or str(error)) from error
        else:
            break
        finally:
            sandbox.close()
    if is_eager and code not in _needs_eager:
        if len(_needs_eager) == MAX_HINTS:
            _needs_eager.clear()
        _needs_eager.add(code)
    return result
