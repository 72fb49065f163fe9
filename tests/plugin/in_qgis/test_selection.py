import numpy as np
import pytest
from helpers import Log, cloud, colour_at, in_library, layer_of, rows, run, tracked
from osgeo import gdal
from qgis.core import QgsPalettedRasterRenderer, QgsProcessingException, QgsProject, QgsRasterLayer
from qgis.PyQt.QtGui import QColor

ROAD = "LINESTRING (499900 4990000, 500100 5010000)"
RESERVE = "POLYGON ((499700 4999600, 500400 4999600, 500400 5000300, 499700 5000300, 499700 4999600))"


def is_wood(x):
    return x // 200 % 2 == 0


@pytest.fixture
def tracks():
    """Each animal has three times as many fixes in the stripes of wood."""
    each = [cloud(400, seed=seed) for seed in range(3)]
    return {
        name: xy[is_wood(xy[:, 0]) | (np.arange(400) % 3 == 0)] for name, xy in zip("abc", each, strict=True)
    }


@pytest.fixture
def cover(tmp_path):
    with gdal.GetDriverByName("GTiff").Create(str(tmp_path / "cover.tif"), 200, 200, 1) as file:
        file.SetGeoTransform((495_000, 50, 0, 5_005_000, 0, -50))
        file.SetProjection("EPSG:32633")
        file.WriteArray(np.tile(np.where(is_wood(495_000 + 50 * np.arange(200)), 1, 2), (200, 1)))
    layer = QgsRasterLayer(str(tmp_path / "cover.tif"), "cover")
    classes = [
        QgsPalettedRasterRenderer.Class(n, QColor("green"), name) for n, name in ((1, "wood"), (2, "field"))
    ]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))
    return layer


def test_the_function_equals_the_librarys_and_its_map_arrives_styled(tracks, cover, tmp_path):
    given = {
        "INPUT": tracked(**tracks),
        "METHOD": "mcp",
        "RSF_CLASSES": [cover],
        "RSF_DISTANCE": [layer_of([ROAD], "LineString", name="road")],
        "RSF_POLYGONS": layer_of([RESERVE], "Polygon", name="reserve"),
        "REFERENCE_CLASS": "field; outside",
    }
    files = {
        name: tmp_path / file for name, file in (("OUTPUT", "rsf.gpkg"), ("USED_AVAILABLE", "points.gpkg"))
    }
    result = run(
        "rsf", load=True, SUITABILITY=tmp_path / "map.tif", FIGURE=tmp_path / "forest.png", **given, **files
    )
    ours = {row["term"]: row["estimate"] for row in rows(result["OUTPUT"]) if row["id"] == "a"}
    theirs = in_library(
        f"import pandas, shapely\nfixes = pandas.DataFrame({tracks['a'].tolist()}, columns=['x', 'y'])\n"
        "fixes['time'] = pandas.date_range('2024-01-01', periods=len(fixes))\n"
        f"layers = {{'cover': lg.as_classes({cover.source()!r}, names={{1: 'wood', 2: 'field'}}), "
        f"'road': lg.distance_to(shapely.from_wkt({ROAD!r})), 'reserve': shapely.from_wkt({RESERVE!r})}}\n"
        "table = lg.home_range(fixes, crs=32633, method='mcp').rsf(layers, reference='field; outside')\n"
        "result = dict(zip(table.term, table.estimate))"
    )
    assert ours == pytest.approx(theirs, rel=1e-4)
    assert ours["cover: wood"] == pytest.approx(np.log(3), abs=0.3)
    (layer,) = (
        each for each in QgsProject.instance().mapLayers().values() if each.source().endswith("map.tif")
    )
    wood, field = colour_at(layer, 500_100, 5_000_600), colour_at(layer, 499_900, 5_000_600)
    assert wood.green() > wood.red() + 30
    assert field.lightness() > 200
    assert colour_at(layer, 495_100, 5_000_000) == QColor("white")  # farther from the road than was fitted
    assert {row["cover"] for row in rows(result["USED_AVAILABLE"])} == {"wood", "field"}
    assert (tmp_path / "forest.png").stat().st_size


def test_ratios_in_a_study_area_in_another_crs(tracks, cover):
    area = layer_of(
        ["POLYGON ((14.99 45.1, 15.1 45.1, 15.1 45.2, 14.99 45.2, 14.99 45.1))"], "Polygon", "EPSG:4326"
    )
    given = {"INPUT": tracked(**tracks), "METHOD": "mcp", "SELECTION_RATIOS_RASTER": cover, "AVAILABLE": area}
    result = run("selection_ratios", log := Log(), **given)
    found = {row["class"]: row for row in rows(result["OUTPUT"])}
    assert found["wood"]["ratio"] == pytest.approx(1.5, abs=0.1)
    assert found["field"]["high"] < 1 < found["wood"]["low"]
    assert "Fixes outside the study area are left out" in str(log)


def test_the_report_has_both_and_a_function_needs_a_layer(tracks, cover, tmp_path):
    given = {"INPUT": tracked(**tracks), "METHOD": "mcp"}
    run(
        "report", RSF_CLASSES=[cover], SELECTION_RATIOS_RASTER=cover, OUTPUT=tmp_path / "report.html", **given
    )
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "The 3 animals selected wood" in page
    assert "avoided field (cover), compared with wood" in page
    with pytest.raises(QgsProcessingException, match="Give the habitat layers"):
        run("rsf", **given)
    with pytest.raises(QgsProcessingException, match="is an input"):
        run("rsf", RSF_CLASSES=[cover], SUITABILITY=cover.source(), **given)
