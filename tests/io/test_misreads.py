"""Files that look right and are not. Each is a simulated study with one thing done to it."""

import bz2
from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from reading_helpers import notes, read

import levelset_geo as lg
from levelset_geo.io.reading.files import read_tracking
from levelset_geo.io.reading.frames import read_files, screen_frame
from levelset_geo.io.reading.questions import Question

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def walk(seed=0, count=120, *, every="2h", start="2023-05-14 06:00", east=0.0, memory=0.6, size=0.005):
    """One resident animal. `size` and `east` are degrees."""
    shocks = np.random.default_rng(seed).normal(0, size * np.sqrt(1 - memory**2), (count, 2))
    for row in range(1, count):
        shocks[row] += memory * shocks[row - 1]
    lon, lat = (shocks + np.array([14.5 + east, 47.5])).round(6).T
    return pd.DataFrame(
        {"timestamp": pd.date_range(start, periods=count, freq=every), "lon": lon, "lat": lat}
    )


def pair(column, *, east=0.1, lag="37min", values=("G71", "G72")):
    one, other = walk(1), walk(2, east=east)
    other["timestamp"] += pd.Timedelta(lag)
    both = pd.concat([one.assign(**{column: values[0]}), other.assign(**{column: values[1]})])
    return both.sort_values("timestamp", ignore_index=True)


def as_points(table):
    return gpd.GeoDataFrame(
        table.drop(columns=["lon", "lat"]), geometry=gpd.points_from_xy(table.lon, table.lat), crs=4326
    )


@pytest.fixture(params=["file", "frame"])
def screened(request, tmp_path):
    """Files, and frames or QGIS layers, are judged alike."""
    if request.param == "file":
        return lambda table, **options: read(tmp_path, table.to_csv(index=False), **options)
    return lambda table, **options: screen_frame(as_points(table), **options)


def offered(read_it, *arguments):
    """The values of `id` among which the reader asks the user to choose."""
    with pytest.raises(Question) as caught:
        read_it(*arguments)
    return [answer.options["id"] for answer in caught.value.answers]


@pytest.mark.parametrize("values", [("G71", "G72"), (150.12, 150.34)])
@pytest.mark.parametrize("layout", [{}, {"east": 0, "lag": "40s"}], ids=["apart", "together at one time"])
def test_a_column_of_any_name_that_makes_tracks_is_offered(screened, layout, values):
    table = pair("Q7", values=values, **layout).assign(battery=np.random.default_rng(0).integers(3, 6, 240))
    assert offered(screened, table) == ["Q7", "file", "none"]
    assert screened(table, id="Q7").account.used_by_animal == {str(value): 120 for value in values}


def test_downloads_pasted_below_each_other_are_animals(screened):
    table = pair("Q7", east=0, values=(1, 2)).sort_values(["Q7", "timestamp"])
    assert offered(screened, table)[0] == "Q7"


def test_a_question_shows_sample_values_and_the_options_to_add(tmp_path):
    with pytest.raises(lg.InputError) as caught:
        read(tmp_path, pair("Q 7").to_csv(index=False))
    assert """\n  id='Q 7' (--id "Q 7"): 'Q 7' holds 'G71', 'G72'.\n  id='file' (--id file)""" in str(
        caught.value
    )


@pytest.mark.parametrize(
    ("every", "memory"), [("1min", 0.9), ("2h", 0), ("2h", 0.6), ("2h", 0.99), ("1D", 0)]
)
def test_one_animal_is_not_split_by_its_other_columns(screened, memory, every):
    table, random = walk(3, 400, every=every, memory=memory), np.random.default_rng(1)
    table = table.assign(
        who=random.choice(list("ABC"), 400),
        turn=np.arange(400) % 12,
        side=np.where(table.lon > 14.5, "wood", "field"),
        square=table.lon.round(2).astype(str) + table.lat.round(2).astype(str),
        leg=np.arange(400) // 50,
    )
    tracking = screened(table)
    assert (tracking.id_column, tracking.account.used) == (None, 400)


@pytest.mark.parametrize("east", [0, 0.1])
def test_a_species_or_an_observer_does_not_beat_the_id(screened, east):
    assert offered(screened, pair("ID", east=east).assign(Animal="red fox")) == ["Animal", "ID"]
    observers = np.random.default_rng(0).choice(["Kim", "Jo", "Al"], 240)
    assert offered(screened, pair("Collar", east=east).assign(Name=observers)) == ["Name", "Collar"]
    assert offered(screened, walk().assign(Collar="C1", Name=observers[:120])) == ["Name", "Collar"]


@pytest.mark.parametrize(("shared", "own"), [("Animal", "ID"), ("Name", "Collar")])
def test_a_species_or_an_observer_does_not_join_the_animals_of_several_files(tmp_path, shared, own):
    for animal, table in pair(own, east=0.1).assign(**{shared: "Kim"}).groupby(own):
        table.to_csv(tmp_path / f"{animal} download.csv", index=False)
    assert offered(read_files, tmp_path) == [shared, own, "file"]


def test_a_named_animal_keeps_its_successive_collars_and_a_collar_its_successive_animals(screened):
    halves = np.arange(120) // 60
    for column in ("Animal", "Name"):
        assert screened(walk().assign(**{column: "Bella"}, Collar=4000 + halves)).id_column == column
        assert (
            screened(walk().assign(**{column: np.where(halves, "Ada", "Bo")}, Collar=4000)).id_column
            == column
        )


def test_an_id_beats_a_trait_that_parts_the_same_animals(screened):
    table = pair("Sex", values="FM")
    assert offered(screened, table.assign(Q7=table["Sex"].map({"F": 71, "M": 72})))[:2] == ["Q7", "Sex"]


@pytest.mark.parametrize(
    ("values", "lag"), [(("Ada", "Bo"), "100D"), ((1, 2), "100D"), (("G71", "G72"), "10D")]
)
def test_animals_that_may_have_been_tracked_one_after_another_are_asked_about(screened, values, lag):
    assert offered(screened, pair("Q7", east=0, lag=lag, values=values))[0] == "Q7"


