"""Point layers of every kind give the same ranges, and bad ones a clear message."""

import time

import numpy as np
import pytest
import shapely
from helpers import Log, cloud, layer_of, points, rows, run, smallest_first
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsDistanceArea,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDate, QDateTime, Qt, QTime

XY = cloud()
HULL = shapely.multipoints(XY).convex_hull.area / 1e6


def hull(layer, log=None, **more):
    """The one row of the outline of all fixes, whose area is known without the library."""
    (row,) = rows(run("mcp", log, INPUT=layer, LEVELS="100", **more)["OUTPUT"])
    return row


@pytest.mark.parametrize(("kind", "extra"), [("", ""), ("Z", " 5"), ("M", " 7"), ("ZM", " 5 7")])
@pytest.mark.parametrize("parts", [1, 10])
def test_points_and_multipoints_with_z_and_m(kind, extra, parts):
    each = [f"({x} {y}{extra})" for x, y in XY]
    if parts == 1:
        layer = layer_of([f"POINT {kind} {point}" for point in each], f"Point{kind}")
    else:
        wkts = [f"MULTIPOINT {kind} ({','.join(each[n : n + parts])})" for n in range(0, 200, parts)]
        layer = layer_of(wkts, f"MultiPoint{kind}")
    row = hull(layer)
    assert (row["id"], row["n_fixes"], row["area_km2"]) == ("fixes", 200, pytest.approx(HULL))


def test_null_geometries_and_ids_are_counted_and_small_groups_skipped():
    wkts = [*points(XY), None, "POINT EMPTY", *points(cloud(5, seed=1))]
    layer = layer_of(wkts, animal=("integer", [7] * 202 + [None] * 3 + [8] * 2))
    row = hull(layer, log := Log(), ID_FIELD="animal")
    assert (row["id"], row["area_km2"]) == ("7", pytest.approx(HULL))
    assert "207 rows read, 7 left out (2 no position, 3 no id, 2 group skipped), 200 used" in str(log)
    assert "Skipped 8. Too few fixes" in str(log)


def test_selected_features_only():
    layer = QgsProject.instance().addMapLayer(layer_of(points(np.vstack([XY, XY + 9000]))))
    layer.selectByIds(list(range(1, 201)))
    assert hull(QgsProcessingFeatureSourceDefinition(layer.id(), True))["area_km2"] == pytest.approx(HULL)


def test_delimited_text(tmp_path):
    lines = [f"021;{x};{y};2024-01-01 {n // 60:02}:{n % 60:02}:00" for n, (x, y) in enumerate(XY)]
    (path := tmp_path / "fixes.csv").write_text("\n".join(["tag;x;y;when", *lines, lines[0], "021;;;"]))
    uri = f"{path.as_uri()}?delimiter=;&xField=x&yField=y&crs=EPSG:32633&field=tag:text"
    row = hull(QgsVectorLayer(uri, "text", "delimitedtext"), log := Log(), ID_FIELD="tag", TIME_FIELD="when")
    assert (row["id"], row["n_fixes"], row["area_km2"]) == ("021", 200, pytest.approx(HULL))
    assert "1 repeat" in str(log)


@pytest.mark.parametrize(
    ("crs", "centre", "spread"),
    [
        ("EPSG:4326", (31, -24), 0.01),
        ("EPSG:4326", (180, 60), 0.05),
        ("EPSG:4267", (-100, 40), 0.01),  # another datum
        ("EPSG:3857", (1e6, 9e6), 1000),
        ("EPSG:2236", (6e5, 9e5), 2000),  # feet
        ("EPSG:7405", (4e5, 3e5), 500),  # with heights
    ],
)
def test_areas_are_true_and_results_keep_the_crs(crs, centre, spread):
    output = run("kde", INPUT=layer_of(points(cloud(200, centre, spread)), crs=crs))["OUTPUT"]
    assert output.crs().authid() == crs
    ellipsoid = QgsDistanceArea()
    ellipsoid.setSourceCrs(output.crs(), QgsProject.instance().transformContext())
    ellipsoid.setEllipsoid("EPSG:7030")
    whole, core = rows(output)
    assert whole["geometry"].isGeosValid()
    assert whole["geometry"].contains(core["geometry"])
    for row in (core, whole):
        assert row["area_km2"] == pytest.approx(ellipsoid.measureArea(row["geometry"]) / 1e6, rel=0.005)


