"""`solve_bvp`, with SciPy's arguments and fields."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from odesmith import _core
from odesmith._errors import warn
from odesmith._options import Array
from odesmith._scipy_result import Result, handed_over
from odesmith._tracing.arrays import symbolic
from odesmith._tracing.paths import Tracer, Values, flat, leaves, trace
from odesmith._tracing.rates import BASE_BULK, code_of
from odesmith._tracing.scalars import Function, Traced, UntraceableError, refuse

ILL_CONDITIONED = "the boundary value problem almost has no solution, so few digits may be right"
SHORTEST_PIECE = 1e-7  # Of the interval.
MIN_NODES = 50  # Of the mesh that is returned, so that it draws a smooth curve.


def _traced(function: Function, states: int, count: int, call: Callable[..., Values]) -> Any:
    def record(tracer: Tracer) -> _core.TracedProblem:
        own = tracer.admit(function)
        results = tracer.explore(lambda: call(own, *leaves(states)))
        if len(results) != count or type(tracer.forbidden) is Traced or tracer.scratch:
            refuse("it fails on some path, writes outside itself, or gives too few or many values")
        return _core.finish_trace(results, [], 0, False)

    return trace(code_of(function), states, BASE_BULK, False, record)


def _polynomials(pieces: _core.Pieces, n: int) -> Any:
    """As SciPy's `PPoly`, from values at Chebyshev points."""
    from scipy.interpolate import PPoly

    breaks, count = pieces.breaks(), pieces.degree() + 1
    # A state that starts near zero makes tiny first steps, whose slopes would be rounding.
    length = breaks[-1] - breaks[0]
    is_kept = np.append(np.diff(breaks) > SHORTEST_PIECE * length, True)
    breaks = np.concatenate([breaks[:1], breaks[is_kept][1:]])
    shares = (1 - np.cos(np.pi * (np.arange(count) + 0.5) / count)) / 2
    widths = np.diff(breaks)
    values = pieces.evaluate((breaks[:-1] + shares[:, None] * widths).ravel())[:, :n]
    powers = np.linalg.solve(np.vander(shares), values.reshape(count, -1)).reshape(count, -1, n)
    powers /= (widths ** np.arange(count)[::-1, None])[:, :, None]
    return PPoly(np.moveaxis(powers, 2, 0), breaks, axis=1)


def _solve(
    fun: Function, bc: Function, x: Array, y: Array, p: Array | None, tol: float, bc_tol: float
) -> Result:
    """The unknown parameters are more states, which stay constant."""
    n, k = len(y), 0 if p is None else len(p)

    def extra(values: Any) -> list[Any]:
        return [] if p is None else [symbolic(values) if type(values) is tuple else values]

    def rates(own: Function, time: Any, *states: Any) -> Values:
        return (
            flat(own(symbolic([time]), symbolic(states[:n])[:, None], *extra(states[n:]))) + [0] * k
        )

    def conditions(own: Function, _: Any, *ends: Any) -> Values:
        return flat(own(symbolic(ends[:n]), symbolic(ends[n + k :][:n]), *extra(ends[n : n + k])))

    guess = y if p is None else np.vstack([y, np.repeat(p[:, None], len(x), axis=1)])
    problem = _traced(fun, n + k, n + k, rates)
    found = problem.solve_boundaries(
        _traced(bc, 2 * (n + k), n + k, conditions), x, guess.T.ravel()
    )
    if found is None:
        refuse("shooting finds no single solution from this guess")
    pieces, rounds, is_ill_conditioned = found
    sol, unknowns = _polynomials(pieces, n), pieces.evaluate(x[:1])[0, n:]
    parts = -(-MIN_NODES // (len(sol.x) - 1))
    mesh = np.interp(np.arange(parts * (len(sol.x) - 1) + 1) / parts, np.arange(len(sol.x)), sol.x)
    # The real functions have the last word.
    middles = (mesh[1:] + mesh[:-1]) / 2
    real = np.asarray(fun(middles, sol(middles), *extra(unknowns)), dtype=float)
    residuals = np.sqrt((((sol(middles, 1) - real) / (1 + abs(real))) ** 2).sum(axis=0))
    values = sol(mesh)
    misses = np.abs(bc(values[:, 0].copy(), values[:, -1].copy(), *extra(unknowns)))
    if not (residuals.max() <= tol and misses.max() <= bc_tol):
        refuse("the solution of the traced equations does not meet the tolerance")
    return Result(
        message=ILL_CONDITIONED if is_ill_conditioned else "The solve met its tolerance.",
        success=True,
        status=0,
        x=mesh,
        sol=sol,
        p=None if p is None else unknowns,
        y=values,
        yp=sol(mesh, 1),
        rms_residuals=residuals,
        niter=rounds,
    )


def solve_bvp(
    fun: Function,
    bc: Function,
    x: ArrayLike,
    y: ArrayLike,
    p: ArrayLike | None = None,
    S: ArrayLike | None = None,
    fun_jac: Function | None = None,
    bc_jac: Function | None = None,
    tol: float = 1e-3,
    max_nodes: int = 1000,
    verbose: int = 0,
    bc_tol: float | None = None,
) -> Any:
    """Solves y' = fun(x, y) with bc(ya, yb) = 0 as `scipy.integrate.solve_bvp` does.

    It shoots from the guess `y` on the mesh `x`. What cannot be traced or shot is left to SciPy,
    with a warning.
    """
    given = dict(locals())
    mesh = np.array(x, dtype=float)
    if mesh.ndim != 1 or len(mesh) < 2 or not (np.diff(mesh) > 0).all():
        raise _core.InputError("`x` must have one dimension, and rise throughout")
    if np.ndim(y) != 2 or np.shape(y)[1] != len(mesh):
        raise _core.InputError("`y` must have a row for each state, and a column for each of `x`")
    if p is not None and np.ndim(p) != 1:
        raise _core.InputError("`p` must have one dimension")
    try:
        if S is not None or np.iscomplexobj(y) or np.iscomplexobj(0 if p is None else p):
            refuse("it has a singular term or complex states")
        unknowns = None if p is None or np.size(p) == 0 else np.array(p, dtype=float)
        result = _solve(fun, bc, mesh, np.array(y, dtype=float), unknowns, tol, bc_tol or tol)
    except UntraceableError as error:
        from scipy import integrate

        warn([handed_over(error)])
        result = integrate.solve_bvp(**given)
    if not result.success or result.message == ILL_CONDITIONED:
        warn([result.message])
    return result