@pytest.mark.parametrize("heading", ["Season", "Site", "Trip"])
def test_the_seasons_of_a_migrant_only_get_a_note(screened, heading):
    tracking = screened(pair(heading, east=0.5, lag="100D", values=("winter", "summer")))
    assert tracking.id_column is None and f"If {heading!r} names several" in notes(tracking)


def test_numbered_bursts_are_not_animals(screened):
    table = walk(count=200, every="1D").loc[np.repeat(np.arange(20), 10)].reset_index(drop=True)
    table = table.assign(burst=101 + table.index // 10, lon=table.lon + table.index % 10 / 1e5)
    table["timestamp"] += pd.to_timedelta(table.index % 10, "s")
    assert screened(table).id_column is None


def test_a_commuter_is_one_animal_if_a_column_or_the_user_says_so(screened):
    table = walk(every="12h").assign(Q7=("roost", "feed") * 60)
    table.loc[::2, "lon"] += 0.2
    assert screened(table.assign(ID="goose")).account.used_by_animal == {"goose": 120}
    assert "file" in offered(screened, table)
    assert list(screened(table, id="file").account.used_by_animal.values()) == [120]


@pytest.mark.parametrize("column", ["Fix", "Observer"])
def test_a_track_that_was_sorted_by_a_column_is_one_animal(screened, column):
    table = walk(memory=0).assign(**{column: np.random.default_rng(0).choice(["2D", "3D"], 120)})
    assert screened(table.sort_values(column, kind="stable")).id_column is None


def test_rounds_of_many_neighbours_are_not_pooled(screened):
    animals = [walk(n, 25, every="3D", start="2023-05-14", east=n / 50, memory=0) for n in range(8)]
    table = pd.concat(each.assign(MHz=150 + n / 10) for n, each in enumerate(animals))
    assert screened(table.sort_values(["timestamp", "MHz"])).id_column == "MHz"


def test_no_name_holds_an_animal_in_two_places_at_once(screened):
    assert offered(screened, pair("Sensor ID", lag="0s").assign(AnimalID="unknown")) == [
        "AnimalID",
        "Sensor ID",
    ]


def test_an_id_that_counts_each_animals_fixes_is_not_the_animal(screened):
    table = pd.concat(walk(n, 30, east=n / 10).assign(ID=range(1, 31), Collar=400 + n) for n in range(6))
    assert offered(screened, table) == ["ID", "Collar", "file"]
    rounds = table.assign(ID=table.pop("Collar")).sort_values(["timestamp", "ID"])
    assert screened(rounds).id_column == "ID"


def test_the_id_of_a_blank_shapefile_is_not_the_animal(screened):
    assert screened(pair("OtterID", east=0, lag="100D").assign(id=0)).id_column == "OtterID"


def test_an_animal_called_z_is_no_argos_class(screened):
    assert screened(pair("Tier", values="AZ")).account.used_by_animal == {"A": 120, "Z": 120}


@pytest.mark.parametrize("values", [("FastGPS", "Argos"), ("GPS", "VHF")])
def test_sensors_under_any_heading_are_not_animals(screened, values):
    tracking = screened(pair("Q7", east=0.01, lag="1min", values=values).assign(ID="seal"))
    assert tracking.account.counts == {"seal": {"used": 120, "other sensor": 120}}
    assert [note.kind for note in tracking.account.remarks] == ["sensors"]


def test_the_route_of_a_download_is_no_sensor(screened):
    assert screened(walk().assign(Download=["VHF", "Argos"] * 60)).account.used == 120


def test_the_one_animal_in_two_places_at_once_is_named_with_dates(screened):
    herd = [walk(n).assign(AnimalID=f"F{n}") for n in range(9)]
    (note,) = screened(pd.concat([*herd, walk(20).assign(AnimalID="F3")])).account.remarks
    assert note.animals == ("F3",)
    assert "F3 from 2023-05-14 to 2023-05-24" in str(note)


def test_nothing_depends_on_todays_date(screened):
    assert not notes(screened(pair("ID", lag="30000D")))
    ambiguous = screened(walk(count=3).assign(timestamp=[f"30/06/05 0{hour}:00" for hour in range(3)]))
    assert "2005-06-30 (dmy) or 2030-06-05 (ymd)" in notes(ambiguous)


def test_nameless_gpx_tracks_that_are_out_at_one_time_are_not_pooled(tmp_path):
    point = '<trkpt lon="{0.lon}" lat="{0.lat}"><time>{0.timestamp:%Y-%m-%dT%H:%M:%SZ}</time></trkpt>'
    tracks = ("".join(map(point.format, each.itertuples())) for each in (walk(), walk(1)))
    text = "<gpx>" + "".join(f"<trk><trkseg>{each}</trkseg></trk>" for each in tracks) + "</gpx>"
    assert offered(read, tmp_path, text, "a.gpx")[0] == "track"


def read_folder(folder, tables, **options):
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return read_files(folder, **options).account.used_by_animal


def test_a_portals_other_files_add_nothing_to_its_locations(tmp_path):
    table = walk(size=0.1).assign(Ptt=7, Type=["FastGPS", "Argos", "Argos"] * 40, Quality="B")
    argos = table[table.Type == "Argos"].drop(columns=["Type", "Quality"])
    quotes = pd.concat(argos.assign(timestamp=argos.timestamp - pd.Timedelta(hours=h)) for h in (1, 20, 50))
    tables = {"7-Locations": table, "7-Argos": argos, "7-Histos": quotes.assign(Bin=1)}
    assert read_folder(tmp_path, tables, sensor="all") == {"7": 120}
    assert read_folder(tmp_path, tables | {"77-Argos": walk(4).assign(Ptt=77)}) == {"7": 40, "77": 120}


def test_copies_in_local_time_with_dates_alone_or_overlapping_without_times(tmp_path):
    table = walk().assign(ID="A")
    bare = table.drop(columns="timestamp")
    for one, other in [
        (table, table.assign(timestamp=table.timestamp + pd.Timedelta("1h"))),
        (table.assign(timestamp=table.timestamp.dt.date), table),
        (bare[:80], bare[40:]),
    ]:
        assert read_folder(tmp_path, {"a": one, "b": other}) == {"A": 120}


def test_companions_are_no_copies(tmp_path):
    mother = walk()
    calf = mother.assign(lon=mother.lon + 1e-4)
    rounded = {"a": mother.round({"lon": 4, "lat": 4}), "b": calf.round({"lon": 4, "lat": 4})}
    assert read_folder(tmp_path, rounded) == {"a": 120, "b": 120}
    seen = {"a": mother.assign(ID="F"), "b": mother.assign(ID="M", remark="with her")}
    assert read_folder(tmp_path, seen) == {"F": 120, "M": 120}


def test_fish_at_the_same_receivers_in_files_of_other_columns_are_no_copies(tmp_path):
    receivers, random = walk(count=8)[["lon", "lat"]].to_numpy(), np.random.default_rng(0)
    tables = {"a": walk(), "b": walk().assign(depth=3)}
    for table in tables.values():
        table[["lon", "lat"]] = random.choice(receivers, 120)
    assert read_folder(tmp_path, tables) == {"a": 120, "b": 120}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Latitud;Longitud", "40.1 Sur;3.998 Oeste"),
        ("Latitud Sur;Longitud (O)", "40.1;3.998"),
        ("Latitud;N/S;Longitud;E/O", "40.1;S;3.998;O"),
        ("Lat;;Long;", "40.1;S;3.998;W"),
        ("S_Lat;W_Long", "40.1;3.998"),
        ("South latitude;West longitude", "40.1;3.998"),
        ("GPSLatitude;GPSLatitudeRef;GPSLongitude;GPSLongitudeRef", "40.1;South;3.998;West"),
    ],
)
def test_the_sides_of_degrees_are_never_lost(tmp_path, header, cells):
    assert read(tmp_path, f"{header}\n{cells}\n{cells}\n").usable.xy[0].tolist() == [-3.998, -40.1]


