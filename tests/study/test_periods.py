import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from levelset_geo import InputError
from levelset_geo.study.fixes import Fixes
from levelset_geo.study.grouping.periods import periods
from levelset_geo.study.grouping.seasons import parse_seasons

WINTER = ["2005-11-30T23:59", "2005-12-01", "2006-02-28T23:59", "2006-03-01", "2006-12-24"]


def labels(by, times, place=(11.0, 46.0), ids=None, **options):
    times = np.array(times, dtype="datetime64[us]")
    lonlat = np.broadcast_to(place, (len(times), 2))
    fixes = Fixes(lonlat, np.array(ids or ["a"] * len(times)), times=times)
    return list(periods(by, fixes, lonlat=lonlat, **options).labels)


def test_a_winter_stays_one_winter():
    assert labels("season", WINTER) == ["autumn", "winter", "winter", "spring", "winter"]
    assert labels("Season, Year", WINTER) == [
        *("2005 autumn", "2005-2006 winter", "2005-2006 winter", "2006 spring", "2006-2007 winter")
    ]


def test_each_animal_keeps_its_hemisphere():
    places = [(0, -20), (0, -20), (0, 1), (0, 40)]
    found = labels("year,season", ["2006-01-10"] * 4, places, ids=["s", "s", "s", "n"])
    assert found == ["2005-2006 summer"] * 3 + ["2005-2006 winter"]


@given(st.lists(st.datetimes(pd.Timestamp("1950").to_pydatetime()), min_size=1))
def test_years_and_months_are_the_calendars(times):
    assert labels("year", times) == [str(time.year) for time in times]
    assert labels("month", times) == [f"{time:%B}" for time in times]
    assert labels(["year", "month"], times) == [f"{time:%Y-%m}" for time in times]


@pytest.mark.parametrize(
    "seasons",
    [
        "wet=Dec..Feb; rut=1 Nov..30 Nov",
        "wet = december to FEBRUARY, rut=Nov",
        "wet=Dec-Feb\nrut=11-01:11-30",
        {"wet": ("12-01", "02-29"), "rut": "Nov 1..Nov 30"},
        {"wet": (12, 2), "rut": 11},
    ],
)
def test_own_seasons_leave_other_dates_out(seasons):
    assert labels(None, [*WINTER, "NaT"], seasons=seasons) == ["rut", "wet", "wet", "", "wet", ""]


@pytest.mark.parametrize(
    ("seasons", "message"),
    [
        ("a=Jan..Mar; b=Mar..May", "share 1 March"),
        ("a=01/03..05/06", "not a month or a day"),
        ("a=30 Feb..May", "not a month or a day"),
        ("a=Ju..Sep", "not a month or a day"),
        ("a=Jan; a=Feb", "same name"),
        ("winter", "a first day and a last day"),
        ({"wet": [3, 4, 10, 11]}, "follow one another"),
    ],
)
def test_bad_seasons_are_explained(seasons, message):
    with pytest.raises(InputError, match=message):
        parse_seasons(seasons)


@pytest.mark.parametrize("winter", [[12, 1, 2], ["Dec", "Jan", "Feb"], "1 Dec-28 Feb", ("12-01", "02-28")])
def test_ways_to_write_a_winter_that_keeps_its_leap_day(winter):
    assert str(*parse_seasons({"winter": winter})) == "winter: 1 December to 29 February"


@pytest.mark.parametrize(
    ("place", "sunrise", "sunset"),
    [
        ((-0.128, 51.507), "2021-06-21T03:43", "2021-06-21T20:22"),  # London
        ((-0.128, 51.507), "2021-12-21T08:04", "2021-12-21T15:54"),
        ((151.209, -33.868), "2021-12-20T18:41", "2021-12-21T09:05"),  # Sydney
        ((285.994, 40.713), "2021-06-21T09:25", "2021-06-22T00:31"),  # New York, longitude 0 to 360
    ],
)
def test_day_runs_from_sunrise_to_sunset(place, sunrise, sunset):
    times = [
        np.datetime64(time) + np.timedelta64(step, "m") for time in (sunrise, sunset) for step in (-2, 2)
    ]
    assert labels("day-night", times, place) == ["night", "day", "day", "night"]


@pytest.mark.parametrize(("date", "expected"), [("2020-06-21", "day"), ("2020-12-21", "night")])
def test_polar_day_and_night(date, expected):
    hours = np.datetime64(date) + np.arange(24) * np.timedelta64(1, "h")
    assert set(labels("daynight", hours, (15.6, 78.2))) == {expected}


def test_columns_combine_and_blanks_have_no_period():
    columns = {"Week": [10.0, 2.0, np.nan, None, pd.NA], "season": ["wet", "dry ", "", "wet", "wet"]}
    assert labels("year,week", WINTER, columns=columns) == ["2005 10", "2005 2", "", "", ""]
    assert labels("season", WINTER, columns=columns) == ["wet", "dry", "", "wet", "wet"]
    untimed = Fixes(np.zeros((5, 2)), np.array(["a"] * 5))
    assert periods("Week", untimed, columns=columns).names == ("2", "10")
    with pytest.raises(InputError, match="needs the time"):
        periods("month", untimed)
    with pytest.raises(InputError, match="Week, season"):
        periods("weak", untimed, columns=columns)
