"""Fixes as GeoDataFrames, the account that travels with them, and GIS files."""

import json
import pickle
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import levelset_geo as lg
from levelset_geo.io.reading.frames import screen_frame

TABLE = """ID,Time,lon,lat,Note
a,2021-03-14 06:00,1.5,2.5,x
a,2021-03-14 06:00,1.5,2.5,y
a,2021-03-14 07:00,1.501,2.5,
b,2021-03-14 06:00,,,
b,2021-03-14 07:00,1.502,2.5,
b,2021-03-14 08:00,1.503,2.5,
"""
LEFT_OUT = {"no position": 1, "repeat": 1}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "fixes.csv").write_text(TABLE)
    return tmp_path / "fixes.csv"


def test_the_frame_its_account_and_its_left_out_rows(path):
    fixes = lg.read_fixes(path)
    assert list(fixes)[:3] == ["id", "time", "geometry"]
    assert (fixes.crs.to_epsg(), str(fixes["time"].dt.tz), fixes["Note"][0]) == (4326, "UTC", "x")
    account = lg.account_of(pickle.loads(pickle.dumps(fixes.sort_values("time"))))
    assert (account.read, account.left_out, account.used) == (6, LEFT_OUT, 4)
    rows = lg.left_out(fixes)
    assert list(rows["reason"]) == ["repeat", "no position"]
    assert list(rows.geometry.isna()) == [False, True]


def test_the_account_adds_up_whatever_is_done_to_the_frame(path):
    fixes = lg.read_fixes(path)
    only_a = lg.account_of(fixes[fixes["id"] == "a"].to_crs(3857))
    assert (only_a.read, only_a.left_out) == (6, {**LEFT_OUT, "removed after reading": 2})
    renamed = lg.account_of(fixes.assign(id="c")[:3])
    assert (renamed.read, renamed.used_by_animal) == (6, {"c": 3})
    doubled = lg.account_of(pd.concat([fixes, fixes]))
    assert (doubled.read, doubled.used) == (10, 4)
    joined = lg.account_of(pd.concat([fixes, lg.read_fixes(path).assign(id="c")]))
    assert (joined.read, joined.used) == (8, 8)


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "parquet", "fgb"])
def test_a_frame_can_be_saved_and_read_again(path, suffix):
    fixes, saved = lg.read_fixes(path), path.with_suffix(f".{suffix}")
    fixes.to_parquet(saved) if suffix == "parquet" else fixes.to_file(saved)
    again = lg.read_fixes(saved).sort_values(["id", "time"], ignore_index=True)
    assert (
        again[["id", "time", "geometry"]].values.tolist() == fixes[["id", "time", "geometry"]].values.tolist()
    )


def test_a_zipped_shapefile_joins_a_table_in_another_crs(path, tmp_path):
    points = gpd.GeoDataFrame({"animal": ["c"]}, geometry=[shapely.Point(1.5, 2.5)], crs=4326)
    points.to_crs(32631).to_file(tmp_path / "c.shp")
    with zipfile.ZipFile(tmp_path / "shapes.zip", "w") as archive:
        for part in tmp_path.glob("c.*"):
            archive.write(part, part.name)
    assert lg.read_fixes(tmp_path / "shapes.zip").crs.to_epsg() == 32631
    fixes = lg.read_fixes([path, tmp_path / "shapes.zip"])
    np.testing.assert_allclose(fixes.get_coordinates().iloc[-1], (1.5, 2.5))
    (tmp_path / "c.shp").write_bytes((tmp_path / "c.shp").read_bytes()[:-8])
    with pytest.raises(lg.InputError, match="cut short"):
        lg.read_fixes(tmp_path / "c.shp")


def test_mapinfo_and_a_folder_with_an_exclamation_mark(path):
    (folder := path.parent / "go!").mkdir()
    fixes = lg.read_fixes(path)[["id", "geometry"]]
    fixes.to_file(path.parent / "a.tab", driver="MapInfo File")
    fixes.to_file(path.parent / "a.gpkg")
    (path.parent / "a.gpkg").rename(folder / "a.gpkg")
    assert [len(lg.read_fixes(each)) for each in (path.parent / "a.tab", folder)] == [4, 4]


def test_any_kind_of_point_is_a_fix():
    shapes = ["POINT Z (1 2 3)", "MULTIPOINT (3 4, 5 6)", "POINT EMPTY", None, "POINT (7 8)"]
    frame = gpd.GeoDataFrame({"cat": [21.0, 21.0, 3, 3, None]}, geometry=shapely.from_wkt(shapes), crs=32617)
    tracking = screen_frame(frame, id="cat")
    assert tracking.usable.xy.tolist() == [[1, 2], [3, 4], [5, 6]]
    assert list(tracking.usable.ids) == ["21"] * 3
    assert tracking.account.left_out == {"no position": 2, "no id": 1}
    with pytest.raises(lg.InputError, match="must be points"):
        screen_frame(frame.set_geometry(frame.buffer(1)))


