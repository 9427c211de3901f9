"""What the driver and the methods promise, on problems with closed forms."""

import math

import pytest
from harness import DATA, odesmith

ADAPTIVE = [
    "auto",
    "tsit5",
    "vern7",
    "vern9",
    "gbs",
    "taylor",
    "adams",
    "bdf",
    "lsoda",
    "rodas",
    "radau",
]
STIFF = ["auto", "bdf", "lsoda", "rodas", "radau"]


@pytest.fixture
def simulate(write):
    return lambda text, *options, **how: odesmith("simulate", write("m.ode", text), *options, **how)


# A poor guess can put Radau's Jacobian far up a diode's exponential.
@pytest.mark.parametrize("rtol", [2e-4, 1.5e-4, 1e-4, 9e-5, 7e-5])
def test_radau_gets_through_the_ring_modulator_at_loose_tolerances(rtol):
    model = DATA / "problems" / "ring_modulator.ode"
    run = odesmith("simulate", model, "--no-verify", "--method", "radau", "--rtol", rtol)
    assert max(map(abs, run.column("U3"))) < 1


def test_euler_doubles(simulate):
    run = simulate("y' = y\ny(0) = 1\n", "--to", 4, "--method", "euler", "--step", 1)
    assert run.column("y") == [1, 2, 4, 8, 16]
    assert "off by" in run.stderr


@pytest.mark.parametrize(("method", "low", "high"), [("bdf", 4, 6), ("adams", 8, 20)])
def test_a_multistep_method_shows_its_highest_order(simulate, method, low, high):
    def work_and_error(rtol):
        options = ["--at", "0,20", "--no-verify", "--json", "--rtol", rtol, "--method", method]
        result = simulate("x' = y\ny' = -x\nx(0) = 0\ny(0) = 1\n", *options).json
        x, y = (result["columns"][name][-1] for name in "xy")
        return result["statistics"]["steps"], math.hypot(x - math.sin(20), y - math.cos(20))

    (few, large), (many, small) = work_and_error(1e-6), work_and_error(1e-12)
    assert low < math.log(large / small) / math.log(many / few) < high


@pytest.mark.parametrize("method", STIFF)
def test_a_stiff_solution_is_right_between_the_steps(simulate, method):
    model = "y' = -1e6*(y - sin(t)) + cos(t)\ny(0) = 0\n"
    run = simulate(model, "--to", 10, "--points", 1001, "--no-verify", "--method", method)
    assert max(abs(row["y"] - math.sin(row["t"])) for row in run.rows) < 2e-5


@pytest.mark.parametrize("method", ADAPTIVE)
def test_backwards_and_forwards_from_the_start(simulate, method):
    run = simulate("y' = -2*t*y^2\ny(0) = 1\n", "--from", -3, "--to", 2, "--method", method)
    assert run.column("y") == pytest.approx([1 / (1 + t * t) for t in run.column("t")], abs=1e-6)
    assert (run.rows[0]["t"], run.rows[-1]["t"]) == (-3, 2)


@pytest.mark.parametrize("method", ADAPTIVE)
def test_a_double_crossing_within_one_step_is_found(simulate, method):
    model = "x' = 1\nn' = 0\nwhen (x - 5)^2 < 1e-6 then n = x\nx(0) = 0\nn(0) = 0\n"
    assert simulate(model, "--at", 100, "--method", method).column("n") == pytest.approx([4.999])


@pytest.mark.parametrize("method", ADAPTIVE)
def test_a_narrow_pulse_is_not_stepped_over(simulate, method):
    run = simulate("y' = exp(-((t - 61.3)/1e-3)^2)\ny(0) = 0\n", "--at", 100, "--method", method)
    assert run.column("y") == pytest.approx([1e-3 * math.sqrt(math.pi)], rel=1e-5)


@pytest.mark.parametrize(("method", "stiff"), [("auto", {"rodas", "radau"}), ("lsoda", {"bdf"})])
def test_the_method_follows_the_stiffness_both_ways(method, stiff):
    model = DATA / "problems" / "vanderpol.ode"
    options = ("--json", "--no-verify", "--method", method)
    statistics = odesmith("simulate", model, *options).json["statistics"]
    methods = [statistics["method"], *(switch["to"] for switch in statistics["switches"])]
    assert "stiff calm stiff" in " ".join("stiff" if one in stiff else "calm" for one in methods)
    assert statistics["steps"] < 3000


@pytest.mark.parametrize(
    "slow",
    [
        *(
            f"b' = a - b\na(0) = 1 {{nominal = 1e{size}}}\nb(0) = 1"
            for size in (8, 10, 12, 30, 100)
        ),
        "b' = a - d\nd' = -d/100\na(0) = 1\nd(0) = 1\nb(0) = 0",
    ],
)
def test_stiffness_is_seen_beside_tolerances_of_very_different_size(simulate, slow):
    model = f"c' = -1e5*(c - cos(t/100))\nc(0) = 1\na' = -a/100\n{slow}\n"
    statistics = simulate(model, "--at", 20, "--no-verify", "--json").json["statistics"]
    assert statistics["steps"] < 500  # An explicit method needs 400,000.


def test_tape_and_machine_code_print_the_same_bytes():
    for name in ("hires", "kepler", "bouncing_ball", "akzo_nobel"):
        model = DATA / "problems" / f"{name}.ode"
        assert (
            odesmith("simulate", model).stdout == odesmith("simulate", model, "--repeat", 1).stdout
        )


def test_times_print_as_their_short_decimals(simulate):
    run = simulate("y' = 1\ny(0) = 0\n", "--from", -0.3, "--to", 0.8, "--every", 0.1)
    assert run.column("t") == [k / 10 for k in range(-3, 9)]


def test_a_tank_that_runs_dry_at_a_tight_tolerance(write):
    model = write("m.ode", "h' = -sqrt(h)\nh(0) = 1")
    result = odesmith("simulate", model, "--at", "1,3", "--rtol", 1e-12, "--json").json
    assert result["columns"]["h"] == pytest.approx([0.25, 0], abs=1e-11)
    assert result["statistics"]["steps"] < 20_000
