"""Large models with default options, in processor seconds of the whole command.

    bench/run large [FOLDER]

The Brusselator is compared with one unchecked solve of CVODE at like error. FOLDER holds the
published PEtab problems of Benchmarking-Initiative/Benchmark-Models-PEtab. Without it they are
left out.
"""

import csv
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from bench.build_peers import CONDA, SOURCES, WITH_CONDA, compile_object, link
from bench.large_fits import print_large_fits
from bench.scaling import ROD, array, measure

SIDES = (32, 64, 128)
STRIDE = 37  # Errors are measured in every so many states.
PEER_TOLERANCES = [10 ** (-k / 2) for k in range(12, 22)]
REFERENCE_RTOL = 1e-12
ROD_STATES = 1_000_000

BRUSSELATOR = """
n = 32
time from 0 to 11.5
at(i) = (i - 1) / n
next(i) = mod(i, n) + 1
last(i) = mod(i - 2, n) + 1
u[i, j]' = 1 + u[i, j]^2 * v[i, j] - 4.4 * u[i, j] + 0.1 * n^2 * (
    u[next(i), j] + u[last(i), j] + u[i, next(j)] + u[i, last(j)] - 4 * u[i, j]) + (
    if (at(i) - 0.3)^2 + (at(j) - 0.6)^2 <= 0.01 then 5 * (t >= 1.1) else 0
    ) for i in 1..n, j in 1..n
v[i, j]' = 3.4 * u[i, j] - u[i, j]^2 * v[i, j] + 0.1 * n^2 * (
    v[next(i), j] + v[last(i), j] + v[i, next(j)] + v[i, last(j)] - 4 * v[i, j]
    ) for i in 1..n, j in 1..n
u[i, j](0) = 22 * at(j) * (1 - at(j))^1.5 for i in 1..n, j in 1..n
v[i, j](0) = 27 * at(i) * (1 - at(i))^1.5 for i in 1..n, j in 1..n
"""


def build_peer(folder: Path) -> list[str]:
    code = compile_object(
        SOURCES / "brusselator.cpp", folder / "peer.o", f"-isystem{CONDA}/include"
    )
    libraries = [f"-lsundials_{name}" for name in ("cvode", "nvecserial", "core")]
    return link(folder / "peer", code, *WITH_CONDA, *libraries)


def run_peer(peer: list[str], side: int, rtol: float) -> tuple[float, np.ndarray]:
    words = subprocess.check_output([*peer, str(side), repr(rtol), str(STRIDE)]).split()
    return float(words[0]), np.array(words[1:], dtype=float).reshape(100, -1)


def brusselator(folder: Path) -> None:
    peer = build_peer(folder)
    model, result = folder / "brusselator.ode", folder / "rows.csv"
    model.write_text(BRUSSELATOR)
    print("| States | odesmith, s | Error | CVODE, s | Error | Its rtol | Ratio |")
    print("| --- " * 7 + "|")
    tolerances = PEER_TOLERANCES
    for side in SIDES:
        reference = run_peer(peer, side, REFERENCE_RTOL)[1]

        def error(values: np.ndarray, known: np.ndarray = reference) -> float:
            return float((np.abs(values - known) / np.abs(known).max(axis=0)).max())

        seconds, _ = measure(["simulate", model, "--set", f"n={side}", "-o", result])
        with result.open() as rows:
            own = error(np.array([row[1::STRIDE] for row in csv.reader(rows)][2:], dtype=float))
        for rtol in tolerances:
            peer_seconds, values = run_peer(peer, side, rtol)
            if error(values) <= 2 * own:
                break
        peer_seconds = min(peer_seconds, run_peer(peer, side, rtol)[0])
        # The next grid needs about the same tolerance.
        tolerances = [one for one in PEER_TOLERANCES if one < 4 * rtol]
        print(
            f"| {2 * side**2:,} | {seconds:.2f} | {own:.0e} | {peer_seconds:.2f} "
            f"| {error(values):.0e} | {rtol:.0e} | {seconds / peer_seconds:.2f} |",
            flush=True,
        )


def rod(folder: Path) -> None:
    result, middle = folder / "rows.csv", f"u[{ROD_STATES // 2}]"
    print("\n| A rod of a million states | Seconds | MB | Error |\n| --- | --- | --- | --- |")
    for name, options in (("One column", ["--columns", middle]), ("All", ["--points", "3"])):
        seconds, memory = measure([*array(ROD)(folder, ROD_STATES), *options, "-o", result])
        header, *_, last = result.read_text().splitlines()
        value = float(last.split(",")[header.split(",").index(middle)])
        error = abs(value - math.exp(-0.1 * math.pi**2))
        print(f"| {name} | {seconds:.1f} | {memory:.0f} | {error:.0e} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        brusselator(Path(folder))
        rod(Path(folder))
    print()
    print_large_fits(Path(sys.argv[1]) if len(sys.argv) > 1 else None)


if __name__ == "__main__":
    main()
