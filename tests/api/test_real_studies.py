"""The promises, on a resident herd, a migrant, birds on both sides of 180 degrees, and 117 jaguars."""

from itertools import pairwise

import pyproj
import pytest
import rasterio

import levelset_geo as lg

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("file", "method", "animals"),
    [
        ("movebank/buffalo.zip", "lch", 6),
        ("movebank/vulture.csv.gz", "histogram", 1),
        ("tables/albatross-0-360.csv.gz", "locoh", 47),
        ("tables/jaguar.csv.gz", "lch", 117),
    ],
)
def test_ranges_are_valid_nested_and_true(data, file, method, animals, tmp_path):
    result = lg.home_range(data / file, method=method)
    isopleths = result.isopleths
    assert result.skipped.empty and isopleths["id"].nunique() == animals
    assert isopleths.is_valid.all()
    for _, rows in isopleths.groupby("id"):
        assert all(outer.covers(inner) for inner, outer in pairwise(rows.geometry))
    geodesic = [
        -pyproj.Geod(ellps="WGS84").geometry_area_perimeter(each)[0] for each in isopleths.normalize()
    ]
    assert geodesic == pytest.approx((isopleths["area_km2"] * 1e6).tolist(), rel=0.005)
    for path in result.to_geotiff(tmp_path):
        with rasterio.open(path) as raster:
            assert raster.read(1).sum(dtype=float) * raster.res[0] ** 2 == pytest.approx(1, abs=1e-3)
