"""NumPy and `math` for traced values, where the real ones need plain numbers."""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from odesmith import _core

Function = Callable[..., Any]


def _elementwise(name: str, real: Function) -> Function:
    def one(*values: Any) -> Any:
        is_traced = any(isinstance(value, _core.Traced) for value in values)
        return _core.apply(name, *values) if is_traced else real(*values)

    return lambda *values: np.frompyfunc(one, len(values), 1)(*values)


def _filled(shape: Any, value: Any, dtype: Any = float) -> Any:
    """An array of floats must be able to take traced values."""
    return np.full(shape, value, dtype=object if dtype in (float, np.float64) else dtype)


def _array(real: Function, values: Any, dtype: Any = None) -> Any:
    array = real(values) if dtype in (None, float, np.float64) else real(values, dtype)
    return (
        array.astype(object) if array.dtype == float or (dtype and array.dtype != dtype) else array
    )


def _replacements() -> dict[int, Function]:
    """Each stand-in is found by the identity of the real function."""
    same = "sqrt cbrt exp expm1 log log1p log2 log10 sin cos tan sinh cosh tanh floor ceil".split()
    same += ["hypot", "erf", "erfc", "gamma", "lgamma"]
    table: dict[Any, Function] = {}
    for name in [*same, "asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh"]:
        numpy_name = name if name in same else "arc" + name[1:]
        for real in (getattr(math, name, None), getattr(np, numpy_name, None)):
            if real is not None:
                table[real] = _elementwise(name, real)
    low, high = _elementwise("min", np.minimum), _elementwise("max", np.maximum)
    table |= {
        math.fabs: abs,
        math.pow: pow,
        np.sign: _elementwise("sign", np.sign),
        np.minimum: low,
        np.maximum: high,
        np.clip: lambda x, lower, upper: low(high(x, lower), upper),
        np.where: _elementwise("if", lambda test, a, b: a if test else b),
        np.zeros: lambda shape, dtype=float: _filled(shape, 0.0, dtype),
        np.empty: lambda shape, dtype=float: _filled(shape, 0.0, dtype),
        np.ones: lambda shape, dtype=float: _filled(shape, 1.0, dtype),
        np.array: partial(_array, np.array),
        np.asarray: partial(_array, np.asarray),
    }
    return {id(real): stand_in for real, stand_in in table.items()}


STAND_INS = _replacements()
SPECIAL = {"erf": "erf", "erfc": "erfc", "gamma": "gamma", "gammaln": "lgamma", "cbrt": "cbrt"}


def _stand_in(real: Any) -> Any:
    """SciPy's functions are known by their names, so that it need not be imported."""
    if id(real) in STAND_INS:
        return STAND_INS[id(real)]
    if isinstance(real, np.ufunc) and real.__name__ in SPECIAL:
        return _elementwise(SPECIAL[real.__name__], real)
    if isinstance(real, ModuleType) and real.__name__ in (
        "numpy",
        "math",
        "scipy",
        "scipy.special",
    ):
        return _Module(real)
    return real


class _Module:
    def __init__(self, real: ModuleType) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return _stand_in(getattr(self._real, name))


def with_stand_ins(function: Function) -> Function:
    """A copy that sees the stand-ins, as do the functions of its own module that it calls."""
    if not isinstance(function, FunctionType):
        return function
    own = function.__globals__
    names: dict[str, Any] = {"__builtins__": builtins}

    def copy(original: FunctionType) -> Function:
        result = FunctionType(
            original.__code__, names, None, original.__defaults__, original.__closure__
        )
        result.__kwdefaults__ = original.__kwdefaults__
        return result

    def adopt(code: Any) -> None:
        for name in code.co_names:
            if name in names or name not in own:
                continue
            value = names[name] = own[name]
            if isinstance(value, FunctionType) and value.__globals__ is own:
                names[name] = copy(value)
                adopt(value.__code__)
            else:
                names[name] = _stand_in(value)
        for constant in code.co_consts:
            if hasattr(constant, "co_names"):
                adopt(constant)

    adopt(function.__code__)
    return copy(function)
