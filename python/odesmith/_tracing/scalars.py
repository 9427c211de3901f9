"""Traced real and complex numbers. The core has their commonest operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from odesmith import _core

Function = Callable[..., Any]
Traced: Any = _core.Traced


class UntraceableError(Exception):
    """Its text says what the function does that cannot be traced."""


def refuse(reason: str) -> NoReturn:
    raise UntraceableError(reason)


def traced_or(name: str, real: Function, count: int = 1) -> Function:
    """The notation's function `name` for traced values, and `real` for plain ones."""
    record = _core.recorder(name, count)

    def unary(x: Any) -> Any:
        return record(x) if type(x) is Traced else real(x)

    def binary(a: Any, b: Any) -> Any:
        return record(a, b) if type(a) is Traced or type(b) is Traced else real(a, b)

    return unary if count == 1 else binary


floor, ceil = traced_or("floor", np.floor), traced_or("ceil", np.ceil)
exp, sin, cos = traced_or("exp", np.exp), traced_or("sin", np.sin), traced_or("cos", np.cos)
hypot, atan2 = traced_or("hypot", np.hypot, 2), traced_or("atan2", np.arctan2, 2)
minimum, maximum = traced_or("min", np.minimum, 2), traced_or("max", np.maximum, 2)
both = traced_or("and", lambda a, b: bool(a and b), 2)
either = traced_or("or", lambda a, b: bool(a or b), 2)
negation = traced_or("not", lambda a: not a)
_select, _mod = _core.recorder("if", 3), _core.recorder("mod", 2)


def choose(condition: Any, a: Any, b: Any) -> Any:
    if type(condition) is not Traced:
        return a if condition else b
    if isinstance(a, Complex | complex) or isinstance(b, Complex | complex):
        return Complex(choose(condition, a.real, b.real), choose(condition, a.imag, b.imag))
    is_same = a is b or (type(a) is not Traced and type(b) is not Traced and a == b)
    return a if is_same else _select(condition, a, b)


def forbid(condition: Any, reason: str) -> None:
    """A run that comes to where `condition` holds is left to SciPy."""
    if type(condition) is Traced:
        _core.forbid(condition)
    elif condition:
        refuse(reason)


def trunc(x: Any) -> Any:
    return choose(x < 0, ceil(x), floor(x))


def rint(x: Any) -> Any:
    if type(x) is not Traced:
        return np.rint(x)
    nearest = floor(x + 0.5)
    # A tie goes to the even side. Only a value that moves in steps can rest at one.
    return nearest - (x + 0.5 - nearest == 0) * (nearest % 2) if x.is_stepped else nearest


def _round(x: Any, digits: int | None = None) -> Any:
    return rint(x * 10.0**digits) / 10.0**digits if digits else rint(x)


def _logical(operation: Function) -> Function:
    def method(*values: Any) -> Any:
        if any(isinstance(value, np.ndarray) for value in values):
            return NotImplemented
        if not all(x.is_condition if type(x) is Traced else x in (0, 1) for x in values):
            refuse("it works on the bits of a value")
        return operation(*values)

    return method


class Complex:
    """A complex number with a traced part."""

    __slots__ = ("imag", "real")
    __array_ufunc__ = None  # So NumPy's operators defer to ours.

    def __init__(self, real: Any, imag: Any) -> None:
        self.real, self.imag = real, imag

    def conjugate(self) -> Complex:
        return Complex(self.real, -self.imag)

    conj = conjugate

    def exp(self) -> Complex:
        size = exp(self.real)
        return Complex(size * cos(self.imag), size * sin(self.imag))

    def __abs__(self) -> Any:
        return hypot(self.real, self.imag)

    def __neg__(self) -> Complex:
        return Complex(-self.real, -self.imag)

    def __bool__(self) -> bool:
        refuse("it compares complex values")

    def __eq__(self, other: object) -> bool:
        refuse("it compares complex values")

    def __format__(self, spec: str) -> str:
        return "?"


def complex_operation(name: str, a: Any, b: Any) -> Any:
    """Each of the two is a real or a complex number, traced or not."""
    if name in "+-":
        sign = 1 if name == "+" else -1
        return Complex(a.real + sign * b.real, a.imag + sign * b.imag)
    if name == "*":
        return Complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)
    if name == "/":
        if not isinstance(b, Complex | complex):
            return Complex(a.real / b, a.imag / b)
        return a * b.conjugate() / (b.real * b.real + b.imag * b.imag)
    if name != "^" or type(b) is Traced or isinstance(b, Complex | complex) or b % 1 or b > 16:
        refuse("it compares complex values, or takes an uncommon power of one")
    return 1 / a**-b if b < 0 else 1 if b == 0 else a * a ** (b - 1)


def _exclusive(a: Any, b: Any) -> Any:
    return both(either(a, b), negation(both(a, b)))


# The rest of what NumPy's float has, which is what SciPy hands to the function.
for _name, _member in {
    "__array_ufunc__": None,
    "__format__": lambda x, spec: "?",
    "__pos__": lambda x: x,
    "__floor__": floor,
    "__ceil__": ceil,
    "__trunc__": trunc,
    "__round__": _round,
    "__mod__": lambda a, b: NotImplemented if isinstance(b, np.ndarray) else _mod(a, b),
    "__rmod__": lambda b, a: _mod(a, b),
    "__floordiv__": lambda a, b: (a / b).__floor__(),
    "__rfloordiv__": lambda b, a: (a / b).__floor__(),
    "__divmod__": lambda a, b: (a // b, a % b),
    "__invert__": _logical(negation),
    **dict.fromkeys(("__and__", "__rand__"), _logical(both)),
    **dict.fromkeys(("__or__", "__ror__"), _logical(either)),
    **dict.fromkeys(("__xor__", "__rxor__"), _logical(_exclusive)),
    **dict.fromkeys(("conjugate", "conj", "item", "copy", "sum"), lambda x: x),
    **dict.fromkeys(("any", "all"), _logical(lambda x: x)),
    "real": property(lambda x: x),
    "imag": 0.0,
    "shape": (),
    "ndim": 0,
    "size": 1,
}.items():
    setattr(Traced, _name, _member)
