import os
import pickle
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from click.testing import CliRunner

import levelset_geo as lg
from benchmarks.migrants import migrant, resident
from levelset_geo.cli import commands
from levelset_geo.core.tracks.central_place import find_centre, forager
from levelset_geo.core.tracks.sample import Sample
from levelset_geo.datasets import colony

LAND = colony.land()


@pytest.fixture(scope="module")
def birds():
    return lg.example_fixes(study="colony").query("id in ('B1', 'B7')")


def from_colony(fixes):
    return fixes.distance(shapely.Point(colony.COLONY))


def test_a_forager_is_recognised_and_told_what_to_do(birds):
    ranges = lg.home_range(birds, method="mcp")
    assert set(ranges.isopleths["verdict"]) == {"central-place forager"}
    assert all("central_place" in note for note in ranges.notes) and len(ranges.notes) == 2


@pytest.mark.parametrize(("at_nest", "away"), [(130, 14), (20, 280)])
def test_so_is_one_that_seldom_leaves_or_seldom_stays(at_nest, away):
    rng, arc = np.random.default_rng(0), np.sin(np.linspace(0, np.pi, away))
    days = [np.r_[np.zeros(at_nest), 30_000 * arc * np.exp(1j * way)] for way in rng.uniform(0, 6, 6)]
    places = np.concatenate(days)
    xy = np.column_stack([places.real, places.imag]) + rng.normal(0, 10, (len(places), 2))
    centre = forager(
        Sample(xy, times=(600 * np.arange(len(xy))).astype("datetime64[s]")), seems_to_shift=True
    )
    assert np.hypot(*centre.xy) < 10 and centre.share == pytest.approx(at_nest / (at_nest + away), abs=0.02)


def test_residents_and_migrants_are_no_foragers():
    tracks = [migrant(np.random.default_rng(seed))[0] for seed in range(20)]
    tracks += [
        resident(np.random.default_rng(seed), kind) for seed in range(20) for kind in ("plain", "excursion")
    ]
    assert not any(map(forager, tracks))


@pytest.mark.parametrize("crs", [colony.EPSG, 4326])
@pytest.mark.parametrize("given", [False, True])
def test_trips_are_the_true_ones_and_the_nest_is_left_out(birds, crs, given):
    place = gpd.GeoSeries([shapely.Point(colony.COLONY)], crs=colony.EPSG).to_crs(crs)[0]
    options = {
        "central_place": f"{place.x},{place.y}" if given else "auto",
        "place_radius": 300 if given else None,
    }
    ranges = lg.home_range(birds.to_crs(crs), method="kde", **options)
    trips, paths = ranges.trips(), [path for bird in ("B1", "B7") for path in colony.simulate()[1][bird]]
    assert trips["hours"].tolist() == pytest.approx([(len(path) - 1) / 6 for path in paths])
    lengths = [shapely.LineString(path).length / 1000 for path in paths]
    assert trips["length_km"].tolist() == pytest.approx(lengths, rel=0.005)
    farthest = [np.hypot(*(path - path[0]).T).max() / 1000 for path in paths]
    assert trips["max_km"].tolist() == pytest.approx(farthest, rel=0.006)
    assert set(trips["complete"]) == {"yes"} and set(ranges.isopleths["verdict"]) == {"foraging trips"}
    assert ranges.account.left_out == {"at central place": (from_colony(birds) < 300).sum()}
    assert not ranges.isopleths.query("level == 50").intersects(place).any()


def test_a_trip_is_incomplete_where_its_start_or_end_was_not_seen(birds):
    bird = birds.query("id == 'B1'")
    away = np.flatnonzero(from_colony(bird) > 5000)
    trips = lg.home_range(bird.iloc[away[3] : away[-3]], method="mcp", place_radius=300).trips()
    assert trips["complete"].tolist() == ["no", *["yes"] * 5, "no"]


