"""One GeoPackage holds a study, and the other tools start from it."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from helpers import STORED, Log, areas, cloud, layer_of, opened, pages_of, rows, run, tracked
from qgis.core import QgsProcessingException, QgsProject

WEST = "POLYGON ((0 0, 500300 0, 500300 9000000, 0 9000000, 0 0))"
SETTINGS = {"METHOD": "kde", "PARAMS": "bandwidth=200", "LEVELS": "60, 90", "BY": ["season"], "MIN_FIXES": 10}


def given():
    fixes = tracked(a=cloud(120), b=cloud(120, seed=1) - 300)
    return {"INPUT": fixes, "SUPPORT": layer_of([WEST], "Polygon"), **SETTINGS}


def table(output):
    return [{name: value for name, value in row.items() if name != "geometry"} for row in rows(output)]


@pytest.fixture
def study(tmp_path):
    return run("savestudy", **given(), OUTPUT=tmp_path / "study.gpkg")["OUTPUT"]


def test_it_holds_the_fixes_the_ranges_the_tables_and_their_styles(study):
    ranges, fixes, tracks, account = (
        opened(f"{study}|layername={name}") for name in ("ranges", "fixes", "tracks", "account")
    )
    assert [layer.featureCount() for layer in (ranges, fixes, tracks, account)] == [8, 240, 238, 2]
    assert {layer.renderer().legendSymbolItems()[0].label() for layer in (ranges, fixes, tracks)} == {"a"}
    assert len(rows(f"{study}|layername=diagnostics")) == 4
    record = {row["name"]: json.loads(row["value"]) for row in rows(f"{study}|layername=levelset_study")}
    assert (record["format_version"], record["options"]["method"]) == (2, "kde")


def test_analyses_from_it_equal_those_from_the_fixes(study, tmp_path):
    cover = {
        "HABITAT_POLYGONS": layer_of([WEST], "Polygon", kind_=("string", ["wood"])),
        "HABITAT_FIELD": "kind_",
    }
    for tool, more in (("overlap", {}), ("habitat", cover)):
        assert table(run(tool, STUDY=study, **more)["OUTPUT"]) == table(
            run(tool, **given(), **more)["OUTPUT"]
        )
    assert {row["level"] for row in rows(run("overlap", STUDY=study, LEVELS="75")["OUTPUT"])} == {75}
    run("report", STUDY=study, OUTPUT=tmp_path / "report.html")
    assert "Worton" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_stored_example_of_format_1_opens(tmp_path):
    stored = shutil.copy(STORED / "study-format-1.gpkg", tmp_path)
    again = run("savestudy", STUDY=stored, OUTPUT=tmp_path / "again.gpkg")["OUTPUT"]
    assert areas(f"{again}|layername=ranges") == pytest.approx(areas(f"{stored}|layername=ranges"), rel=0.02)
    assert table(f"{again}|layername=account") == table(f"{stored}|layername=account")


def test_a_study_that_0_2_0_saved_twice_keeps_its_account(tmp_path):
    """The second save kept the count of the excluded rows, but not the rows."""
    stored = shutil.copy(STORED / "study-0.2.0.gpkg", tmp_path)
    left_out = opened(f"{stored}|layername=left_out")
    assert left_out.dataProvider().truncate()
    again = run("savestudy", STUDY=stored, METHOD="mcp", OUTPUT=tmp_path / "again.gpkg")["OUTPUT"]
    assert table(f"{again}|layername=account") == table(f"{stored}|layername=account")


def test_it_is_saved_again_in_place_but_takes_no_other_layer_with_it(study):
    run("savestudy", load=True, **given(), OUTPUT=study)
    run("savestudy", load=True, **given() | {"LEVELS": "70"}, OUTPUT=study)
    (ranges,) = QgsProject.instance().mapLayersByName("Ranges")
    assert {row["level"] for row in rows(ranges)} == {70}
    run("mcp", INPUT=given()["INPUT"], OUTPUT=f"ogr:dbname='{study}' table=\"mine\" (geom)")
    with pytest.raises(QgsProcessingException, match="would be lost: mine"):
        run("savestudy", **given(), OUTPUT=study)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE levelset_study SET value = '3' WHERE name = 'format_version'", "newer version"),
        ("UPDATE levelset_study SET value = '{' WHERE name = 'options'", "damaged"),
        ("DROP TABLE levelset_study", "no saved study"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(study, change, message):
    with closing(sqlite3.connect(study)) as package, package:
        package.execute(change)
    with pytest.raises(QgsProcessingException, match=message):
        run("overlap", STUDY=study)


def test_fixes_or_a_study_but_not_both(study):
    for both in ({}, {"STUDY": study, "INPUT": given()["INPUT"]}):
        with pytest.raises(QgsProcessingException, match="Choose either"):
            run("overlap", **both)


def test_it_prints_with_a_page_for_each_animal(study, tmp_path):
    run("printmaps", INPUT=study, TITLE="Wood", OUTPUT=tmp_path / "maps.pdf")
    overview, first, second = pages_of(tmp_path / "maps.pdf")
    assert "Wood" in overview and "2 animals" in overview
    for page, animal in ((first, "a"), (second, "b")):
        for row in (row for row in rows(study) if row["id"] == animal and row["area_km2"] > 1):
            assert f"{row['level']:g}% {row['area_km2']:.2f} km2" in page
        assert "winter: 60%" in page and "spring: 60%" in page
    with pytest.raises(QgsProcessingException, match="layer of home ranges"):
        run("printmaps", INPUT=given()["SUPPORT"], OUTPUT=tmp_path / "none.pdf")


def test_the_review_in_a_project_of_0_2_0_applies_also_after_the_rows_were_sorted(tmp_path):
    header, *lines = (STORED / "fixes-0.2.0.csv").read_text().splitlines()
    (tmp_path / "fixes-0.2.0.csv").write_text("\n".join([header, *reversed(lines)]))
    QgsProject.instance().read(shutil.copy(STORED / "project-0.2.0.qgs", tmp_path))
    (layer,) = QgsProject.instance().mapLayersByName("fixes")
    ranges = run("mcp", log := Log(), INPUT=layer)["OUTPUT"]
    counts = {(row["id"], row["n_fixes"], row["start"][:10]) for row in rows(ranges)}
    assert counts == {("a", 57, "2024-01-04"), ("b", 60, "2024-01-01")}
    assert "3 excluded" in str(log)
    assert {row["n_fixes"] for row in rows(run("mcp", INPUT=layer, LEAVE_OUT="none")["OUTPUT"])} == {60}
