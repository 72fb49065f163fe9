import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

import levelset_geo as lg
from levelset_geo.core.surfaces import variable_kernels as pyramid
from levelset_geo.core.surfaces.grid import Grid
from levelset_geo.core.surfaces.variable_kernels import Gaussians, pyramid_of
from levelset_geo.core.tracks.gaps import longest_step
from levelset_geo.core.tracks.sample import Sample

HOUR = 3600.0


def walk(count=120, seed=0, pace=1.0, drift=0.0):
    """Brownian motion of `pace` squared square metres a second, about hourly, with errors of 20 m."""
    rng = np.random.default_rng(seed)
    steps = HOUR * rng.uniform(0.5, 1.5, count)
    moves = rng.normal(size=(count, 2)) * (pace * np.sqrt(steps))[:, None] + drift * steps[:, None] * [1, 0]
    return moves.cumsum(axis=0) + rng.normal(0, 20, (count, 2)), steps.cumsum().round()


def best_variance(xy, t, errors):
    """Horne's likelihood of every other fix, one at a time."""

    def cost(log):
        total = 0
        for i in range(1, len(t) - 1, 2):
            span = t[i + 1] - t[i - 1]
            a = (t[i] - t[i - 1]) / span
            v = span * a * (1 - a) * np.exp(log) + ((1 - a) * errors[i - 1]) ** 2 + (a * errors[i + 1]) ** 2
            total += np.log(v) + np.sum((xy[i] - (1 - a) * xy[i - 1] - a * xy[i + 1]) ** 2) / (2 * v)
        return total

    found = optimize.minimize_scalar(cost, bounds=(-8, 8))
    return np.exp(found.x), found.fun


def test_the_static_variance_is_hornes_and_near_the_truth():
    xy, t = walk(801, pace=3)
    errors = np.random.default_rng(1).uniform(5, 40, len(t))
    found = lg.fit(xy, "bridge", times=t, error=errors, static=True).variances
    assert found == pytest.approx(best_variance(xy, t, errors)[0], rel=0.02)
    assert found == pytest.approx(9, rel=0.15)


def test_dynamic_variances_are_those_of_each_window_in_turn():
    xy, t = walk(44, pace=np.repeat([1.0, 12], 22))
    window, margin, errors = 15, 5, np.full(44, 20.0)
    votes = [[] for _ in range(43)]
    for first in range(44 - window + 1):

        def fitted(low, high, first=first):
            rows = slice(first + low, first + high)
            return best_variance(xy[rows], t[rows], errors[rows])

        whole, cost = fitted(0, window)
        options = [(2 * cost + np.log(window), [whole] * (window - 1))]
        for at in range(margin - 1, window - margin + 1, 2):
            (one, a), (other, b) = fitted(0, at + 1), fitted(at, window)
            options.append((2 * (a + b) + 2 * np.log(window), [one] * at + [other] * (window - 1 - at)))
        for place in range(margin - 1, window - margin):
            votes[first + place].append(min(options)[1][place])
    found = lg.fit(xy, "bridge", times=t, window=window, margin=margin).variances
    inner = slice(margin, -margin)
    assert found[inner] == pytest.approx([np.mean(each) for each in votes[inner]], rel=0.04)
    assert np.isfinite(found).all() and found[:15].max() < 10 < found[28:].min()


@pytest.mark.parametrize("drift", [0, 1])
def test_density_and_areas_are_the_integral_of_the_formula(drift):
    xy, t = walk(12, pace=3, drift=drift / 5)
    estimate = lg.fit(xy, "bridge", times=t)
    a = (np.arange(200) + 0.5) / 200
    x, y = (np.arange(low - 600, high + 600, 8) for low, high in zip(xy.min(0), xy.max(0), strict=True))
    truth = np.zeros((len(x), len(y)))
    for start, end, time, variance in zip(xy, xy[1:], np.diff(t), estimate.variances, strict=False):
        v, centres = (
            time * a * (1 - a) * variance + 400 * (a**2 + (1 - a) ** 2),
            start + np.outer(a, end - start),
        )
        across, up = (
            np.exp(-((each[:, None] - c) ** 2) / (2 * v)) for each, c in zip((x, y), centres.T, strict=True)
        )
        truth += (across / (2 * np.pi * v)) @ up.T * time / np.ptp(t) / len(a)
    found = estimate.density(np.stack(np.meshgrid(x, y, indexing="ij"), -1).reshape(-1, 2))
    assert np.abs(found - truth.ravel()).sum() * 64 < 0.02
    held = np.sort(truth.ravel())[::-1].cumsum() * 64
    for level in (50, 95, 99):
        assert estimate.isopleth(level).area == pytest.approx(
            64 * np.searchsorted(held, level / 100), rel=0.015
        )


