"""A sample of the SBML test suite, read from ../shared/sbml and judged by its own rule."""

import math
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import odesmith, shared

# Each is refused by name. Only chance could order their events.
RANDOM_ORDER = {"00966", "01590", "01593", "01599", "01605", "01626"}


def fields(path):
    pairs = (line.split(":", 1) for line in path.read_text().splitlines() if ":" in line)
    return {key: value.replace(",", " ").split() for key, value in pairs}


def table(text):
    return [[float(cell) for cell in line.split(",")] for line in text.splitlines()[1:] if line]


def agrees(expected, found, absolute, relative):
    if not math.isfinite(expected):
        return expected == found or (math.isnan(expected) and math.isnan(found))
    return abs(expected - found) <= absolute + relative * abs(expected)


def judge(folder):
    """Either "passed", or what is wrong."""
    settings = fields(next(folder.glob("*-settings.txt")))
    model = max(folder.glob(f"{folder.name}-sbml-l?v?.xml"))
    species = "".join(path.read_text() for path in {model, *folder.glob("[!0-9]*.xml")})
    columns = []
    for name in settings["variables"]:
        kinds = [kind for kind in ("amount", "concentration") if name in settings[kind]]
        is_species = any(
            f' id="{name.split("__")[-1]}"' in tag.split(">")[0]
            for tag in species.split("<species")[1:]
            if tag[0].isspace()
        )
        columns.append(f"{kinds[0]}({name})" if kinds and is_species else name)
    start, duration, steps, absolute, relative = (
        float(settings[key][0]) for key in ("start", "duration", "steps", "absolute", "relative")
    )
    span = ["--from", start, "--to", start + duration, "--points", steps + 1]
    run = odesmith("simulate", model, *span, "--columns", ",".join(columns), status=None)

    if run.status != 0:
        return run.stderr
    expected = table(next(folder.glob("*-results.csv")).read_text())
    for wanted, found in zip(expected, table(run.stdout), strict=True):
        for name, a, b in zip(columns, wanted[1:], found[1:], strict=True):
            if not agrees(a, b, absolute, relative):
                return f"{name} is {b}, not {a}, at {wanted[0]}"
    return "passed"


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    root = tmp_path_factory.mktemp("sbml")
    with tarfile.open(shared("sbml") / "cases.tar.gz") as archive:
        archive.extractall(root, filter="data")
    folders = sorted(path for path in (root / "cases").iterdir() if path.is_dir())
    with ThreadPoolExecutor(2) as pool:
        return dict(zip((path.name for path in folders), pool.map(judge, folders), strict=True))


def test_all_pass_but_those_of_random_order(verdicts):
    others = {case: verdict for case, verdict in verdicts.items() if verdict != "passed"}
    assert len(verdicts) == 597
    assert set(others) == RANDOM_ORDER, others
    assert all("random event order is not supported" in verdict for verdict in others.values())
