"""Times whole `fit` commands on the cases of ../shared, in turns with another program's."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from bench.fitting_amici import yaml_of
from bench.problems import ROOT

TABLES = ROOT.parent / "shared" / "fits"
TABLE_FITS = ["theophylline", "lynx-hare", "alpha-pinene", "cascaded-tanks"]
PETAB_FITS = ["Boehm_JProteomeRes2014", "Zheng_PNAS2012", "Fujita_SciSignal2010"]
FITS = {name.split("_")[0]: name for name in TABLE_FITS + PETAB_FITS}

LEAST_ROUNDS, SECONDS_FOR_ROUNDS = 3, 2.0
SAME_COST = 0.01  # In the negative log-likelihood, where a 95 % interval spans 1.92.


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    cost: float


@dataclass(frozen=True)
class FitTiming:
    name: str
    ours: Run
    baseline: Run | None

    @property
    def costs_agree(self) -> bool:
        return self.baseline is None or abs(self.ours.cost - self.baseline.cost) <= SAME_COST


def arguments_of(name: str) -> list[str | Path] | None:
    """None where the case's files are missing."""
    if FITS[name] in PETAB_FITS:
        problem = yaml_of(FITS[name])
        return [problem, "--starts", "1"] if problem.exists() else None
    folder = TABLES / name
    if not folder.is_dir():
        return None
    estimate = json.loads((folder / "expected.json").read_text())["estimate"]
    options = ["--estimate", ",".join(estimate), "--noise", "shared"]
    return [folder / "model.ode", folder / "data.csv", *options]


def run_fit(program: Path, arguments: list[str | Path]) -> Run:
    began = time.perf_counter()
    done = subprocess.run([program, "fit", *arguments, "--json"], capture_output=True, text=True)
    seconds = time.perf_counter() - began
    if done.returncode != 0:
        raise SystemExit(f"{program} failed on {arguments[0]}:\n{done.stderr}")
    return Run(seconds, json.loads(done.stdout)["nllh"])


def time_fit(name: str, program: Path, baseline: Path | None) -> FitTiming | None:
    arguments = arguments_of(name)
    if arguments is None:
        return None
    ours: list[Run] = []
    theirs: list[Run] = []
    until = time.perf_counter() + SECONDS_FOR_ROUNDS
    while len(ours) < LEAST_ROUNDS or time.perf_counter() < until:
        ours.append(run_fit(program, arguments))
        if baseline:
            theirs.append(run_fit(baseline, arguments))
    return FitTiming(name, min(ours), min(theirs, default=None))