def test_a_layer_without_a_crs():
    layer = layer_of(points(XY))
    layer.setCrs(QgsCoordinateReferenceSystem())
    with pytest.raises(QgsProcessingException, match="no CRS"):
        hull(layer)
    assert hull(layer, LOCAL=True)["area_km2"] == pytest.approx(HULL)


@pytest.mark.parametrize(
    ("kind", "january", "july"),
    [
        ("date", QDate(2024, 1, 31), QDate(2024, 7, 1)),
        ("datetime", QDateTime(2024, 1, 31, 23, 59), QDateTime(2024, 7, 1, 0, 1)),
        (
            "datetime",
            QDateTime(QDate(2024, 2, 1), QTime(1, 0), Qt.TimeSpec.OffsetFromUTC, 7200),
            QDateTime(QDate(2024, 6, 30), QTime(23, 0), Qt.TimeSpec.OffsetFromUTC, -7200),
        ),
        ("string", "2024-01-31T23:59:00Z", "2024-07-01T00:01:00Z"),
        ("string", "31/01/2024 23:59", "01/07/2024 00:01"),
    ],
)
def test_times_of_every_type(kind, january, july):
    layer = layer_of(points(XY), when=(kind, [january] * 120 + [july] * 79 + [None]))
    found = rows(
        run("mcp", INPUT=layer, TIME_FIELD="when", ONE_ANIMAL=True, BY=["month"], LEVELS="95")["OUTPUT"]
    )
    assert {row["period"]: row["n_fixes"] for row in found} == {"January": 120, "July": 79}


@pytest.mark.parametrize(
    ("typed", "levels"),
    [
        *(
            (typed, [50, 95])
            for typed in ["50 95", "95,50", "50%; 95,0%", [50, 95], "[50, 95]", "50% and 95%"]
        ),
        *((typed, [50, 97.5]) for typed in ["50, 97,5", "97,5 50", "50,97.5", "50;97,5"]),
        ("99,9", [99.9]),
        ("5,50,95", [5, 50, 95]),
    ],
)
def test_levels_as_users_write_them(typed, levels):
    assert [
        row["level"] for row in smallest_first(run("mcp", INPUT=layer_of(points(XY)), LEVELS=typed)["OUTPUT"])
    ] == levels


@pytest.mark.parametrize(
    ("wkts", "options", "parameters", "message"),
    [
        ([], {}, {}, "no usable fixes"),
        (points(XY[:3]), {}, {}, "Too few fixes"),
        (["POINT (500000 5000000)"] * 20, {}, {}, "one spot"),
        (points(cloud(50, (40, 120), 0.1)), {"crs": "EPSG:4326"}, {}, "swapped"),
        (["POLYGON ((0 0, 1 0, 1 1, 0 0))"], {"kind": "Polygon"}, {}, "layer of points"),
        ([None], {"kind": "None"}, {}, "plain table. Import tracking files"),
        (points(cloud(50, (31, -24), 0.1)), {}, {}, "seem to be longitude and latitude"),
        (points(XY), {}, {"LEVELS": "0.95"}, "write 95"),
        (points(XY), {}, {"LEVELS": "0,95"}, "write 95"),
        (points(XY), {}, {"LEVELS": "120"}, "up to 100"),
        (points(XY), {}, {"ID_FIELD": "tag"}, "no column 'tag'"),
        (points(XY), {}, {"K": "many"}, "k must be"),
        (points(XY), {}, {"K": 500}, "200"),
        (points(XY), {}, {"K": 10, "RADIUS": 100}, "only one of"),
        (points(XY), {}, {"BY": ["season"]}, "needs the time"),
    ],
)
def test_bad_input_gets_a_message_and_no_file(tmp_path, wkts, options, parameters, message):
    with pytest.raises(QgsProcessingException, match=message) as caught:
        run("locoh", INPUT=layer_of(wkts, **options), OUTPUT=tmp_path / "ranges.gpkg", **parameters)
    assert "Traceback" not in str(caught.value)
    assert not list(tmp_path.iterdir())


def test_rows_that_movebank_hides_are_left_out():
    fields = {"event_id": ("integer", list(range(201))), "visible": ("boolean", [True] * 200 + [False])}
    layer = layer_of(points(np.vstack([XY, XY[:1] + 50_000])), **fields)
    assert hull(layer, log := Log())["area_km2"] == pytest.approx(HULL)
    assert "1 flagged" in str(log)


TWO = ("string", ["a", "b"] * 100)


