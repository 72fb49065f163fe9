"""Periods, coverage, diagnostics, overlap and habitat, on cases whose answers are known."""

import numpy as np
import pytest
from helpers import METHODS, Log, areas, cloud, layer_of, points, rows, run, tracked
from osgeo import gdal
from qgis.core import QgsPalettedRasterRenderer, QgsProcessingException, QgsRasterLayer
from qgis.PyQt.QtGui import QColor

gdal.UseExceptions()
TEMPORARY = "TEMPORARY_OUTPUT"
FIELDS = {"ID_FIELD": "id", "TIME_FIELD": "time"}


def test_own_seasons_name_rows_and_rasters(tmp_path):
    given = {"SEASONS": "wet=Nov..Apr; dry=May..Sep; rut=1 Oct..10 Oct", "MIN_DAYS": 20, "DENSITY": tmp_path}
    found = run("mcp", log := Log(), INPUT=tracked(a=cloud(366)), **FIELDS, **given)["OUTPUT"]
    assert {row["period"]: row["n_fixes"] for row in rows(found)} == {"wet": 182, "dry": 153}
    assert {path.name for path in tmp_path.glob("*.tif")} == {"a_wet.tif", "a_dry.tif"}
    assert "Skipped a rut" in str(log)
    assert "21 no period" in str(log)


def test_split_by_a_field():
    layer = layer_of(points(cloud()), stage=("string", ["nest"] * 50 + ["free"] * 149 + [None]))
    found = rows(run("mcp", INPUT=layer, BY_FIELDS=["stage"])["OUTPUT"])
    assert {row["period"]: row["n_fixes"] for row in found} == {"free": 149, "nest": 50}


@pytest.mark.parametrize("method", METHODS)
def test_heldout_coverage_and_intervals(method):
    given = {"INPUT": tracked(a=cloud(300)), "LEVELS": "95", "VALIDATE": True, "INTERVALS": True}
    (row,) = rows(run(method, **given, **FIELDS)["OUTPUT"])
    assert 75 < row["heldout"] <= 100
    assert row["low_km2"] < np.pi * 5.99 * 0.5**2 < 1.3 * row["high_km2"]  # a Gaussian's 95 percent


@pytest.mark.parametrize("method", METHODS)
def test_a_predictive_range_holds_future_fixes_and_keeps_to_its_support(method):
    west = layer_of(["POLYGON ((0 0, 500000 0, 500000 9000000, 0 9000000, 0 0))"], "Polygon")
    xy = cloud(2000)
    xy = xy[xy[:, 0] < 500_000]
    given = {"INPUT": tracked(a=xy[:300]), "LEVELS": "95", "PREDICTIVE": True, "SUPPORT": west}
    (row,) = rows(run(method, **given, **FIELDS)["OUTPUT"])
    assert row["range"] == "predictive"
    assert row["geometry"].boundingBox().xMaximum() <= 500_000
    assert np.mean([row["geometry"].contains(x, y) for x, y in xy[300:]]) == pytest.approx(0.95, abs=0.04)


def test_the_table_of_how_a_parameter_was_chosen():
    results = run("histogram", INPUT=layer_of(points(cloud(500))), SELECTION=TEMPORARY)
    (chosen,) = {row["candidate"] for row in rows(results["SELECTION"]) if row["chosen"]}
    assert f'"resolution": {chosen:g}' in rows(results["OUTPUT"])[0]["params"]
    assert not rows(run("locoh", INPUT=layer_of(points(cloud())), K=9, SELECTION=TEMPORARY)["SELECTION"])


