import re

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import cdist

import levelset_geo as lg
from levelset_geo.core.surfaces.grid import Grid
from levelset_geo.core.surfaces.polygons import count_holes

UTM = np.array([500_000, 4_000_000])


def gaussian(n, spread=1000, seed=0):
    return np.random.default_rng(seed).normal(size=(n, 2)) * spread + UTM


def direct_sum(points, xy, h):
    return np.exp(-cdist(points, xy, "sqeuclidean") / (2 * h * h)).mean(axis=1) / (2 * np.pi * h * h)


@pytest.mark.parametrize("h", [3, 80, 2500])
def test_density_equals_the_direct_sum(h):
    xy = np.vstack([gaussian(400), gaussian(5) + 700_000])
    points = xy + np.random.default_rng(1).uniform(-1.5, 1.5, xy.shape) * h
    estimate = lg.fit(xy, "kde", bandwidth=h)
    assert estimate.density(points) == pytest.approx(direct_sum(points, xy, h), rel=2e-3, abs=0)
    assert (estimate.density([UTM + 300_000, [-1e30, 1e30]]) == 0).all()


@pytest.mark.parametrize("level", [50, 75, 95, 99])
def test_isopleths_of_lone_kernels_have_the_closed_form(level):
    estimate = lg.fit(gaussian(5, spread=1e6), "kde", bandwidth=100)
    disc = -2 * np.pi * 100**2 * np.log(1 - level / 100)
    assert estimate.isopleth(level).area == pytest.approx(5 * disc, rel=0.01)
    assert estimate.threshold(level) == pytest.approx((1 - level / 100) / (5 * 2 * np.pi * 100**2), rel=0.01)


def test_a_ring_keeps_its_hole():
    angle = np.linspace(0, 2 * np.pi, 500, endpoint=False)
    polygon = lg.fit(5000 * np.column_stack([np.cos(angle), np.sin(angle)]), "kde", bandwidth=100).isopleth(
        95
    )
    assert (len(polygon.geoms), count_holes(polygon)) == (1, 1)
    assert polygon.area == pytest.approx(2 * np.pi * 5000 * 2 * 196, rel=0.01)


@pytest.mark.parametrize("n", [300, 20_000])
def test_plugin_finds_the_best_bandwidth_of_a_gaussian(n):
    assert lg.fit(gaussian(n), "kde").params["bandwidth"] == pytest.approx(1000 * n ** (-1 / 6), rel=0.15)


def test_plugin_is_not_widened_by_the_distance_between_centres():
    xy = np.vstack([gaussian(1000, 300), gaussian(1000, 300, seed=1) + 8000])
    assert lg.fit(xy, "kde").params["bandwidth"] == pytest.approx(300 * 1000 ** (-1 / 6), rel=0.2)


@pytest.mark.parametrize(
    "support",
    [
        shapely.Point(UTM).buffer(1500).difference(shapely.Point(UTM + 300).buffer(400)),
        shapely.box(*UTM - [3000, 17], *UTM + np.array([3000, 17])),  # narrower than the lattice
    ],
)
def test_support_cuts_the_density_and_rescales_it(support):
    xy = gaussian(500)
    estimate = lg.fit(xy, "kde", bandwidth=400, support=support)
    grid = Grid.over(estimate.bounds, 1 if support.area < 1e6 else 5)
    mass = estimate.density_on(grid).ravel() * grid.cell**2
    assert mass.sum() == pytest.approx(1, rel=0.005)
    for level in 50, 95:
        polygon = estimate.isopleth(level)
        assert polygon.is_valid and polygon.difference(support).area < 1e-4
        inside = mass[shapely.contains_xy(polygon, grid.centres())].sum()
        assert inside / mass.sum() == pytest.approx(level / 100, abs=0.01)


def test_a_support_elsewhere_is_refused():
    with pytest.raises(lg.FitError, match="Only 0 of 50 fixes lie in the support"):
        lg.fit(gaussian(50), "kde", support=shapely.box(0, 0, 1, 1))


def test_a_bandwidth_that_cannot_fit_is_refused_with_one_that_can(monkeypatch):
    monkeypatch.setattr("levelset_geo.core.surfaces.kernels.MAX_TILES", 400)
    xy = gaussian(5000)
    with pytest.raises(lg.FitError, match="too narrow") as refusal:
        lg.fit(xy, "kde", bandwidth=0.01)
    advice = re.search(r"at least (\S+) m", str(refusal.value))[1]
    assert lg.fit(xy, "kde", bandwidth=advice).isopleth(95).area > 0


@pytest.mark.filterwarnings("error")
def test_a_threshold_beyond_single_precision_gives_an_empty_set():
    assert lg.fit(np.random.default_rng(0).normal(size=(50, 2)), "kde").level_set(1e300).is_empty
