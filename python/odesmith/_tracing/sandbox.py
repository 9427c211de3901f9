"""Copies of all that a function can reach. It sees stand-ins there, and changes nothing real."""

from __future__ import annotations

import builtins
import copy
import dis
import sys
from enum import Enum
from functools import partial
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from odesmith import _core
from odesmith._tracing import library
from odesmith._tracing.arrays import Symbolic, Table, elementwise, item_at, symbolic
from odesmith._tracing.proxy import Proxy, real_of
from odesmith._tracing.scalars import Traced, refuse
from odesmith._tracing.standard import opaque

Slot = tuple[int, Any]  # A watched container's place, and a key in it.

IMMUTABLE = {int, float, complex, bool, str, bytes, type(None), range, slice, type(...), np.float64}
STALE = _core.stale()
REBINDING = {
    dis.opmap[f"{verb}_{where}"] for verb in ("STORE", "DELETE") for where in ("GLOBAL", "DEREF")
}
MAX_KNOWN_CODES = 1000

_codes: dict[int, tuple[CodeType, bool, bool]] = {}


def _habits(code: CodeType) -> tuple[CodeType, bool, bool]:
    """Whether it, or code within it, may rebind outer names; and whether it catches exceptions."""
    if id(code) not in _codes:
        operations = code.co_code[::2]
        if "PUSH_EXC_INFO" in dis.opmap:  # A `with` has one too.
            handlers, exits = (dis.opmap[name] for name in ("PUSH_EXC_INFO", "WITH_EXCEPT_START"))
            catches = operations.count(handlers) > operations.count(exits)
        else:
            catches = dis.opmap["SETUP_FINALLY"] in operations
        inner = [_habits(one) for one in code.co_consts if type(one) is CodeType]
        rebinds = not REBINDING.isdisjoint(operations) or any(one[1] for one in inner)
        if len(_codes) == MAX_KNOWN_CODES:
            _codes.clear()
        _codes[id(code)] = code, rebinds, catches or any(one[2] for one in inner)
    return _codes[id(code)]


def _import(name: str, scope: Any = None, *rest: Any) -> Any:
    return scope.sandbox.admit(__import__(name, scope.real, *rest))


class _Super:
    def __init__(self, kind: Any = None, instance: Any = None) -> None:
        if kind is None:
            frame = sys._getframe(1)
            kind, instance = (
                frame.f_locals["__class__"],
                frame.f_locals[frame.f_code.co_varnames[0]],
            )
        self.__dict__["above"] = real_of(instance), super(real_of(kind)[0], real_of(instance)[0])

    def __getattribute__(self, name: str) -> Any:
        if name == "__dict__":
            return object.__getattribute__(self, name)
        (_, sandbox), above = self.__dict__["above"]
        return sandbox.admit(getattr(above, name))


class _Globals(dict[str, Any]):
    """It holds only what the function assigns."""

    __slots__ = ("real", "sandbox")
    real: dict[str, Any]
    sandbox: Sandbox

    def __missing__(self, name: str) -> Any:
        if name in self.real:
            return self.sandbox.admit(self.real[name])
        return _Super if name == "super" else self.sandbox.admit(vars(builtins)[name])


BUILTINS = {"__import__": _import, "__build_class__": opaque("a class statement")}


class _List(list[Any]):
    def __getitem__(self, key: Any) -> Any:
        return item_at(list(self), key) if type(key) is Traced else super().__getitem__(key)


def _entries(container: Any) -> Any:
    if type(container) is CellType:
        return [container.cell_contents]
    return container.ravel().tolist() if type(container) is Symbolic else container


def _has_own_methods(kind: type) -> bool:
    """Those would run outside the sandbox."""
    return any(
        type(member) in (FunctionType, property) and not name.startswith("_")
        for base in kind.__mro__
        if base.__module__.partition(".")[0] not in ("builtins", "collections", "scipy")
        for name, member in vars(base).items()
    )


