"""The tool for three dimensions, on a box that is used evenly."""

import numpy as np
import pytest
from helpers import layer_of, opened, rows, run
from osgeo import gdal
from qgis.core import Qgis, QgsCoordinateTransform, QgsProcessingException, QgsProject

TEMPORARY = "TEMPORARY_OUTPUT"
CORNER = np.array([500_000, 5_000_000, 300])


def box(count=600):
    xyz = CORNER + np.random.default_rng(0).uniform(0, [1000, 1000, 100], (count, 3))
    return layer_of([f"POINT Z ({x} {y} {z})" for x, y, z in xyz.tolist()], "PointZ")


def test_every_output_from_the_points_own_z_above_a_raster(tmp_path):
    ground = gdal.GetDriverByName("GTiff").Create(str(tmp_path / "ground.tif"), 40, 40, 1, gdal.GDT_Float32)
    ground.SetGeoTransform((498_500, 100, 0, 5_002_500, 0, -100))
    ground.SetProjection("EPSG:32633")
    ground.GetRasterBand(1).Fill(300)
    del ground
    farm = layer_of(
        ["POLYGON ((499000 4999000, 500500 4999000, 500500 5002000, 499000 5002000, 499000 4999000))"],
        "Polygon",
    )
    files = {"SURFACES": "solid.gpkg", "DENSITY": "density", "FIGURE": "views.png", "REPORT": "report.html"}
    found = run(
        "volumes",
        INPUT=box(),
        ELEVATION_RASTER=tmp_path / "ground.tif",
        FLOOR=0,
        SLICES="50",
        BAND="0, 50",
        BAND_AREA=farm,
        CUTS=TEMPORARY,
        BAND_USE=TEMPORARY,
        **{name: tmp_path / file for name, file in files.items()},
    )
    widest = rows(found["OUTPUT"])[0]
    assert (widest["level"], widest["z_min"]) == (95, 0)
    assert widest["volume_km3"] == pytest.approx(0.095, rel=0.2)
    assert rows(found["CUTS"])[0]["area_km2"] == pytest.approx(1, abs=0.2)
    assert rows(found["BAND_USE"])[0]["use_pct"] == pytest.approx(25, abs=4)
    solids = opened(found["SURFACES"])
    assert solids.wkbType() == Qgis.WkbType.MultiPolygonZ
    assert solids.extent3D().zMinimum() == pytest.approx(300)
    raster = gdal.Open(found["DENSITY_LAYERS"][0])
    cell = raster.GetGeoTransform()[1] ** 2 * float(raster.GetMetadataItem("thickness"))
    assert raster.RasterCount > 10
    assert np.frombuffer(raster.ReadRaster(), np.float32).sum(dtype=float) * cell == pytest.approx(1)
    assert all((tmp_path / file).exists() for file in files.values())


def test_every_layer_takes_the_crs_of_the_results():
    given = {
        "INPUT": box(150),
        "METHOD": "histogram",
        "SLICES": "350",
        "CUTS": TEMPORARY,
        "SURFACES": TEMPORARY,
    }
    own, moved = run("volumes", **given), run("volumes", **given, OUTPUT_CRS="EPSG:3035")
    for name in ("OUTPUT", "CUTS", "SURFACES"):
        assert moved[name].crs().authid() == "EPSG:3035"
        expected, found = (rows(each[name])[0]["geometry"] for each in (own, moved))
        expected.transform(QgsCoordinateTransform(own[name].crs(), moved[name].crs(), QgsProject.instance()))
        assert found.boundingBox().center().distance(expected.boundingBox().center()) < 0.1
    assert [corner.z() for corner in found.vertices()] == [corner.z() for corner in expected.vertices()]


def test_flat_points_are_refused():
    with pytest.raises(QgsProcessingException, match="no Z"):
        run("volumes", INPUT=layer_of([f"POINT ({500_000 + n * n} {5_000_000 + n})" for n in range(9)]))


def test_a_standing_birds_error_is_not_time_in_the_band():
    xyz = CORNER + np.random.default_rng(0).normal(0, [200, 200, 20], (400, 3))
    fields = {"vertical_error": ("double", [20.0] * 400), "pace": ("double", [0.3] * 400)}
    layer = layer_of([f"POINT Z ({x} {y} {z})" for x, y, z in xyz.tolist()], "PointZ", **fields)
    found = run("volumes", INPUT=layer, METHOD="histogram", BAND="320, 450", SPEED="pace", BAND_USE=TEMPORARY)
    (row,) = rows(found["BAND_USE"])
    assert (row["use_pct"], row["in_flight"]) == (0, 0) and row["fixes_pct"] > 10
