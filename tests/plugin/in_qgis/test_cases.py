"""The library's awkward files give the same fixes in QGIS, imported or loaded as text layers."""

import csv
import os
from pathlib import Path

import pytest
from helpers import cloud, rows, run
from qgis.core import QgsVectorLayer

CASES = Path(os.environ.get("LEVELSET_GEO_DATA") or "none").absolute().parent / "cases"
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason="the cases are not beside LEVELSET_GEO_DATA")
LINES = (CASES / "expected.csv").read_text().splitlines() if CASES.is_dir() else []
EXPECTED = {row["file"]: row for row in csv.DictReader(LINES)}
REPAIRS = {"gps-week-rollover.csv": {"REPAIR": "rollover"}}
NEEDED = REPAIRS | {
    "no-header-pathtrack.pos": {"X": "10", "Y": "9", "TIME": "1,2,3,4,5,6", "DATE_ORDER": "dmy"},
    "no-header-technosmart.txt": {"X": "3", "Y": "2"},
    "cp1251.csv": {"ENCODING": "cp1251"},
}
LAYERS = {
    "id-dispositivo.txt": "delimiter=;&xField=Longitud&yField=Latitud",
    "id-nearly-empty.csv": "xField=Longitude&yField=Latitude",
    "no-fix-placeholder.csv": "xField=lng&yField=lat",
    "outlier-marked-after-download.csv": "xField=location-long&yField=location-lat",
    "userflag.csv": "xField=longitude&yField=latitude",
    "gps-week-rollover.csv": "xField=lon&yField=lat",
    "date-column-unnamed.csv": "xField=Long&yField=Lat",
    "wkt-earthranger.csv": "wktField=geometry",
    "acoustic-deploy-latitude.csv": "xField=deploy_longitude&yField=deploy_latitude",
}


def check(layer, name, **given):
    hulls = [row for row in rows(run("mcp", INPUT=layer, **given)["OUTPUT"]) if row["level"] == 95]
    found = sum(row["n_fixes"] for row in hulls), len(hulls), min(row["start"] for row in hulls)
    known = EXPECTED[name]
    assert found == (int(known["fixes"]), int(known["animals"]), known["first time"])


@needs_cases
@pytest.mark.parametrize("name", EXPECTED)
def test_imported(name):
    source = {"FOLDER": str(CASES / name)} if (CASES / name).is_dir() else {"INPUT": [str(CASES / name)]}
    check(run("importfixes", **source, **NEEDED.get(name, {}))["OUTPUT"], name)


@needs_cases
@pytest.mark.parametrize("name", LAYERS)
def test_as_a_text_layer(name):
    layer = QgsVectorLayer(f"{(CASES / name).as_uri()}?{LAYERS[name]}&crs=EPSG:4326", "a", "delimitedtext")
    check(layer, name, **REPAIRS.get(name, {}))


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_months_follow_the_zone_that_was_given_on_import(tmp_path, suffix):
    days = [f"2023-{day} {hour:02}:30" for day in ("05-31", "06-01") for hour in range(24)]
    lines = [f"{time},{x},{y}" for time, (x, y) in zip(days, cloud(48, (170, -44), 0.01), strict=True)]
    (path := tmp_path / "kea.csv").write_text("\n".join(["time,lon,lat", *lines]))
    fixes = run(
        "importfixes", INPUT=[str(path)], TIMEZONE="Pacific/Auckland", OUTPUT=tmp_path / f"a.{suffix}"
    )
    months = rows(run("mcp", INPUT=fixes["OUTPUT"], BY="month")["OUTPUT"])
    assert {(row["period"], row["n_fixes"]) for row in months} == {("May", 24), ("June", 24)}
