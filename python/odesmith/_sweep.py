"""Sweeps, on this machine or spread over an executor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from odesmith import _core
from odesmith._array_plots import MOST_RUNS
from odesmith._arrays import select
from odesmith._display import html_table
from odesmith._handle import Handle
from odesmith._options import Array, Columns, Executor, Options
from odesmith._sweep_plots import Runs, draw_band, draw_response, draw_runs

SHARDS = 64


class Sweep:
    """`sweep["x"]` has a row for each run and a column for each time; `t` has the same shape.

    `varied` has each run's values. `troubles` says which runs failed or are not to be trusted, by
    their place in these arrays. Times that a run did not reach hold NaN.
    """

    def __init__(self, model: Handle, parts: Sequence[Any], picked: Sequence[str]) -> None:
        def joined(field: int) -> Array:
            return (
                parts[0][field]
                if len(parts) == 1
                else np.concatenate([part[field] for part in parts])
            )

        self._model = model
        self._picked = picked
        self._time_name: str = parts[0][0]
        self.names: list[str] = parts[0][2]
        self.varied: dict[str, Array] = dict(zip(parts[0][1], joined(4).T, strict=True))
        self.t = joined(5)
        self.values = joined(6)
        self.troubles: dict[int, str] = {
            run - 1: cause for part in parts for run, cause in part[7].items()
        }
        # A shard's last warning counts its own troubles.
        own = (text for part in parts for text in (part[8][:-1] if part[7] else part[8]))
        self.warnings: list[str] = list(dict.fromkeys(own))
        if self.troubles:
            first = min(self.troubles)
            self.warnings.append(
                f"{len(self.troubles)} of {len(self)} runs failed or are not to be trusted; "
                f"the first is at index {first}: {self.troubles[first]}"
            )

    def __len__(self) -> int:
        return len(self.t)

    def __getitem__(self, name: str) -> Array:
        return select(self.values, self.names, name, "sweep")

    def to_pandas(self) -> Any:
        """The table that the command line prints."""
        import pandas

        kept = ~np.isnan(self.t)
        kept[:, 0] = True
        runs = np.nonzero(kept)[0]
        status = np.full(len(self), "ok", dtype=object)
        status[list(self.troubles)] = list(self.troubles.values())
        columns = {"sweep_run": runs + 1} | {name: v[runs] for name, v in self.varied.items()}
        variables = {self._time_name: self.t[kept]} | {
            name: self[name][kept] for name in self.names
        }
        return pandas.DataFrame({**columns, **variables, "sweep_status": status[runs]})

    def plot(self, ax: Any = None, quantiles: tuple[float, float] | None = None) -> Any:
        """Draws with Matplotlib, and returns the figure.

        Up to 12 runs are labelled curves. More, or any with `quantiles`, are the median of the
        sound runs in a band. Runs of one row each are the response to a varied parameter.
        """
        runs = Runs(
            self._time_name,
            self.names,
            self._model.units,
            self._picked,
            self.varied,
            self.t,
            self.values,
            list(self.troubles),
        )
        if self.t.shape[1] == 1 and self.varied:
            return draw_response(runs, ax)
        if quantiles is None and len(self) <= MOST_RUNS:
            return draw_runs(runs, ax)
        return draw_band(runs, ax, quantiles or (0.05, 0.95))

    def __repr__(self) -> str:
        return f"<Sweep: {len(self)} runs over {', '.join(self.varied)}>"

    def _repr_html_(self) -> str:
        shown = slice(10)
        columns = [
            *self.varied.values(),
            self.t[:, -1],
            *(self[name][:, -1] for name in self.names),
        ]
        rows = np.column_stack([column[shown] for column in columns]).tolist()
        caption = f"The last row of {len(rows)} of {len(self)} runs. " + " ".join(self.warnings)
        return html_table([*self.varied, self._time_name, *self.names], rows, caption)


def _run_shard(model: Handle, options: Options) -> Any:
    return _core.sweep(model.core, dict(options))


def _factor(values: str | ArrayLike) -> str:
    if isinstance(values, str):
        return values
    return ",".join(map(repr, np.asarray(values, dtype=float).ravel().tolist()))


def sweep_on(
    model: Handle,
    vary: Mapping[str, str | ArrayLike],
    samples: Columns,
    options: Options,
    executor: Executor | None,
) -> Sweep:
    options["vary"] = [(name, _factor(values)) for name, values in vary.items()]
    options["samples"] = [
        (name, np.ascontiguousarray(column, dtype=float)) for name, column in samples.items()
    ]
    picked = options.get("columns") or []
    if executor is None:
        return Sweep(model, [_run_shard(model, options)], picked)
    options = options | {"shards": SHARDS, "threads": options.get("threads") or 1}
    futures = [
        executor.submit(_run_shard, model, options | {"shard": k + 1}) for k in range(SHARDS)
    ]
    return Sweep(model, [future.result() for future in futures], picked)