def test_a_bridge_does_not_join_two_trips_across_the_colony(birds):
    ranges = lg.home_range(birds, method="bridge", place_radius=300)
    assert (~ranges.estimates["B1"].path.bridged).sum() == colony.TRIPS - 1


def test_without_times_a_given_place_is_still_left_out(birds):
    untimed = birds.drop(columns="time")
    ranges = lg.home_range(untimed, method="mcp", central_place=colony.COLONY, place_radius=300)
    assert ranges.account.used == (from_colony(birds) > 300).sum()
    with pytest.warns(UserWarning, match="no trips"):
        assert ranges.trips().empty
    with pytest.raises(lg.InputError, match="no times"):
        lg.home_range(untimed, central_place="auto")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"central_place": "56.39,-10.3"}, "longitude,latitude"),
        ({"central_place": (56.39, -10.3), "place_radius": 500}, "longitude,latitude"),
        ({"central_place": "the cliff"}, "x,y"),
        ({"central_place": {"B9": (0, 0)}}, "B9"),
        ({"exclude": "nowhere.shp"}, "no exclude file"),
        ({"exclude": shapely.box(-180, -90, 180, 90)}, "excluded area"),
        ({"exclude": LAND, "method": "mcp"}, "cannot keep out"),
    ],
)
def test_refusals(birds, options, message):
    with pytest.raises(lg.InputError, match=message):
        lg.home_range(birds.to_crs(4326), **options)


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "kde"}, {"method": "akde"}, {"method": "bridge"}, {"predictive": True}],
    ids=str,
)
def test_no_range_enters_land_as_it_comes(birds, options):
    bow_tie = shapely.Polygon(colony.COLONY + np.array([(-9, 0), (-7, 2), (-7, 0), (-9, 2)]) * 1000)
    land = gpd.GeoSeries([*LAND.segmentize(1000).geoms, LAND.geoms[0].buffer(-300), bow_tie], crs=colony.EPSG)
    bird = birds.query("id == 'B7'")
    ranges = lg.home_range(bird, 99, exclude=land.to_crs(3035), place_radius=300, **options)
    ashore = land.make_valid().union_all()
    assert (ranges.isopleths.geometry[0] & ashore.buffer(-0.1)).is_empty
    assert ranges.isopleths.geometry[0].distance(LAND.geoms[1]) < 1
    wrong = (bird.within(ashore) & (from_colony(bird) > 300)).sum()
    assert ranges.account.left_out.get("on excluded ground", 0) == wrong


def test_exclude_is_the_complement_of_support(birds):
    sea, options = shapely.box(0, 6e6, 1e6, 7e6) - LAND, {"method": "kde", "bandwidth": 3000}
    one, other = (
        lg.home_range(birds, **options, **ground) for ground in ({"exclude": LAND}, {"support": sea})
    )
    assert one.summary["area_km2"].tolist() == pytest.approx(other.summary["area_km2"].tolist(), rel=1e-6)
    assert "much excluded" in [note.kind for note in one.study.notes]


@pytest.mark.parametrize("length", [2e6, 4e4])
def test_a_long_coast_costs_each_group_little_and_loses_no_fix(length):
    rng, x = np.random.default_rng(0), np.linspace(0, length, 100_000)
    y = (rng.normal(size=len(x)) * length / len(x)).cumsum()
    land = shapely.Polygon([*zip(x, y, strict=True), (length, -1e6), (0, -1e6)])
    east = rng.uniform(length / 2 - 2e4, length / 2 + 2e4, 300)
    xy = np.column_stack([east, np.interp(east, x, y) + 3000 * rng.random(300) ** 4 + 0.01])
    ranges = lg.home_range(xy, crs="local", method="kde", exclude=land)
    (ground,) = (each.params["support"] for each in ranges.estimates.values())
    assert len(pickle.dumps(ground)) < 500_000 and (ground & land).area < 1e-3
    assert ranges.account.used == 300


