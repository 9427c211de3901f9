"""Tables among other things, and cells that mean more than they show. All are synthetic."""

import openpyxl
import pytest
import xlsxwriter
from harness import odesmith

MODEL = "time from 0 to 4 [h]\ninput u\nreading = u\n"
TABLE = "t,u\n0,5\n2,7\n4,8\n"


@pytest.fixture
def read(write):
    def run(table, *options, model=MODEL, at="0,2,4", status=0):
        file = write("d.csv", table) if isinstance(table, str) else table
        model = write("m.ode", model)
        return odesmith("simulate", model, file, "--at", at, *options, status=status)

    return run


SAME = {
    "a numeric table below": (TABLE + "\ncycle,gain\n1,50\n2,60\n", []),
    "a mean below": (TABLE + "\nMean,6.67\n", []),
    "a total in the last row": ("id,t,u\na,0,5\na,2,7\na,4,8\nTotal,6,20\n", []),
    "a marker below": (TABLE + "***End***\n", []),
    "remarks between": ("t,u\n0,5\nlid opened\n2,7\n\nday 2\n4,8\n", []),
    "a section above": (
        "[run]\ntime,operator\n9:00,me\n\n[data]\nx,v\n0,5\n2,7\n4,8\n",
        ["--map", "x=t,v=u"],
    ),
    "names down the side": ("Plate 1\n\nTime [min];0;120;240\nv;1;1;1\nu;5;7;8\n", []),
    "times in the header": ("well,0,2,4\nA1,5,7,8\n", ["--map", "well=t,A1=u"]),
    "the second of two": ("t,u\n0,1\n4,1\n\n" + TABLE, ["--table", 2]),
    "both of two": ("t,u\n0,5\n2,7\nt,u\n4,8\n", ["--table", "1,2"]),
    "some rows": (
        "site,t,u\nA,0,5\nB,0,x\nA,2,7\nC,4,8\n",
        ["--where", "site=A", "--where", "site=c"],
    ),
    "rows by number": ("t,cmt,u\n0,1.0,5\n0,2,1\n2,1,7\n4,01,8\n", ["--where", "cmt=1"]),
    "a row commented out": ("id,t,u\na,0,5\n#a,1,99\na,2,7\n# b,3,9\na,4,8\n", []),
    "names that start with #": ("id,t,u\n#1,0,5\n#2,2,7\n#3,4,8\n", []),
    "an index of times": (",u\n0.0,5\n2.0,7\n4.0,8\n", []),
    "a unit after a comma": ('"Time, min",u\n0,5\n120,7\n240,8\n', []),
    "a column to ignore": ("t,u,U\n0,5,1\n2,7,1\n4,8,1\n", ["--map", "U="]),
    "dots with the day first": ("t,u\n03.04.24 22:00,5\n04.04.24 00:00,7\n04.04.24 02:00,8\n", []),
    "dots with the month first": (
        "t,u\n04.03.24 22:00,5\n04.04.24 00:00,7\n04.04.24 02:00,8\n",
        [],
    ),
    "a day above 12 last": ("t,u\n04.13.24 20:00,5\n04.13.24 22:00,7\n04.14.24 00:00,8\n", []),
}


@pytest.mark.parametrize("name", SAME)
def test_reads_as_the_clean_table(read, name):
    table, options = SAME[name]
    assert read(table, *options).column("reading") == [5, 7, 8]