@settings(max_examples=25)
@given(st.integers(0, 10_000))
def test_outlines_across_lattices_are_valid_nested_and_where_the_height_is(seed):
    rng = np.random.default_rng(seed)
    widths = np.exp(rng.uniform(0, 6, 60))
    surface = pyramid_of(Gaussians(rng.normal(0, 400, (60, 2)), widths, widths**2))
    thresholds = surface.peak * np.array([0.8, 0.5, 0.1, 1e-3])
    polygons = [surface.above(threshold) for threshold in thresholds]
    assert shapely.is_valid(polygons).all() and shapely.covers(polygons[1:], polygons[:-1]).all()
    for polygon, threshold in zip(polygons, thresholds, strict=True):
        assert surface.at(shapely.get_coordinates(polygon)) == pytest.approx(threshold, rel=0.02)


def test_a_gap_is_not_bridged_unless_asked():
    xy, t = walk(200)
    xy[100:, 0] += 20_000
    t[100:] += 10 * 24 * HOUR
    between = shapely.box(5000, -9000, 15_000, 9000)
    estimate = lg.fit(xy, "bridge", times=t)
    assert not estimate.isopleth(100).intersects(between)
    assert np.nanmax(estimate.variances) < 3 and [note.kind for note in estimate.notes] == ["gaps"]
    assert lg.fit(xy, "bridge", times=t, max_gap=300).isopleth(95).intersects(between)


@pytest.mark.parametrize(
    ("steps", "hours"),
    [
        ([1] * 100 + [500], 25),
        ([24] * 100, 8 * 24),
        ([1] * 500 + [12] * 50, 8 * 12),
        ([1 / 3600] * 59 * 50 + [1] * 50, 25),
    ],
    ids=["a gap", "daily", "two schedules", "bursts"],
)
def test_a_gap_is_judged_by_the_slower_schedule(steps, hours):
    times = (np.cumsum(steps) * HOUR).round().astype("datetime64[s]")
    assert longest_step(Sample(np.zeros((len(steps), 2)), times=times)) == pytest.approx(hours * HOUR)


def test_a_wild_fix_and_repeated_times_change_little():
    xy, t = walk(300)
    area = lg.fit(xy, "bridge", times=t).isopleth(95).area
    assert lg.fit(np.vstack([xy, xy]), "bridge", times=np.r_[t, t]).isopleth(95).area == pytest.approx(area)
    xy[150] += 300_000
    wild = lg.fit(xy, "bridge", times=t)
    assert wild.isopleth(95).area == pytest.approx(area, rel=0.03)
    assert [note.kind for note in wild.notes] == ["spikes"]


@pytest.mark.parametrize("pace", [0, 20])
def test_a_migration_of_6000_km_is_one_corridor_in_bounded_memory(pace, monkeypatch):
    monkeypatch.setattr(pyramid, "MAX_TILES", 6000)
    xy, t = walk(600, pace=pace, drift=1e4 / HOUR)
    estimate = lg.fit(xy, "bridge", times=t)
    corridor = max(estimate.isopleth(95).geoms, key=lambda part: part.area)
    assert corridor.bounds[2] - corridor.bounds[0] > 5.8e6
    assert sum(leaves.values.nbytes for leaves in estimate._surface.lattices) < 17e6


def test_a_support_holds_all_the_time():
    xy, t = walk(200)
    land = shapely.box(-9000, -9000, np.median(xy[:, 0]), 9000)
    estimate = lg.fit(xy, "bridge", times=t, support=land)
    assert land.covers(estimate.isopleth(99))
    points = np.random.default_rng(0).uniform(*np.reshape(estimate.bounds, (2, 2)), (200_000, 2))
    assert estimate.density(points).mean() * shapely.box(*estimate.bounds).area == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"times": None}, "times"), ({"window": 30}, "odd"), ({"window": 21, "margin": 11}, "twice"),
     ({"max_gap": 0.1}, "three fixes in a row")],
)  # fmt: skip
def test_refusals(options, message):
    xy, t = walk()
    with pytest.raises(lg.InputError, match=message):
        lg.fit(xy, "bridge", **{"times": t, **options})


def test_areas_equal_those_of_move():
    """brownian.bridge.dyn of move 4.2.7, on cells of 50 m."""
    path = Path(os.environ.get("LEVELSET_GEO_DATA", "none")).parent / "reference" / "tracks.csv.gz"
    if not path.exists():
        pytest.skip("needs LEVELSET_GEO_DATA")
    track = pd.read_csv(path).query("id == 'buffalo_Mvubu'")
    estimate = lg.fit(track[["x", "y"]], "bridge", times=track["t"], error=20, window=31, margin=11)
    assert [estimate.isopleth(level).area / 1e6 for level in (50, 95)] == pytest.approx(
        [9.38, 68.1], rel=0.05
    )


@pytest.mark.parametrize("window", [(-5e4, -5e4, 2e5, 2e5), (3e4, 1e4, 9e4, 7e4), (-9e5, 0, -8e5, 1e5)])
def test_a_grid_that_is_mostly_empty_has_the_density_of_its_centres(window):
    xy = np.random.default_rng(0).normal(700, 300, (200, 2)).cumsum(axis=0)
    estimate, grid = lg.fit(xy, "bridge", times=np.arange(200) * 3600), Grid.over(window, 330)
    np.testing.assert_array_equal(estimate.density_on(grid).ravel(), estimate.density(grid.centres()))
