"""The error of methods with a fixed step, and the general solutions of equations."""

from __future__ import annotations

import importlib.util
import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from odesmith import _core, _options
from odesmith._analysis import ClosedForm, Convergence
from odesmith._errors import warn
from odesmith._model import Model, _analysis
from odesmith._options import Tables, prepared
from odesmith._solution import SolveError

if TYPE_CHECKING:
    from typing_extensions import Unpack


def converge(
    model: Model,
    method: str | Sequence[str],
    data: Tables | None = None,
    **options: Unpack[_options.ConvergeOptions],
) -> Convergence:
    """How the error of each method falls with its step."""
    given = prepared({**options, "methods": method}, data)
    packed, text, svg = _core.converge(model._handle.core, given)
    found = json.loads(packed)
    if found["failure"]:
        raise SolveError(found["failure"])
    warn(found["warnings"])
    rows = {one["method"]: one["rows"] for one in found["methods"]}
    order = {one["method"]: one["order"] for one in found["methods"]}
    return Convergence(rows, order, found["warnings"], text, svg)


def exact(text: str, **options: Unpack[_options.ExactOptions]) -> ClosedForm:
    """Like `Model(text).exact()`, but initial values may be missing and names undefined."""
    python = sys.executable if importlib.util.find_spec("sympy") else None
    found = _core.exact_of_text(text, prepared(options) | {"python": python})
    result = _analysis(ClosedForm, json.loads(found))
    warn(result.warnings)
    return result
