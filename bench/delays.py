"""Delay equations, against deSolve's `dede` and JiTCDDE at equal error.

bench/run delays [PROBLEM ...]
"""

import json
import math
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

from bench.delay_peers import Dede, jitcdde_solver
from bench.delay_problems import TUNED, UNTUNED, DelayProblem
from bench.measure import Curve, Point, PointAt, best_point, run, sweep, time_in_turns
from bench.problems import ODESMITH

PROMISED = 1e-6  # The error that default options stay below.
TARGETS = (1e-4, PROMISED, 1e-8)


def odesmith_point(problem: DelayProblem, model: Path, rtol: float | None) -> Point:
    """Without `rtol`, it has default options."""
    command = [str(ODESMITH), "simulate", str(model), "--json", "--repeat", "30"]
    command += ["--at", ",".join(map(repr, problem.times))]
    output = run(command + (["--no-verify", "--rtol", repr(rtol)] if rtol else []))
    if not output:
        return Point(rtol or 0, math.inf, 0)
    result = json.loads(output)
    rows = np.transpose([result["columns"][f"y{i}"] for i in range(len(problem.start))])
    return Point(rtol or 0, problem.error(rows), result["statistics"]["seconds"]["solve"])


def measure(problem: DelayProblem, folder: Path) -> dict[str, Curve]:
    model = folder / "model.ode"
    model.write_text(problem.ode())
    dede = Dede(problem, folder)
    solvers: dict[str, PointAt] = dede.solvers() | {
        "jitcdde": jitcdde_solver(problem, folder),
        "odesmith": lambda rtol: odesmith_point(problem, model, rtol),
    }
    curves = {name: sweep(solver, TARGETS[-1]) for name, solver in solvers.items()}
    solvers["default"] = lambda _: odesmith_point(problem, model, None)
    curves["default"] = [solvers["default"](0)]
    time_in_turns(curves, solvers, TARGETS)
    dede.close()
    return curves


def seconds(curves: dict[str, Curve], solver: str, target: float) -> float:
    points = [
        best_point(curve, target) for name, curve in curves.items() if name.startswith(solver)
    ]
    return min((point.seconds for point in points if point), default=math.nan)


def print_table(results: dict[str, dict[str, Curve]], ours: str, target: float) -> None:
    print(f"\n{'Default options' if ours == 'default' else 'One solve'}, error {target:.0e}\n")
    print("| Problem | odesmith, µs | dede, µs | Gain | JiTCDDE, µs | Gain |\n|" + " --- |" * 6)
    gains = {}
    for name, curves in results.items():
        own = seconds(curves, ours, target)
        cells = [f"{1e6 * own:,.0f}"]
        for peer in ("dede", "jitcdde"):
            time = seconds(curves, peer, target)
            cells += (
                ["not reached", ""]
                if math.isnan(time)
                else [f"{1e6 * time:,.0f}", f"{time / own:.1f}×"]
            )
        gains[name] = seconds(curves, "dede", target) / own
        print(f"| {name} | {' | '.join(cells)} |")
    for title, group in (("first four", TUNED), ("untuned", UNTUNED)):
        if known := [gains[p.name] for p in group if gains.get(p.name, math.nan) > 0]:
            print(f"Mean gain on dede, {title}: {statistics.geometric_mean(known):.1f}×")


def main() -> None:
    results = {}
    for problem in TUNED + UNTUNED:
        if problem.name in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder:
                results[problem.name] = measure(problem, Path(folder))
    print_table(results, "default", PROMISED)
    for target in TARGETS:
        print_table(results, "odesmith", target)


if __name__ == "__main__":
    main()
