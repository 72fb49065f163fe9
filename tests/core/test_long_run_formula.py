"""The formula of docs/methods/long-run.md, written again from that page, fix by fix and with no mesh."""

import numpy as np
import pytest
import shapely
from scipy.ndimage import gaussian_filter
from scipy.spatial import Delaunay, distance

import levelset_geo as lg
from benchmarks.landscapes import landscape, track_on
from benchmarks.walks import DISPERSAL, Resident, schedule, traveller
from levelset_geo.core.estimators.long_run.mesh import Mesh
from levelset_geo.core.estimators.long_run.parameters import FITTED

NUMBERS = FITTED.scales
CELL = 0.018  # units; of the grid on which integrals are summed


def moves(xy, clock, lag):
    found = []
    for start in range(len(xy)):
        for each in lag * 2 ** np.linspace(-1, 1, 21):
            end = min(np.searchsorted(clock, clock[start] + each), len(xy) - 1)
            if clock[start] + each < 1 and end > start:
                found.append(xy[end] - xy[start])
    return np.array(found)


def by_the_page(xy, seconds, support):
    """Places in metres on a fine grid, the density at each, and the area of one."""
    count = len(xy)
    clock = (np.arange(count) + 0.5) / count
    days = np.ptp(np.interp([0.05, 0.95], clock, seconds)) / 0.9 / 86_400
    lag = 1 / (7 + days / NUMBERS.lag_days)

    steps = moves(xy, clock, lag)
    metres = np.linalg.norm(steps, axis=1)
    weights = 0.03 + metres**2 / (metres**2 + 30**2)
    shape = (steps.T * weights / metres**2) @ steps / weights.sum() + 0.001 * np.eye(2)
    matrix = np.linalg.cholesky(np.linalg.inv(shape)) * np.linalg.det(shape) ** 0.25
    lengths = np.linalg.norm(steps @ matrix, axis=1)
    order = np.argsort(lengths)
    percentiles = np.interp(
        NUMBERS.percentile + np.linspace(-0.2, 0.2, 2001),
        weights[order].cumsum() / weights.sum(),
        lengths[order],
    )
    unit = np.exp(np.log(percentiles).mean())
    points = xy @ matrix / unit

    apart = np.clip(np.abs(clock[:, None] - clock) * 2 / lag - 0.5, 0, 1)
    squared = distance.cdist(points, points, "sqeuclidean")
    nearby, near_site = (
        (apart * np.exp(-squared / 2 / h**2)).mean(axis=1) for h in (NUMBERS.revisit, NUMBERS.site)
    )
    revisited = 1 - np.exp(-nearby / (NUMBERS.return_time * lag))
    at_site = 1 - np.exp(-near_site / (NUMBERS.site_time * lag))
    short = np.tanh(np.linalg.norm(moves(points, clock, lag / 4), axis=1))
    statistics = [1, short.mean() ** 2 / (short**2).mean(), np.log(1.01 - revisited.mean())]
    odds = np.exp(np.dot(FITTED.log_odds, statistics))

    reach = 4 * NUMBERS.exploring
    axes = [np.arange(each.min() - reach, each.max() + reach, CELL) for each in points.T]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    places = grid @ np.linalg.inv(matrix) * unit
    usable = np.ones(grid.shape[:2]) if support is None else 1.0 * shapely.contains_xy(support, *places.T).T
    triangles = Delaunay(points)
    longest = np.array([distance.pdist(points[each]).max() for each in triangles.simplices])
    sides = np.append(longest, 1).clip(max=1)[triangles.find_simplex(grid)]

    def kernel_sum(uses, bandwidth, outline):
        def profiles(axis, centres):
            return np.exp(-((axis - centres[:, None]) ** 2) / 2 / bandwidth**2)

        x, y = axes
        inside = profiles(x, x) @ outline @ profiles(y, y)
        relative = outline / (inside + 1e-300)
        across, up = profiles(x, points[:, 0]), profiles(y, points[:, 1])
        return relative * ((across.T * uses / ((across @ relative) * up).sum(axis=1)) @ up)

    smooth = kernel_sum(1 - near_site, NUMBERS.smooth, usable)
    hulls = 1 / (1 + (smooth / CELL**2 * sides**2 / NUMBERS.gap_fixes) ** 4)
    outline = 0.001 + gaussian_filter(hulls, NUMBERS.site / CELL)
    mixed = (
        odds[0] * kernel_sum((1 - near_site) * (1 - revisited), NUMBERS.exploring, usable)
        + odds[1] * smooth
        + odds[2] * kernel_sum((1 - near_site) * at_site, NUMBERS.site, usable)
        + kernel_sum(1 - near_site, NUMBERS.hull, usable * outline)
    )
    density = (
        kernel_sum(near_site, NUMBERS.site, usable) + mixed / mixed.sum() * (1 - near_site).sum()
    ).ravel()
    area = (CELL * unit) ** 2
    return places.reshape(-1, 2), density / density.sum() / area, area


