"""Fits, on this machine or spread over an executor."""

from __future__ import annotations

import json
import pathlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from odesmith import _core
from odesmith._display import html_table
from odesmith._handle import Handle
from odesmith._options import Array, Executor, Options, Path
from odesmith._plots import draw_solution, draw_subjects
from odesmith._solution import Solution

FIRST_ROUND = 16  # So many starts are shared out where their number is left to the fit.
MAX_TASKS = 256
CHAINS = 4
FEWEST_PANELS = 4  # From so many experiments on, each has a panel of its own.
SIMULATE_OPTIONS = {
    "tables",
    "map",
    "missing",
    "where",
    "table",
    "group",
    "start_from_data",
    "interpolate",
    "encoding",
    "method",
    "step",
    "rtol",
    "atol",
}


@dataclass(frozen=True)
class Estimate:
    """`lower` and `upper` bound the 95 % interval. What the data cannot determine is None."""

    value: float
    stderr: float | None
    lower: float | None
    upper: float | None
    stderr_sandwich: float | None = field(default=None, repr=False)
    mean: float | None = field(default=None, repr=False)
    rhat: float | None = field(default=None, repr=False)
    ess: float | None = field(default=None, repr=False)


class Fit:
    """`parameters` has the estimates; `values` is ready for the `set` of `simulate`.

    `details` holds all that the fit file does, such as "correlation" and "alternatives".
    A population has `ofv`, `shrinkage` and `subjects`. A posterior has `draws`, each with a row
    for each chain.
    """

    def __init__(self, subject: Handle | str, options: Options, core: _core.Fit) -> None:
        self._subject = subject
        self._options = options
        self._core: _core.Fit | None = core
        self._json = core.json()
        self._text = core.text()
        self._table = _core.petab_parameter_table(core) if isinstance(subject, str) else None
        self.values = core.values()
        self.details: dict[str, Any] = json.loads(self._json)
        self.parameters = {
            name: Estimate(**one) for name, one in self.details["parameters"].items()
        }
        self.derived = {
            name: Estimate(**one) for name, one in self.details.get("derived", {}).items()
        }
        self.ofv: float | None = self.details.get("ofv")
        self.shrinkage: dict[str, float] = self.details.get("shrinkage", {})
        self.subjects: dict[str, dict[str, float]] = {
            label: one["effects"] | one["values"]
            for label, one in self.details.get("subjects", {}).items()
        }
        drawn = json.loads(core.draws()) if "posterior" in self.details else {}
        self.draws: dict[str, Array] = {
            name: np.array(one, dtype=float) for name, one in drawn.get("posterior", {}).items()
        }
        self._statistics = {
            name: np.array(one) for name, one in drawn.get("sample_stats", {}).items()
        }
        self.rss: float | None = self.details["rss"]
        self.nllh: float | None = self.details["nllh"]
        self.aic: float | None = self.details["aic"]
        self.chi2: float | None = self.details.get("chi2")
        self.rmse: dict[str, float] = self.details["rmse"]
        self.converged: bool = self.details["converged"]
        self.warnings: list[str] = self.details["warnings"]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_core": None}

    def save(self, file: Path) -> None:
        """Writes the fit file, which `params` and `--params` read; or, to a .tsv file, the
        parameter table of a PEtab problem."""
        path = pathlib.Path(file)
        text = self._table if path.suffix.lower() == ".tsv" else self._json
        if text is None:
            raise _core.InputError("only the fit of a PEtab problem has a parameter table")
        path.write_text(text, encoding="utf-8")

    def _live(self) -> _core.Fit:
        """A fit from a pickle is first done again."""
        self._core = self._core or fit_on(self._subject, self._options, None)._core
        assert self._core is not None
        return self._core

    def _columns(self) -> dict[str, dict[str, float | None]]:
        return dict(self.details["parameters"] | self.details.get("derived", {}))

    def report(self, file: Path, log: bool = False) -> None:
        """Writes the whole fit as one HTML page."""
        pathlib.Path(file).write_text(self._live().report(log), encoding="utf-8")

    def rows(self) -> dict[str, Any]:
        """The columns that `--rows` writes, ready for `pandas.DataFrame`."""
        rows = {name: np.array(column) for name, column in self._live().rows().items()}
        rows["residual"] = np.where(rows["censored"], np.nan, rows["observed"] - rows["predicted"])
        if np.isnan(rows["typical"]).all():
            del rows["typical"], rows["conditional"]
        return rows

    def to_pandas(self) -> Any:
        import pandas

        columns = self._columns()
        return pandas.DataFrame(columns.values(), index=list(columns), dtype=float)

    def to_arviz(self) -> Any:
        """The draws of a posterior, with the sampler's statistics."""
        if not self.draws:
            raise _core.InputError("this fit has no draws; give posterior=True")
        import arviz

        groups: Any = {"posterior": self.draws, "sample_stats": self._statistics}
        return (
            arviz.from_dict(**groups)
            if arviz.__version__.startswith("0.")
            else arviz.from_dict(groups)
        )

    def plot(self, ax: Any = None, log: bool = False) -> Any:
        """Draws the fitted curves over the measurements with Matplotlib. Returns the figure."""
        if isinstance(self._subject, str):
            raise _core.InputError("the curves of a PEtab problem are drawn by `report`")
        options = {name: value for name, value in self._options.items() if name in SIMULATE_OPTIONS}
        options |= {"stored_values": self.values, "points": 601}
        points = _core.measurements(self._subject.core, dict(options))
        if "group" not in options:
            options["to"] = max(point[2] for point in points)
        has_panels = ax is None and len({point[0] for point in points}) >= FEWEST_PANELS
        measured = list(dict.fromkeys(point[1] for point in points))
        if has_panels or any("#" in name for name in measured):
            options["columns"] = measured
        t, values, _, remarks = _core.simulate(self._subject.core, options)
        solution = Solution(self._subject, t, values, remarks)
        figure = (
            draw_subjects(solution, points) if has_panels else draw_solution(solution, ax, points)
        )
        positive = [point[3] for point in points if point[3] > 0]
        for axes in ([ax] if ax is not None else figure.axes) if log and positive else []:
            axes.set_yscale("log")
            axes.set_ylim(bottom=max(axes.get_ylim()[0], min(positive) / 10))
        return figure

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        estimates = (self.parameters | self.derived).items()
        rows = ([name, one.value, one.stderr, one.lower, one.upper] for name, one in estimates)
        caption = self._text.split("\n\n")[-1] + " ".join(self.warnings)
        return html_table(["", "value", "standard error", "95 % from", "to"], rows, caption)


