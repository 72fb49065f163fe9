"""The plugin's zip against the rules of the QGIS plugin site. None of this needs QGIS."""

import configparser
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import levelset_geo

ROOT = Path(__file__).parents[2]


def build(folder):
    subprocess.run([sys.executable, ROOT / "tools/build_plugin.py", "-o", folder], check=True)
    return folder / "levelset_home_range.zip"


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return build(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def plugin(archive):
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(archive.parent)
    return archive.parent / "levelset_home_range"


def test_one_top_folder_of_text_files(archive):
    with zipfile.ZipFile(archive) as opened:
        names = opened.namelist()
    assert {name.split("/")[0] for name in names} == {"levelset_home_range"}
    for required in ("__init__.py", "metadata.txt", "LICENSE", "levelset_geo/core/fitting.py"):
        assert f"levelset_home_range/{required}" in names
    assert not [name for name in names if re.search(r"__pycache__|/tests?[/_]|/\.|\.(pyc|so|dll)$", name)]
    assert archive.stat().st_size < 25e6


def test_metadata_has_the_version_of_the_package(plugin):
    parser = configparser.ConfigParser()
    parser.read(plugin / "metadata.txt")
    general = dict(parser["general"])  # a bare % would raise here
    assert general["version"] == levelset_geo.__version__
    assert (general["qgisminimumversion"], general["qgismaximumversion"]) == ("3.40", "4.99")
    assert general["hasprocessingprovider"] == "yes"
    assert (plugin / general["icon"]).is_file()
    assert all(name in general["about"] for name in ("NumPy", "SciPy", "Shapely", "pandas"))


def test_the_plugin_imports_only_its_own_library_and_portable_qt(plugin):
    banned = re.compile(
        r"^\s*(from|import) (levelset_geo|PyQt\d|pyproj|geopandas|rasterio|multiprocessing)", re.M
    )
    own = [path for path in plugin.rglob("*.py") if "levelset_geo" not in path.relative_to(plugin).parts]
    assert len(own) > 10
    assert not [path.name for path in own if banned.search(path.read_text(encoding="utf-8"))]


def test_bandit_finds_nothing(plugin):
    pytest.importorskip("bandit")
    scan = subprocess.run([sys.executable, "-m", "bandit", "-qr", plugin], capture_output=True, text=True)
    assert scan.returncode == 0, scan.stdout
