"""Estimators in three dimensions, against brute-force readings of their formulas and known densities."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, Delaunay
from scipy.stats import chi2

import levelset_geo as lg
from levelset_geo.core.volume.hulls import Balls, in_union
from levelset_geo.core.work import working

SPREAD = np.array([900, 500, 30])
METHODS = ("lch", "histogram", "kde")


def cloud(n, seed=0):
    return np.random.default_rng(seed).normal(size=(n, 3)) * SPREAD


def layer(n, seed=0):
    xyz = cloud(n, seed)
    return np.column_stack([xyz[:, :2], -np.abs(xyz[:, 2])])


def is_mixture(point, others):
    """Whether a point is a weighted mean of others."""
    equations = np.vstack([others.T, np.ones(len(others))])
    return linprog(np.zeros(len(others)), A_eq=equations, b_eq=np.append(point, 1)).status == 0


def aaron(x, fixes, weights, radius, min_fill=0.05):
    near = np.linalg.norm(fixes - x, axis=1) <= radius
    if near.sum() < 4:
        return 0
    ball, held = fixes[near], weights[near]
    corners = ball[Delaunay(ball).simplices]
    volume = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])).sum() / 6
    inner = np.array([is_mixture(each, np.delete(ball, row, 0)) for row, each in enumerate(ball)])
    boundary, n = held[~inner].sum(), weights.sum()
    counts = volume >= min_fill * 4 / 3 * math.pi * radius**3 and boundary <= n / 2
    return held[inner].sum() / ((n - boundary) * volume) * counts


@pytest.mark.parametrize("weighted", [False, True])
def test_published_density_is_aarons(weighted):
    rng = np.random.default_rng(1)
    fixes, stretch = rng.uniform(0, [100, 100, 10], (150, 3)), np.array([1, 1, 10])
    weights = rng.integers(1, 4, 150).astype(float) if weighted else np.ones(150)
    points = rng.uniform(0, [100, 100, 11], (6, 3))
    found = lg.fit(fixes, radius=40, z_scale=10, cut="none", weights=weights).density(points)
    expected = [10 * aaron(point * stretch, fixes * stretch, weights, 40) for point in points]
    assert max(expected) > 0
    assert found == pytest.approx(expected, rel=1e-9)


def test_published_level_set_is_the_union_of_the_kept_fixes_hulls():
    rng = np.random.default_rng(2)
    fixes, points = rng.normal(0, 20, (200, 3)), rng.uniform(-50, 50, (20_000, 3))
    estimate = lg.fit(fixes, radius=28, z_scale=1)
    density, threshold = estimate.density(fixes), estimate.threshold(60)

    def union_holds(at, least):
        kept, inside = fixes[density >= least], np.zeros(len(at), bool)
        for ball in (kept[np.linalg.norm(kept - root, axis=1) <= 28] for root in kept):
            if len(ball) > 3:
                inside |= Delaunay(ball).find_simplex(at, tol=1e-9) >= 0
        return inside

    threshold *= 1 - 1e-9
    higher = density[density > threshold * (1 + 1e-6)].min() * (1 - 1e-9)
    assert union_holds(fixes, higher).mean() < 0.6 <= union_holds(fixes, threshold).mean()
    inside = union_holds(points, threshold)
    assert estimate.volume(60) == pytest.approx(inside.mean() * 100**3, rel=0.05)
    assert (estimate.contains(points, 60) != inside).sum() < 0.12 * inside.sum()


@pytest.mark.parametrize("workers", [1, 4])
def test_union_of_many_hulls_is_that_of_each_even_where_some_are_flat(workers):
    rng = np.random.default_rng(3)
    fixes, points = rng.normal(0, 20, (900, 3)), rng.uniform(-45, 45, (20_000, 3))
    fixes[fixes[:, 0] > 5, 2] = 0
    radii, expected = rng.uniform(6, 16, len(fixes)), np.zeros(len(points), bool)
    for root, radius in zip(fixes, radii, strict=True):
        ball = fixes[np.linalg.norm(fixes - root, axis=1) <= radius]
        if np.linalg.matrix_rank(ball - root) == 3:
            near, faces = np.linalg.norm(points - root, axis=1) <= radius, ConvexHull(ball).equations
            expected[near] |= (points[near] @ faces[:, :3].T + faces[:, 3] <= 0).all(axis=1)
    with working(workers=workers):
        found = in_union(Balls(fixes, radii), fixes, points)
    assert expected.sum() > 500
    assert (found == expected).all()


@pytest.mark.parametrize("params", [{}, {"k": 30}])
def test_threads_change_no_volume_of_hulls(params):
    one, other = (lg.fit(cloud(1000), "lch", workers=workers, **params) for workers in (1, 4))
    assert (one.densities == other.densities).all()


def unit_cube(fixes):
    return (fixes - fixes.min(axis=0)) / np.ptp(fixes, axis=0).max(), np.ptp(fixes, axis=0).max()


def cell_densities(unit, j, weights=None):
    return np.histogramdd(unit, 2**j, [(0, 1)] * 3, weights=weights, density=True)[0]


@pytest.mark.parametrize("weighted", [False, True])
def test_histogram_is_the_papers(weighted):
    fixes, stretch = cloud(2000), np.array([1, 1, 20])
    weights = np.random.default_rng(3).integers(1, 5, 2000) if weighted else np.ones(2000)
    unit, side = unit_cube(fixes * stretch)
    cells = cell_densities(unit, 3, weights) * 20 / side**3
    estimate = lg.fit(fixes, "histogram", resolution=3, z_scale=20, weights=weights)
    assert estimate.density(fixes) == pytest.approx(cells[tuple((unit * 8).clip(max=7).astype(int).T)])
    descending, volume = np.sort(cells.ravel())[::-1], (side / 8) ** 3 / 20
    needed = np.searchsorted(descending.cumsum() * volume, 0.8 - 1e-9) + 1
    assert estimate.volume(80) == pytest.approx(needed * volume)
    assert estimate.threshold(80) == pytest.approx(descending[needed - 1])


def test_vernier_and_penalty_are_the_papers():
    fixes, n, gamma = np.random.default_rng(4).beta(2, 3, (6000, 3)) * 100, 6000, 1.5
    unit, side = unit_cube(fixes)
    options = {"penalty": "paper", "z_scale": 1, "s_n": 2, "tune_thresholds": [gamma / side**3]}
    estimate = lg.fit(fixes, "histogram", **options)
    (selection,) = estimate.selections()
    assert selection.values[-1] == round(math.log2((n / math.log(n)) ** (1 / 3) / 2))
    sums = []
    for j in selection.values.tolist():
        fine = cell_densities(unit, j + 1)
        families = [
            fine[x : x + 2, y : y + 2, z : z + 2]
            for x, y, z in itertools.product(range(0, 2 ** (j + 1), 2), repeat=3)
        ]
        vernier = min(abs(gamma - each.max()) + abs(gamma - each.min()) for each in families)
        bound = 8 * math.log(2 ** ((j + 1) * 4) * 16 * n) / (n * 8.0 ** -(j + 1))
        sums.append(vernier + 2 * math.sqrt(bound * max(fine.max(), bound)))
    assert selection.columns["sum"] == pytest.approx(sums)
    assert estimate.params["resolution"] == np.argmin(sums)


def test_kde_is_a_sum_of_gaussians():
    fixes, points = cloud(1500), cloud(40, 1) / 2
    offsets = (points[:, None] - fixes) * [1, 1, 20] / 300
    expected = np.exp(-np.square(offsets).sum(axis=2) / 2).mean(axis=1) * 20 / (2 * math.pi * 300**2) ** 1.5
    assert lg.fit(fixes, "kde", bandwidth=300, z_scale=20).density(points) == pytest.approx(
        expected, rel=0.25
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_layer_under_a_ceiling_has_its_true_volume_and_a_closed_surface(method):
    estimate = lg.fit(layer(3000), method, ceiling=0)
    true = 2 / 3 * math.pi * SPREAD.prod() * chi2.ppf(0.95, 3) ** 1.5
    assert estimate.volume(95) == pytest.approx(true, rel=0.2)
    vertices, triangles = estimate.surface(95)
    assert vertices[:, 2].max() <= 0
    edges = Counter(map(tuple, triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).tolist()))
    assert all(edges[end, start] == count for (start, end), count in edges.items())
    assert np.linalg.det(vertices[triangles]).sum() / 6 == pytest.approx(estimate.volume(95), rel=0.03)
    heights = np.linspace(-150, 0, 60, endpoint=False) + 1.25
    assert sum(estimate.slice(95, each).area for each in heights) * 2.5 == pytest.approx(
        estimate.volume(95), rel=0.05
    )
    assert estimate.slice(95, 0).area == pytest.approx(math.pi * 900 * 500 * chi2.ppf(0.95, 3), rel=0.2)
    assert estimate.slice(95, 0.1).is_empty


@pytest.mark.parametrize("method", METHODS)
def test_the_span_the_side_view_and_the_slices_end_at_the_same_heights(method):
    body = lg.fit(cloud(300), method).body(50)
    low, high = body.span
    assert body.side().bounds[1::2] == pytest.approx((low, high), abs=0.1)
    assert [body.slice(each).is_empty for each in (low - 1, low + 1, high - 1, high + 1)] == [1, 0, 0, 1]


def test_the_volume_of_a_few_hundred_fixes_holds_most_new_ones():
    assert lg.fit(layer(500)).contains(layer(5000, seed=1), 95).mean() > 0.88


def test_lch_finds_a_surface_that_it_is_not_told_of():
    points = np.random.default_rng(0).uniform([-3000, -2000, 0], [3000, 2000, 10], (200_000, 3))

    def spill(method):
        """The metres by which the volume passes the surface, on average over its footprint."""
        estimate = lg.fit(layer(3000), method)
        return estimate.contains(points, 95).mean() * 6000 * 4000 * 10 / estimate.isopleth(95).area

    assert spill("lch") < min(0.25, spill("kde") / 8)
    hulls, kernels = (lg.fit(layer(3000), method).surface(95)[0][:, 2].max() for method in ("lch", "kde"))
    assert abs(hulls) < kernels / 2


@pytest.mark.parametrize("method", ["lch", "histogram"])
def test_the_scale_of_height_follows_a_thin_ring_and_not_its_whole_spread(method):
    rng = np.random.default_rng(0)
    angle, (out, up) = rng.uniform(0, 2 * math.pi, 5000), rng.normal([2000, 0], [150, 5], (5000, 2)).T
    estimate = lg.fit(np.column_stack([out * np.cos(angle), out * np.sin(angle), up]), method)
    assert 15 < estimate.params["z_scale"] < 60  # 150 m across is like 5 m up
    section = math.pi * 150 * 5 * -2 * math.log(0.05)
    assert estimate.volume(95) == pytest.approx(2 * math.pi * 2000 * section, rel=0.15)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=3, deadline=None, derandomize=True)
@given(unit=st.sampled_from([0.001, 3.28084, 100]), turn=st.floats(0, 6), seed=st.integers(0, 99))
def test_the_unit_of_height_the_row_order_and_the_map_change_nothing(method, unit, turn, seed):
    fixes = layer(300, seed)
    turned = (fixes[:, 0] + 1j * fixes[:, 1]) * np.exp(1j * turn) + 5e5 + 6e6j
    other = np.column_stack([turned.real, turned.imag, fixes[:, 2] * unit])[::-1]
    first, second = lg.fit(fixes, method), lg.fit(other, method)
    assert second.volume(95) / unit == pytest.approx(first.volume(95), rel=0.02)
    assert second.params["z_scale"] * unit == pytest.approx(first.params["z_scale"])
    assert not (first.body(50).inside & ~first.body(95).inside).any()
    assert first.isopleth(95).buffer(1e-6).contains(first.isopleth(50))


@pytest.mark.parametrize("method", METHODS)
def test_params_give_the_same_volume(method):
    estimate = lg.fit(cloud(500), method)
    assert lg.fit(cloud(500), method, **estimate.params).volume(95) == estimate.volume(95)


@pytest.mark.parametrize("method", METHODS)
def test_a_burst_counts_by_its_time(method):
    fixes = np.vstack([cloud(500), cloud(1000, 1) / 10 + [0, 0, 300]])
    seconds = np.append(3600 * np.arange(500), 3600 * 500 + 5 * np.arange(1000))
    at_burst = [[0, 0, 300]]
    assert lg.fit(fixes, method, times=seconds, weights="equal").contains(at_burst, 80).all()
    by_time = lg.fit(fixes, method, times=seconds)
    assert by_time.shares[:, :, by_time.lattice.heights[:-1] > 150].sum() < 0.03


@pytest.mark.parametrize("method", METHODS)
def test_far_fixes_and_rounded_heights_change_little(method):
    fixes = cloud(2000)
    spoilt = np.vstack(
        [np.column_stack([fixes[:, :2], fixes[:, 2].round(-1)]), [[3e5, 0, 0], [0, 0, 8000], [-1e6, 1e6, 5]]]
    )
    assert lg.fit(spoilt, method).volume(95) == pytest.approx(lg.fit(fixes, method).volume(95), rel=0.15)


@pytest.mark.parametrize("method", METHODS)
def test_few_fixes_a_nest_and_a_sheet_give_volumes(method):
    nest, sheet = (
        np.vstack([cloud(200), np.zeros((400, 3))]),
        layer(600) * ([[1, 1, 0]] * 590 + [[1, 1, 1]] * 10),
    )
    for fixes in (cloud(5), nest, sheet):
        estimate = lg.fit(fixes, method)
        assert 0 < estimate.volume(50) <= estimate.volume(95) <= estimate.volume(100) < math.inf
    assert [note.kind for note in estimate.notes] == ["sheet"]


def test_a_support_bounds_the_volume():
    east = shapely.box(0, -1e4, 1e4, 1e4)
    estimate = lg.fit(cloud(2000), support=east)
    assert east.contains(estimate.isopleth(95))
    assert estimate.volume(95) == pytest.approx(lg.fit(cloud(2000)).volume(95) / 2, rel=0.2)


@pytest.mark.parametrize(
    ("fixes", "options", "words"),
    [
        (cloud(50) * [1, 1, 0], {}, "one height"),
        (cloud(50) * [1, 1, np.nan], {}, "no height"),
        (cloud(50), {"method": "locoh"}, "only in the plane"),
        (cloud(50), {"predictive": True}, "only in the plane"),
        (cloud(50), {"error": 5}, "only in the plane"),
        (cloud(50), {"floor": 5, "ceiling": 0}, "below the ceiling"),
        (cloud(50), {"floor": 500}, "below the floor"),
        (cloud(50), {"z_scale": -1}, "z_scale"),
        (cloud(50)[:, :2], {"ceiling": 0}, "needs heights"),
    ],
)
def test_refusals(fixes, options, words):
    with pytest.raises(lg.InputError, match=words):
        lg.fit(fixes, **options)