def test_a_zero_is_judged_by_the_spacing_of_the_other_fixes(tmp_path, screened):
    near = walk(east=-14.9)
    near.loc[::3, "lon"] = 0
    assert screened(near).account.left_out == {"no position": 40}
    assert not screened(walk(every="3D", east=-14.5, size=4).round({"lon": 0, "lat": 0})).account.left_out
    grid = pd.DataFrame({"Easting": (near.lon != 0) * (6e5 + near.index), "Northing": 5e6 + near.index})
    assert read(tmp_path, grid.to_csv(), crs="EPSG:32632").account.left_out == {"no position": 40}


def test_monthly_visits_keep_their_dates(screened):
    days = [f"2020-{month:02}-{day:02}" for month in range(1, 13) for day in (3, 7, 10)]
    times = pd.to_datetime(sorted([*days, "2020-06-15", "2020-06-20", "2020-06-25"]))
    assert (screened(walk(count=39, memory=0).assign(timestamp=times)).usable.times == times).all()


def test_a_stopped_collar_is_dropped_past_its_errors(screened):
    still = walk(4, 300, start="2023-05-24 06:00", memory=0, size=0.0001, east=0.01)
    still.loc[[40, 41, 130, 131, 200, 201], "lon"] += 0.003
    assert screened(pd.concat([walk(), still]), drop_stopped=True).account.left_out == {"stopped": 300}


def test_columns_that_were_given_and_are_not_there_are_named(tmp_path):
    with pytest.raises(lg.InputError, match="no columns 'east', 'north'"):
        read(tmp_path, walk().to_csv(), x="east", y="north")


def test_animals_that_no_column_tells_apart_are_pooled_only_on_request(screened):
    table = pair("Q", lag="0s").drop(columns="Q")
    assert offered(screened, table) == ["file", "none"]
    assert screened(table, id="none").fixes.pooled


def test_a_name_written_once_above_its_rows_holds_for_them_on_request(screened):
    table = pair("Animal").sort_values("Animal")
    table.loc[table["Animal"].duplicated(), "Animal"] = None
    with pytest.raises(lg.InputError, match="'fill-ids'"):
        screened(table)
    assert screened(table, repair="fill-ids").account.used_by_animal == {"G71": 120, "G72": 120}


def test_any_space_in_an_id_is_a_space(screened):
    assert screened(walk().assign(animal=["F 01", "F\xa001", "F  01\u200b"] * 40)).account.used_by_animal == {
        "F 01": 120
    }


def gpx(**tracks):
    def points(table):
        rows = table.itertuples()
        return "".join(
            f'<trkpt lat="{r.lat}" lon="{r.lon}"><time>{r.timestamp:%FT%TZ}</time></trkpt>' for r in rows
        )

    named = (
        f"<trk><name>{name}</name><trkseg>{points(table)}</trkseg></trk>" for name, table in tracks.items()
    )
    return f"<gpx>{''.join(named)}</gpx>"


def test_named_gpx_tracks_are_animals_and_a_devices_logs_are_not(tmp_path):
    first, later = walk(), walk(1, start="2023-07-01 06:00")
    assert read(tmp_path, gpx(Ada=first, Bo=later), "a.gpx").account.used_by_animal == {"Ada": 120, "Bo": 120}
    logs = {"ACTIVE LOG 001": first, "ACTIVE LOG 002": later}
    assert read(tmp_path, gpx(**logs), "a.gpx").account.used_by_animal == {"a": 240}


COPIES = {
    "GPX": lambda table: ("b.gpx", gpx(x=table.round({"lon": 5, "lat": 5}))),
    "rounded, in local time": lambda table: (
        "b.csv",
        table.assign(timestamp=table.timestamp + pd.Timedelta("2h"), n=1)
        .round({"lon": 4, "lat": 4})
        .to_csv(),
    ),
    "without times": lambda table: ("b.csv", table[["lon", "lat"]].to_csv(index=False)),
}


@pytest.mark.parametrize("form", COPIES)
def test_one_download_in_two_forms_counts_once_and_two_animals_twice(tmp_path, form):
    walk().assign(animal="F1").to_csv(tmp_path / "a.csv", index=False)
    name, content = COPIES[form](walk())
    (tmp_path / name).write_text(content)
    paths = sorted(tmp_path.iterdir())
    assert read_files(paths).account.counts == {"F1": {"used": 120, "repeat": 120}}
    (tmp_path / name).write_text(COPIES[form](walk(5))[1])
    assert read_files(paths).account.used_by_animal == {"F1": 120, "b": 120}


