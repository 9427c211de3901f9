"""Stand-ins for the built-in functions and `math`."""

from __future__ import annotations

import builtins
import cmath
import math
import operator
from functools import reduce
from typing import Any

import numpy as np

from odesmith._tracing import arrays, scalars
from odesmith._tracing.arrays import TRACED, holds_objects
from odesmith._tracing.scalars import Complex, Function, Traced, refuse
from odesmith._tracing.ufuncs import SCALAR, TESTS

IMPURE_BUILTINS = "open input exec eval compile globals breakpoint id hash help exit quit".split()


def opaque(name: str) -> Function:
    """What may have a side effect, or a state of its own, is never called."""
    return lambda *_, **__: refuse(
        f"it calls {name}, which may not follow from its arguments alone"
    )


class _Conversion(type):
    """Stands for a type of number: in calls, as a `dtype`, and in `isinstance`."""

    real: type
    convert: Function

    def __call__(cls, *values: Any) -> Any:
        if len(values) == 1 and type(values[0]) is arrays.Symbolic:
            values = (values[0].item(),)
        return cls.convert(*values) if holds_objects(values) else cls.real(*values)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, cls.real)

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls.real, name)


def _conversion(real: type, convert: Function, dtype: type = object) -> type:
    return _Conversion(
        real.__name__, (), {"real": real, "convert": convert, "dtype": np.dtype(dtype)}
    )


def _isinstance(value: Any, kinds: Any) -> bool:
    stands_for = {Traced: np.float64(), Complex: np.complex128()}
    return isinstance(stands_for.get(type(value), value), kinds)


def _extreme(real: Function, pair: Function) -> Function:
    def call(*values: Any, **options: Any) -> Any:
        items = values if len(values) > 1 else list(*values)
        is_traced = not options and Traced in map(type, items)
        return reduce(pair, items) if is_traced else real(items, **options)

    return call


def _print(*values: Any, file: Any = None, **options: Any) -> None:
    if file is not None:
        refuse("it writes to a file")


def _from_math(real: Function, traced: Function) -> Function:
    def call(*values: Any) -> Any:
        for value in values:
            if type(value) in TRACED or type(value) is arrays.Symbolic:
                return traced(*(x.item() if type(x) is arrays.Symbolic else x for x in values))
        return real(*values)

    return call


def stand_ins() -> dict[Any, Any]:
    real_number = _conversion(float, lambda x: x + 0 if x.is_condition else x)
    table: dict[Any, Any] = {
        float: real_number,
        np.float64: _conversion(np.float64, lambda x: real_number(x)),
        int: _conversion(int, scalars.trunc, int),
        complex: _conversion(complex, lambda a, b=0: a + 1j * b),
        np.complex128: _conversion(np.complex128, lambda a: a + 0j),
        min: _extreme(min, scalars.minimum),
        max: _extreme(max, scalars.maximum),
        isinstance: _isinstance,
        print: _print,
        cmath.exp: _from_math(cmath.exp, SCALAR["exp"]),
        math.fsum: sum,
        math.prod: math.prod,
    }
    known = SCALAR | TESTS
    known |= {"lgamma": known["gammaln"], "pow": operator.pow}
    known |= {"a" + name[3:]: one for name, one in known.items() if name.startswith("arc")}
    known["hypot"] = lambda *values: reduce(scalars.hypot, values, 0.0)
    known["log"] = lambda x, *base: SCALAR["log"](x) / (SCALAR["log"](*base) if base else 1)
    for name in known.keys() & vars(math).keys() - {"remainder"}:
        table[getattr(math, name)] = _from_math(getattr(math, name), known[name])
    return table | {getattr(builtins, name, name): opaque(name) for name in IMPURE_BUILTINS}
