"""A study is run again from its settings, by the command and in Python."""

import shutil

import geopandas
import pandas as pd
import pytest

import levelset_geo as lg

QUICK = ("-m", "mcp", "--rasters", "none")
pytestmark = pytest.mark.filterwarnings("ignore::levelset_geo.ReadingWarning")


def summary(folder):
    return pd.read_csv(folder / "summary.csv")


@pytest.fixture(scope="module")
def animals():
    return pd.DataFrame({"id": ["Alva", "birk", "Zed"], "sex": ["F", "f", "F"], "mass": [21.5, None, 3]})


def test_a_moved_project_gives_the_same_numbers_by_both_ways_in(run, collars, animals, tmp_path):
    (old := tmp_path / "old").mkdir()
    animals.to_csv(old / "animals.csv", index=False)
    (old / "out.csv").write_text("id,start,end,reason\nAlva,,,held\nNobody,,,gone\n")
    options = ("--exclusions", old / "out.csv", "--animals", old / "animals.csv", "--thin", "2d", "--overlap")
    code, _, errors = run("estimate", collars, "-o", old / "a", *QUICK, "--levels", 80, *options)
    assert code == 0 and "Nobody" in errors and "Zed" in errors
    new = shutil.move(old, tmp_path / "new")
    assert run("estimate", collars, "--settings", new / "a/settings.toml", "-o", new / "b")[0] == 0
    lg.home_range(lg.read_fixes(collars, settings=new / "a"), settings=new / "a").save(new / "c")
    for folder in (new / "b", new / "c"):
        pd.testing.assert_frame_equal(summary(folder), summary(new / "a"))
        assert (folder / "overlap.csv").exists() and not (folder / "density").exists()
        assert 'exclusions = "../out.csv"' in (folder / "settings.toml").read_text()
    assert "Alva" not in set(summary(new / "a")["id"])
    assert "excluded" in run("inspect", collars, "--settings", new / "a")[1]

    beside = ("--levels", 50, 95, "--unset", "exclusions", "--unset", "overlap")  # defaults win too
    assert run("estimate", collars, "--settings", new / "a", "-o", new / "d", *beside)[0] == 0
    ranges = lg.home_range(collars, (50, 95), settings=new / "a", exclusions=None)
    assert ranges.summary["area_km2"].tolist() == pytest.approx(summary(new / "d")["area_km2"].tolist())
    assert "Alva" in ranges and not (new / "d/overlap.csv").exists()


def test_overwrite_never_replaces_edited_settings(run, collars, tmp_path):
    file, again = tmp_path / "settings.toml", ("estimate", collars, "-o", tmp_path, "--overwrite")
    run(*again, *QUICK)
    assert run(*again, "--settings", file, "--levels", 70)[0] == 0
    assert "levels = [70]" in file.read_text() and not list(tmp_path.glob("settings-*"))

    file.write_text(edited := file.read_text().replace("[70]", "[60]  # as the agency asks"))
    code, _, errors = run(*again, "--settings", file)
    assert code == 0 and "did not use" not in errors and set(summary(tmp_path)["level"]) == {60}
    code, _, errors = run(*again, *QUICK)
    assert code == 0 and "did not use" in errors and file.read_text() == edited
    (last,) = tmp_path.glob("settings-*")
    assert "levels = [50, 95]" in last.read_text()


def test_tables_in_memory_are_kept_and_a_central_place_stays_out_of_the_report(collars, animals, tmp_path):
    fixes = lg.read_fixes(collars, drop_days=30).query("id == 'Alva'")
    place = [round(float(each), 6) for each in fixes.geometry.iloc[0].coords[0]]
    options = {"method": "kde", "central_place": place, "place_radius": 50, "animals": animals}
    first = lg.home_range(fixes, support=fixes.union_all().convex_hull.buffer(1e-4), **options)
    first.save(tmp_path, rasters=[], report=True)
    report, saved = ((tmp_path / name).read_text("utf-8") for name in ("report.html", "settings.toml"))
    assert all(str(each) in saved and str(each)[:-2] not in report for each in place)
    assert 'id="animals"' in report and "21.5" in report

    second = lg.home_range(collars, settings=tmp_path)
    assert second["Alva"].summary["area_km2"].tolist() == pytest.approx(first.summary["area_km2"].tolist())
    second.save(tmp_path, report=False, overwrite=True)
    assert sorted(path.name for path in (tmp_path / "inputs").iterdir()) == ["animals.csv", "support.gpkg"]


def test_the_columns_of_animals_reach_the_layer_and_the_classes(collars, animals, tmp_path):
    ranges = lg.home_range(collars, 95, method="mcp", animals=animals)
    ranges.to_file(tmp_path / "ranges.gpkg")
    layer = geopandas.read_file(tmp_path / "ranges.gpkg", layer="ranges").set_index("id")
    assert layer["sex"].dropna().to_dict() == {"Alva": "F", "Birk": "F"}
    assert layer["mass"].dropna().to_dict() == {"Alva": 21.5}
    assert any("match no usable fix: Zed." in note for note in ranges.notes)
    assert list(ranges.population("sex")) == ["F"]


def test_classes_in_the_fixes_ignore_letter_case(collars):
    fixes = lg.read_fixes(collars)
    fixes["sex"] = fixes["id"].map(dict(zip(fixes["id"].unique(), "FfMm", strict=True)))
    assert list(lg.home_range(fixes, 95, method="mcp").population("sex")) == ["F", "M"]
