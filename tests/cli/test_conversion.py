"""Units of one dimension are converted, or the model is refused. The values are closed forms."""

import json
import math
import random

import pytest
from harness import DATA, odesmith

E = math.exp
HOURS = "time from 0 to 1 [h]; "
DECAY = HOURS + "y(0) = 100 [mg]; k = 0.02 [1/min]; "
PAIR = HOURS + "y(0) = 0 [mg]; a = 2 [g]; b = 500 [mg]; k = 1 [1/h]; "

# The model, with "; " between its lines, and y at t = 1.
CONVERTED = {
    "a rate": (DECAY + "y' = -k*y", 100 * E(-1.2)),
    "beside a number": (DECAY + "y' = -0.5*k*y", 100 * E(-0.6)),
    "beside a name with no unit": (DECAY + "y' = -F*k*y; F = 0.5", 100 * E(-0.6)),
    "through a name with no unit": (DECAY + "y' = -r*y; r = log(2)*k", 100 * 2**-1.2),
    "in a definition": (DECAY + "y' = -r*y; r = k [1/d]", 100 * E(-1.2)),
    "in a function": (DECAY + "y' = -loss(y); loss(x) = k*x", 100 * E(-1.2)),
    "in a branch": (DECAY + "y' = if t < half then -k*y else 0; half = 30 [min]", 100 * E(-0.6)),
    "each term alone": (DECAY + "y' = -k*y - 0.3*y", 100 * E(-1.5)),
    "a state with no unit": (HOURS + "y' = -k*y; y(0) = 1; k = 0.02 [1/min]", E(-1.2)),
    "a flow into no unit": (HOURS + "y' = q; y(0) = 0; q = 2 [L/min]", 120),
    "a sum": (PAIR + "y' = k*(a + b)", 2500),
    "a sum under a number": (PAIR + "y' = 0.1*(a - y)", 2000 * (1 - E(-0.1))),
    "a ratio under a name": (PAIR + "y' = mu*b*b/(a + b); mu = 2", 200),
    "a ratio beside 1": (PAIR + "y' = k*b/(1 + b/a)", 400),
    "a hill term": (PAIR + "y' = k*b*b^n/(a^n + b^n); n = 2", 500 / 17),
    "two logarithms": (PAIR + "y' = k*b*(log(a) - log(b))", 500 * math.log(4)),
    "a minimum": (PAIR + "y' = k*min(a, b)", 500),
    "other words": (HOURS + "y' = v; y(0) = 0 [mM]; v = 2 [umol/(L.min)]", 0.12),
    "a share of the whole": (PAIR + "y' = k*b*(1 - f); f = 20 [%]", 400),
    "a share of 100": (HOURS + "y = 100 - f [%]; f = 20 + 0*t [%]", 80),
    "degrees": (HOURS + "y = sin(a*t); a = 30 [deg/h]", 0.5),
    "a swing in degrees": (
        "time from 0 to 1 [s]; y'' = -g*sin(y); y(0) = 0.01 [deg]; y'(0) = 0; g = 4 [1/s2]",
        0.01 * math.cos(2),
    ),
    "radians to degrees": (HOURS + "y' = 0.5*w; y(0) = 0 [deg]; w = 1 [rad/h]", 90 / math.pi),
    "percent with a missing 1": (HOURS + "y' = r*y; y(0) = 1; r = 5 [%]", E(0.05)),
    "percent by hand": (HOURS + "y' = r/100*y; y(0) = 1; r = 5 [%]", E(0.05)),
    "turns": ("time from 0 to 1 [s]; y = sin(n*t); n = 5 [rpm]", 0.5),
    "an event": (PAIR + "y' = 0; when t > 0.5 then y = y + a", 2000),
    "a schedule": (PAIR + "y' = 0; every p then y = y + b; p = 25 [min]", 1500),
    "a start value": (HOURS + "y' = 0; y(0) = a [mg]; a = 2 [g]", 2000),
    "a speed at the start": ("time from 0 to 1 [s]; y'' = 0; y(0) = 0 [m]; y'(0) = 36 [km/h]", 10),
    "an implicit equation": (DECAY + "y' + k*y = 0", 100 * E(-1.2)),
    "a constraint": (PAIR.replace("= 0 [mg]", "= 1 [mg]") + "0 = y - a", 2000),
    "a unit on the rate": (HOURS + "y' = 2 [mg/min]; y(0) = 0 [mg]", 120),
    "time from the rates": ("y' = -k*(y - a); y(0) = 0 [mg]; a = 1 [g]; k = 1 [1/d]", 632.120559),
    # These keep the result that their numbers give.
    "by hand": (DECAY + "y' = -60*k*y", 100 * E(-1.2)),
    "by hand, beside a number": (DECAY + "y' = -log(2)*k*y*60", 100 * 2**-1.2),
    "by hand, through a name": (DECAY + "y' = -r*y; r = 60*k", 100 * E(-1.2)),
    "by a named factor": (DECAY + "y' = -conv*k*y; conv = 60", 100 * E(-1.2)),
    "by hand in one term": (DECAY + "y' = -60*k*y - k*y", 100 * E(-2.4)),
    "by hand in a sum": (PAIR + "y' = k*(1000*a + b)", 2500),
    "degrees by hand": (HOURS + "y = sin(a*t*pi/180); a = 30 [deg/h]", 0.5),
    "a year of 365 days": ("time from 0 to 1 [d]; y' = r*y/365; y(0) = 1; r = 365 [1/yr]", E(1)),
    "time from a factor by hand": ("y' = -k*y/60; y(0) = 1 [mg]; k = 60 [1/h]", E(-1)),
    "a missing 1": (HOURS + "y' = -y; y(0) = 1 [mg]", E(-1)),
    "a difference in degC": (
        HOURS + "y' = h*(a - y)/C; y(0) = 0 [degC]; a = 10 [degC]; h = 1 [W/K]; C = 3.6 [kJ/K]",
        10 * (1 - E(-1)),
    ),
    "kelvins by hand": (
        HOURS + "y = t*R*(T + 273.15); R = 2 [J/K]; T = 26.85 [degC]",
        600,
    ),
}

