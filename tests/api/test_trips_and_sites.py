"""Brief absences, burrows, loggers under two ids, and the sites of a colony."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
import shapely
from click.testing import CliRunner
from matplotlib.figure import Figure
from matplotlib.text import Text

import levelset_geo as lg
from levelset_geo.cli import commands
from levelset_geo.output.backdrop import Backdrop
from levelset_geo.output.plots.classes import draw_sites
from levelset_geo.study.analyses import ANALYSES


def bird(minutes, *, every=2, at_nest=600, name="a", seed=0):
    """Trips of so many minutes from a nest at 0, 0, flown at 10 m/s. Also which fixes are at the nest."""
    rng, parts = np.random.default_rng(seed), [np.zeros(at_nest)]
    for length in minutes:
        clock = np.arange(length)
        parts += [
            600 * np.minimum(clock, length - clock) * np.exp(2j * np.pi * rng.random()),
            np.zeros(at_nest),
        ]
    places = np.concatenate(parts)[::every]
    xy = np.column_stack([places.real, places.imag]) + rng.normal(0, 10, (len(places), 2))
    times = np.datetime64("2024-05-01") + every * np.arange(len(xy)).astype("timedelta64[m]")
    return pd.DataFrame({"id": name, "x": xy[:, 0], "y": xy[:, 1], "time": times}), places == 0


def estimate(fixes, **options):
    return lg.home_range(fixes, **{"crs": "local", "method": "mcp"} | options)


@pytest.mark.parametrize(
    ("min_trip", "count"), [(None, 3), (0, 6), ("15 min", 5), ("4h", 2), (timedelta(hours=4), 2), (5.5, 1)]
)
def test_brief_absences_are_no_trips(min_trip, count):
    fixes, _ = bird([300, 10, 200, 20, 360, 24])
    assert len(estimate(fixes, place_radius=300, min_trip=min_trip).trips()) == count


def test_by_default_an_animal_whose_trips_are_all_brief_keeps_them():
    assert len(estimate(bird([12, 20, 16, 10], every=1, at_nest=20)[0], place_radius=100).trips()) == 4


@pytest.mark.parametrize("min_trip", ["soon", "-1h", -1])
def test_a_bad_duration_is_refused(min_trip):
    with pytest.raises(lg.InputError, match="such as 1h"):
        estimate(bird([300])[0], min_trip=min_trip)


@pytest.mark.parametrize("every", [13, 47])
@pytest.mark.parametrize(
    "options",
    [{"central_place": "auto"}, {"central_place": (0, 0)}, {"central_place": (0, 0), "place_radius": 500}],
)
def test_a_bird_without_fixes_in_its_burrow_has_its_true_trips(options, every):
    minutes = [1700, 1500, 1900, 1600, 1800, 1400]
    fixes, at_nest = bird(minutes, every=every, at_nest=1200)
    ranges = estimate(fixes[~at_nest], **options)
    trips = ranges.trips()
    assert (60 * trips["hours"]).tolist() == pytest.approx(minutes, abs=3 * every)
    assert set(trips["complete"][1:-1]) == {"yes"}
    assert np.hypot(trips["place_x"], trips["place_y"]).max() < 600 * every / 2
    assert any("burrow" in note for note in ranges.notes)
    weights = ranges.study.ranges[0].fixes.counts
    assert weights.max() < 2 * np.median(weights)


def test_a_silence_at_sea_ends_no_trip():
    fixes, _ = bird([1700, 1500], every=20)
    at_sea = np.hypot(fixes["x"], fixes["y"]) > 380_000
    assert len(estimate(fixes[~at_sea], place_radius=500).trips()) == 2


def test_two_ids_with_the_same_fixes_are_pointed_out():
    one, other = (bird([300, 200], name=name, seed=seed)[0] for seed, name in enumerate("ab"))
    remarks = estimate(pd.concat([one, other, one[30:].assign(id="c")])).account.remarks
    assert [note.animals for note in remarks if note.kind == "same fixes"] == [("a", "c")]


def colony(centres):
    rng = np.random.default_rng(0)
    xy = np.concatenate([rng.normal((east, 0), 1000, (300, 2)) for east in centres])
    return pd.DataFrame({"id": np.arange(len(centres)).repeat(300), "x": xy[:, 0], "y": xy[:, 1]})


def test_a_site_is_where_enough_cores_overlap():
    ranges = estimate(colony(np.linspace(0, 1500, 10)), method="kde")
    (site,) = ranges.sites(colony_size=500, colony_shares=[35]).itertuples()
    x, y = np.meshgrid(*2 * [np.arange(-4000, 6000, 50)])
    counts = sum(shapely.contains_xy(core, x, y) for core in ranges.isopleths.query("level == 50").geometry)
    assert site.at_least == 4 and site.area_km2 == pytest.approx((counts >= 4).sum() * 0.05**2, rel=0.03)
    assert 92 < site.represent <= 100
    assert (site.birds_min, site.birds_max) == pytest.approx(np.array([4, 10]) * site.represent / 2)
    assert ranges.representation().query("level == 50")["represent"].tolist() == pytest.approx(
        [site.represent] * 9
    )


@pytest.mark.parametrize(
    ("centres", "why"), [(np.arange(6) * 20_000, "0 percent representative"), ([0] * 4, "need 5")]
)
def test_birds_that_share_nothing_or_are_too_few_give_no_site(centres, why):
    with pytest.warns(UserWarning) as caught:
        assert estimate(colony(centres), method="kde").sites().empty
    assert any(why in str(each.message) for each in caught)


def test_by_default_a_site_has_the_cores_of_the_published_kernel():
    fixes = pd.concat(bird([80] * 3, at_nest=60, name=str(seed), seed=seed)[0] for seed in range(5))
    areas = [
        lg.home_range(fixes, 50, crs="local", place_radius=300, **options).sites(colony_shares=[1])[
            "area_km2"
        ][0]
        for options in ({}, {"method": "kde", "bandwidth": 1000 * np.log(24)})
    ]
    assert areas[0] == pytest.approx(areas[1], rel=0.05)


def test_the_command_writes_the_sites(tmp_path):
    colony([0] * 5).to_csv(tmp_path / "a.csv", index=False)
    words = (
        f"estimate {tmp_path / 'a.csv'} -o {tmp_path / 'out'} --crs local -m kde --colony-size 500 --report"
    )
    result = CliRunner().invoke(commands, [*words.split(), "--rasters", "none"])
    assert result.exit_code == 0 and "important site of  share of the colony" in result.output
    assert pd.read_csv(tmp_path / "out/sites.csv")["birds_max"].tolist() == pytest.approx([500], rel=0.08)
    assert all((tmp_path / f"out/sites.{suffix}").exists() for suffix in ("gpkg", "png"))
    assert "Beal et al. 2021" in (tmp_path / "out/report.html").read_text("utf-8")


def test_the_figure_of_sites_says_what_they_are():
    ranges = estimate(colony(np.linspace(0, 1500, 10)), method="kde")
    rows = ANALYSES["sites"].rows(ranges.study, colony_size=500, colony_shares=[35])
    draw_sites(figure := Figure(), rows, Backdrop())
    said = " ".join(text.get_text() for text in figure.findobj(Text))
    assert f"km², used by {rows[0]['birds_min']:.0f} to {rows[0]['birds_max']:.0f} birds" in said
    assert "≥ 35% of the colony" in said and "% representative" in said and "Important sites" in said
    assert "Population range" not in said


def test_sparse_trips_are_no_far_fixes_but_a_leap_beyond_them_is():
    fixes, _ = bird([200, 240, 100, 160], every=30, at_nest=3000)
    assert not [note for note in estimate(fixes).account.remarks if note.kind == "far"]
    fixes.loc[[20, 21, 22], "x"] += 900_000
    (note,) = (note for note in estimate(fixes).account.remarks if note.kind == "far")
    assert "(a: 3, up to 900 km" in str(note)


def test_animals_of_very_few_trips_are_named():
    fixes = pd.concat(bird([80] * count, name=f"b{count}", seed=count)[0] for count in (1, 4, 5))
    notes = estimate(fixes, central_place=(0, 0), place_radius=300).notes
    assert any("trips were recorded of b1, b4, so" in note for note in notes)
