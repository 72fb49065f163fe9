"""The settings file, the exclusions and the table of animals, as far as QGIS shares them."""

import re
from datetime import date, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from levelset_geo import InputError
from levelset_geo.habitat_layers import as_layers
from levelset_geo.hosting import (
    SAVED_OPTIONS,
    Exclusion,
    Fixes,
    excluded_fixes,
    exclusions_of,
    merge_settings,
    read_animals,
    read_exclusions,
    read_settings,
    read_tracking,
    settings_text,
    write_exclusions,
)

STORED = Path(__file__).parent / "stored"
quick = settings(max_examples=25, deadline=None, derandomize=True)


def file_with(folder, text, name="table.csv"):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def round_trip(folder, options):
    return read_settings(file_with(folder, settings_text(options, folder), "settings.toml"))


def test_settings_of_version_1_open_whole():
    tables = {name: str(STORED.resolve() / f"{name}-1.csv") for name in ("exclusions", "animals")}
    assert read_settings(STORED / "settings-1.toml") == {
        "timezone": "Europe/Rome",
        "max_speed": "10km/h",
        "levels": (50, 90),
        "method": "locoh",
        "by": ["year"],
        "central_place": {"M 03": [11.05, 46.01]},
        "k": 20,
        "compare": "sex",
        "report": True,
        "fixes": False,
        **tables,
    }
    noon = np.datetime64("2024-03-02T12:00:31")
    assert read_exclusions(tables["exclusions"]) == (("M 03", noon, noon, "A spike"), ("F09", noon, None, ""))
    assert read_animals(tables["animals"]) == {"M 03": {"sex": "M"}, "F09": {"sex": "F"}}


def test_settings_of_version_1_keep_their_layers_and_what_was_not_saved():
    saved, folder = read_settings(STORED / "settings-1-layers.toml"), STORED.resolve()
    road, cover = as_layers(saved["rsf"])
    assert (road.name, road.kind, Path(road.source)) == ("road", "distance", folder / "roads.gpkg")
    assert (cover.kind, int(cover.band), Path(cover.names)) == ("classes", 2, folder / "legend.csv")
    paths = [Path(path) for path in (saved["support"], saved["floor"], *saved["context"])]
    assert paths == [folder / name for name in ("island.gpkg", "seabed.tif", "rivers.gpkg")]
    assert saved["seasons"] == {"wet": [11, 4], "calving": ["05-15", "06-30"]}
    with pytest.raises(InputError, match="do not hold weights"):
        merge_settings(saved, {})


def test_every_setting_that_version_1_offers_keeps_its_name():
    text = (STORED / "settings-1-layers.toml").read_text().replace(",\n# ", ", ")
    offered = {name for names in re.findall(r"Not set: (.*)\.", text) for name in names.split(", ")}
    assert {"crs", "intervals", "used_available"} <= offered <= SAVED_OPTIONS.keys()


@quick
@given(st.text(st.characters(codec="utf-8", exclude_characters="\x7f")), st.floats(1e-300, 1e300))
def test_any_text_and_number_come_back(tmp_path_factory, text, number):
    options = {"sheet": text, "bandwidth": number, "compare": {text: text}}
    assert round_trip(tmp_path_factory.getbasetemp(), options).items() >= options.items()


def test_pythons_own_values_are_written_as_a_user_would(tmp_path):
    options = {"timezone": ZoneInfo("Europe/Rome"), "start": date(2024, 3, 1), "thin": timedelta(hours=1)}
    saved = round_trip(tmp_path, options | {"k": np.int64(9), "floor": "-30", "by": ()})
    assert [saved[name] for name in options] == ["Europe/Rome", "2024-03-01", "3600.0s"]
    assert (saved["k"], float(saved["floor"])) == (9, -30) and "by" not in saved


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2", "newer"),
        ("[study]\nmetod = 'mcp'", "Did you mean 'method'"),
        ("by = season", "line 1.*quotes"),
        ("levels = [0.95]", "settings.toml: Levels are percent"),
        ("support = 3", "name of a file"),
        ("report = 'no'", "true or false"),
        ("k = 3\n[parameters]\nk = 4", "twice"),
    ],
)
def test_a_bad_edit_is_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_settings(file_with(tmp_path, text, "settings.toml"))