REFUSED = {
    "a number that may be either": (PAIR + "y' = 0.1*a", "depends on which"),
    "a number beside percent": (HOURS + "y' = 0.3*f; y(0) = 0 [mm]; f = 5 [%]", "as a fraction"),
    "a swing with a bare number": (
        HOURS + "y'' = -9.81*sin(y); y(0) = 1 [deg]; y'(0) = 0",
        "radians",
    ),
    "a dose by weight": (PAIR + "y' = k*5*w; w = 70 [kg]", "mg/kg"),
    "a number beside two units": (PAIR + "y' = 0; when a + b > 5 then stop", "different units"),
    "half a conversion": (DECAY + "y' = -60*k*a; a = 1 [g]", "only in part"),
    "a rough conversion": (
        "time from 0 to 1 [d]; y' = r*y/30; y(0) = 1; r = 1 [1/month]",
        "roughly",
    ),
    "turns twice": ("time from 0 to 1 [s]; y = sin(2*pi*n*t); n = 5 [rpm]", "only in part"),
    "two units of time": ("y' = -a*y - b*y; y(0) = 1; a = 1 [1/h]; b = 1 [1/s]", "time from 0"),
    "a gas law in degC": (HOURS + "y = t*R*T; R = 2 [J/K]; T = 20 [degC]", "273.15"),
    "radiation in degC": (HOURS + "y' = -1e-9*y^4; y(0) = 20 [degC]", "273.15"),
    "degC beside K": (HOURS + "y' = a - y; y(0) = 20 [degC]; a = 300 [K]", "273.15"),
}


def simulate(write, text, *more, status=0):
    model = write("m.ode", text.replace("; ", "\n") + "\n")
    return odesmith("simulate", model, *more, "--at", 1, status=status)


@pytest.mark.parametrize("name", CONVERTED)
def test_converted(write, name):
    text, value = CONVERTED[name]
    run = simulate(write, text)
    assert run.rows[0]["y"] == pytest.approx(value, rel=1e-6)
    assert run.stderr == "" or "missing 1" in name


@pytest.mark.parametrize("name", REFUSED)
def test_refused(write, name):
    text, words = REFUSED[name]
    message = simulate(write, text, status=2).stderr
    assert words in message and "m.ode:" in message


SIZES = {
    "mass": {"mg": 1e-6, "g": 1e-3, "kg": 1, "ug": 1e-9},
    "time": {"s": 1, "min": 60, "h": 3600, "d": 86400},
    "volume": {"mL": 1e-6, "L": 1e-3, "m3": 1},
}


@pytest.mark.parametrize("seed", range(25))
def test_no_choice_of_units_changes_the_answer(write, seed):
    dice = random.Random(seed)

    def quantity(value, above, below=None):
        unit, size = dice.choice(list(SIZES[above].items()))
        if below:
            other, divisor = dice.choice(list(SIZES[below].items()))
            unit, size = f"{unit}/{other}", size / divisor
        return f"{value / size!r} [{unit}]"

    text = f"""time from 0 to 1 [h]
    A' = q*(1 - 0.25*c/(K + c)) - log(2)/half*A - CL*c
    c = A/V
    y = A [mg]
    A(0) = {quantity(1e-4, "mass")}
    q = {quantity(1e-8, "mass", "time")}
    K = {quantity(1e9, "mass", "volume")}
    half = {quantity(7200, "time")}
    CL = {quantity(1e-6, "volume", "time")}
    V = {quantity(0.01, "volume")}"""
    rate = math.log(2) / 7200 + 1e-4
    known = 1e6 * (1e-8 / rate + (1e-4 - 1e-8 / rate) * E(-3600 * rate))
    run = simulate(write, text)
    assert (run.rows[0]["y"], run.stderr) == (pytest.approx(known, rel=1e-6), "")


