"""Population fits by FOCE with interaction, against nlmixr2, each on one core.

Both begin at the same guesses, and give standard errors. Our time is that of the whole command,
with its compiling and its search from 16 starts. That of nlmixr2 is one descent, less its compiling
and its symbolic work.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from bench.processes import PROGRAM, ROOT, SHARED, in_prefix, timed

FOLDER = SHARED / "population"
EFFECTS = ("CL", "V", "ec50", "kout", "e0")
WARFARIN_GUESS = (
    "ktr=1,ka=1,CL=0.1,V=10,emax=0.8,ec50=0.5,kout=0.05,e0=100,sd_prop=0.1,sd_add=0.1,sd_pca=10,"
    + ",".join(f"eta_{name}.sd=0.3" for name in EFFECTS)
)
WARFARIN_NAMES = ",".join(pair.split("=")[0] for pair in WARFARIN_GUESS.split(","))
CASES = {
    "theophylline": ["theophylline.ode", "--estimate", "ka,CL,V,sd_add"],
    "warfarin": ["warfarin-pkpd.ode", "--estimate", WARFARIN_NAMES, "--set", WARFARIN_GUESS],
}
OUR_REPEATS = 5


def ours(name: str) -> tuple[float, float]:
    model, *options = CASES[name]
    command: list[str | Path] = [PROGRAM, "fit", model, f"{name}.csv", *options]
    command += ["--group", "id", "--threads", "1", "--json"]
    runs = [timed(command, FOLDER) for _ in range(OUR_REPEATS)]
    return statistics.median(seconds for seconds, _ in runs), json.loads(runs[0][1])["ofv"]


def theirs(name: str) -> tuple[float, float, str]:
    script = ROOT / "bench" / "peers" / "population.R"
    with tempfile.TemporaryDirectory() as folder:
        command = [*in_prefix("nlmixr2"), "Rscript", script, name, FOLDER / f"{name}.csv"]
        _, printed = timed(command, Path(folder))
    objective, seconds, version = printed.split("\nresult")[-1].split()
    return float(seconds), float(objective), version


def main() -> None:
    if not FOLDER.is_dir():
        sys.exit("This benchmark reads ../shared/population.")
    print("| Model | odesmith | Objective | nlmixr2 | Objective | Ratio |\n|" + " --- |" * 6)
    for name in sys.argv[1:] or CASES:
        their_time, their_objective, version = theirs(name)
        our_time, our_objective = ours(name)
        print(
            f"| {name} | {our_time:.3f} s | {our_objective:.3f} | {their_time:.1f} s ({version}) "
            f"| {their_objective:.3f} | {their_time / our_time:.0f}× |",
            flush=True,
        )


if __name__ == "__main__":
    main()
