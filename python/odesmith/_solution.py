"""The result of `Model.simulate`."""

from __future__ import annotations

import copy
import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from odesmith import _core
from odesmith._arrays import select
from odesmith._display import html_table
from odesmith._handle import Handle
from odesmith._options import Array
from odesmith._plots import draw_solution


@dataclass(frozen=True)
class _Remarks:
    time_name: str
    names: list[str]
    group_name: str
    groups: list[str]
    warnings: list[str]
    failure: str | None


class Solution:
    """`t` holds the times and `values` a row for each; `solution["x"]` is a variable or array."""

    def __init__(self, model: Handle, t: Array, values: Array, remarks: _core.Remarks) -> None:
        self._model = model
        self._packed = remarks
        self.t = t
        self.values = values

    @cached_property
    def _remarks(self) -> _Remarks:
        return _Remarks(*self._packed.unpack())

    @property
    def names(self) -> list[str]:
        return self._remarks.names

    @property
    def warnings(self) -> list[str]:
        return self._remarks.warnings

    @cached_property
    def statistics(self) -> dict[str, Any]:
        """The counts and times of the solve, as the command line writes them."""
        return dict(json.loads(self._packed.statistics()))

    def __getitem__(self, name: str) -> Array:
        if name == self._remarks.time_name:
            return self.t
        return select(self.values, self.names, name, "solution")

    def _experiments(self) -> Array:
        """The number of each row's experiment."""
        groups = self._remarks.groups
        ranks = {group: rank for rank, group in enumerate(dict.fromkeys(groups))}
        return np.array([ranks[group] for group in groups] or np.zeros(len(self.t)), dtype=float)

    def _put_in_order(self, at: list[float]) -> None:
        """Gives each experiment a row for each time of `at`. A row at a `stop` comes last."""
        places = defaultdict(list)
        for place, time in enumerate(at):
            places[time].append(place)
        groups = self._remarks.groups
        experiments = self._experiments().tolist()
        keys = sorted(
            (experiments[row], place, row)
            for row, time in enumerate(self.t.tolist())
            for place in places.get(time, [len(at)])
        )
        rows = [row for _, _, row in keys]
        self.t, self.values = self.t[rows], self.values[rows]
        groups[:] = [groups[row] for row in rows] if groups else []

    def _by_time(self) -> Solution:
        rows = np.lexsort((self.t, self._experiments()))
        other = copy.copy(self)
        other.t, other.values = self.t[rows], self.values[rows]
        return other

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            "_remarks": self._remarks,
            "statistics": self.statistics,
            "_packed": None,
        }

    def to_pandas(self) -> Any:
        """The table that the command line prints."""
        import pandas

        remarks = self._remarks
        frame = pandas.DataFrame(self.values, columns=self.names)
        frame.insert(0, remarks.time_name, self.t)
        if remarks.group_name:
            frame[remarks.group_name] = remarks.groups
        return frame

    def plot(self, ax: Any = None) -> Any:
        """Draws into Matplotlib's `ax`, or a panel for each variable. Returns the figure."""
        return draw_solution(self._by_time(), ax)

    def __repr__(self) -> str:
        return f"<Solution: {len(self.t)} rows of {', '.join(self.names)}>"

    def _repr_html_(self) -> str:
        shown = np.unique(np.linspace(0, len(self.t) - 1, min(len(self.t), 11)).astype(int))
        rows = np.column_stack([self.t[shown], self.values[shown]]).tolist()
        caption = f"{len(shown)} of {len(self.t)} rows. " + " ".join(self.warnings)
        return html_table([self._remarks.time_name, *self.names], rows, caption)


class SolveError(RuntimeError):
    """The computation failed. `solution` has the rows before that, where there are any."""

    def __init__(self, message: str, solution: Solution | None = None) -> None:
        super().__init__(message)
        self.solution = solution
