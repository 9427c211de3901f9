"""The results of `Model.check`, `Model.diagnose`, `converge` and `exact`."""

from __future__ import annotations

import html
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Check:
    """The fields are those of `odesmith check --json`. `print` gives its tables."""

    states: list[dict[str, Any]]
    derived: list[dict[str, Any]]
    parameters: list[dict[str, Any]]
    loops: list[dict[str, Any]]
    equations: list[dict[str, str]]
    conserved: list[dict[str, Any]]
    warnings: list[str]
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text.rstrip()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


@dataclass(frozen=True)
class Diagnosis:
    """What does not exist is None. `print` gives the findings in sentences."""

    stiff: bool
    lipschitz: float | None
    condition: float | None
    blow_up: float | None
    stable_step: dict[str, float | None]
    steady_state: dict[str, float] | None
    stable: bool | None
    global_error: dict[str, float]
    findings: list[str]
    warnings: list[str]
    svg: str = field(repr=False)

    def __str__(self) -> str:
        return "\n".join(self.findings)

    def _repr_html_(self) -> str:
        return "".join(f"<p>{html.escape(finding)}</p>" for finding in self.findings) + self.svg


@dataclass(frozen=True)
class Convergence:
    """`rows` and `order` are by method. A row has the keys of the command line's JSON."""

    rows: dict[str, list[dict[str, Any]]]
    order: dict[str, float | None]
    warnings: list[str]
    text: str = field(repr=False)
    svg: str = field(repr=False)

    def __str__(self) -> str:
        return self.text.rstrip()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>{self.svg}"


@dataclass(frozen=True)
class ClosedForm:
    """`solution` has each variable's formula in the `.ode` notation."""

    solution: dict[str, str]
    latex: dict[str, str]
    constants: list[str]
    conditions: list[str]
    max_error: float | None
    warnings: list[str]

    def __str__(self) -> str:
        return "\n".join(f"{name} = {text}" for name, text in self.solution.items())

    def _repr_latex_(self) -> str:
        return r"$$\begin{gathered}" + r" \\ ".join(self.latex.values()) + r"\end{gathered}$$"
