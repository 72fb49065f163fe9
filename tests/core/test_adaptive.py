"""The adaptive form of lch, against known densities and direct readings of its parts."""

import pickle

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import label
from scipy.optimize import minimize
from scipy.signal import lfilter
from scipy.stats import chi2

import levelset_geo as lg
from benchmarks import landscapes
from levelset_geo.core.estimators.local_likelihood import density as density_module
from levelset_geo.core.estimators.local_likelihood import windows
from levelset_geo.core.estimators.local_likelihood.cells import DEPTH, cells_over
from levelset_geo.core.estimators.local_likelihood.edges import HOLE_CUTOFF, TRIANGLE_CUTOFF, outline
from levelset_geo.core.estimators.local_likelihood.surface import CellMesh
from levelset_geo.core.estimators.local_likelihood.triangles import Triangles
from levelset_geo.core.surfaces.grid import Grid
from levelset_geo.core.surfaces.polygons import count_holes, holds
from levelset_geo.core.surfaces.scatter import cells_at
from levelset_geo.core.tracks.sample import Sample

UTM = np.array([500_000, 4_000_000])


def gaussian(n, seed=0, spread=(1000, 1000)):
    return np.random.default_rng(seed).normal(size=(n, 2)) * spread


def around_a_lake(n, seed=0):
    """Even use between 1 and 2 km from the origin."""
    rng = np.random.default_rng(seed)
    radius, angle = 1000 * np.sqrt(rng.uniform(1, 4, n)), rng.uniform(0, 2 * np.pi, n)
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


def disc(radius):
    return shapely.Point(0, 0).buffer(radius, quad_segs=64)


@pytest.mark.parametrize("spread", [(1000, 1000), (2000, 250)])
@pytest.mark.parametrize("level", [50, 95])
def test_recovers_a_gaussian(spread, level):
    truth = shapely.transform(disc(chi2.ppf(level / 100, 2) ** 0.5), lambda xy: xy * spread)
    isopleth = lg.fit(gaussian(3000, spread=spread)).isopleth(level)
    assert (isopleth ^ truth).area < 0.1 * truth.area


def test_density_is_level_up_to_a_shore_and_all_but_stops_there():
    angle = np.linspace(0, 2 * np.pi, 200)
    circle, truth = np.column_stack([np.cos(angle), np.sin(angle)]), 1 / (3 * np.pi * 1e6)
    estimate = lg.fit(around_a_lake(8000))
    for radius in (1040, 1500, 1960):
        assert estimate.density(radius * circle).mean() == pytest.approx(truth, rel=0.1)
    for radius in (900, 2100):
        assert estimate.density(radius * circle).mean() < 0.03 * truth
    ring = disc(2000) - disc(1000)
    assert (estimate.support_estimate ^ ring).area < 0.03 * ring.area


def test_many_fixes_are_outlined_through_a_sample_as_they_are_whole(monkeypatch):
    xy = around_a_lake(60_000) * [1, 0.8]
    xy = np.concatenate([xy, np.add(gaussian(30_000, spread=(300, 100)), [0, 1200])])
    sampled = lg.fit(xy)
    monkeypatch.setattr("levelset_geo.core.estimators.local_likelihood.edges.MAX_TRIANGULATED", len(xy))
    whole = lg.fit(xy)
    for level in (50, 95):
        assert (sampled.isopleth(level) ^ whole.isopleth(level)).area < 0.01 * whole.isopleth(level).area


@pytest.mark.parametrize("step", [1e-6, 20])
@pytest.mark.parametrize("every", [3, 8000])  # two fixes make no triangle
def test_fixes_added_to_a_sample_give_the_outline_of_triangulating_them_all_at_once(step, every):
    xy = np.unique(np.round(around_a_lake(12_000) / step) * step, axis=0)
    n, intensity = len(xy), np.full(len(xy), len(xy) / shapely.MultiPoint(xy).convex_hull.area)
    first = Triangles.of(xy, np.arange(n) % every == 0)
    long = first.longest * intensity[0] > TRIANGLE_CUTOFF * np.cbrt(n)
    gaps = first.sum_over_gaps(first.area * intensity[0], long) >= HOLE_CUTOFF * np.log(n)
    both = first.chosen | ~holds(first.union(~(long & gaps))[0], xy)
    assert both.sum() > first.chosen.sum() + 20

    same_size = Sample(xy[both], weights=np.full(both.sum(), n / both.sum()))
    expected = outline(same_size, Triangles.of(xy[both], both[both]), intensity[both], 1).polygon
    found = outline(Sample(xy), first, intensity, 1).polygon
    assert count_holes(expected) >= 1
    assert (found ^ expected).area < (1e-9 if step < 1 else 1e-3) * expected.area  # a lattice has ties


