"""Fits, on this machine or spread over an executor."""

from __future__ import annotations

import json
import pathlib
from dataclasses import astuple, dataclass
from typing import Any

from odesmith import _core
from odesmith._display import html_table
from odesmith._handle import Handle
from odesmith._options import Executor, Options, Path
from odesmith._plots import draw_solution
from odesmith._solution import Solution

FIRST_ROUND = 16  # So many starts are shared out where their number is left to the fit.
MAX_TASKS = 256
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


class Fit:
    """`parameters` has the estimates; `values` is ready for the `set` of `simulate`.

    `details` holds all that the fit file does, such as "correlation" and "alternatives".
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
            name: Estimate(one["value"], one["stderr"], one["lower"], one["upper"])
            for name, one in self.details["parameters"].items()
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

    def report(self, file: Path) -> None:
        """Writes the whole fit as one HTML page. A fit from a pickle is first done again."""
        self._core = self._core or fit_on(self._subject, self._options, None)._core
        assert self._core is not None
        pathlib.Path(file).write_text(self._core.report(), encoding="utf-8")

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(
            map(vars, self.parameters.values()), index=list(self.parameters), dtype=float
        )

    def plot(self, ax: Any = None) -> Any:
        """Draws the fitted curves over the measurements with Matplotlib. Returns the figure."""
        if isinstance(self._subject, str):
            raise _core.InputError("the curves of a PEtab problem are drawn by `report`")
        options = {name: value for name, value in self._options.items() if name in SIMULATE_OPTIONS}
        options |= {"stored_values": self.values, "points": 601}
        points = _core.measurements(self._subject.core, dict(options))
        if "group" not in options:
            options["to"] = max(point[2] for point in points)
        t, values, _, remarks = _core.simulate(self._subject.core, options)
        return draw_solution(Solution(self._subject, t, values, remarks), ax, points)

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        rows = ([name, *astuple(one)] for name, one in self.parameters.items())
        caption = self._text.split("\n\n")[-1] + " ".join(self.warnings)
        return html_table(["", "value", "standard error", "95 % from", "to"], rows, caption)


def _native(subject: Handle | str) -> _core.Model | str:
    return subject if isinstance(subject, str) else subject.core


def _run_starts(subject: Handle | str, options: Options) -> list[Any]:
    return _core.fit_starts(_native(subject), dict(options))


def fit_on(subject: Handle | str, options: Options, executor: Executor | None) -> Fit:
    """A start depends only on its number, so the fit goes on as if it had done them itself."""
    ends = []
    if executor is not None:
        starts = options.get("starts") or FIRST_ROUND
        size = -(-starts // MAX_TASKS)
        shares = (
            {"first_start": first, "starts": min(size, starts - first), "threads": 1}
            for first in range(0, starts, size)
        )
        futures = [executor.submit(_run_starts, subject, options | share) for share in shares]
        ends = [end for future in futures for end in future.result()]
    return Fit(subject, options, _core.fit(_native(subject), dict(options), ends))
