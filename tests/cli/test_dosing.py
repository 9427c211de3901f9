"""Dose records, columns and groups, against closed forms."""

import csv
import math
import random

import pytest
from cases import check_case, load_cases
from harness import DATA, odesmith, shared

RECORDS = DATA / "faults" / "records"
BOLUS = "A' = -k * A\nA(0) = 0\nk = 0.1\n"
DOSED = BOLUS + "dose into A\n"


def table(text):
    return list(csv.DictReader(text.splitlines()))


def amounts(write, model, rows, times, *options, column="A"):
    at = ",".join(map(str, times))
    run = odesmith("simulate", write("m.ode", model), write("d.csv", rows), "--at", at, *options)
    return [float(row[column]) for row in table(run.stdout)]


def refusal(write, model, rows, *options):
    files = write("m.ode", model), write("d.csv", rows)
    return odesmith("simulate", *files, "--at", 30, *options, status=2).stderr


@pytest.mark.parametrize("case", load_cases(RECORDS), ids=lambda case: case["name"])
def test_faults(case):
    check_case(RECORDS, case)


@pytest.mark.parametrize(("name", "cases"), [("records", 29), ("varying-weight", 1)])
def test_nonmem_cases_agree_with_the_closed_forms(name, cases, tmp_path):
    folder = shared("dosing")
    files = folder / f"{name}.ode", folder / f"{name}.csv"
    odesmith("fit", *files, "--group", "ID", "--evaluate", "--rows", tmp_path / "rows.csv")
    rows = table((tmp_path / "rows.csv").read_text())
    assert len(rows) == sum(row["EVID"] == "0" for row in table(files[1].read_text()))
    assert len({row["experiment"] for row in rows}) == cases
    for label in {row["experiment"] for row in rows}:
        own = [row for row in rows if row["experiment"] == label]
        size = max(float(row["observed"]) for row in own)
        assert max(abs(float(row["residual"])) for row in own) < 1e-6 * size, label


def closed_form(records, t, k=0.1, lag=0.0, fraction=1.0, duration=3.0):
    """The amount in one compartment. A record is its time, AMT, RATE, II, ADDL and SS."""
    doses = []
    for time, amount, rate, interval, more, steady in (one for one in records if one[0] <= t):
        doses = [] if steady == 1 else doses
        first = -int(400 / interval) if steady else 0
        doses += [(time + j * interval + lag, amount, rate) for j in range(first, more + 1)]
    total = 0.0
    for start, amount, rate in (one for one in doses if one[0] <= t):
        if rate == 0:
            total += fraction * amount * math.exp(-k * (t - start))
            continue
        length = fraction * amount / rate if rate > 0 else duration
        run = min(t - start, length)
        total -= (
            fraction * amount / length / k * math.expm1(-k * run) * math.exp(-k * (t - start - run))
        )
    return total


def random_records(draw):
    times = sorted(draw.sample(range(40), 3))
    return [
        (
            t,
            draw.uniform(10, 100),
            draw.choice([0, -2, draw.uniform(3, 30)]),
            draw.uniform(4, 12),
            draw.randrange(4),
            draw.choice([0, 0, 1, 2]),
        )
        for t in times
    ]


def as_table(records):
    return "time,amt,rate,ii,addl,ss\n" + "".join(",".join(map(str, one)) + "\n" for one in records)


ATTRIBUTES = BOLUS + "dose into A {lag = lag, fraction = fraction, duration = duration}\n"
ATTRIBUTES += "lag = 1\nfraction = 1\nduration = 3"


@pytest.mark.parametrize("seed", range(12))
def test_random_records_and_their_derivatives(write, seed):
    draw = random.Random(seed)
    records = random_records(draw)
    values = {
        "k": 0.1,
        "lag": draw.uniform(0.1, 15),
        "fraction": draw.uniform(0.3, 1),
        "duration": draw.uniform(1, 20),
    }
    times = sorted(draw.uniform(0, 70) for _ in range(12))
    options = ["--set", ",".join(f"{name}={value}" for name, value in values.items())]
    options += ["--at", ",".join(map(str, times)), "--sensitivity", ",".join(values)]
    run = odesmith(
        "simulate", write("m.ode", ATTRIBUTES), write("d.csv", as_table(records)), *options
    )
    expected = [closed_form(records, t, **values) for t in times]
    assert run.column("t") == times
    assert run.column("A") == pytest.approx(expected, abs=1e-6 * max(expected))
    for name, value in values.items():
        ends = [values | {name: value * (1 + h)} for h in (1e-6, -1e-6)]
        slopes = [
            (closed_form(records, t, **ends[0]) - closed_form(records, t, **ends[1]))
            / (2e-6 * value)
            for t in times
        ]
        assert run.column(f"dA/d{name}") == pytest.approx(slopes, abs=1e-5 * max(expected) / value)


