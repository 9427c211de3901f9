"""Arrays in Matplotlib: profiles, and heat maps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from odesmith import _core
from odesmith._display import label, plain
from odesmith._options import Array

SNAPSHOTS = 6
MOST_RUNS = 12
MOST_CELLS = 120  # Along one axis, so that each cell of a small map has a pixel.
MOST_CELLS_ALONE = 400


@dataclass(frozen=True)
class Run:
    """`values` has a row for each of `t`, which rises. The last time may be infinite."""

    label: str
    t: Array
    values: Array


@dataclass(frozen=True)
class ArrayColumns:
    name: str
    indices: list[tuple[int, int]]  # The first value of each index, and their count.
    cells: list[int | None]
    replaced: list[int]

    def of(self, run: Run) -> Run:
        """The array's cells in a run, with an axis for each index."""
        cells = run.values[:, [column or 0 for column in self.cells]]
        cells[:, [column is None for column in self.cells]] = np.nan
        return Run(run.label, run.t, cells.reshape(len(run.t), *(n for _, n in self.indices)))

    def edges(self, which: int) -> Array:
        first, count = self.indices[which]
        return np.arange(count + 1.0) + first - 0.5


def find_arrays(names: Sequence[str], picked: Sequence[str]) -> list[ArrayColumns]:
    return [ArrayColumns(*found) for found in _core.find_arrays(list(names), list(picked))]


def distinct_rows(values: Array) -> list[int]:
    """The first and the last row, and then always the one that differs most from those chosen."""
    rows = np.where(np.isfinite(values), values, np.nan).reshape(len(values), -1)
    chosen: list[int] = []
    distances, row = np.full(len(rows), np.inf), 0
    while len(chosen) < SNAPSHOTS and distances[row] > 0:
        chosen.append(row)
        distances = np.minimum(distances, np.nansum((rows - rows[row]) ** 2, axis=1))
        row = len(rows) - 1 if len(chosen) == 1 and distances[-1] > 0 else int(distances.argmax())
    return sorted(chosen)


def _coarser(edges: Array, values: Array, most: int) -> tuple[Array, Array]:
    """Joins narrow rows. Each keeps the extreme that stands out most, so narrow peaks remain."""
    places = np.floor((edges[:-1] - edges[0]) / ((edges[-1] - edges[0]) or 1) * most)
    starts = np.unique(places, return_index=True)[1]
    if len(starts) == len(values):
        return edges, values
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    middle = np.pad(low + high, ((1, 1), (0, 0)), mode="edge")
    is_peak = 2 * middle[1:-1] >= middle[:-2] + middle[2:]
    return np.append(edges[starts], edges[-1]), np.where(is_peak, high, low)


def _heat_maps(
    place: Any,
    maps: list[tuple[str, Array, Array, Array]],
    labels: tuple[str, str, str],
    logarithmic: bool = False,
) -> None:
    """Each map is its caption, the edges of its cells in x and in y, and its values.

    With `logarithmic`, the edges in x are logarithms.
    """
    from matplotlib import colormaps, colors, ticker

    across = min(len(maps), 3)
    grid = place.subplots(-(-len(maps) // across), across, sharex=True, sharey=True, squeeze=False)
    scale, shades = colors.Normalize(), colormaps["viridis"].with_extremes(bad="#c8c8c8")
    scale.autoscale(np.ma.masked_invalid(np.concatenate([one[3].ravel() for one in maps])))
    for axes in grid.flat[len(maps) :]:
        axes.set_visible(False)
    for axes, (caption, x, y, values) in zip(grid.flat, maps, strict=False):
        x, values = _coarser(x, values, MOST_CELLS_ALONE if len(maps) == 1 else MOST_CELLS)
        y, values = _coarser(y, values.T, MOST_CELLS)
        axes.set_xscale("log" if logarithmic else "linear")
        x = np.exp(x) if logarithmic else x
        mesh = axes.pcolormesh(x, y, values, cmap=shades, norm=scale, rasterized=True)
        axes.set_title(plain(caption), fontsize="small")
        axes.yaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True))
    grid[-1, (across - 1) // 2 if len(maps) % across == 0 else 0].set_xlabel(labels[0])
    grid[len(grid) // 2, 0].set_ylabel(labels[1])
    place.colorbar(mesh, ax=grid, label=labels[2])


class ArrayPlot:
    """One array in some runs. Several runs are compared where they end."""

    def __init__(
        self, array: ArrayColumns, runs: Sequence[Run], time: str, units: Mapping[str, str]
    ) -> None:
        self._array, self._time, self._units = array, time, units
        self._runs = [array.of(run) for run in runs[:MOST_RUNS] if len(run.t)]
        if len(self._runs) == 1:
            (run,) = self._runs
            self._snapshots = [
                (self._moment(run.t[row]), run.values[row]) for row in distinct_rows(run.values)
            ]
        else:
            self._snapshots = [
                (f"{run.label}, {self._moment(run.t[-1])}", run.values[-1]) for run in self._runs
            ]

    def _moment(self, t: float) -> str:
        return "steady state" if np.isinf(t) else f"{self._time} = {t:.6g}"

    def heights(self) -> list[float]:
        """Of each part of the picture, in inches."""
        is_sheet = len(self._array.indices) == 2
        maps = len(self._snapshots if is_sheet else self._runs)
        height = 2.8 if maps == 1 else 0.6 + 1.7 * -(-maps // 3)
        return [height] if is_sheet else [2.8, height]

    def draw_profiles(self, axes: Any) -> None:
        if len(self._array.indices) == 2:
            raise _core.InputError(
                f"{self._array.name!r} needs a figure of its own; leave out `ax`"
            )
        for text, values in self._snapshots:
            axes.plot(self._array.edges(0)[1:] - 0.5, values, label=plain(text))
        axes.set(xlabel="index", ylabel=label(self._array.name, self._units))
        axes.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))

    def draw(self, places: Sequence[Any], logarithmic: bool) -> None:
        """`places` has a subfigure for each of `heights`."""
        array, name = self._array, label(self._array.name, self._units)
        if len(array.indices) == 2:
            maps = [(text, array.edges(0), array.edges(1), v) for text, v in self._snapshots]
            return _heat_maps(places[0], maps, ("first index", "second index", name))
        self.draw_profiles(places[0].subplots())
        maps = []
        for run in self._runs:
            t = run.t[np.isfinite(run.t)]
            t = np.log(t) if logarithmic else t
            if len(t) > 1:
                edges = np.concatenate([t[:1], (t[:-1] + t[1:]) / 2, t[-1:]])
                maps.append((run.label, edges, array.edges(0), run.values[: len(t)]))
        if maps:
            _heat_maps(
                places[1], maps, (label(self._time, self._units), "index", name), logarithmic
            )
        return None
