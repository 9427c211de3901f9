"""The Modelica Association's compliance suite (modelica/Modelica-Compliance).

    bench/run modelica_compliance FOLDER [PART OF A NAME]

FOLDER is the package ModelicaCompliance. A valid test passes if it runs to its end, since its own
assertions check the results. An invalid one must not run.
"""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("ODESMITH", ROOT / "build" / "odesmith")).resolve()
SECONDS = 20


def tests_in(folder: Path) -> dict[str, bool]:
    """Whether each test is valid, by its full name."""
    found = {}
    for file in sorted(folder.rglob("*.mo")):
        mark = re.search(r"shouldPass\s*=\s*(true|false)", file.read_text(errors="replace"))
        if mark and file.parent != folder:
            parts = file.relative_to(folder).with_suffix("").parts
            found[".".join(["ModelicaCompliance", *parts])] = mark[1] == "true"
    return found


def outcome(folder: Path, name: str) -> tuple[str, str]:
    command = [str(PROGRAM), "simulate", str(folder), "--model", name]
    try:
        run = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        return "hangs", ""
    verdict = {0: "runs", 2: "fails", 3: "fails"}.get(run.returncode, "crashes")
    message = re.search(r"(\w+\.mo:\d+:\d+: )?error: .*", run.stderr)
    return verdict, message[0] if message else ""


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    counts: Counter[tuple[bool, bool]] = Counter()
    for name, is_valid in tests_in(folder).items():
        if not all(part in name for part in sys.argv[2:]):
            continue
        verdict, message = outcome(folder, name)
        counts[is_valid, verdict == "runs"] += 1
        if verdict != ("runs" if is_valid else "fails"):
            print(f"{verdict:8}{name.partition('.')[2]} {message}", flush=True)
    for is_valid, words in ((True, "valid tests pass"), (False, "invalid tests run")):
        total = counts[is_valid, True] + counts[is_valid, False]
        print(f"{counts[is_valid, True]} of {total} {words}")


if __name__ == "__main__":
    main()