REFUSED = {
    "a mistyped time at the end": (TABLE + "\nca. 6,9\n", [], "not a number"),
    "a value beside a remark": ("t,u\n0,5\n\nlater,7\n4,8\n", [], "not a number"),
    "two tables": (TABLE + "\n" + TABLE, [], "--table 1"),
    "a label that no row has": ("site,t,u\nNorth,0,5\n", ["--where", "site=Nort"], "'North'"),
    "a column that no table has": (TABLE, ["--where", "site=A"], "no table has a column"),
    "a label in each first row": (
        "id,visit,t,u\na,first,0,5\n,later,2,7\n,later,4,8\n",
        ["--group", "id"],
        "has no 'id'",
    ),
    "days or months": ("t,u\n04.08.21,5\n04.09.21,7\n04.10.21,8\n", [], "mm/dd/yyyy"),
    "truth among numbers": ("t,u\n0,5\n2,FALSE\n4,8\n", [], "true and false"),
    "a stray quote before names": ('id,t,u,note\na,0,5,"\na,2,7,"\na,4,8,\n', [], "a quote opens"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused(read, name):
    table, options, words = REFUSED[name]
    assert words in read(table, *options, status=2).stderr


@pytest.mark.parametrize(
    ("day", "clocks"),
    [
        ("2024-03-10", "00:00 01:00 03:00 04:00 05:00"),
        ("2024-11-03", "00:00 01:00 01:00 02:00 03:00"),
        ("2024-03-17", "00:00 01:00 02:00 03:00 04:00"),
        ("2024-03-31", "00:00 01:00 02:00 03:00 04:00"),
    ],
)
def test_an_hourly_log_through_a_night_of_change(read, day, clocks):
    rows = "".join(f"{day} {clock},{k}\n" for k, clock in enumerate(clocks.split()))
    assert read("time,u\n" + rows).column("reading") == [0, 2, 4]


def test_a_gap_on_another_night_is_a_gap(read):
    rows = "".join(f"2024-03-17 0{hour}:00,{hour}\n" for hour in (0, 1, 3, 4, 5))
    assert read("time,u\n" + rows).column("reading") == [0, 2, 4]


@pytest.mark.parametrize(("unit", "values"), [("", [0.5, 0.075, 1]), (" [%]", [50, 7.5, 100])])
def test_percentages_as_text(read, unit, values):
    model = MODEL.replace("input u", "input u" + unit)
    assert read("t;u\n0;50%\n2;7,5 %\n4;100%\n", model=model).column("reading") == values


def test_a_column_of_truths(read):
    assert read("t,u\n0,True\n2,FALSE\n4,true\n").column("reading") == [1, 0, 1]


def test_a_workbook_with_its_names_down_the_side(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Time [h]", 0, 2, 4], ["u", 5, "over", 8]):
        book.active.append(row)
    book.save(tmp_path / "b.xlsx")
    assert "b.xlsx:Sheet:2" in read(tmp_path / "b.xlsx", status=2).stderr
    run = read(tmp_path / "b.xlsx", "--missing", "u=over")
    assert run.column("reading") == [5, 6.5, 8]


def test_a_formula_that_was_never_calculated_is_no_zero(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "b.xlsx") as book:
        sheet = book.add_worksheet()
        for place, row in enumerate([["t", "u"], [0, 5], [2, "=B2+2"], [4, 8]]):
            sheet.write_row(place, 0, row)
    assert "formulas have values" in read(tmp_path / "b.xlsx", status=2).stderr


DOSED = "y' = -k*y\ny(0) = 0\nk = 1 {min = 0}\non AMT then y = y + AMT\n"


@pytest.fixture
def dose(write):
    def run(subjects, *options, status=0):
        doses = write("d.csv", "id,t,AMT\n001,0,1\n002,0,1\n")
        files = [write("m.ode", DOSED), doses, write("s.csv", subjects)]
        options = ["--group", "id", "--at", 1, "--columns", "k", "--json", *options]
        return odesmith("simulate", *files, *options, status=status)

    return run


def test_one_subject_in_three_spellings(dose):
    columns = dose("id,k\n1,3\n2.0,4\n", "--set", "k@2=5").json["columns"]
    assert (columns["id"], columns["k"]) == (["001", "002"], [3, 5])


def test_a_gap_is_refused_unless_an_option_fills_it(dose):
    assert "'002'" in dose("id,k\n1,3\n", status=2).stderr
    assert dose("id,k\n1,3\n", "--set", "k@2=5").json["columns"]["k"] == [3, 5]
    assert dose("id,k\n1,3\n", "--set", "k=6").json["columns"]["k"] == [6, 6]


def test_a_fit_file_wins_over_a_column(dose, write):
    stored = write("f.json", '{"format": 1, "parameters": {"k": {"value": 7}}}')
    assert dose("id,k\n1,3\n2,4\n", "--params", stored).json["columns"]["k"] == [7, 7]


def test_a_column_keeps_to_the_bounds(dose):
    assert "s.csv:3:" in dose("id,k\n1,3\n2,-4\n", status=2).stderr
