"""What every method promises, in each of its forms, on plain and awkward fixes."""

import pickle
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import shapely
from by_the_book import KINDS, fixes
from hypothesis import given, settings
from hypothesis import strategies as st

import levelset_geo as lg
from levelset_geo.core.surfaces.grid import Grid
from levelset_geo.methods import METHODS

FORMS = {name: {"method": name} for name in METHODS} | {
    "lch observed": {"predictive": False},
    "lch published": {"k": 18},
    "locoh by a": {"method": "locoh", "a": 20_000},
    "histogram paper": {"method": "histogram", "penalty": "paper"},
}
UTM = np.array([500_000, 4_000_000])
NOISE = np.random.default_rng(0).normal(size=(400, 2))
SAMPLES = {
    "plain": NOISE * [900, 500],
    "19 fixes": NOISE[:19] * 900,
    "rounded": (NOISE * 200).round(-2),
    "one repeated position": np.vstack([NOISE[:160] * 500, np.zeros((240, 2))]),
    "nest": np.vstack([NOISE[:150] * 500, NOISE[150:] * 8]),
    "dropped collar": np.vstack([NOISE[:320] * 500, np.full((80, 2), 50_000)]),
    "burst": NOISE * [900, 500],
}
LEVELS = (25, 50, 51, 95, 99)

every_form = pytest.mark.parametrize("form", FORMS)


def track(name):
    """Positions and seconds. Fixes are four hours apart, but in a burst."""
    steps = np.full(len(SAMPLES[name]), 4 * 3600.0)
    steps[200:] /= 48 if name == "burst" else 1
    return SAMPLES[name] + UTM, steps.cumsum()


@cache
def fitted(form, name):
    xy, times = track(name)
    return lg.fit(xy, times=times, workers=1, **FORMS[form])


def same(one, other):
    return all(one.isopleth(level).wkb == other.isopleth(level).wkb for level in (50, 95))


def check_isopleths(estimate):
    polygons = [estimate.isopleth(level) for level in LEVELS]
    assert all(each.geom_type == "MultiPolygon" and each.is_valid and each.area > 0 for each in polygons)
    assert all((inner - outer).area <= 1e-8 * outer.area for inner, outer in pairwise(polygons))
    assert np.isfinite(estimate.density(estimate.sample.xy)).all()
    if estimate.is_predictive or estimate.method == "bridge":  # their levels are shares of a density
        assert estimate.coverage(estimate.isopleth(95)) >= 80
        return
    short = (estimate.method == "mcp") * 100 * estimate.sample.counts.max() / estimate.sample.size  # as in R
    assert all(estimate.coverage(estimate.isopleth(level)) >= level - short - 1e-9 for level in LEVELS[1:])


@every_form
@pytest.mark.parametrize("name", SAMPLES)
def test_isopleths_are_valid_nested_and_reach_their_levels(form, name):
    check_isopleths(fitted(form, name))


@every_form
@settings(max_examples=8)
@given(kind=st.sampled_from(KINDS), seed=st.integers(0, 10_000))
def test_so_do_those_of_lines_lattices_and_far_fixes(form, kind, seed):
    check_isopleths(lg.fit(fixes(kind, 300, seed), times=3600 * np.arange(300), **FORMS[form]))


@pytest.mark.parametrize("method", METHODS)
def test_five_fixes_are_enough(method):
    check_isopleths(lg.fit(NOISE[:5] * 900 + UTM, method, times=3600 * np.arange(5)))


@every_form
@pytest.mark.parametrize("name", ["19 fixes", "rounded", "nest", "burst"])
def test_parameters_passed_back_repeat_it_in_any_row_order_and_on_any_threads(form, name):
    (xy, times), estimate = track(name), fitted(form, name)
    rows = np.random.default_rng(1).permutation(len(xy))
    again = lg.fit(xy[rows], estimate.method, times=times[rows], workers=3, **estimate.params)
    assert same(pickle.loads(pickle.dumps(again)), estimate)


@every_form
def test_row_order_and_threads_change_no_choice(form):
    (xy, times), estimate = track("burst"), fitted(form, "burst")
    options = FORMS[form]
    again = lg.fit(xy[::-1], times=times[::-1], workers=3, **options)
    assert again.params == estimate.params and same(again, estimate)


@every_form
def test_a_refit_is_the_same_estimator_on_other_fixes(form):
    estimate = fitted(form, "plain")
    assert same(estimate.refit(estimate.sample[::-1]), estimate)
    moved = estimate.refit(estimate.sample.at(estimate.sample.xy + 50_000)[::2])
    assert (type(moved), moved.params, len(moved.sample)) == (type(estimate), estimate.params, 200)
    assert moved.isopleth(95).covers(shapely.Point(UTM + 50_000))


@every_form
@pytest.mark.parametrize("name", ["plain", "burst"])
def test_the_density_integrates_to_one_and_rasters_agree_with_polygons(form, name):
    estimate = fitted(form, name)
    grid = Grid.over(estimate.bounds, np.sqrt(shapely.box(*estimate.bounds).area) / 200)
    density = estimate.density_on(grid)
    assert density.min() >= 0
    volume = density.sum() * grid.cell**2
    if form in ("locoh", "locoh by a", "lch published"):  # their formulas give more, so rasters are rescaled
        assert 1 < volume < 3
    else:
        assert volume == pytest.approx(1, abs=0.02)
    assert abs(estimate.density(grid.centres()) - density.ravel()).sum() < 0.03 * density.sum()
    inside = shapely.contains_xy(estimate.isopleth(95), grid.centres())
    assert ((estimate.percent_on(grid).ravel() <= 95) != inside).sum() < 0.02 * inside.sum()
    assert estimate.threshold(50) >= estimate.threshold(95) > 0
    assert estimate.level_set(1e6).is_empty
    assert estimate.density([[1e8, 1e8]]) == 0


@every_form
def test_it_says_what_it_is_and_cites_what_it_says(form):
    estimate = fitted(form, "plain")
    statement = estimate.statement()
    assert estimate.title and estimate.method == FORMS[form].get("method", "lch")
    assert statement.text and all(each.short in statement.text for each in statement.references)
    assert statement.references or estimate.form != "published"
    assert estimate.chosen.keys() <= estimate.params.keys()
