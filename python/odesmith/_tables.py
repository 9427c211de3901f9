"""DataFrames and dictionaries as typed cells, which the core reads and a worker can unpickle."""

from __future__ import annotations

import os
from datetime import date, datetime, time, timedelta, timezone
from numbers import Integral, Real
from typing import Any

import numpy as np

# A time is its kind and its microseconds. The kinds are in the order of `Time::Kind` in frame.hpp.
Cell = float | str | tuple[int, int] | None
LOCAL, UTC, CLOCK, DURATION = range(4)

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
MAX_EXACT_INTEGER = 2**53


def _time(value: date | time | timedelta) -> Cell:
    if isinstance(value, timedelta):
        return DURATION, value // MICROSECOND
    if isinstance(value, time):
        return CLOCK, (datetime.combine(EPOCH, value, None) - EPOCH) // MICROSECOND
    if not isinstance(value, datetime):
        return LOCAL, (value - EPOCH.date()) // MICROSECOND
    if value.utcoffset() is None:
        return LOCAL, (value - EPOCH) // MICROSECOND
    return UTC, (value - EPOCH.replace(tzinfo=timezone.utc)) // MICROSECOND


def _cell(value: Any) -> Cell:
    if value is None or isinstance(value, float | str):
        return value
    if value is np.ma.masked:
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _cells(np.array([value]))[0]
    if isinstance(value, date | time | timedelta):
        return _time(value) if value == value else None  # Only NaT differs from itself.
    # Long integers may be labels, and must not be rounded into one.
    is_long = isinstance(value, Integral) and abs(int(value)) > MAX_EXACT_INTEGER
    is_number = isinstance(value, Real) and not isinstance(value, bool) and not is_long
    return float(value) if is_number else str(value)


def _cells(column: Any) -> list[Cell]:
    if isinstance(column, np.ma.MaskedArray):
        cells = zip(_cells(column.data), np.ma.getmaskarray(column).tolist(), strict=True)
        return [None if is_masked else cell for cell, is_masked in cells]
    if getattr(getattr(column, "dtype", None), "tz", None) is not None:
        return _times(UTC, np.asarray(column, dtype="datetime64[us]"))
    array = np.asarray(column, dtype=None if hasattr(column, "dtype") else object)
    if array.ndim != 1:
        raise TypeError("a column of a table is a sequence of single values")
    if array.dtype.kind == "M":
        return _times(LOCAL, array.astype("datetime64[us]"))
    if array.dtype.kind == "m":
        return _times(DURATION, array.astype("timedelta64[us]"))
    if array.dtype.kind == "f":
        # A single-precision 0.7 stands for 0.7, and not for 0.699999988.
        return list((array if array.itemsize == 8 else array.astype(str)).astype(float).tolist())
    if hasattr(column, "isna"):
        array = np.where(column.isna(), None, array)  # type: ignore[call-overload]
    return [_cell(value) for value in array.tolist()]


def _times(kind: int, array: Any) -> list[Cell]:
    pairs = zip(np.isnat(array).tolist(), array.astype(np.int64).tolist(), strict=True)
    return [None if is_missing else (kind, count) for is_missing, count in pairs]


def table_input(table: Any) -> str | list[tuple[str, list[Cell]]]:
    """The path of a file, or the headings and cells of a table. A named index is a column."""
    if isinstance(table, str | os.PathLike):
        return str(os.fspath(table))
    if not hasattr(table, "items"):
        raise TypeError("a table is a file's path, a DataFrame or a dictionary of columns")
    if hasattr(table, "reset_index") and any(name is not None for name in table.index.names):
        table = table.reset_index(allow_duplicates=True)
    columns = [(str(heading), _cells(column)) for heading, column in table.items()]
    # Whole numbers in an index with no name may be left over from a selection of rows.
    if hasattr(table, "reset_index") and table.index.dtype.kind in "fmM":
        columns.insert(0, ("", _cells(table.index)))
    return columns
