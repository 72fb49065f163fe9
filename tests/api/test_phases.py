import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import levelset_geo as lg
from benchmarks.migrants import DAY, migrant, resident
from levelset_geo.cli import commands
from levelset_geo.core.tracks.phases import JOURNEY, STAY, STOPOVER, spans
from levelset_geo.core.tracks.sample import Sample
from levelset_geo.datasets import herd
from levelset_geo.study.settings import Settings

YEAR = ["winter stay", "spring journey", "spring stopover", "summer stay"]
YEAR += ["autumn journey", "autumn stopover", "winter stay"]


@pytest.fixture(scope="module")
def deer():
    return lg.example_fixes(study="herd").query("id == 'D01'")


@pytest.fixture(scope="module")
def split(deer):
    return lg.home_range(deer, (50, 99), method="kde", by="phase")


@pytest.mark.parametrize(("slow", "share"), [(False, 0.95), (True, 0.9)])
def test_migrants_dates_are_within_two_days(slow, share):
    errors = []
    for seed in range(20):
        track, dates = migrant(np.random.default_rng(seed), slow=slow)
        rows = [row for span in spans(track) if span.kind == JOURNEY for row in span[1:]]
        errors += np.abs(track.seconds[rows] / DAY - dates).tolist()
    assert np.mean(np.less_equal(errors, 2)) >= share


@pytest.mark.parametrize("kind", ["plain", "den", "excursion", "seasons"])
def test_residents_are_not_split(kind):
    found = [spans(resident(np.random.default_rng(seed), kind)) for seed in range(20)]
    assert sum([span.kind for span in each] != [STAY] for each in found) <= 1


@settings(max_examples=30)
@given(st.integers(0, 10_000))
def test_phases_of_any_walk_are_in_order_and_do_not_overlap(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 400)
    leaps = (rng.standard_cauchy((count, 2)) * (rng.random((count, 1)) < rng.random())).cumsum(axis=0)
    times = (rng.pareto(1.2, count) * DAY / 4).cumsum().astype("datetime64[s]")
    found = spans(Sample(100 * leaps + rng.normal(0, rng.choice([0, 100]), (count, 2)), times=times))
    rows = [row for span in found if span.kind != STOPOVER for row in span[1:]]
    assert rows and rows == sorted(rows) and rows[-1] < count


def test_stays_get_ranges_and_journeys_get_bridges(deer, split):
    table, wide = split.phases(), split.isopleths.query("level == 99")
    assert table["phase"].tolist() == wide["phase"].tolist() == YEAR
    assert table["period"].tolist() == wide["period"].tolist() and table["period"][0] == "2023 winter stay"
    assert (wide["method"] == "kde").tolist() == (table["kind"] == STAY).tolist()
    assert set(wide.query("method == 'bridge'")["verdict"]) == {"journey"} and not split.notes
    dates = pd.to_datetime(table.query("kind == 'journey'")[["start", "end"]].to_numpy().ravel())
    assert list((dates - herd.START) / pd.Timedelta(days=1)) == pytest.approx(
        herd.simulate()[1]["D01"], abs=1
    )
    winter, corridor, _, summer = wide.geometry[:4]
    assert any(part.intersects(winter) and part.intersects(summer) for part in corridor.geoms)
    assert (split.account.used, split.account.left_out) == (len(deer), {})


def test_names_follow_the_hemisphere_or_your_seasons(deer):
    south = deer.set_crs(32712, allow_override=True)
    names = lg.home_range(south, method="mcp", by="phase").phases()["phase"]
    assert names[:2].tolist() == ["summer stay", "autumn journey"]
    own = lg.home_range(deer, method="mcp", by="phase", seasons="dry=Apr..Sep; wet=Oct..Mar").phases()
    assert own["phase"][[0, 1, 3]].tolist() == ["wet stay", "dry journey", "dry stay"]


