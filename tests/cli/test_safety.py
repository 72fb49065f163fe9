"""The command loses nothing, sends nothing, and copes with what Windows does."""

import http.server
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from itertools import product
from pathlib import Path

import geopandas as gpd
import numpy as np
import pytest
import rasterio.shutil
from rasterio.vrt import WarpedVRT

import levelset_geo as lg

QUICK = ("-m", "mcp", "--rasters", "none")


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, env={**os.environ, **environment}, check=False)


def test_overwriting_keeps_the_input_and_the_users_files(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lg.example_fixes().iloc[:400:10].to_file("visits.gpkg")
    for name in ("habitat.csv", "report.html"):
        Path(name).write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run("estimate", "visits.gpkg", "-o", ".", *QUICK)[0] == 0
    assert run("estimate", "visits.gpkg", "-o", ".", *QUICK, "--overwrite")[0] == 0
    again = ("estimate", "visits.gpkg", "-o", ".", "--overwrite")
    assert "visits.gpkg is an input" in run(*again, "-m", "locoh", "--visit-gap", 12)[2]
    assert "report.html exists already" in run(*again, "--report")[2]
    assert {path: path.read_bytes() for path in before} == before


def test_results_beside_the_fixes_are_not_read_as_fixes(run, collars, tmp_path):
    (tmp_path / "collars.csv").write_bytes(collars.read_bytes())
    options = ("-m", "locoh", "-k", 8, "--visit-gap", 12, "--rasters", "none", "--overwrite")
    for _ in range(2):
        code, out, _ = run("estimate", tmp_path, "-o", tmp_path, *options)
        assert code == 0 and "695 rows read" in out


def test_a_users_raster_stops_the_run_before_the_estimate(run, collars, tmp_path, monkeypatch):
    (tmp_path / "density").mkdir()
    (tmp_path / "density/Dag.tif").write_text("mine")
    monkeypatch.setattr("levelset_geo.api.estimate_ranges", None)
    assert "Dag.tif exists already" in run("estimate", collars, "-o", tmp_path, "--overwrite")[2]


@pytest.mark.skipif(os.name != "nt", reason="only Windows locks an open file")
def test_an_output_that_is_open_in_excel_is_named_before_any_file_is_read(run, collars, tmp_path):
    run("estimate", collars, "-o", tmp_path, *QUICK)
    with (tmp_path / "summary.csv").open():
        assert "summary.csv: it is open" in run("estimate", "missing.csv", "-o", tmp_path, "--overwrite")[2]
    assert run("estimate", collars, "-o", tmp_path, *QUICK, "--overwrite")[0] == 0


def test_wildcards_work_where_the_shell_leaves_them(run, collars, tmp_path):
    (folder := tmp_path / "deer [2020]").mkdir()
    header, *rows = collars.read_text().splitlines(keepends=True)
    (folder / "a.csv").write_text("".join([header, *rows[:30]]))
    (folder / "b.csv").write_text("".join([header, *rows[30:50]]))
    assert "50 rows read" in run("inspect", folder / "*.csv")[1]
    assert "*.txt" in run("inspect", folder / "*.txt")[2]


def test_a_name_beyond_the_streams_code_page_is_printed(collars, tmp_path):
    (tmp_path / "a.csv").write_text(collars.read_text().replace("Alva", "Łatka"), "utf-8")
    done = python("-m", "levelset_geo", "inspect", tmp_path / "a.csv", PYTHONIOENCODING="cp1252")
    assert done.returncode == 0 and rb"\u0141atka" in done.stdout


def test_the_fixes_can_be_left_off_the_maps(run, collars, tmp_path):
    run("estimate", collars, "-o", tmp_path / "out", *QUICK, "--report", "--no-fixes")
    ranges = lg.home_range(collars, method="mcp")
    for name, write in {
        "map.png": partial(ranges.plot, view="both"),
        "map.html": ranges.explore,
        "report.html": ranges.report,
    }.items():
        write(tmp_path / name, fixes=False)
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / name).read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
def test_a_second_ctrl_c_is_quiet_and_the_cleaning_up_goes_on(tmp_path):
    code = """
import shutil, signal, sys
from levelset_geo.cli import main
from levelset_geo.output import folder
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupted(function):
    return lambda *arguments, **options: (signal.raise_signal(signal.SIGINT), function(*arguments, **options))
folder.planned_files = lambda *arguments, **options: []
folder.own_files, shutil.rmtree, sys.exit = map(interrupted, (folder.own_files, shutil.rmtree, sys.exit))
main()
"""
    done = python("-c", code, "demo", "-o", tmp_path / "out")
    assert (done.returncode, done.stderr.strip()) == (130, b"Stopped.") and not list(tmp_path.iterdir())


