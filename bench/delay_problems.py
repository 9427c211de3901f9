"""Delay equations, written once for odesmith, for C and for Python.

A rate reads state i as `y(i)`, and its earlier value as `past(i, time)`. Each history is constant.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tests.cli.method_of_steps import method_of_steps

ROWS = 100


@dataclass(frozen=True)
class DelayProblem:
    name: str
    rates: tuple[str, ...]
    start: tuple[float, ...]
    end: float
    longest_delay: float
    grid: float  # No delay is shorter, and constant ones are multiples of it.
    is_stiff: bool = False

    @cached_property
    def times(self) -> list[float]:
        return [self.end * k / ROWS for k in range(1, ROWS + 1)]

    def ode(self) -> str:
        lines = ["pow(a, b) = a^b"]
        for i, (rate, start) in enumerate(zip(self.rates, self.start, strict=True)):
            rate = re.sub(r"past\((\d), ", r"y\1(", re.sub(r"y\((\d)\)", r"y\1", rate))
            lines += [f"y{i}' = {rate}", f"y{i}(t <= 0) = {start}"]
        return "\n".join(lines)

    def evaluate(self, names: dict[str, Any]) -> list[Any]:
        return [eval(rate, {"pow": pow} | names) for rate in self.rates]

    @cached_property
    def reference(self) -> np.ndarray:
        def rates(t: float, y: np.ndarray, past: Callable[[float], np.ndarray]) -> list[float]:
            return self.evaluate({"t": t, "y": y.__getitem__, "past": lambda i, s: past(s)[i]})

        stops = np.arange(0, self.end + self.grid, self.grid)
        method = "LSODA" if self.is_stiff else "DOP853"
        atol = 1e-15 * min(abs(value) for value in self.start if value)
        found = method_of_steps(
            rates, lambda _: self.start, self.start, stops, method, rtol=3e-14, atol=atol
        )
        return np.array([found(t) for t in self.times])

    @cached_property
    def sizes(self) -> list[float]:
        return [float(size) for size in np.abs(self.reference).max(axis=0)]

    def error(self, rows: Any) -> float:
        """The largest, as a share of each state's size."""
        if np.shape(rows) != self.reference.shape or not np.isfinite(rows).all():
            return math.inf
        return float((np.abs(rows - self.reference) / self.sizes).max())


TUNED = [
    # Mackey and Glass, Science 197 (1977) 287-289.
    DelayProblem(
        "mackey_glass",
        ("0.2 * past(0, t - 17) / (1 + pow(past(0, t - 17), 10)) - 0.1 * y(0)",),
        (1.2,),
        500,
        17,
        grid=17,
    ),
    # Kermack and McKendrick's model, in Hairer, Norsett and Wanner, Solving ODEs I, section II.17.
    DelayProblem(
        "epidemic",
        (
            "-y(0) * past(1, t - 1) + past(1, t - 10)",
            "y(0) * past(1, t - 1) - y(1)",
            "y(1) - past(1, t - 10)",
        ),
        (5, 0.1, 1),
        40,
        10,
        grid=1,
    ),
    # Hutchinson's equation, with a delay that grows with the population.
    DelayProblem(
        "state_dependent", ("1.5 * y(0) * (1 - past(0, t - 1 - y(0) / 10))",), (0.5,), 50, 2, grid=1
    ),
    # Epstein and Luo, J. Chem. Phys. 95 (1991) 244-254, with the constants of RADAR5's example.
    DelayProblem(
        "oregonator",
        (
            "0.0804 * y(1) - 1.6e9 * y(0) * past(1, t - 0.15) + 480 * y(0) - 8e7 * y(0) * y(0)",
            "-0.0804 * y(1) - 1.6e9 * y(0) * past(1, t - 0.15) + 480 * y(0)",
        ),
        (1e-10, 1e-5),
        30,
        0.15,
        grid=0.15,
        is_stiff=True,
    ),
]

UNTUNED = [
    DelayProblem("hutchinson", ("1.8 * y(0) * (1 - past(0, t - 1))",), (0.5,), 100, 1, grid=1),
    # A gene that represses itself, after Monk, Curr. Biol. 13 (2003) 1409-1413.
    DelayProblem(
        "gene_clock",
        ("1 / (1 + pow(past(1, t - 18.5) / 100, 5)) - 0.03 * y(0)", "y(0) - 0.03 * y(1)"),
        (3, 100),
        1000,
        18.5,
        grid=18.5,
    ),
]
