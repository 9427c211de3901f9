"""The keyword options, which are those of the command line, and their way to the core."""

from __future__ import annotations

import json
import os
import pathlib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from odesmith import _core
from odesmith._errors import warn
from odesmith._tables import table_input

Array = NDArray[np.float64]
Options = dict[str, Any]
Path = str | os.PathLike[str]


class Columns(Protocol):
    """A pandas DataFrame, or a dictionary of sequences."""

    def items(self) -> Any: ...


Tables = Path | Columns | Sequence[Path | Columns]


class Executor(Protocol):
    """One of `concurrent.futures`, or a Dask client."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Any: ...


class Fitted(Protocol):
    """A `Fit`."""

    values: dict[str, float]
    details: dict[str, Any]


class ValueOptions(TypedDict, total=False):
    set: Mapping[str, ArrayLike] | None
    params: Fitted | Path | Mapping[str, ArrayLike] | None


class SpanOptions(TypedDict, total=False):
    from_: float | None
    to: float | None


class TableOptions(TypedDict, total=False):
    map: Mapping[str, str] | None
    missing: Mapping[str, object] | None
    where: Mapping[str, object] | None
    table: int | Sequence[int] | None
    group: str | Sequence[str] | None
    start_from_data: bool
    interpolate: str
    encoding: str | None


class SolverOptions(ValueOptions, TableOptions, total=False):
    method: str
    step: float | None
    rtol: float | None
    atol: float | None
    verify: bool


class ConvergeOptions(ValueOptions, SpanOptions, TableOptions, total=False):
    steps: ArrayLike | None
    exact: Mapping[str, str] | None
    columns: str | Sequence[str] | None


class ExactOptions(ValueOptions, SpanOptions, total=False):
    time_limit: float


class DiagnoseOptions(SolverOptions, SpanOptions, total=False):
    pass


class RowOptions(SolverOptions, SpanOptions, total=False):
    points: int | None
    every: float | None
    at: ArrayLike | None
    columns: str | Sequence[str] | None


class SimulateOptions(RowOptions, total=False):
    sensitivity: str | Sequence[str] | None


class SweepOptions(RowOptions, total=False):
    runs: int | None
    draw: str | Sequence[str]
    device: str | None
    seed: int
    threads: int | None


class LikelihoodOptions(SolverOptions, total=False):
    estimate: str | Sequence[str]
    each: str | Sequence[str]
    noise: str | Mapping[str, str]
    sigma: Mapping[str, float]
    bounds: Mapping[str, tuple[float | None, float | None]]
    prior: Mapping[str, tuple[str, float, float]]


class FitOptions(LikelihoodOptions, total=False):
    evaluate: bool
    starts: int | None
    seed: int
    threads: int | None
    profile: bool
    decay: float | None
    validation: float | None
    derive: str | Sequence[str]
    posterior: bool
    chains: int | None
    warmup: int | None
    samples: int | None


def _names(names: str | Sequence[str]) -> list[str]:
    if not isinstance(names, str):
        return list(names)
    return [name.strip() for name in re.split(r",(?![^\[]*\])", names)]


def _take_arrays(values: Options) -> Options:
    """Takes the sequences out of `values`. Each is returned with its shape."""
    arrays = {}
    for name, value in list(values.items()):
        if not isinstance(value, float | int) and np.ndim(value) > 0:
            array = np.asarray(values.pop(name), dtype=float)
            arrays[name] = (array.shape, array.ravel().tolist())
    return arrays


def _bounds(bounds: Mapping[str, tuple[float | None, float | None]]) -> object:
    return {
        name: (-np.inf if low is None else low, np.inf if high is None else high)
        for name, (low, high) in bounds.items()
    }


def _labels(where: Mapping[str, object]) -> object:
    return [
        (column, str(label))
        for column, labels in where.items()
        for label in (labels if isinstance(labels, list | tuple | set) else [labels])
    ]


_CONVERSIONS: dict[str, Callable[[Any], object]] = {
    "set": dict,
    "at": lambda times: np.asarray(times, dtype=float).ravel().tolist(),
    "steps": lambda steps: np.asarray(steps, dtype=float).ravel().tolist(),
    "exact": lambda formulas: list(formulas.items()),
    "methods": _names,
    "columns": _names,
    "sensitivity": _names,
    "estimate": _names,
    "each": _names,
    "derive": _names,
    "draw": _names,
    "group": lambda names: names if isinstance(names, str) else ",".join(names),
    "bounds": _bounds,
    "missing": lambda missing: [(column, str(value)) for column, value in missing.items()],
    "where": _labels,
    "table": lambda numbers: np.ravel(numbers).tolist(),
}


def prepared(given: Mapping[str, Any], data: Tables | None = None) -> Options:
    """A new dictionary of plain values, which the core empties as it reads them."""
    options = dict(given)
    for name, value in given.items():
        if name in _CONVERSIONS and value is not None:
            options[name] = _CONVERSIONS[name](value)
    if isinstance(options.get("params"), Mapping):
        options["set"] = {**options.pop("params"), **(options.get("set") or {})}
    if options.get("set") and (arrays := _take_arrays(options["set"])):
        options["set_arrays"] = arrays
    if isinstance(options.get("noise"), Mapping):
        options["noise_of"] = dict(options.pop("noise"))
    params = options.pop("params", None)
    if params is not None and options.get("draw"):
        options["kept"] = list(given.get("set") or [])
        options["stored_text"] = (
            pathlib.Path(params).read_text(encoding="utf-8-sig")
            if isinstance(params, str | os.PathLike)
            else json.dumps(params.details)
        )
    if params is not None:
        if isinstance(params, str | os.PathLike):
            values, units, time_unit, warnings = _core.load_fit(os.fspath(params))
            warn(warnings)
        else:
            values = params.values
            units, time_unit = params.details.get("units"), params.details.get("time_unit")
        options |= {"stored_values": values, "stored_units": units, "stored_time_unit": time_unit}
    if data is not None:
        tables: Any = data if isinstance(data, list | tuple) else [data]
        options["tables"] = [table_input(table) for table in tables]
    return options
