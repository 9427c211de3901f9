"""Finds the closed form of an initial value problem. sympy_main.py describes its input."""

import math
import operator
import sys
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

try:
    import sympy as sp
except ImportError:
    print("missing")
    sys.exit()

Expr = Any
Point = dict[Expr, Expr]
DIGITS = 30
LARGE_POWER = 8
SPELT_OUT: dict[str, Callable[..., Expr]] = {
    "log10": lambda x: sp.log(x, 10),
    "log2": lambda x: sp.log(x, 2),
    "log1p": lambda x: sp.log(1 + x),
    "expm1": lambda x: sp.exp(x) - 1,
    "hypot": lambda x, y: sp.sqrt(x**2 + y**2),
    "cbrt": lambda x: sp.sign(x) * sp.cbrt(sp.Abs(x)),
}
NOT_FOUND = "no closed form was found"


class NoClosedForm(Exception):
    pass


def number(text: str) -> Expr:
    """The simple fraction of 1, pi or pi^2 that a float stands for; else its decimal digits."""
    value = float(text)
    for unit in (sp.S.One, sp.pi, sp.pi**2):
        simple = sp.Rational(Fraction(value / float(unit)).limit_denominator(1000)) * unit
        if abs(value) < 1e3 and math.isclose(float(simple), value, rel_tol=4e-16):
            return simple
    return sp.Rational(text)


class Problem:
    def __init__(self, lines: list[list[str]]) -> None:
        _, name, start, *times = lines[0]
        self.t = sp.Symbol(name, real=True)
        self.start, self.times = number(start), [sp.Rational(t) for t in times]
        self.values: Point = {}
        self.symbols: set[Expr] = set()  # These have only trial values,
        self.constants: list[Expr] = []  # and so have these, which stand for open starts.
        self.end: Expr = None
        self.at_ends: dict[Expr, tuple[Expr, bool]] = {}  # A state, and whether it is at the end.
        self.zeros: list[Expr] = []
        self.rates: Point = {}
        self.initial: Point = {}
        self.derived: dict[str, Expr] = {}
        nodes: dict[str, Expr] = {}
        for kind, key, *rest in lines[1:]:
            if kind == "node":
                nodes[key] = self.node(rest[0], rest[1:], nodes)
            elif kind == "state":
                state = sp.Symbol(key, real=True)
                self.rates[state], self.initial[state] = nodes[rest[0]], nodes[rest[1]]
            elif kind == "zero":
                self.end = number(key)
                self.zeros.append(nodes[rest[0]])
            else:
                self.derived[key] = nodes[rest[0]]

    def node(self, kind: str, fields: list[str], nodes: dict[str, Expr]) -> Expr:
        if kind == "number":
            return number(fields[0])
        if kind == "time":
            return self.t
        if kind == "state":
            return sp.Symbol(fields[0], real=True)
        if kind in ("first", "last"):
            value = sp.Dummy(real=True)
            self.at_ends[value] = (sp.Symbol(fields[0], real=True), kind == "last")
            return value
        if kind in ("parameter", "symbol", "constant"):
            value = number(fields[1])
            sign = "positive" if value > 0 else "negative" if value < 0 else "real"
            symbol = sp.Symbol(fields[0], **{sign: True})
            self.values[symbol] = value
            if kind == "symbol":
                self.symbols.add(symbol)
            if kind == "constant":
                self.constants.append(symbol)
            return symbol
        arguments = [nodes[field] for field in fields]
        if kind in SPELT_OUT:
            return SPELT_OUT[kind](*arguments)
        return (getattr(operator, kind, None) or getattr(sp, kind))(*arguments)

    def known(self) -> Point:
        """The values that the model gives."""
        free = {*self.symbols, *self.constants}
        return {symbol: value for symbol, value in self.values.items() if symbol not in free}

    def value(self, expression: Expr, t: Expr, values: Point | None = None) -> float:
        """The result is NaN where the expression has no real value."""
        found = expression.xreplace({**(values or self.values), self.t: t}).evalf(DIGITS)
        try:
            z = complex(found)
        except TypeError:
            return math.nan
        return z.real if abs(z.imag) <= 1e-20 * abs(z.real) + 1e-100 else math.nan

    def fits(self, formula: Expr, rate: Expr, initial: Expr, values: Point) -> bool:
        """Whether it meets its initial value, and its equation soon after."""
        later = (self.times[1] if len(self.times) > 1 else self.start) - self.start
        soon = self.start + later / 7
        pairs = [(formula, initial, self.start), (formula.diff(self.t), rate, soon)]
        return all(
            math.isclose(self.value(a, t, values), self.value(b, t, values), abs_tol=1e-100)
            or abs(self.value(a - b, t, values)) < 1e-12 * abs(self.value(a, soon, values))
            for a, b, t in pairs
        )


