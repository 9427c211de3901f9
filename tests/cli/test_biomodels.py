"""A sample of the curated BioModels, read from ../shared/biomodels and judged by its own rule."""

import csv

import pytest
from harness import ROOT, odesmith, shared

pytestmark = pytest.mark.heavy
NAMES = sorted(path.stem for path in (ROOT.parent / "shared/biomodels/reference").glob("*.csv"))
# Their references treat the fast reactions as ordinary ones.
MARKED_FAST = {f"BIOMD0000000{number}" for number in (424, 490, 512, 588)}


def assert_right(model, name, *options):
    reference = shared("biomodels") / "reference" / f"{name}.csv"
    (_, *columns), *rows = csv.reader(reference.read_text().splitlines())
    times = ",".join(row[0] for row in rows)
    run = odesmith("simulate", model, "--at", times, "--columns", ",".join(columns), *options)
    found = list(csv.reader(run.stdout.splitlines()))[1:]
    for k, column in enumerate(columns, 1):
        pairs = [(float(a[k]), float(b[k])) for a, b in zip(rows, found, strict=True) if a[k]]
        peak = max(abs(wanted) for wanted, _ in pairs)
        assert all(abs(wanted - value) <= 1e-4 * peak for wanted, value in pairs), column


@pytest.mark.parametrize("name", NAMES)
def test_a_model_and_its_exports_are_right(name, tmp_path):
    model = shared("biomodels") / "models" / f"{name}.xml.gz"
    options = ["--ignore-fast"] if name in MARKED_FAST else []
    if options:
        assert options[0] in odesmith("simulate", model, "--to", 1, status=2).stderr
    # SBML is exported as the file itself, so that one solve judges both.
    for copy in (tmp_path / "m.xml", tmp_path / "m.ode"):
        odesmith("export", model, *options, "-o", copy)
        assert_right(copy, name)
