"""Times curated BioModels from the file to the result, against libroadrunner.

With --export, it checks instead what libroadrunner makes of the SBML that we write.
"""

import argparse
import csv
import gzip
import math
import os
import pickle
import resource
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import roadrunner

from bench.problems import ODESMITH, ROOT, WORK
from bench.solver_tables import figure, print_table

SAMPLE = ROOT.parent / "shared" / "biomodels"
ROUNDS, LIMIT_SECONDS, TOLERANCE = 3, 20, 1e-4


@dataclass(frozen=True)
class Case:
    file: Path
    times: list[float]
    columns: dict[str, list[float]]  # NaN is not judged.

    def is_met(self, rows: list[list[float]] | None) -> bool:
        if rows is None or len(rows) != len(self.times):
            return False
        for k, wanted in enumerate(self.columns.values()):
            pairs = [(a, row[k]) for a, row in zip(wanted, rows, strict=True) if not math.isnan(a)]
            peak = max(abs(a) for a, _ in pairs)
            if not all(abs(a - b) <= TOLERANCE * peak for a, b in pairs):
                return False
        return True


@dataclass(frozen=True)
class Outcome:
    seconds: float = math.inf
    rows: list[list[float]] | None = None


def read_case(reference: Path) -> Case:
    (_, *names), *rows = csv.reader(reference.read_text().splitlines())
    file = WORK / "biomodels" / f"{reference.stem}.xml"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(gzip.decompress((SAMPLE / "models" / f"{file.name}.gz").read_bytes()))
    columns = {name: [float(row[k] or "nan") for row in rows] for k, name in enumerate(names, 1)}
    return Case(file, [float(row[0]) for row in rows], columns)


def ours(case: Case) -> Outcome:
    """The processor time of the whole process."""
    command = [str(ODESMITH), "simulate", str(case.file), "--columns", ",".join(case.columns)]
    command += ["--at", ",".join(map(repr, case.times))]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, timeout=30 * LIMIT_SECONDS)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0:
        return Outcome()
    rows = [[float(cell) for cell in line.split(",")[1:]] for line in done.stdout.splitlines()[1:]]
    return Outcome(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, rows)


def solve_with_peer(case: Case, file: Path, tight: bool) -> Outcome:
    start = time.process_time()
    runner = roadrunner.RoadRunner(str(file))
    model = runner.model
    if tight:
        runner.integrator.relative_tolerance = 1e-10
        runner.integrator.absolute_tolerance = 1e-20
        runner.integrator.maximum_num_steps = 1_000_000
    species = {*model.getFloatingSpeciesIds(), *model.getBoundarySpeciesIds()}
    runner.timeCourseSelections = [
        f"[{name}]" if name in species and not runner.getHasOnlySubstanceUnits(name) else name
        for name in case.columns
    ]
    rows = runner.simulate(case.times[0], case.times[-1], len(case.times))
    return Outcome(time.process_time() - start, rows.tolist())


def in_child(work: Callable[[], Outcome]) -> Outcome:
    """So that no run finds a compiled model of an earlier one, and a crash ends only that run."""
    ours_end, theirs_end = os.pipe()
    if (child := os.fork()) == 0:
        try:
            resource.setrlimit(resource.RLIMIT_CPU, (LIMIT_SECONDS, LIMIT_SECONDS))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            with os.fdopen(theirs_end, "wb") as pipe:
                pickle.dump(work(), pipe)
        finally:
            os._exit(0)
    os.close(theirs_end)
    with os.fdopen(ours_end, "rb") as source:
        answer = source.read()
    os.waitpid(child, 0)
    result: Outcome = pickle.loads(answer) if answer else Outcome()
    return result


def compare_speed(cases: list[Case]) -> None:
    ratios, rows = [], []
    counts = [0, 0]
    for case in cases:
        solvers: list[Any] = [
            partial(ours, case),
            partial(in_child, partial(solve_with_peer, case, case.file, False)),
        ]
        first = [solve() for solve in solvers]
        for k, outcome in enumerate(first):
            counts[k] += case.is_met(outcome.rows)
        # The peer's time counts even where its default tolerances miss the reference.
        if not case.is_met(first[0].rows) or first[1].rows is None:
            continue
        seconds = [outcome.seconds for outcome in first]
        for _ in range(ROUNDS - 1):
            seconds = [
                min(old, solve().seconds) for old, solve in zip(seconds, solvers, strict=True)
            ]
        ratios.append(seconds[1] / seconds[0])
        rows.append((ratios[-1], case.file.stem, *seconds))
    print_table(
        ["Model", "odesmith, ms", "libroadrunner, ms", "Ratio"],
        [
            [name, figure(1e3 * a), figure(1e3 * b), figure(r)]
            for r, name, a, b in sorted(rows)[:10]
        ],
    )
    medians = [figure(1e3 * statistics.median(row[k] for row in rows)) for k in (2, 3)]
    print(f"Of {len(cases)} models odesmith gets {counts[0]} right, and libroadrunner {counts[1]}.")
    print(
        f"On the {len(ratios)} that both solve, the medians are {medians[0]} and {medians[1]} ms."
    )
    slower = sum(ratio < 1 for ratio in ratios)
    print(f"The median ratio is {statistics.median(ratios):.2f}; odesmith is slower on {slower}.")


def check_exports(cases: list[Case]) -> None:
    """One SBML file is exported directly, and one by way of the .ode notation."""

    def export(source: Path, suffix: str, *options: str) -> Path:
        target = source.with_name(source.stem + suffix)
        target.unlink(missing_ok=True)
        subprocess.run([ODESMITH, "export", source, "-o", target, *options], capture_output=True)
        return target

    rows = []
    for case in cases:
        direct = export(case.file, "-direct.xml", "--ignore-fast")
        through = export(export(direct, ".ode"), "-notation.xml")
        met = [
            any(
                case.is_met(in_child(partial(solve_with_peer, case, file, tight)).rows)
                for tight in (False, True)
            )
            for file in (case.file, direct, through)
        ]
        rows.append([case.file.stem, *("right" if one else "-" for one in met)])
    rows.append(["right", *(str(sum(row[k] == "right" for row in rows)) for k in (1, 2, 3))])
    print_table(
        ["Model", "Published", "Exported", "Through .ode"],
        [row for row in rows if row[1:] != ["right"] * 3],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--export", action="store_true")
    parser.add_argument("names", nargs="*", help="parts of the ids of the models to take")
    arguments = parser.parse_args()
    references = sorted((SAMPLE / "reference").glob("*.csv"))
    if not references:
        raise SystemExit("This benchmark needs ../shared/biomodels.")
    names = arguments.names or [""]
    cases = [read_case(path) for path in references if any(name in path.stem for name in names)]
    # What libroadrunner does only once in a process is not counted against it.
    roadrunner.RoadRunner(
        '<?xml version="1.0" encoding="UTF-8"?><sbml xmlns="http://www.sbml.org/sbml/level2/version4"'
        ' level="2" version="4"><model/></sbml>'
    )
    check_exports(cases) if arguments.export else compare_speed(cases)


if __name__ == "__main__":
    main()
