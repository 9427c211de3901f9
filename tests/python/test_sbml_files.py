"""SBML, archives, PEtab and export, from Python."""

import math
import pickle

import odesmith
import pytest
from sbml_files import DECAY, reaction, sbml
from test_omex import TASK, archive, decay, sedml
from test_petab import DOSES, RELAXING, dosed, problem


def test_an_archive_travels_as_its_chosen_task(tmp_path):
    tasks = TASK.format("run", "changed") + TASK.format("plain", "base")
    (tmp_path / "a.omex").write_bytes(archive(sedml(tasks=tasks)))
    model = pickle.loads(pickle.dumps(odesmith.load(tmp_path / "a.omex", "plain")))
    assert list(model.simulate()["S"]) == decay()


def test_fast_marks_can_be_ignored(tmp_path):
    path = tmp_path / "m.xml"
    path.write_text(sbml(*DECAY, reaction("source", "-> P", "k", fast=True)))
    with pytest.raises(odesmith.InputError, match="`ignore_fast`"):
        odesmith.load(path)
    model = pickle.loads(pickle.dumps(odesmith.load(path, ignore_fast=True)))
    assert list(model.simulate(at=[1, 2, 3])["S"]) == decay()


@pytest.mark.parametrize("name", ["m.xml", "m.ode"])
def test_export(tmp_path, name):
    odesmith.Model("A -> at k\nA(0) = 1\nk = 1").export(tmp_path / name, set={"k": 2})
    assert odesmith.load(tmp_path / name).simulate(at=[1])["A"] == pytest.approx([math.exp(-2)])


def test_petab_tables(tmp_path):
    path = problem(tmp_path, RELAXING, DOSES, dosed(0.7))
    fit = odesmith.fit_petab(path)
    assert fit.chi2 == pytest.approx(0, abs=1e-8)
    wanted = pytest.approx(list(dosed(0.7).values()), rel=1e-5)
    assert list(odesmith.simulate_petab(path, params=fit).to_pandas()["simulation"]) == wanted
    fit.save(tmp_path / "parameter.tsv")
    assert list(odesmith.simulate_petab(path).values) == wanted
