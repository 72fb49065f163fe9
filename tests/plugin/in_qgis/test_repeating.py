"""A study that is repeated: later fixes, exclusions, settings.toml, and what 0.2.0 stored."""

import json
import shutil

import numpy as np
import pytest
from helpers import STORED, Log, areas, cloud, in_library, layer_of, opened, rows, run, tracked
from qgis.core import QgsProcessingException, QgsProcessingModelAlgorithm, QgsProject

WEST = "POLYGON ((0 0, 502000 0, 502000 9000000, 0 9000000, 0 0))"
TUNED = {"METHOD": "kde", "PARAMS": "bandwidth=200", "LEVELS": "60, 90"}


def download(path, days, collars=("c1", "c2")):
    """The same fixes for the same collar and day, whichever file they are in."""
    lines = [
        f"{collar},{np.datetime64('2024-01-01T12:00') + np.timedelta64(day, 'D')},{x:.1f},{y:.1f}"
        for collar in collars
        for day, (x, y) in enumerate(cloud(100, seed=int(collar[1:])).tolist())
        if day in days
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(["collar,timestamp,x,y", *lines]))
    return str(path)


def imported(path, days, **more):
    given = {"INPUT": [download(path, days)], "CRS": "EPSG:32633", "OUTPUT": path.with_suffix(".gpkg")}
    return QgsProject.instance().addMapLayer(opened(run("importfixes", **given, **more)["OUTPUT"]))


def exclude(layer, animal, places, reason):
    """As the panel does."""
    from levelset_home_range.layers.memory import keep_review
    from levelset_home_range.layers.reading import read_points
    from levelset_home_range.layers.recipe import Struck
    from levelset_home_range.layers.saved_study import fixes_in, source_of
    from qgis.core import QgsProcessingContext

    fixes = fixes_in(*read_points(source_of(layer, QgsProcessingContext())))
    keep_review(layer, None, [Struck.of(fixes, np.flatnonzero(fixes.ids == animal)[places], reason)])


def counts(output):
    return {row["id"]: row["n_fixes"] for row in rows(output)}


@pytest.fixture
def study(tmp_path):
    """Of 60 days, less 2 after capture and 3 of Ada's that are excluded. Its folder has been moved."""
    (work := tmp_path / "work").mkdir()
    (work / "collars.csv").write_text(
        "collar,animal,start\nc1,Ada,2024-01-01\nc2,Bo,2024-01-01\nc3,Cy,2024-01-01"
    )
    (work / "animals.csv").write_text("id,sex\nAda,F\nBo,M")
    fixes = imported(work / "first.csv", range(60), DEPLOYMENTS=work / "collars.csv", DROP_DAYS=2)
    exclude(fixes, "Ada", [10, 11, 30], "In the trap")
    more = {"SUPPORT": layer_of([WEST], "Polygon"), "ANIMALS": work / "animals.csv"}
    run("savestudy", INPUT=fixes, **TUNED, **more, OUTPUT=work / "deer.gpkg")
    QgsProject.instance().clear()
    return work.rename(tmp_path / "moved") / "deer.gpkg"


@pytest.mark.parametrize("days", [range(60, 90), range(90)], ids=["the month alone", "all again"])
def test_an_update_gives_the_numbers_of_the_command_on_all_the_files(study, tmp_path, days):
    later = download(tmp_path / "later.csv", days, ("c1", "c2", "c3"))
    study.with_name("animals.csv").write_text("id,sex\nAda,F\nBo,M\nCy,f")
    summary = run("updatestudy", STUDY=study, FILES=[later], OUTPUT=None)["SUMMARY"]
    assert "New animals: Cy." in summary and "Bo 90%: from" in summary and "+30 fixes" in summary
    files, settings = [str(study.with_name("first.csv")), later], str(study.with_name("deer.settings.toml"))
    expected = in_library(
        f"fixes = lg.read_fixes({files!r}, settings={settings!r})\n"
        f"table = lg.home_range(fixes, settings={settings!r}).isopleths\n"
        "result = table[['id', 'level', 'area_km2', 'n_fixes']].values.tolist()"
    )
    assert areas(study) == pytest.approx({(id, level): area for id, level, area, _ in expected}, rel=1e-4)
    assert counts(study) == {id: count for id, *_, count in expected}
    assert {(row["id"], row["sex"]) for row in rows(study)} == {("Ada", "F"), ("Bo", "M"), ("Cy", "F")}
    assert [row["reason"] for row in rows(f"{study}|layername=exclusions")] == ["In the trap"] * 2
    change = next(row for row in rows(f"{study}|layername=changes") if row["id"] == "Ada")
    assert (change["was_fixes"], change["n_fixes"]) == (55, 85)
    assert "no new fixes" in run("updatestudy", STUDY=study, FILES=[later], OUTPUT=None)["SUMMARY"]


