"""The real tracking files give their known counts and times."""

import numpy as np
import pandas as pd
import pytest
from reading_helpers import notes

import levelset_geo as lg
from levelset_geo.io.reading.frames import frame_of, read_files

NEEDED = {
    "panther/pantherjitter.csv": {"crs": "EPSG:32617"},  # zone 17 without a hemisphere
    "panther/pantherjitter2.csv": {"time": "DateTimeET2"},  # the expected range is of local time
    "collars/lotek_2.csv": {"date_order": "dmy"},  # one day, 09.12.2015
    "loggers/An11_YL.txt": {"date_order": "dmy"},  # one day, 05.07.2011
}


def test_every_file_gives_its_counts_and_time_range(data):
    expected = pd.read_csv(data / "expected.csv")
    assert len(expected) >= 31
    for row in expected.itertuples():
        tracking = read_files(data / row.file, **NEEDED.get(row.file, {}))
        fixes = frame_of(tracking)
        assert (tracking.account.read, len(fixes), fixes["id"].nunique()) == (
            row.rows,
            row.fixes,
            row.animals,
        )
        if pd.isna(row.first_time):
            assert fixes["time"].isna().all()
            continue
        for found, known in ((fixes["time"].min(), row.first_time), (fixes["time"].max(), row.last_time)):
            assert abs(found - pd.to_datetime(known, utc=True)) < pd.Timedelta("1ms"), row.file


@pytest.mark.parametrize(("name", "count"), [("collars/lotek_2.csv", 11), ("loggers/An11_YL.txt", 50)])
def test_dates_of_one_day_are_not_guessed(data, name, count):
    with pytest.warns(UserWarning, match="date_order"):
        fixes = lg.read_fixes(data / name)
    assert len(fixes) == count
    assert fixes["time"].isna().all()


def test_the_panthers_utc_columns_win_and_agree_with_their_local_time(data):
    path = data / "panther/pantherjitter2.csv"
    utc = read_files(path)
    local = read_files(path, time="DateTimeET2", timezone="America/New_York")
    assert "'DateGMT' + 'TimeGMT'" in utc.account.sources[0]
    # In some springs and autumns the file's local time changes on the wrong day.
    settled = ~pd.DatetimeIndex(utc.fixes.times).month.isin([3, 4, 10, 11])
    np.testing.assert_array_equal(utc.fixes.times[settled], local.fixes.times[settled])


def test_roe_deer_with_their_deployments(data):
    tracking = read_files(data / "roe-deer", deployments=data / "roe-deer/deployments.csv")
    assert tracking.account.used_by_animal == {
        "M03": 2196,
        "M06": 1828,
        "F10": 2642,
        "F09": 1650,
        "M10": 2696,
    }


def test_movebank_reference_data_gives_the_animals_that_movebank_does(data):
    path = data / "movebank/oystercatcher-2019.csv.gz"
    deployed = read_files(path, deployments=data / "movebank/oystercatcher-reference-data.csv")
    assert deployed.account.counts == read_files(path).account.counts


def test_factory_fixes_and_a_still_collar_are_pointed_out_and_clean_data_is_not(data):
    assert "up to 735 km away" in notes(read_files(data / "roe-deer/GSM01438.csv"))
    assert "stopped moving" in notes(read_files(data / "loggers/pinpoint-mostly-stationary.csv"))
    assert not notes(read_files(data / "movebank/buffalo.zip"))


def test_only_the_dates_of_jaguar_49_are_swapped_back(data):
    tracking = read_files(data / "tables/jaguar.csv.gz")
    assert [note.animals for note in tracking.account.remarks if "swapped" in str(note)] == [("49",)]
    span = tracking.fixes[tracking.fixes.ids == "49"].span
    assert [str(time)[:10] for time in span] == ["2014-10-12", "2015-04-11"]
