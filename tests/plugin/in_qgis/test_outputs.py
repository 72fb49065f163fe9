"""What the tools write: files, rasters, styles, and nothing at all after Cancel."""

import json

import numpy as np
import pytest
from helpers import METHODS, Log, areas, cloud, colour_at, layer_of, opened, points, rows, run
from osgeo import gdal
from qgis.core import (
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsRasterLayer,
)

gdal.UseExceptions()
NAMES = ["O'Hara/1", "<b>=1+1 é"]


@pytest.fixture
def pair():
    """Two animals, 5 km apart."""
    xy = np.vstack([cloud(), cloud(centre=(505_000, 5_000_000), seed=1)])
    return layer_of(points(xy), animal=("string", [NAMES[0]] * 200 + [NAMES[1]] * 200))


@pytest.mark.parametrize("suffix", ["shp", "gpkg"])
def test_files_keep_names_holes_and_small_densities(tmp_path, suffix):
    xy = cloud(600, spread=50_000)
    xy = xy[np.hypot(*(xy - [500_000, 5_000_000]).T) > 30_000]
    given = {"INPUT": layer_of(points(xy), name=NAMES[1]), "K": 12, "LEVELS": "95"}
    (expected,) = rows(run("locoh", **given)["OUTPUT"])
    (saved,) = rows(run("locoh", **given, OUTPUT=tmp_path / f"ranges.{suffix}")["OUTPUT"])
    assert not saved["geometry"].contains(500_000, 5_000_000)
    assert saved["geometry"].area() == pytest.approx(expected["area_km2"] * 1e6)
    assert saved["threshold"] == pytest.approx(expected["threshold"], rel=1e-9, abs=0)
    assert (saved["id"], saved["n_fixes"], json.loads(saved["params"])["k"]) == (NAMES[1], len(xy), 12)
    assert {path.stem for path in tmp_path.iterdir()} == {"ranges", "ranges.settings"}


def test_a_table_is_added_to_a_geopackage(tmp_path, pair):
    path = run("mcp", INPUT=pair, OUTPUT=tmp_path / "study.gpkg")["OUTPUT"]
    run("kde", INPUT=pair, OUTPUT=f"ogr:dbname='{path}' table=\"kde\" (geom)")
    assert {rows(f"{path}|layername={name}")[0]["method"] for name in ("study", "kde")} == {"mcp", "kde"}


def test_an_output_never_takes_the_input_or_other_layers_with_it(tmp_path, pair):
    fixes = run("examplestudy", OUTPUT=tmp_path / "fixes.shp")["OUTPUT"]
    study = run("mcp", INPUT=pair, OUTPUT=tmp_path / "study.gpkg")["OUTPUT"]
    run("mcp", INPUT=pair, OUTPUT=f"ogr:dbname='{study}' table=\"more\" (geom)")
    (collar := tmp_path / "collar.csv").write_text("lon,lat\n15,60\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for tool, given, message in [
        ("mcp", {"INPUT": fixes, "OUTPUT": fixes}, "is an input"),
        ("mcp", {"INPUT": QgsProcessingFeatureSourceDefinition(fixes), "OUTPUT": fixes}, "is an input"),
        ("importfixes", {"INPUT": [str(collar)], "OUTPUT": collar}, "is an input"),
        ("importfixes", {"FOLDER": tmp_path, "ACCOUNT": collar}, "is an input"),
        ("mcp", {"INPUT": pair, "OUTPUT": study}, "several layers"),
        ("mcp", {"INPUT": pair, "OUTPUT": f"{study}|layername=third"}, "Save to GeoPackage"),
        ("examplestudy", {"OUTPUT": tmp_path / "new.gpkg", "LAND": tmp_path / "new"}, "Two outputs"),
    ]:
        with pytest.raises(QgsProcessingException, match=message):
            run(tool, **given)
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("asked", "real"), [("a", "a.gpkg"), ("k 1.5", "k 1.5.gpkg"), ("a.SHP", "a.shp")])
def test_the_result_is_the_file_that_was_written(tmp_path, pair, asked, real):
    assert run("mcp", load=True, INPUT=pair, OUTPUT=tmp_path / asked)["OUTPUT"] == str(tmp_path / real)
    (layer,) = QgsProject.instance().mapLayers().values()
    assert layer.featureCount() == 4
    assert layer.renderer().type() == "RuleRenderer"


def test_a_name_is_no_formula_in_a_spreadsheet(tmp_path):
    run("mcp", INPUT=layer_of(points(cloud()), name="=1+1"), OUTPUT=tmp_path / "ranges.csv")
    assert (tmp_path / "ranges.csv").read_text().splitlines()[1].startswith("'=1+1,")