@pytest.fixture
def grid_server():
    """The address of a stand-in for a server, on this computer, and the requests that it got."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


POINTERS = {
    "raster.vrt": '<VRTDataset rasterXSize="2" rasterYSize="2">'
    "<GeoTransform>0,1e6,0,8e6,0,-1e6</GeoTransform>"
    '<VRTRasterBand dataType="Byte" band="1"><SimpleSource><SourceFilename relativeToVRT="1">{}'
    "</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>",
    "layer.vrt": '<OGRVRTDataSource><OGRVRTLayer name="land"><SrcDataSource relativeToVRT="1">{}'
    "</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>",
    "service.xml": "<GDAL_WMTS><GetCapabilitiesUrl>{}</GetCapabilitiesUrl></GDAL_WMTS>",
    "features.xml": "<OGRWFSDataSource><URL>{}</URL></OGRWFSDataSource>",
    "linked.geojson": '{{"type": "FeatureCollection", "features": [], '
    '"crs": {{"type": "link", "properties": {{"href": "{}"}}}}}}',
}


def test_a_file_that_points_to_a_server_is_refused_in_every_role(grid_server, tmp_path):
    address, requests = grid_server
    fixes = lg.example_fixes().iloc[:40]
    ranges = lg.home_range(fixes, method="mcp")
    sources = ["{}/a", "/vsicurl/{}/a", "/vsizip//vsicurl/{}/a.zip/a", "<![CDATA[{}/a]]>"]
    for name, source, nested in product(POINTERS, sources, (False, True)):
        (tmp_path / name).write_text(POINTERS[name].format(source.format(address)))
        (tmp_path / "mosaic.vrt").write_text(POINTERS["raster.vrt"].format(name))
        path = tmp_path / ("mosaic.vrt" if nested else name)
        for use in (
            partial(ranges.habitat, path),
            partial(ranges.to_geotiff, tmp_path / "out", like=path),
            partial(ranges.plot, tmp_path / "map.png", context=path),
            partial(lg.home_range, fixes, support=path),
            partial(lg.home_range, fixes, exclude=path),
        ):
            with pytest.raises(lg.InputError, match="never fetched"):
                use()
    assert not requests


@pytest.mark.parametrize("source", ["cover.tif", "/vsizip/{}/cover.zip/cover.tif"])
def test_a_virtual_raster_of_local_files_is_read(tmp_path, source):
    cells = rasterio.Affine(1e6, 0, 0, 0, -1e6, 8e6)
    with rasterio.open(tmp_path / "cover.tif", "w", "GTiff", 2, 2, 1, None, cells, "uint8") as file:
        file.write(np.full((1, 2, 2), 7, "uint8"))
    shutil.make_archive(tmp_path / "cover", "zip", tmp_path, "cover.tif")
    (tmp_path / "cover.vrt").write_text(POINTERS["raster.vrt"].format(source.format(tmp_path)))
    ranges = lg.home_range(lg.example_fixes().iloc[:40], method="mcp")
    assert set(ranges.habitat(tmp_path / "cover.vrt")["class"]) == {"7"}


@pytest.mark.slow
def test_no_datum_grid_is_fetched_and_the_users_own_setting_stays(grid_server, tmp_path):
    address, requests = grid_server
    fixes = lg.example_fixes().iloc[::30]
    fixes = fixes.set_geometry(fixes.translate(-1e5, -6.35e6)).set_crs(27700, allow_override=True)
    fixes.to_file(tmp_path / "fixes.gpkg")
    land = gpd.GeoSeries.from_wkt(["POLYGON ((-4 51, 0 51, 0 54, -4 54, -4 51))"], crs=4326)
    gpd.GeoDataFrame({"cover": ["wood"]}, geometry=land).to_file(tmp_path / "land.gpkg")
    cells = rasterio.Affine(2e4, 0, 38e4, 0, -2e4, 32e4)
    with rasterio.open(tmp_path / "cover.tif", "w", "GTiff", 2, 2, 1, "EPSG:27700", cells, "uint8"):
        pass
    with (
        rasterio.open(tmp_path / "cover.tif") as cover,
        WarpedVRT(cover, crs="+proj=utm +zone=30 +ellps=airy") as warped,
    ):
        rasterio.shutil.copy(warped, tmp_path / "warped.vrt", driver="VRT")
    (tmp_path / "layer.vrt").write_text(
        '<OGRVRTDataSource><OGRVRTWarpedLayer><OGRVRTLayer name="land"><SrcDataSource>land.gpkg'
        "</SrcDataSource></OGRVRTLayer><TargetSRS>EPSG:27700</TargetSRS></OGRVRTWarpedLayer></OGRVRTDataSource>"
    )
    code = """
import os, pytest, pickle, sys, urllib.request
from concurrent.futures import ThreadPoolExecutor
import pyproj, levelset_geo as lg
os.chdir(sys.argv[1])
ranges = lg.home_range("fixes.gpkg", method="kde", support="land.gpkg", by="season", min_fixes=10, workers=3)
ranges = pickle.loads(pickle.dumps(ranges))
ranges.save("a", format="kml", overlap=True, habitat="land.gpkg", report=True, workers=3)
with ThreadPoolExecutor() as pool:
    hulls = pool.submit(lg.home_range, "fixes.gpkg", method="locoh", k=8).result()
    pool.submit(hulls.save, "b", format="geojson", visit_gap=12).result()
hulls.to_file("c.gpkg", crs=3035), hulls.to_file("c.shp")
ranges.to_geotiff("e", kind="volume", like=hulls.to_geotiff("d", crs=4326)[0])
hulls.habitat("cover.tif")
for virtual in ("warped.vrt", "layer.vrt"):
    with pytest.raises(lg.InputError, match="reprojects"):
        hulls.habitat(virtual)
assert pyproj.network.is_network_enabled() and os.environ["PROJ_NETWORK"] == "ON"
assert ThreadPoolExecutor().submit(pyproj.network.is_network_enabled).result()
try:
    urllib.request.urlopen(os.environ["PROJ_NETWORK_ENDPOINT"] + "/the-users-own-code")
except OSError:
    pyproj.Transformer.from_crs(27700, 4326).transform(4e5, 3e5)
"""
    settings = {"PROJ_NETWORK": "ON", "PROJ_NETWORK_ENDPOINT": address, "no_proxy": "127.0.0.1"}
    done = python("-c", code, tmp_path, **settings, PROJ_USER_WRITABLE_DIRECTORY=str(tmp_path))
    assert done.returncode == 0, done.stderr.decode()
    assert requests[0] == "/the-users-own-code" and "OSTN15" in requests[1]
