"""Times are read rightly, or not at all with a note that says why."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading_helpers import notes, read, used

from levelset_geo import InputError
from levelset_geo.io.reading.columns.times import TimeSettings, find_times
from levelset_geo.io.reading.frames import read_files


def times_of(values, name):
    return find_times(pd.DataFrame({name: list(values)}), np.ones(len(values), bool), name, TimeSettings())


SPELLINGS = [
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y.%m.%d %H:%M:%S", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ"),
    *(
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%y %H.%M.%S",
        "%m-%d-%y %H:%M:%S",
        "%Y-%j %H:%M:%S",
    ),
    *("%y/%m/%d %H:%M:%S", "%d %b %Y %H:%M:%S", "%a, %B %d, %Y %I:%M:%S %p", "%d%b%Y:%H:%M:%S UTC"),
]
MOMENTS = st.datetimes(datetime(1985, 1, 1), datetime(2024, 1, 1)).map(lambda t: t.replace(microsecond=0))


def table(*cells, header="time"):
    return f"{header},lon,lat\n" + "".join(f"{cell},1.5,2.5\n" for cell in cells)


def times(tracking):
    return [fix[1] for fix in used(tracking)]


@settings(max_examples=400)
@given(
    MOMENTS, st.sampled_from([1, 60, 240, 1440, 10080, 44640]), st.integers(1, 40), st.sampled_from(SPELLINGS)
)
def test_a_track_in_any_spelling_is_never_misread(start, minutes, count, spelling):
    track = [start - timedelta(minutes=minutes * step) for step in range(count)][::-1]
    found = times_of([moment.strftime(spelling) for moment in track], "time")
    if found.problem:
        assert "date_order" in str(found.problem)
        assert spelling[:2] != "%Y" and "%b" not in spelling.lower()
    else:
        assert found.values.tolist() == track


@pytest.mark.slow
@settings(max_examples=300)
@given(
    st.lists(st.text("0123456789-/.: TZ+apm,é", max_size=24) | st.text(max_size=80), min_size=1, max_size=5)
)
def test_any_text_gives_times_or_none(cells):
    found = times_of(cells, "time")
    assert found.values is None or len(found.values) == len(cells)


@given(MOMENTS)
def test_excel_serials_and_seconds_since_1970(moment):
    serial = (moment - datetime(1899, 12, 30)) / timedelta(days=1)
    seconds = (moment - datetime(1970, 1, 1)).total_seconds()
    for cell in (
        serial,
        repr(serial).replace(".", ","),
        f"{serial:,.9f}",
        f"{serial:.13E}",
        seconds,
        *[seconds * 1000] * (moment.year > 2001),
    ):
        assert times_of([cell], "time").values.tolist() == [moment]


def test_the_order_is_settled_on_the_whole_column(tmp_path):
    assert times(read(tmp_path, table("05/07/2011", "25/07/2011")))[0] == "2011-07-05T00:00:00"
    assert times(read(tmp_path, table("05/07/2011", "05/25/2011")))[0] == "2011-05-07T00:00:00"


def test_a_track_through_midnight_settles_the_order(tmp_path):
    cells = ["05/07/2011 22:00", "05/07/2011 23:00", "06/07/2011 00:00"]
    assert times(read(tmp_path, table(*cells)))[0] == "2011-07-05T22:00:00"


@pytest.mark.parametrize(
    "cells",
    [
        ["05/07/2011 10:00", "05/07/2011 11:00"],
        [f"01/{month:02}/2011 10:00" for month in range(1, 13)],  # monthly, or twelve days running
        ["25/07/2011 10:00", "07/26/2011 10:00"],
    ],
)
def test_an_unsettled_order_leaves_positions_without_times(tmp_path, cells):
    tracking = read(tmp_path, table(*cells, cells[0]))
    assert times(tracking) == [None] * len(cells)
    assert tracking.account.left_out == {"repeat": 1}
    assert "date_order=" in notes(tracking)
    with pytest.raises(InputError, match=r"needs times.*date_order="):
        read(tmp_path, table(*cells), thin="1h")


def test_the_user_or_the_header_may_give_the_order(tmp_path):
    assert times(read(tmp_path, table("05/07/11"), date_order="MDY")) == ["2011-05-07T00:00:00"]
    assert times(read(tmp_path, table("05/07/11", header="Date (dd/mm/yy)"))) == ["2011-07-05T00:00:00"]
    with pytest.raises(InputError, match="25/07/2011 cannot be read month first"):
        read(tmp_path, table("25/07/2011"), date_order="mdy")


def test_a_short_download_takes_the_order_of_its_fellows(tmp_path):
    (tmp_path / "long.csv").write_text(table("a,07/05/2011", "a,07/25/2011", header="id,time"))
    (tmp_path / "short.csv").write_text(table("a,07/05/2011", header="id,time"))
    account = read_files(tmp_path).account
    assert account.left_out == {"repeat": 1}
    assert "month first, as in the other files" in account.sources[1]


def test_days_that_a_spreadsheet_half_swapped_are_mended(tmp_path):
    cells = [f"2011-{day:02}-07" if day <= 12 else f"{day}/07/2011" for day in range(8, 18)]
    tracking = read(tmp_path, table(*cells))
    assert times(tracking) == [f"2011-07-{day:02}T00:00:00" for day in range(8, 18)]
    assert "swapped" in notes(tracking)


def test_clock_times_without_colons_or_leading_zeros(tmp_path):
    found = times(read(tmp_path, table("20060211 3", "20060211 103", "20060211 1412")))
    assert [time[11:] for time in found] == ["00:03:00", "01:03:00", "14:12:00"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0.25", "0.5"], ["06:00", "12:00"]),
        (["6.75", "13.5"], ["06:45", "13:30"]),
        (["6.05", "13.30"], ["06:05", "13:30"]),
        (["6.05", "13.3"], None),  # 13:30 or 13:18
    ],
)
def test_clock_times_with_decimals(tmp_path, cells, expected):
    tracking = read(tmp_path, table(*(f"2021-03-14,{cell}" for cell in cells), header="date,time"))
    if expected:
        assert [time[11:16] for time in times(tracking)] == expected
    else:
        assert "'time' cannot be read" in notes(tracking)


def test_a_column_for_am_and_pm_counts_and_seconds_of_the_day_are_no_dates(tmp_path):
    tracking = read(tmp_path, table("2021-03-14,12:30,AM", "2021-03-14,1:30,PM", header="date,time,AM/PM"))
    assert [time[11:16] for time in times(tracking)] == ["00:30", "13:30"]
    assert read(tmp_path, table(36000, 39600)).fixes.times is None


def test_unreadable_times_keep_their_positions(tmp_path):
    tracking = read(
        tmp_path, table("2021-03-14 06:00", "2021-02-30 06:00", "2021-03-14 25:00", "2021-03-15 06:00")
    )
    assert times(tracking) == ["2021-03-14T06:00:00", "NaT", "NaT", "2021-03-15T06:00:00"]
    assert "'2021-02-30 06:00', in data row 2" in notes(tracking)
    ruined = read(tmp_path, table("05:00.0", "2.01E+11"))
    assert (ruined.account.used, ruined.fixes.times) == (2, None)
    assert "'05:00.0'" in notes(ruined)


def test_a_zone_applies_only_to_times_that_state_none(tmp_path):
    cells = ["2021-07-01 12:00", "2021-01-01 12:00", "2021-07-02 12:00-03:30", "2021-07-03 12:00 EDT"]
    found = times(read(tmp_path, table(*cells), timezone="europe/rome"))
    assert [time[11:16] for time in found] == ["10:00", "11:00", "15:30", "16:00"]
    assert times(read(tmp_path, table(cells[0]), timezone="-5")) == ["2021-07-01T17:00:00"]
    assert times(read(tmp_path, table(cells[0], header="GMT"), timezone="-5")) == ["2021-07-01T12:00:00"]
    assert "timezone=" in notes(read(tmp_path, table(cells[0], header="local time")))
    with pytest.raises(InputError, match="no time zone"):
        read(tmp_path, table(cells[0]), timezone="Mars")


@pytest.mark.parametrize("start", ["2021-10-30 22:00", "2021-03-27 22:00"])
def test_a_track_through_a_change_of_the_clocks(tmp_path, start):
    truth = pd.date_range(start, periods=16, freq="20min", tz="UTC")
    cells = truth.tz_convert("Europe/Rome").strftime("%Y-%m-%d %H:%M")
    found = read(tmp_path, table(*cells), timezone="Europe/Rome").fixes.times
    np.testing.assert_array_equal(found, truth.tz_convert(None).to_numpy())


@pytest.mark.parametrize("names", ["YYYY,MM,DD,hh,mm,ss", "Year,M,Day,H,M,S", "yr,mnth,dy,hr,mi,sec"])
def test_short_names_of_parts_are_known_by_their_place(tmp_path, names):
    tracking = read(tmp_path, f"{names},lon,lat\n2021,3,8,2,5,7,11.5,46.2\n")
    assert used(tracking)[0][1] == "2021-03-08T02:05:07"


def test_a_day_beside_an_unknown_month_is_no_day_of_the_year(tmp_path):
    assert read(tmp_path, "year,kuu,day,hour,lon,lat\n2021,3,8,2,11.5,46.2\n").fixes.times is None


@pytest.mark.parametrize(
    "cell",
    [
        "Sun Mar 14 06:05:07 UTC 2021",
        "2021:03:14 06:05:07",
        "(03/14/21 06:05:07)",
        "2021-03-13 23:05:07 (UTC-7)",
    ],
)
def test_times_as_other_programs_print_them(cell):
    assert str(times_of([cell], "time").values[0]) == "2021-03-14T06:05:07.000000"


def test_days_and_months_that_were_swapped_and_saved_as_text_are_mended(tmp_path):
    cells = [f"03/{day:02}/2021 06:00" if day <= 12 else f"{day}/03/2021 06:00" for day in range(8, 20)]
    assert times(read(tmp_path, table(*cells))) == [f"2021-03-{day:02}T06:00:00" for day in range(8, 20)]
    right = table("12/01/2021", *(f"{day}/12/2021" for day in range(13, 20)))
    assert times(read(tmp_path, right))[0] == "2021-01-12T00:00:00"


def test_a_clock_in_utc_beside_the_one_read_suggests_local_time(tmp_path):
    tracking = read(tmp_path, "Date,Time,Time_GMT,lon,lat\n2021-03-13,23:05,06:05,11.5,46.2\n")
    assert "seem to be local" in notes(tracking)


def test_minutes_and_seconds_alone_are_no_clock_time(tmp_path):
    tracking = read(
        tmp_path, "Date,Time,lon,lat\n2021-03-13,05:07.0,11.5,46.2\n2021-03-14,06:09.5,11.5,46.2\n"
    )
    assert used(tracking)[0][1] == "2021-03-13T00:00:00"
    assert "cannot be read as clock times" in notes(tracking)


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("DateTime,dawn_utc", "2021-03-1{0} 0{0}:05,2021-03-1{0} 02:11"),
        ("DateTime,Last contact UTC", "2021-03-1{0} 0{0}:05,2022-01-01 10:00"),
        ("DateTime,EditDate", "2021-03-1{0} 0{0}:05,2022-01-01T10:00:00Z"),
        ("Collaring date,Year,Month,Day,Hour,Minute", "2020-01-01 10:00,2021,3,1{0},{0},5"),
        ("Date,Time", "2021-03-1{0} 12:00:00,0{0}:05"),
    ],
)
def test_the_time_of_the_fix_beats_that_of_any_other_event(tmp_path, header, line):
    found = times(read(tmp_path, table(line.format(4), line.format(5), header=header)))
    assert found == ["2021-03-14T04:05:00", "2021-03-15T05:05:00"]


@pytest.mark.parametrize("day", ["1900-01-01", "1970-01-01", "2024-05-01"])
def test_a_day_that_a_program_added_to_the_clock_times_is_asked_about(tmp_path, day):
    content = table(f"2021-03-14,{day} 04:05", f"2021-03-15,{day} 05:05", header="Date,Time")
    with pytest.raises(InputError, match="time='Date,Time'"):
        read(tmp_path, content)
    assert times(read(tmp_path, content, time="Date,Time")) == ["2021-03-14T04:05:00", "2021-03-15T05:05:00"]


def test_another_events_time_neither_replaces_a_date_nor_joins_it_unasked(tmp_path):
    content = table("2021-03-14,2022-01-01 10:00", "2021-03-15,2022-01-02 11:00", header="Date,Date checked")
    with pytest.raises(InputError, match="time='Date' "):
        read(tmp_path, content)
    with pytest.raises(InputError, match="time='Date,Moonrise time'"):
        read(tmp_path, table("2021-03-14,10:00", "2021-03-15,11:00", header="Date,Moonrise time"))


@pytest.mark.parametrize("heading", ["", "Period"])
def test_am_and_pm_after_a_clock_of_twelve_hours_count_under_any_heading(tmp_path, heading):
    header = f"date,time,{heading}"
    tracking = read(tmp_path, table("2021-03-14,12:30,AM", "2021-03-14,1:30,PM", header=header))
    assert [time[11:16] for time in times(tracking)] == ["00:30", "13:30"]
    shifts = read(tmp_path, table("2021-03-14,12:30,AM", "2021-03-14,18:30,PM", header=header))
    assert [time[11:16] for time in times(shifts)] == ["12:30", "18:30"]


@pytest.mark.parametrize("zone", ["NZST", "BST", "AWST", "EAT"])
def test_a_zone_in_the_heading_suggests_local_time(tmp_path, zone):
    assert "seem to be local" in notes(read(tmp_path, table("2021-03-14 06:05", header=f"Time ({zone})")))


@pytest.mark.parametrize(("a_day", "said"), [(2, "5 of the cells"), (6, "'date' is mostly blank")])
def test_a_date_that_is_written_once_a_day_is_pointed_out(tmp_path, a_day, said):
    rows = [f"{f'2021-03-{day}' * (n == 0)},{10 + n}:30" for day in range(14, 19) for n in range(a_day)]
    assert said in notes(read(tmp_path, table(*rows, header="date,time")))
