"""Interpolation at a traced value. Every interpolator is a polynomial between its breaks."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from odesmith import _core
from odesmith._dense import DenseSolution
from odesmith._tracing.arrays import fresh, holds_objects, look_up, plain, symbolic
from odesmith._tracing.scalars import Traced, forbid, refuse

STEPWISE = {"nearest", "nearest-up", "previous", "next"}
MAX_DENSE_DEGREE = 12  # Of SciPy's methods; LSODA's is the highest.
VALUES_PER_STEP = 50  # So many values of a table take as long to prepare as a step of arithmetic.


def _each(function: Any, x: Any) -> Any:
    if type(x) is Traced:
        return function(x)
    x = symbolic(x)
    results = symbolic([function(item) for item in x.ravel().tolist()])
    if results.ndim > 1:
        refuse("it interpolates several values at several points")
    return results.reshape(x.shape)


def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    xp, fp = (np.asarray(plain(one)) for one in (xp, fp))
    if holds_objects([xp, fp]) or period is not None or not (xp[1:] >= xp[:-1]).all():
        refuse("its table varies, repeats or is not sorted")
    xp, fp = xp.astype(float), fp.astype(float)
    table = np.zeros((3, len(xp) + 1))
    table[:2, 1:] = xp, fp
    table[1, 0] = fp[0] if left is None else left
    table[1, -1] = fp[-1] if right is None else right
    gaps = xp[1:] - xp[:-1]
    np.divide(fp[1:] - fp[:-1], gaps, out=table[2, 1:-1], where=gaps > 0)

    def at(point: Any) -> Any:
        if type(point) is not Traced:
            return np.interp(point, xp, fp, left, right)
        start, level, slope = (_core.look_up(point, xp, row) for row in table)
        return level + slope * (point - start)

    return _each(at, x)


def searchsorted(breaks: Any, x: Any, side: str = "left") -> Any:
    breaks = np.asarray(plain(breaks), dtype=float)
    counts = np.arange(len(breaks) + 1)
    if side == "right":
        return _each(lambda point: look_up(point, breaks, counts), x)
    return _each(lambda point: look_up(-point, -breaks[::-1], counts[::-1]), x)


def _pieces(real: Any) -> tuple[Any, int]:
    """Its breaks, and its highest degree between them."""
    kinds = {kind.__name__ for kind in type(real).__mro__}
    if isinstance(real, DenseSolution):
        return real.ts, real.degree
    if "OdeSolution" in kinds:
        return real.ts, MAX_DENSE_DEGREE
    if kinds & {"PPoly", "BPoly"}:
        return real.x, len(real.c) - 1
    if "BSpline" in kinds:
        return real.t[real.k : len(real.t) - real.k], real.k
    if "UnivariateSpline" in kinds:
        knots = real.get_knots()
        return knots, len(real.get_coeffs()) - len(knots) + 1
    if "interp1d" not in kinds:
        refuse(f"it interpolates with {type(real).__name__}")
    # SciPy has no public name for these two.
    if (spline := getattr(real, "_spline", None)) is not None:
        return _pieces(spline)
    if real._kind not in STEPWISE:
        return real.x, 1
    middles = (real.x[1:] + real.x[:-1]) / 2
    return (np.r_[real.x[0], middles, real.x[-1]] if "near" in real._kind else real.x), 0


@cache
def _chebyshev(degree: int) -> tuple[Any, Any]:
    """Points within (-1, 1), and the matrix that turns values there into coefficients."""
    points = np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))
    return points, np.linalg.inv(np.vander(points))


class Interpolator:
    """One of SciPy's, or a dense solution. Its own values on each piece give the polynomials."""

    def __init__(self, real: Any) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._real, name)
        if name in ("derivative", "antiderivative"):
            return lambda *order: Interpolator(member(*order))
        if callable(member):
            refuse(f"it calls an interpolator's {name}")
        return np.copy(member) if isinstance(member, np.ndarray) else member

    def __call__(self, x: Any, *rest: Any, **options: Any) -> Any:
        def real(points: Any) -> Any:
            return self._real(points, *rest, **options)

        if not holds_objects(x := plain(x)):
            return fresh(real(x))
        breaks, degree = _pieces(self._real)
        breaks = np.unique(breaks)
        first, last = breaks[0], breaks[-1]
        if options.get("extrapolate", getattr(self._real, "extrapolate", None)) == "periodic":
            x = first + (x - first) % (last - first)
        # One more piece on each side holds all that lies beyond.
        edges = np.concatenate([[2 * first - breaks[1]], breaks, [2 * last - breaks[-2]]])
        middles, halves = (edges[1:] + edges[:-1]) / 2, (edges[1:] - edges[:-1]) / 2
        points, to_powers = _chebyshev(degree)
        shape = np.shape(real(middles[1]))
        _core.require_room(len(middles) * len(points) * int(np.prod(shape)) // VALUES_PER_STEP)
        samples = middles[:, None] + halves[:, None] * points
        try:
            values = self._sample(real, samples, shape)
        except ValueError:  # It has no values beyond its ends.
            values = np.full((*samples.shape, *shape), np.nan)
            values[1:-1] = self._sample(real, samples[1:-1], shape)
        is_open = [not np.isfinite(values[end]).all() for end in (0, -1)]
        for end, inner in ((0, 1), (-1, -2)):
            if is_open[end]:
                values[end], middles[end], halves[end] = (
                    values[inner],
                    middles[inner],
                    halves[inner],
                )
        powers = np.tensordot(to_powers, values, (1, 1))

        def at(point: Any) -> Any:
            if type(point) is not Traced:
                return real(point)[()]
            forbid((is_open[0] and point < first), "it leaves a table")
            forbid((is_open[1] and point > last), "it leaves a table")
            share = (point - look_up(point, breaks, middles)) * look_up(point, breaks, 1 / halves)
            total = look_up(point, breaks, powers[0])
            for coefficients in powers[1:]:
                total = total * share + look_up(point, breaks, coefficients)
            return total

        return _each(at, x)

    def _sample(self, real: Any, samples: Any, shape: tuple[int, ...]) -> Any:
        values = np.asarray(real(samples.ravel()))
        if values.dtype.kind == "c":
            refuse("it interpolates complex values")
        # A solution has its times last, and an interpolator at its `axis`.
        values = np.moveaxis(values, getattr(self._real, "axis", -1), 0)
        return values.reshape(*samples.shape, *shape).astype(float)
