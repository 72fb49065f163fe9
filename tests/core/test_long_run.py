import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import levelset_geo as lg
from benchmarks.landscapes import error, landscape, track_on, true_isopleths
from benchmarks.walks import DISPERSAL, Resident, glider, schedule, traveller
from levelset_geo.core.estimators.long_run.parameters import FITTED
from levelset_geo.core.surfaces.clipping import areas_in
from levelset_geo.core.surfaces.grid import Grid
from levelset_geo.core.surfaces.polygons import holds

LEVELS = (50, 95)


def track(seed=0, animal=None, count=400, length=30):
    rng = np.random.default_rng(seed)
    times = schedule(rng, count, length)
    return (animal or Resident()).track(rng, times), times


def site_user(seed=0, count=2400, length=60):
    """A resident that is drawn most of the way to the nearest of its favourite sites, as real animals are."""
    xy, times = track(seed, count=count, length=length)
    sites = np.random.default_rng(seed).normal(0, 1000, (15, 2))
    nearest = sites[np.square(xy[:, None] - sites).sum(axis=2).argmin(axis=1)]
    return nearest + 0.3 * (xy - nearest), times


def areas(xy, times, **options):
    estimate = lg.fit(xy, times=times, **options)
    return np.array([estimate.isopleth(level).area for level in LEVELS])


def study(xy, times, **options):
    return lg.home_range(xy, time=pd.to_datetime(times, unit="s"), crs="local", **options)


def test_the_manual_lists_the_fitted_numbers():
    page = (Path(__file__).parents[2] / "docs/methods/long-run.md").read_text(encoding="utf-8")
    table = page.split("## The fitted numbers")[1].split("\n## ")[0]
    listed = [float(cell) for cell in re.findall(r"(?<=\|) (-?[\d.]+) (?=\|)", table)]
    assert sorted(listed) == sorted([*FITTED.scales, *np.ravel(FITTED.log_odds)])


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 1000))
def test_the_cells_of_a_mesh_hold_the_area_of_the_support(seed):
    rng = np.random.default_rng(seed)
    line = shapely.LineString(rng.normal(0, 3, (30, 2)))
    support = line.buffer(rng.uniform(0.001, 0.5)) | shapely.box(5, -99, 99, 0)
    x, y = np.sort(rng.uniform(-9, 9, (2, 40)))
    areas = areas_in(support, x, y)
    for i, j in rng.integers(10, 40, (5, 2)):
        within = support & shapely.box(x[0], y[0], x[i], y[j])
        assert areas[:i, :j].sum() == pytest.approx(within.area, abs=1e-6)


def test_a_short_track_is_drawn_wide_but_its_unbiased_area_is_the_true_one():
    times, truth = schedule(None, 500, 20), Resident().area(95)
    estimates = [
        lg.fit(glider(np.random.default_rng(seed), times, 8000.0), times=times) for seed in range(20)
    ]
    assert np.mean([each.isopleth(95).area for each in estimates]) > 1.2 * truth
    assert np.mean([each.unbiased_area(95) for each in estimates]) == pytest.approx(truth, rel=0.2)


def test_an_animal_that_rests_and_travels_by_turns_gets_more_room_beyond_its_fixes():
    xy, times = track(count=2000)
    rests = np.random.default_rng(0).exponential(1, 100).repeat(20) ** 3
    uneven = np.searchsorted(rests.cumsum(), np.linspace(0, rests.sum(), 2000, endpoint=False))
    resting, steady = (lg.fit(each, times=times) for each in (xy[uneven], xy))
    assert resting.isopleth(95).area / resting.isopleth(50).area > 1.3 * (
        steady.isopleth(95).area / steady.isopleth(50).area
    )


@pytest.mark.parametrize("animal", [Resident(), Resident((2000, 500))], ids=["round", "long"])
def test_levels_hold_their_share_of_true_use_and_intervals_the_true_area(animal):
    future, estimates = animal.use(np.random.default_rng(99), 4000), []
    for seed in range(25):
        xy, times = track(seed, animal, length=40)
        estimates.append(lg.fit(xy, times=times))
    for level, low, high in (50, 46, 54), (95, 93, 97):
        polygons, truth = [each.isopleth(level) for each in estimates], animal.area(level)
        assert low <= 100 * np.mean([holds(polygon, future) for polygon in polygons]) <= high
        assert np.mean([each.unbiased_area(level) for each in estimates]) <= 1.2 * truth
        lows, highs = np.transpose([each.interval(level) for each in estimates])
        assert ((lows < truth) & (truth < highs)).mean() >= 0.85


@pytest.mark.parametrize("support", [None, shapely.box(-510, -9000, 9000, 810)], ids=["open", "fenced"])
def test_polygons_thresholds_and_rasters_are_of_one_density(support):
    xy, times = site_user()
    estimate = pickle.loads(pickle.dumps(lg.fit(xy, times=times, support=support)))
    grid = Grid.over(estimate.bounds, 30)
    density, percent = estimate.density_on(grid).ravel(), estimate.percent_on(grid).ravel()
    assert density.sum() * 30**2 == pytest.approx(1, abs=0.015)
    for level in 25, 50, 95:
        inside = holds(estimate.isopleth(level), grid.centres())
        assert 100 * density[inside].sum() * 30**2 == pytest.approx(level, abs=1.2)
        assert (inside != (density >= estimate.threshold(level))).sum() < 0.02 * inside.sum()
        assert (inside != (percent <= level)).sum() < 0.02 * inside.sum()


