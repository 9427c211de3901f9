"""Fits with many unknowns: a stiff mass-action network, and large PEtab problems beside AMICI.

    bench/run large_fits [FOLDER]

FOLDER is Benchmark-Models of Benchmarking-Initiative/Benchmark-Models-PEtab. Without it, the PEtab
problems are left out. The network and its data are synthetic. Times are processor seconds.
"""

import json
import math
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import solve_ivp

from bench.fitting_amici import ATOL, ROOT, RTOL, processor_seconds

WORK = ROOT / "build" / "bench" / "large_fits"
PROBLEMS = [
    "Weber_BMC2015",
    "Isensee_JCB2018",
    "Beer_MolBioSystems2014",
    "Lucarelli_CellSystems2018",
    "Bachmann_MSB2011",
]
NOISE, TIMES = 0.01, np.geomspace(1e-3, 10, 20)

Reaction = tuple[str, list[int], list[int], float]  # Its constant's name, both sides, that value.


def network(species: int, dice: random.Random) -> list[Reaction]:
    """Each species turns into the next, and reacts reversibly with a random partner."""
    reactions: list[Reaction] = []
    for i in range(species):
        j, k, m = dice.sample([other for other in range(species) if other != i], 3)
        reactions += [
            (f"a{i}", [i], [(i + 1) % species], 10 ** dice.uniform(-1, 3)),
            (f"b{i}", [i, j], [k, m], 10 ** dice.uniform(-1, 2)),
            (f"c{i}", [k, m], [i, j], 10 ** dice.uniform(-1, 2)),
        ]
    return reactions


def true_course(reactions: list[Reaction], start: list[float]) -> NDArray[np.float64]:
    def rates(_: float, x: NDArray[np.float64]) -> NDArray[np.float64]:
        change = np.zeros_like(x)
        for _name, left, right, constant in reactions:
            rate = constant * math.prod(x[i] for i in left)
            change[left] -= rate
            change[right] += rate
        return change

    span = (0, TIMES[-1])
    return np.asarray(solve_ivp(rates, span, start, "LSODA", TIMES, rtol=1e-8, atol=1e-11).y.T)


def write_network(species: int, folder: Path) -> list[str]:
    """All species are measured. The guesses are off by up to a factor of 2. Gives the arguments."""
    dice = random.Random(species)
    reactions = network(species, dice)
    start = [round(dice.uniform(0.2, 2), 3) for _ in range(species)]
    terms = [""] * species
    lines = [f"x{i}(0) = {value}" for i, value in enumerate(start)]
    for name, left, right, constant in reactions:
        lines.append(f"{name} = {constant * 2 ** dice.uniform(-1, 1):.5g} {{min = 0}}")
        lines.append(f"r{name} = {' * '.join([name, *(f'x{i}' for i in left)])}")
        for sign, side in (("-", left), ("+", right)):
            for i in side:
                terms[i] += f" {sign} r{name}"
    lines += [f"x{i}' = 0{text}" for i, text in enumerate(terms)]
    rows = [",".join(["t", *(f"x{i}" for i in range(species))])]
    for t, row in zip(TIMES, true_course(reactions, start), strict=True):
        rows.append(",".join([repr(float(t)), *(f"{x + dice.gauss(0, NOISE):.5f}" for x in row)]))
    folder.mkdir(parents=True, exist_ok=True)
    model, data = (folder / f"network_{species}.{kind}" for kind in ("ode", "csv"))
    model.write_text("\n".join(lines) + "\n")
    data.write_text("\n".join(rows) + "\n")
    return [str(model), str(data), "--estimate", ",".join(one[0] for one in reactions)]


def network_row(species: int, build: Path) -> str:
    """The residuals must end at the noise, so that a descent that gave up cannot pass as fast."""
    result = WORK / "fit.json"
    options = ["--noise", "shared", "--starts", 1, "--threads", 1, "--json", "-o", result]
    seconds = processor_seconds(build / "odesmith", "fit", *write_network(species, WORK), *options)
    fit = json.loads(result.read_text())
    level = math.sqrt(fit["rss"] / ((len(TIMES) - 3) * species)) / NOISE
    work = f"One start of a fit with standard errors, {species} species, {3 * species} unknowns"
    return f"| {work} | {seconds:.2f} | | | residuals {level:.2f} times the noise |"


def petab_row(folder: Path, name: str, build: Path) -> str:
    command = [build / "fitting_driver", "gradient", folder / name / f"{name}.yaml", RTOL, ATOL]
    ours = json.loads(subprocess.check_output([str(word) for word in command]))
    work = f"Likelihood and gradient, {name.split('_')[0]}, {len(ours['gradient'])} unknowns"
    python = ROOT / "build" / "amici" / "bin" / "python"
    if not python.exists():
        return f"| {work} | {ours['seconds']:.4f} | | | AMICI is not installed |"
    peer = [python, "-m", "bench.fitting_amici", "--folder", folder, "--gradient", name]
    printed = subprocess.run(list(map(str, peer)), check=True, capture_output=True, cwd=ROOT).stdout
    seconds, nllh, method = json.loads(printed.splitlines()[-1])
    return (
        f"| {work} | {ours['seconds']:.4f} | {seconds:.4f} (AMICI, {method})"
        f" | {seconds / ours['seconds']:.1f} | values differ by {abs(nllh - ours['nllh']):.0e} |"
    )


def print_large_fits(folder: Path | None, build: Path = ROOT / "build") -> None:
    """Prints a table of its own. `folder` holds the PEtab problems, if they are wanted."""
    print("| Work | Seconds | Peer | Ratio | Check |\n| --- | --: | --: | --: | --- |")
    for species in (50, 100):
        print(network_row(species, build), flush=True)
    if folder is None:
        return
    target = ["cmake", "--build", str(build), "--target", "fitting_driver"]
    subprocess.run(target, check=True, stdout=subprocess.DEVNULL)
    for name in PROBLEMS:
        print(petab_row(folder.resolve(), name, build), flush=True)


if __name__ == "__main__":
    print_large_fits(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
