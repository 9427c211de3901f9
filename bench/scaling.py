"""How processor time and memory grow with the rows of a table and the equations of a model.

Run it with `python3 -m bench.scaling [WORD]`; a word keeps the cases whose name holds it.
All the files are synthetic.
"""

import math
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[1] / "build" / "odesmith"
RUNS = 3

Arguments = list[str | Path]
Case = Callable[[Path, int], Arguments]

DECAY = ["time from 0 to 10 [h]", "x' = -k * x", "x(0) = 1", "k = 0.5"]


def written(file: Path, *parts: Iterable[str]) -> Path:
    """Line by line, since a child process starts with its parent's peak of memory."""
    with file.open("w") as stream:
        for lines in parts:
            stream.writelines(line + "\n" for line in lines)
    return file


def samples(rows: int) -> Iterator[tuple[float, float]]:
    for i in range(rows):
        t = 10 * i / (rows - 1)
        yield t, round(math.exp(-0.3 * t) + 0.01 * math.sin(i * i), 6)


def fit_decay(folder: Path, data: Path, *options: str) -> Arguments:
    return ["fit", written(folder / "m.ode", DECAY), data, "--estimate", "k", *options]


def numbers(folder: Path, rows: int) -> Arguments:
    lines = (f"{t:.6f},{x}" for t, x in samples(rows))
    return fit_decay(folder, written(folder / "d.csv", ["t,x"], lines))


def dates(folder: Path, rows: int) -> Arguments:
    start = datetime(2024, 3, 1)
    lines = (f"{start + timedelta(hours=t)},{x}" for t, x in samples(rows))
    return fit_decay(folder, written(folder / "d.csv", ["time,x"], lines))