def test_a_steady_state_that_is_not_linear(write):
    model = "A' = -10 * A / (20 + A)\nA(0) = 0\ndose into A"
    steady = amounts(write, model, "t,AMT,II,SS\n0,80,12,1\n", [5])
    assert steady == pytest.approx(amounts(write, model, "t,AMT,II,ADDL\n0,80,12,300\n", [3605]))


def test_what_only_grows_has_no_steady_state(write):
    files = (
        write("m.ode", DOSED + "AUC' = A\nAUC(0) = 0"),
        write("d.csv", "t,AMT,II,SS\n0,1,12,1\n"),
    )
    assert "'AUC' still changes" in odesmith("simulate", *files, "--at", 1, status=3).stderr


def test_sweeps_and_plots_follow_the_records(write, tmp_path):
    records = [(2, 100, 10, 12, 2, 1)]
    files = write("m.ode", DOSED), write("d.csv", as_table(records))
    run = odesmith("sweep", *files, "--vary", "k=0.1:0.3:40", "--at", 30)
    assert run.column("A") == pytest.approx([closed_form(records, 30, k) for k in run.column("k")])
    odesmith("simulate", *files, "--to", 40, "--plot", tmp_path / "a.svg", "--log")
    run = odesmith("simulate", *files, "--to", 5, "--method", "rk4", "--step", 0.5)
    assert run.column("t") == sorted(run.column("t"))
    assert run.rows[-1] == pytest.approx({"t": 5, "A": closed_form(records, 5)}, rel=1e-5)


def test_units_of_records_are_converted(write):
    model = "time from 0 to 9 [h]\nA' = -k * A\nA(0) = 0 [mg]\nk = 0.1 [1/h]\n"
    model += "dose into A {lag = wait}\nwait = 30 [min]"
    rows = "t [d],AMT [g],RATE [mg/min],II [d],ADDL\n0,0.1,0.5,0.5,1\n"
    assert amounts(write, model, rows, [14]) == pytest.approx(
        [closed_form([(0, 100, 30, 12, 1, 0)], 14, lag=0.5)]
    )


def test_a_column_holds_until_it_changes_and_may_start_a_state(write):
    model = "column W\nA' = rate\nA(0) = W\nrate = 2 * W"
    rows = "t,W\n0,1\n2,\n3,5\n"
    assert amounts(write, model, rows, [2, 10]) == pytest.approx([5, 77])
    assert amounts(write, model, rows, [10], "--set", "W=2") == pytest.approx([42])
    ahead = model.replace("column W", "column W {interpolate = next}")
    assert amounts(write, ahead, rows, [2, 10]) == pytest.approx([21, 101])
    assert "column 'W'" in odesmith("simulate", write("m.ode", model), "--at", 1, status=2).stderr


def test_a_dose_reads_its_own_row(write):
    model = "column F\nA' = 0\nA(0) = 0\nhalf = F / 2\ndose into A {fraction = half, lag = 2}"
    assert amounts(write, model, "t,AMT,F\n0,100,1\n0,10,0.2\n1,0,7\n", [3]) == pytest.approx([51])


def test_two_statements_may_share_a_row(write):
    model = BOLUS + "dose into A {fraction = 0.25}\ndose into A {fraction = 0.75, lag = 2}"
    records = [(0, 100, 0, 12, 0, 1)]
    expected = closed_form(records, 5, fraction=0.25) + closed_form(
        records, 5, fraction=0.75, lag=2
    )
    assert amounts(write, model, as_table(records), [5]) == pytest.approx([expected])