@pytest.mark.parametrize("method", METHODS)
def test_rasters_integrate_to_one(tmp_path, pair, method):
    results = run(method, INPUT=pair, ID_FIELD="animal", DENSITY=tmp_path / "d", VOLUME=tmp_path / "v")
    assert len(list((tmp_path / "d").glob("*.tif"))) == len(results["DENSITY_LAYERS"]) == 2
    for density, volume in zip(results["DENSITY_LAYERS"], results["VOLUME_LAYERS"], strict=True):
        with gdal.Open(density) as file:
            cell, name = file.GetGeoTransform()[1], file.GetMetadata()["id"]
            assert file.ReadAsArray().sum(dtype=float) * cell**2 == pytest.approx(1, abs=1e-3)
            assert file.GetSpatialRef().GetAuthorityCode(None) == "32633"
            assert file.GetMetadata("IMAGE_STRUCTURE")["COMPRESSION"] == "DEFLATE"
        with gdal.Open(volume) as file:
            inside = (file.ReadAsArray() <= 95).sum() * cell**2 / 1e6
            assert inside == pytest.approx(areas(results["OUTPUT"])[name, 95], rel=0.1)


@pytest.mark.parametrize(
    ("crs", "centre", "spread"), [("EPSG:4326", (31, -24), 0.01), ("EPSG:2236", (6e5, 9e5), 2000)]
)
def test_a_raster_in_metres_lies_on_fixes_in_other_units(tmp_path, crs, centre, spread):
    layer = layer_of(points(cloud(500, centre, spread)), crs=crs)
    (path,) = run("kde", INPUT=layer, VOLUME=tmp_path)["VOLUME_LAYERS"]
    window = [*np.subtract(centre, spread / 10), *np.add(centre, spread / 10)]
    assert 0 < gdal.Warp("", path, format="MEM", dstSRS=crs, outputBounds=window).ReadAsArray().mean() < 30


def test_a_raster_resolves_a_tiny_core_in_a_vast_range(tmp_path):
    xy = np.vstack([cloud(600, spread=100), cloud(400, spread=30_000, seed=1)])
    results = run("locoh", INPUT=layer_of(points(xy)), DENSITY=tmp_path / "d", VOLUME=tmp_path / "v")
    with gdal.Open(results["VOLUME_LAYERS"][0]) as file:
        core = (file.ReadAsArray() <= 50).sum() * file.GetGeoTransform()[1] ** 2 / 1e6
    assert core == pytest.approx(areas(results["OUTPUT"])["fixes", 50], rel=0.1)
    with gdal.Open(results["DENSITY_LAYERS"][0]) as file:
        assert file.ReadAsArray().sum(dtype=float) * file.GetGeoTransform()[1] ** 2 == pytest.approx(
            1, abs=1e-3
        )


def test_rasters_are_replaced_only_when_asked(tmp_path, pair):
    (old := tmp_path / "fixes.tif").write_text("mine")
    with pytest.raises(QgsProcessingException, match="exists already"):
        run("mcp", INPUT=pair, POOL=True, DENSITY=tmp_path, OUTPUT=tmp_path / "ranges.shp")
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "mine")
    with pytest.raises(QgsProcessingException, match="did not write"):
        run("mcp", INPUT=pair, POOL=True, DENSITY=tmp_path, OVERWRITE=True)
    old.unlink()
    for _ in range(2):
        run("mcp", INPUT=pair, POOL=True, DENSITY=tmp_path, OVERWRITE=True)
    assert QgsRasterLayer(str(old)).isValid()


def test_rasters_share_a_grid_and_polygons_take_its_crs(tmp_path, pair):
    results = run("kde", INPUT=pair, ID_FIELD="animal", DENSITY=tmp_path / "a", OUTPUT_CRS="EPSG:3035")
    assert opened(results["OUTPUT"]).crs().authid() == "EPSG:3035"
    for row in rows(results["OUTPUT"]):
        assert row["geometry"].area() / 1e6 == pytest.approx(row["area_km2"], rel=0.01)
    first, second = map(gdal.Open, results["DENSITY_LAYERS"])
    assert first.GetGeoTransform() == second.GetGeoTransform()
    assert first.GetSpatialRef().GetAuthorityCode(None) == "3035"
    cell, whole = first.GetGeoTransform()[1], first.ReadAsArray()
    assert whole.sum(dtype=float) * cell**2 == pytest.approx(1, abs=1e-4)

    columns, log = int(whole.sum(axis=0).argmax()), Log()
    gdal.Translate(str(tmp_path / "west.tif"), first, srcWin=[0, 0, columns, len(whole)]).Close()
    cut = run("kde", log, INPUT=pair, ID_FIELD="animal", DENSITY=tmp_path / "b", LIKE=tmp_path / "west.tif")
    with gdal.Open(cut["DENSITY_LAYERS"][0]) as file:
        assert file.GetGeoTransform() == first.GetGeoTransform()
        assert np.abs(file.ReadAsArray() - whole[:, :columns]).sum() * cell**2 < 0.01
    assert "falls off the grid" in log.textLog()


