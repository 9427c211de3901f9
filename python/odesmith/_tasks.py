"""Work for an executor."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from typing import Any

from odesmith import _core
from odesmith._options import Executor, Options


def _run(_: str, function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


class _Fresh:
    """Dask takes a task with equal arguments for one that it has done, whatever files it reads."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Any:
        return self._executor.submit(_run, uuid.uuid4().hex, function, *arguments)


def portable(options: Options, executor: Executor | None) -> tuple[Options, Executor | None]:
    """For an executor, the tables' files are read here and travel with each task."""
    if executor is None:
        return options, None
    if "tables" in options:
        tables = [
            _core.read_table(one) if isinstance(one, str) else one for one in options["tables"]
        ]
        options = options | {"tables": tables}
    return options, _Fresh(executor)
