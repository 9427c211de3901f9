"""Units, nominal values and the `check` command."""

from math import exp

import pytest
from harness import DATA, EXAMPLES, ROOT, odesmith


def check(path, *options):
    return odesmith("check", path, "--json", *options).json


def by_name(result):
    return {row["name"]: row for row in result["states"] + result["derived"]}


def test_no_correct_model_gets_a_unit_warning():
    folders = [DATA / "modelica", DATA / "problems", EXAMPLES, ROOT.parent / "shared" / "fits"]
    files = [f for folder in folders for f in folder.rglob("*") if f.suffix in (".mo", ".ode")]
    assert len(files) > 30
    for file in files:
        assert "unit" not in " ".join(check(file, "--to", 1e-9)["warnings"]), file


DECAY = "time from 0 to 1 [{}]\nx' = -k * x\nx(0) = 1 [mol]\nk = 1 [{}]\n"
PAIR = "time from 0 to 1\nx' = 0\nx(0) = 1 [{}]\nv = x [{}]\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (DECAY.format("s", "m"), ["line 2", "mol/s", "mol.m"]),
        (PAIR.format("cells", "mice"), ["line 4", "cells", "mice"]),
        (PAIR.format("m", "1") + "w = exp(x)\n", ["line 5", "argument is in m"]),
        (PAIR.format("m", "m") + "p = 1 [s]\nwhen x > p then stop\n", ["line 6", "compared"]),
        (PAIR.format("m/(", "m"), ["cannot be read"]),
    ],
)
def test_a_mismatch_shows_both_units_and_the_line(write, text, words):
    file = write("m.ode", text)
    warnings = " ".join(check(file)["warnings"])
    assert all(word in warnings for word in words), warnings
    assert words[0] in odesmith("simulate", file, "--strict", status=3).stderr


@pytest.mark.parametrize(
    "pair",
    [
        ("mM", "mol/m3"),
        ("N.m", "J"),
        ("kg*m^2/s^3", "W"),
        ("V/A", "Ω"),
        ("mL", "cm³"),
        ("µg/mL", "mg/L"),
        ("J/kg.K", "J/(kg.K)"),
        ("hours", "h"),
        ("1/s", "s-1"),
        ("kPa.m2", "kN"),
    ],
)
def test_spellings_of_one_unit_agree(write, pair):
    assert check(write("m.ode", PAIR.format(*pair)))["warnings"] == []


def test_what_has_no_unit_takes_the_one_that_fits(write):
    text = """time from 0 to 1 [s]
    T' = 0.1 * (Tb - T) + q
    T(0) = 20 [degC]
    Tb = 37 [degC]
    q = 1
    gap = Tb - T
    flow = G * (Tb - T) [W]
    G = 2 [W/K]
    """
    result = check(write("m.ode", text))
    assert result["warnings"] == []
    assert by_name(result)["gap"]["unit"] == "K"


def test_modelica_units_are_checked(write):
    text = """model M
      import Modelica.Units.SI;
      SI.Length x(start = 0, fixed = true);
      parameter SI.Acceleration a = 1;
    equation
      der(x) = a;
    end M;"""
    (warning,) = check(write("M.mo", text))["warnings"]
    assert "line 6" in warning and "m/s," in warning and "m/s2" in warning


def test_units_reach_plots_and_tables(tmp_path):
    model = DATA / "modelica" / "SIunits.mo"
    odesmith("simulate", model, "--plot", tmp_path / "p.svg")
    assert "ca_con [mol/m3]" in (tmp_path / "p.svg").read_text()
    assert "mol/m3" in odesmith("check", model).stdout


def test_an_amount_in_a_volume_scales_a_concentration():
    rows = by_name(check(DATA / "modelica" / "SIunits.mo", "--rtol", 1e-4))
    assert rows["ca"]["scale_from"] == "nominal"
    assert rows["ca"]["atol"] == pytest.approx(1e-21 * 1e-4 / 100, rel=1e-6, abs=0)
    assert rows["ca_con"]["scale"] == pytest.approx(1e-4)
    assert rows["ca_con"]["scale_from"].startswith("propagated")
    assert rows["ca_con"].keys() == rows["ca"].keys()


def test_a_nominal_reaches_a_state_backwards_and_follows_parameters(write):
    text = "n' = -n\nn(0) = 3e-21\nV = 1e-17\nc = n / V {nominal = 1e-4}\n"
    (state,) = check(write("m.ode", text), "--set", "V=2e-17")["states"]
    assert state["scale"] == pytest.approx(2e-21, rel=1e-6, abs=0)
    assert state["scale_from"] == "propagated from c"


def test_a_nominal_passes_through_connections():
    for state in check(DATA / "modelica" / "CalciumComponents.mo")["states"]:
        assert state["scale_from"].startswith("propagated")
        assert 1e-21 * 0.99 <= state["scale"] <= 4.01e-21


def test_without_a_nominal_the_run_gives_the_scale(write):
    (state,) = check(write("m.ode", "time from 0 to 2\nx' = 1e-9\nx(0) = 0"))["states"]
    assert (state["scale"], state["scale_from"]) == (pytest.approx(2e-9, rel=1e-6, abs=0), "run")


def test_a_nominal_far_too_large_gets_a_warning_and_does_no_harm(write):
    file = write("m.ode", "x' = -5 * x\nx(0) = 1e-21 {nominal = 1}")
    run = odesmith("simulate", file, "--at", 1)
    assert "far too large" in run.stderr
    assert run.rows[0]["x"] == pytest.approx(1e-21 * exp(-5), rel=1e-4, abs=0)
