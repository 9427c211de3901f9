"""The simulation of a PEtab problem."""

from __future__ import annotations

import io
import os
import pathlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from odesmith import _core, _options
from odesmith._errors import warn
from odesmith._options import Array, Path, prepared
from odesmith._solution import SolveError

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True, eq=False)
class PetabSimulation:
    """`values` has one number for each measurement, in the order of the problem's tables."""

    values: Array
    warnings: list[str]
    table: str = field(repr=False)

    def save(self, file: Path) -> None:
        """Writes PEtab's simulation table."""
        pathlib.Path(file).write_text(self.table, encoding="utf-8")

    def to_pandas(self) -> Any:
        import pandas

        return pandas.read_csv(io.StringIO(self.table), sep="\t")


def simulate_petab(path: Path, **options: Unpack[_options.SolverOptions]) -> PetabSimulation:
    """Simulates the problem of a YAML file at its nominal values, or at `set` and `params`."""
    values, table, warnings, failure = _core.simulate_petab(os.fspath(path), prepared(options))
    warn(warnings)
    if failure is not None:
        raise SolveError(failure)
    return PetabSimulation(np.array(values), warnings, table)
