"""A solution at any time."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from odesmith import _core


class DenseSolution:
    """The polynomials of a solve's steps. Beyond its ends, the outer ones go on."""

    def __init__(self, pieces: _core.Pieces, is_complex: bool) -> None:
        self._pieces = pieces
        self._is_complex = is_complex
        self.ts = pieces.breaks()
        self.t_min, self.t_max = sorted((float(self.ts[0]), float(self.ts[-1])))

    @property
    def degree(self) -> int:
        return self._pieces.degree()

    def __call__(self, t: ArrayLike) -> Any:
        times = np.asarray(t, dtype=float)
        if times.ndim > 1:
            raise _core.InputError("`t` must be a number, or have one dimension")
        rows: Any = self._pieces.evaluate(times.ravel())
        if self._is_complex:
            rows = rows.view(complex)
        return rows.T if times.ndim else rows[0]

    def __repr__(self) -> str:
        return f"<DenseSolution from {self.t_min:.6g} to {self.t_max:.6g}>"