def test_a_group_of_two_columns_takes_values_by_one(write):
    rows = "ID,OCC,t,AMT\n1,a,0,1\n1,b,0,2\n2,a,0,3\n"
    found = amounts(
        write, DOSED, rows, [1], write("k.csv", "ID,k\n1,1\n2,2\n"), "--group", "ID,OCC"
    )
    assert found == pytest.approx([math.exp(-1), 2 * math.exp(-1), 3 * math.exp(-2)], rel=1e-5)


def test_the_time_may_start_again_at_a_reset(write):
    rows = "t,EVID,AMT,A\n0,1,100,\n5,0,0,60.653066\n0,4,50,\n2,0,0,40.936538\n"
    run = odesmith("fit", write("m.ode", DOSED), write("d.csv", rows), "--evaluate", "--json")
    assert run.json["rss"] < 1e-10
    assert "starts again" in run.stderr


@pytest.mark.parametrize("model", [DOSED, BOLUS + "on AMT then A = A + AMT"])
def test_evid_and_mdv_say_what_is_measured(write, model):
    rows = "t,evid,mdv,AMT,A\n0,1,0,100,7\n1,0,1,0,7\n2,2,0,0,7\n5,0,0,0,60.653066\n"
    fit = odesmith("fit", write("m.ode", model), write("d.csv", rows), "--evaluate", "--json").json
    assert (fit["measurements"], fit["rss"]) == (1, pytest.approx(0, abs=1e-10))


@pytest.mark.parametrize(
    ("model", "rows", "words"),
    [
        (BOLUS, "t,k,AMT,RATE\n0,1,100,5\n", "dose into A"),
        (BOLUS + "on AMT then A = A + AMT", "t,AMT,EVID\n0,1,1\n5,1,4\n", "dose into A"),
        (DOSED, "t,AMT,RATE\n0,100,-1\n", "RATE = -1"),
        (DOSED, "t,AMT,RATE\n0,100,-2\n", "duration"),
        (DOSED, "t,AMT,ADDL\n0,100,2\n", "II above zero"),
        (DOSED, "t,AMT,ADDL,II\n0,100,1e12,1e-9\n", "2 million"),
        (DOSED, "t,AMT,EVID\n0,100,0\n", "no dose"),
        (DOSED, "t,AMT,EVID\n0,100,1\n5,NA,1\n", "has no AMT"),
        (DOSED, "t,AMT,EVID\n0,100,7\n", "EVID = 7"),
        (DOSED, "t,AMT,CMT\n0,100,1\n1,100,2\n", "several compartments"),
        (DOSED, "t,AMT,A\n0,100,\n9,,3\n1,100,\n", "another occasion"),
        (DOSED, "t,k\n0,1\n", "AMT"),
        (DOSED + "B = A * sin(t)", "t,AMT,SS,II\n0,1,1,12\n", "follows the clock"),
        (BOLUS + "dose into A where CMT = 1", "t,AMT,CMT\n0,100,2\n", "no 'dose' statement"),
        (BOLUS + "dose into A where CMT = 1", "t,AMT\n0,100\n", "no such column"),
        (BOLUS + "dose into A {lag = A}", "t,AMT\n0,100\n", "parameters only"),
        (BOLUS + "dose into A {lag = k}\nevery 1 then k = 2", "t,AMT\n0,1\n", "an event sets"),
        (BOLUS + "dose into A {log = 1}", "t,AMT\n0,100\n", "did you mean 'lag'"),
        (BOLUS + "dose into k", "t,AMT\n0,100\n", "not a state"),
    ],
)
def test_refusals(write, model, rows, words):
    assert words in refusal(write, model, rows)


def test_a_lag_below_zero_fails(write):
    files = write("m.ode", BOLUS + "dose into A {lag = -1}"), write("d.csv", "t,AMT\n2,1\n")
    assert "lag" in odesmith("simulate", *files, "--at", 3, status=3).stderr


def test_the_new_words_are_still_names(write):
    model = (
        "dose = 1\ncolumn = 2\nrandom = 3\nmeasure = 4\nx = dose + column + random + measure + t"
    )
    assert odesmith("simulate", write("m.ode", model), "--at", 0).column("x") == [10]