def _native(subject: Handle | str) -> _core.Model | str:
    return subject if isinstance(subject, str) else subject.core


def _run_starts(subject: Handle | str, options: Options) -> list[Any]:
    return _core.fit_starts(_native(subject), dict(options))


def _run_chain(subject: Handle | str, options: Options, ends: list[Any], chain: int) -> list[float]:
    return _core.fit_chain(_native(subject), dict(options), ends, chain)


def fit_on(subject: Handle | str, options: Options, executor: Executor | None) -> Fit:
    """A start or a chain depends only on its number, so the fit goes on as if it had done them."""
    stored = options.get("stored_values") or {}
    options = options | {
        "guessed": [name for name in stored if name not in (options.get("set") or {})]
    }
    ends, chains = [], []
    if executor is not None:
        starts = options.get("starts") or FIRST_ROUND
        size = -(-starts // MAX_TASKS)
        shares = (
            {"first_start": first, "starts": min(size, starts - first), "threads": 1}
            for first in range(0, starts, size)
        )
        futures = [executor.submit(_run_starts, subject, options | share) for share in shares]
        ends = [end for future in futures for end in future.result()]
    if executor is not None and options.get("posterior"):
        futures = [
            executor.submit(_run_chain, subject, options | {"threads": 1}, ends, chain)
            for chain in range(options.get("chains") or CHAINS)
        ]
        chains = [future.result() for future in futures]
    return Fit(subject, options, _core.fit(_native(subject), dict(options), ends, chains))
