"""Runs in Matplotlib: a panel for each variable, and below those the arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from odesmith._array_plots import ArrayPlot, Run, find_arrays
from odesmith._display import MOST_PANELS, label, plain
from odesmith._options import Array

MOST_ARRAYS = 6
MOST_SUBJECTS = 60
SUBJECTS_IN_ROW = 4
Measurement = tuple[str, str, float, float]  # Its experiment, variable, time and value.


class Canvas:
    """Draws the arrays among `names`, and has `axes` for each other variable.

    With `ax`, all variables share it; it shows an array's profiles only if there is no variable.
    """

    def __init__(
        self,
        time: str,
        names: Sequence[str],
        units: Mapping[str, str],
        runs: Sequence[Run],
        picked: Sequence[str],
        ax: Any,
        logarithmic: bool = False,
    ) -> None:
        arrays = find_arrays(names, picked) if any(len(run.t) for run in runs) else []
        replaced = {column for array in arrays for column in array.replaced}
        variables = [name for column, name in enumerate(names) if column not in replaced]
        units = {**units, **{a.name: units.get(names[a.replaced[0]], "") for a in arrays}}
        plots = [ArrayPlot(array, runs, time, units) for array in arrays[:MOST_ARRAYS]]
        self.axes: dict[str, Any] = {}
        if ax is not None:
            self.figure, self.axes = ax.figure, dict.fromkeys(variables, ax)
            ax.set_xlabel(label(time, units))
            for plot in [] if variables else plots:
                plot.draw_profiles(ax)
            return
        from matplotlib import pyplot

        variables = variables[:MOST_PANELS]
        heights = [1.2 + 1.8 * len(variables)] if variables else []
        heights += [height for plot in plots for height in plot.heights()]
        self.figure = pyplot.figure(figsize=(6.4, sum(heights)), layout="constrained")
        places = iter(
            self.figure.subfigures(len(heights), height_ratios=heights, squeeze=False).flat
            if plots
            else [self.figure]
        )
        if variables:
            column = next(places).subplots(len(variables), sharex=True, squeeze=False)[:, 0]
            column[-1].set_xlabel(label(time, units))
            self.axes = dict(zip(variables, column, strict=True))
            for name, axes in self.axes.items():
                axes.set_ylabel(label(name, units))
        for plot in plots:
            plot.draw(list(islice(places, len(plot.heights()))), logarithmic)

    def add_legend(self) -> None:
        for axes in islice(self.axes.values(), 1):
            axes.legend(fontsize="small")


def draw_curve(axes: Any, t: Array, y: Array, text: str, **style: Any) -> Any:
    """A row at infinity is a dashed level. Returns the colour."""
    is_steady = np.isinf(t)
    (line,) = axes.plot(t[~is_steady], y[~is_steady], label=text, **style)
    for level in y[is_steady & np.isfinite(y)]:
        axes.axhline(level, color=line.get_color(), linestyle="--", linewidth=1)
        axes.autoscale(axis="y")  # A level near the frame gets no margin otherwise.
    return line.get_color()


def draw_solution(solution: Any, ax: Any, points: Sequence[Measurement] = ()) -> Any:
    """Draws a `Solution`, over any measurements. Returns the figure."""
    remarks, units = solution._remarks, solution._model.units
    groups = np.array(remarks.groups or [""] * len(solution.t))
    runs = {
        group: Run(
            f"{remarks.group_name} {group}".strip(),
            solution.t[groups == group],
            solution.values[groups == group],
        )
        for group in dict.fromkeys(groups.tolist())
    }
    measured = list({point[1] for point in points})
    canvas = Canvas(remarks.time_name, remarks.names, units, list(runs.values()), measured, ax)
    for name, axes in canvas.axes.items():
        for group, run in runs.items():
            text = plain(f"{name}, {run.label}") if group else label(name, units)
            colour = draw_curve(axes, run.t, run.values[:, remarks.names.index(name)], text)
            if own := [point[2:] for point in points if point[:2] == (group, name)]:
                axes.plot(*zip(*own, strict=True), "o", color=colour, markersize=4)
    if ax is not None or remarks.group_name:
        canvas.add_legend()
    return canvas.figure


def draw_subjects(solution: Any, points: Sequence[Measurement]) -> Any:
    """Draws a `Solution` with a panel for each experiment and variable. Returns the figure."""
    from matplotlib import pyplot

    remarks, units = solution._remarks, solution._model.units
    groups = np.array(remarks.groups)
    shown = list(dict.fromkeys(point[0] for point in points))[:MOST_SUBJECTS]
    rows = -(-len(shown) // SUBJECTS_IN_ROW)
    figure = pyplot.figure(
        figsize=(9, (0.5 + 1.6 * rows) * len(remarks.names)), layout="constrained"
    )
    parts = figure.subfigures(len(remarks.names), squeeze=False).flat
    for column, (name, part) in enumerate(zip(remarks.names, parts, strict=True)):
        grid = part.subplots(rows, SUBJECTS_IN_ROW, sharex=True, sharey=True, squeeze=False)
        part.supxlabel(label(remarks.time_name, units))
        part.supylabel(label(name, units))
        for axes in grid.flat[len(shown) :]:
            axes.set_axis_off()
        for group, axes in zip(shown, grid.flat, strict=False):
            own = groups == group
            colour = draw_curve(axes, solution.t[own], solution.values[own, column], plain(name))
            if measured := [point[2:] for point in points if point[:2] == (group, name)]:
                axes.plot(*zip(*measured, strict=True), "o", color=colour, markersize=3)
            axes.set_title(plain(f"{remarks.group_name} {group}"), fontsize="small")
    return figure
