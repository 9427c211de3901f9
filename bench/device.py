"""Checked members a second on an OpenCL device, beside one core of the processor.

    bench/run device [MEMBERS [DEVICE]]

Both sides run the whole command with default options, and print quantiles. The device gets MEMBERS,
by default as many as it solves in about ten seconds, up to ten million. The core gets fewer. Where
JAX finds a GPU, diffrax solves there too: once and unchecked, at the tolerance of our result.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.problems import ODESMITH, ROOT, Problem, load_problems
from bench.solver_tables import figure, print_table

ENSEMBLES = {"lorenz": ("ρ", 26, 30), "robertson": ("k1", 0.02, 0.08)}
MOST_MEMBERS, CORE_MEMBERS, DIFFRAX_MEMBERS = 10_000_000, 70_000, 1_000_000
SECONDS = 10


def sweep(
    problem: Problem, members: int, *options: str
) -> tuple[float, list[float], dict[str, object]]:
    """Its wall time, its medians, and its counts."""
    name, low, high = ENSEMBLES[problem.name]
    command = [
        str(ODESMITH),
        "sweep",
        str(problem.model),
        "--vary",
        f"{name}={low}:{high}:{members}",
    ]
    command += ["--at", ",".join(map(repr, problem.times[1:])), "--quantiles", "0.5", *options]
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder) / "stats.json"
        began = time.perf_counter()
        lines = subprocess.check_output([*command, "--stats", str(stats)], text=True).splitlines()
        seconds = time.perf_counter() - began
        medians = [float(row[state]) for row in csv.DictReader(lines) for state in problem.states]
        return seconds, medians, json.loads(stats.read_text())


def diffrax_rate(problem: Problem) -> str:
    _, low, high = ENSEMBLES[problem.name]
    environment = os.environ | {
        "MEMBERS": f"{DIFFRAX_MEMBERS} {low} {high}",
        "JAX_PLATFORMS": "cuda",
    }
    environment["PYTHONPATH"] = str(ROOT / "build" / "diffrax")
    numbers = [1e-8, 1e-9, *problem.floors, *problem.times]
    command = [sys.executable, str(ROOT / "bench" / "diffrax_peer.py"), problem.name, "diffrax"]
    done = subprocess.run(
        [*command, *map(repr, numbers)], env=environment, capture_output=True, text=True
    )
    return (
        figure(DIFFRAX_MEMBERS / float(done.stdout.split()[0]))
        if done.returncode == 0
        else "no GPU"
    )


def row(problem: Problem, members: int | None, device: str) -> list[str]:
    sweep(problem, 2, "--device", device)  # The driver keeps the compiled kernels.
    start = sweep(problem, 2, "--device", device)[0]
    trial, medians, _ = sweep(problem, CORE_MEMBERS, "--device", device)
    members = members or min(int(CORE_MEMBERS * SECONDS / max(trial - start, 0.01)), MOST_MEMBERS)
    core, right, _ = sweep(problem, CORE_MEMBERS, "--threads", "1")
    seconds, _, counts = sweep(problem, members, "--device", device)
    gap = max(abs(a - b) for a, b in zip(medians, right, strict=True)) / max(map(abs, right))
    rates = members / seconds, CORE_MEMBERS / core
    return [
        problem.name,
        str(counts["device"]),
        f"{members:,}",
        f"{counts['solved_again']:,}",
        *map(figure, rates),
        figure(rates[0] / rates[1], "×"),
        f"{gap:.0e}",
        diffrax_rate(problem),
    ]


def main() -> None:
    members = int(float(sys.argv[1])) if len(sys.argv) > 1 else None
    device = sys.argv[2] if len(sys.argv) > 2 else "opencl"
    header = ["Problem", "Device", "Members", "Solved again", "Members a second", "On one core"]
    header += ["Gain", "Medians differ by", "diffrax"]
    problems = [problem for problem in load_problems() if problem.name in ENSEMBLES]
    print_table(header, [row(problem, members, device) for problem in problems])


if __name__ == "__main__":
    main()
