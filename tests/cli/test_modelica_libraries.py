"""Modelica libraries in folders, and a sample of the Standard Library."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PROGRAM, ROOT, odesmith, shared

FILES = {
    "one/Tanks 1.2/package.mo": "package Tanks constant Real k = 2; end Tanks;",
    "one/Tanks 1.2/Broken.mo": "within Tanks; this is no Modelica",
    "one/Tanks 1.2/Faulty.mo": "within Tanks;\nmodel Faulty\n  Real x = lost;\nend Faulty;",
    "one/Tanks 1.2/Examples/package.mo": "within Tanks; package Examples end Examples;",
    "one/Tanks 1.2/Examples/Fill.mo": (
        "within Tanks.Examples; model Fill Pumps.Pump pump; Real h = k * pump.q; end Fill;"
    ),
    "one/Tanks 1.2/Examples/Leak.mo": "within Tanks.Examples; model Leak Faulty f; end Leak;",
    "two/Pumps.mo": "package Pumps model Pump Real q = 3 * time; end Pump; end Pumps;",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("MODELICAPATH", f"{tmp_path / 'none'}:{tmp_path / 'two'}")
    return tmp_path


@pytest.mark.parametrize(
    "arguments",
    [
        ["one", "--model", "Tanks.Examples.Fill"],
        ["one/Tanks 1.2", "--model", "Tanks.Examples.Fill"],
        ["one/Tanks 1.2/", "--model", "Examples.Fill"],
        ["one/Tanks 1.2/Examples", "--model", "Fill"],
        ["one/Tanks 1.2/package.mo", "--model", "Tanks.Examples.Fill"],
        ["one/Tanks 1.2/Examples/Fill.mo"],
    ],
)
def test_any_path_leads_to_the_model(folder, arguments):
    assert odesmith("simulate", *arguments, "--at", 1, cwd=folder).column("h") == [6]


def test_a_file_finds_its_package_from_within(folder):
    run = odesmith("simulate", "Fill.mo", "--at", 1, cwd=folder / "one/Tanks 1.2/Examples")
    assert run.column("h") == [6]


def test_an_error_names_the_file_of_the_library(folder):
    run = odesmith("simulate", "one", "--model", "Tanks.Examples.Leak", cwd=folder, status=2)
    assert "Faulty.mo:3:12" in run.stderr


def test_a_misspelt_model_gets_a_suggestion(folder):
    run = odesmith("simulate", "one", "--model", "Tanks.Examples.Fil", cwd=folder, status=2)
    assert "did you mean 'Fill'" in run.stderr


@pytest.fixture
def library(monkeypatch):
    path = Path(os.environ.get("MODELICAPATH", ROOT / "build" / "msl" / "lib" / "omlibrary"))
    if not path.is_dir():
        pytest.skip("the Modelica Standard Library is not installed")
    monkeypatch.setenv("MODELICAPATH", str(path))
    return path


@pytest.mark.heavy
@pytest.mark.parametrize(
    "example",
    [
        "BooleanNetwork1",
        "BusUsage",
        "FilterWithRiseTime",
        "AutomaticSeed",
        "CharacteristicThyristors",
        "SchmittTrigger",
        "ControlledSwitchWithArc",
        "InductorWithHysteresis",
        "ForceStrokeBehaviour",
        "CoupledClutches",
        "Translational.Examples.HeatLosses",
        "PumpDropOut",
    ],
)
def test_an_example_gives_the_published_result(library, example):
    references = shared("msl")
    command = [sys.executable, references / "check.py", PROGRAM, library, references]
    report = subprocess.run([*command, "--only", example], capture_output=True, text=True).stdout
    assert "1 of 1 right" in report, report


TABLE = "[0, 0; 1, 1; 2, 4; 4, 0]"
TYPES = "Modelica.Blocks.Types"


# The slopes at 1 and 2 are 1.5 and 0 by Fritsch and Butland, 2 and 0 by Steffen, and both 11/7
# by Akima.
@pytest.mark.parametrize(
    ("options", "time", "value"),
    [
        ("", 1.5, 2.5),
        ("", 5, -2),
        (f", extrapolation = {TYPES}.Extrapolation.HoldLastPoint", 5, 0),
        (f", extrapolation = {TYPES}.Extrapolation.Periodic", 9.5, 2.5),
        (", startTime = 1", 2.5, 2.5),
        (f", smoothness = {TYPES}.Smoothness.ConstantSegments", 1.5, 1),
        (f", smoothness = {TYPES}.Smoothness.MonotoneContinuousDerivative1", 1.5, 2.5 + 1.5 / 8),
        (f", smoothness = {TYPES}.Smoothness.MonotoneContinuousDerivative2", 1.5, 2.5 + 2 / 8),
        (f", smoothness = {TYPES}.Smoothness.ContinuousDerivative", 1.5, 2.5),
    ],
)
def test_a_time_table(library, write, options, time, value):
    block = f"Modelica.Blocks.Sources.CombiTimeTable b(table = {TABLE}{options});"
    run = odesmith("simulate", write("M.mo", f"model M {block} end M;"), "--at", time)
    assert run.column("b.y[1]") == pytest.approx([value])


def test_a_table_of_two_inputs_in_a_file(library, write):
    file = write("t.txt", "#1\ndouble z(3,3) # u1 * u2\n0 1 3\n1 1 3\n2, 2, 6\n")
    block = (
        "Modelica.Blocks.Tables.CombiTable2D b(tableOnFile = true, fileName ="
        f' "{file}", tableName = "z");'
    )
    model = write("M.mo", f"model M {block} equation b.u1 = 1.5; b.u2 = 2 * time; end M;")
    assert odesmith("simulate", model, "--at", 1).column("b.y") == pytest.approx([3])


def test_strings_and_both_packages_of_units(library, write):
    body = (
        "import Modelica.Utilities.Strings;"
        ' Modelica.Units.SI.Length a = Strings.scanReal(" -2.5e1 m"); Modelica.SIunits.Length b ='
        ' Strings.find(Strings.substring("odesmith", 3, 8), "mi");'
    )
    run = odesmith("simulate", write("M.mo", f"model M {body} end M;"), "--at", 0)
    assert run.rows == [{"t": 0, "a": -25, "b": 3}]