def test_a_migrant_is_told_from_a_resident():
    layer = tracked(home=cloud(300), away=np.vstack([cloud(150), cloud(150, seed=1) + 80_000]))
    outputs = {"VARIOGRAM": TEMPORARY, "AREA_CURVE": TEMPORARY}
    results = run("diagnostics", log := Log(), INPUT=layer, METHOD="mcp", **FIELDS, **outputs)
    verdicts = {row["id"]: row["verdict"] for row in rows(results["OUTPUT"])}
    assert verdicts == {"home": "resident", "away": "migrating or dispersing"}
    assert "away: " in str(log)
    lags = [row["semivar_km2"] for row in rows(results["VARIOGRAM"]) if row["id"] == "home"]
    assert np.median(lags) == pytest.approx(0.5**2, rel=0.2)
    last = [row for row in rows(results["AREA_CURVE"]) if (row["id"], row["level"]) == ("home", 95)][-1]
    assert last["area_km2"] == pytest.approx(areas(run("mcp", INPUT=layer, **FIELDS)["OUTPUT"])["home", 95])
    assert rows(run("diagnostics", INPUT=layer_of(points(cloud())))["OUTPUT"])[0]["verdict"] == "unknown"


@pytest.mark.parametrize("method", METHODS)
def test_overlap_is_whole_for_twins_and_none_for_strangers(method):
    layer = tracked(a=cloud(), twin=cloud(), far=cloud() + 50_000)
    results = run("overlap", INPUT=layer, METHOD=method, LEVELS="95", SHARED=TEMPORARY, **FIELDS)
    pairs = {(row["id"], row["other_id"]): row for row in rows(results["OUTPUT"])}
    assert len(pairs) == 6
    for index in ("hr", "vi", "ba"):
        assert (pairs["a", "twin"][index], pairs["a", "far"][index]) == pytest.approx((1, 0), abs=0.01)
    (shared,) = rows(results["SHARED"])
    assert shared["geometry"].area() / 1e6 == pytest.approx(pairs["a", "twin"]["shared_km2"])


def test_visits_to_two_places():
    """Twenty days at one place, then twenty at the other, three times over."""
    away = np.tile(np.repeat([0, 20_000], 20), 3)[:, None]
    layer = tracked(a=cloud(120) + away)
    found = rows(run("visits", INPUT=layer, RADIUS=5000, VISIT_GAP=72, **FIELDS)["OUTPUT"])
    assert {(row["visits"], row["mean_fixes"]) for row in found} == {(3, 20)}
    assert [row["geometry"].asWkt() for row in found] == [row["geometry"].asWkt() for row in rows(layer)]


def mirrored():
    """Fixes that lie alike on both sides of 15 degrees east, where the easting is 500,000."""
    return layer_of(points(np.vstack([cloud(), [1_000_000, 0] + cloud() * [-1, 1]])))


def shares(**given):
    found = rows(run("habitat", INPUT=mirrored(), METHOD="kde", PARAMS="bandwidth=200", **given)["OUTPUT"])
    return {row["class"]: (round(row["area_pct"]), round(row["use_pct"])) for row in found}


def test_habitat_from_a_raster_in_another_crs_with_its_labels(tmp_path):
    with gdal.GetDriverByName("GTiff").Create(str(tmp_path / "cover.tif"), 2000, 2000, 1) as file:
        file.SetGeoTransform((14, 0.001, 0, 46, 0, -0.001))
        file.SetProjection("EPSG:4326")
        file.WriteArray(np.tile(np.repeat(np.uint8([3, 9]), 1000), (2000, 1)))
        file.GetRasterBand(1).SetNoDataValue(9)
    assert shares(HABITAT_RASTER=tmp_path / "cover.tif") == {"3": (50, 50), "no data": (50, 50)}
    layer = QgsRasterLayer(str(tmp_path / "cover.tif"))
    classes = [QgsPalettedRasterRenderer.Class(3, QColor("green"), "forest")]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))
    assert shares(HABITAT_RASTER=layer)["forest"] == (50, 50)


def test_habitat_from_polygons_in_another_crs():
    boxes = [f"POLYGON (({x} 44, {x + 1} 44, {x + 1} 46, {x} 46, {x} 44))" for x in (14, 15)]
    layer = layer_of(boxes, "Polygon", "EPSG:4326", cover=("string", ["forest", "marsh"]))
    assert shares(HABITAT_POLYGONS=layer, HABITAT_FIELD="cover") == {"forest": (50, 50), "marsh": (50, 50)}
    with pytest.raises(QgsProcessingException, match="raster or as polygons"):
        shares()


