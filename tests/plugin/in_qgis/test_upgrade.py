"""The new zip, installed over that of each release in a running QGIS, works without a restart."""

import os
import subprocess
import sys

import pytest
from desktop import launch
from helpers import METHODS, PLUGIN, ROOT, areas, beside_qgis, cloud, run, tracked

RELEASES = {"0.1.0": "496a4ce", "0.2.0": "20f3e33"}


@pytest.mark.parametrize("release", RELEASES)
def test_from_a_release(tmp_path, archive, release, monkeypatch):
    """The release's zip is built by its own tool, from the repository's history."""
    (source := tmp_path / "source").mkdir()
    tree = subprocess.run(["git", "archive", RELEASES[release]], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x"], cwd=source, input=tree.stdout, check=True)
    quickly = ["--no-manual"] * (release != "0.1.0")
    beside_qgis(source / "tools/build_plugin.py", "-o", tmp_path, *quickly, cwd=source)
    monkeypatch.setenv("LEVELSET_GEO_NEW_ZIP", str(archive))
    finished = launch("test_upgrade.upgrade", tmp_path, tmp_path / f"{PLUGIN}.zip")
    assert finished.returncode == 0, finished.stderr
    assert (tmp_path / "finished").exists()


def own_modules():
    return {module for name, module in sys.modules.items() if name.split(".")[0] == PLUGIN}


def every_method():
    return {method: areas(run(method, INPUT=tracked(a=cloud(80)))["OUTPUT"]) for method in METHODS}


def upgrade(folder):
    import pyplugin_installer

    before, old = every_method(), own_modules()
    pyplugin_installer.instance().installFromZipFile(os.environ["LEVELSET_GEO_NEW_ZIP"])
    assert every_method()["mcp"] == pytest.approx(before["mcp"])
    assert old and not old & own_modules()
    (folder / "finished").touch()
