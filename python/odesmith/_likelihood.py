"""A likelihood with its gradient, for optimisers and samplers of other packages."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from odesmith import _core
from odesmith._errors import warn
from odesmith._handle import Handle
from odesmith._options import Options

Vector = NDArray[np.float64]


class Likelihood:
    """Calling it gives the negative log-likelihood and its gradient.

    `names`, `start`, `lower` and `upper` describe the entries of its argument. Those marked in
    `log10` are logarithms. Where the model cannot be solved, the value is infinite, the gradient
    is NaN, and `failure` says why.
    """

    def __init__(self, subject: Handle | str, options: Options, log10: bool) -> None:
        self._arguments = (subject, options, log10)
        native = subject if isinstance(subject, str) else subject.core
        self._core = _core.likelihood(native, dict(options))
        self._checked: list[Vector] = []
        unknowns = self._core.unknowns()
        self.names = [one[0] for one in unknowns]
        self.log10 = np.array([log10 and one[4] for one in unknowns], dtype=bool)
        self.start, self.lower, self.upper = (
            self._scaled([one[1] for one in unknowns]),
            self._scaled([one[2] for one in unknowns]),
            self._scaled([one[3] for one in unknowns]),
        )
        self.warnings = self._core.warnings()
        self.failure: str | None = None

    def _scaled(self, values: list[float]) -> Vector:
        x = np.array(values, dtype=float)
        with np.errstate(divide="ignore"):
            x[self.log10] = np.log10(np.maximum(x[self.log10], 0))
        return x

    def _unscaled(self, x: ArrayLike) -> Vector:
        values = np.array(x, dtype=float)
        if values.shape != self.log10.shape:
            raise _core.InputError(
                f"this likelihood takes {len(self.names)} values, not the shape {values.shape}"
            )
        with np.errstate(over="ignore"):
            values[self.log10] = 10 ** values[self.log10]
        return values

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """The pairs that SciPy takes."""
        return list(zip(self.lower.tolist(), self.upper.tolist(), strict=True))

    def __call__(self, x: ArrayLike) -> tuple[float, Vector]:
        values = self._unscaled(x)
        value, gradient, self.failure = self._core.evaluate(values.tolist())
        gradient[self.log10] *= math.log(10) * values[self.log10]
        return value, gradient

    def values(self, x: ArrayLike) -> dict[str, float]:
        """The parameters at `x`, ready for the `set` of `simulate` or `fit`."""
        return dict(zip(self.names, self._unscaled(x).tolist(), strict=True))

    def verify(self, x: ArrayLike) -> None:
        """Runs the self-check at `x`. Later calls use the tolerances that it ends with."""
        warn(self._core.verify(self._unscaled(x).tolist()))
        self._checked = [np.array(x, dtype=float)]

    def __reduce__(self) -> tuple[Any, ...]:
        return Likelihood, self._arguments, self._checked or None

    def __setstate__(self, checked: list[Vector]) -> None:
        self._core.verify(self._unscaled(checked[0]).tolist())
        self._checked = checked

    def __repr__(self) -> str:
        return f"<negative log-likelihood of {len(self.names)} unknowns>"
