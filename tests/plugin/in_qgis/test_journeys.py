import pytest
from helpers import in_library, layer_of, opened, rows, run


def example(study, animal):
    loaded = run("examplestudy", EXAMPLE=study, LAND="TEMPORARY_OUTPUT")
    loaded["OUTPUT"].setSubsetString(f"id = '{animal}'")
    return loaded


def test_an_example_keeps_its_own_columns():
    assert "sex" in run("examplestudy", EXAMPLE="sexes")["OUTPUT"].fields().names()


def test_a_colonys_areas_at_sea_take_one_run():
    colony = example("colony", "B7")
    options = {"CENTRAL_PLACE": "auto", "EXCLUDE": colony["LAND"]}
    found = run("homerange", INPUT=colony["OUTPUT"], TRIPS_TABLE="TEMPORARY_OUTPUT", **options)
    expected = in_library(
        "from levelset_geo.datasets import colony\n"
        "bird = lg.example_fixes(study='colony').query('id == \"B7\"')\n"
        "ranges = lg.home_range(bird, central_place='auto', exclude=colony.land())\n"
        "result = [ranges.isopleths['area_km2'].tolist(), ranges.trips()['max_km'].tolist()]\n"
        "result.append(ranges.population().summary['area_km2'].tolist())"
    )
    assert sorted(row["area_km2"] for row in rows(found["OUTPUT"])) == pytest.approx(expected[0], rel=1e-3)
    assert [row["max_km"] for row in rows(found["TRIPS_TABLE"])] == pytest.approx(expected[1], rel=1e-4)
    assert len(rows(run("trips", INPUT=colony["OUTPUT"])["OUTPUT"])) == 7
    whole = run(
        "population", INPUT=colony["OUTPUT"], POPULATION="all", CORRIDORS="TEMPORARY_OUTPUT", **options
    )
    assert sorted(row["area_km2"] for row in rows(whole["OUTPUT"])) == pytest.approx(expected[2], rel=0.01)
    assert not {"range_", "in_metres"} & set(whole["CORRIDORS"].fields().names())


def test_the_land_may_be_half_the_world_in_another_crs():
    east = layer_of(["POLYGON ((-10.2 -80, 170 -80, 170 80, -10.2 80, -10.2 -80))"], "Polygon", "EPSG:4326")
    bird = example("colony", "B7")["OUTPUT"]
    widest, _ = rows(run("kde", INPUT=bird, EXCLUDE=east, PLACE_RADIUS=300)["OUTPUT"])
    assert 425_000 < widest["geometry"].boundingBox().xMaximum() < 427_000


def test_phases_go_out_as_a_table_come_back_and_are_saved(tmp_path):
    deer, path = example("herd", "D01")["OUTPUT"], tmp_path / "phases.csv"
    first = run("mcp", INPUT=deer, BY=["phase"], PHASES_TABLE=path)
    assert {row["method"] for row in rows(first["OUTPUT"])} == {"mcp", "bridge"}
    lines = path.read_text("utf-8").splitlines()
    path.write_text("\n".join(line for line in lines if "stopover" not in line), "utf-8")
    run("savestudy", INPUT=deer, METHOD="mcp", PHASES=path, OUTPUT=tmp_path / "study.gpkg", OPEN=False)
    path.unlink()
    saved = rows(opened(f"{tmp_path / 'study.gpkg'}|layername=phases"))
    assert [row["kind"] for row in saved] == ["stay", "journey", "stay", "journey", "stay"]
    again = rows(run("phases", STUDY=tmp_path / "study.gpkg")["OUTPUT"])
    assert [row["end"] for row in again] == [row["end"] for row in saved]


def test_strategies_and_sites_are_tools(tmp_path):
    herd = example("herd", "D01")["OUTPUT"]
    assert {row["strategy"] for row in rows(run("strategies", INPUT=herd, METHOD="mcp")["OUTPUT"])} == {
        "migrant"
    }
    colony = run("examplestudy", EXAMPLE="colony")["OUTPUT"]
    found = run(
        "sites", INPUT=colony, METHOD="kde", MIN_TRIP="1h", COLONY_SIZE=500, FIGURE=str(tmp_path / "a.png")
    )
    (site,) = rows(found["OUTPUT"])
    assert 0 < site["birds_min"] <= site["birds_max"] <= 500 and (tmp_path / "a.png").exists()
