"""PEtab's test suite and published problems, read from ../shared."""

import csv
import re
import shutil

import pytest
from harness import odesmith, shared

BENCHMARKS = """Boehm_JProteomeRes2014 Borghans_BiophysChem1997 Bruno_JExpBot2016
Crauste_CellSystems2017 Elowitz_Nature2000 Fiedler_BMCSystBiol2016 Fujita_SciSignal2010
Sneyd_PNAS2002 Zheng_PNAS2012""".split()


def published_nllh(name):
    lines = (shared("petab/benchmarks") / "README.md").read_text().splitlines()
    return float(next(line for line in lines if line.startswith(f"| {name} |")).split("|")[7])


def simulations(text):
    return [float(row["simulation"]) for row in csv.DictReader(text.splitlines(), delimiter="\t")]


@pytest.mark.parametrize(
    ("suite", "case"),
    [("petab/suite", f"{number:04}") for number in range(1, 21)]
    + [("petab-v2", f"{number:04}") for number in range(1, 33) if number != 19],
)
def test_a_case_of_the_suite(suite, case):
    folder = shared(suite) / case
    solution = (folder / f"_{case}_solution.yaml").read_text()
    wanted = {key: float(text) for key, text in re.findall(r"^(\w+): (\S+)", solution, re.M)}
    result = odesmith("fit", folder / f"_{case}.yaml", "--evaluate", "--json").json
    assert -result["nllh"] == pytest.approx(wanted["llh"], abs=1e-3)
    assert result["chi2"] == pytest.approx(wanted["chi2"], abs=1e-3)
    if priors := re.findall(r"^  (\w+): (\S+)", solution, re.M):
        assert result["log_prior"] == pytest.approx({k: float(v) for k, v in priors}, abs=1e-14)
        assert result["log_posterior"] == pytest.approx(wanted["unnorm_log_posterior"], abs=1e-3)
    table = odesmith("simulate", folder / f"_{case}.yaml").stdout
    expected = simulations((folder / "_simulations.tsv").read_text())
    assert simulations(table) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", BENCHMARKS)
def test_likelihood_of_a_published_problem(name):
    problem = shared("petab/benchmarks") / name / f"{name}.yaml"
    result = odesmith("fit", problem, "--evaluate", "--json").json
    assert result["nllh"] == pytest.approx(published_nllh(name), abs=5e-3)


@pytest.mark.heavy
def test_boehm_from_random_starts(tmp_path):
    name = BENCHMARKS[0]
    folder = shutil.copytree(
        shared("petab/benchmarks") / name, tmp_path / name, copy_function=shutil.copyfile
    )
    # The nominal values are the published optimum, so they are taken away.
    table = folder / f"parameters_{name}.tsv"
    table.write_text(re.sub(r"\t[^\t]+\t1$", "\t\t1", table.read_text(), flags=re.M))
    result = odesmith("fit", folder / f"{name}.yaml", "--starts", 100, "--json").json
    assert result["nllh"] == pytest.approx(published_nllh(name), abs=5e-3)


def test_an_optional_column_in_another_letter_case_is_not_passed_over(tmp_path):
    folder = shutil.copytree(
        shared("petab/suite") / "0007", tmp_path / "case", copy_function=shutil.copyfile
    )
    table = folder / "_observables.tsv"
    table.write_text(table.read_text().replace("observableTrans", "ObservableTrans"))
    run = odesmith("fit", folder / "_0007.yaml", "--evaluate", status=2)
    assert "PEtab spells this column 'observableTransformation'" in run.stderr