def test_it_predicts_an_animal_with_sites_better_than_akde():
    xy, times = site_user()
    ours, akde = (lg.fit(xy[:1200], method, times=times[:1200]) for method in ("longrun", "akde"))
    gain = np.log((ours.density(xy[1200:]) + 1e-10) / (akde.density(xy[1200:]) + 1e-10))
    assert gain.mean() > 0.4


def test_areas_do_not_depend_on_the_collar_the_turn_of_the_map_or_one_fix():
    xy, times = site_user()
    usual, sparse = areas(xy, times), np.arange(0, 2400, 4)
    burst = np.union1d(sparse, np.arange(480))
    assert areas(xy[sparse], times[sparse]) == pytest.approx(usual, rel=0.25)
    assert areas(xy[burst], times[burst], weights="time") == pytest.approx(usual, rel=0.25)
    assert areas(xy @ [[0.8, -0.6], [0.6, 0.8]] + 5e6, times) == pytest.approx(usual, rel=0.005)
    assert areas(np.delete(xy, 1200, 0), np.delete(times, 1200)) == pytest.approx(usual, rel=0.03)


def test_row_order_and_threads_do_not_matter():
    xy, times = site_user(count=300)
    order = np.random.default_rng(0).permutation(300)
    one, other = lg.fit(xy, times=times, workers=1), lg.fit(xy[order], times=times[order], workers=3)
    assert one.isopleth(50).wkb == other.isopleth(50).wkb


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 1000), st.sampled_from(["longrun", "locoh", "histogram", "kde", "mcp"]))
def test_ranges_nest_within_the_support(seed, method):
    xy, times = track(seed, count=200)
    support = shapely.Point(0, 0).buffer(2300) - shapely.Point(300, 0).buffer(400)
    estimate = lg.fit(xy, method, times=times, predictive=True, support=support)
    polygons = [*map(estimate.isopleth, (1, 50, 90, 95, 100)), support]
    assert estimate.is_predictive and estimate.method == method
    assert shapely.is_valid(polygons).all() and shapely.area(polygons).all()
    assert shapely.covers(polygons[1:], polygons[:-1]).all()
    assert estimate.density([[300, 0], [5000, 0]]).tolist() == [0, 0]


def test_a_lake_and_a_fence_are_found_without_a_support():
    lake, fence = shapely.Point(0, 0).buffer(700), shapely.box(-9000, -9000, -500, 9000)
    for animal, unusable in (
        (Resident(lake=(0, 0, 700)), lake),
        (Resident(fence=(-500, -1e9, 1e9, 1e9)), fence),
    ):
        xy, times = track(0, animal, count=2000, length=400)
        ours, akde = (lg.fit(xy, method, times=times).isopleth(95) for method in ("longrun", "akde"))
        assert (ours & unusable).area < 0.6 * (akde & unusable).area


def test_a_shore_is_nearer_to_the_truth_than_by_akde():
    density = landscape("shore", 3)
    xy, times, truth = track_on(density, 3000, 3), np.arange(3000) * 3600, true_isopleths(density)
    assert error(lg.fit(xy, times=times), truth) < 0.85 * error(lg.fit(xy, "akde", times=times), truth)


@pytest.mark.parametrize("method", ["longrun", "locoh", "kde"])
def test_a_den_stays_small_and_far_fixes_do_no_harm(method):
    xy, times = track(count=400, length=60)
    xy[np.arange(400) % 10 < 7] = 250.0
    usual = areas(xy, times, method=method, predictive=True)
    assert usual[0] < 0.1 * Resident().area(50) and 0.3 < usual[1] / Resident().area(95) < 1.3
    xy[-2:] += 700_000
    assert areas(xy, times, method=method, predictive=True)[1] == pytest.approx(usual[1], rel=0.2)


@pytest.mark.parametrize(
    ("options", "method", "kind"),
    [
        ({}, "longrun", "predictive"),
        ({"method": "lch"}, "lch", "observed"),
        ({"predictive": False}, "lch", "observed"),
        ({"smoothing": 4.2}, "lch", "observed"),
        ({"k": 30}, "lch", "observed"),
        ({"method": "lch", "predictive": True}, "longrun", "predictive"),  # as 0.2.0 stored its default
        ({"method": "kde"}, "kde", "observed"),
        ({"method": "kde", "predictive": True}, "kde", "predictive"),
    ],
)
def test_rows_name_the_method_that_ran_and_its_params_repeat_them(options, method, kind):
    xy, times = track(count=150)
    rows = study(xy, times, **options).isopleths
    assert {*rows["method"], *rows["range"]} == {method, kind} and ("low_km2" in rows) == (
        kind == "predictive"
    )
    again = study(xy, times, method=rows["method"][0], **json.loads(rows["params"][0])).isopleths
    assert again[["range", "area_km2"]].equals(rows[["range", "area_km2"]])


