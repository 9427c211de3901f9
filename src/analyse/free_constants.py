"""Turns the solution from an open start into a general one, or into one that meets boundaries."""

from collections.abc import Iterator

import sympy as sp
from closed_form import (
    NOT_FOUND,
    Expr,
    NoClosedForm,
    Point,
    Problem,
    coefficients,
    holds,
    rewritten,
    shortest,
    text,
    tidy,
)

# A problem is singular to rounding if so small a shift of its end changes its determinant so much.
ROUNDING = sp.Rational(1, 10**13)
NOTABLE_CHANGE = 0.01


def is_affine(expressions: list[Expr], unknowns: list[Expr]) -> bool:
    return not sp.Matrix(expressions).jacobian(unknowns).expand().has(*unknowns)


def is_linear(problem: Problem) -> bool:
    return is_affine([*problem.rates.values(), *problem.zeros], [*problem.rates, *problem.at_ends])


def start_from(problem: Problem, found: Point, given: Point) -> Point:
    """Takes the initial values from the formulas, and checks those once more."""
    problem.initial = {y: formula.subs(problem.t, problem.start) for y, formula in found.items()}
    if not holds(problem, found, given, problem.values):
        raise NoClosedForm(NOT_FOUND)
    return found


def substituted(problem: Problem, found: Point, starts: Point) -> Point:
    """For formulas that are linear in the starts."""

    def one(formula: Expr) -> Expr:
        groups = coefficients(formula, problem.t).items()
        terms = (rewritten(sp.simplify, c.xreplace(starts)) * f for f, c in groups)
        return tidy(sp.Add(*terms), problem.t)

    return {y: one(formula) for y, formula in found.items()}


def values_in(problem: Problem, expression: Expr) -> Point:
    return {symbol: value for symbol, value in problem.known().items() if expression.has(symbol)}


def solve_singular(problem: Problem, matrix: Expr, right: Expr) -> tuple[Expr, Point]:
    """Fredholm's alternative. Some starts remain open, and some parameters keep their values."""
    held = values_in(problem, matrix)
    matrix = sp.simplify(matrix.xreplace(held))
    for vector in matrix.T.nullspace(simplify=True):
        misfit = sp.simplify(vector.dot(right).xreplace(held))
        held |= values_in(problem, misfit)
        misfit = sp.simplify(misfit.xreplace(held))
        if misfit != 0:
            unless = f", unless {text(misfit)} = 0" if misfit.free_symbols else ""
            raise NoClosedForm(f"the boundary value problem has no solution{unless}")
    system = matrix.row_join(right.xreplace(held))
    reduced, pivots = system.rref(simplify=True)
    starts = sp.Matrix(problem.constants)
    free = [k for k in range(matrix.cols) if k not in pivots]
    for row, k in enumerate(pivots):
        starts[k] = reduced[row, -1] - sum(reduced[row, j] * starts[j] for j in free)
    return starts, held


def meet_boundaries(problem: Problem, found: Point, given: Point) -> tuple[Point, Point]:
    end = sp.Dummy(real=True)
    at_ends = {
        symbol: found[y].subs(problem.t, end if is_last else problem.start)
        for symbol, (y, is_last) in problem.at_ends.items()
    }
    zeros = sp.Matrix(problem.zeros).xreplace(given).xreplace(at_ends)
    matrix = zeros.jacobian(problem.constants)
    right = -zeros.xreplace(dict.fromkeys(problem.constants, sp.S.Zero)).subs(end, problem.end)
    determinant = matrix.det(method="berkowitz")
    matrix = matrix.subs(end, problem.end)
    divisor = rewritten(sp.simplify, determinant.subs(end, problem.end))
    if rewritten(sp.simplify, divisor.xreplace(problem.known())) == 0:
        starts, held = solve_singular(problem, matrix, right)
        given = {symbol: value.xreplace(held) for symbol, value in given.items()} | held
        found = {y: formula.xreplace(held) for y, formula in found.items()}
    else:
        here, beside = (
            determinant.xreplace(problem.values).subs(end, problem.end + shift).evalf(30, maxn=2000)
            for shift in (0, ROUNDING * (problem.end - problem.start))
        )
        if abs(beside - here) > NOTABLE_CHANGE * abs(here):
            raise NoClosedForm(
                "the boundary value problem is within rounding of one with no solution or many"
            )
        starts = matrix.adjugate() * right / divisor
    solved = {a: value for a, value in zip(problem.constants, starts) if value != a}  # noqa: B905
    problem.constants = [a for a in problem.constants if a not in solved]
    for a in solved:
        del problem.values[a]
    return start_from(problem, substituted(problem, found, solved), given), given