def test_a_frame_shows_its_animals_and_times_as_a_file_does():
    stamps = [f"2020-03-{day} 12:00" for day in range(20, 26)]
    columns = {"CatID": ["a", "a", "a", "b", "b", "b"], "timestamp": stamps}
    frame = gpd.GeoDataFrame(columns, geometry=shapely.points(np.arange(6) + 5e5, 4e6), crs=32617)
    found = screen_frame(frame).fixes
    assert list(found.ids) == columns["CatID"]
    assert found.times[0] == np.datetime64("2020-03-20T12:00")
    plain = screen_frame(frame, id="none", time="none").fixes
    assert set(plain.ids) == {"all"} and plain.times is None


def test_metres_need_a_crs_and_local_metres_are_remembered(tmp_path):
    with pytest.raises(lg.InputError, match="no CRS"):
        screen_frame([[5e5, 4e6]])
    (tmp_path / "pen.csv").write_text("x,y\n1.5,2.5\n")
    assert screen_frame(lg.read_fixes(tmp_path / "pen.csv", crs="local")).crs.is_local


def test_no_usable_fix_is_an_error(tmp_path):
    (tmp_path / "a.csv").write_text("lon,lat\n0,0\n")
    with pytest.raises(lg.InputError, match=r"no usable fixes.*1 no position"):
        lg.read_fixes(tmp_path / "a.csv")


@pytest.fixture
def server():
    """The address of a local server, and the requests that it gets."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}", requests
        listening.shutdown()


def test_nothing_is_fetched(path, tmp_path, server):
    url, requests = server
    virtual = f"<OGRVRTDataSource><OGRVRTLayer name='a'><SrcDataSource>{url}/a.geojson</SrcDataSource>"
    virtual += "</OGRVRTLayer></OGRVRTDataSource>"
    link = {"properties": {"href": f"{url}/crs", "type": "proj4"}, "name": "x", "type": "link"}
    feature = {"type": "Feature", "properties": {}, "geometry": {"type": "Point", "coordinates": [1.5, 2.5]}}
    linked = json.dumps({"type": "FeatureCollection", "features": [feature], "crs": link})
    files = {"a.vrt": virtual, "b.geojson": virtual, "c.geojson": linked}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    for given in [f"{url}/a.csv", f"/vsicurl/{url}/a.gpkg", *(tmp_path / name for name in files)]:
        with pytest.raises(lg.InputError):
            lg.read_fixes(given)
    with pytest.raises(lg.InputError, match="not a local file"):
        lg.read_fixes(path, deployments=f"{url}/deployments.csv")
    (tmp_path / "service.gml").write_text(
        f"""<wfs:FeatureCollection xmlns:wfs="http://www.opengis.net/wfs" xmlns:a="urn:a"
        xmlns:gml="http://www.opengis.net/gml" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
        xsi:schemaLocation="urn:a {url}/?SERVICE=WFS&amp;VERSION=1.0.0&amp;REQUEST=DescribeFeatureType&amp;\
TYPENAME=a:fix"><gml:featureMember><a:fix><a:geom><gml:Point><gml:coordinates>1.5,2.5</gml:coordinates>
        </gml:Point></a:geom></a:fix></gml:featureMember></wfs:FeatureCollection>"""
    )
    assert len(lg.read_fixes(tmp_path / "service.gml")) == 1
    assert not requests


def test_tables_are_read_without_gis_libraries(path):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['pyproj', 'geopandas', 'pyogrio', 'click']));"
        "from levelset_geo.io.reading.files import read_tracking;"
        "print(read_tracking(sys.argv[1]).account.used)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).strip() == "4"


def test_a_saved_account_opens_and_gives_away_no_rows_or_paths(path):
    fixes = lg.read_fixes(path)
    stored = """{"version": 1, "account": {"counts": {"a": {"used": 2, "repeat": 1}, "b": {"used": 2}},
    "sources": [], "remarks": [{"kind": "k", "parts": [["str", "Give "], ["Named", "id"]], "animals": []}],
    "cleaning": []}, "local": false, "time_problem": null, "unsaved": []}"""
    assert str(path.parent) not in json.dumps(fixes.attrs) and "1.5" not in json.dumps(fixes.attrs)
    fixes.attrs = {"levelset_geo": json.loads(stored)}
    assert (lg.account_of(fixes).read, lg.account_of(fixes).notes) == (5, ("Give id= (--id)",))
    with pytest.raises(lg.InputError, match="knows its left-out rows"):
        lg.left_out(fixes)


def test_columns_of_any_kind_do_no_harm():
    xy = np.random.default_rng(0).normal(40, 0.01, (30, 2))
    frame = gpd.GeoDataFrame(geometry=shapely.points(xy), crs=4326).assign(
        lists=[[1, 2]] * 30,
        mappings=[{"a": 1}] * 30,
        shapes=gpd.GeoSeries(shapely.points(xy.round(1))),
        kinds=pd.Categorical(list("abc") * 10),
        counts=pd.array([1, None, 2] * 10, "Int64"),
        lags=pd.to_timedelta(np.arange(30) % 3, "h"),
        blank=None,
    )
    with pytest.raises(lg.InputError, match="id='kinds'"):  # without times, these labels may be animals
        screen_frame(frame)
    frame["kinds"] = pd.Categorical(["a"] * 30)
    for each in (frame, frame[:1], frame[:0], frame.set_index(["kinds", "counts"])):
        assert screen_frame(each).account.used == len(each)