def test_a_window_maximises_the_local_likelihood():
    xy = gaussian(2000)
    cells, _ = cells_over(Sample(xy), np.ones(len(xy), bool))
    every = windows.Windows(cells)
    fits = every.fit(cells.count(Sample(xy)), np.full(len(cells), 4))
    depth = 5
    side = 2 ** (DEPTH - depth) * cells.step
    number = every.first[depth] + int(np.searchsorted(every.keys[depth], 8 << 32 | 8))
    edges = np.arange(-5, 6)
    counts = np.histogram2d(*(cells.axes.from_map(xy) / side - 16).T, [edges, edges])[0]
    x, y = np.meshgrid(edges[1:] - 0.5, edges[1:] - 0.5, indexing="ij")
    kernel = np.maximum(0, 1 - (x**2 + y**2) / windows.RADIUS**2)
    terms = np.stack([x**0, x, y, x * x, x * y, y * y], axis=-1)

    def misfit(coefficients):
        log = terms @ coefficients
        return (kernel * (np.exp(log) - counts * log)).sum()

    best = np.exp(terms @ minimize(misfit, np.zeros(6), method="Powell", tol=1e-12).x) / side**2
    ours = fits.density(np.array(number), x / 2, y / 2) - fits.floor[number]
    np.testing.assert_allclose(ours[3:7, 3:7], best[3:7, 3:7], rtol=0.01)


def test_the_mesh_keeps_a_plane_flat_across_cells_of_all_sizes():
    xy = np.concatenate([gaussian(300), gaussian(300, 1) / 100])
    mesh = CellMesh(cells_over(Sample(xy), np.ones(len(xy), bool))[0])
    heights = mesh.at_nodes(mesh.cells.metres(mesh.cells.centre) @ [2e-3, -1e-3])
    np.testing.assert_allclose(mesh.at(heights, xy), xy @ [2e-3, -1e-3], atol=1e-6)