def test_a_folder_that_cannot_be_made(tmp_path, pair):
    (tmp_path / "file").touch()
    with pytest.raises(QgsProcessingException, match="Cannot write"):
        run("mcp", INPUT=pair, OUTPUT=tmp_path / "ranges.gpkg", DENSITY=tmp_path / "file/rasters")
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


@pytest.mark.parametrize("percent", [0, 20, 52, 60, 99])
def test_cancel_leaves_the_folder_as_it_was(tmp_path, percent):
    class Cancelling(Log):
        def setProgress(self, done):
            if done >= percent:
                self.cancel()

    (old := tmp_path / "ranges.gpkg").write_text("mine")
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("kde", Cancelling(), INPUT=layer_of(points(cloud())), OUTPUT=old, DENSITY=tmp_path / "rasters")
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "mine")


def test_progress_rises_to_the_end(pair):
    seen = []

    class Watching(Log):
        def setProgress(self, done):
            seen.append(round(done, 6))

    run("homerange", Watching(), INPUT=pair, ID_FIELD="animal", DENSITY="TEMPORARY_OUTPUT")
    assert seen == sorted(seen)
    assert seen[-1] == 100
    assert len(set(seen)) > 10


@pytest.mark.parametrize("name", [None, "ranges.shp"])
def test_results_arrive_styled(tmp_path, pair, name):
    output = tmp_path / name if name else "TEMPORARY_OUTPUT"
    run("mcp", load=True, INPUT=pair, ID_FIELD="animal", OUTPUT=output, DENSITY=tmp_path / "d")
    layers = {layer.name(): layer for layer in QgsProject.instance().mapLayers().values()}
    rasters = [layers.pop(f"{animal} density") for animal in NAMES]
    (ranges,) = layers.values()
    labels = [item.label() for item in ranges.renderer().legendSymbolItems()]
    assert labels == [*sorted(NAMES), "Other animals", "Core (50%)", "May not be a home range"]

    core, fringe, other = (colour_at(ranges, x, 5_000_000) for x in (500_000, 500_850, 505_000))
    assert core.lightness() < fringe.lightness() < 255
    assert abs(core.hue() - fringe.hue()) < 5 < abs(core.hue() - other.hue())

    corner = rasters[0].extent()
    assert colour_at(rasters[0], corner.xMinimum() + 9, corner.yMinimum() + 9).name() == "#ffffff"
    assert colour_at(rasters[0], 500_000, 5_000_000).lightness() < 150
    assert opened(ranges).featureCount() == 4
    assert QgsProject.instance().layerTreeRoot().findLayers()[0].layer() is ranges


@pytest.mark.parametrize("name", ["ranges.gpkg", "ranges.shp"])
def test_a_result_that_is_open_shows_the_run_that_replaced_it(tmp_path, pair, name):
    for levels, cell in (("50", 100), ("90, 95", 50)):
        files = {"OUTPUT": tmp_path / name, "DENSITY": tmp_path / "d", "OVERWRITE": True}
        run("mcp", load=True, INPUT=pair, POOL=True, LEVELS=levels, CELL_SIZE=cell, **files)
    layers = QgsProject.instance().mapLayers().values()
    raster, ranges = sorted(layers, key=lambda layer: not isinstance(layer, QgsRasterLayer))
    assert [row["level"] for row in rows(ranges)] == [95, 90]
    assert "Core (90%)" in [item.label() for item in ranges.renderer().legendSymbolItems()]
    assert raster.rasterUnitsPerPixelX() == 50


def test_of_many_rasters_the_first_are_opened_and_all_are_saved_with_their_style(tmp_path):
    fixes = layer_of(points(cloud(520)), animal=("string", [f"a{row % 52}" for row in range(520)]))
    run("mcp", log := Log(), load=True, INPUT=fixes, DENSITY=tmp_path, CELL_SIZE=100)
    names = {layer.name() for layer in QgsProject.instance().mapLayers().values()}
    assert sum(name.endswith(" density") for name in names) == 50 and "the first 50 of 52" in str(log)
    assert len(list(tmp_path.glob("*.tif"))) == len(list(tmp_path.glob("*.qml"))) == 52