def test_the_report_holds_the_study_and_names_stay_text(tmp_path):
    layer = tracked(**{"<b>=1+1": cloud(), "Birk": cloud(seed=1) + 300})
    wood = layer_of(
        ["POLYGON ((14 44, 16 44, 16 46, 14 46, 14 44))"], "Polygon", "EPSG:4326", cover=("string", ["beech"])
    )
    given = {
        "HABITAT_POLYGONS": wood,
        "HABITAT_FIELD": "cover",
        "METHOD": "locoh",
        "PARAMS": "k=17",
        "VALIDATE": True,
    }
    run("report", INPUT=layer, OUTPUT=tmp_path / "report.html", **given)
    (path,) = tmp_path.iterdir()
    page = path.read_text(encoding="utf-8")
    assert "<b>=1+1" not in page
    for words in ("&lt;b&gt;=1+1", "beech", "Getz", "Overlap", "resident"):
        assert words in page


def two_sexes():
    """Two females side by side, and far from them two males with four times their area."""
    tracks = {
        name: cloud(200) * (1 + (name[0] == "M")) + [at * 500, 0]
        for at, name in enumerate(["F1", "F2", "M1", "M2"])
    }
    names = np.repeat(list(tracks), 200).tolist()
    xy = np.vstack(list(tracks.values()))
    xy[400:] -= cloud(200).mean(axis=0) - [50_000, 0]
    return layer_of(points(xy), id=("string", names), sex=("string", [name[0] for name in names]))


def test_two_classes_are_compared_in_one_run(tmp_path):
    found = run(
        "compare", INPUT=two_sexes(), METHOD="mcp", COMPARE_FIELD="sex", FIGURE=tmp_path / "forest.png"
    )
    assert [row["ratio"] for row in rows(found["OUTPUT"])] == pytest.approx([1, 1, 4, 4], rel=0.01)
    assert (tmp_path / "forest.png").read_bytes().startswith(b"\x89PNG")


def test_a_population_gives_ranges_corridors_and_counts_in_one_run(tmp_path):
    outputs = {"CORRIDORS": TEMPORARY, "REPRESENTATION": TEMPORARY, "COUNT": tmp_path}
    found = run("population", INPUT=two_sexes(), METHOD="kde", POPULATION="sex", **outputs)
    assert {(row["id"], row["n_animals"]) for row in rows(found["OUTPUT"])} == {("F", 2), ("M", 2)}
    assert [row["at_least"] for row in rows(found["CORRIDORS"])] == [1, 1]
    assert all(0 < row["inside_pct"] < row["level"] for row in rows(found["REPRESENTATION"]))
    assert gdal.Open(str(tmp_path / "F.tif")).ReadAsArray().max() == 2
    run(
        "report", INPUT=two_sexes(), METHOD="mcp", POPULATION="sex", COMPARE="sex", OUTPUT=tmp_path / "r.html"
    )
    assert (tmp_path / "r.html").read_text("utf-8").count("<img") == 4


def test_akde_gives_intervals_and_allows_for_error():
    layer = tracked(a=cloud(200))
    plain, modelled = (
        rows(run("akde", INPUT=layer, LEVELS="95", **FIELDS, **more)["OUTPUT"])[0]
        for more in ({"WEIGHTS": "optimal"}, {"ERROR": str(cloud(200).std(axis=0).min() / 2)})
    )
    assert (plain["range"], plain["weights"]) == ("predictive", "optimal")
    assert plain["low_km2"] < plain["area_km2"] < plain["high_km2"]
    assert modelled["area_km2"] < 0.95 * plain["area_km2"]


def test_area_is_regressed_on_a_field():
    found = rows(run("regress", INPUT=two_sexes(), METHOD="mcp", LEVELS="95", REGRESS="sex")["OUTPUT"])
    assert (found[1]["term"], found[1]["estimate"]) == ("sex: M", pytest.approx(np.log(4), abs=0.01))