def test_what_is_given_wins_and_what_was_not_saved_is_asked_for(tmp_path):
    saved = {"method": "locoh", "k": 9, "support": "a.gpkg", "thresholds": [1], "by": "year"}
    given = {"method": "kde", "levels": 90}
    assert merge_settings(saved, given | {"by": None}) == given | {"support": "a.gpkg"}
    assert merge_settings(saved, {"method": "locoh"}) == saved
    saved = round_trip(tmp_path, {"weights": np.ones(9)})
    with pytest.raises(InputError, match="do not hold weights"):
        merge_settings(saved, {})
    assert merge_settings(saved, {"weights": "equal"})["weights"] == "equal"


@quick
@given(st.lists(st.booleans(), min_size=12, max_size=12))
def test_chosen_fixes_are_found_again_in_any_order(tmp_path_factory, chosen):
    times = np.datetime64("2024-03-01", "us") + np.arange(12) // 2 * np.timedelta64(8, "h")
    fixes, path = Fixes(np.zeros((12, 2)), np.array(["=A", "007"] * 6, object), times=times), "chosen.csv"
    write_exclusions(exclusions_of(fixes, np.array(chosen)), path := tmp_path_factory.getbasetemp() / path)
    excluded, notes = excluded_fixes(fixes[np.arange(12)[::-1]], read_exclusions(path))
    assert excluded.tolist() == chosen[::-1] and not notes


def test_exclusions_are_counted_and_the_unmatched_are_named(tmp_path):
    times = pd.date_range("2024-03-01", periods=12, freq="6h")
    rows = [f"{id},{time},{11 + n / 1e3},46" for id in ("A", "B", "C") for n, time in enumerate(times)]
    file_with(tmp_path, "\n".join(["id,time,lon,lat", *rows]), "fixes.csv")
    text = "Animal;From;To;Reason\na;2024-03-01 06:00;2024-03-02;held\nC;;;bad\nB;2025-01-01;;Val Nera\n"
    account = read_tracking(tmp_path, exclusions=file_with(tmp_path, text), timezone="Asia/Tokyo").account
    assert [row["excluded"] for row in account.rows()] == [7, 0, 12]
    (note,) = account.remarks
    assert "B from 2024-12-31 15:00:00 UTC on (Val Nera)" in str(note) and "Nera" not in note.public


def test_one_time_is_one_fix_even_at_midnight(tmp_path):
    midnight = np.datetime64("2024-03-01T00:00")
    table = file_with(tmp_path, "id,time\nA,2024-03-01 00:00:00\n")
    assert read_exclusions(table) == (Exclusion("A", midnight, midnight),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,reason\nA,bad", "needs the columns"),
        ("id,time\nA,", "has no time"),
        ("id,date,time\nA,2024-03-01,12:00", "in one column"),
        ("id,start,end\n,2024-03-01,", "names no animal"),
        ("id,start,end\nA,2024-03-02,2024-03-01", "ends before"),
    ],
)
def test_unclear_exclusions_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_exclusions(file_with(tmp_path, text))


def test_a_sheet_of_animals_as_people_write_it(tmp_path):
    text = (
        "Animals;;\n\nID;Sex;Mass;Method;Capture lat\nA;M;;deer;46\nB;f;21,5;net;46\n;;\nC;F;NA;net;46\nD;F\n"
    )
    assert read_animals(file_with(tmp_path, text)) == {
        "A": {"Sex": "M", "Mass": None, "animal_Method": "deer"},
        "B": {"Sex": "F", "Mass": 21.5, "animal_Method": "net"},
        "C": {"Sex": "F", "Mass": None, "animal_Method": "net"},
        "D": {"Sex": "F", "Mass": None, "animal_Method": None},
    }
    with pytest.raises(InputError, match="A has two rows, which differ in 'sex'"):
        read_animals(file_with(tmp_path, "id,sex\nA,M\nA,F\n"))
