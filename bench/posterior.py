"""Effective draws a second on the lynx-hare posterior, against CmdStan, each on one core.

Both run four chains of 1,000 draws, and one estimator judges the draws of both, by the parameter
that has the fewest. Our time is that of the whole command with default options. CmdStan is compiled
beforehand for this processor, starts at the posterior's mean, and has its best of several settings.
"""

import csv
import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm, rankdata

from bench.processes import PROGRAM, ROOT, SHARED, in_prefix, timed

FOLDER = SHARED / "posterior"
BUILD = ROOT / "build" / "lynx_hare"
NAMES = {name: name for name in ("alpha", "beta", "gamma", "delta", "sigma_H", "sigma_L")}
NAMES |= {"H(0)": "start.1", "L(0)": "start.2"}
SEEDS, CHAINS = (1, 2, 3), 4
# The metric, the draws of the warm-up, and the solver. Its tolerances are those of posteriordb.
# The default metric, diag_e, is about twelve times slower here.
SETTINGS = [
    ("dense_e", 1000, "rk45"),
    ("dense_e", 500, "ckrk"),
    ("dense_e", 300, "ckrk"),
]
Draws = dict[str, NDArray[np.float64]]


def effective(draws: NDArray[np.float64]) -> float:
    """The bulk ESS of Vehtari and others (2021). `draws` has a row for each chain."""
    halves = draws.reshape(2 * len(draws), -1)
    z = norm.ppf((rankdata(halves).reshape(halves.shape) - 0.375) / (halves.size + 0.25))
    n = z.shape[1]
    power = np.abs(np.fft.rfft(z - z.mean(axis=1, keepdims=True), 2 * n)) ** 2
    covariance = np.fft.irfft(power)[:, :n].mean(axis=0) / n
    total = covariance[0] + z.mean(axis=1).var(ddof=1)
    correlation = 1 - (covariance[0] * n / (n - 1) - covariance) / total
    pairs = np.minimum.accumulate(correlation[0::2] + correlation[1::2])
    return float(z.size / max(2 * pairs[pairs > 0].sum() - 1, 1 / np.log10(z.size)))


def ours(seed: int, folder: Path) -> tuple[float, Draws]:
    command: list[str | Path] = [PROGRAM, "fit", FOLDER / "lynx-hare.ode", FOLDER / "lynx-hare.csv"]
    command += ["--posterior", "--threads", "1", "--seed", str(seed), "--draws", "draws.csv"]
    seconds, _ = timed(command, folder)
    rows = list(csv.DictReader((folder / "draws.csv").read_text().splitlines()))
    return seconds, {
        name: np.array([float(row[name]) for row in rows]).reshape(CHAINS, -1) for name in NAMES
    }


def compile_stan() -> None:
    source = ROOT / "bench" / "peers" / "lynx_hare.stan"
    if (BUILD / "model").exists() and (BUILD / "model.stan").read_text() == source.read_text():
        return
    BUILD.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, BUILD / "model.stan")
    flags = "STANCFLAGS=--O1 STAN_NO_RANGE_CHECKS=true PRECOMPILED_HEADERS=false"
    make = f'CXXFLAGS="$CXXFLAGS -O3 -march=native" make -C "$CMDSTAN" {flags} "$PWD/model"'
    timed([*in_prefix("cmdstan"), "bash", "-c", make], BUILD)


def theirs(setting: tuple[str, int, str], seed: int, folder: Path) -> tuple[float, Draws]:
    metric, warmup, solver = setting
    t, hares, lynxes = np.loadtxt(FOLDER / "lynx-hare.csv", delimiter=",", skiprows=1).T.tolist()
    data = {"n": len(t) - 1, "times": t[1:], "hares": hares, "lynxes": lynxes}
    data |= {"cash_karp": int(solver == "ckrk"), "rtol": 1e-5, "atol": 1e-3}
    means = {name: one["mean"] for name, one in published().items()}
    (folder / "data.json").write_text(json.dumps(data))
    (folder / "init.json").write_text(json.dumps(means | {"start": [means["H(0)"], means["L(0)"]]}))
    seconds, chains = 0.0, []
    for chain in range(CHAINS):
        words = (
            f"sample num_warmup={warmup} algorithm=hmc metric={metric} stepsize=0.02 id={chain + 1}"
        )
        words += f" data file=data.json init=init.json random seed={seed} output file=out.csv"
        seconds += timed([BUILD / "model", *words.split()], folder)[0]
        lines = (folder / "out.csv").read_text().splitlines()
        chains.append(list(csv.DictReader(line for line in lines if not line.startswith("#"))))
    return seconds, {
        name: np.array([[float(row[column]) for row in rows] for rows in chains])
        for name, column in NAMES.items()
    }


def published() -> dict[str, dict[str, float]]:
    return dict(json.loads((FOLDER / "lynx-hare.json").read_text())["published"]["values"])


def show(label: str, runs: list[tuple[float, Draws]]) -> float:
    """Prints the run with the median rate, and returns that rate."""
    scored = [(min(map(effective, draws.values())), seconds, draws) for seconds, draws in runs]
    rate = statistics.median_high(ess / seconds for ess, seconds, _ in scored)
    ess, seconds, draws = next(one for one in scored if one[0] / one[1] == rate)
    error = max(abs(draws[name].mean() - v["mean"]) / v["sd"] for name, v in published().items())
    print(f"| {label} | {seconds:.2f} | {ess:.0f} | {error:.2f} | {rate:.0f} |", flush=True)
    return rate


def main() -> None:
    if not FOLDER.is_dir():
        sys.exit("This benchmark reads ../shared/posterior.")
    compile_stan()
    print("| Sampler | Seconds | Effective draws | Error of a mean, sd | A second |")
    print("|" + " --- |" * 5)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        best = max(
            show(
                "CmdStan, {}, warm-up {}, {}".format(*setting),
                [theirs(setting, seed, folder) for seed in SEEDS],
            )
            for setting in SETTINGS
        )
        rate = show("odesmith", [ours(seed, folder) for seed in SEEDS])
    print(f"\n{rate / best:.0f} times CmdStan's best")


if __name__ == "__main__":
    main()