def joined(product: Expr, t: Expr) -> Expr:
    """Puts one exponential in place of several."""
    return sp.powsimp(product).replace(
        sp.exp, lambda x: sp.exp(shortest(x, sp.collect(sp.expand(x), t)))
    )


def coefficients(expression: Expr, t: Expr) -> Point:
    """Finds the coefficient of each function of `t` in a sum."""
    groups: Point = {}
    for term in sp.Add.make_args(expand(expression, t)):
        factor, function = term.as_independent(t, as_Add=False)
        function = joined(function, t)
        groups[function] = groups.get(function, 0) + factor
    return groups


def rewritten(rule: Callable[[Expr], Expr], expression: Expr) -> Expr:
    """Hides powers of e from `rule`, which would take exp(100) - 1 for a long polynomial."""
    powers = [x for x in expression.atoms(sp.exp) if x.exp.is_Rational]
    if not powers:
        return rule(expression)
    unit, base = sp.gcd([x.exp for x in powers]), sp.Dummy(positive=True)
    if any(abs(x.exp / unit) > LARGE_POWER for x in powers):
        return expression
    hidden = expression.xreplace({x: base ** (x.exp / unit) for x in powers})
    return rule(hidden).xreplace({base: sp.exp(unit)})


def tidy(expression: Expr, t: Expr) -> Expr:
    groups = coefficients(expression, t).items()
    return sp.Add(*(shortest(c, rewritten(sp.factor, c), sp.expand(c)) * f for f, c in groups))


def expand(expression: Expr, t: Expr) -> Expr:
    """Multiplies out sums that hold the time, but not those in denominators or functions."""
    if expression.is_Add and expression.has(t):
        return sp.Add(*(expand(term, t) for term in expression.args))
    if not expression.is_Mul:
        return expression
    terms = [sp.S.One]
    for factor in expression.args:
        parts = sp.Add.make_args(expand(factor, t)) if factor.has(t) else [factor]
        terms = [term * part for term in terms for part in parts]
    return sp.Add(*terms)


def shortest(*forms: Expr) -> Expr:
    return min(forms, key=sp.count_ops)


def antiderivative(expression: Expr, variable: Expr) -> Expr:
    groups = coefficients(expression, variable).items()
    total = sp.Add(*(c * sp.integrate(f, variable, conds="none") for f, c in groups))
    if total.has(sp.Integral, sp.Piecewise, sp.meijerg, sp.hyper):
        raise NoClosedForm(f"{NOT_FOUND} for the integral of {text(expression)}")
    return total


def eigenvalues(polynomial: Expr, s: Expr, values: Point, names: Point) -> dict[Expr, int]:
    """The roots of quadratic factors are in terms of new real symbols, which `names` defines."""
    roots: dict[Expr, int] = {}
    for factor, count in sp.factor_list(sp.numer(sp.together(polynomial)), s)[1]:
        c = sp.Poly(factor, s).monic().all_coeffs()
        if len(c) == 2:
            roots[-c[1]] = count
        elif len(c) == 3:
            square = c[1] ** 2 / 4 - c[2]
            oscillates = bool(square.xreplace(values) < 0)
            centre, gap = sp.Dummy(real=True), sp.Dummy(positive=True)
            names[centre] = -c[1] / 2
            names[gap] = sp.sqrt(sp.factor(-square if oscillates else square))
            roots |= {centre + sign * gap * (sp.I if oscillates else 1): count for sign in (1, -1)}
        elif sp.Matrix(c).free_symbols:
            raise NoClosedForm(f"{NOT_FOUND} for the roots of {text(factor)}")
        else:
            roots |= dict.fromkeys(sp.Poly(factor, s).nroots(17, maxsteps=200), count)
    return roots


def exponential(matrix: Expr, t: Expr, values: Point) -> Expr:
    """exp(A t), as the sum of the residues of exp(s t) / (s - A)."""
    s = sp.Dummy("s")
    names: Point = {}
    shifted = s * sp.eye(matrix.rows) - matrix
    adjugate = shifted.adjugate()
    roots = eigenvalues(shifted.det(method="berkowitz"), s, values, names)

    def entry(numerator: Expr) -> Expr:
        total = sp.S.Zero
        for root, count in roots.items():
            others = sp.Mul(*((s - r) ** m for r, m in roots.items() if r != root))
            part = (numerator * sp.exp(s * t) / others).diff(s, count - 1).subs(s, root)
            total += (part.as_real_imag()[0] if root.has(sp.I) or part.has(sp.I) else part) / (
                math.factorial(count - 1)
            )
        return tidy(total.xreplace(names), t)

    return adjugate.applyfunc(entry)