def groups(folder: Path, rows: int) -> Arguments:
    lines = (f"{run},{t:.6f},{x}" for run in range(rows // 100) for t, x in samples(100))
    return fit_decay(folder, written(folder / "d.csv", ["run,t,x"], lines), "--group", "run")


def workbook(folder: Path, rows: int) -> Arguments:
    head = "".join(f'<c t="inlineStr"><is><t>{name}</t></is></c>' for name in "tx")
    cells = (f"<row><c><v>{t:.6f}</v></c><c><v>{x}</v></c></row>" for t, x in samples(rows))
    top, end = f"<worksheet><sheetData><row>{head}</row>", "</sheetData></worksheet>"
    with zipfile.ZipFile(folder / "d.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.write(written(folder / "sheet.xml", [top], cells, [end]), "xl/sheet.xml")
        book.writestr(
            "xl/workbook.xml", '<workbook><sheets><sheet name="s" id="1"/></sheets></workbook>'
        )
        book.writestr(
            "xl/_rels/workbook.xml.rels",
            '<Relationships><Relationship Id="1" Target="sheet.xml"/></Relationships>',
        )
    return fit_decay(folder, folder / "d.xlsx")


def forced(line: str, column: str) -> Case:
    def case(folder: Path, rows: int) -> Arguments:
        model = written(folder / "m.ode", ["time from 0 to 10", "x(0) = 1", line])
        lines = (f"{t:.6f},{x}" for t, x in samples(rows))
        return ["simulate", model, written(folder / "d.csv", [f"t,{column}"], lines)]

    return case


def output(folder: Path, rows: int) -> Arguments:
    return ["simulate", written(folder / "m.ode", DECAY), "--points", str(rows)]


def wide(*options: str) -> Case:
    def case(folder: Path, n: int) -> Arguments:
        lines = ["time from 0 to 1", "x' = -x", "x(0) = 1", f"u[i] = i * x for i in 1..{n}"]
        return ["simulate", written(folder / "m.ode", lines), *options]

    return case


def each(*options: str) -> Case:
    def case(folder: Path, count: int) -> Arguments:
        lines = (
            f"{run},{t:.6f},{(1.5 + math.sin(run)) * x + 0.01 * math.sin((run + t) ** 2):.6f}"
            for run in range(count)
            for t, x in samples(10)
        )
        data = written(folder / "d.csv", ["run,t,x"], lines)
        return fit_decay(folder, data, "--group", "run", "--each", "x.0", *options)

    return case


def cells(*statements: str) -> Case:
    """Each statement holds for all `i` of `n`."""

    def case(folder: Path, n: int) -> Arguments:
        lines = (f"{statement} for i in 1..n" for statement in statements)
        return ["simulate", written(folder / "m.ode", ["time from 0 to 5", f"n = {n}"], lines)]

    return case


FIRING = ("v[i](0) = 0", "when v[i] > 1 then v[i] = 0")
LEAKY = "v[i]' = 1.5 + i / n - v[i]"
STIFF = ("v[i]' = 1.5 + i / n - w[i]", "w[i]' = 1e4 * (v[i] - w[i])", "w[i](0) = 0")
TANKS = (
    "h[i]' = 0.6 + 0.4 * i / n + 0.1 * sqrt(h[mod(i, n) + 1]) - (0.1 + 2 * o[i]) * sqrt(h[i])",
    "h[i](0) = 1",
    "o[i] = 0",
    "when h[i] > 2 then o[i] = 1",
    "when h[i] < 0.8 then o[i] = 0",
)


def ring(rate: str) -> Case:
    """`rate` is of a cell {x} and its neighbours {a} and {b}."""

    def case(folder: Path, n: int) -> Arguments:
        lines = (
            f"x{i}' = {rate.format(x=f'x{i}', a=f'x{(i - 1) % n}', b=f'x{(i + 1) % n}')}\n"
            f"x{i}(0) = {1 + i % 10}"
            for i in range(n)
        )
        return ["simulate", written(folder / "m.ode", ["time from 0 to 1"], lines)]

    return case


def algebraic(folder: Path, n: int) -> Arguments:
    lines = (
        f"x{i}' = y{(i + 1) % (n // 2)} - x{i}\nx{i}(0) = {1 + i % 10}\n"
        f"0 = y{i}^3 + y{i} - x{i}\ny{i}(0) = 1"
        for i in range(n // 2)
    )
    return ["simulate", written(folder / "m.ode", ["time from 0 to 1"], lines)]


def modelica(folder: Path, n: int) -> Arguments:
    text = f"""model Ring
      parameter Integer n = {n // 2};
      Real x[n](start = {{1 + mod(i, 10) for i in 1:n}}, each fixed = true), q[n];
    equation
      for i in 1:n loop
        q[i] / 1000 = x[i] - x[mod(i, n) + 1];
        der(x[i]) + q[i] = q[mod(i - 2, n) + 1] - x[i]^2;
      end for;
    end Ring;"""
    return ["simulate", written(folder / "m.mo", [text]), "--to", "1"]


ROD = [
    "n = 1",
    "time from 0 to 0.1",
    "u[0] = 0",
    "u[n + 1] = 0",
    "u[i]' = (u[i - 1] - 2 * u[i] + u[i + 1]) * (n + 1)^2 for i in 1..n",
    "u[i](0) = sin(pi * i / (n + 1)) for i in 1..n",
]
MEAN = [
    "n = 1",
    "time from 0 to 10",
    "m = mean(x[i] for i in 1..n)",
    "x[i]' = 1000 * (m - x[i]) + sin(t) * i / n - x[i]^3 for i in 1..n",
    "x[i](0) = i / n for i in 1..n",
]


def array(lines: list[str]) -> Case:
    return lambda folder, n: ["simulate", written(folder / "m.ode", lines), "--set", f"n={n}"]


def long_sum(folder: Path, terms: int) -> Arguments:
    lines = (f"sin(x + {i}) / {terms} +" for i in range(terms))
    model = written(folder / "m.ode", ["time from 0 to 1", "x(0) = 1", "x' ="], lines, ["-x"])
    return ["simulate", model]


ROWS, EQUATIONS, TERMS = 100_000, 1_000, 10_000
COLUMNS, EXPERIMENTS, CELLS = 10_000, 100, 100
CASES: list[tuple[str, int, Case]] = [
    ("rows: `fit`, CSV", ROWS, numbers),
    ("rows: `fit`, CSV with dates", ROWS, dates),
    ("rows: `fit`, workbook", ROWS, workbook),
    ("rows: `fit`, experiments of 100 rows", ROWS, groups),
    ("rows: `simulate`, an input", ROWS, forced("input u\nx' = u - x", "u")),
    ("rows: `simulate`, doses", ROWS, forced("x' = -x\non D then x = x + D", "D")),
    ("rows: `simulate`, output", ROWS, output),
    ("rows: `simulate`, long output", 10 * ROWS, output),
    ("columns: CSV", COLUMNS, wide()),
    ("columns: `--columns u` as JSON", COLUMNS, wide("--columns", "u", "--json")),
    ("experiments: `fit --each`", EXPERIMENTS, each()),
    ("experiments: `fit --each --profile`", EXPERIMENTS, each("--profile")),
    ("events: cells that fire", CELLS, cells(LEAKY, *FIRING)),
    ("events: coupled cells", CELLS, cells(LEAKY + " + (v[mod(i, n) + 1] - v[i]) / 20", *FIRING)),
    ("events: stiff cells", 20, cells(*STIFF, *FIRING)),
    ("events: tanks with valves", CELLS, cells(*TANKS)),
    ("equations: not stiff", EQUATIONS, ring("{a} - {x}^2")),
    ("equations: stiff", EQUATIONS, ring("1000 * ({a} - 2 * {x} + {b}) - {x}^2")),
    ("equations: half of them algebraic", EQUATIONS, algebraic),
    ("equations: Modelica, stiff", EQUATIONS, modelica),
    ("equations: a rod", 10 * EQUATIONS, array(ROD)),
    ("equations: stiff, coupled by their mean", 200, array(MEAN)),
    ("equations: stiff, coupled by their mean", 2 * EQUATIONS, array(MEAN)),
    ("terms of one sum", TERMS, long_sum),
]


def measure(arguments: Arguments, status: int = 0) -> tuple[float, float]:
    """The least processor time in seconds, and the peak of resident memory in MB."""
    usages = []
    for _ in range(RUNS):
        silent = subprocess.DEVNULL
        process = subprocess.Popen([PROGRAM, *arguments], stdout=silent, stderr=silent)
        _, ending, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(ending) != status:
            raise SystemExit(f"odesmith did not exit with {status} on {arguments}")
        usages.append(usage)
    return min(u.ru_utime + u.ru_stime for u in usages), max(u.ru_maxrss for u in usages) / 1e3


def main() -> None:
    word = sys.argv[1] if len(sys.argv) > 1 else ""
    print("| What grows | From | Seconds | Ratio | MB | Ratio |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, size, case in (entry for entry in CASES if word in entry[0]):
            (t1, m1), (t2, m2) = (measure(case(folder, n)) for n in (size, 10 * size))
            times, memory = f"{t1:.2f} to {t2:.2f}", f"{m1:.0f} to {m2:.0f}"
            print(
                f"| {name} | {size:,} | {times} | {t2 / t1:.1f} | {memory} | {m2 / m1:.1f} |",
                flush=True,
            )
        nested = written(folder / "m.ode", ["x' = " + "(" * 100_000 + "1" + ")" * 100_000])
        seconds, _ = measure(["simulate", nested], status=2)
    print(f"\n100,000 nested brackets are refused in {seconds:.3f} s.")


if __name__ == "__main__":
    main()
