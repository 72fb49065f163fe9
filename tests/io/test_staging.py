import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from levelset_geo import OutputError
from levelset_geo.io.staging import staged_file, staging


def contents(folder):
    return {path.name: path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_an_interrupted_write_leaves_nothing_not_even_the_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), staging(tmp_path / "a" / "b", overwrite=False) as scratch:
        (scratch / "one").write_text("new")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {}


def test_one_existing_file_stops_them_all(tmp_path):
    (tmp_path / "two").write_text("old")
    with (
        pytest.raises(OutputError, match="two exists already"),
        staging(tmp_path, overwrite=False) as scratch,
    ):
        (scratch / "one").write_text("new")
        (scratch / "two").write_text("new")
    assert contents(tmp_path) == {"two": "old"}


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks an open file")
@pytest.mark.parametrize("is_old", [True, False])
def test_an_open_file_leaves_all_the_old_ones_in_place(tmp_path, is_old):
    """A new file, as a virus scanner may hold it, is met only after others have moved."""
    for name in ("one", "two"):
        (tmp_path / name).write_text("old")
    with (
        ExitStack() as held,
        pytest.raises(OutputError, match="two: it is open"),
        staging(tmp_path, overwrite=True) as scratch,
    ):
        for name in ("one", "two"):
            (scratch / name).write_text("new")
        held.enter_context(((tmp_path if is_old else scratch) / "two").open())
    assert [(tmp_path / name).read_text() for name in ("one", "two")] == ["old", "old"]
    with staging(tmp_path, overwrite=True):
        pass
    assert contents(tmp_path) == {"one": "old", "two": "old"}


def test_replacing_a_shapefile_removes_its_old_index_and_nothing_else(tmp_path):
    for name in ("a.shp", "a.qix", "a.qml", "b.qix"):
        (tmp_path / name).write_text("old")
    with staged_file(tmp_path / "a.shp", overwrite=True) as path:
        path.write_text("new")
    assert contents(tmp_path) == {"a.shp": "new", "a.qml": "old", "b.qix": "old"}


def test_a_file_with_a_sidecars_name_is_not_removed_unasked(tmp_path):
    (tmp_path / "a.prj").write_text("old")
    with pytest.raises(OutputError, match="exists"), staged_file(tmp_path / "a.shp", overwrite=False) as path:
        path.write_text("new")
    assert contents(tmp_path) == {"a.prj": "old"}


def test_a_killed_runs_leftovers_are_cleared_but_not_a_live_runs(tmp_path):
    code = (
        "import pathlib, sys; from levelset_geo.io.staging import staging\n"
        "with staging(pathlib.Path(sys.argv[1]), overwrite=False) as scratch:\n"
        "    (scratch / 'polygons').write_text('new'); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as other:
        other.stdout.readline()
        with staging(tmp_path, overwrite=False):
            assert "polygons" in contents(tmp_path)
        other.kill()
    assert "polygons" in contents(tmp_path)
    with staging(tmp_path, overwrite=False) as first:
        (first / "one").write_text("new")
        with staging(tmp_path, overwrite=False):
            pass
    assert contents(tmp_path) == {"one": "new"}


def test_a_folder_that_is_not_writable_fails_at_once(tmp_path, monkeypatch):
    tries = []

    def denied(path, *arguments, **options):
        tries.append(path)
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(Path, "open", denied)
    with pytest.raises(OutputError, match="denied"), staging(tmp_path, overwrite=False):
        pass
    assert len(tries) == 1


def test_results_are_made_in_folders_as_open_as_any_other(tmp_path):
    """On Windows a file keeps the permissions of the folder that it was made in."""
    (tmp_path / "plain").mkdir()
    with staging(tmp_path, overwrite=False) as scratch:
        assert scratch.stat().st_mode == scratch.parent.stat().st_mode == (tmp_path / "plain").stat().st_mode