@pytest.mark.parametrize("form", ["table", "csv", "european", "workbook"])
def test_the_table_passed_back_gives_the_same_ranges(deer, split, form, tmp_path):
    table = given = split.phases()
    dated = table.assign(start=pd.to_datetime(table["start"]), end=pd.to_datetime(table["end"]))
    if form == "workbook":
        dated.to_excel(given := tmp_path / "phases.xlsx", index=False)
    elif form == "european":
        dated.to_csv(
            given := tmp_path / "p.csv", sep=";", decimal=",", date_format="%d.%m.%Y %H:%M", index=False
        )
    elif form == "csv":
        split.save(tmp_path, rasters=())
        given = tmp_path / "phases.csv"
    again = lg.home_range(deer.sample(frac=1, random_state=0), (50, 99), method="kde", phases=given)
    pd.testing.assert_frame_equal(again.summary, split.summary)


def test_edits_are_followed(deer):
    rows = [
        (7, "stay", "calving", "2024-06-01", "2024-06-10"),
        (7, "journey", "winter stay", None, "2024-01-03"),
    ]
    table = pd.DataFrame(rows, columns=["id", "kind", "phase", "start", "end"])
    fixes = pd.concat([deer.assign(id="007"), deer.assign(id="other")[:300]])
    ranges = lg.home_range(fixes, 95, method="mcp", phases=table, max_gap=9)
    found = ranges.summary.set_index("phase")
    assert found["method"].to_dict() == {"autumn journey": "bridge", "calving": "mcp", "resident stay": "mcp"}
    assert found["n_fixes"]["calving"] == deer["time"].between("2024-06-01", "2024-06-10 23:59").sum()
    assert json.loads(found["params"]["autumn journey"])["max_gap"] == 9
    assert ranges.account.left_out == {"no period": len(fixes) - found["n_fixes"].sum()}
    assert [note.animals for note in ranges.study.notes if note.kind == "phases found"] == [("other",)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "nap"}, "stay, journey, stopover"),
        ({"end": "2020-01-01"}, "ends before it starts"),
        ({"start": "soon"}, "soon"),
        ({"id": "nobody"}, "No animal"),
    ],
)
def test_a_bad_table_is_refused(deer, split, change, message):
    with pytest.raises(lg.InputError, match=message):
        lg.home_range(deer, phases=split.phases().assign(**change))