@pytest.mark.parametrize(
    ("fields", "found"),
    [
        ({"id": TWO, "animal_id": ("string", ["c"] * 200)}, "id"),
        ({"id": ("integer", range(200)), "Animal": TWO}, "Animal"),
        ({"id": ("integer", [0] * 200), "CatID": TWO}, "CatID"),
        ({"collar": ("integer", [1] * 50 + [2] * 150), "individual-local-identifier": TWO}, "individual-"),
    ],
)
def test_animals_are_not_pooled_unless_asked(fields, found):
    layer, log = layer_of(points(XY), **fields), Log()
    assert {row["id"] for row in rows(run("mcp", log, INPUT=layer)["OUTPUT"])} == {"a", "b"}
    assert f"animal from '{found}" in str(log)
    assert hull(layer, POOL=True)["n_fixes"] == 200


def test_two_fields_that_could_name_the_animal():
    layer = layer_of(points(XY), animal_id=TWO, bird_id=("string", ["c"] * 100 + ["d"] * 100))
    with pytest.raises(QgsProcessingException, match=r"(?s)\(ID_FIELD\) = 'animal_id'.*'bird_id'"):
        hull(layer)


@pytest.mark.parametrize(
    "fields",
    [
        {"Timestamp": ("datetime", [QDateTime(2024, 3, 20, 11, 0), QDateTime(2024, 3, 20, 23, 0)])},
        {"date": ("date", [QDate(2024, 3, 20)] * 2), "time": ("time", [QTime(11, 0), QTime(23, 0)])},
        {"GMT Date": ("string", ["20/03/2024"] * 2), "GMT Time": ("string", ["11:00", "23:00"])},
    ],
)
def test_the_time_is_found(fields):
    layer = layer_of(points(XY), **{name: (kind, pair * 100) for name, (kind, pair) in fields.items()})
    found = rows(run("mcp", INPUT=layer, ONE_ANIMAL=True, BY=["daynight"], LEVELS="95")["OUTPUT"])
    assert {row["period"]: row["n_fixes"] for row in found} == {"day": 100, "night": 100}


def test_clock_times_that_qgis_drops_from_a_text_layer_are_recovered(tmp_path, monkeypatch):
    """02:30 on 27 March 2005 does not exist in Rome, so QGIS takes the column for dates."""
    lines = [
        f"2005-03-{26 + n // 100} {n % 100 // 5:02}:{30 + n % 5}:00.000,{x},{y}"
        for n, (x, y) in enumerate(XY)
    ]
    (path := tmp_path / "fixes.csv").write_text("\n".join(["timestamp,x,y", *lines]))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Europe/Rome")
        time.tzset()
        layer = QgsVectorLayer(f"{path.as_uri()}?xField=x&yField=y&crs=EPSG:32633", "text", "delimitedtext")
        row = hull(layer)
    time.tzset()
    assert layer.fields().field("timestamp").typeName() == "date"
    assert (row["start"], row["end"]) == ("2005-03-26T00:30:00Z", "2005-03-27T19:34:00Z")


def test_cleaning_a_layer_marks_suspects_and_keeps_its_fields():
    xy = XY.copy()
    xy[50] += 400_000
    days = [QDateTime(2024, 1, 1, 12, 0).addDays(day) for day in range(200)]
    layer = layer_of(
        points(xy), ID=("integer", range(200)), Time=("datetime", days), collar=("string", ["a"] * 200)
    )
    results = run(
        "cleanfixes", INPUT=layer, START=QDate(2024, 1, 11), END="2024-06-30 06:00", LEFT_OUT="memory:"
    )
    kept = rows(results["OUTPUT"])
    assert [row["ID_"] for row in kept] == list(range(10, 181))
    assert {row["ID_"]: row["suspect"] for row in kept if row["suspect"]} == {50: "far"}
    assert {row["reason"] for row in rows(results["LEFT_OUT"])} == {"outside dates"}


def test_tracks_join_each_animals_fixes_in_the_order_of_time():
    hours = [QDateTime(2024, 1, 1, hour, 0) for hour in (2, 0, 1, 0, 3)]
    xy = np.array([(-179.99, 1), (179.98, 1), (179.99, 1), (170, 1), (170, 1.01)])
    layer = layer_of(points(xy), crs="EPSG:4326", id=("string", list("aaabb")), time=("datetime", hours))
    steps = rows(run("tracks", INPUT=layer)["OUTPUT"])
    assert [row["id"] for row in steps] == list("aab")
    assert [row["speed_kmh"] for row in steps] == pytest.approx([1.112, 2.224, 0.371], rel=0.01)
    assert max(row["geometry"].length() for row in steps) < 0.03