def test_a_layer_updates_it_and_the_first_days_are_dropped_only_once(tmp_path):
    first = imported(tmp_path / "first.csv", range(60), DROP_DAYS=2)
    study = run("savestudy", INPUT=first, METHOD="mcp", load=True, OUTPUT=tmp_path / "deer.gpkg")["OUTPUT"]
    (ranges,) = QgsProject.instance().mapLayersByName("Ranges")
    run(
        "updatestudy",
        load=True,
        STUDY=study,
        LAYER=imported(tmp_path / "next.csv", range(60, 90)),
        OUTPUT=None,
    )
    assert QgsProject.instance().mapLayersByName("Ranges") == [ranges]
    assert counts(ranges) == {"c1": 88, "c2": 88}


def test_fixes_under_their_collars_names_are_refused_and_change_nothing(study, tmp_path):
    before, later = study.read_bytes(), download(tmp_path / "later.csv", range(60, 90))
    study.with_name("collars.csv").unlink()
    with pytest.raises(QgsProcessingException, match=r"collars\.csv"):
        run("updatestudy", STUDY=study, FILES=[later], OUTPUT=None)
    assert study.read_bytes() == before
    plain = run("savestudy", INPUT=layer_of_study(study), METHOD="mcp", OUTPUT=tmp_path / "plain.gpkg")
    with pytest.raises(QgsProcessingException, match="c1, which in the study is a collar of Ada"):
        run("updatestudy", STUDY=plain["OUTPUT"], FILES=[later], CRS="EPSG:32633", OUTPUT=None)


def layer_of_study(study):
    """Its fixes, with no record of how they were imported."""
    from qgis.core import QgsFeatureRequest

    return opened(f"{study}|layername=fixes").materialize(QgsFeatureRequest())


def test_exclusions_outlast_a_new_import_and_those_that_match_nothing_are_named(tmp_path):
    exclude(imported(tmp_path / "first.csv", range(60)), "c1", [3, 50], "Cold start")
    again = run("mcp", log := Log(), INPUT=imported(tmp_path / "second.csv", range(10, 90)))["OUTPUT"]
    assert counts(again) == {"c1": 79, "c2": 80}
    assert "c1 at 2024-01-04 12:00:00 UTC (Cold start)" in str(log)
    run("mcp", log := Log(), INPUT=tracked(other=cloud(20)))
    assert "Cold start" not in str(log)


def test_a_settings_file_repeats_a_run_and_what_is_given_wins(tmp_path):
    fixes, support = tracked(a=cloud(60)), layer_of([WEST], "Polygon")
    first = run("kde", INPUT=fixes, BANDWIDTH=200, LEVELS="70", SUPPORT=support, OUTPUT=tmp_path / "a.gpkg")
    given = {"INPUT": fixes, "SETTINGS": (settings := tmp_path / "a.settings.toml")}
    assert areas(run("homerange", **given)["OUTPUT"]) == pytest.approx(areas(first["OUTPUT"]))
    assert {row["level"] for row in rows(run("kde", **given, LEVELS="50, 95")["OUTPUT"])} == {50, 95}
    settings.write_text(edited := settings.read_text().replace("[70]", "[80]"))
    run("kde", log := Log(), **given, OUTPUT=tmp_path / "a.gpkg")
    assert set(areas(tmp_path / "a.gpkg")) == {("a", 80)}
    assert (tmp_path / "a.settings (yours, 1).toml").read_text() == edited and "You have edited" in str(log)
    run("kde", **given, OUTPUT=tmp_path / "a.gpkg")
    assert len(list(tmp_path.glob("*yours*"))) == 1


