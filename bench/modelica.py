"""Time from the command to the result on the Standard Library's examples, against OpenModelica.

    bench/run modelica [--every N] [--only TEXT]

The examples are those of ../shared/msl, whose check.py judges our results. Both tools run at the
example's own tolerance and interval, and write its published comparison signals; our time includes
the self-check. The time is that of the processor, child processes included, so that other load on
the machine counts little. OpenModelica's solve is a second run of the program that it has compiled.
"""

import argparse
import csv
import json
import os
import re
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("ODESMITH", ROOT / "build" / "odesmith")).resolve()
LIBRARY = Path(os.environ.get("MODELICAPATH", ROOT / "build" / "msl" / "lib" / "omlibrary"))
OPENMODELICA = Path(os.environ.get("OPENMODELICA", ROOT / "build" / "openmodelica"))
REFERENCES = ROOT.parent / "shared" / "msl"
OUR_REPEATS = 3
SECONDS = 600

Times = tuple[float, float]  # Of the whole command, and of the solve alone.


def processor_seconds(command: list[str], folder: Path) -> float | None:
    """None if the command fails."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    path = f"{OPENMODELICA / 'bin'}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "CONDA_PREFIX": str(OPENMODELICA)}
    before = used()
    try:
        run = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, timeout=SECONDS
        )
    except subprocess.TimeoutExpired:
        return None
    return used() - before if run.returncode == 0 else None


def signals_of(name: str) -> list[str]:
    with (REFERENCES / f"{name}.csv").open(newline="") as file:
        return next(csv.reader(file))[1:]


def ours(name: str, folder: Path) -> Times | None:
    command = [str(PROGRAM), "simulate", str(LIBRARY), "--model", name, "-o", "ours.csv"]
    command += ["--columns", ",".join(signals_of(name))]
    runs = []
    for _ in range(OUR_REPEATS):
        whole = processor_seconds([*command, "--stats", "stats.json"], folder)
        if whole is None:
            return None
        solve = json.loads((folder / "stats.json").read_text())["seconds"]["solve"]
        runs.append((whole, min(solve, whole)))
    return statistics.median(run[0] for run in runs), min(run[1] for run in runs)


def theirs(name: str, folder: Path) -> Times | None:
    files = [*LIBRARY.glob("ModelicaServices*/package.mo"), *LIBRARY.glob("Complex*.mo")]
    files += LIBRARY.glob("Modelica 3*/package.mo")
    script = "".join(f'loadFile("{file}", uses = false);\n' for file in files)
    wanted = "|".join(re.sub(r"[][()]", ".", signal) for signal in signals_of(name))
    script += f'simulate({name}, fileNamePrefix = "theirs", variableFilter = "{wanted}");\n'
    (folder / "run.mos").write_text(script)
    whole = processor_seconds(["omc", "run.mos"], folder)
    if whole is None or not (folder / "theirs").exists():
        return None
    solve = processor_seconds(["./theirs"], folder)
    return None if solve is None else (whole, solve)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="take only every N-th example")
    parser.add_argument("--only", default="", help="the examples whose name holds this text")
    options = parser.parse_args()
    with (REFERENCES / "index.csv").open(newline="") as file:
        names = [row["model"] for row in csv.DictReader(file) if options.only in row["model"]]
    print("| Example | odesmith | Solve | OpenModelica | Solve | Ratio | Of the solves |")
    print("|" + " --- |" * 7)
    ratios = []
    for name in names[:: options.every]:
        with tempfile.TemporaryDirectory() as folder:
            both = ours(name, Path(folder)), theirs(name, Path(folder))
        cells = [
            f"{1e3 * times[k]:.1f} ms" if times else "fails" for times in both for k in range(2)
        ]
        if both[0] and both[1]:
            ratios.append([both[1][k] / both[0][k] for k in range(2)])
            cells += [f"{ratio:.3g}" for ratio in ratios[-1]]
        short = name.removeprefix("Modelica.").replace(".Examples", "")
        print(f"| {short} | {' | '.join(cells)} |", flush=True)
    for k, what in enumerate(["the whole command", "the solve alone"] if ratios else []):
        column = [pair[k] for pair in ratios]
        print(
            f"{what}: {statistics.geometric_mean(column):.3g} times in the geometric mean of "
            f"{len(column)}, from {min(column):.3g} to {max(column):.3g}"
        )


if __name__ == "__main__":
    main()