def test_a_file_without_times_that_is_read_twice(tmp_path):
    table = walk()[["lon", "lat"]]
    for name in ("a.csv", "a (1).csv"):
        table.to_csv(tmp_path / name, index=False)
    assert list(read_files(tmp_path).account.used_by_animal.values()) == [120]
    assert read(tmp_path, pd.concat([table, table]).to_csv(index=False)).account.used == 120


@pytest.mark.parametrize("columns", [["timestamp", "lon", "lat"], ["lon", "lat"]])
def test_animals_at_the_same_few_receivers_are_no_copies(tmp_path, columns):
    for seed in (1, 2):
        walk(seed).round({"lon": 2, "lat": 2})[columns].to_csv(tmp_path / f"fish{seed}.csv", index=False)
    assert read_files(tmp_path).account.used_by_animal == {"fish1": 120, "fish2": 120}


@pytest.mark.parametrize("spot", [(0, 2.007813), (14.5, 0), (-1, -1), (114.06, 22.54)])
@pytest.mark.parametrize("share", [0.1, 0.6])
def test_a_placeholder_is_no_position(screened, spot, share):
    table, failed = walk(), np.random.default_rng(0).random(120) < share
    table.loc[failed, ["lon", "lat"]] = spot
    assert screened(table).account.left_out == {"no position": failed.sum()}


def test_a_fix_on_the_meridian_of_greenwich_is_a_position(screened):
    table = walk(east=-14.5)
    table.loc[5, "lon"] = 0
    assert screened(table).account.used == 120


@pytest.mark.parametrize("count", [40, 60, 80])
def test_many_lost_signs_are_still_pointed_out(screened, count):
    table = walk(east=-18)
    table.loc[: count - 1, "lon"] *= -1
    assert f": {min(count, 120 - count)}, up to 52" in notes(screened(table))


@pytest.mark.parametrize(
    ("header", "cells", "east"),
    [
        ("Longitud,Latitud", "3.998 O,40.1 N", False),
        ("Longitude,Latitude,Heure", "3°59'52.8\"O,40.1,6h", False),
        ("Länge,Breite", "O 3.998,N 40.1", True),
        ("Longitud,E/W,Latitud", "3.998,O,40.1", False),
        ("lon,lat", "3.998o,40.1o", True),
    ],
)
def test_o_is_west_or_east_by_the_language(tmp_path, header, cells, east):
    assert read(tmp_path, f"{header}\n{cells}\n").fixes.xy[0, 0] == pytest.approx(3.998 if east else -3.998)
    with pytest.raises(lg.InputError, match="Write W or E"):
        read(tmp_path, "lon,lat\n3.998 O,40.1\n")


@pytest.mark.parametrize(("name", "good", "bad"), [("eobs:status", "A", "D"), ("LC", "2", "Z")])
def test_flags_that_speak_of_the_fix(screened, name, good, bad):
    assert screened(walk().assign(**{name: [good, good, bad] * 40})).account.used == 80


@pytest.mark.parametrize(("name", "good", "bad"), [("Visible", "Y", "N"), ("Status", "OK", "Failed")])
def test_flags_that_may_speak_of_something_else_apply_on_request(screened, name, good, bad):
    table = walk().assign(**{name: [good, good, bad] * 40})
    assert screened(table).account.used == 120
    assert f"flagged= (--flagged) as '{name}={bad}'" in notes(screened(table))
    assert screened(table, flagged=f"{name}={bad.lower()}").account.left_out == {"flagged": 40}


@pytest.mark.parametrize("gap", [slice(0, 100), slice(100, 300), slice(300, 400)])
def test_a_poorer_sensor_is_kept_for_the_time_that_no_better_one_covers(screened, gap):
    table = walk(count=400, every="13h").assign(id="A", method="GPS")
    table.loc[table.index[gap], "method"] = "VHF"
    assert screened(table).account.used == 400


def test_each_animals_best_sensor_is_used_unless_the_user_chooses(screened):
    table = pair("animal").assign(**{"sensor-type": "argos-doppler-shift"})
    table.loc[table.index[table.animal == "G71"][::2], "sensor-type"] = "gps"
    tracking = screened(table)
    assert tracking.account.counts == {"G71": {"used": 60, "other sensor": 60}, "G72": {"used": 120}}
    assert "G71: 60 of 60 GPS, 0 of 60 Argos; G72: 120 of 120 Argos" in notes(tracking)
    assert screened(table, sensor="Argos").account.used == 180
    assert (
        screen_frame(screened(table, sensor="all").table.assign(lon=table.lon, lat=table.lat)).account.used
        == 240
    )
    with pytest.raises(lg.InputError, match="choose among 'GPS', 'Argos', 'all'"):
        screened(table, sensor="radio")


def test_a_rollover_and_a_clock_never_set_are_repaired_only_on_request(screened):
    table = walk()
    true = table.timestamp.to_numpy("datetime64[us]", copy=True)
    table.loc[70:, "timestamp"] -= pd.Timedelta(weeks=1024)
    table.loc[:4, "timestamp"] = pd.date_range("1980-01-06 00:03", periods=5, freq="2h")
    tracking = screened(table)
    np.testing.assert_array_equal(tracking.fixes.times, table.timestamp.to_numpy("M8[us]"))
    assert "as 'rollover'" in notes(tracking) and "as 'unset-clock'" in notes(tracking)
    repaired = screened(table, repair="rollover, unset-clock").fixes.times
    np.testing.assert_array_equal(repaired[5:], true[5:])
    assert np.isnat(repaired[:5]).all()
    with pytest.raises(lg.InputError, match="takes 'swapped-dates'"):
        screened(table, repair="clock")


def test_two_studies_of_one_animal_twenty_years_apart_keep_their_times(screened):
    table = pd.concat([walk(0, 400, every="1D", start=start) for start in ("2001-03-01", "2020-10-01")])
    np.testing.assert_array_equal(screened(table).fixes.times, table.timestamp.to_numpy("M8[us]"))


