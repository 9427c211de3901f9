"""What the types of a DataFrame's or a dictionary's columns mean."""

import math

import numpy as np
import odesmith
import pandas as pd
import pytest

DECAY = odesmith.Model("time from 0 to 9 [h]\ny' = -k*y\ny(0) = 8\nk = 1 [1/h] {min = 0}")
VALUES = [4.0, 2.0, 1.0]
HOURS = pd.to_timedelta([1, 2, 3], unit="h")


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"t": HOURS, "y": VALUES}),
        pd.DataFrame({"y": VALUES}, index=HOURS),
        pd.DataFrame({"y": VALUES}, index=[1.0, 2.0, 3.0]),
        pd.DataFrame({"t": [1, 2, 3], "y": VALUES}, index=[0.5, 7.0, 9.0]),
        pd.DataFrame({"y": [8, *VALUES]}, index=pd.date_range("2024-05-01", periods=4, freq="h")),
        {"t": [1, 2, 3, 4], "y": np.ma.masked_equal([*VALUES, -999], -999)},
        {"t": [1, 2, 3, 4], "y": [*VALUES, np.ma.masked]},
    ],
)
def test_halves_every_hour(table):
    assert DECAY.fit(table, estimate="k").values["k"] == pytest.approx(math.log(2), rel=1e-5)


@pytest.mark.parametrize("kind", [bool, "boolean", object])
def test_truths_and_durations_are_values(kind):
    model = odesmith.Model("time from 0 to 1 [h]\ninput on\nlag = 1 [min]\ny = on * lag")
    table = pd.DataFrame({"t": [0, 1], "on": pd.Series([True, False], dtype=kind), "lag": HOURS[1]})
    assert model.simulate(table, at=[0, 1])["y"].tolist() == [120, 0]


def test_where_picks_rows():
    table = {"arm": [1, 2, 3, 2], "t": [1, 1, 2, 3], "y": [9, *VALUES]}
    fit = DECAY.fit(table, estimate="k", where={"arm": [2, 3]})
    assert fit.values["k"] == pytest.approx(math.log(2), rel=1e-5)


def test_a_fit_is_converted_and_set_is_bounded():
    fit = DECAY.fit({"t": [1, 2, 3], "y": VALUES}, estimate="k")
    other = odesmith.Model("y' = -k*y\ny(0) = 8\nk = 1 [1/min]")
    assert other.simulate(params=fit, at=[60])["y"][0] == pytest.approx(4, rel=1e-5)
    with pytest.raises(odesmith.InputError, match="below its 'min'"):
        DECAY.simulate(set={"k": -1})