def test_a_migrant_gets_the_same_estimator_and_fixes_without_times_get_lch():
    xy, times = track(length=100)
    away = traveller(np.random.default_rng(0), times, DISPERSAL)
    ids = np.repeat(["away", "home", "untimed"], 400)
    result = study(np.vstack([away, xy, xy]), np.r_[times, times, times * np.nan], id=ids, levels=95)
    rows = result.isopleths
    assert rows["method"].tolist() == ["longrun", "longrun", "lch"]
    assert rows["verdict"].tolist() == ["migrating or dispersing", "resident", "unknown"]
    assert rows["low_km2"].notna().tolist() == [True, True, False]
    akde_low, akde_high = lg.fit(away, "akde", times=times).interval(95)
    assert rows["high_km2"][0] / rows["low_km2"][0] < akde_high / akde_low / 3
    assert {note.kind: note.animals for note in result.study.notes}["no times"] == ("untimed",)
    with pytest.raises(lg.FitError, match="no long-run range"):
        lg.fit(away, "mcp", predictive=True, support=shapely.box(-9e4, -9e4, 9e4, 9e4))


def test_several_stays_get_about_the_sum_of_their_own_ranges():
    stays = [site_user(seed, 600, 100) for seed in range(3)]
    xy = np.vstack([np.add(each, [9000 * i, 3000 * (i % 2)]) for i, (each, _) in enumerate(stays)])
    times = np.concatenate([each + place * 101 * 86_400 for place, (_, each) in enumerate(stays)])
    ratios = areas(xy, times) / sum(areas(*stay) for stay in stays)
    assert (ratios > 0.8).all() and (ratios < 1.6).all()


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_no_fix_of_a_departure_makes_the_area_jump(seed):
    times = schedule(None, 600, 100)
    xy = traveller(np.random.default_rng(seed), times, DISPERSAL)
    logs = np.log([areas(xy[:count], times[:count]) for count in range(270, 310)])
    assert np.abs(np.diff(logs, axis=0)).max() < np.log(1.25)


def test_a_bird_on_its_nest_gets_a_small_core_and_one_range_for_its_trips():
    xy, times = track(count=2000, length=60)
    on_nest = times / 86_400 % 1 < 0.8
    xy = np.where(on_nest[:, None], np.random.default_rng(0).normal(0, 6, xy.shape), 10 * xy)
    core, outer = map(lg.fit(xy, times=times).isopleth, LEVELS)
    truth = 100 * Resident().area(75)  # a quarter of the time away lies outside the range
    assert core.area < truth / 50 and 0.5 < outer.area / truth < 5
    assert shapely.area(shapely.get_parts(outer)).max() > 0.8 * outer.area


@pytest.mark.parametrize("seed", range(4))
def test_one_far_error_gets_no_outline_even_on_a_short_track(seed):
    xy, times = track(seed, count=100)
    usual = areas(np.delete(xy, 40, 0), np.delete(times, 40))
    xy[40] += 2_000_000
    assert lg.fit(xy, times=times).isopleth(95).bounds[2] < 50_000
    assert areas(xy, times) == pytest.approx(usual, rel=0.02)


def test_rounded_coordinates_are_not_taken_for_sites():
    xy, times = track(count=1000)
    assert areas(np.round(xy / 400) * 400, times) == pytest.approx(areas(xy, times), rel=0.15)


def test_a_collar_that_lay_still_keeps_its_range():
    xy, times = track()
    xy[10:] = xy[10]
    assert 0 < study(xy, times, levels=95).isopleths["area_km2"][0] < 0.05 * Resident().area(95) / 1e6


def test_seven_fixes_give_a_wide_interval_and_a_note():
    xy = np.array([[37, 59], [-35, 25], [-22, 10], [900, 700], [-2, 70], [-77, -19], [53, -86]])
    result = study(xy, np.arange(7) * 3 * 86_400, levels=95)
    row = result.isopleths.iloc[0]
    assert row["low_km2"] < row["area_km2"] < row["high_km2"] and row["high_km2"] > 4 * row["low_km2"]
    assert "verdict" in {note.kind for note in result.study.notes}


def test_a_fence_that_is_given_does_not_narrow_a_short_track():
    animal = Resident(fence=(-500, -1000, np.inf, np.inf))
    future, held = animal.use(np.random.default_rng(99), 3000), []
    for seed in range(20):
        xy, times = track(seed, animal, length=30)
        held.append(holds(lg.fit(xy, times=times, support=animal.support).isopleth(95), future).mean())
    assert 0.92 <= np.mean(held) <= 0.97


def test_the_interval_of_an_ocean_wanderer_is_no_larger_than_the_earth():
    xy, times = track(count=60, length=1)
    estimate = lg.fit(xy * 2e6 / xy.std(axis=0).max(), times=times)
    low, high = estimate.interval(95)
    assert low < estimate.isopleth(95).area < high == pytest.approx(4 * np.pi * 6.371e6**2, rel=0.001)
