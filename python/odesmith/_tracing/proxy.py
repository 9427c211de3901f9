"""An object, class or module as a traced function sees it."""

from __future__ import annotations

from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any

from odesmith._tracing.scalars import Function, refuse

if TYPE_CHECKING:
    from odesmith._tracing.sandbox import Sandbox

_state = object.__getattribute__


def real_of(proxy: Proxy) -> tuple[Any, Sandbox]:
    real, sandbox, _ = _state(proxy, "state")
    return real, sandbox


class Proxy:
    """What is read through it is admitted to the sandbox, and what is written stays in it."""

    __slots__ = ("state",)

    def __init__(self, real: Any, sandbox: Sandbox, outlives_call: bool = True) -> None:
        written: dict[str, Any] = {}
        object.__setattr__(self, "state", (real, sandbox, written))
        if outlives_call:
            sandbox.watch(written)

    def __getattribute__(self, name: str) -> Any:
        real, sandbox, written = _state(self, "state")
        if name in written:
            return written[name]
        if name == "__class__":
            return type(real)
        member = getattr(type(real), name, None)
        if type(member) is property:
            return sandbox.admit(member.fget)(self)
        return sandbox.admit(getattr(real, name))

    def __setattr__(self, name: str, value: Any) -> None:
        real, _, written = _state(self, "state")
        if type(getattr(type(real), name, None)) is property or _own(self, "__setattr__"):
            refuse("it sets an attribute that has code of its own")
        written[name] = value

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, real_of(self)[0])

    def __bool__(self) -> bool:
        method = _own(self, "__bool__") or _own(self, "__len__")
        return bool(method() if method else real_of(self)[0])

    def __eq__(self, other: object) -> Any:
        if method := _own(self, "__eq__"):
            return method(other)
        return real_of(self)[0] == (real_of(other)[0] if type(other) is Proxy else other)

    def __hash__(self) -> int:
        return hash(real_of(self)[0])

    def __str__(self) -> str:
        return str(real_of(self)[0])

    def __call__(self, *values: Any, **options: Any) -> Any:
        real, sandbox = real_of(self)
        if not isinstance(real, type):
            return _forwarded("__call__")(self, *values, **options)
        if real.__new__ is not object.__new__:  # type: ignore[comparison-overlap]
            refuse(f"it makes a {real.__name__}")
        bare: Any = object.__new__(real)
        instance = sandbox.keep(bare, Proxy(bare, sandbox, outlives_call=False))
        if initialise := _own(instance, "__init__"):
            initialise(*values, **options)
        return instance


def _own(proxy: Proxy, name: str) -> Function | None:
    """The method of that name, if it is written in Python."""
    real, sandbox = real_of(proxy)
    member = getattr(type(real), name, None)
    return MethodType(sandbox.admit(member), proxy) if type(member) is FunctionType else None


def _forwarded(name: str, is_operator: bool = False) -> Function:
    def method(proxy: Proxy, *values: Any, **options: Any) -> Any:
        if own := _own(proxy, name):
            return own(*values, **options)
        if is_operator:
            return NotImplemented
        real = real_of(proxy)[0]
        what = getattr(real, "__name__", None) or type(real).__name__
        return refuse(f"it uses {what}, which may not follow from its arguments alone")

    return method


for _name in "getitem setitem len iter next contains neg abs float index enter exit".split():
    setattr(Proxy, f"__{_name}__", _forwarded(f"__{_name}__"))
for _name in "add sub mul truediv pow matmul".split():
    for _special in (f"__{_name}__", f"__r{_name}__"):
        setattr(Proxy, _special, _forwarded(_special, is_operator=True))
