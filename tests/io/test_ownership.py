"""A run replaces or removes only what an earlier run wrote, and never an input."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import geopandas as gpd
import pytest
import shapely

import levelset_geo as lg
from levelset_geo.io.ownership import RECORD, own_files

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def fixes():
    study = lg.example_fixes()
    return study[study["id"] == "Alva"].iloc[::40]


@pytest.fixture(scope="module")
def ranges(fixes):
    return lg.home_range(fixes, method="mcp")


@pytest.fixture(scope="module")
def saved(ranges, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    ranges.save(folder, rasters=("density", "volume"))
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "out")


@pytest.fixture
def old_folder(tmp_path):
    shutil.unpack_archive(STORED / "folder-0.1.0.zip", tmp_path)
    return tmp_path


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def names(paths, folder):
    return {path.relative_to(folder).as_posix() for path in paths}


def test_the_stored_record_opens(tmp_path):
    written = {"summary.csv": "summary", "density/a.tif": "raster", "isopleths.gpkg": "h" * 100 + "polygons"}
    (tmp_path / "density").mkdir()
    for name, text in {**written, "mine.csv": "mine"}.items():
        (tmp_path / name).write_text(text)
    shutil.copy(STORED / "record-1.json", tmp_path / RECORD)
    assert names(own_files(tmp_path), tmp_path) == set(written)


def test_stale_outputs_go_and_the_users_files_stay(ranges, folder):
    theirs = {
        folder / name: b"mine" for name in ("habitat.csv", "report.html", "visits.shp", "density/b.tif")
    }
    for path, content in theirs.items():
        path.write_bytes(content)
    (folder / "volume/Alva.tif.aux.xml").write_text("statistics from a GIS")
    ranges.save(folder, format="shp", overwrite=True)
    assert not (folder / "isopleths.gpkg").exists() and not (folder / "volume").exists()
    assert theirs.items() <= files_in(folder).items()
    assert own_files(folder) == set(files_in(folder)) - {*theirs, folder / RECORD}


@pytest.mark.parametrize("name", ["summary.csv", "isopleths.gpkg", "density/Alva.tif", "report.html"])
def test_a_file_that_the_user_made_or_edited_stops_the_run_before_the_work(ranges, folder, name):
    with (folder / name).open("ab") as file:
        file.write(b"my notes")
    before = files_in(folder)
    with pytest.raises(lg.OutputError, match=f"{Path(name).name} exists already, and is not as"):
        ranges.save(folder, report=True, overwrite=True, progress=lambda share: pytest.fail("work began"))
    assert files_in(folder) == before


def test_a_file_that_the_user_saves_during_the_work_is_kept(ranges, folder):
    with pytest.raises(lg.OutputError, match=r"summary\.csv"):
        ranges.save(folder, overwrite=True, progress=lambda _: (folder / "summary.csv").write_text("mine"))
    assert (folder / "summary.csv").read_text() == "mine"


def test_a_shapefile_with_an_edited_table_stays_whole(ranges, tmp_path):
    ranges.save(tmp_path, format="shp", rasters=())
    (tmp_path / "isopleths.dbf").write_text("edited")
    ranges.save(tmp_path, rasters=(), overwrite=True)
    assert {path.suffix for path in tmp_path.glob("isopleths.*")} > {".shp", ".shx", ".dbf", ".prj"}


def test_a_geopackage_that_a_gis_only_opened_is_still_ours(folder):
    path = folder / "isopleths.gpkg"
    before = path.read_bytes()
    with closing(sqlite3.connect(path)) as package:
        package.execute("PRAGMA journal_mode=WAL")
    assert path.read_bytes() != before and path in own_files(folder)


def test_a_record_cannot_point_outside_its_folder(ranges, folder):
    victim = folder.parent / "thesis.txt"
    victim.write_text("thesis")
    (folder / "link").symlink_to(folder.parent)
    record = json.loads((folder / RECORD).read_text())
    for name in ("../thesis.txt", "density/../../thesis.txt", str(victim), "link/thesis.txt", "", "a\0"):
        record["sha256"][name] = hashlib.sha256(b"thesis").hexdigest()
    (folder / RECORD).write_text(json.dumps(record))
    ranges.save(folder, rasters=(), overwrite=True)
    assert victim.read_text() == "thesis"


@pytest.mark.parametrize(
    ("record", "message"), [("{", "is not as"), ("[]", "is not as"), ('{"version": 99}', "newer")]
)
def test_a_damaged_or_newer_record_lets_nothing_go(ranges, folder, record, message):
    (folder / RECORD).write_text(record)
    with pytest.raises(lg.OutputError, match=message):
        ranges.save(folder, overwrite=True)


def test_a_folder_of_the_first_version_may_hold_edits_so_nothing_in_it_is_replaced(ranges, old_folder):
    with (old_folder / "summary.csv").open("a") as file:
        file.write("my notes")
    before = files_in(old_folder)
    with pytest.raises(lg.OutputError, match=r"no record .*0\.1\.0.* Choose another folder"):
        ranges.save(old_folder, overwrite=True)
    assert files_in(old_folder) == before


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("role", ["path", "frame", "support", "habitat"])
def test_no_output_replaces_an_input(fixes, tmp_path, role):
    path = tmp_path / "input.gpkg"
    land = gpd.GeoDataFrame({"cover": ["wood"]}, geometry=[shapely.box(*fixes.total_bounds)], crs=fixes.crs)
    (fixes if role in ("path", "frame") else land).to_file(path)
    source = {"path": path, "frame": lg.read_fixes(path) if role == "frame" else None}.get(role, fixes)
    ranges = lg.home_range(source, method="kde", support=path if role == "support" else None)
    if role == "habitat":
        ranges.habitat(path)
    before = path.read_bytes()
    with pytest.raises(lg.OutputError, match="is an input"):
        ranges.to_file(tmp_path / ".." / tmp_path.name / path.name, overwrite=True)
    assert path.read_bytes() == before


def test_an_earlier_output_that_is_now_an_input_stays(fixes, folder):
    ranges = lg.home_range(fixes, method="kde", support=folder / "isopleths.gpkg")
    with pytest.raises(lg.OutputError, match="is an input"):
        ranges.save(folder, overwrite=True)
    ranges.save(folder, format="kml", rasters=(), overwrite=True)
    assert (folder / "isopleths.gpkg").exists()


def test_rasters_replace_only_our_own(ranges, tmp_path):
    (path,) = ranges.to_geotiff(tmp_path)
    assert ranges.to_geotiff(tmp_path, kind="volume", overwrite=True) == [path]
    path.write_text("mine")
    with pytest.raises(lg.OutputError, match="did not write"):
        ranges.to_geotiff(tmp_path, overwrite=True)
