"""A model, and what can be done with it."""

from __future__ import annotations

import html
import importlib.util
import json
import operator
import os
import pathlib
import sys
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

from numpy.typing import ArrayLike

from odesmith import _core, _options
from odesmith._analysis import Check, ClosedForm, Diagnosis
from odesmith._errors import warn
from odesmith._fit import Fit, fit_on
from odesmith._handle import Handle
from odesmith._likelihood import Likelihood
from odesmith._options import Columns, Executor, Path, Tables, prepared
from odesmith._solution import Solution, SolveError
from odesmith._sweep import Sweep, sweep_on
from odesmith._tasks import portable
from odesmith._tracing.scalars import Function, UntraceableError
from odesmith._tracing.text import text_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

Analysis = TypeVar("Analysis", ClosedForm, Diagnosis)


class Model:
    """Equations in the `.ode` notation. A model never changes, and threads may share it.

    The options of its methods are those of the command line, with `from_` for `--from` and
    `verify=False` for `--no-verify`. `data` is a file's path, a DataFrame, a dictionary of
    columns, or a list of those.
    """

    def __init__(self, text: str) -> None:
        self._handle = Handle(_core.Model.read("model", text, ""), "")

    @classmethod
    def from_function(
        cls,
        f: Function,
        y0: ArrayLike | Mapping[str, float],
        parameters: Sequence[float] | Mapping[str, float] = (),
        start: float = 0.0,
    ) -> Model:
        """The model y' = f(t, y, *parameters), with the values `y0` at the time `start`.

        The states are named by the keys of `y0`, or else `y[0]`, `y[1]` and so on. The parameters
        are named by their keys, or else by the arguments of `f`.
        """
        try:
            return cls(text_of(f, y0, parameters, float(start)))
        except UntraceableError as error:
            raise _core.InputError(f"the function cannot be traced, since {error}") from None

    @property
    def units(self) -> dict[str, str]:
        return self._handle.units

    @property
    def parameters(self) -> dict[str, float]:
        """The parameters and initial values, with their values."""
        return self._handle.core.parameters()

    def simulate(
        self, data: Tables | None = None, **options: Unpack[_options.SimulateOptions]
    ) -> Solution:
        """Solves the model and checks the result. Raises `SolveError` if the solve fails."""
        given = prepared(options, data)
        at = given.get("at")
        t, values, is_quiet, remarks = _core.simulate(self._handle.core, given)
        solution = Solution(self._handle, t, values, remarks)
        if at and not all(map(operator.lt, at, at[1:])):
            solution._put_in_order(at)
        if not is_quiet:
            warn(solution.warnings)
            if failure := solution._remarks.failure:
                raise SolveError(failure, solution)
        return solution

    def fit(
        self,
        data: Tables,
        *,
        executor: Executor | None = None,
        **options: Unpack[_options.FitOptions],
    ) -> Fit:
        """Estimates the names in `estimate`. An `executor` shares out the starts and the chains."""
        estimates = options.get("estimate") or options.get("each") or options.get("posterior")
        if bool(estimates) == bool(options.get("evaluate")):
            raise _core.InputError("give either estimate=NAMES or evaluate=True")
        result = fit_on(self._handle, *portable(prepared(options, data), executor))
        warn(result.warnings)
        return result

    def likelihood(
        self, data: Tables, *, log10: bool = False, **options: Unpack[_options.LikelihoodOptions]
    ) -> Likelihood:
        """With its gradient. `log10` takes the logarithms of unknowns with a positive guess."""
        if not (options.get("estimate") or options.get("each")):
            raise _core.InputError("give estimate=NAMES")
        result = Likelihood(self._handle, prepared(options, data), log10)
        warn(result.warnings)
        return result

    def sweep(
        self,
        data: Tables | None = None,
        *,
        vary: Mapping[str, str | ArrayLike] | None = None,
        samples: Columns | None = None,
        executor: Executor | None = None,
        **options: Unpack[_options.SweepOptions],
    ) -> Sweep:
        """Solves for each row of `samples` with every combination of the values in `vary`.

        A name in `vary` has a sequence of values, or text as for `--vary`.
        """
        result = sweep_on(
            self._handle,
            vary or {},
            {} if samples is None else samples,
            *portable(prepared(options, data), executor),
        )
        warn(result.warnings)
        return result

    def check(
        self, data: Tables | None = None, **options: Unpack[_options.DiagnoseOptions]
    ) -> Check:
        """The units and scales, and the equations of the reactions with what they conserve."""
        found, text = _core.check(self._handle.core, prepared(options, data))
        result = Check(**json.loads(found), text=text)
        warn(result.warnings)
        return result

    def diagnose(
        self, data: Tables | None = None, **options: Unpack[_options.DiagnoseOptions]
    ) -> Diagnosis:
        """How stiff and how sensitive the problem is."""
        found, svg = _core.diagnose(self._handle.core, prepared(options, data))
        result = _analysis(Diagnosis, json.loads(found) | {"svg": svg})
        warn(result.warnings)
        return result

    def exact(self, **options: Unpack[_options.ExactOptions]) -> ClosedForm:
        """The closed form, with SymPy. Raises `SolveError` where none is found."""
        python = sys.executable if importlib.util.find_spec("sympy") else None
        found = _core.exact(self._handle.core, prepared(options) | {"python": python})
        result = _analysis(ClosedForm, json.loads(found))
        warn(result.warnings)
        return result

    def export(self, file: Path, **options: Unpack[_options.ValueOptions]) -> None:
        """Writes the model as SBML or in the `.ode` notation, as the file's name says."""
        text, warnings = _core.export(self._handle.core, os.fspath(file), prepared(options))
        warn(warnings)
        pathlib.Path(file).write_text(text, encoding="utf-8")

    def __str__(self) -> str:
        return self._handle.core.equations()

    def __repr__(self) -> str:
        return f"<Model {self._handle.core.source()[0]}>"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self).strip())}</pre>"


def _analysis(kind: type[Analysis], found: dict[str, Any]) -> Analysis:
    if found["failure"]:
        raise SolveError(found["failure"])
    return kind(**{field.name: found[field.name] for field in fields(kind)})


def _wrap(core: _core.Model, chosen: str) -> Model:
    model = Model.__new__(Model)
    model._handle = Handle(core, chosen)
    return model


def load(
    path: Path, model: str = "", encoding: str | None = None, *, ignore_fast: bool = False
) -> Model:
    """Reads a `.ode`, Modelica or SBML file, or a COMBINE archive.

    `model` picks one model of a Modelica file, or one task of an archive.
    """
    return _wrap(_core.Model.load(os.fspath(path), model, encoding or "", ignore_fast), model)


def fit_petab(
    path: Path, *, executor: Executor | None = None, **options: Unpack[_options.FitOptions]
) -> Fit:
    """Fits the PEtab problem of a YAML file."""
    result = fit_on(os.fspath(path), *portable(prepared(options), executor))
    warn(result.warnings)
    return result


def petab_likelihood(
    path: Path, *, log10: bool = False, **options: Unpack[_options.SolverOptions]
) -> Likelihood:
    """Of the PEtab problem of a YAML file. With `log10`, all that it scales are logarithms."""
    result = Likelihood(os.fspath(path), prepared(options), log10)
    warn(result.warnings)
    return result
