"""Small invented files in layouts that users have, each with its right values in an expected.csv."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reading_helpers import notes

from levelset_geo import InputError
from levelset_geo.io.reading.frames import read_files

CASES = Path(os.environ.get("LEVELSET_GEO_DATA") or "none").absolute().parent / "cases"
if not CASES.is_dir():
    pytest.skip("the cases are not beside LEVELSET_GEO_DATA", allow_module_level=True)
FOLDERS = {"cases": CASES, "more": CASES.with_name("more-cases")}
EXPECTED = pd.concat({key: pd.read_csv(at / "expected.csv", index_col="file") for key, at in FOLDERS.items()})
EXPECTED = EXPECTED.drop(("more", "bearings-from-stations.csv"))
NEEDED = {
    "no-header-pathtrack.pos": {"x": "10", "y": "9", "time": "1,2,3,4,5,6", "date_order": "dmy"},
    "no-header-technosmart.txt": {"x": 3, "y": 2},
    "cp1251.csv": {"encoding": "cp1251"},
    "gps-week-rollover.csv": {"repair": "rollover"},
    "columns-N-W.csv": {"x": "W", "y": "N"},
}


@pytest.mark.parametrize(("folder", "name"), EXPECTED.index)
def test_each_case_gives_its_fixes(folder, name):
    known, tracking = EXPECTED.loc[folder, name], read_files(FOLDERS[folder] / name, **NEEDED.get(name, {}))
    fixes = tracking.usable
    assert (len(fixes), len(set(fixes.ids))) == (known["fixes"], known["animals"])
    assert [f"{time}"[:19] + "Z" for time in fixes.span] == [known["first time"], known["last time"]]
    first = tracking.crs.lonlat(fixes.track.xy[:1])[0]
    np.testing.assert_allclose(first, [known["first lon"], known["first lat"]], rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("no-header-pathtrack.pos", r"1: '14', 2: '05'.* 10: '4.422480'.*Add a line of names.*x="),
        ("no-header-technosmart.txt", r"1: '14-05-2023,06:00:00', 2: '58.49290'.*numbers with x="),
        ("../more-cases/bearings-from-stations.csv", "radio bearings .* not fixes"),
        ("../more-cases/columns-N-W.csv", r"4: 'W' \(-64.49763\).* x="),
        ("cp1251.csv", r"encoding=.*UTF-8"),
    ],
)
def test_a_refusal_says_what_will_work(name, words):
    with pytest.raises(InputError, match=words):
        read_files(CASES / name)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("gps-week-rollover.csv", "rollover"),
        ("seven-fixes-one-far.csv", "T1: 1, up to 1.1 km away on 2023-05-23"),
        ("id-nearly-empty.csv", "'GORILLA_ID' is mostly blank"),
        ("portal-folder", "not read: '900123-All.csv', '900123-Corrupt.csv'"),
    ],
)
def test_what_was_decided_is_said(name, words):
    assert words in notes(read_files(CASES / name))


def test_numbered_parts_of_a_date_are_year_first_and_say_so():
    tracking = read_files(CASES / "no-header-pathtrack.pos", x=10, y=9, time="3,2,1,4,5,6")
    assert str(tracking.usable.span[0]).startswith("2023-05-14T06:00")
    assert "the first date is 2023-05-14" in notes(tracking)


def test_an_unnamed_date_goes_with_its_heading_on_either_side(tmp_path):
    lines = (CASES / "date-column-unnamed.csv").read_text().splitlines()
    (tmp_path / "a.csv").write_text("".join(",".join(line.split(",")[::-1]) + "\n" for line in lines))
    assert (
        read_files(tmp_path / "a.csv").usable.span
        == read_files(CASES / "date-column-unnamed.csv").usable.span
    )