@st.composite
def awkward_fixes(draw):
    """Clusters of any size and shape, with dens, far fixes and rounding."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    parts = [rng.normal(size=(draw(st.integers(5, 300)), 2)) * [1000, draw(st.sampled_from([1000, 30]))]]
    for spread in draw(st.lists(st.sampled_from([0, 0.01, 10, 500]), max_size=3)):
        centre = rng.normal(size=2) * draw(st.sampled_from([1e3, 1e6]))
        parts.append(centre + rng.normal(size=(draw(st.integers(1, 300)), 2)) * spread)
    xy = np.concatenate([*parts, [[0, 0], [0, 300], [300, 0]]])
    return xy.round(draw(st.sampled_from([6, 0, -2]))) + UTM


@given(awkward_fixes())
def test_isopleths_nest_exactly_across_scales_from_a_centimetre_to_a_continent(xy):
    estimate, inner = lg.fit(xy), None
    for level in (5, 50, 51, 95, 100):
        isopleth = estimate.isopleth(level)
        assert isopleth.is_valid and isopleth.area > 0
        assert estimate.coverage(isopleth) >= level - 1e-9
        assert inner is None or isopleth.covers(inner)
        inner = isopleth


def test_threads_change_nothing_where_they_share_the_windows(monkeypatch):
    monkeypatch.setattr(windows, "_CHUNK", 100)
    xy, times = gaussian(2000), np.arange(2000)
    one, other = (lg.fit(xy, times=times, predictive=False, workers=workers) for workers in (1, 3))
    assert one.isopleth(95).wkb == other.isopleth(95).wkb


def test_the_error_on_known_landscapes_stays_low():
    errors = []
    for seed, kind in enumerate(landscapes.KINDS):
        density = landscapes.landscape(kind, seed)
        estimate = lg.fit(landscapes.fixes_on(density, 1000, seed))
        errors.append(landscapes.error(estimate, landscapes.true_isopleths(density)))
    assert np.exp(np.log(errors).mean()) < 0.163  # it is 0.157


@pytest.fixture(scope="module")
def rests():
    """A track with resting places and repeated positions, in seconds and metres."""
    steps = (
        gaussian(500, spread=(400, 400)) * np.random.default_rng(1).choice([0.01, 1], 125).repeat(4)[:, None]
    )
    return 3600 * np.arange(500), lfilter([1], [1, -0.999], steps, axis=0).round(-1) + UTM


def areas(times, xy):
    estimate = lg.fit(xy, times=times, predictive=False)
    return [estimate.isopleth(level).area for level in (50, 95)]


@pytest.mark.parametrize("angle", [0.5, 3])
def test_turning_the_map_turns_the_range(rests, angle):
    times, xy = rests
    turned = xy @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    assert areas(times, turned) == pytest.approx(areas(times, xy), rel=0.002)


def test_one_fix_seldom_moves_an_area_by_a_percent(rests):
    fewer = [areas(*(np.delete(each, row, axis=0) for each in rests)) for row in range(20, 500, 50)]
    changes = abs(np.divide(fewer, areas(*rests)) - 1).max(axis=1)
    assert np.median(changes) < 0.01 and changes.max() < 0.15


def test_level_sets_density_and_volume_agree():
    estimate = pickle.loads(pickle.dumps(lg.fit(np.concatenate([around_a_lake(700), gaussian(100) / 20]))))
    grid = Grid.over(estimate.bounds, 13.7)
    density = estimate.density_on(grid)
    np.testing.assert_allclose(density.ravel(), estimate.density(grid.centres()))
    assert density.sum() * grid.cell**2 == pytest.approx(1, abs=0.02)
    fixes = estimate.sample.xy
    for level in (10, 50, 95):
        inside = shapely.contains_xy(estimate.isopleth(level), *grid.centres().T).reshape(grid.shape)
        dense = density >= estimate.threshold(level)
        np.testing.assert_array_equal(dense, estimate.percent_on(grid) <= level)
        parts = label(dense, np.ones((3, 3)))[0]
        held = parts.ravel()[cells_at(grid, fixes[estimate.density(fixes) >= estimate.threshold(level)])]
        visited = dense & np.isin(parts, held)  # a part without a fix is left out
        assert inside[visited].all() and dense[inside].all()
    assert estimate.level_set(2 * density.max()).is_empty
    assert estimate.density([[1e8, 1e8]]) == 0


def test_moving_and_scaling_the_fixes_moves_and_scales_the_range():
    xy = around_a_lake(500)
    assert lg.fit(3 * xy + UTM).isopleth(95).area == pytest.approx(9 * lg.fit(xy).isopleth(95).area, rel=1e-6)


@pytest.mark.parametrize("xy", [gaussian(400), around_a_lake(2000)], ids=["smooth", "lake"])
def test_far_fixes_hardly_change_the_range(xy):
    near, far = lg.fit(xy), lg.fit(np.concatenate([xy, gaussian(len(xy) // 200, 1) + 500_000]))
    assert far.params == near.params
    for level in (50, 95):
        assert far.isopleth(level).area == pytest.approx(near.isopleth(level).area, rel=0.08)


def test_a_den_keeps_its_share_and_leaves_no_moat():
    den = np.array([300.0, 200.0])
    estimate = lg.fit(np.concatenate([gaussian(400), np.tile(den, (600, 1))]))
    core = estimate.isopleth(50)
    assert core.contains(shapely.Point(den)) and core.area < 0.01 * estimate.isopleth(95).area
    assert estimate.isopleth(95).covers(shapely.Point(den).buffer(1000))
    grid = Grid.over((*(den - 300), *(den + 300)), 5)
    assert estimate.density_on(grid).sum() * 25 == pytest.approx(0.6 + 0.4 * 0.053, abs=0.04)


def test_no_range_is_drawn_inside_a_loop_that_the_animal_only_went_round():
    rng = np.random.default_rng(3)
    angle = np.cumsum(rng.normal(0.004, 0.02, 1500) * np.repeat(rng.choice([0.1, 3], 30), 50))
    xy = 5000 * np.column_stack([np.cos(angle), np.sin(angle)]) + gaussian(1500, spread=(150, 150))
    isopleth = lg.fit(xy, times=np.arange(1500), predictive=False).isopleth(95)
    assert not isopleth.intersects(disc(3000))
    assert all(shapely.intersects_xy(part, *xy.T).any() for part in isopleth.geoms)


def test_rounding_does_not_show_in_the_map():
    xy = gaussian(20_000, spread=(300, 300))
    exact, rounded = lg.fit(xy).isopleth(95), lg.fit(np.round(xy / [100, 150]) * [100, 150]).isopleth(95)
    assert len(shapely.get_rings(rounded.geoms)) == 1
    assert (exact ^ rounded).area < 0.12 * exact.area


def test_a_support_polygon_is_never_left_and_its_edge_is_not_thinned():
    xy, land = gaussian(6000), shapely.box(0, -9000, 9000, 9000)
    estimate = lg.fit(xy, support=land)
    assert land.covers(estimate.isopleth(99))
    assert estimate.density([[-1, 0], [10, 0]]) == pytest.approx([0, 1 / np.pi / 1e6], rel=0.15)
    with pytest.raises(lg.FitError, match="support polygon"):
        lg.fit(xy + 1e6, support=land)


def test_blocks_of_time_ask_for_more_smoothing_on_a_track():
    track = lfilter([1], [1, -0.98], gaussian(4000, spread=(200, 200)), axis=0)
    timed = lg.fit(track, times=np.arange(len(track)), predictive=False)
    assert timed.params["smoothing"] > 3 * lg.fit(track).params["smoothing"]
    (selection,) = timed.selections()
    assert selection.chosen == timed.params["smoothing"]
    assert selection.columns["score"].argmax() > 0
    assert selection.columns["area_km2"][0] == lg.fit(track, smoothing=1).isopleth(95).area / 1e6


def test_smoothing_does_not_go_with_the_published_form():
    with pytest.raises(lg.InputError, match="only one of smoothing and radius"):
        lg.fit(gaussian(50), radius=500, smoothing=2)


def test_only_a_few_estimates_keep_their_mesh_and_the_rest_give_the_same(monkeypatch):
    monkeypatch.setattr(density_module, "CACHED_SURFACES", 1)
    first, second = (lg.fit(np.random.default_rng(seed).normal(0, 100, (200, 2))) for seed in (0, 1))
    assert list(density_module.InterpolatedDensity._latest) == [second._fitted]
    assert len(pickle.dumps(first)) < 300_000
    fresh = lg.fit(first.sample.xy).isopleth(95)
    assert first.isopleth(95).equals_exact(fresh, 0)
