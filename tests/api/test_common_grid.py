"""Rasters on one grid, against the exact integral of a known density."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio import Affine, features
from scipy.special import ndtr

import levelset_geo as lg
from levelset_geo.errors import OutputWarning
from levelset_geo.study.geo.crs import LOCAL
from levelset_geo.study.rasters.common_grid import CommonGrid
from levelset_geo.study.rasters.regridding import shares_on_grid

CLOUD = np.random.default_rng(0).normal(0, 1000, (60, 2))
BANDWIDTH = 400
GEOD = pyproj.Geod(ellps="WGS84")


def plane_at(lon, lat):
    return pyproj.Proj(proj="laea", lon_0=lon, lat_0=lat, ellps="WGS84")


def kernels_at(lon, lat):
    lonlat = np.column_stack(plane_at(lon, lat)(*CLOUD.T, inverse=True))
    return lg.home_range(lonlat, crs=4326, method="kde", bandwidth=BANDWIDTH)


def true_density(x, y):
    squared = (x[..., None] - CLOUD[:, 0]) ** 2 + (y[..., None] - CLOUD[:, 1]) ** 2
    return np.exp(-squared / (2 * BANDWIDTH**2)).mean(axis=-1) / (2 * np.pi * BANDWIDTH**2)


def template(path, crs, transform, shape):
    with rasterio.open(path, "w", "GTiff", *shape[::-1], 1, crs, transform, "uint8"):
        return path


def opened(path):
    with rasterio.open(path) as file:
        return file.read(1).astype(float), file


def centres(file):
    rows, columns = np.indices(file.shape) + 0.5
    return file.transform * (columns, rows)


def cell_areas(file):
    if not file.crs.is_geographic:
        return abs(file.transform.determinant) * file.crs.linear_units_factor[1] ** 2
    width, height = file.res
    boxes = [shapely.box(0, lat - height / 2, width, lat + height / 2) for lat in centres(file)[1][:, 0]]
    return np.abs([GEOD.geometry_area_perimeter(box.segmentize(width / 20))[0] for box in boxes])[:, None]


@pytest.fixture(scope="module")
def plain():
    return lg.home_range(CLOUD, crs="local", method="kde", bandwidth=BANDWIDTH)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(-5000, 500), st.floats(-500, 5000), st.floats(40, 3000), st.floats(40, 3000))
def test_each_cell_gets_the_integral_over_it_and_the_rest_falls_off(plain, west, north, width, height):
    grid = CommonGrid((west, width, 0, north, 0, -height), (40, 50), LOCAL, None)
    rows, columns, shares = shares_on_grid(plain.study.ranges[0], grid)
    whole = np.zeros(grid.shape)
    whole[rows, columns] = shares
    x = np.diff(ndtr((west + width * np.arange(51)[:, None] - CLOUD[:, 0]) / BANDWIDTH), axis=0)
    y = -np.diff(ndtr((north - height * np.arange(41)[:, None] - CLOUD[:, 1]) / BANDWIDTH), axis=0)
    assert np.abs(whole - y @ x.T / len(CLOUD)).sum() < 0.01


@pytest.mark.parametrize(
    ("lon", "lat", "crs"),
    [
        (11, 46, 3035),
        (11, 46, 4326),
        (180, -17, 4326),
        (-81, 26, 2236),
        (20, 78, 3413),
        (0, 60, 3413),
        (11, 46, 32636),
    ],
)
def test_a_grid_in_any_crs_keeps_the_mass_and_the_shape(lon, lat, crs, tmp_path):
    values, file = opened(kernels_at(lon, lat).to_geotiff(tmp_path, crs=crs, cell_size=80)[0])
    assert file.crs.to_epsg() == crs and max(file.shape) < 300
    assert (values * cell_areas(file)).sum() == pytest.approx(1, abs=1e-4)
    to_plane = pyproj.Transformer.from_crs(crs, plane_at(lon, lat).crs, always_xy=True)
    truth = true_density(*to_plane.transform(*centres(file)))
    assert np.abs(values / values.sum() - truth / truth.sum()).sum() < 0.015


@pytest.mark.parametrize(("lon", "lat"), [(180, -17), (0, 0), (-70, 40), (30, 90)])
@pytest.mark.parametrize("west", [-180, 0])
def test_a_grid_of_the_whole_earth_loses_nothing(lon, lat, west, tmp_path):
    like = template(tmp_path / "sea.tif", "EPSG:4326", Affine(1, 0, west, 0, -1, 90), (180, 360))
    values, file = opened(kernels_at(lon, lat).to_geotiff(tmp_path / "out", like=like)[0])
    shares = values * cell_areas(file)
    x, y = centres(file)
    near = GEOD.inv(x, y, np.full(x.shape, lon), np.full(x.shape, lat))[2] < 1e5
    assert shares[near].sum() == pytest.approx(1, abs=1e-4) and not shares[~near].any()


def test_like_takes_a_turned_grid_exactly_and_the_volume_agrees_with_the_polygons(tmp_path):
    ranges = kernels_at(9, 46)
    turned = Affine.translation(492_000, 5_094_000) * Affine.rotation(40) * Affine.scale(50, -35)
    like = template(tmp_path / "cover.tif", "EPSG:32632", turned, (350, 250))
    values, file = opened(ranges.to_geotiff(tmp_path / "out", kind="volume", like=like)[0])
    assert (file.transform, file.shape, file.crs.to_epsg()) == (turned, (350, 250), 32632)
    for level, polygon in ranges.isopleths.to_crs(32632)[["level", "geometry"]].values:
        inside = features.geometry_mask([polygon], file.shape, turned, invert=True)
        assert (inside != (values <= level)).sum() < 0.02 * inside.sum()


def test_what_falls_off_is_told_and_not_scaled_away(plain, tmp_path):
    like = template(tmp_path / "east.tif", None, Affine(100, 0, 0, 0, -100, 6000), (120, 60))
    off = 100 * ndtr(-CLOUD[:, 0] / BANDWIDTH).mean()
    with pytest.warns(OutputWarning, match=f"all: {int(off)}.* percent"):
        plain.save(tmp_path / "out", like=like)
    values, _ = opened(tmp_path / "out/density/all.tif")
    assert values.sum() * 100**2 == pytest.approx(1 - off / 100, abs=0.002)
    assert pd.read_csv(tmp_path / "out/summary.csv")["off_grid"][0] == pytest.approx(off, abs=0.2)
    assert "falls off the grid" in (tmp_path / "out/account.txt").read_text("utf-8")


def test_a_small_fine_grid_within_a_wide_range_is_not_blocky(plain):
    grid = CommonGrid((0, 2, 0, 200, 0, -2), (100, 100), LOCAL, None)
    shares = shares_on_grid(plain.study.ranges[0], grid).values
    truth = true_density(*grid.centres(slice(0, 100), slice(0, 100)).T).reshape(grid.shape)
    np.testing.assert_allclose(shares / 4, truth, rtol=0.01)


def test_two_seasons_stack_and_add(tmp_path):
    xarray = pytest.importorskip("xarray")
    fixes = lg.example_fixes().iloc[:2000:10].to_crs(4326)
    ranges = lg.home_range(fixes.assign(half=fixes["time"].dt.month > 6), by="half", method="kde")
    stack = ranges.to_xarray()
    assert isinstance(stack, xarray.DataArray) and stack.dims == ("group", "y", "x")
    assert stack["id"].values.tolist() == ["Alva", "Alva"] and len(set(stack["period"].values)) == 2
    assert (stack * stack["cell_area"]).sum(["x", "y"]).values == pytest.approx([1, 1], abs=1e-4)
    paths = ranges.to_geotiff(tmp_path, crs=32633, cell_size=100)
    stack, (values, file) = ranges.to_xarray(like=paths[0]), opened(paths[1])
    assert np.array_equal(stack[1], values) and stack["x"][0] == file.bounds.left + 50
    assert file.bounds.left % 100 == 0 and pyproj.CRS(stack["spatial_ref"].crs_wkt).to_epsg() == 32633


def test_rioxarray_reprojects_a_stack_and_drops_the_areas_of_its_old_cells(ranges):
    pytest.importorskip("rioxarray")
    stack = ranges.to_xarray(cell_size=100)
    moved = stack.rio.reproject(4326)
    assert moved["id"].values.tolist() == ["Alva", "Birk"] and "cell_area" not in moved.coords
    back = moved.rio.reproject_match(stack)
    assert (back * stack["cell_area"]).sum(["x", "y"]).values == pytest.approx([1, 1], abs=0.05)


@pytest.mark.parametrize(("lon", "lat", "crs"), [(11, 46, 3035), (180, -17, 3857), (180, -17, 3460)])
def test_polygons_take_an_output_crs(lon, lat, crs, tmp_path):
    ranges = kernels_at(lon, lat)
    layer = gpd.read_file(ranges.to_file(tmp_path / "a.gpkg", crs=crs), layer=0)
    assert layer.crs == crs and layer.is_valid.all() and layer.geometry[0].covers(layer.geometry[1])
    areas = layer.to_crs(plane_at(lon, lat).crs).area / 1e6
    assert areas.tolist() == pytest.approx(layer["area_km2"].tolist(), rel=1e-4)


def test_grids_that_cannot_work_are_refused_and_nothing_is_written(plain, tmp_path):
    far = template(tmp_path / "far.tif", "EPSG:32617", Affine(30, 0, 5e5, 0, -30, 3e6), (9, 9))
    (tmp_path / "notes.txt").write_text("no raster")
    ranges = kernels_at(11, 46)
    for owner, options, message in [
        (ranges, {"like": far}, "No range lies on the grid"),
        (ranges, {"like": far, "cell_size": 30}, "Leave those out"),
        (ranges, {"like": tmp_path / "missing.tif"}, "no raster file"),
        (ranges, {"like": tmp_path / "notes.txt"}, "Cannot read"),
        (ranges, {"crs": "nonsense"}, "not known"),
        (ranges, {"crs": 4326, "cell_size": 0.001}, "metres or more"),
        (plain, {"crs": 4326}, "Only one of"),
    ]:
        with pytest.raises(lg.InputError, match=message):
            owner.to_geotiff(tmp_path / "out", **options)
    with pytest.raises(lg.InputError, match="only lon/lat"):
        ranges.to_file(tmp_path / "out/a.kml", crs=3035)
    assert not (tmp_path / "out").exists()