@pytest.mark.parametrize(("lon", "lat"), [(180, 52), (0, 89.99), (20, 0)])
def test_an_island_is_excluded_anywhere_on_earth(lon, lat):
    plane = f"+proj=laea +lon_0={lon} +lat_0={lat} +datum=WGS84"
    fixes = gpd.GeoSeries.from_xy(*np.random.default_rng(0).normal(0, 3000, (2, 300)), crs=plane).to_crs(4326)
    islands = gpd.GeoSeries(shapely.points([(-2500, -1500), (2500, -1500)]), crs=plane).buffer(900)
    ranges = lg.home_range(fixes, 95, method="kde", exclude=islands.to_crs(4326))
    outline = ranges.isopleths.to_crs(plane).make_valid()[0]
    assert islands.intersection(outline).area.max() < 0.01 * islands.area[0]
    assert islands.distance(outline).max() < 10


@pytest.mark.slow
def test_the_tutorial_is_one_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in (
        "example -o in --study colony",
        "estimate in/fixes.csv -o out --central-place auto --exclude in/land.geojson --report -m kde",
    ):
        assert CliRunner().invoke(commands, line.split()).exit_code == 0
    trips, page = pd.read_csv("out/trips.csv"), Path("out/report.html").read_text("utf-8")
    assert len(trips) == colony.BIRDS * colony.TRIPS
    assert all(words in page for words in ("Farthest distance", "central place", "could not use"))
    assert "Central place, x" not in page


@pytest.mark.skipif("LEVELSET_GEO_DATA" not in os.environ, reason="needs LEVELSET_GEO_DATA")
def test_a_guillemot_makes_one_whole_trip():
    path = Path(os.environ["LEVELSET_GEO_DATA"]) / "loggers/guillemot.gpx"
    ranges = lg.home_range(path, method="mcp")
    assert set(ranges.isopleths["verdict"]) == {"central-place forager"}
    assert ranges.trips().query("complete == 'yes'")["max_km"].tolist() == pytest.approx([26], abs=1)


def test_a_migrants_seasonal_range_is_no_central_place():
    assert not any(find_centre(migrant(np.random.default_rng(seed))[0]) for seed in range(10))
    with pytest.raises(lg.InputError, match="No central place was found"):
        lg.home_range(lg.example_fixes(study="herd").query("id == 'D01'"), method="mcp", central_place="auto")


def test_short_trips_do_not_make_one_birds_place_far_wider_than_its_colony():
    rng, arc, tracks = np.random.default_rng(0), np.sin(np.linspace(0, np.pi, 40)), []
    for short in (0, 0, 0, 20_000):  # the last bird makes short trips too, between long ones of 1,000 km
        reaches = [1e6, *short * np.geomspace(0.5, 3, 4) * (short > 0)] * 4
        legs = [np.r_[np.zeros(8), reach * arc * np.exp(1j * rng.uniform(0, 6))] for reach in reaches]
        places = np.concatenate(legs)
        tracks.append(np.column_stack([places.real, places.imag]) + rng.normal(0, 500, (len(places), 2)))
    count = len(tracks[0])
    options = {"crs": "local", "method": "mcp", "central_place": "auto"}
    hours = np.arange(count).astype("datetime64[h]")
    alone = lg.home_range(tracks[-1], time=hours, **options).trips()
    trips = lg.home_range(
        np.vstack(tracks), id=np.arange(4).repeat(count), time=np.tile(hours, 4), **options
    ).trips()
    assert alone["radius_m"].min() > 60_000 > 3 * trips["radius_m"].max()
    assert len(alone) == 4 < (trips["id"] == "3").sum()


def test_a_wild_fix_makes_no_central_place_of_where_a_track_ends():
    xy = np.random.default_rng(0).normal(0, 300, (600, 2))
    xy[:, 0] += np.minimum(np.arange(600) - 450, 0) * 5000
    xy[300] = xy[500]
    assert find_centre(Sample(xy, times=np.arange(600).astype("datetime64[h]"))) is None