def steady_response(problem: Problem, matrix: Expr, forcing: Expr) -> Expr:
    """A solution of x' = A x + b for terms of b like exp(a t) sin(w t); none at resonance."""
    t, identity = problem.t, sp.eye(matrix.rows)
    response = sp.zeros(matrix.rows, 1)
    for row, entry in enumerate(forcing):
        for f, factor in coefficients(entry, t).items() if entry != 0 else []:
            envelope, wave = f.as_independent(sp.sin, sp.cos, as_Add=False)
            a = sp.cancel(envelope.diff(t) / envelope)
            w = wave.args[0].diff(t) if wave.func in (sp.sin, sp.cos) else None
            if a.has(t) or (wave != 1 and (w is None or w.has(t))):
                return None
            shifted = matrix - a * identity
            divisor = -shifted if w is None else -(shifted**2) - w**2 * identity
            determinant = sp.expand(divisor.det(method="berkowitz"))
            if determinant.xreplace(problem.values) == 0:
                return None
            v = divisor.adjugate()[:, row] * factor / determinant
            response += v * f if w is None else shifted * v * f + v * envelope * wave.diff(t)
    return response


def solve_linear(problem: Problem, matrix: Expr, forcing: Expr, initial: Expr) -> list[Expr]:
    """x' = A x + b, by variation of the constants."""
    t, start = problem.t, problem.start
    if matrix.rows == 1:
        exponent = antiderivative(matrix[0], t)
        exponent -= exponent.subs(t, start)
        forward, backward = sp.Matrix([sp.exp(exponent)]), sp.Matrix([sp.exp(-exponent)])
    elif matrix.has(t):
        raise NoClosedForm(f"{NOT_FOUND}: the coefficients of coupled equations change with time")
    else:
        flow = exponential(matrix, t, problem.values)
        forward, backward = flow.subs(t, t - start), flow.subs(t, start - t)
    response = None if matrix.has(t) else steady_response(problem, matrix, forcing)
    if response is not None:
        return [tidy(x, t) for x in response + forward * (initial - response.subs(t, start))]
    gain = (backward * forcing).applyfunc(lambda x: antiderivative(x, t))
    found = [tidy(x, t) for x in forward * (initial + gain - gain.subs(t, start))]
    if matrix.rows > 1 and forcing.has(sp.sin, sp.cos):
        return [shortest(x, tidy(sp.trigsimp(x), t)) for x in found]
    return found


def candidates(problem: Problem, y: Expr, rate: Expr, initial: Expr) -> Iterator[Expr]:
    """Formulas for one nonlinear equation. Some may be on a wrong branch."""
    t = problem.t
    if sp.simplify(rate.subs(y, initial)) == 0:
        yield initial
    # Bernoulli's y' = a y + b y^n is linear in y^(1 - n).
    powers = coefficients(rate, y)
    a = powers.pop(y, sp.S.Zero)
    base, n = next(iter(powers), sp.S.One).as_base_exp()
    if len(powers) == 1 and base == y and not n.has(t, y) and initial != 0:
        linear = (sp.Matrix([x]) for x in ((1 - n) * a, (1 - n) * powers[y**n], initial ** (1 - n)))
        root = solve_linear(problem, *linear)[0] ** (1 / (1 - n))
        yield from (root, -root)
    parts = sp.separatevars(rate, [t, y], dict=True)
    if parts is None:
        raise NoClosedForm(f"{NOT_FOUND}: the equation of '{y}' is neither linear nor separable")
    left, right = antiderivative(1 / parts[y], y), antiderivative(parts["coeff"] * parts[t], t)
    right += left.subs(y, initial) - right.subs(t, problem.start)
    level, unknown = sp.Dummy(), sp.Dummy()
    try:
        roots = sp.solve(left.subs(y, unknown) - level, unknown, check=False)
    except NotImplementedError:
        roots = []
    for root in roots:
        formula = root.subs(level, right)
        yield shortest(formula, sp.simplify(formula))
    raise NoClosedForm(f"{NOT_FOUND}, only the relation {text(left)} = {text(right)}")


