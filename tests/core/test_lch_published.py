import pickle
from itertools import pairwise

import numpy as np
import pytest
import shapely
from by_the_book import KINDS, ORIGIN, corrected_density, fixes, hulls_of, neighbours, same_ground, union
from hypothesis import given
from hypothesis import strategies as st

import levelset_geo as lg
from levelset_geo.core.surfaces.grid import Grid

RULES = [{"radius": 220}, {"k": 30}]
RESERVE = shapely.Point(ORIGIN).buffer(1400).difference(shapely.Point(ORIGIN + 200).buffer(120))
POINTS = ORIGIN + np.random.default_rng(1).uniform([-1000, -900], [1900, 1100], (300, 2))


def outline_members(xy, rule):
    return neighbours(xy, xy, **({"k": round(0.8 * len(xy) ** 0.5)} if "k" in rule else rule))


@pytest.mark.parametrize("rule", RULES)
def test_density_in_its_three_forms_and_the_support_follow_the_slides(rule):
    xy = fixes("cloud", 300)
    points = np.vstack([POINTS, xy[:50]])
    plain, support = corrected_density(xy, points, **rule), union(hulls_of(xy, outline_members(xy, rule)))
    np.testing.assert_allclose(lg.fit(xy, cut="none", **rule).density(points), plain)
    fenced = lg.fit(xy, support=RESERVE, **rule)
    within = corrected_density(xy[shapely.intersects_xy(RESERVE, *xy.T)], points, **rule)
    np.testing.assert_allclose(fenced.density(points), within * shapely.intersects_xy(RESERVE, *points.T))
    estimate = lg.fit(xy, **rule)
    np.testing.assert_allclose(estimate.density(points), plain * shapely.intersects_xy(support, *points.T))
    assert same_ground(estimate.support_estimate, support)


@pytest.mark.parametrize(
    ("kind", "n", "radius", "min_fill"),
    [("rounded", 400, 250, 0.05), ("den", 400, 250, 0), ("cloud", 400, 250, 0.6), ("cloud", 12, 900, 0.05)],
)
def test_repeats_fixes_along_edges_and_both_conditions_count_as_written(kind, n, radius, min_fill):
    xy = fixes(kind, n)
    points = np.vstack([POINTS, xy[::4]])
    estimate = lg.fit(xy, radius=radius, min_fill=min_fill, cut="none")
    np.testing.assert_allclose(
        estimate.density(points), corrected_density(xy, points, min_fill, radius=radius)
    )


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("form", ["kept", "all"])
def test_level_sets_and_isopleths_follow_the_slides(rule, form):
    xy = fixes("cloud", 200)
    estimate = lg.fit(xy, hulls=form, **rule)
    density, members = corrected_density(xy, xy, **rule), outline_members(xy, rule)

    def level_set(threshold):
        kept = density >= threshold * (1 - 1e-9)
        return union(hulls_of(xy, members[kept] & (kept if form == "kept" else True)))

    for level in (20, 50, 85):
        threshold = estimate.threshold(level)
        assert same_ground(estimate.isopleth(level), level_set(threshold))
        assert same_ground(estimate.level_set(1.1 * threshold), level_set(1.1 * threshold))
        assert estimate.coverage(level_set(threshold)) >= level
        assert estimate.coverage(level_set(threshold * (1 + 1e-6))) < level
    assert estimate.level_set(1.0).is_empty


@given(st.sampled_from(KINDS), st.integers(0, 10_000))
def test_a_radius_reaches_what_it_can(kind, seed):
    estimate = lg.fit(fixes(kind, 300, seed), radius=220)
    most = estimate.coverage(estimate.support_estimate)
    polygons = {level: estimate.isopleth(level) for level in (5, 50, 90, 99.9)}
    for level, polygon in polygons.items():
        assert polygon.is_valid
        assert estimate.coverage(polygon) >= min(level, most) - 1e-9
    for inner, outer in pairwise(polygons.values()):
        assert inner.difference(outer).area <= 1e-8 * outer.area


@pytest.mark.parametrize("rule", RULES)
def test_no_isopleth_leaves_a_given_support(rule):
    estimate = pickle.loads(pickle.dumps(lg.fit(fixes("cloud", 600), support=RESERVE, **rule)))
    for level in (50, 80, 100):
        assert estimate.isopleth(level).difference(RESERVE).area < 1e-3
        assert estimate.coverage(estimate.isopleth(level)) >= min(level, 80)


def test_the_k_form_puts_a_den_in_the_core():
    xy = fixes("den", 600)
    assert lg.fit(xy, k=40).isopleth(30).intersects(shapely.Point(xy[0]))


def test_density_is_unbiased_at_a_hard_edge():
    xy = np.random.default_rng(0).uniform(0, 1000, (20_000, 2))
    edge = np.column_stack([np.zeros(30), np.linspace(0, 1000, 30)])
    assert lg.fit(xy, radius=60, cut="none").density(edge).mean() == pytest.approx(1e-6, rel=0.05)


@pytest.mark.parametrize("rule", [{"radius": 150}, {"k": 200}])
def test_rasters_agree_with_the_density_and_the_isopleths(rule):
    xy = fixes("cloud", 3000)
    xy[:600] = ORIGIN + (xy[:600] - ORIGIN) / 100
    estimate = lg.fit(xy, **rule)
    small, large = Grid.over(estimate.bounds, 77.7), Grid.over(estimate.bounds, 4.1)
    np.testing.assert_allclose(estimate.density_on(small).ravel(), estimate.density(small.centres()))
    exact = estimate.density(large.centres()[::37])
    assert np.abs(estimate.density_on(large).ravel()[::37] - exact).sum() < 0.02 * exact.sum()
    percent = estimate.percent_on(small).ravel()
    for level in (50, 95):
        inside = shapely.contains_xy(estimate.isopleth(level), *small.centres().T)
        np.testing.assert_array_equal(percent <= level, inside)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"k": 31}, "only 30 fixes"),
        ({"radius": 1}, "zero at every fix"),
        ({"radius": 500, "support_k": 5}, "only one of"),
        ({"k": 9, "support": shapely.box(0, 0, 1, 1)}, "fixes lie in the support"),
    ],
)
def test_settings_that_cannot_work_are_explained(params, message):
    with pytest.raises(lg.InputError, match=message):
        lg.fit(fixes("cloud", 30), **params)


def test_fixes_with_the_same_neighbours_are_kept_together():
    xy = fixes("cloud", 300) - ORIGIN
    xy[:100] = 5000 + xy[:100] / 20  # each of these has all of them, and no others, within the radius
    estimate = lg.fit(xy, radius=150)
    assert len(set(estimate.density(xy[:100]))) == 1
    assert same_ground(estimate.isopleth(10), shapely.multipoints(xy[:100]).convex_hull)