class Sandbox:
    """In an eager one, arrays and lists can take traced values and be indexed by them."""

    def __init__(self, is_eager: bool) -> None:
        self._is_eager = is_eager
        self._copies: dict[int, tuple[Any, Any]] = {}
        self._watched: list[tuple[Any, Any]] = []  # Each copy with its first entries.
        self._frames: list[tuple[Any, Any]] = []

    def admit(self, value: Any) -> Any:
        kind = type(value)
        if kind in IMMUTABLE:
            return value
        known = self._copies.get(id(value)) or library.STAND_INS.get(id(value))
        if known is not None:
            return known[1]
        return self.keep(value, _COPIERS.get(kind, Sandbox._other)(self, value))

    def close(self) -> None:
        """The copies refer to each other, and would wait for the garbage collector."""
        self._copies.clear()
        self._watched.clear()

    def keep(self, value: Any, own: Any) -> Any:
        self._copies[id(value)] = value, own
        return own

    def watch(self, container: Any) -> None:
        if all(container is not known for known, _ in self._watched):
            entries = _entries(container)
            self._watched.append(
                (container, (dict if isinstance(entries, dict) else list)(entries))
            )

    def writes(self) -> set[Slot]:
        """Where the copies now differ from what they were at first."""
        found: set[Slot] = set()
        for place, (container, before) in enumerate(self._watched):
            now = _entries(container)
            if type(before) is dict and before.keys() <= now.keys():
                changed = [
                    key for key, one in now.items() if key not in before or before[key] is not one
                ]
            elif type(before) is list and len(before) == len(now):
                changed = [key for key, one in enumerate(now) if before[key] is not one]
            else:
                refuse("it changes the length of a list, so it keeps values between calls")
            if changed and type(container) is Symbolic:
                self._require_unshared(container)
            found.update((place, key) for key in changed)
        if self._frames and not all(real.equals(own) for real, own in self._frames):
            refuse("it changes a table of pandas")
        return found

    def _require_unshared(self, array: Any) -> None:
        pairs = [pair for pair in self._copies.values() if type(pair[0]) is np.ndarray]
        written = next(real for real, own in pairs if own is array)
        if any(own is not array and np.may_share_memory(real, written) for real, own in pairs):
            refuse("it writes to an array that shares its memory with another")

    def spoil(self, slots: set[Slot]) -> None:
        """A function that reads one of these before it writes there is refused."""
        for place, key in slots:
            container = self._watched[place][0]
            if type(container) is CellType:
                container.cell_contents = STALE
            else:
                (container.flat if type(container) is Symbolic else container)[key] = STALE

    def any_spoilt(self, slots: set[Slot]) -> bool:
        entries = {place: _entries(self._watched[place][0]) for place in {one[0] for one in slots}}
        return any(entries[place][key] is STALE for place, key in slots)

    def _function(self, real: FunctionType) -> Any:
        is_numerical = real.__module__ and real.__module__.startswith(library.NUMERICAL)
        if is_numerical and (found := library.stand_in(real)) is not None:
            return found
        _, rebinds, catches = _habits(real.__code__)
        if catches:
            return lambda *_, **__: refuse("it catches exceptions")
        key = ~id(real.__globals__)  # The dictionary itself may be admitted too.
        if key not in self._copies:
            names = _Globals(__builtins__=BUILTINS)
            names.real, names.sandbox = real.__globals__, self
            self._copies[key] = None, names
        names = self._copies[key][1]
        outer = real.__closure__ or ()
        new = [cell for cell in outer if id(cell) not in self._copies]
        for cell in new:
            self.keep(cell, CellType())
        cells = tuple([self._copies[id(cell)][1] for cell in outer])
        own = self.keep(real, FunctionType(real.__code__, names, None, None, cells))
        for cell in new:
            self._copies[id(cell)][1].cell_contents = self.admit(_contents(cell))
        own.__defaults__ = self.admit(real.__defaults__)
        own.__kwdefaults__ = self.admit(real.__kwdefaults__)
        if attributes := real.__dict__:
            own.__dict__ = self.admit(attributes)
        for container in (names, *cells) if rebinds else ():
            self.watch(container)
        return own

    def _list(self, real: list[Any]) -> Any:
        own = self.keep(real, _List() if self._is_eager else [])
        own += real if IMMUTABLE.issuperset(map(type, real)) else map(self.admit, real)
        self._watched.append((own, list(own)))
        return own

    def _dict(self, real: dict[Any, Any]) -> Any:
        own = self.keep(real, copy.copy(real))
        if not IMMUTABLE.issuperset(map(type, real.values())):
            own.update({key: self.admit(value) for key, value in real.items()})
        self._watched.append((own, dict(own)))
        return own

    def _array(self, real: Any) -> Any:
        if real.ndim == 0 and not real.dtype.hasobject:
            return real[()]
        if real.dtype.hasobject or (self._is_eager and real.dtype.char in "dD"):
            own = symbolic(real).copy()
            if real.dtype.hasobject:
                own[...] = np.frompyfunc(self.admit, 1, 1)(own)
            self._watched.append((own, _entries(own)))
            return own
        own = real.view(Table if self._is_eager else np.ndarray)
        own.flags.writeable = False
        return own

    def _partial(self, real: Any) -> Any:
        return partial(self.admit(real.func), *self.admit(real.args), **self.admit(real.keywords))

    def _builtin(self, real: Any) -> Any:
        if type(real.__self__) in (list, dict, np.ndarray, str):
            return getattr(self.admit(real.__self__), real.__name__)
        return library.stand_in(real) or opaque(real.__name__)

    def _other(self, real: Any) -> Any:
        kind: Any = real if isinstance(real, type) else type(real)
        package = kind.__module__.partition(".")[0]
        if (found := library.stand_in(real)) is not None:
            return found
        if issubclass(kind, Enum | BaseException | np.generic | np.dtype | frozenset):
            return real
        if issubclass(kind, tuple | dict) and not _has_own_methods(kind):
            if real is kind:
                return real
            return (
                self._dict(real)
                if isinstance(real, dict)
                else tuple.__new__(type(real), map(self.admit, real))
            )
        if real is kind:
            return real if package in ("collections", "types") else Proxy(real, self)
        if isinstance(real, np.vectorize):
            function = self.admit(real.pyfunc)
            return lambda *values: elementwise(function, len(values))(*values)
        if isinstance(real, np.poly1d | np.polynomial.Polynomial):
            return copy.deepcopy(real)
        if kind.__name__ in ("_lru_cache_wrapper", "CPUDispatcher"):  # The second is Numba's.
            return self.admit(real.__wrapped__)
        if package == "pandas" and hasattr(real, "equals"):
            self._frames.append((real, real.copy()))
            return self._frames[-1][1]
        if not isinstance(real, np.ndarray) and (found := library.made(real)) is not real:
            return found
        return Proxy(real, self)


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # Its name has no value yet.
        return None


_COPIERS: dict[type, Any] = {
    FunctionType: Sandbox._function,
    MethodType: lambda box, real: MethodType(box.admit(real.__func__), box.admit(real.__self__)),
    BuiltinMethodType: Sandbox._builtin,
    partial: Sandbox._partial,
    tuple: lambda box, real: tuple(map(box.admit, real)),
    list: Sandbox._list,
    dict: Sandbox._dict,
    set: lambda box, real: frozenset(real),
    np.ndarray: Sandbox._array,
}
