"""Tables as people save them. The model prints its input, so the output shows what was read."""

import math
import random
from datetime import datetime, timedelta

import pytest
from harness import odesmith

MODEL = "time from 0 to 30 [h]\ninput T [degC]\nreading = T\n"
TIMES = [0, 1.5, 6, 30]
VALUES = [20.5, -3.25, 1250.5, 7]
CLEAN = "t,T\n0,20.5\n1.5,-3.25\n6,1250.5\n30,7\n"
BODY = CLEAN.split("\n", 1)[1]


@pytest.fixture
def read(write):
    def read_tables(*tables, model=MODEL, at=TIMES, options=(), status=0):
        files = [write(f"data{i}.csv", table) for i, table in enumerate(tables)]
        times = ",".join(map(str, at))
        model_file = write("model.ode", model)
        return odesmith("simulate", model_file, *files, "--at", times, *options, status=status)

    return read_tables


def table(times, heading="t", values=VALUES, unit=""):
    return f"{heading},T{unit}\n" + "".join(
        f"{t},{v}\n" for t, v in zip(times, values, strict=False)
    )


SAME = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces": CLEAN.replace(",", "   "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "spaces and units": "t [h]  T [degC]\n" + BODY.replace(",", " "),
    "commas aligned with tabs": CLEAN.replace(",", ",\t"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "a title in Windows-1252": ("Müller’s oven at 20 °C\n" + CLEAN).encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "quotes": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "quoted decimal commas": 't,T\n0,"20,5"\n"1,5","-3,25"\n6,"1250,5"\n30,7\n',
    "titles": "Run 7, oven 2\nOperator:,Kim\n\n" + CLEAN,
    "many titles": "".join(f"setting {i}: on\n" for i in range(150)) + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "units row": "t,T\nh,°C\n" + BODY,
    "units row in brackets": "t,T\n[h],(degC)\n" + BODY,
    "blank rows": CLEAN.replace("\n", "\n\n,\n  \n"),
    "missing values": CLEAN + "2,NA\n3,\n4,NaN\n5,#N/A\n7\n",
    "write.csv": '"","t","T"\n"1",0,20.5\n"2",1.5,-3.25\n"3",6,1250.5\n"4",30,7\n',
    "write.table": '"t" "T"\n"1" 0 20.5\n"5" 1.5 -3.25\n"6" 6 1250.5\n"9" 30 7\n',
    "savetxt": "# t T\n" + BODY.replace(",", " "),
    "comments": "# oven\n" + CLEAN + "#31,99\n",
    "letter case": "TIME,T\n" + BODY,
    "unsorted": "t,T\n6,1250.5\n0,20.5\n30,7\n1.5,-3.25\n",
    "minus sign and no-break spaces": CLEAN.replace("-", "−").replace(",", ",\u00a0"),
    "thousands commas": CLEAN.replace("1250", '"1,250').replace("0.5\n30", '0.5"\n30'),
    "thousands points": "t;T\n0;20,5\n1,5;-3,25\n6;1.250,5\n30;7\n",
    "thousands spaces": "t;T\n0;20,5\n1,5;-3,25\n6;1\u202f250,5\n30;7\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "code fence": "```csv\n" + CLEAN + "```\n",
    "Markdown": "| t | T |\n|---|---|\n"
    + "".join(f"| {t} | {v} |\n" for t, v in zip(TIMES, VALUES, strict=True)),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_reads_as_the_clean_one(read, form):
    run = read(SAME[form])
    assert (run.column("reading"), run.stderr) == (VALUES, "")


WARNED = {
    "unknown column": (CLEAN.replace("\n", ",5\n").replace("T,5", "T,pH"), "named 'pH'"),
    "remarks": ("t,T,note\n" + BODY.replace("\n", ",a; b|c\n"), "named 'note'"),
    "line break in a cell": ("t,T,note\n" + BODY.replace("\n", ',"a\n""b"", c"\n'), "'note'"),
    "unnamed column": ("t,T,\n" + BODY.replace("\n", ",ok\n"), "'ok' stands in a column with no"),
    "unnamed column in quotes": (
        '"t","T",""\n' + "".join(f'"{t}","{v}","9"\n' for t, v in zip(TIMES, VALUES, strict=True)),
        "'9' stands in a column with no",
    ),
}


@pytest.mark.parametrize("form", WARNED)
def test_what_is_ignored_is_named(read, form):
    text, warning = WARNED[form]
    run = read(text)
    assert run.column("reading") == VALUES
    assert warning in run.stderr


def test_rows_between_two_stray_quotes_are_not_lost_in_silence(read):
    run = read('t,T,note\n0,1,"long\n1,2,\n2,3,pipe of 2"\n30,4,\n', status=2)
    assert "data0.csv:2:6: error: a quote opens here" in run.stderr


def test_a_huge_cell_is_cut_short_in_its_message(read):
    assert len(read(CLEAN + "31," + "x" * 100_000, status=2).stderr) < 2000


def test_a_column_named_time_wins_over_a_capital_t(read):
    model = "input u\nreading = u\n"
    run = read("T,Time,U\n37,0,1\n38,2,5\n", model=model, at=[1])
    assert run.column("reading") == [3]
    assert "named 'T'" in run.stderr


REFUSED = {
    "below a limit": (CLEAN.replace("-3.25", "<0.05"), ":3:5: error: '<0.05' in column 'T'"),
    "spreadsheet error": (CLEAN.replace("1.5,", "#DIV/0!,"), ":3:1: error: '#DIV/0!'"),
    "first row below a limit": ("t,T\n,<0.05\n" + BODY, ":2:2: error: '<0.05'"),
    "a value with no time": (CLEAN + "later,1274.75\n", ":6:1: error: 'later' in column 't'"),
    "thousands or decimals": ('t,T\n0,"1,250"\n30,7\n', "may mark decimals or thousands"),
    "thousands or decimals, by a point": ("t;T\n0;980\n30;1.250\n", ":3:4: error: this point may"),
    "two decimal marks": ("t;T\n0;20,5\n30;1.250\n", "another decimal mark"),
    "bare decimal commas": ("t,T\n1,2,5\n2,3,5\n", "this row has 3 cells, but the header has 2"),
    "a gap between spaces": ("t T note\n0 1 a\n30 b\n", "spaces do not show which"),
    "second table": (CLEAN + "\nt,T,reading\n1,2,3\n", "--table 1"),
    "two time columns": ("t,t,T\n0,0,1\n", "a second column is named 't'"),
    "no header": (BODY, "no column is named after anything"),
    "no rows": ("t,T\nh,degC\n", "no rows below its header"),
    "empty": ("", "is empty"),
    "binary": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not a text file"),
    "old workbook": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", "old .xls workbook"),
    "another dimension": ("t,T [kg]\n" + BODY, ":1:3: error: cannot convert this column from 'kg'"),
    "day or month": (table(["01/03/2024", "02/03/2024"]), "its day or with its month"),
    "both orders": (table(["13/03/2024", "03/14/2024"]), ":3:1: error: this date has its day"),
    "no such day": (
        table(["2023-02-28", "2023-02-29"]),
        "'2023-02-29' in column 't' is not a date",
    ),
    "date and number": (table(["2024-03-01", "5"]), "'5' in column 't' is not a date"),
    "date and clock": (table(["2024-03-01 08:00", "09:00"]), "a time with no date"),
    "zone and none": (table(["2024-03-01 08:00Z", "2024-03-01 09:00"]), "no time zone"),
    "clock goes back": (table(["08:00", "16:00", "08:30"]), ":4:1: error: the clock goes back"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_refusal_names_the_cell_and_the_cause(read, form):
    text, message = REFUSED[form]
    assert message in read(text, status=2).stderr


def test_the_hint_for_a_cell_that_is_no_number_works(read):
    text = CLEAN + "3,BLQ\n4,-999.0\n"
    assert "--missing T=BLQ" in read(text, status=2).stderr
    run = read(text, at=[3.75], options=["--missing", "T=BLQ", "--missing", "T=-999"])
    assert run.column("reading") == [pytest.approx((-3.25 + 1250.5) / 2)]


@pytest.mark.parametrize(
    ("written", "wanted", "value", "expected"),
    [
        ("K", "degC", 300, 26.85),
        ("°F", "degC", 212, 100),
        ("C", "K", 25, 298.15),
        ("ng/mL", "mg/L", 1500, 1.5),
        ("µM", "mol/m3", 250, 0.25),
        ("mL/min", "L/h", 50, 3),
        ("mmol/(L·h)", "mol/m3/d", 2, 48),
        ("degC/min", "K/s", 30, 0.5),
        ("%", "1", 12, 0.12),
        ("MG/L", "mg/L", 3, 3),
        ("NG/ML", "mg/L", 1500, 1.5),
        ("Hours", "min", 2, 120),
        ("hrs", "min", 2, 120),
        ("Min", "h", 30, 0.5),
        ("cells/mL", "cells/L", 2, 2000),
    ],
)
def test_a_unit_is_converted(read, written, wanted, value, expected):
    model = f"input T [{wanted}]\nreading = T\n"
    for header in (f"t,T [{written}]\n", f"t,T ({written})\n", f"t,T\n,{written}\n"):
        run = read(f"{header}0,{value}\n1,{value}\n", model=model, at=[1])
        assert run.column("reading") == [pytest.approx(expected, rel=1e-14, abs=0)]


def test_converted_times_are_exact(read):
    run = read(table([0, 90, 360, 1800], "t [min]"), options=["--interpolate", "previous"])
    assert run.column("reading") == VALUES


def test_a_doubtful_unit_is_refused(read):
    model = "input T [mg/L]\nreading = T\n"
    assert "cannot convert" in read("t,T [Mg/L]\n" + BODY, model=model, status=2).stderr


def test_tables_must_agree_where_the_model_has_no_unit(read):
    model = "input T\nreading = T\n"
    run = read("t [h],T\n0,1\n", "t [min],T\n60,2\n", model=model, status=2)
    assert "this column is in 'min', but another of 't' is in 'h'" in run.stderr


def test_a_standard_deviation_is_converted_without_the_offset(write):
    model = write("m.ode", "T' = 0\nT(0) = 20 [degC]\n")
    data = write("d.csv", "t,T [degF],T_sd [degF]\n1,71.6,3.6\n")
    result = odesmith("fit", model, data, "--evaluate", "--json").json
    assert result["nllh"] == pytest.approx(math.log(2 * math.sqrt(2 * math.pi)) + 0.5)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y/%m/%d %H:%M:%S",
        "%d.%m.%Y %H:%M",
        "%d.%m.%y %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%Y %H:%M:%S",
        '"%A, %B %d, %Y %I:%M %p"',
    ],
)
def test_dates_count_from_the_earliest(read, form):
    start = datetime(2024, 2, 28, 22, 45)  # The rows pass a leap day.
    stamps = [(start + timedelta(hours=t)).strftime(form) for t in TIMES]
    run = read(table(stamps[::-1], values=VALUES[::-1]), options=["--strict"])
    assert run.column("reading") == VALUES
    assert run.stderr == f"note: t = 0 is {stamps[0].strip(chr(34))}\n"


def test_random_dates_agree_with_the_calendar_of_python(read):
    draw = random.Random(9)
    seconds = [0, *sorted(draw.sample(range(1, 4_000_000_000), 200))]
    stamps = [(datetime(1899, 12, 25) + timedelta(seconds=s)).isoformat() for s in seconds]
    run = read(table(stamps, "Timestamp", range(201)), at=[s / 3600 for s in seconds])
    assert run.column("reading") == pytest.approx(range(201), abs=1e-9)


TIMED = {
    "daylight saving": table(
        ["2024-03-31T00:00+01:00", "2024-03-31T01:30+01:00", "2024-03-31T07:00+02:00"]
        + ["2024-04-01 00:00:00 -0500"]
    ),
    "order in the heading": table(
        ["01/03/2024 0:00", "01/03/2024 1:30", "01/03/2024 6:00", "02/03/2024 6:00"],
        "Date (dd/mm/yyyy)",
    ),
    "date beside time": table(
        ["2024-03-01,20:00", "2024-03-01,21:30", "2024-03-02,02:00", "2024-03-03,02:00"],
        "Date,Time",
    ),
    "stopwatch": table(["0:00", "1:30", "6:00", "30:00"]),
}


@pytest.mark.parametrize("form", TIMED)
def test_other_ways_to_write_times(read, form):
    assert read(TIMED[form], options=["--strict"]).column("reading") == VALUES


def test_a_clock_passes_midnight(read):
    run = read(table(["22:00:00", "23:30:00", "04:00:00"]), at=TIMES[:3])
    assert run.column("reading") == VALUES[:3]
    assert "data0.csv:4: the clock has passed midnight" in run.stderr
    assert "t = 0 is 22:00:00" in run.stderr


@pytest.mark.parametrize(
    "data",
    ["t,x\n0:15,0.25\n2:00,2\n", "t [mm:ss],x\n15:00,0.25\n120:00,2\n", "t,x\n15:00.0,0.25\n"],
)
def test_elapsed_times_count_from_zero(write, data):
    model = write("m.ode", "time from 0 to 2 [h]\nx' = 1\nx(0) = 0\n")
    run = odesmith("fit", model, write("d.csv", data), "--evaluate", "--json")
    assert run.json["rss"] < 1e-20
    assert "t = 0 is 0:00" in run.stderr


def test_each_experiment_has_its_own_origin_across_tables(write):
    model = write("m.ode", "time from 0 to 9 [h]\ninput u\nx' = u\nx(0) = 0\non D then x = x + D\n")
    log = write("log.csv", "time,u\n2024-02-01,2\n2024-04-01,2\n")
    doses = write("doses.csv", "run,time,D\na,2024-03-01 08:00,10\nb,2024-03-09 12:00,20\n")
    assays = write("assays.csv", "run,time,x\nb,09.03.2024 15:00,26\na,01.03.2024 09:30,13\n")
    run = odesmith("fit", model, assays, log, doses, "--group", "run", "--evaluate", "--json")
    assert run.json["rss"] < 1e-18
    assert "t = 0 is 2024-03-01 08:00 for run 'a'" in run.stderr
    assert "t = 0 is 2024-03-09 12:00 for run 'b'" in run.stderr


def test_dates_need_a_unit_of_time(read):
    run = read(table(["2024-03-01", "2024-03-02"]), model="input T\nreading = T\n", status=2)
    assert "time from 0 to 48 [h]" in run.stderr


@pytest.mark.parametrize("first", [45352, 20240301, 1709251200])
def test_dates_saved_as_numbers_are_refused(write, first):
    model = write("m.ode", "time from 0 to 2 [d]\nx' = -x\nx(0) = 1\n")
    run = odesmith(
        "simulate", model, write("d.csv", f"t,x\n{first},1\n{first + 1},0.4\n"), status=2
    )
    assert "long after the model starts, and look like" in run.stderr


def test_a_header_whose_letter_case_may_be_swapped_is_pointed_out(write):
    model = write("m.ode", "T' = -k*T\nT(0) = 8\nk = 0.5")
    data = write("d.csv", "T,t\n1,4\n2,2\n3,1\n")
    assert "--map T=t --map t=T" in odesmith("fit", model, data, "--evaluate").stderr
    mapped = odesmith(
        "fit", model, data, "--estimate", "k", "--map", "T=t", "--map", "t=T", "--json"
    )
    assert mapped.json["parameters"]["k"]["value"] == pytest.approx(0.693147, rel=1e-5)
    assert "letter case" not in mapped.stderr
