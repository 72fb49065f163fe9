"""Importing tracking files, and real files from layer to areas beside the library."""

import gzip
import sys

import pytest
from helpers import METHODS, Log, areas, in_library, opened, rows, run
from qgis.core import QgsProcessingException

TEMPORARY = "TEMPORARY_OUTPUT"
COLLAR = """Downloaded from the collar
Collar ID;Date;Time;Latitude;Longitude;DOP;Remark
021;13/01/2024;10:00;60,000;15,0;2,5;first
021;13/01/2024;10:00;60,000;15,0;2,5;
021;13/01/2024;11:00;0;0;;
021;13/01/2024;12:00;60,001;15,0;9,0;
021;13/01/2024;13:00;60,002;15,0;;
021;13/01/2024;14:00;65,000;15,0;1,0;
021;13/01/2024;15:00;60,003;15,0;1,0;
021;20/01/2024;15:00;60,004;15,0;1,0;
"""


@pytest.fixture
def collar(tmp_path):
    (tmp_path / "collar.csv").write_text(COLLAR)
    return [str(tmp_path / "collar.csv")]


@pytest.mark.parametrize("name", ["fixes.gpkg", "fixes.shp"])
def test_fixes_keep_their_id_time_and_columns(collar, tmp_path, name):
    output = run("importfixes", log := Log(), INPUT=collar, TIMEZONE="Europe/Oslo", OUTPUT=tmp_path / name)[
        "OUTPUT"
    ]
    first, _, third, *_ = rows(output)
    assert (first["id"], first["DOP"], first["Remark"], third["DOP"], third["Remark"]) == (
        "021",
        2.5,
        "first",
        None,
        None,
    )
    assert "09:00:00" in (
        first["time"] if isinstance(first["time"], str) else first["time"].toUTC().toString()
    )
    assert (first["geometry"].asWkt(), opened(output).crs().authid()) == ("Point (15 60)", "EPSG:4326")
    assert "8 rows read, 2 left out (1 no position, 1 repeat), 6 used" in str(log)


def test_cleaning_and_its_account(collar, tmp_path):
    (tmp_path / "worn.csv").write_text("collar,animal,start,end\n021,Alva,2024-01-01,2024-01-15\n")
    cleaning = {"DEPLOYMENTS": tmp_path / "worn.csv", "MAX_DOP": 5, "MAX_SPEED": "20km/h"}
    results = run("importfixes", INPUT=collar, ACCOUNT=TEMPORARY, LEFT_OUT=TEMPORARY, **cleaning)
    assert [row["id"] for row in rows(results["OUTPUT"])] == ["Alva"] * 3
    reasons = [row["reason"] for row in rows(results["LEFT_OUT"])]
    assert reasons == ["repeat", "no position", "high dop", "too fast", "not deployed"]
    assert [sum(row[key] for row in rows(results["ACCOUNT"])) for key in ("read", "used")] == [8, 3]


def test_eastings_need_a_crs_and_the_message_names_the_box(tmp_path):
    (tmp_path / "a.csv").write_text("Easting,Northing\n500000,5000000\n500100,5000100\n")
    with pytest.raises(QgsProcessingException, match="CRS") as caught:
        run("importfixes", FOLDER=tmp_path)
    assert "--crs" not in str(caught.value)
    assert run("importfixes", FOLDER=tmp_path, CRS="EPSG:32633")["OUTPUT"].crs().authid() == "EPSG:32633"
    assert not run("importfixes", FOLDER=tmp_path, LOCAL=True)["OUTPUT"].crs().isValid()


def test_an_archive_as_the_history_names_it(tmp_path):
    (path := tmp_path / "collar.csv.gz").write_bytes(gzip.compress(COLLAR.encode()))
    assert len(rows(run("importfixes", INPUT=[f"/vsigzip/{path}"])["OUTPUT"])) == 6


def test_a_workbook_without_openpyxl(tmp_path, monkeypatch):
    from openpyxl import Workbook

    Workbook().save(tmp_path / "fixes.xlsx")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(QgsProcessingException, match="save the sheet as CSV"):
        run("importfixes", FOLDER=tmp_path)


def test_the_roe_deer_within_their_deployments(data):
    given = {
        "FOLDER": data / "roe-deer",
        "DEPLOYMENTS": data / "roe-deer/deployments.csv",
        "ACCOUNT": TEMPORARY,
    }
    used = {row["id"]: row["used"] for row in rows(run("importfixes", **given)["ACCOUNT"]) if row["used"]}
    assert used == {"M03": 2196, "M06": 1828, "F10": 2642, "F09": 1650, "M10": 2696}


def test_real_files_of_every_make_save_whole(data, tmp_path):
    for number, path in enumerate([*(data / "collars").iterdir(), *(data / "loggers").iterdir()]):
        given = {"INPUT": [str(path)], "OUTPUT": tmp_path / f"{number}.gpkg", "ACCOUNT": TEMPORARY}
        results = run("importfixes", **given)
        assert (
            opened(results["OUTPUT"]).featureCount()
            == sum(row["used"] for row in rows(results["ACCOUNT"]))
            > 0
        )


def assert_same_areas(layer, fields, frame):
    """`frame` is the code that gives the library the same fixes."""
    expected = in_library(
        f"fixes, fields = {frame}\nresult = {{m: lg.home_range(fixes, method=m, **fields)"
        f".isopleths[['id', 'level', 'area_km2']].values.tolist() for m in {['longrun', *METHODS]}}}"
    )
    for tool in ["homerange", *METHODS]:
        found = areas(run(tool, INPUT=layer, **fields)["OUTPUT"])
        wanted = {(id, level): area for id, level, area in expected.get(tool, expected["longrun"])}
        assert found == pytest.approx(wanted, rel=1e-6)
        print(tool, "differs by at most", max(abs(found[key] / wanted[key] - 1) for key in wanted))


def test_panther_areas_equal_the_librarys(data):
    path = str(data / "panther/panthers.shp")
    frame = f"__import__('geopandas').read_file({path!r}), dict(id='CatID')"
    assert_same_areas(path, {"ID_FIELD": "CatID"}, frame)
    assert len({row["id"] for row in rows(run("mcp", INPUT=path)["OUTPUT"])}) == 6


def test_buffalo_areas_equal_the_librarys(data):
    path = str(data / "movebank/buffalo.zip")
    assert_same_areas(run("importfixes", INPUT=[path])["OUTPUT"], {}, f"lg.read_fixes({path!r}), {{}}")
