import re
from functools import cache

import numpy as np
import pytest
import shapely
from scipy import ndimage
from scipy.special import ndtr
from studies import study_of

from levelset_geo import InputError, fit
from levelset_geo.core.surfaces.grid import Grid
from levelset_geo.methods import METHODS
from levelset_geo.study.fixes import Fixes
from levelset_geo.study.geo.crs import LOCAL
from levelset_geo.study.rasters.cell_shares import shares_on
from levelset_geo.study.rasters.geotiff import rasterize
from levelset_geo.study.rasters.grids import Layout

CLOUD = np.random.default_rng(0).normal(0, 1000, (400, 2))
DEN = np.array([333.0, -777.0])


def range_of(xy, method, levels=(50, 95), **params):
    fixes = Fixes(xy, np.full(len(xy), "a"))
    return study_of(fixes, LOCAL, method=method, levels=levels, **params).ranges[0]


@cache
def cloud_range(method):
    return range_of(CLOUD, method)


def shares(raster):
    return raster.values.astype(float) * raster.grid.cell**2


def share_near(raster, place, distance):
    return shares(raster).ravel()[np.abs(raster.grid.centres() - place).max(axis=1) <= distance].sum()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("cell_size", [None, 17, 700, 1e6])
def test_a_density_integrates_to_one_at_any_cell_size(method, cell_size):
    raster = rasterize(cloud_range(method), cell_size=cell_size)
    assert raster.values.min() >= 0
    assert shares(raster).sum() == pytest.approx(1, abs=1e-6)
    assert cell_size in (None, raster.grid.cell)


@pytest.mark.parametrize("cell_size", [None, 900])
def test_each_cell_holds_the_integral_of_the_density_over_it(cell_size):
    raster = rasterize(range_of(CLOUD, "kde", bandwidth=250), cell_size=cell_size)
    grid = raster.grid
    x, y = (
        ndtr((centres[:, None] + grid.cell / 2 - fixes) / 250)
        - ndtr((centres[:, None] - grid.cell / 2 - fixes) / 250)
        for centres, fixes in zip((grid.x, grid.y), CLOUD.T, strict=True)
    )
    assert np.abs(shares(raster) - y @ x.T / len(CLOUD)).sum() < 0.01


@pytest.mark.parametrize("method", METHODS)
def test_the_chosen_grid_resolves_the_isopleths(method):
    range_ = cloud_range(method)
    raster = rasterize(range_, "volume")
    for outline in range_.outlines:
        inside = shapely.contains_xy(outline.polygon, raster.grid.centres())
        assert inside.sum() >= 300
        assert ((raster.values.ravel() <= outline.level) != inside).sum() < 0.05 * inside.sum()


@pytest.mark.parametrize(("method", "params"), [("lch", {}), ("locoh", {}), ("kde", {"bandwidth": 15})])
@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize("cell_size", [None, 500])
def test_a_den_smaller_than_a_cell_keeps_its_share(method, params, spread, cell_size):
    den = np.random.default_rng(1).normal(DEN, spread, (170, 2))
    xy = np.vstack([CLOUD, den])
    raster = rasterize(range_of(xy, method, **params), cell_size=cell_size)
    reach = max(250, raster.grid.cell / 2)
    assert share_near(raster, DEN, reach) == pytest.approx(
        (np.abs(xy - DEN).max(axis=1) < reach).mean(), abs=0.05
    )


@pytest.mark.parametrize("bandwidth", [5, 15, 25, 40])
def test_a_peak_about_as_wide_as_a_cell_is_counted_once(bandwidth):
    range_ = range_of(np.vstack([CLOUD, np.tile(DEN, (170, 1))]), "kde", bandwidth=bandwidth)
    assert share_near(rasterize(range_, cell_size=40), DEN, 160) == pytest.approx(0.305, abs=0.02)


def test_a_fence_makes_no_peaks():
    xy = np.repeat(CLOUD[CLOUD[:, 0] < 0][:60], 3, axis=0)
    range_ = range_of(xy, "kde", bandwidth=400, support=shapely.box(-9e3, -9e3, xy[:, 0].max() + 1, 9e3))
    raster = rasterize(range_)
    assert raster.values == pytest.approx(range_.estimate.density_on(raster.grid), rel=0.03, abs=1e-12)


def test_a_wide_kernel_still_smooths_a_den():
    range_ = range_of(np.vstack([CLOUD, np.tile(DEN, (170, 1))]), "kde", bandwidth=400)
    assert rasterize(range_).values.max() == pytest.approx(range_.estimate.density([DEN])[0], rel=0.05)


@pytest.mark.parametrize("method", ["lch", "locoh", "kde", "histogram"])
def test_far_fixes_neither_blow_up_nor_coarsen_the_grid(method):
    plain = Layout.of(cloud_range(method)).grid()
    grid = Layout.of(range_of(np.vstack([CLOUD, [[7e5, 7e5], [-7e5, 1e5]]]), method, (50, 100))).grid()
    assert grid.cell <= 1.5 * plain.cell
    assert grid.rows * grid.columns < 6 * plain.rows * plain.columns


def test_an_impossible_cell_size_is_refused_with_one_that_works():
    range_ = cloud_range("mcp")
    with pytest.raises(InputError, match="cell size of") as refusal:
        rasterize(range_, cell_size=0.01)
    assert Layout.of(range_).grid(float(re.search(r"size of ([\d.]+) m", str(refusal.value))[1])).cell < 2


def test_a_patch_of_ground_without_fixes_gets_its_shares_from_the_density():
    estimate = range_of(CLOUD, "kde", bandwidth=2000).estimate
    grid = Grid(CLOUD[:, 0].max() + 100, 500, 250, 4, 4)
    density = estimate.density(grid.centres()).reshape(grid.shape)
    np.testing.assert_allclose(shares_on(estimate, grid), density / density.sum(), rtol=1e-3)


@pytest.mark.parametrize("method", ["lch", "locoh", "mcp", "histogram"])
@pytest.mark.parametrize("angle", [0, 0.05])
def test_rasters_agree_with_the_polygons_along_a_canal(method, angle):
    along, across = np.random.default_rng(2).uniform([0, 3], [20_000, 23], (600, 2)).T
    place = (along + 1j * across) * np.exp(1j * angle)
    range_ = range_of(np.column_stack([place.real, place.imag]), method, predictive=False)
    volume = rasterize(range_, "volume")
    for outline in range_.outlines:
        area = (volume.values <= outline.level).sum() * volume.grid.cell**2
        assert area == pytest.approx(outline.polygon.area, rel=0.04)
    if method == "mcp":
        assert ndimage.label(volume.values <= 95, np.ones((3, 3)))[1] == 1


@pytest.mark.parametrize(("method", "params"), [("locoh", {"k": 15}), ("kde", {"bandwidth": 3})])
def test_a_den_gets_its_weight_and_not_its_number_of_fixes(method, params):
    xy = np.vstack([CLOUD, np.random.default_rng(1).normal(DEN, 1, (400, 2))])
    estimate = fit(xy, method=method, weights=np.repeat([9, 1], 400), **params)
    grid = Grid.over(estimate.bounds, 100)
    near = np.abs(grid.centres() - DEN).max(axis=1) < 150
    assert shares_on(estimate, grid).ravel()[near].sum() == pytest.approx(0.11, abs=0.025)