def solve(problem: Problem, given: Point) -> Point:
    """Each group of coupled equations after those that it needs, with `given` put in."""
    rates = {y: rate.xreplace(given) for y, rate in problem.rates.items()}
    needs = [(y, x) for y in rates for x in rates if rates[y].has(x)]
    found: Point = {}
    for group in sp.utilities.iterables.strongly_connected_components((list(rates), needs)):
        right = sp.Matrix([rates[y].xreplace(found) for y in group])
        initial = sp.Matrix([problem.initial[y].xreplace(given) for y in group])
        matrix = right.jacobian(group).applyfunc(lambda x: shortest(x, sp.expand(x)))
        if not matrix.has(*group):
            forcing = right.xreplace(dict.fromkeys(group, sp.S.Zero))
            found |= zip(group, solve_linear(problem, matrix, forcing, initial))  # noqa: B905
        elif len(group) > 1:
            names = ", ".join(f"'{y}'" for y in sorted(group, key=str)[:6])
            raise NoClosedForm(f"{NOT_FOUND}: the equations of {names} are coupled and nonlinear")
        else:
            y = group[0]
            found[y] = next(
                formula
                for formula in candidates(problem, y, right[0], initial[0])
                if problem.fits(formula, right[0].subs(y, formula), initial[0], problem.values)
            )
    return found


def holds(problem: Problem, found: Point, given: Point, values: Point) -> bool:
    return all(
        problem.fits(
            formula,
            problem.rates[y].xreplace(given).xreplace(found),
            problem.initial[y].xreplace(given),
            values,
        )
        for y, formula in found.items()
    )


def solve_for_these_values(problem: Problem) -> tuple[Point, Point]:
    """The general formula may divide by zero at the model's values, as with two equal rates. Then
    parameters are put equal, or replaced by their values: as few as will do."""
    known = problem.known()
    values = sorted(known.items(), key=str)
    equal = [{b: a} for k, (a, x) in enumerate(values) for b, y in values[k + 1 :] if x == y]
    all_equal = {b: a for pair in reversed(equal) for b, a in pair.items()}
    single = [{symbol: value} for symbol, value in values]
    attempts = [{}, *equal, all_equal, *single, known]
    while True:
        given = attempts.pop(0)
        try:
            found = solve(problem, given)
            if holds(problem, found, given, problem.values):
                return found, given
            if not attempts:
                raise NoClosedForm(NOT_FOUND)
        except NoClosedForm:
            if given == known or not attempts:
                raise
            attempts = [known]


def conditions(problem: Problem, found: Point, given: Point) -> Iterator[str]:
    yield from (f"{symbol} = {text(value)}" for symbol, value in given.items())
    powers = set().union(*(formula.atoms(sp.Pow) for formula in found.values()))
    factors = {
        f
        for p in powers
        if p.exp.is_negative
        for f in sp.Mul.make_args(rewritten(sp.factor, p.base))
    }
    divisors = {f.as_base_exp()[0] for f in factors if f.free_symbols and not f.has(problem.t)}
    signed = {
        text(-d if d.could_extract_minus_sign() else d) for d in divisors if d.is_zero is None
    }
    yield from (f"{divisor} != 0" for divisor in sorted(signed))
    # Trial values have chosen between oscillation and decay.
    roots = {p.base for p in powers if p.exp.is_Rational and p.exp.q == 2 and p.base.is_Add}
    radicands = (r for r in roots if r.free_symbols & problem.symbols and not r.has(problem.t))
    yield from sorted(f"{text(r)} > 0" for r in radicands if not r.is_positive)
    for symbol, value in problem.values.items():
        if symbol in problem.constants:
            continue
        flipped = {**problem.values, symbol: -value * sp.Rational(37, 41)}
        if value != 0 and symbol not in given and not holds(problem, found, given, flipped):
            yield f"{symbol} {'>' if value > 0 else '<'} 0"


def text(expression: Expr) -> str:
    """Writes a formula in the .ode notation."""
    spelt = expression.replace(sp.Abs, sp.Function("abs")).xreplace({sp.E: sp.Symbol("exp(1)")})
    return str(spelt).replace("**", "^")


def latex(expression: Expr) -> str:
    """A name's special characters stay text."""
    names = {}
    for symbol in expression.free_symbols:
        stem = symbol.name.rstrip("'")
        if not stem.isidentifier():
            plain = "".join(c if c.isalnum() or c in ".,[]" else r"\_" for c in stem)
            names[symbol] = rf"\mathrm{{{plain}}}" + symbol.name[len(stem) :]
        elif stem != symbol.name:
            names[symbol] = sp.latex(sp.Symbol(stem)) + symbol.name[len(stem) :]
    return str(sp.latex(expression, symbol_names=names))
