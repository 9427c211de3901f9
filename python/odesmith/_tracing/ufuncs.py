"""NumPy's and SciPy's elementwise functions on traced values."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from odesmith._tracing import arrays, scalars
from odesmith._tracing.arrays import TRACED, elementwise, fresh, holds_objects, plain, symbolic
from odesmith._tracing.scalars import Complex, Function, Traced, choose, refuse, traced_or


def _exp(x: Any) -> Any:
    return x.exp() if type(x) is Complex else scalars.exp(x)


def _scalar_functions() -> dict[str, Function]:
    """By the names of NumPy's and SciPy's ufuncs."""
    table: dict[str, Function] = {}
    for name in "sqrt cbrt expm1 log log1p log2 log10 sin cos tan sinh cosh tanh sign".split():
        table[name] = traced_or(name, getattr(np, name))
    for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
        table["arc" + name] = traced_or("a" + name, getattr(np, "arc" + name))
    for name, own in {"erf": "erf", "erfc": "erfc", "gamma": "gamma", "gammaln": "lgamma"}.items():
        table[name] = traced_or(own, getattr(math, own))
    for name in ("add", "sub", "mul", "truediv", "pow", "neg", "pos", "abs", "mod", "floordiv"):
        long = {"sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power"}
        long |= {"neg": "negative", "pos": "positive", "abs": "absolute", "mod": "remainder"}
        table[(long | {"floordiv": "floor_divide"}).get(name, name)] = getattr(operator, name)
    log, log1p = table["log"], table["log1p"]
    return table | {
        "exp": _exp,
        "floor": scalars.floor,
        "ceil": scalars.ceil,
        "trunc": scalars.trunc,
        "rint": scalars.rint,
        "hypot": scalars.hypot,
        "arctan2": scalars.atan2,
        "minimum": scalars.minimum,
        "maximum": scalars.maximum,
        "fabs": abs,
        "float_power": operator.pow,
        "conjugate": lambda x: x.conjugate(),
        "square": lambda x: x * x,
        "reciprocal": lambda x: 1 / x,
        "exp2": lambda x: 2.0**x,
        "exp10": lambda x: 10.0**x,
        "fmod": lambda a, b: a - b * scalars.trunc(a / b),
        "copysign": lambda a, b: choose(b < 0, -abs(a), abs(a)),
        "heaviside": lambda x, middle: choose(x < 0, 0.0, choose(x > 0, 1.0, middle)),
        "logaddexp": lambda a, b: scalars.maximum(a, b) + log1p(_exp(-abs(a - b))),
        "expit": lambda x: 1 / (1 + _exp(scalars.minimum(-x, 300.0))),  # Its slope stays finite.
        "logit": lambda x: log(x / (1 - x)),
        "ndtr": lambda x: table["erfc"](-x / math.sqrt(2)) / 2,
        "xlogy": lambda x, y: choose(x == 0, 0.0, x * log(y)),
        **dict.fromkeys(("radians", "deg2rad"), lambda x: x * (math.pi / 180)),
        **dict.fromkeys(("degrees", "rad2deg"), lambda x: x * (180 / math.pi)),
    }


def _tests() -> dict[str, Function]:
    table = {"less": operator.lt, "less_equal": operator.le, "equal": operator.eq}
    table |= {"greater": operator.gt, "greater_equal": operator.ge, "not_equal": operator.ne}
    return table | {
        "logical_and": scalars.both,
        "logical_or": scalars.either,
        "logical_not": scalars.negation,
        # A run ends with a warning where a value is no longer finite.
        "isnan": lambda x: type(x) not in TRACED and np.isnan(x),
        "isinf": lambda x: type(x) not in TRACED and np.isinf(x),
        "isfinite": lambda x: type(x) in TRACED or np.isfinite(x),
    }


SCALAR, TESTS = _scalar_functions(), _tests()


class Ufunc:
    def __init__(self, real: np.ufunc) -> None:
        name = real.__name__
        lacking = lambda *_: refuse(f"it calls {name}, which odesmith lacks")  # noqa: E731
        self._real, self._scalar = real, SCALAR.get(name) or TESTS.get(name) or lacking
        self._each = (
            arrays.matmul
            if real is np.matmul
            else elementwise(self._scalar, real.nin, name in TESTS)
        )

    def __call__(self, *values: Any, out: Any = None, where: Any = True) -> Any:
        if out is None and len(values) == self._real.nin and type(values[0]) is Traced:
            return self._each(*values) if len(values) > 1 else self._scalar(*values)
        if len(values) > self._real.nin:
            *values, out = values  # type: ignore[assignment]
        numbers = plain(values)
        result = self._each(*values) if holds_objects(numbers) else fresh(self._real(*numbers))
        if out is None:
            return result
        out[...] = result if where is True else arrays.where(where, result, out)
        return out

    def outer(self, a: Any, b: Any) -> Any:
        return self(np.reshape(a, np.shape(a) + (1,) * np.ndim(b)), b)

    def reduce(self, array: Any, axis: Any = 0) -> Any:
        if self._real is np.add:
            return symbolic(array).sum(axis)
        return arrays.fold(self._scalar, array, axis)

    def at(self, array: Any, indices: Any, values: Any) -> None:
        self._real.at(array, indices, symbolic(values) if holds_objects(array) else values)
