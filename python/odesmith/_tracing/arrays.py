"""Arrays that may hold traced values."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from odesmith import _core
from odesmith._tracing import scalars
from odesmith._tracing.scalars import Complex, Function, Traced, choose, forbid

TRACED = frozenset((Traced, Complex))
ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "^": "pow"}
COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
_get_item, _set_item = np.ndarray.__getitem__, np.ndarray.__setitem__


def symbolic(value: Any) -> Any:
    return np.asarray(value, dtype=object).view(Symbolic)


def holds_objects(value: Any) -> bool:
    """Whether the value is traced, or is an array or a list that may hold such values."""
    kind = type(value)
    if kind is list or kind is tuple:
        return any(map(holds_objects, value))
    return kind in TRACED or (isinstance(value, np.ndarray) and value.dtype.hasobject)


def plain(value: Any) -> Any:
    """An array with no traced value in it as one of numbers. Anything else stays as it is."""
    if type(value) is list or type(value) is tuple:
        return type(value)(map(plain, value))
    if not (isinstance(value, np.ndarray) and value.dtype.hasobject):
        return value
    kinds = set(map(type, value.ravel().tolist()))
    if kinds & TRACED:
        return value
    is_complex = any(issubclass(kind, complex) for kind in kinds)
    return np.array(value, dtype=complex if is_complex else float)


def fresh(value: Any) -> Any:
    """What a function of NumPy has made. In an eager attempt, its arrays take traced values."""
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return value.view(Symbolic) if value.ndim else _get_item(value, ())
        if type(value) is np.ndarray and _core.is_eager() and value.ndim:
            return symbolic(value) if value.dtype.char in "dD" else value.view(Table)
    elif type(value) is tuple:
        return tuple(map(fresh, value))
    return value


def elementwise(function: Function, count: int, gives_truth: bool = False) -> Function:
    each = np.frompyfunc(function, count, 1)

    def apply(*values: Any) -> Any:
        if not any(isinstance(value, np.ndarray | list | tuple) for value in values):
            return function(*values)
        _core.require_room(max(getattr(value, "size", 0) for value in values))
        result = fresh(each(*[np.asarray(value, dtype=object) for value in values]))
        if gives_truth and type(result) is Symbolic and plain(result) is not result:
            return np.array(result, dtype=bool)
        return result

    return apply


where = elementwise(choose, 3)
minimum, maximum = elementwise(scalars.minimum, 2), elementwise(scalars.maximum, 2)
real, imag = (elementwise(operator.attrgetter(part), 1) for part in ("real", "imag"))
_truncated = elementwise(scalars.trunc, 1)


def clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for bound, limit, unbounded in (
        (min if a_min is None else a_min, maximum, -np.inf),
        (max if a_max is None else a_max, minimum, np.inf),
    ):
        if bound is not None and not (type(bound) is float and bound == unbounded):
            x = limit(x, bound)
    return x


def fold(function: Function, array: Any, axis: Any = None, keepdims: bool = False) -> Any:
    each = np.frompyfunc(function, 2, 1, identity=None)
    return fresh(each.reduce(np.asarray(array, dtype=object), axis=axis, keepdims=keepdims))


def look_up(x: Any, breaks: Any, values: Any) -> Any:
    """The row of `values` that holds between the two breaks around the traced `x`."""
    values = np.asarray(plain(values), dtype=float)
    breaks = np.ascontiguousarray(breaks, dtype=float)
    columns = np.ascontiguousarray(values.reshape(len(values), -1).T)
    found = [_core.look_up(x, breaks, column) for column in columns]
    return found[0] if values.ndim == 1 else symbolic(found).reshape(values.shape[1:])


def item_at(sequence: Any, index: Any) -> Any:
    last = len(sequence) - 1
    forbid((index < 0) | (index > last), "its index leaves a table")
    return look_up(index, np.arange(last) + 0.5, sequence)


def _decided(key: Any) -> Any:
    """Each traced entry of a mask is a branch."""
    if type(key) is tuple:
        return tuple(map(_decided, key))
    if type(key) is not Symbolic:
        return key
    if not all(x.is_condition if type(x) is Traced else x in (0, 1) for x in key.flat):
        scalars.refuse("it indexes with an array of varying values")
    return np.array(key, dtype=bool)


def _indexed(array: Any, key: Any) -> Any:
    keys = key if type(key) is tuple else (key,)
    for axis, index in enumerate(keys):
        if type(index) is Traced and all(isinstance(one, slice | int) for one in keys[:axis]):
            rest = (*keys[:axis], *keys[axis + 1 :])
            return item_at(np.moveaxis(array, axis, 0)[(slice(None), *rest)], index)
    return _get_item(array, _decided(key))


def product(matrix: Any, vector: Any) -> Any:
    """Of a real matrix, dense or in compressed rows, and a vector of real values."""
    if isinstance(matrix, np.ndarray):
        _core.require_room(int(np.count_nonzero(matrix)))
        rows, columns = np.nonzero(matrix)
        starts, entries = np.searchsorted(rows, np.arange(len(matrix) + 1)), matrix[rows, columns]
    else:
        starts, columns, entries = matrix.indptr, matrix.indices, matrix.data
    starts, columns = (np.ascontiguousarray(one, dtype=np.int64) for one in (starts, columns))
    entries = np.ascontiguousarray(entries, dtype=float)
    return symbolic(_core.product(starts, columns, entries, vector.tolist()))


def matmul(a: Any, b: Any) -> Any:
    a, b = np.asanyarray(a), np.asanyarray(b)
    matrix, vector = (a, b) if b.ndim == 1 else (b.T, a)
    is_large = matrix.ndim == 2 and vector.shape == matrix.shape[1:] and matrix.size > 64
    if is_large and Complex not in map(type, vector.tolist()):
        matrix = plain(matrix)
        if matrix.dtype.kind in "fiub" and vector.dtype.hasobject:
            return product(np.asarray(matrix), vector)
    _core.require_room(a.size * b.size // max(a.shape[-1], 1))
    return fresh(np.matmul(np.asarray(a, dtype=object), np.asarray(b, dtype=object)))


class Table(np.ndarray[Any, Any]):
    """An array that a traced value can index."""

    def __getitem__(self, key: Any) -> Any:
        return _get_item(self, key) if type(key) in (int, slice) else _indexed(self, key)


class Symbolic(Table):
    """An array of objects, which are traced values and numbers. NumPy does its arithmetic."""

    real = property(real)  # type: ignore[assignment]
    imag = property(imag)  # type: ignore[assignment]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        _core.require_room(array.size)
        return array.view(Symbolic) if array.ndim else _get_item(array, ())

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist()) if self.ndim == 1 else super().__iter__()

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(key) is Symbolic and key.shape == self.shape and np.ndim(value) == 0:
            key, value = ..., where(key, value, self)
        elif type(key) is int and self.ndim == 1 and isinstance(value, np.ndarray):
            value = value.item()
        _set_item(self, _decided(key), value)

    def astype(self, dtype: Any, *rest: Any, **options: Any) -> Any:
        wanted = np.dtype(dtype)
        if wanted.char in "OdD":
            return self + 0
        if (numbers := plain(self)) is not self:
            return numbers.astype(wanted)
        if wanted.kind not in "ib":
            scalars.refuse(f"it converts values to {wanted}")
        return _truncated(self) if wanted.kind == "i" else self != 0

    def sum(self, axis: Any = None, keepdims: bool = False, **options: Any) -> Any:  # type: ignore[override]
        _no_options(options)
        # From a start of 0, conditions are counted and not joined by "or".
        return np.add.reduce(self, axis, keepdims=keepdims, initial=0)  # type: ignore[call-overload]

    def mean(self, axis: Any = None, keepdims: bool = False, **options: Any) -> Any:  # type: ignore[override]
        total = self.sum(axis, keepdims, **options)
        return total / (self.size // np.size(total))


def _no_options(options: dict[str, Any]) -> None:
    if any(value is not None for value in options.values()):
        scalars.refuse(f"it gives NumPy the options {', '.join(options)}")


def _reduction(function: Function, start: Any = None) -> Function:
    def method(array: Any, axis: Any = None, keepdims: bool = False, **options: Any) -> Any:
        _no_options(options)
        result = fold(function, array, axis, keepdims)
        return result if start is None else elementwise(function, 2)(result, start)

    return method


def _in_place(operation: Function) -> Function:
    def method(array: Any, other: Any) -> Any:
        _set_item(array, ..., operation(array, other))
        return array

    return method


def _reflected(function: Function) -> Function:
    return lambda b, a: function(a, b)


def combine(name: str, a: Any, b: Any) -> Any:
    """An operator between a traced number and something other than a real one."""
    operation = getattr(operator, ARITHMETIC.get(name) or COMPARISONS[name])
    other = b if type(a) in TRACED else a
    if isinstance(other, np.ndarray | list | tuple):
        if name in COMPARISONS:
            return elementwise(operation, 2)(a, b)
        return fresh(operation(np.asarray(a, dtype=object), np.asarray(b, dtype=object)))
    if isinstance(other, np.generic) and not isinstance(other, float | complex):
        return operation(*(x.item() if x is other else x for x in (a, b)))
    if type(other) in TRACED or isinstance(other, int | float | complex):
        return scalars.complex_operation(name, a, b)
    return NotImplemented


def _add_operators() -> None:
    Traced.combine = staticmethod(combine)
    for symbol, name in ARITHMETIC.items():
        setattr(Complex, f"__{name}__", lambda a, b, symbol=symbol: combine(symbol, a, b))
        setattr(Complex, f"__r{name}__", lambda b, a, symbol=symbol: combine(symbol, a, b))
        setattr(Symbolic, f"__i{name}__", _in_place(getattr(operator, name)))
    for name in COMPARISONS.values():
        setattr(Symbolic, f"__{name}__", elementwise(getattr(operator, name), 2, True))
    for name in ("and", "or", "xor", "mod", "floordiv"):
        function = elementwise(getattr(operator, f"__{name}__"), 2)
        setattr(Symbolic, f"__{name}__", function)
        setattr(Symbolic, f"__r{name}__", _reflected(function))
    members = {
        "__invert__": elementwise(scalars.negation, 1),
        "__floor__": elementwise(scalars.floor, 1),
        "__matmul__": matmul,
        "__rmatmul__": _reflected(matmul),
        "min": _reduction(scalars.minimum),
        "max": _reduction(scalars.maximum),
        "any": _reduction(scalars.either, False),
        "all": _reduction(scalars.both, True),
        "clip": clip,
    }
    for name, member in members.items():
        setattr(Symbolic, name, member)


_add_operators()
