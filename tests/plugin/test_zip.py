"""The plugin's zip against the rules of the QGIS plugin site. None of this needs QGIS."""

import configparser
import os
import re
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import levelset_geo
from levelset_geo.output.markup import page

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


def test_one_top_folder_without_programs_or_hidden_files(archive):
    with zipfile.ZipFile(archive) as opened:
        names = opened.namelist()
    assert {name.split("/")[0] for name in names} == {"levelset_home_range"}
    for required in (
        "__init__.py",
        "metadata.txt",
        "LICENSE",
        "manual/qgis.html",
        "levelset_geo/core/fitting.py",
    ):
        assert f"levelset_home_range/{required}" in names
    assert not [name for name in names if re.search(r"__pycache__|/tests?[/_]|/\.|\.(pyc|so|dll)$", name)]
    assert archive.stat().st_size < 25e6


SOUND = {
    "a/__init__.py": "",
    "a/LICENSE": "",
    "a/metadata.txt": "[general]\nname=a\ndescription=a\nabout=a\n"
    "version=1\nauthor=a\nqgisMinimumVersion=3\n",
}


def site_faults(folder, files, **options):
    with zipfile.ZipFile(folder / "a.zip", "w") as opened:
        for name, text in (SOUND | files).items():
            if text is not None:
                opened.writestr(name, text)
    return list(runpy.run_path(str(ROOT / "tools/plugin_site.py"))["faults"](folder / "a.zip", **options))


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"b/other.py": ""}, "one top folder"),
        ({"a/LICENSE": None}, "LICENSE is missing"),
        ({"a/fast.dll": ""}, "a binary"),
        ({"a/metadata.txt": SOUND["a/metadata.txt"] + "tags=95%"}, "cannot be read"),
        ({"a/metadata.txt": SOUND["a/metadata.txt"] + "icon=a.svg"}, "a.svg is missing"),
    ],
)
def test_the_build_names_a_broken_rule_of_the_site(tmp_path, files, words):
    (fault,) = site_faults(tmp_path, files)
    assert words in fault


def test_publishing_needs_the_publishers_fields_and_a_clean_scan(tmp_path):
    pytest.importorskip("bandit")
    files = {"a/__init__.py": "assert True"}
    assert not site_faults(tmp_path, files)
    *fields, scan = site_faults(tmp_path, files, publishing=True)
    assert [each.split()[-1] for each in fields] == ["homepage.", "repository.", "tracker.", "email."]
    assert "B101" in scan


def test_metadata_has_the_version_of_the_package(plugin):
    parser = configparser.ConfigParser()
    parser.read(plugin / "metadata.txt")
    general = dict(parser["general"])  # a bare % would raise here
    assert general["version"] == levelset_geo.__version__
    assert (general["qgisminimumversion"], general["qgismaximumversion"]) == ("3.40", "4.99")
    assert general["hasprocessingprovider"] == "yes"
    assert (plugin / general["icon"]).is_file()
    assert all(name in general["about"] for name in ("NumPy", "SciPy", "Shapely", "pandas", "Matplotlib"))
    assert "supportsqt6" not in general


def test_the_plugin_imports_only_its_own_library_and_portable_qt(plugin):
    banned = re.compile(
        r"^\s*(from|import) (levelset_geo|PyQt\d|pyproj|geopandas|rasterio|multiprocessing)", re.M
    )
    own = [path for path in plugin.rglob("*.py") if "levelset_geo" not in path.relative_to(plugin).parts]
    assert len(own) > 10
    assert not [path.name for path in own if banned.search(path.read_text(encoding="utf-8"))]


def test_leaflets_licence_is_in_the_zip_and_in_every_page(plugin):
    licence = (plugin / "LICENSE-Leaflet").read_text("utf-8")
    assert "Volodymyr Agafonkin" in licence and "Redistributions in binary form" in licence
    code = "from levelset_geo.output.markup import page; print(ascii(page('', [], parts=[])))"
    # With -S, no installed package can help the plugin's copy.
    carried = subprocess.run([sys.executable, "-BESc", code], cwd=plugin, capture_output=True, text=True)
    assert carried.stdout.strip() == ascii(page("", [], parts=[])), carried.stderr
    assert licence in page("", [], parts=[])


@pytest.mark.slow
def test_bandit_finds_nothing(plugin):
    pytest.importorskip("bandit")
    scan = subprocess.run([sys.executable, "-m", "bandit", "-qr", plugin], capture_output=True, text=True)
    assert scan.returncode == 0, scan.stdout


OLD_QGIS = """
import sys
from unittest.mock import MagicMock

core, added = MagicMock(QgsProcessingAlgorithm=object), []
core.QgsProcessingProvider = type("Provider", (), {"addAlgorithm": lambda self, tool: added.append(tool)})
core.QgsApplication.processingRegistry().addProvider = lambda provider: provider.loadAlgorithms()
qt = MagicMock()
qt.QTranslator().translate.return_value = ""
sys.modules.update({"qgis": core, "qgis.core": core, "qgis.utils": qt,
                     "qgis.PyQt.QtCore": qt, "qgis.PyQt.QtGui": qt})
import levelset_home_range

plugin = levelset_home_range.classFactory(iface := MagicMock())
plugin.initGui()
print(iface.messageBar().pushMessage.call_args[0][1])
print({tool.name(): tool.canExecute() for tool in added}["kde"])
plugin.unload()
"""


def test_on_python_3_9_the_plugin_loads_and_says_what_it_needs(plugin):
    """As in QGIS 3.40 on macOS. QGIS's own modules are imitated."""
    if not (python := os.environ.get("LEVELSET_GEO_PYTHON_3_9")):
        pytest.skip("LEVELSET_GEO_PYTHON_3_9 is not set")
    finished = subprocess.run([python, "-BEc", OLD_QGIS], cwd=plugin.parent, capture_output=True, text=True)
    assert finished.stdout.count("needs Python 3.11 or later, and this QGIS has 3.9") == 2, finished.stderr
