"""InaMo (CSchoel/inamo), a library of heart cells whose amounts of calcium are near 1e-21 mol.

    bench/run modelica_inamo FOLDER

FOLDER holds the package InaMo. All its examples are checked against ../shared/inamo as published.
Then its whole-cell examples are checked again, with every nominal value removed.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.modelica import LIBRARY, PROGRAM, REFERENCES

NOMINAL = r"(?:each\s+)?[\w.]*nominal\s*=\s*[^,()]+"


def without_nominals(text: str) -> str:
    text = re.sub(rf",\s*{NOMINAL}", "", text)
    text = re.sub(rf"\b{NOMINAL},", "", text)
    return re.sub(rf"\(\s*{NOMINAL}\)", "", text)


def check(folder: Path, only: str) -> int:
    command = [REFERENCES / "check.py", PROGRAM, folder, REFERENCES.parent / "inamo"]
    environment = {**os.environ, "MODELICAPATH": str(LIBRARY)}
    return subprocess.run([sys.executable, *command, "--only", only], env=environment).returncode


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    status = check(Path(sys.argv[1]), "")
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(Path(sys.argv[1]) / "InaMo", Path(folder) / "InaMo")
        for file in copy.rglob("*.mo"):
            file.write_text(without_nominals(file.read_text()))
        left = sum(len(re.findall(NOMINAL, file.read_text())) for file in copy.rglob("*.mo"))
        print(f"\nWith {left} nominal values left:", flush=True)
        sys.exit(check(Path(folder), "FullCell") or status)


if __name__ == "__main__":
    main()