@pytest.mark.parametrize(
    ("action", "heading", "value"),
    [
        ("y + AMT", "AMT", 2),
        ("y + AMT", "AMT [ug]", 0.002),
        ("y + 0.5*AMT", "AMT [g]", 1000),
        ("y + 1000*AMT", "AMT [g]", 2000),
        ("y + w*AMT", "AMT [g/kg]", 140_000),
        ("y + w*AMT", "AMT", 140),
        ("y + 180*AMT", "AMT [mmol]", 360),
    ],
)
def test_a_dose_takes_the_unit_that_its_event_needs(write, action, heading, value):
    text = HOURS + f"y' = 0; y(0) = 0 [mg]; w = 70 [kg]; on AMT then y = {action}"
    run = simulate(write, text, write("d.csv", f"t,{heading}\n0,2\n"))
    assert run.rows[0]["y"] == pytest.approx(value)


def test_a_dose_of_another_dimension_is_refused(write):
    text = HOURS + "y' = 0; y(0) = 0 [mg]; on AMT then y = y + AMT"
    data = write("d.csv", "t,AMT [mmol]\n0,2\n")
    assert "cannot convert" in simulate(write, text, data, status=2).stderr


@pytest.mark.parametrize(
    ("unit", "header", "sd"),
    [("[mg]", "y [g],y_sd", 0.5), ("[mg]", "y [g],y_sd [mg]", 500), ("", "y [g],y_sd [mg]", 500)],
)
def test_a_deviation_follows_its_measurement(write, unit, header, sd):
    model = write("m.ode", f"y = a + 0*t {unit}\na = 1 {unit}\n")
    data = write("d.csv", f"t,{header}\n0,2,{sd}\n")
    found = odesmith("fit", model, data, "--estimate", "a", "--json").json["parameters"]["a"]
    assert found["stderr"] / found["value"] == pytest.approx(0.25)


UNITS = DATA / "faults" / "units"


def test_a_fit_file_from_before_units_opens():
    run = odesmith(
        "simulate", "table-in-minutes.ode", "--params", "without-units.json", "--at", 1, cwd=UNITS
    )
    assert run.rows[0]["C"] == pytest.approx(10 * E(-0.20003462956802856), rel=1e-6)


def test_a_fit_file_records_its_units(write, tmp_path):
    file = tmp_path / "fit.json"
    options = ["--estimate", "k", "--set", "C.0=10", "-o", file]
    odesmith("fit", "table-in-minutes.ode", "table-in-minutes.csv", *options, cwd=UNITS)
    stored = json.loads(file.read_text())
    assert (stored["units"], stored["time_unit"]) == ({"C(0)": "mg/L", "k": "1/h"}, "h")
    other = "time from 0 to 1 [d]; C' = -k*C; C(0) = 1 [g/L]; k = 1"
    assert "lacks a unit" in simulate(write, other, "--params", file, status=2).stderr
    row = simulate(write, other + " [1/d]", "--params", file).rows[0]
    assert row["C"] == pytest.approx(0.01 * E(-24 * stored["parameters"]["k"]["value"]), rel=1e-6)


def test_modelica_is_only_checked(write):
    text = """model M
      Real y(unit = "mg", start = 1, fixed = true);
      parameter Real k(unit = "1/min") = 2;
      Real z(unit = "g");
    equation
      der(y) = -k * y;
      z = y;
    end M;"""
    run = odesmith("simulate", write("M.mo", text), "--at", 1)
    assert run.rows[0]["z"] == pytest.approx(E(-2), rel=1e-6)
    assert "factor of 1000" in run.stderr


def test_a_count_that_equals_a_conversion_factor_is_not_taken_for_one(write):
    def model(name, unit=""):
        return f"y' = 0; y(0) = L / {name} [m]; L = 50 [cm]; {name} = 100 {unit}"

    assert "'n' has no unit" in simulate(write, model("n"), status=2).stderr
    assert simulate(write, model("n", "[1]")).rows[0]["y"] == pytest.approx(0.005)
    assert simulate(write, model("cm_per_m")).rows[0]["y"] == pytest.approx(0.5)
