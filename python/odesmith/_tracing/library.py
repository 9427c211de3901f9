"""Stand-ins for NumPy and SciPy, and the table of all stand-ins. None has a side effect."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

import numpy as np

from odesmith._dense import DenseSolution
from odesmith._tracing import arrays, linear, scalars, tables
from odesmith._tracing.arrays import TRACED, elementwise, fresh, holds_objects, plain, symbolic
from odesmith._tracing.scalars import Complex, Function, refuse
from odesmith._tracing.standard import opaque, stand_ins
from odesmith._tracing.ufuncs import Ufunc

NUMERICAL = ("numpy", "math", "cmath", "scipy")
PURE_IN_SCIPY = {"special", "linalg", "constants", "sparse", "interpolate", "integrate"}
PURE = {"operator", "_operator", "itertools", "functools", "_functools", "numbers", "typing"}
IMPURE_IN_NUMPY = ("save", "load", "fromfile", "genfromtxt", "memmap", "seterr", "set_")


def _array(values: Any, dtype: Any = None, copy: Any = True, ndmin: int = 0) -> Any:
    if dtype is not None and np.dtype(dtype).char not in "OdD":
        return symbolic(values).astype(dtype)
    return (np.array if copy else np.asarray)(values, dtype=object)[(None,) * _more(values, ndmin)]


def _more(values: Any, ndmin: int) -> int:
    return ndmin and max(0, ndmin - np.ndim(values))


def _select(conditions: Any, choices: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(conditions, choices, strict=True))):
        default = arrays.where(condition, choice, default)
    return default


def _is_complex(x: Any) -> bool:
    return any(isinstance(item, Complex | complex) for item in symbolic(x).flat)


# For traced arguments. NumPy's other functions work on arrays of objects as they are.
SPECIAL: dict[str, Function] = {
    "array": _array,
    "asarray": lambda values, dtype=None: _array(values, dtype, False),
    "where": arrays.where,
    "select": _select,
    "clip": arrays.clip,
    "real": arrays.real,
    "imag": arrays.imag,
    "angle": elementwise(lambda z: scalars.atan2(z.imag, z.real), 1),
    "iscomplexobj": _is_complex,
    "isrealobj": lambda x: not _is_complex(x),
    "isscalar": lambda x: type(x) in TRACED,
    "round": lambda x, decimals=0: elementwise(lambda one: round(one, decimals), 1)(x),
    "count_nonzero": lambda x, axis=None: (symbolic(x) != 0).astype(float).sum(axis),
    "isclose": lambda a, b, rtol=1e-5, atol=1e-8: abs(symbolic(a) - b) <= atol + rtol * abs(b),
    "interp": tables.interp,
    "searchsorted": tables.searchsorted,
    "dot": linear.dot,
    "norm": linear.norm,
    "solve": linear.solve,
    "inv": linear.inv,
    "det": linear.det,
    "vdot": lambda a, b: linear.dot(symbolic(a).ravel().conj(), np.ravel(b)),
    "var": linear.variance,
    "std": linear.deviation,
    "gradient": linear.gradient,
}
METHODS = {"sum": "sum", "mean": "mean", "any": "any", "all": "all"}
METHODS |= {"max": "max", "amax": "max", "min": "min", "amin": "min"}
# These treat a NaN or a complex number among objects otherwise than among numbers.
UNSOUND = ("nan", "real_if_close", "iscomplex", "isreal")


def _function(real: Function) -> Function:
    name = getattr(real, "__name__", "")
    special = SPECIAL.get(name)
    if name in METHODS:
        special = lambda x, *rest, **options: getattr(symbolic(x), METHODS[name])(*rest, **options)  # noqa: E731

    def call(*values: Any, **options: Any) -> Any:
        if not holds_objects(values) and not (options and holds_objects(list(options.values()))):
            return made(real(*values, **options))
        try:
            if special is not None:
                return fresh(special(*values, **options))
            if name.startswith(UNSOUND) or not real.__module__.startswith("numpy"):
                refuse(f"it calls {name}, which odesmith lacks")
            return fresh(real(*values, **options))
        except (TypeError, AttributeError, scalars.UntraceableError):
            values, options = plain(values), {key: plain(one) for key, one in options.items()}
            if holds_objects([values, *options.values()]):
                raise
        return made(real(*values, **options))

    return call


def made(value: Any) -> Any:
    """The stand-in for an interpolator, a sparse matrix or a new array; else the value itself."""
    module = type(value).__module__
    if module.startswith("scipy.sparse"):
        return linear.Sparse(value)
    is_solution = isinstance(value, DenseSolution) or type(value).__name__ == "OdeSolution"
    if is_solution or module.startswith("scipy.interpolate"):
        return tables.Interpolator(value)
    return fresh(value)


# Each is found by the identity of what it stands for, which is kept alive beside it.
STAND_INS: dict[int, tuple[Any, Any]] = {id(key): (key, one) for key, one in stand_ins().items()}


class _Brackets:
    """As `np.r_`, which makes an array of what stands in its brackets."""

    def __init__(self, real: Any) -> None:
        self._real = real

    def __getitem__(self, key: Any) -> Any:
        return fresh(self._real[key])


STAND_INS |= {id(real): (real, _Brackets(real)) for real in (np.r_, np.c_, np.mgrid)}


class _Module:
    def __init__(self, real: ModuleType) -> None:
        self.__real = real

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.__real, name)
        found = stand_in(value)
        if found is None:
            is_inert = not callable(value) or isinstance(value, type)
            found = value if is_inert and _is_pure(self.__real.__name__) else opaque(name)
        setattr(self, name, found)
        return found


def _is_pure(module: str) -> bool:
    package, _, rest = module.partition(".")
    if package == "scipy":
        return rest.partition(".")[0] in PURE_IN_SCIPY
    return package in NUMERICAL and not rest.startswith(("random", "testing", "ctypeslib"))


def _new_stand_in(value: Any) -> Any:
    if isinstance(value, ModuleType):
        return _Module(value) if value.__name__.partition(".")[0] in NUMERICAL else None
    if isinstance(value, np.ufunc):
        return None if "vectorized" in value.__name__ else Ufunc(value)
    module, name = getattr(value, "__module__", None), getattr(value, "__name__", None)
    if not (isinstance(module, str) and isinstance(name, str)):
        return None
    if getattr(sys.modules.get(module), name, None) is not value:
        return None
    if module in PURE or (module == "builtins" and name not in ("super", "__import__")):
        return value
    if module.partition(".")[0] not in NUMERICAL:
        return None
    if not _is_pure(module) or name.startswith(IMPURE_IN_NUMPY):
        return opaque(name)
    return value if isinstance(value, type) and module.startswith("numpy") else _function(value)


def stand_in(value: Any) -> Any:
    """For a module, a function or a class of those libraries. For anything else it is None."""
    if (known := STAND_INS.get(id(value))) is not None:
        return known[1]
    if (found := _new_stand_in(value)) is not None:
        STAND_INS[id(value)] = value, found
    return found
