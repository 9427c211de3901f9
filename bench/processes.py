"""Runs a program on one core, and gives the processor time that it took."""

import os
import resource
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("ODESMITH", ROOT / "build" / "odesmith")).resolve()
SHARED = ROOT.parent / "shared"


def timed(command: list[str | Path], folder: Path) -> tuple[float, str]:
    """Returns the seconds, and what the program printed."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return used() - before, done.stdout


def in_prefix(name: str) -> list[str | Path]:
    """The start of a command that runs in the conda prefix of a peer."""
    prefix = os.environ.get(f"ODESMITH_{name.upper()}", ROOT / "build" / name)
    return ["micromamba", "run", "--prefix", prefix]
