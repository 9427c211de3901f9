"""A sweep in Matplotlib: its runs, their band, or the response to a parameter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from odesmith import _core
from odesmith._array_plots import MOST_RUNS, Run
from odesmith._display import label, plain
from odesmith._options import Array
from odesmith._plots import Canvas, draw_curve

MOST_MARKED = 50
LEAST_LOG_RATIO = 8


@dataclass(frozen=True)
class Runs:
    """What a picture needs of a `Sweep`. `picked` has the columns that were asked for by name."""

    time: str
    names: list[str]
    units: Mapping[str, str]
    picked: Sequence[str]
    varied: Mapping[str, Array]
    t: Array
    values: Array
    troubles: list[int]


def _settings(sweep: Runs, run: int, skipped: str = "") -> str:
    return ", ".join(f"{n} = {v[run]:.6g}" for n, v in sweep.varied.items() if n != skipped)


def _draw_curves(
    sweep: Runs, x: str, runs: Sequence[Run], ax: Any, logarithmic: bool = False, **style: Any
) -> Any:
    canvas = Canvas(x, sweep.names, sweep.units, runs, sweep.picked, ax, logarithmic)
    for name, axes in canvas.axes.items():
        if logarithmic:
            axes.set_xscale("log")
        for k, run in enumerate(runs):
            parts = [name] if ax is not None and len(canvas.axes) > 1 else []
            text = plain(", ".join(filter(None, [*parts, run.label])) or name)
            dashes = {"linestyle": "--"} if k >= 10 else {}  # Matplotlib has ten colours.
            draw_curve(axes, run.t, run.values[:, sweep.names.index(name)], text, **dashes | style)
    canvas.add_legend()
    return canvas.figure


def draw_runs(sweep: Runs, ax: Any) -> Any:
    runs = []
    for k, t in enumerate(sweep.t):
        text = _settings(sweep, k) + (" (not sound)" if k in sweep.troubles else "")
        runs.append(Run(text, t[~np.isnan(t)], sweep.values[k][~np.isnan(t)]))
    return _draw_curves(sweep, sweep.time, runs, ax)


def _are_spaced_by_factors(values: Array) -> bool:
    if len(values) < 3 or values[0] <= 0 or values[-1] < LEAST_LOG_RATIO * values[0]:
        return False
    linear, logarithmic = (np.diff(x).max() / np.ptp(x) for x in (values, np.log(values)))
    return bool(logarithmic < linear)


def draw_response(sweep: Runs, ax: Any) -> Any:
    """Against the parameter with the most values, with a curve for each setting of the others."""
    name = max(sweep.varied, key=lambda one: len(np.unique(sweep.varied[one])))
    x, values = sweep.varied[name], sweep.values[:, 0].copy()
    values[sweep.troubles] = np.nan
    others = np.column_stack([0 * x if n == name else v for n, v in sweep.varied.items()])
    group = np.unique(others, axis=0, return_inverse=True)[1].ravel()
    count = int(group.max()) + 1
    is_scatter = count > MOST_RUNS or 1 < count == len(x)
    order = np.argsort(x, kind="stable")
    groups = [order] if is_scatter else [order[group[order] == k] for k in range(count)]
    runs = [
        Run("" if is_scatter else _settings(sweep, g[0], name), x[g], values[g]) for g in groups
    ]
    style = {"linestyle": "none"} if is_scatter else {}
    if is_scatter or sweep.troubles or len(groups[0]) <= MOST_MARKED:
        style["marker"] = "."
    return _draw_curves(sweep, name, runs, ax, _are_spaced_by_factors(np.unique(x)), **style)


def draw_band(sweep: Runs, ax: Any, quantiles: tuple[float, float]) -> Any:
    sound = np.delete(np.arange(len(sweep.t)), sweep.troubles)
    t = sweep.t[sound]
    if len(t) == 0 or not (t == t[0]).all():
        raise _core.InputError("a band needs sound runs with the same times")
    levels = [quantiles[0], 0.5, quantiles[1]]
    found = np.quantile(sweep.values[sound], levels, axis=0)
    runs = [Run(f"{100 * q:g} %", t[0], v) for q, v in zip(levels, found, strict=True)]
    canvas = Canvas(sweep.time, sweep.names, sweep.units, runs, sweep.picked, ax)
    finite = np.isfinite(t[0])
    for name, axes in canvas.axes.items():
        low, median, high = found[:, :, sweep.names.index(name)]
        colour = draw_curve(axes, t[0], median, label(name, sweep.units))
        axes.fill_between(
            t[0][finite], low[finite], high[finite], color=colour, alpha=0.25, linewidth=0
        )
    if ax is not None:
        canvas.add_legend()
    return canvas.figure