def test_the_analyses_and_output_of_a_settings_file_are_said_to_have_no_effect(tmp_path):
    given = {"INPUT": tracked(a=cloud(60)), "SETTINGS": (settings := tmp_path / "settings.toml")}
    settings.write_text("version = 1\n[analyses]\noverlap = true\n[output]\nreport = true\nfixes = true\n")
    run("mcp", log := Log(), **given)
    assert "had no effect: overlap, report." in str(log)
    settings.write_text("version = 1\n[output]\nfixes = true\n")
    run("mcp", log := Log(), **given)
    assert "no effect" not in str(log)


def test_edits_to_the_files_beside_a_study_count(study, tmp_path):
    settings, table = study.with_name("deer.settings.toml"), study.with_name("deer.exclusions.csv")
    settings.write_text(settings.read_text().replace("[60, 90]", "[75]"))
    table.write_text("\n".join([*table.read_text().splitlines()[:2], "Bo,2024-03-01,,Collar dropped"]))
    run("updatestudy", STUDY=study, FILES=[download(tmp_path / "later.csv", range(60, 90))], OUTPUT=None)
    assert {(row["id"], row["level"], row["n_fixes"]) for row in rows(study)} == {
        ("Ada", 75, 86),
        ("Bo", 75, 58),
    }
    assert "Collar dropped" in table.read_text() and "[75]" in settings.read_text()


def test_the_review_of_a_study_with_edited_settings_moves_with_its_folder(study):
    from levelset_home_range.layers.memory import keep_review
    from levelset_home_range.layers.saved_study import SavedStudy

    settings, project = study.with_name("deer.settings.toml"), QgsProject.instance()
    settings.write_text(settings.read_text().replace("[60, 90]", "[75]"))
    fixes = project.addMapLayer(opened(f"{study}|layername=fixes"))
    keep_review(fixes, SavedStudy.open(study), [])  # Ada's three fixes are restored
    assert project.write(str(study.with_suffix(".qgs")))
    project.clear()
    study = study.parent.rename(study.parent.with_name("shared")) / study.name
    assert project.read(str(study.with_suffix(".qgs")))
    again = run("savestudy", STUDY=study, OUTPUT=study.with_name("again.gpkg"))["OUTPUT"]
    assert counts(again) == {"Ada": 58, "Bo": 58}


def test_a_study_is_not_saved_over_with_part_of_its_fixes(study):
    (fixes := opened(f"{study}|layername=fixes")).setSubsetString("id = 'Bo'")
    with pytest.raises(QgsProcessingException, match="the rest would be lost"):
        run("savestudy", INPUT=fixes, OUTPUT=study)


def test_an_analysis_starts_from_a_result_with_its_settings():
    fixes = QgsProject.instance().addMapLayer(tracked(a=cloud(60), b=cloud(60, seed=1)))
    ranges = run("kde", INPUT=fixes, BANDWIDTH=200, LEVELS="60, 90")["OUTPUT"]
    shared = [
        [row["shared_km2"] for row in rows(run("overlap", **given)["OUTPUT"])]
        for given in ({"SOURCE": ranges}, {"INPUT": fixes, **TUNED})
    ]
    assert shared[0] == shared[1]
    QgsProject.instance().removeMapLayer(fixes)
    with pytest.raises(QgsProcessingException, match="no longer in the project"):
        run("overlap", SOURCE=ranges)


def test_a_setting_that_is_given_at_its_default_replaces_the_studys(study):
    assert {row["level"] for row in rows(run("overlap", STUDY=study, LEVELS="50, 95")["OUTPUT"])} == {50, 95}
    assert {row["level"] for row in rows(run("overlap", SOURCE=study)["OUTPUT"])} == {60, 90}


def test_two_methods_differ_in_name_and_look():
    fixes = tracked(a=cloud(60))
    for method in ("kde", "mcp"):
        run(method, load=True, INPUT=fixes)
    legends = {
        layer.name(): layer.renderer().legendSymbolItems()[0].label()
        for layer in QgsProject.instance().mapLayers().values()
    }
    assert legends == {"Home ranges (kde)": "a", "Home ranges (mcp)": "mcp: widest outline"}


