import csv
import json
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely

import levelset_geo as lg
from levelset_geo import api
from levelset_geo.core.surfaces.polygons import count_holes
from levelset_geo.options import FORMATS
from levelset_geo.output.home_ranges import saving

NAMES = ["021", "<b>=1+1", "=1+1", "../up", "a/b", "A_B", "Žofie $x_$", "</script>&"]


@pytest.fixture(scope="module")
def oddly_named(fixes):
    return lg.home_range(fixes.assign(id=np.resize(NAMES, len(fixes))), 95, method="mcp")


def read_back(path):
    return gpd.read_parquet(path) if path.suffix == ".parquet" else gpd.read_file(path, layer=0)


def largest_first(ranges):
    return ranges.isopleths.sort_values("area_km2", ascending=False, ignore_index=True)


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_keeps_holes_areas_and_columns(ranges, format, tmp_path):
    written = largest_first(ranges)
    layer = read_back(ranges.to_file(tmp_path / f"ranges.{format}"))
    assert layer.crs == (4326 if format in ("geojson", "kml") else written.crs)
    assert layer.is_valid.all()
    assert [count_holes(each) > 0 for each in layer.geometry[:2]] == [
        count_holes(each) > 0 for each in written.geometry[:2]
    ]
    assert not layer.to_crs(written.crs).intersects(shapely.Point(500_000, 6_650_000)).any()  # the lake
    assert (layer.to_crs(written.crs).symmetric_difference(written).area < 1e-4 * written.area).all()
    if format == "kml":  # read as text, since not every GDAL reads its fields
        assert layer["Name"][0] == f"{written['id'][0]} 95%"
        first = ElementTree.parse(tmp_path / "ranges.kml").find(".//{*}SchemaData")
        values = {field.get("name"): field.text for field in first}
        assert values["id"] == written["id"][0]
        assert float(values["area_km2"]) == pytest.approx(written["area_km2"][0])
    else:
        assert layer[["id", "params"]].values.tolist() == written[["id", "params"]].values.tolist()
        assert layer["threshold"].tolist() == written["threshold"].tolist()


def test_a_shapefile_keeps_the_threshold_of_an_ocean_range(tmp_path):
    xy = np.random.default_rng(0).normal(0, 20, (50, 2))
    ranges = lg.home_range(xy, crs=4326, method="mcp")
    layer = read_back(ranges.to_file(tmp_path / "ocean.shp"))
    assert layer["threshold"].tolist() == largest_first(ranges)["threshold"].tolist()
    assert layer["threshold"].max() < 1e-12 and layer["n_fixes"].tolist() == [50, 50]


