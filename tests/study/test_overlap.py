import math
from dataclasses import replace
from string import ascii_lowercase

import numpy as np
import pandas
import pyproj
import pytest
from scipy import stats
from studies import study_of

import levelset_geo as lg
from levelset_geo import InputError
from levelset_geo.methods import METHODS
from levelset_geo.study.analyses import overlap as module
from levelset_geo.study.analyses import pairs
from levelset_geo.study.analyses.overlap import overlap, shared_polygons
from levelset_geo.study.fixes import Columns, Fixes
from levelset_geo.study.geo.crs import LOCAL, LONLAT

INDICES = ("hr", "phr", "vi", "ba", "udoi", "hellinger")


def fixes_of(*animals):
    return Fixes(
        np.vstack(animals), np.repeat(list(ascii_lowercase)[: len(animals)], list(map(len, animals)))
    )


def kde_study(*animals, crs=LOCAL, method="kde", **params):
    return study_of(fixes_of(*animals), crs, method=method, **params)


def table(rows):
    return {(row["id"], row["other_id"], row["level"]): row for row in rows}


def gaussian(spread, centre=(0, 0)):
    """Evenly spread points of a round Gaussian. With a kernel of 0.6 x spread, their KDE is that Gaussian."""
    steps = np.arange(4000) + 0.5
    places = 0.8 * spread * np.sqrt(-2 * np.log(steps / 4000)) * np.exp(2.399963j * steps)
    return np.column_stack([places.real, places.imag]) + centre


def on_earth(xy, lon, lat):
    return np.column_stack(pyproj.Proj(proj="laea", lon_0=lon, lat_0=lat)(*xy.T, inverse=True))


@pytest.mark.parametrize("place", [None, (31, -25), (180, 60), (0, 90)])
def test_two_gaussians_give_the_closed_forms(place):
    animals, apart = [gaussian(1000, (13, 77)), gaussian(1000, (1213, 977))], 1.5
    if place:
        animals = [on_earth(xy, *place) for xy in animals]
    rows = table(overlap(kde_study(*animals, crs=LONLAT if place else LOCAL, bandwidth=600)))
    for level in (50, 95):
        radius = math.sqrt(-2 * math.log(1 - level / 100))
        lens = 2 * radius**2 * math.acos(apart / 2 / radius) - apart / 2 * math.sqrt(4 * radius**2 - apart**2)
        affinity = math.exp(-(apart**2) / 8)
        expected = {
            "hr": lens / (math.pi * radius**2),
            "phr": stats.ncx2.cdf(radius**2, 2, apart**2),
            "vi": 2 * stats.norm.cdf(-apart / 2),
            "ba": affinity,
            "udoi": lens * affinity**2 / (4 * math.pi),
            "hellinger": math.sqrt(2 - 2 * affinity),
        }
        for row in rows["a", "b", level], rows["b", "a", level]:
            assert {name: row[name] for name in INDICES} == pytest.approx(expected, abs=0.004)
            assert row["shared_km2"] == pytest.approx(lens, rel=0.01)
            assert row["geometry"].is_valid


def test_a_small_range_within_a_large_one():
    small, large = kde_study(gaussian(20), bandwidth=12), kde_study(gaussian(1000), bandwidth=600)
    _, _, reverse, reverse_95 = overlap(replace(small, ranges=small.ranges + large.ranges))
    assert reverse["ba"] == pytest.approx(2 * 20 * 1000 / (20**2 + 1000**2), rel=0.05)
    assert reverse_95["hr"] == pytest.approx((20 / 1000) ** 2, rel=0.02)
    assert reverse_95["phr"] == 1


@pytest.fixture(scope="module")
def pair():
    rng = np.random.RandomState(7)
    a = rng.normal(size=(200, 2)) * [1000, 600]
    return a, rng.normal(size=(150, 2)) * [700, 900] + [1200, 500]