def test_the_advice_on_outlying_times_concerns_one_animal_and_ends_once_followed(tmp_path):
    table = pd.concat([walk(0).assign(id="A"), walk(1, start="2026-05-14").assign(id="B")], ignore_index=True)
    table.loc[115:119, "timestamp"] += pd.Timedelta(days=1096)  # when B was tracked, so no last date will do
    table.to_csv(path := tmp_path / "fixes.csv", index=False)
    said = notes(read_files(path))
    assert "5 fixes: A from 2026-05-23 to 2026-05-24" in said and "exclusions" in said
    (exclusions := tmp_path / "exclusions.csv").write_text("id,start,end\nA,2026-01-01,\n")
    assert "years from" not in notes(read_files(path, exclusions=exclusions))


def half_swapped(rows=slice(None)):
    table = walk(0, 400, every="6h", start="2023-03-20")
    true = table.timestamp.to_numpy("datetime64[us]")
    cells = [f"{t:%Y-%d-%m %H:%M}" if t.day <= 12 else f"{t:%Y-%m-%d %H:%M}" for t in table.timestamp]
    table["timestamp"] = table.timestamp.dt.strftime("%Y-%m-%d %H:%M")
    table.loc[table.index[rows], "timestamp"] = cells[rows]
    return table, true


@pytest.mark.parametrize("sort", [False, True])
def test_swapped_days_and_months_are_mended_only_where_the_spelling_is_ambiguous(screened, sort):
    table, true = half_swapped()
    table = table.sort_values("timestamp") if sort else table
    written = pd.to_datetime(table.timestamp)
    slashed = table.assign(timestamp=written.dt.strftime("%d/%m/%Y %H:%M"))
    for mended in (screened(slashed), screened(table, repair="swapped-dates")):
        np.testing.assert_array_equal(mended.fixes.times, true[table.index])
        assert "have been swapped back" in notes(mended)
    for stands in (
        screened(table),
        screened(table.assign(timestamp=written)),
        screened(slashed, date_order="dmy"),
    ):
        np.testing.assert_array_equal(stands.fixes.times, written.to_numpy("M8[us]"))
        assert "as 'swapped-dates'" in notes(stands)


def test_a_swap_in_part_of_a_track_is_pointed_out(screened):
    assert "as 'swapped-dates'" in notes(screened(half_swapped(slice(0, 150))[0]))


@pytest.mark.parametrize("seed", range(5))
def test_sparse_or_shuffled_dates_are_left_alone(screened, seed):
    table = walk(seed, 700, every="1D", start="2021-01-01 09:00").sample(12 * (seed + 1), random_state=seed)
    for rows in (table, table.sort_index()):
        np.testing.assert_array_equal(screened(rows).fixes.times, rows.timestamp.to_numpy("datetime64[us]"))


@pytest.mark.parametrize("name", ["t", None])
def test_times_in_the_index_are_used(name):
    indexed = as_points(walk()).set_index("timestamp").rename_axis(name)
    np.testing.assert_array_equal(
        screen_frame(indexed).fixes.times, walk().timestamp.to_numpy("datetime64[us]")
    )


def test_movingpandas_trajectories():
    points = as_points(pair("Q", east=0, lag="100D"))
    indexed = points.rename(columns={"timestamp": "t"}).set_index("t")
    collection = SimpleNamespace(to_point_gdf=lambda: indexed, get_traj_id_col=lambda: "Q")
    ranges = lg.home_range(collection, method="mcp")
    known = lg.home_range(points, id="Q", method="mcp")
    pd.testing.assert_frame_equal(ranges.isopleths, known.isopleths)


@pytest.mark.parametrize("timezone", [None, "America/Denver"])
def test_dates_without_clock_times_are_neither_repeats_nor_night(tmp_path, timezone):
    table = walk(every="1D").assign(timestamp=lambda t: t.timestamp.dt.date)
    pd.concat([table, table[:30]]).to_csv(path := tmp_path / "a.csv", index=False)
    fixes = lg.read_fixes(path, timezone=timezone)
    assert len(fixes) == 150
    with pytest.raises(lg.InputError, match="dates alone"):
        lg.home_range(fixes, by="daynight")


def test_months_follow_the_timezone_also_through_a_saved_file(tmp_path):
    walk(count=48, every="1h", start="2023-05-31 00:30").to_csv(path := tmp_path / "a.csv", index=False)
    fixes = lg.read_fixes(path, timezone="Pacific/Auckland")
    fixes.to_file(saved := tmp_path / "a.gpkg")
    aware = fixes[["time", "geometry"]].assign(time=fixes.time.dt.tz_convert("Pacific/Auckland"))
    for source in (fixes, saved, gpd.read_file(saved), aware):
        assert list(lg.home_range(source, 95, by="month", method="mcp").isopleths.n_fixes) == [24, 24]
    in_utc = lg.home_range(fixes, 95, by="month", method="mcp", timezone="UTC")
    assert list(in_utc.isopleths.n_fixes) == [36, 12]