def new_names(problem: Problem) -> list[Expr]:
    """C1, C2 and so on, unless the model has such a name."""
    taken = {*map(str, [problem.t, *problem.values, *problem.rates]), *problem.derived}
    numbers = range(1, len(problem.constants) + 1)
    stem = "C"
    while any(f"{stem}{k}" in taken for k in numbers):
        stem = "K" if stem == "C" else stem + "K"
    return [sp.Symbol(f"{stem}{k}", real=True) for k in numbers]


def name_coefficients(problem: Problem, found: Point, names: list[Expr]) -> Point:
    """The first independent coefficients become the constants, as in C1 cos(t) + C2 sin(t)."""
    starts = problem.constants
    chosen: list[Expr] = []
    for formula in found.values():
        groups = coefficients(formula, problem.t)
        for function in sorted(groups, key=str):
            rows = sp.Matrix([*chosen, groups[function]]).jacobian(starts)
            if rows.xreplace(problem.values).rank(simplify=True) > len(chosen):
                chosen.append(groups[function])
    for name, meaning in zip(names, chosen):  # noqa: B905
        problem.values[name] = meaning.xreplace(problem.values)
    offsets = sp.Matrix(chosen).xreplace(dict.fromkeys(starts, sp.S.Zero))
    matrix = sp.Matrix(chosen).jacobian(starts)
    solved = matrix.adjugate() * (sp.Matrix(names) - offsets) / matrix.det(method="berkowitz")
    return substituted(problem, found, dict(zip(starts, solved)))  # noqa: B905


def steady_parts(expression: Expr, t: Expr) -> Iterator[Expr]:
    """The largest parts that do not hold the time."""
    if not expression.has(t):
        yield expression
    elif expression.is_Add or expression.is_Mul:
        steady, rest = expression.as_independent(t, as_Add=expression.is_Add)
        yield steady
        for part in expression.make_args(rest):
            yield from steady_parts(part, t)
    else:
        for part in expression.args:
            yield from steady_parts(part, t)


def absorb(problem: Problem, found: Point, start: Expr, name: Expr) -> Point:
    """The constant takes in as much as it can, as in tan(t + C1) for tan(t + atan(y(0)))."""
    formulas = sp.Tuple(*found.values())
    forms = {formulas.xreplace({start: name}): start}
    parts = {part for formula in formulas for part in steady_parts(formula, problem.t)}
    for part in sorted((p for p in parts if p.has(start)), key=str):
        form = formulas.subs(part, name)
        if not form.has(start):
            forms.setdefault(form, part)
        elif part.is_rational_function(start) and len(roots := sp.solve(part - name, start)) == 1:
            forms.setdefault(sp.simplify(formulas.xreplace({start: roots[0]})), part)
    real = [form for form, part in forms.items() if part.xreplace(problem.values).is_real]
    best = shortest(*real)
    problem.values[name] = forms[best].xreplace(problem.values)
    return dict(zip(found, best))  # noqa: B905


def name_constants(problem: Problem, found: Point, given: Point) -> Point:
    names = new_names(problem)
    found = {y: found[y] for y in problem.rates}
    if is_affine(list(found.values()), problem.constants):
        found = name_coefficients(problem, found, names)
    else:
        for start, name in zip(problem.constants, names):  # noqa: B905
            found = absorb(problem, found, start, name)
    for start in problem.constants:
        del problem.values[start]
    problem.constants = names
    return start_from(problem, found, given)