def test_phases_need_one_animals_times_and_yield_to_a_column(deer):
    with pytest.raises(lg.InputError, match="time"):
        lg.home_range(deer.drop(columns="time"), by="phase")
    with pytest.raises(lg.InputError, match="pool"):
        lg.home_range(lg.example_fixes(), id="none", by="phase")
    own = lg.home_range(deer.assign(phase=np.arange(len(deer)) // 1500), 95, method="mcp", by="phase")
    assert own.summary["period"].tolist() == ["0", "1"]


def test_a_track_too_short_for_a_range_stops_no_other(deer):
    with pytest.warns(UserWarning, match="1 skipped"):
        ranges = lg.home_range(pd.concat([deer, deer[:1].assign(id="one")]), 95, method="mcp", by="phase")
    assert ranges.summary["phase"].tolist() == YEAR and ranges.account.left_out == {"group skipped": 1}


def test_a_bridge_does_not_cross_the_time_of_another_period(deer):
    ranges = lg.home_range(deer[:200].assign(part=np.arange(200) // 4 % 2), method="bridge", by="part")
    assert [int(each.path.bridged.sum()) for each in ranges.estimates.values()] == [75, 75]


def test_the_command_writes_the_table_and_the_methods(deer, tmp_path):
    deer.to_file(tmp_path / "deer.gpkg")
    words = ["estimate", tmp_path / "deer.gpkg", "-o", tmp_path / "out", "--by", "phase", "-m", "mcp"]
    assert CliRunner().invoke(commands, [*map(str, words), "--report", "--rasters", "none"]).exit_code == 0
    assert pd.read_csv(tmp_path / "out/phases.csv")["phase"].tolist() == YEAR
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert all(words in page for words in ("Stays and journeys", "split by phase", "Kranstauber"))


@pytest.mark.skipif("LEVELSET_GEO_DATA" not in os.environ, reason="needs LEVELSET_GEO_DATA")
def test_the_vulture_commutes_between_canada_and_venezuela():
    fixes = lg.read_fixes(Path(os.environ["LEVELSET_GEO_DATA"]) / "movebank/vulture.csv.gz")
    ranges = lg.home_range(fixes[fixes["time"] < "2009-07-01"], 95, method="mcp", by="phase")
    rows = ranges.isopleths[~ranges.isopleths["phase"].str.endswith("stopover")]
    cycle = ["summer stay", "autumn journey", "winter stay", "spring journey"]
    assert rows["phase"].tolist() == [*cycle, *cycle, "summer stay"]
    assert (rows.bounds["miny"][::4] > 50).all() and (rows.bounds["maxy"][2::4] < 11).all()


def test_journeys_count_in_mean_areas_only_as_classes_of_their_own(split):
    stays = split.summary.query("level == 99 and phase.str.endswith('stay')")
    for by in (None, "id", {"D01": "doe"}):
        mean = split.compare(by).iloc[-1]
        assert mean["n_ranges"] == 3 and mean["mean_km2"] == pytest.approx(stays["area_km2"].mean())
    assert set(split.compare("id,phase")["class"]) == {f"D01 {name}" for name in YEAR}


def test_a_corridor_is_unbroken_whatever_the_levels(deer):
    cores = lg.home_range(deer, 50, method="mcp", by="phase")
    route = cores.corridors("phase").set_index("class").geometry["spring journey"]
    start, end = cores.phases().set_index("phase").loc["spring journey", ["start", "end"]]
    fixes = deer[deer["time"].between(start, end)]
    assert len(route.geoms) == 1 and fixes.within(route).mean() > 0.98


def test_a_date_edited_in_only_one_of_two_rows_is_noted(deer, split):
    table = split.phases()
    assert not [
        note for note in lg.home_range(deer, method="mcp", phases=table).notes if "days after" in note
    ]
    table.loc[0, "end"] = str(pd.Timestamp(table.loc[0, "end"]) + pd.Timedelta(days=5))[:16]
    notes = lg.home_range(deer, method="mcp", phases=table).notes
    assert [note for note in notes if "winter stay ends 5 days after" in note]


def test_a_population_keeps_the_wide_tail_of_a_bridges_long_step():
    hours = np.r_[np.arange(20), 40 + np.arange(20)]
    xy = np.random.default_rng(0).normal(0, 100, (40, 2))
    times = np.datetime64("2024-01-01") + hours.astype("timedelta64[h]")
    own = lg.home_range(xy, time=times, crs="local", method="bridge", error=5)
    assert own.population().summary["area_km2"].tolist() == pytest.approx(own.summary["area_km2"], rel=0.025)


def test_a_column_whose_name_ends_in_phase_makes_no_journeys(deer):
    with pytest.raises(lg.InputError, match="window"):
        lg.home_range(deer.assign(moon_phase="full"), by="moon_phase", method="kde", window=15)
    assert Settings.of(by="daynight, Phases", method="kde", window=15).bridging["window"] == 15


def test_each_of_the_herds_journeys_is_one_piece_at_95_percent():
    rows = lg.home_range(lg.example_fixes(study="herd"), 95, method="mcp", by="phase").isopleths
    assert rows[rows["phase"].str.endswith("journey")].count_geometries().tolist() == [1] * 24


def test_a_stay_that_holds_a_shift_is_not_told_to_split_by_phase(deer, split):
    whole = split.phases()[:1].assign(end=None)
    (note,) = (note for note in lg.home_range(deer, method="mcp", phases=whole).notes if "apart" in note)
    assert "phases=" in note and "by phase" not in note
    assert "by phase" in " ".join(lg.home_range(deer, method="mcp").notes)