def test_pooling_tells_a_herd_from_one_track(screened):
    herd = screened(pair("animal"), id="none")
    assert herd.fixes.pooled and herd.account.used_by_animal == {"all": 240}
    assert screen_frame(as_points(pair("animal")).assign(id="all", pooled=herd.table["pooled"])).fixes.pooled
    assert not screened(walk().assign(ID=np.arange(120) // 30), id="none").fixes.pooled


@pytest.mark.parametrize("on", ["deploy-on-date", "deploy-on-timestamp"])
@pytest.mark.parametrize("start", ["2023-05-15 06:00:00.000", None])
def test_movebanks_capture_is_not_the_start_and_further_columns_go_with_the_fixes(screened, on, start):
    reference = {"tag-id": "9", "animal-id": "F1", "capture-timestamp": "2023-05-16 06:00:00.000", on: start}
    reference |= {"animal-sex": "f", "capture-handling-time": 40, "deploy-on-latitude": 47.1}
    tracking = screened(walk().assign(tag=9), deployments=pd.DataFrame([reference]))
    assert tracking.account.used_by_animal == {"F1": 108 if start else 120}
    assert set(tracking.usable.columns.values("animal-sex")) == {"f"}
    assert "deploy-on-latitude" not in tracking.table


def test_every_file_of_a_folder_is_read_or_named(tmp_path):
    walk(0).to_csv(tmp_path / "a.tab", sep="\t")
    (tmp_path / "b.csv.bz2").write_bytes(bz2.compress(walk(1).to_csv().encode()))
    (tmp_path / "c.rds").write_bytes(b"X")
    tracking = read_files(tmp_path)
    assert tracking.account.used_by_animal == {"a": 120, "b": 120}
    assert "'c.rds'" in notes(tracking)


def test_a_table_of_tagging_places_is_not_detections(tmp_path):
    with pytest.raises(lg.InputError, match="captures or stations"):
        read(
            tmp_path,
            pair("animal")
            .assign(lon=1.5, lat=2.5)
            .rename(columns={"lon": "deploy_lon", "lat": "deploy_lat"})
            .to_csv(),
        )


def test_nmea_sentences_that_are_void_or_damaged_are_failed_fixes(tmp_path):
    good = "$GPRMC,060000.000,A,4029.8448,N,10030.0254,W,0.00,0.00,140523,,,A*75\n"
    void = "$GNRMC,060200.000,V,4029.8448,N,10030.0254,W,,,140523,,\n"
    account = read(tmp_path, good + good.replace("4029", "4129") + void, "a.nmea").account
    assert (account.used, account.left_out) == (1, {"failed fix": 2})


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1251", "Маша"), ("shift_jis", "さくら"), ("cp1250", "Łatka")]
)
def test_other_code_pages(tmp_path, encoding, name):
    content = walk().assign(animal=name).to_csv().encode(encoding)
    assert read(tmp_path, content, encoding=encoding).account.used_by_animal == {name: 120}
    if encoding == "cp1251":
        assert "encoding=" in notes(read(tmp_path, content))
    with pytest.raises(lg.InputError, match=r"encoding=.*such as cp1251"):
        read(tmp_path, content, encoding="klingon")


@pytest.mark.parametrize(("days_with_trips", "still_fixes"), [(8, 0), (4, 4 * 288 + 132)])
def test_brief_trips_from_a_nest_are_no_stopped_collar(screened, days_with_trips, still_fixes):
    nesting = walk(4, 8 * 288, every="5min", start="2023-05-24 06:00", memory=0, size=5e-5)
    for day in range(days_with_trips):  # for the hour from 18:00, out to 5 km
        nesting.loc[288 * day + 144 : 288 * day + 155, "lon"] += 0.07 * np.sin(np.arange(1, 13) * np.pi / 13)
    account = screened(pd.concat([walk(), nesting]), drop_stopped=True).account
    assert account.left_out.get("stopped", 0) == still_fixes


def test_every_stopped_collar_is_named_and_can_be_dropped(screened):
    tables = [walk(seed, 400).assign(animal=f"A{seed}") for seed in range(9)]
    for seed, table in enumerate(tables):
        table.loc[300:, ["lon", "lat"]] = walk(seed, 100, size=5e-5, memory=0)[["lon", "lat"]].to_numpy()
    said = notes(screened(pd.concat(tables)))
    assert all(f"A{seed} from 2023-06-08 to 2023-06-16" in said for seed in range(9))
    account = screened(pd.concat(tables), drop_stopped=True).account
    assert account.left_out == {"stopped": pytest.approx(900, abs=9)} and not account.notes


@pytest.mark.parametrize(("every", "memory"), [("2h", 0.999), ("1D", 0.97), ("3D", 0.5)])
@pytest.mark.parametrize("size", [1e-4, 4e-4])
def test_a_slow_animal_is_no_stopped_collar(screened, every, memory, size):
    turtles = [
        walk(seed, 300, every=every, memory=memory, size=size).assign(animal=seed) for seed in range(10)
    ]
    assert "stopped" not in notes(screened(pd.concat(turtles)))


def test_what_changes_along_an_unbroken_track_is_no_animal(screened):
    table = walk(count=1200)
    cell = table.lon.round(2).astype(str) + table.lat.round(2).astype(str)
    table = table.assign(Month=table.timestamp.dt.month, volts=3.7 - table.index // 300 / 10, cell=cell)
    tracking = screened(table.assign(state=np.where(table.lon > 14.5, "rest", "feed")))
    assert tracking.id_column is None and not notes(tracking)


@pytest.mark.parametrize("heading", ["StateID", "Cell"])
@pytest.mark.parametrize("layout", [{"lag": "37min"}, {"east": 0, "lag": "0s", "values": ("Ada", "Bo")}])
def test_animals_under_a_heading_of_place_or_state_are_not_pooled(screened, heading, layout):
    assert offered(screened, pair(heading, **layout))[0] == heading


def test_the_cells_of_a_fast_bird_are_no_animals(screened):
    bird = walk(count=3000, every="1min", size=0.002)
    tracking = screened(bird.assign(cell=bird.lon.round(3).astype(str) + bird.lat.round(3).astype(str)))
    assert tracking.id_column is None and not notes(tracking)


@pytest.mark.parametrize("values", ["AB", (1, 2)])
@pytest.mark.parametrize("east", [0, 0.1])
def test_devices_that_take_turns_on_one_schedule_are_not_pooled(screened, values, east):
    table = pair("Q7", east=east, lag="1h", values=values).sample(frac=0.9, random_state=0).sort_index()
    assert offered(screened, table)[0] == "Q7"


def test_a_good_and_a_poor_fix_in_turn_are_one_animal(screened):
    table = walk(count=2000, every="1h", memory=0.99).assign(Q7=["A", "B"] * 1000)
    table.loc[::2, ["lon", "lat"]] += np.random.default_rng(0).normal(0, 0.005, (1000, 2))
    assert screened(table).id_column is None


@pytest.mark.parametrize("names", [("Track 1", "Track 2"), ("2023-05-14", "2023-05-15"), ("", " ")])
def test_successive_gpx_logs_are_pointed_out_and_can_be_parted(tmp_path, names):
    trips = walk(every="5min"), walk(1, every="5min", start="2023-05-15 06:00")
    text = gpx(**dict(zip(names, trips, strict=True)))
    assert "If 'track' names several" in notes(read(tmp_path, text, "a.gpx"))
    assert list(read(tmp_path, text, "a.gpx", id="track").account.used_by_animal.values()) == [120, 120]


def with_dates_alone(table, rows):
    cells = table.timestamp.dt.strftime("%Y-%m-%d %H:%M")
    return table.assign(timestamp=cells.mask(rows, cells.str[:10]))


@pytest.mark.parametrize("start", ["2023-05-14 06:00", "2023-05-14 07:00"])
def test_a_date_alone_among_clock_times_loses_its_midnight_on_request(screened, start):
    table, lost = walk(start=start).assign(ID="A"), np.arange(120) % 25 == 3
    sighted = walk(1, 20, every="1D").assign(ID="B")
    both = pd.concat([with_dates_alone(table, lost), with_dates_alone(sighted, [True] * 20)])
    assert screened(both).fixes.timed.all() and "as 'bare-dates'" in notes(screened(both))
    tracking = screened(both, repair="bare-dates")
    np.testing.assert_array_equal(tracking.fixes.timed, np.r_[~lost, [True] * 20])
    assert [note.animals for note in tracking.account.remarks] == [("A",)]


@pytest.mark.parametrize("every", ["2h", "12h"])
def test_midnights_that_were_written_as_dates_are_midnights(screened, every):
    table = walk(start="2023-05-14", every=every).sample(frac=0.85, random_state=0).sort_index()
    tracking = screened(with_dates_alone(table, table.timestamp.dt.hour == 0))
    np.testing.assert_array_equal(tracking.fixes.times, table.timestamp.to_numpy("M8[us]"))
    assert not notes(tracking)


def test_a_few_clock_times_among_dates_are_kept_and_pointed_out(screened):
    table = walk(every="3D")
    tracking = screened(with_dates_alone(table, table.index % 10 > 0))
    np.testing.assert_array_equal(tracking.fixes.times[::10], table.timestamp[::10].to_numpy("M8[us]"))
    assert "no clock time" in notes(tracking)


def sentences(table):
    return [
        f"$GPRMC,{row.timestamp:%H%M%S},A,47{60 * (row.lat - 47):07.4f},N,014{60 * (row.lon - 14):07.4f},E,"
        f"0.0,0.0,{row.timestamp:%d%m%y},,"
        for row in table.itertuples()
    ]


@pytest.mark.parametrize("prefix", ["[2023-05-14 08:00:01] ", "NMEA,", "17;", "1684044000.12\t"])
def test_nmea_after_a_prefix(tmp_path, prefix):
    fixes = read(tmp_path, "".join(f"{prefix}{line}\n" for line in sentences(walk())), "a.txt").usable
    np.testing.assert_allclose(fixes.xy, walk()[["lon", "lat"]], atol=1e-5)
    np.testing.assert_array_equal(fixes.times, walk().timestamp.to_numpy("M8[us]"))


def test_a_prefix_may_name_the_device_and_a_table_may_quote_sentences(tmp_path):
    table = pair("animal")
    log = "".join(f"{name}: {line}\n" for name, line in zip(table.animal, sentences(table), strict=True))
    assert offered(read, tmp_path, log, "a.txt")[0] == "prefix 1"
    for text, id in ((log, "prefix 1"), (table.assign(raw=sentences(table)).to_csv(index=False), None)):
        assert read(tmp_path, text, "a.txt", id=id).account.used_by_animal == {"G71": 120, "G72": 120}


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("srid", [4326, 32633])
def test_points_in_text_are_in_the_crs_that_they_name(tmp_path, separator, srid):
    points = as_points(walk()).to_crs(srid).geometry
    rows = (
        f"{time}{separator}SRID={srid};{each.wkt}\n"
        for time, each in zip(walk().timestamp, points, strict=True)
    )
    tracking = read(tmp_path, f"time{separator}geom\n{''.join(rows)}")
    np.testing.assert_allclose(tracking.crs.lonlat(tracking.usable.xy), walk()[["lon", "lat"]], atol=1e-7)


def test_points_in_text_whose_crs_cannot_be_looked_up_or_differs(tmp_path):
    (path := tmp_path / "a.csv").write_text("n,geom\n1,SRID=32633;POINT(500000 5000000)\n")
    with pytest.raises(lg.InputError, match="EPSG:32633"):
        read_tracking(path)
    with pytest.raises(lg.InputError, match="several CRSs"):
        read(tmp_path, path.read_text() + "2,SRID=32632;POINT(500000 5000000)\n")


def test_nmea_keeps_the_altitude_and_rejects_dead_reckoning(tmp_path):
    def fix(minute, quality, mode):
        place = "4029.8448,N,10030.0254,W"
        gga = f"$GPGGA,060{minute}00,{place},{quality},07,1.1,70{minute}.5,M,-20.0,M,,\n"
        return f"{gga}$GPRMC,060{minute}00,A,{place},0.0,0.0,140523,,,{mode}\n"

    tracking = read(tmp_path, fix(0, 1, "A") + fix(1, 6, "") + fix(2, 1, "E") + fix(3, 2, "D"), "a.nmea")
    assert tracking.account.left_out == {"failed fix": 2}
    assert tracking.usable.columns.values("altitude").tolist() == [700.5, 703.5]


def test_weather_stations_and_ringing_records_are_no_animals(tmp_path):
    weather = walk().assign(Station=["Alm", "Tal"] * 60, lon=[14.1, 14.2] * 60, lat=47.1)
    ringing = walk(count=30).assign(Ring=[f"H{n // 2 * 2 if n < 4 else n}" for n in range(30)])
    for table in (weather, ringing):
        with pytest.raises(lg.InputError, match="seems to list"):
            read(tmp_path, table.to_csv(index=False))
    assert read_folder(tmp_path, {"fixes": walk(3), "weather": weather, "rings": ringing}) == {"fixes": 120}


def test_wolves_that_were_always_found_together_are_not_merged_unasked(tmp_path):
    wolves = {"a": walk(every="3D"), "b": walk(every="3D")[:40]}
    with pytest.raises(lg.InputError, match=r"(?s)found together.*id='file'"):
        read_folder(tmp_path, wolves)
    assert read_folder(tmp_path, wolves, id="file") == {"a": 120, "b": 40}
    coarse = walk().round({"lon": 3, "lat": 3})
    assert offered(read_folder, tmp_path, {"a": coarse, "b": coarse}) == ["file"]


def test_a_clock_time_under_an_unknown_heading_is_not_lost(screened):
    table = walk()
    table = table.assign(Kl=table.timestamp.dt.strftime("%H:%M"), timestamp=table.timestamp.dt.date)
    with pytest.raises(Question, match="time='timestamp,Kl'"):
        screened(table)


def test_a_misspelt_option_gets_the_nearest_name(tmp_path):
    with pytest.raises(lg.InputError, match="Did you mean 'timezone'"):
        lg.read_fixes(tmp_path, timzone="UTC")


def test_animals_in_one_range_on_no_schedule_are_not_pooled_unasked(tmp_path):
    random = np.random.default_rng(0)
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.sort(random.integers(0, 7000, 120)), "h")
    table = walk(memory=0).assign(timestamp=times)
    first = table.assign(Quoll=random.choice([7, 12, 31], 120))[["Quoll", *table]]
    assert offered(read, tmp_path, first.to_csv(index=False))[0] == "Quoll"
    radio = table.assign(Freq=random.choice([150.1, 150.32], 120))
    assert offered(read, tmp_path, radio.to_csv(index=False)) == ["Freq", "file"]


def test_a_day_a_batch_or_a_measurement_is_no_animal(screened):
    table = walk(count=400)
    when = table.timestamp.dt
    german = table.drop(columns="timestamp").assign(
        Jahr=when.year, Monat=when.month, Tag=when.day, Stunde=when.hour
    )
    assert screened(german).id_column is None
    assert offered(screened, table.assign(BatchID=table.index // 40)) == ["BatchID", "file"]
    table.loc[200:, "timestamp"] += pd.Timedelta("30D")
    assert not notes(screened(table.assign(Bkup=[3.6] * 200 + [3.52] * 200)))


@pytest.mark.parametrize("header", ["Latitude N/S,Longitude E/W", "Lat (S-N),Long (W-E)"])
def test_a_heading_with_both_sides_changes_no_sign(tmp_path, header):
    assert read(tmp_path, f"{header}\n40.1,3.998\n").usable.xy.tolist() == [[3.998, 40.1]]


@pytest.mark.parametrize("heading", ["Kod", "Specimen", "Nightjar", "Satellite tag", "burst", "layer"])
@pytest.mark.parametrize("values", [(1, 2, 3), ("Ada", "Bo", "Cy")])
@pytest.mark.parametrize("times", ["clock", "dates", "none"])
def test_radio_tracked_neighbours_under_any_heading_are_asked_about(screened, heading, values, times):
    random = np.random.default_rng(0)
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.sort(random.integers(0, 7000, 120)), "h")
    table = walk(memory=0).assign(timestamp=when.date if times == "dates" else when)
    table = table.drop(columns=["timestamp"] * (times == "none"))
    assert offered(screened, table.assign(**{heading: random.choice(values, 120)}))[0] == heading


@pytest.mark.parametrize("values", [("sun", "rain"), (311, 312, 231), (4, 5, 6, 7)])
@pytest.mark.parametrize("kept", [1, 0.4], ids=["on schedule", "irregular but close"])
def test_labels_along_one_unbroken_track_draw_no_question(screened, values, kept):
    table = walk(count=600, memory=0.6 if kept == 1 else 0.995).sample(frac=kept, random_state=0).sort_index()
    table.insert(0, "Q7", np.random.default_rng(0).choice(values, len(table)))
    assert screened(table).id_column is None


@pytest.mark.parametrize("headings", [("Az1", "Az2"), ("Bearing", "Distance")])
def test_bearings_with_a_second_or_a_distance_are_no_fixes(tmp_path, headings):
    with pytest.raises(Question, match="radio bearings"):
        read(tmp_path, walk().assign(**dict.fromkeys(headings, range(120))).to_csv(index=False))


@pytest.mark.parametrize("kinds", [("GPS", "GLS"), ("solar", "battery")])
def test_kinds_of_device_are_no_animals(screened, kinds):
    table = pair("Q7", lag="0s")
    table = pd.concat([table.assign(Device=kinds[0]), walk(5, east=1).assign(Q7="G73", Device=kinds[1])])
    assert "Q7" in offered(screened, table)


def test_unnamed_tracks_below_each_other_are_asked_about(screened):
    table = pair("Q7").sort_values(["Q7", "timestamp"]).drop(columns="Q7")
    assert offered(screened, table) == ["file", "none"]


@pytest.mark.parametrize(
    "rows",
    [np.r_[119:-1:-1], np.r_[60:120, :60], np.r_[:80, 40:120], np.random.default_rng(0).permutation(120)],
    ids=["newest first", "later download first", "downloads that overlap", "shuffled"],
)
def test_one_track_in_any_order_draws_no_question(screened, rows):
    assert sum(screened(walk().iloc[rows]).account.used_by_animal.values()) == 120


def test_names_in_rows_of_their_own_are_asked_about(tmp_path):
    later = walk(2, start="2023-07-01").to_csv(index=False, header=False)
    content = f"{walk(1).to_csv(index=False)}Fox 2,,\n{later}"
    assert offered(read, tmp_path, content) == ["file", "none"]
    assert read(tmp_path, content, id="file").account.used_by_animal == {"fixes": 240}


@pytest.mark.parametrize("mark", ['"', "''"])
def test_ditto_marks_repeat_the_animal_above(screened, mark):
    table = pair("Animal").sort_values(["Animal", "timestamp"])
    table["Animal"] = table["Animal"].mask(table["Animal"].duplicated(), mark)
    assert screened(table).account.used_by_animal == {"G71": 120, "G72": 120}


def test_the_first_of_several_animals_side_by_side_is_not_taken_alone(tmp_path):
    table = walk(1).rename(columns={"lon": "F1_lon", "lat": "F1_lat"})
    table[["F2_lon", "F2_lat"]] = walk(2, east=0.1)[["lon", "lat"]]
    with pytest.raises(Question, match="F2_lon"):
        read(tmp_path, table.to_csv(index=False))


def test_the_place_of_tagging_is_no_fix_beside_the_receivers(tmp_path):
    table = walk().rename(columns={"lon": "recvDeployLon", "lat": "recvDeployLat"})
    tracking = read(tmp_path, table.assign(tagDepLon=14.1, tagDepLat=47.1).to_csv(index=False))
    assert tracking.fixes.xy == pytest.approx(walk()[["lon", "lat"]].to_numpy())
