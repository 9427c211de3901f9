"""Answers exact.cpp, which embeds this file and those that it imports.

Its arguments are a limit in seconds, and the name of the option that sets it.

Both sides write lines of fields between tabs, and no text of the user's is ever evaluated.

    in:   time NAME START TIME...        out:  formula NAME TEXT LATEX VALUE...
          node ID KIND ARGUMENT...             constant NAME
          state NAME RATE INITIAL              condition TEXT
          derived NAME VALUE                   warning MESSAGE, or failure MESSAGE
          zero END_TIME CONDITION              missing (SymPy is), or end
"""

import os
import signal
import sys
from collections.abc import Iterator
from typing import NoReturn

import sympy as sp
from closed_form import (
    NOT_FOUND,
    NoClosedForm,
    Problem,
    conditions,
    latex,
    solve_for_these_values,
    text,
)
from free_constants import is_linear, meet_boundaries, name_constants


def answer(problem: Problem) -> Iterator[list[str]]:
    if problem.zeros and not is_linear(problem):
        raise NoClosedForm("no closed form is sought for a nonlinear boundary value problem")
    found, given = solve_for_these_values(problem)
    if problem.zeros:
        found, given = meet_boundaries(problem, found, given)
    if problem.constants:
        found = name_constants(problem, found, given)
    formulas = {y.name: found[y] for y in problem.rates}
    formulas |= {name: x.xreplace(given).xreplace(found) for name, x in problem.derived.items()}
    for name, formula in formulas.items():
        values = [repr(problem.value(formula, t)) for t in problem.times]
        equation = f"{latex(sp.Symbol(name))} = {latex(formula)}"
        yield ["formula", name, text(formula), equation, *values]
    yield from (["constant", constant.name] for constant in problem.constants)
    yield from (["condition", one] for one in conditions(problem, found, given))
    if problem.constants and problem.zeros:
        yield ["warning", "the boundary value problem has infinitely many solutions"]
    elif problem.constants and not is_linear(problem):
        others = "such as constant ones or those of the other sign"
        yield [
            "warning",
            f"a nonlinear equation may have solutions that no constant gives, {others}",
        ]


def finish(lines: list[list[str]]) -> NoReturn:
    """Leaves at once, since SymPy catches exceptions of many kinds."""
    sys.stdout.buffer.write("".join("\t".join(line) + "\n" for line in [*lines, ["end"]]).encode())
    sys.stdout.flush()
    os._exit(0)


def main() -> None:
    limit = float(sys.argv[1])
    late = f"{NOT_FOUND} within {limit:g} s; {sys.argv[2]} allows more"
    signal.signal(signal.SIGPROF, lambda *_: finish([["failure", late]]))
    signal.setitimer(signal.ITIMER_PROF, limit)
    lines = [line.split("\t") for line in sys.stdin.buffer.read().decode().split("\n") if line]
    try:
        result = list(answer(Problem(lines)))
    except NoClosedForm as error:
        result = [["failure", str(error)]]
    except Exception as error:
        result = [["failure", f"{NOT_FOUND}: SymPy gave up with {type(error).__name__}"]]
    signal.setitimer(signal.ITIMER_PROF, 0)
    finish(result)
