import numpy as np
import pytest
import shapely
from by_the_book import KINDS, ORIGIN, fixes, hulls_of, neighbours, same_ground, union
from hypothesis import given
from hypothesis import strategies as st

from levelset_geo import FitError
from levelset_geo.core.hulls.building import local_hulls, with_footprints
from levelset_geo.core.hulls.cover import first_holding
from levelset_geo.core.hulls.neighbours import Nearest, Summing, Within, require_feasible
from levelset_geo.core.hulls.painting import paint_first, paint_polygon
from levelset_geo.core.hulls.search import Search
from levelset_geo.core.hulls.union import unite
from levelset_geo.core.surfaces.grid import Grid
from levelset_geo.core.tracks.sample import as_sample

kinds, seeds = st.sampled_from(KINDS), st.integers(0, 10_000)


def built(xy, roots, k=None, radius=None, a=None):
    rule = Nearest(k) if k else Summing(a) if a else Within.radius(radius, len(roots))
    return local_hulls(xy, roots, rule)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rule", [{"k": 7}, {"k": 1300}, {"radius": 90}, {"radius": 1100}, {"a": 6000}])
def test_hulls_are_those_of_the_neighbours(kind, rule):
    xy = as_sample(fixes(kind, 2500)).xy
    found = built(xy, xy, **rule)
    members = neighbours(xy, xy[::25], **rule)
    np.testing.assert_array_equal(found.count[::25], members.sum(axis=1))
    np.testing.assert_allclose(found.hulls.area[::25], shapely.area(hulls_of(xy, members)), 1e-7, 1e-3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rule", [{"k": 400}, {"a": 60_000}])
def test_roots_whose_balls_reach_past_a_trial_are_done_again(kind, rule, monkeypatch):
    monkeypatch.setattr("levelset_geo.core.hulls.neighbours.LIKELY", 0.0)
    monkeypatch.setattr("levelset_geo.core.hulls.search.WORTH_TRYING", 0)
    xy = as_sample(fixes(kind, 2000)).xy
    found, members = built(xy, xy, **rule), neighbours(xy, xy, **rule)
    np.testing.assert_array_equal(found.count, members.sum(axis=1))
    np.testing.assert_allclose(found.hulls.area[::9], shapely.area(hulls_of(xy, members[::9])), 1e-7, 1e-3)


def test_roots_may_be_anywhere_and_have_no_neighbours():
    xy = as_sample(fixes("cloud", 300)).xy
    roots = ORIGIN + np.random.default_rng(1).uniform(-2500, 2500, (400, 2))
    members = neighbours(xy, roots, radius=250)
    found = built(xy, roots, radius=250)
    np.testing.assert_array_equal(found.count, members.sum(axis=1))
    np.testing.assert_allclose(found.hulls.area, shapely.area(hulls_of(xy, members)), atol=1e-6)
    assert not built(xy, roots + 1e6, radius=250).hulls.area.any()


@given(kinds, seeds, st.integers(3, 40), st.floats(0.05, 1))
def test_union_equals_that_of_shapely(kind, seed, k, share):
    xy = as_sample(fixes(kind, 250, seed)).xy
    hulls = built(xy, xy, k=k).hulls
    which = np.flatnonzero(~hulls.flat & (np.random.default_rng(seed).random(len(xy)) < share))
    united = unite(hulls, which)
    assert united.is_valid
    assert same_ground(united, union(hulls_of(xy, neighbours(xy, xy[which], k=k))))


@pytest.mark.parametrize("kind", KINDS)
def test_a_union_full_of_holes_and_footprints_holds_every_root(kind):
    xy = as_sample(fixes(kind, 1500)).xy
    hulls = built(xy, xy, k=4).hulls
    hulls = with_footprints(hulls, hulls.flat)
    which = np.arange(0, len(xy), 2)
    edges = [np.concatenate([*hulls.lower.edges([one]), *hulls.upper.edges([one])]) for one in which]
    expected = shapely.union_all([shapely.multipoints(hulls.sites.xy[ends]).convex_hull for ends in edges])
    united = unite(hulls, which)
    assert united.is_valid
    assert united.area == pytest.approx(expected.area, rel=1e-7)
    assert shapely.intersects_xy(united, *xy[which].T).all()


@given(kinds, seeds, st.integers(3, 40))
def test_points_and_cells_get_the_first_hull_that_holds_them(kind, seed, k):
    xy = as_sample(fixes(kind, 150, seed)).xy
    hulls = built(xy, xy, k=k).hulls
    order = np.random.default_rng(seed).permutation(np.flatnonzero(~hulls.flat))
    grid = Grid(ORIGIN[0] - 500.123, ORIGIN[1] + 400.456, 31.7, 33, 47)
    polygons = hulls_of(xy, neighbours(xy, xy[order], k=k))
    inside = shapely.intersects_xy(polygons[:, None], *grid.centres().T)
    expected = np.where(inside.any(axis=0), inside.argmax(axis=0), len(order))
    np.testing.assert_array_equal(first_holding(hulls, order, grid.centres()), expected)
    np.testing.assert_array_equal(paint_first(hulls, order, grid).ravel(), expected)
    np.testing.assert_array_equal(paint_polygon(unite(hulls, order), grid).ravel(), inside.any(axis=0))


def test_a_nest_within_the_radius_does_not_cost_the_square_of_its_fixes():
    xy = fixes("cloud", 40_000)
    xy[:20_000] = ORIGIN + np.random.default_rng(0).normal(size=(20_000, 2)) * 3
    xy = as_sample(xy).xy
    search = Search(xy, xy, Within.radius(150, len(xy)))
    blocks = search.divide(search.everything(), 64)
    assert sum(len(block.roots) * len(block.fixes) for block in blocks) < 20_000**2 / 4


@pytest.mark.parametrize(("name", "size"), [("radius", 1e5), ("a", 1e9), ("k", 500_000)])
def test_too_many_neighbours_are_refused_with_a_setting_that_passes(name, size):
    xy = fixes("cloud", 1_000_000)
    with pytest.raises(FitError, match=rf"Use {name}=\d+ or less") as refusal:
        require_feasible(xy, name, size)
    require_feasible(xy, name, float(str(refusal.value).split("=")[2].split()[0]))


def test_a_long_straight_run_of_fixes_is_united_into_one_strip():
    run = np.column_stack([np.random.default_rng(0).uniform(0, 5000, 1500), np.zeros(1500)]) + ORIGIN
    xy = as_sample(np.vstack([run, ORIGIN + 9000])).xy
    hulls = built(xy, xy[:-1], k=80).hulls
    (strip,) = unite(with_footprints(hulls, hulls.flat), np.arange(1500)).geoms
    assert same_ground(strip, strip.envelope)
    assert shapely.contains_xy(strip, *run.T).all()