def test_a_study_of_0_2_0_opens_whole_with_todays_default_and_takes_new_fixes(tmp_path):
    stored = shutil.copy(STORED / "study-0.2.0.gpkg", tmp_path)
    later = tmp_path / "later.csv"
    later.write_text((STORED / "fixes-0.2.0.csv").read_text() + "a,2024-03-01T12:00,500100,5000100\n")
    run("updatestudy", STUDY=stored, FILES=[str(later)], CRS="EPSG:32633", OUTPUT=None)
    found = {(row["id"], row["level"], row["method"], row["n_fixes"]) for row in rows(stored)}
    assert found == {(id, level, "longrun", n) for id, n in (("a", 58), ("b", 60)) for level in (60, 90)}
    assert len(rows(f"{stored}|layername=exclusions")) == len(rows(f"{stored}|layername=left_out")) == 3


def test_a_model_of_0_2_0_leaves_the_settings_of_visits_to_the_study(tmp_path):
    """This tool has no METHOD and no PARAMS. The model stores the defaults of its other boxes."""
    fixes = tracked(a=cloud(60), brief=cloud(20))
    study = run("savestudy", INPUT=fixes, METHOD="mcp", MIN_FIXES=30, OUTPUT=tmp_path / "a.gpkg")["OUTPUT"]
    names = json.loads((STORED / "tools-0.2.0.json").read_text())["visits"].split()
    stored = dict.fromkeys(set(names) - {"OUTPUT"}) | {"WEIGHTS": "time", "MIN_FIXES": 5, "VISIT_GAP": 48}
    assert {row["id"] for row in rows(run("visits", **stored | {"STUDY": study})["OUTPUT"])} == {"a"}


def test_the_stored_example_of_format_2_opens(tmp_path):
    stored = shutil.copy(STORED / "study-format-2.gpkg", tmp_path)
    again = run("savestudy", STUDY=stored, OUTPUT=tmp_path / "again.gpkg")["OUTPUT"]
    assert areas(again) == pytest.approx(areas(stored), rel=0.02)
    assert counts(again) == {"Ada": 55, "Bo": 58} and {row["sex"] for row in rows(again)} == {"F", "M"}


def test_the_stored_project_with_results_opens_whole(tmp_path):
    """Of 60 days, the import dropped 2 and the review 3 of c1's. The study's levels were edited in its
    settings, and its own review ends c2 after 50 days.
    """
    shutil.unpack_archive(STORED / "project-with-results-2.zip", tmp_path)
    project = QgsProject.instance()
    assert project.read(str(tmp_path / "project.qgs"))
    (fixes,), (ranges,) = map(project.mapLayersByName, ("Imported", "Estimated"))
    assert counts(run("mcp", INPUT=fixes, OUTPUT=tmp_path / "mcp.gpkg")["OUTPUT"]) == {"c1": 55, "c2": 58}
    assert "drop_days = 2" in (tmp_path / "mcp.settings.toml").read_text()
    threshold = rows(ranges)[0]["threshold"]
    outlined = rows(run("levelset", SOURCE=ranges, THRESHOLDS=str(threshold))["OUTPUT"])
    area = next(row["area_km2"] for row in outlined if row["id"] == rows(ranges)[0]["id"])
    assert area == pytest.approx(rows(ranges)[0]["area_km2"], rel=0.02)
    again = rows(run("savestudy", STUDY=tmp_path / "deer.gpkg", OUTPUT=tmp_path / "again.gpkg")["OUTPUT"])
    assert {(row["id"], row["level"], row["n_fixes"]) for row in again} == {("c1", 75, 55), ("c2", 75, 48)}
    run("kde", log := Log(), INPUT=tmp_path / "first.gpkg", OUTPUT=tmp_path / "ranges.gpkg")
    assert "You have edited" not in str(log)


def test_a_model_of_0_2_0_that_took_the_default_still_does_and_lch_is_lch():
    import processing

    fixes, model = tracked(a=cloud(60)), QgsProcessingModelAlgorithm()
    assert model.fromFile(str(STORED / "model-0.2.0.model3"))
    stored = {
        name: each[0].staticValue() for name, each in model.childAlgorithm("sets").parameterSources().items()
    }
    assert stored["METHOD"] == "lch"
    (output,) = (each.name() for each in model.destinationParameterDefinitions())
    result = processing.run(model, {"fixes": fixes, output: "TEMPORARY_OUTPUT"})[output]
    assert rows(result)[0]["method"] == "longrun"
    for today in ({"METHOD": "lch", "THRESHOLDS": "1e-7"}, stored | {"SETTINGS": None}):
        assert rows(run("levelset", **today | {"INPUT": fixes})["OUTPUT"])[0]["method"] == "lch"