def test_indices_equal_those_of_adehabitathr(pair):
    """kerneloverlap(grid = 400, extent = 0.5) of adehabitatHR 0.4.22."""
    study = kde_study(*pair, bandwidth="href")
    rows = table(overlap(study))
    for key, figures in {
        ("a", "b", 50): (0.2222, 0.2026, 0.4162, 0.6646, 0.0419, 0.8189),
        ("b", "a", 50): (0.2353, 0.2220, 0.4162, 0.6646, 0.0419, 0.8189),
        ("a", "b", 95): (0.5225, 0.7115, 0.4162, 0.6646, 0.3848, 0.8189),
        ("b", "a", 95): (0.5377, 0.5717, 0.4162, 0.6646, 0.3848, 0.8189),
    }.items():
        assert [rows[key][name] for name in INDICES] == pytest.approx(figures, abs=0.004)
    # With conditional = TRUE, R leaves the cut densities at a volume of 0.95.
    row = table(overlap(study, conditional=True))["a", "b", 95]
    assert [row["vi"], row["ba"], row["udoi"]] == pytest.approx(
        [0.3803 / 0.95, 0.5513 / 0.95, 0.3709 / 0.95**2], abs=0.004
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_range_overlaps_its_twin_wholly(pair, method):
    for row in overlap(kde_study(pair[0], pair[0], method=method)):
        assert [row["hr"], row["vi"], row["ba"], row["hellinger"]] == pytest.approx([1, 1, 1, 0], abs=1e-3)


def test_distant_pairs_are_zero_and_never_rasterised(pair, monkeypatch):
    monkeypatch.setattr(module.UsePoints, "of", None)
    places = [(10, 45), (11, 45), (-170, -45)]
    rows = overlap(kde_study(*(on_earth(pair[0], *place) for place in places), crs=LONLAT))
    assert len(rows) == 12
    assert {tuple(row[name] for name in INDICES) for row in rows} == {(0, 0, 0, 0, 0, math.sqrt(2))}
    assert shared_polygons(rows) == []


def test_pairs_share_an_animal_or_a_period(pair):
    fixes = fixes_of(*pair)
    rows = np.arange(len(fixes))
    study = study_of(
        replace(fixes, columns=Columns({"half": rows % 2}, rows)), LOCAL, method="mcp", levels=95, by="half"
    )
    ranges = study.ranges
    rows = overlap(study)
    assert (len(rows), len(shared_polygons(rows)), len(overlap(study, all_pairs=True))) == (8, 4, 12)
    assert all(row["id"] == row["other_id"] or row["period"] == row["other_per"] for row in rows)
    first = rows[0]["geometry"]
    assert first.symmetric_difference(ranges[0].outlines[0].polygon & ranges[2].outlines[0].polygon).area < 1
    with pytest.raises(InputError, match="two animals"):
        overlap(replace(study, ranges=ranges[:1]))


@pytest.mark.parametrize(
    ("hours", "same_time", "days"),
    [
        (np.arange(150) + 20, "yes", 149 / 24),
        (np.arange(150) + 175, "partly", 1),
        (np.arange(150) + 8760, "no", 0),
        (np.r_[-100:-25, 300:375], "no", 0),  # the other was tracked only in its gap
    ],
)
def test_overlap_says_whether_two_were_tracked_at_the_same_time(pair, hours, same_time, days):
    times = np.r_[np.arange(200), hours].astype("datetime64[h]").astype("datetime64[us]")
    for row in overlap(study_of(replace(fixes_of(*pair), times=times), LOCAL, method="mcp")):
        assert (row["same_time"], row["days_both"]) == (same_time, pytest.approx(days))


def test_without_times_that_is_unknown(pair):
    assert {row["same_time"] for row in overlap(kde_study(*pair, method="mcp"))} == {"unknown"}


def test_past_the_limit_only_the_pairs_that_meet_are_listed(pair, monkeypatch):
    random = np.random.default_rng(0)
    animals = [pair[0][:200] * random.uniform(0.2, 3) + random.uniform(0, 40_000, 2) for _ in range(20)]
    study = kde_study(*animals, method="mcp")
    every = overlap(study)
    widest = {range_.group.id: range_.outlines[-1].polygon for range_ in study.ranges}
    for row in every[1::2]:
        assert row["shared_km2"] == pytest.approx((widest[row["id"]] & widest[row["other_id"]]).area / 1e6)
    monkeypatch.setattr(pairs, "MOST_PAIRS", 100)
    listed = overlap(study)
    meeting = {(row["id"], row["other_id"]) for row in every if row["ba"] or row["hr"]}
    assert 0 < len(meeting) < len(every) / 4
    assert repr(list(listed)) == repr([row for row in every if (row["id"], row["other_id"]) in meeting])
    assert [note.kind for note in listed.notes] == ["apart"]


def test_the_interval_for_ba_is_near_ctmms_on_the_buffalo(data):
    folder = data.parent / "studies/reference"
    fixes = pandas.read_csv(folder / "ctmm_buffalo_thinned.csv.gz")
    expected = (
        pandas.read_csv(folder / "ctmm_buffalo_overlap.csv").query("on == 'akde'").set_index(["a", "b"])
    )
    found = (
        lg.home_range(fixes, 95, method="akde", weights="equal")
        .overlap()
        .set_index(["id", "other_id"])
        .loc[expected.index]
    )
    np.testing.assert_allclose(found[["ba_low", "ba_high"]], expected[["low", "high"]], atol=0.01)


def test_only_long_run_ranges_have_an_interval_and_other_animals_come_first():
    fixes = lg.example_fixes().query("id in ['Alva', 'Birk']")[::5]
    found = lg.home_range(fixes, 95, method="akde", by="daynight").overlap()
    assert (found["id"] == found["other_id"]).tolist() == [False] * 4 + [True] * 4
    assert found["ba"].between(found["ba_low"], found["ba_high"]).all()
    assert lg.home_range(fixes, 95, method="mcp").overlap()["ba_low"].isna().all()