def resident():
    times = schedule(None, 150, 25)
    return Resident((1500, 700)).track(np.random.default_rng(0), times), times, None


def fenced():
    animal, times = Resident(fence=(-500, -1000, np.inf, np.inf)), schedule(None, 300, 150)
    rng = np.random.default_rng(1)
    return animal.track(rng, times) + rng.uniform(0, 1, (300, 2)), times, animal.support


def disperser():
    times = schedule(None, 300, 80)
    return traveller(np.random.default_rng(2), times, DISPERSAL, 9000), times, None


def lakes():
    return track_on(landscape("lakes", 1), 1000, 1, step=1500), 3600.0 * np.arange(1000), None


@pytest.mark.parametrize("case", [resident, fenced, disperser, lakes])
def test_the_estimate_is_the_formula_of_the_manual(case):
    xy, seconds, support = case()
    places, density, area = by_the_page(xy, seconds, support)
    estimate = lg.fit(xy, times=seconds, support=support)
    assert np.abs(estimate.density(places[::7]) - density[::7]).sum() * 7 * area < 0.05
    held = np.cumsum(np.sort(density)[::-1]) * area
    for level in 50, 95:
        assert estimate.isopleth(level).area == pytest.approx(
            np.searchsorted(held, level / 100) * area, rel=0.03
        )


@pytest.mark.parametrize("rounding", [0, 6])  # whole numbers put nodes on the triangles' corners and sides
def test_each_node_is_given_a_triangle_that_holds_it(rounding):
    points = np.random.default_rng(0).normal(0, 4, (150, 2)).round(rounding)
    triangles = Delaunay(np.vstack([points, [(-21, -21), (-21, 21), (21, -21), (21, 21)]]))
    vertices, mesh = (
        triangles.points[triangles.simplices],
        Mesh(np.arange(-20, 21.0), np.arange(-20, 20, 0.5)),
    )
    found = shapely.polygons(vertices)[mesh.triangles_at_nodes(vertices).ravel()]
    assert shapely.distance(found, shapely.points(mesh.nodes())).max() < 1e-12


@pytest.mark.parametrize("noise", [1e-16, 1e-15, 1e-14])
def test_corners_within_rounding_of_a_line_of_nodes_mislead_no_node(noise):
    rng, mesh = np.random.default_rng(0), Mesh(np.arange(-20, 21.0), np.arange(-20, 20, 0.5))
    for _ in range(10):
        points = rng.integers(-6, 7, (60, 2)) + rng.normal(0, noise, (60, 2))
        triangles = Delaunay(np.vstack([points, [(-21, -21), (-21, 21), (21, -21), (21, 21)]]))
        vertices = triangles.points[triangles.simplices]
        found = shapely.polygons(vertices)[mesh.triangles_at_nodes(vertices).ravel()]
        assert shapely.distance(found, shapely.points(mesh.nodes())).max() < 1e-12
