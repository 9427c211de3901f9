"""A Python function as text in the `.ode` notation."""

from __future__ import annotations

import inspect
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from odesmith import _core
from odesmith._tracing.arrays import symbolic
from odesmith._tracing.paths import Tracer, Values, flat, leaves, trace
from odesmith._tracing.rates import code_of
from odesmith._tracing.scalars import Function, refuse

MAX_BULK = 2_000_000
LONGEST, LONGEST_SHARED = 400, 60  # A longer formula gets a name of its own.
ATOM, SIGN = 9, 7
BINDING = {
    "if": 0,
    "or": 1,
    "and": 2,
    "not": 3,
    "+": 5,
    "-": 5,
    "*": 6,
    "/": 6,
    "negate": SIGN,
    "^": 8,
}
BINDING |= dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), 4)
BINARY_CALLS = ("min", "max", "mod", "atan2", "hypot")
Formula = tuple[str, int]  # With how tightly it binds.


def _number(value: float) -> Formula:
    if not math.isfinite(value):
        refuse("it works with a number that is not finite")
    return repr(value).removesuffix(".0"), SIGN if value < 0 else ATOM


def _formula(name: str, a: Formula, b: Formula, c: Formula) -> Formula:
    def above(one: Formula, binding: int) -> str:
        return one[0] if one[1] > binding else f"({one[0]})"

    if name not in BINDING:
        return f"{name}({a[0]}, {b[0]})" if name in BINARY_CALLS else f"{name}({a[0]})", ATOM
    own = BINDING[name]
    if name == "if":
        return f"if {above(a, own)} then {above(b, own)} else {c[0]}", own
    if name in ("negate", "not"):
        return ("-" if name == "negate" else "not ") + above(a, own), own
    left = above(a, own - 1 if name in "+-*/" else own)
    return (
        f"{left}{name if name == '^' else f' {name} '}{above(b, max(own, SIGN * (b[1] == SIGN)))}",
        own,
    )


def _arity(name: str) -> int:
    is_binary = name in BINARY_CALLS or (name in BINDING and name not in ("negate", "not"))
    return 3 if name == "if" else 2 if is_binary else 1


def _equations(problem: _core.TracedProblem, states: list[str], parameters: list[str]) -> list[str]:
    steps, results, forbidden = problem.steps()
    formulas: list[Formula] = [(name, ATOM) for name in ("t", *states, *parameters)]
    uses = Counter(results)
    for step in steps:
        if not isinstance(step, float):
            uses.update(step[1:][: _arity(step[0])])
    prefix = "term"
    while any(name.startswith(prefix) for name, _ in formulas):
        prefix += "_"
    terms: list[str] = []
    for step in steps:
        if isinstance(step, float):
            one = _number(step)
        else:
            one = _formula(step[0], *(formulas[k] for k in step[1:]))
        if len(one[0]) > (LONGEST_SHARED if uses[len(formulas)] > 1 else LONGEST):
            terms.append(f"{prefix}{len(terms) + 1} = {one[0]}")
            one = f"{prefix}{len(terms)}", ATOM
        formulas.append(one)
    lines = [f"{name}' = {formulas[k][0]}" for name, k in zip(states, results, strict=False)]
    if forbidden is not None:
        rate, test = formulas[results[0]][0], formulas[forbidden][0]
        lines[0] = (
            f"{states[0]}' = ({rate}) + log(1 - ({test}))  # Undefined where the function fails."
        )
    return lines + terms


def _named(function: Function, parameters: Any) -> tuple[dict[str, float], bool]:
    """The parameters by name, and whether the function takes them by those names."""
    arguments = list(inspect.signature(function).parameters.values())[2:]
    names = [one.name for one in arguments if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    if isinstance(parameters, Mapping):
        takes_any = any(one.kind is one.VAR_KEYWORD for one in arguments)
        return dict(parameters), takes_any or parameters.keys() <= set(names)
    if len(parameters) > len(names):
        raise _core.InputError("`parameters`: give a dictionary, since the function names too few")
    return dict(zip(names, parameters, strict=False)), False


def text_of(function: Function, y0: Any, parameters: Any, start: float) -> str:
    if not isinstance(y0, Mapping):
        y0 = {f"y[{i}]": value for i, value in enumerate(np.ravel(y0))}
    elif not all(str(name).isidentifier() for name in y0):
        raise _core.InputError("`y0`: the keys must be plain names")
    named, by_keyword = _named(function, parameters)
    if not all(str(name).isidentifier() for name in named):
        raise _core.InputError("`parameters`: the keys must be plain names")
    for name, value in (*y0.items(), *named.items()):
        if np.ndim(value) or np.iscomplexobj(value) or not np.isfinite(value):
            raise _core.InputError(f"the value of {name!r} must be one finite real number")
    n, numbers = len(y0), [float(value) for value in (*y0.values(), *named.values())]

    def call(own: Function, t: Any, y: Any, values: Sequence[Any]) -> Values:
        return flat(
            own(t, y, **dict(zip(named, values, strict=True))) if by_keyword else own(t, y, *values)
        )

    real = np.array(call(function, start, np.array(numbers[:n]), numbers[n:]), dtype=float)
    if len(real) != n:
        raise _core.InputError(f"the function returns {len(real)} rates for {n} states")

    def record(tracer: Tracer) -> _core.TracedProblem:
        own, (time, *symbols) = tracer.admit(function), leaves(len(numbers))

        def rates() -> Values:
            y = symbolic(symbols[:n])
            values = call(own, time, y, symbols[n:])
            if any(a is not b for a, b in zip(y, symbols, strict=False)):
                refuse("it writes into the states")
            return values

        results = tracer.explore(rates) + [0] * len(named)
        return _core.finish_trace(results, [], tracer.forbidden, False)

    problem = trace(code_of(function), len(numbers), MAX_BULK, False, record)
    if not problem.gives([*real.tolist(), *[0] * len(named)], start, numbers):
        refuse("its results do not follow from its arguments alone")
    lines = _equations(problem, list(y0), list(named))
    at = _number(start)[0]
    names = [f"{name}({at})" for name in y0] + list(named)
    lines += [f"{name} = {_number(value)[0]}" for name, value in zip(names, numbers, strict=True)]
    return "\n".join(lines) + "\n"