def test_the_raster_of_a_migrant_resolves_its_core(tmp_path):
    rng = np.random.default_rng(0)
    xy = np.vstack([rng.normal(0, 100, (300, 2)), rng.normal(8e4, 500, (60, 2))])
    ranges = lg.home_range(xy, crs="local", method="kde", bandwidth=60)
    estimate, core = ranges.estimates["all"], ranges.isopleths.geometry[0]
    for kind in ("density", "volume"):
        with rasterio.open(ranges.to_geotiff(tmp_path / kind, kind=kind)[0]) as file:
            values, cell, (west, _, _, north) = file.read(1), file.res[0], file.bounds
        assert core.area > 150 * cell**2
        rows, columns = np.mgrid[-30:30, -30:30] + np.reshape([north // cell, -west // cell], (2, 1, 1))
        near = values[rows.astype(int), columns.astype(int)].ravel()
        centres = np.column_stack(
            [west + cell * (columns.ravel() + 0.5), north - cell * (rows.ravel() + 0.5)]
        )
        if kind == "volume":
            assert (near <= 50).sum() * cell**2 == pytest.approx(core.area, rel=0.05)
        else:
            assert values.sum(dtype=float) * cell**2 == pytest.approx(1, abs=1e-5)
            assert np.abs(near - estimate.density(centres)).sum() * cell**2 < 0.02


@pytest.mark.parametrize("format", FORMATS)
def test_names_stay_text_and_files_are_replaced_only_when_asked(ranges, oddly_named, format, tmp_path):
    path = ranges.to_file(tmp_path / f"ranges.{format}")
    before = files_in(tmp_path)
    with pytest.raises(lg.OutputError, match="overwrite"):
        oddly_named.to_file(path)
    assert files_in(tmp_path) == before
    layer = read_back(oddly_named.to_file(path, overwrite=True))
    assert set(layer["Name"].str.removesuffix(" 95%") if format == "kml" else layer["id"]) == set(NAMES)


def test_formats_of_one_name_share_a_style_which_changes_only_when_asked(ranges, oddly_named, tmp_path):
    style = ranges.to_file(tmp_path / "ranges.shp").with_suffix(".qml")
    before = style.read_bytes()
    ranges.to_file(tmp_path / "ranges.kml"), oddly_named.to_file(tmp_path / "ranges.geojson")
    assert style.read_bytes() == before
    oddly_named.to_file(tmp_path / "ranges.kml", overwrite=True)
    assert style.read_bytes() != before


def test_the_style_of_a_deleted_file_gives_way(ranges, oddly_named, tmp_path):
    oddly_named.to_file(tmp_path / "ranges.kml").unlink()
    assert "Alva" in ranges.to_file(tmp_path / "ranges.kml").with_suffix(".qml").read_text("utf-8")


def test_a_shapefile_never_cuts_a_name(fixes, tmp_path):
    with pytest.raises(lg.OutputError, match="254"):
        lg.home_range(fixes.assign(id="é" * 200), method="mcp").to_file(tmp_path / "a.shp")
    assert not files_in(tmp_path)


@pytest.mark.parametrize("kind", ["density", "volume"])
def test_a_geotiff_is_north_up_compressed_and_described(ranges, kind, tmp_path):
    with rasterio.open(ranges.to_geotiff(tmp_path, kind=kind, cell_size=25)[0]) as raster:
        assert raster.transform[:6] == (25, 0, raster.bounds.left, 0, -25, raster.bounds.top)
        assert raster.compression and raster.crs.to_epsg() == 32633
        assert raster.units == ({"density": "1/m2", "volume": "percent"}[kind],)
        assert json.loads(raster.tags()["params"])["k"] == 20 and raster.tags()["id"] == "Alva"
        values = raster.read(1)
        assert values[raster.index(500_000, 6_650_000)] == {"density": 0, "volume": 100}[kind]  # the lake
    if kind == "volume":
        assert (values <= 50).sum() * 25**2 / 1e6 == pytest.approx(ranges.isopleths["area_km2"][0], rel=0.03)


def test_a_saved_folder_is_safe_for_any_name(oddly_named, tmp_path):
    oddly_named.save(tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    for table in ("summary.csv", "account.csv", "diagnostics.csv"):
        rows = list(csv.DictReader((tmp_path / "out" / table).read_text("utf-8-sig").splitlines()))
        assert {row["id"] for row in rows} == {*NAMES, "'=1+1"} - {"=1+1"}
    for row in csv.DictReader((tmp_path / "out/summary.csv").read_text("utf-8-sig").splitlines()):
        with rasterio.open(tmp_path / "out/density" / row["raster"]) as raster:
            assert raster.tags()["id"] == row["id"].lstrip("'")


def test_a_failure_late_in_saving_leaves_the_earlier_results(ranges, oddly_named, tmp_path):
    ranges.save(tmp_path)
    before = files_in(tmp_path)

    def cancel(share):
        if share > 0.5:
            raise lg.Cancelled

    with pytest.raises(lg.Cancelled):
        oddly_named.save(tmp_path, overwrite=True, progress=cancel)
    with pytest.raises(lg.InputError, match="cell size of"):
        oddly_named.save(tmp_path, overwrite=True, cell_size=0.01)
    assert files_in(tmp_path) == before


def test_saving_again_removes_the_earlier_rasters_but_not_the_users_own(fixes, ranges, tmp_path):
    ranges.save(tmp_path, rasters=("density", "volume"))
    (tmp_path / "density" / "mine.tif").write_text("mine")
    lg.home_range(fixes[fixes["id"] == "Birk"], method="mcp").save(tmp_path, overwrite=True)
    assert {name for name in files_in(tmp_path) if name.endswith(".tif")} == {
        "density/Birk.tif",
        "density/mine.tif",
    }


@pytest.mark.parametrize("name", [*(f"a.{format}" for format in FORMATS), "a.png", "a.pdf", "a.html", "tif"])
def test_a_full_disk_is_an_error_and_leaves_the_good_file(ranges, name, tmp_path):
    resource = pytest.importorskip("resource")
    calls = {"png": ranges.plot, "pdf": ranges.plot, "html": ranges.explore, "tif": ranges.to_geotiff}
    write = calls.get(name.split(".")[-1], ranges.to_file)
    write(tmp_path / name)
    before, limits = files_in(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max(map(len, before.values())) - 50, limits[1]))
    try:
        with pytest.raises(lg.OutputError, match=r"too large|disk I.O"):
            write(tmp_path / name, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("format", FORMATS)
def test_a_path_may_hold_an_exclamation_mark(ranges, format, tmp_path):
    ranges.to_file(tmp_path / "final!" / f"new!.{format}")
    for path in (tmp_path / "final!").iterdir():
        path.rename(tmp_path / f"plain{path.suffix}")
    assert len(read_back(tmp_path / f"plain.{format}")) == 4


def test_so_may_the_path_of_a_support_or_a_habitat(fixes, ranges, tmp_path):
    path = ranges.to_file(tmp_path / "final!" / "land.shp")
    inside = lg.home_range(fixes, 50, method="kde", support=path)
    assert {"Alva", "Birk"} <= set(inside.habitat(path, column="id")["class"])


def test_styles_travel_with_the_files_and_the_users_own_is_kept(ranges, tmp_path):
    ranges.save(tmp_path)
    assert "Alva" in gpd.read_file(tmp_path / "isopleths.gpkg", layer="layer_styles")["styleQML"][0]
    mine = tmp_path / "density/Alva.qml"
    mine.write_text("<!DOCTYPE qgis PUBLIC 'saved by QGIS'>")
    ranges.save(tmp_path, format="shp", overwrite=True)
    assert "saved by QGIS" in mine.read_text() and "Alva" in (tmp_path / "isopleths.qml").read_text("utf-8")


def test_progress_is_left_for_each_step_of_the_work(fixes, tmp_path, monkeypatch):
    seen, at = [], {}

    def noting(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: (at.update({name: seen[-1]}), function(*a, **k))[1])

    noting(api, "run_study")
    noting(saving, "population_of")  # for its rasters, which come last
    noting(saving, "write_results")
    fixes.to_file(tmp_path / "fixes.gpkg")
    ranges = lg.home_range(tmp_path / "fixes.gpkg", method="mcp", progress=seen.append)
    assert at["run_study"] < 0.2 and seen == sorted(seen) and seen[-1] == 1
    seen.clear()
    ranges.save(tmp_path / "results", population="all", progress=seen.append)
    assert len({share for share in seen if at["population_of"] < share < at["write_results"] < 1}) >= 3
    assert seen == sorted(seen) and seen[-1] == 1
