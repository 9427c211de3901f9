"""`solve_ivp` on functions as SciPy's users write them, beside SciPy with the same arguments.

    bench/run idioms

Each runs in a process of its own. The times are processor times over SciPy's, so below 1 is faster.
"""

import re
import statistics
import subprocess
import sys

from bench.problems import ROOT

LINE = re.compile(r"(\w+) +expect \w+ +([\w-]+) +first +([\d.]+)x +second +([\d.]+)x")


def main() -> None:
    script = ROOT / "tests" / "data" / "scipy" / "idioms.py"
    printed = subprocess.check_output([sys.executable, script], text=True)
    print(printed)
    print("| Idioms | Count | First call | Worst | Later calls | Worst |\n" + "| --- " * 6 + "|")
    for title, kind in (("Compiled", "compiled"), ("Left to SciPy", "scipy")):
        rows = [row for row in LINE.findall(printed) if row[1].startswith(kind)]
        cells = []
        for column in (2, 3):
            ratios = {row[0]: float(row[column]) for row in rows}
            worst = max(ratios, key=ratios.__getitem__)
            cells += [f"{statistics.median(ratios.values()):.2f}", f"{ratios[worst]:.2f} ({worst})"]
        print(f"| {title} | {len(rows)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
