"""The list of tools, their help, and the ways to call them other than the dialog."""

import dataclasses
import html
import http.server
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import (
    METHODS,
    PLUGIN,
    ROOT,
    STORED,
    Log,
    areas,
    beside_qgis,
    cloud,
    in_library,
    layer_of,
    points,
    rows,
    run,
)
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsProcessingException,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProject,
    QgsVectorFileWriter,
)
from qgis.PyQt.QtCore import QUrl

# Every id and parameter of each release, as its own provider listed them. Users' models store them.
RELEASED = [json.loads(path.read_text()) for path in sorted(STORED.glob("tools-*.json"))]
NAMES = {name: " ".join(each.get(name, "") for each in RELEASED) for tools in RELEASED for name in tools}


def qgis_process(*arguments, first_on_path=None, **more):
    variables = os.environ | more
    if first_on_path:
        variables["PYTHONPATH"] = f"{first_on_path}{os.pathsep}{variables['PYTHONPATH']}"
    return subprocess.run(["qgis_process", *arguments], env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def enabled():
    assert qgis_process("plugins", "enable", PLUGIN).returncode == 0


@pytest.mark.parametrize("name", NAMES)
def test_names_that_models_store_stay(name):
    tool = QgsApplication.processingRegistry().algorithmById(f"levelset:{name}")
    found = {each.name() for each in [*tool.parameterDefinitions(), *tool.outputDefinitions()]}
    assert found >= set(NAMES[name].split())


def test_every_tool_has_an_icon_and_help():
    tools = QgsApplication.processingRegistry().providerById("levelset").algorithms()
    assert {tool.name() for tool in tools} >= {*METHODS, *NAMES}
    for tool in tools:
        assert Path(QUrl(tool.helpUrl()).toLocalFile()).is_file()
        assert not tool.helpUrl().endswith("reference.html"), tool.name()
        assert not tool.icon().pixmap(24).isNull()
        assert tool.shortDescription() in html.unescape(tool.shortHelpString())
        assert [each.name() for each in tool.parameterDefinitions() if not each.help()] == []


def test_the_default_method_is_offered_with_its_own_icon_and_help():
    tool = QgsApplication.processingRegistry().algorithmById
    assert tool("levelset:longrun").svgIconPath().endswith("longrun.svg")
    assert tool("levelset:longrun").helpUrl().endswith("methods/long-run.html")
    defaults = [
        tool(f"levelset:{name}").parameterDefinition("METHOD").defaultValue()
        for name in ("savestudy", "volumes")
    ]
    assert defaults == ["longrun", "lch"]


def test_each_method_offers_the_parameters_in_the_table():
    from levelset_home_range.levelset_geo.methods import METHODS

    for method in METHODS.values():
        tool = QgsApplication.processingRegistry().algorithmById(f"levelset:{method.name}")
        for parameter in method.parameters:
            flags = tool.parameterDefinition(parameter.name.upper()).flags()
            assert bool(flags & Qgis.ProcessingParameterFlag.Advanced) == parameter.advanced


@pytest.mark.parametrize(
    ("method", "given"),
    [
        ("lch", {"RADIUS": 400, "HULLS": "all", "MIN_FILL": 0}),
        ("locoh", {"A": 3000}),
        ("histogram", {"RESOLUTION": 3}),
        ("kde", {"BANDWIDTH": 123.456789012}),
    ],
)
def test_given_parameters_are_used_and_logged(method, given):
    row = rows(run(method, log := Log(), INPUT=layer_of(points(cloud())), **given)["OUTPUT"])[0]
    assert json.loads(row["params"]).items() >= {key.lower(): value for key, value in given.items()}.items()
    assert f"{next(iter(given)).lower()}=" in str(log)


@pytest.mark.parametrize("method", ["lch", "locoh", "kde"])
def test_the_level_set_at_an_isopleths_threshold_is_that_isopleth(method):
    layer = layer_of(points(cloud()))
    core = rows(run(method, INPUT=layer)["OUTPUT"])[-1]
    given = {"METHOD": method, "PARAMS": core["params"], "THRESHOLDS": f"{core['threshold']!r}, 1"}
    same, nothing = rows(run("levelset", log := Log(), INPUT=layer, **given)["OUTPUT"])
    assert same["area_km2"] == pytest.approx(core["area_km2"], rel=0.02)
    assert nothing["area_km2"] == 0
    assert "nowhere reaches 1 per" in str(log)


def test_no_range_leaves_a_support_polygon_in_another_crs():
    west = layer_of(["POLYGON ((14 44, 15 44, 15 46, 14 46, 14 44))"], "Polygon", "EPSG:4326")
    for tool in ("homerange", "kde"):
        whole = rows(run(tool, INPUT=layer_of(points(cloud())), SUPPORT=west)["OUTPUT"])[0]
        assert whole["geometry"].boundingBox().xMaximum() == pytest.approx(500_000, abs=100)
        assert whole["geometry"].boundingBox().xMaximum() < 500_000.01


@pytest.mark.parametrize("option", ["SUPPORT", "EXCLUDE"])
def test_a_layer_of_both_land_and_water_is_refused(tmp_path, option):
    sides = {
        "water": [[14, 44], [16, 44], [16, 46], [14, 46]],
        "land": [[16, 44], [17, 44], [17, 46], [16, 46]],
    }
    features = [
        {
            "type": "Feature",
            "properties": {"kind": kind},
            "geometry": {"type": "Polygon", "coordinates": [[*ring, ring[0]]]},
        }
        for kind, ring in sides.items()
    ]
    (path := tmp_path / "lagoon.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": features})
    )
    with pytest.raises(QgsProcessingException, match="both land and water"):
        run("kde", INPUT=layer_of(points(cloud())), **{option: path})


def test_a_model(example):
    import processing

    model, source = QgsProcessingModelAlgorithm("study", "test"), QgsProcessingModelChildParameterSource
    first, second = map(QgsProcessingModelChildAlgorithm, ["levelset:examplestudy", "levelset:kde"])
    first.setChildId("fixes")
    second.setChildId("ranges")
    second.addParameterSources("INPUT", [source.fromChildOutput("fixes", "OUTPUT")])
    second.addParameterSources("ID_FIELD", [source.fromStaticValue("id")])
    output = QgsProcessingModelOutput("result")
    output.setChildId("ranges")
    output.setChildOutputName("OUTPUT")
    second.setModelOutputs({"result": output})
    model.addChildAlgorithm(first)
    model.addChildAlgorithm(second)
    model.updateDestinationParameters()
    processing.runAndLoadResults(
        model, {model.destinationParameterDefinitions()[0].name(): "TEMPORARY_OUTPUT"}
    )
    (layer,) = QgsProject.instance().mapLayers().values()
    assert areas(layer) == areas(run("kde", INPUT=example["OUTPUT"], ID_FIELD="id")["OUTPUT"])
    assert layer.renderer().legendSymbolItems()[0].label() == "Alva"


def test_qgis_process(enabled, example, tmp_path):
    given = {"INPUT": example["OUTPUT"], "ID_FIELD": "id", "TIME_FIELD": "time", "BY": "year,daynight"}
    wanted = given | {"OUTPUT": tmp_path / "ranges.gpkg", "DENSITY": tmp_path / "density"}
    finished = qgis_process("--json", "run", "levelset:mcp", "--", *(f"{k}={v}" for k, v in wanted.items()))
    assert finished.returncode == 0, finished.stderr
    results = json.loads(finished.stdout)["results"]
    assert areas(results["OUTPUT"]) == areas(run("mcp", **given)["OUTPUT"])
    assert {row["period"] for row in rows(results["OUTPUT"])} == {"2024 day", "2024 night"}
    assert len(list((tmp_path / "density").glob("*.tif"))) == 8


@pytest.mark.parametrize(
    ("module", "source", "message"),
    [
        ("scipy", "raise ModuleNotFoundError", "scipy 1.11 or later (it is not installed). In QGIS's conda"),
        ("scipy", "__version__ = '1.16.0'", "A Python package fails to load"),
        ("pandas", "raise ModuleNotFoundError", "pandas 2.1 or later (it is not installed)"),
        ("shapely", "__version__ = '1.7.1'", "shapely 2.0 or later (1.7.1 is installed)"),
    ],
)
def test_without_a_package_the_plugin_loads_and_says_what_to_do(enabled, tmp_path, module, source, message):
    (tmp_path / f"{module}.py").write_text(source)
    finished = qgis_process("run", "levelset:kde", "--", "INPUT=fixes.gpkg", first_on_path=tmp_path)
    assert finished.returncode != 0
    assert message in finished.stdout + finished.stderr


def test_a_model_saved_with_0_1_0_runs_as_it_did(example):
    import processing

    model = QgsProcessingModelAlgorithm()
    assert model.fromFile(str(STORED / "model-0.1.0.model3"))
    thinned = {"INPUT": example["OUTPUT"], "EXPRESSION": "$id % 7 = 0", "OUTPUT": "memory:"}
    given = {output.name(): "TEMPORARY_OUTPUT" for output in model.destinationParameterDefinitions()}
    found = processing.run(
        model, given | {"fixes": processing.run("native:extractbyexpression", thinned)["OUTPUT"]}
    )
    observed, predictive, overlap = (
        rows(found[next(key for key in given if name in key)])
        for name in ("observed", "predictive", "overlap")
    )
    assert {(row["range"], row["period"]) for row in observed} == {("observed", "day"), ("observed", "night")}
    assert {json.loads(row["params"])["bandwidth"] for row in observed} == {300}
    assert "predictive" in {row["range"] for row in predictive}
    assert len(overlap) == 4 * 3 * 2


def test_the_tables_of_the_library_give_the_boxes_and_the_tools(monkeypatch):
    from levelset_home_range import tools
    from levelset_home_range.levelset_geo.hosting import ANALYSES, HEIGHTS, STUDY, Option

    for option in (
        Option("depth", "column", "Depth", "A column."),
        Option("wary", "flag", "Wary", "Three ways.", negatable=True),
    ):
        monkeypatch.setitem(STUDY, option.name, option)
    monkeypatch.setitem(ANALYSES, "novel", dataclasses.replace(ANALYSES["variogram"], name="novel"))
    made = {tool.name(): tool for tool in tools.every_tool()}
    heights = {name for name, option in STUDY.items() if option.section == HEIGHTS}
    made["volumes"].initAlgorithm()
    for option in heights:
        assert any(made["volumes"].parameterDefinition(option.upper() + end) for end in ("", "_RASTER"))
    for name in ("homerange", "kde", "overlap", "report", "novel"):
        made[name].initAlgorithm()
        assert made[name].parameterDefinition("DEPTH").type() == "field"
        assert made[name].parameterDefinition("WARY").defaultValue() is None
        assert all(
            made[name].parameterDefinition(option.upper())
            for option in STUDY.keys() - {"method", "thresholds"} - heights
        )


def test_no_server_is_asked_for_a_datum_grid(enabled, tmp_path):
    asked = []

    class Mock(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        def log_message(self, *words):
            pass

    layer = layer_of(points(cloud(centre=(400_000, 300_000))), crs="EPSG:27700")
    fixes, options = str(tmp_path / "fixes.gpkg"), QgsVectorFileWriter.SaveVectorOptions()
    QgsVectorFileWriter.writeAsVectorFormatV3(layer, fixes, layer.transformContext(), options)
    with http.server.HTTPServer(("127.0.0.1", 0), Mock) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        network = {
            "PROJ_NETWORK": "ON",
            "PROJ_NETWORK_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "PROJ_USER_WRITABLE_DIRECTORY": str(tmp_path),
            "no_proxy": "127.0.0.1",
        }
        counts = {}
        for tool in ("native:centroids", "levelset:mcp"):
            asked.clear()
            finished = qgis_process(
                "run", tool, "--", f"INPUT={fixes}", f"OUTPUT={tmp_path / 'out.gpkg'}", **network
            )
            assert finished.returncode == 0, finished.stderr
            counts[tool] = len(asked)
        server.shutdown()
    # QGIS itself asks when it opens a layer, also for a tool that transforms nothing.
    assert 0 < counts["native:centroids"] >= counts["levelset:mcp"]
    assert areas(tmp_path / "out.gpkg") == pytest.approx(areas(run("mcp", INPUT=fixes)["OUTPUT"]))


@pytest.mark.parametrize(
    ("crs", "xy"), [("EPSG:27700", (4e5, 3e5)), ("EPSG:4267", (-100, 40)), ("EPSG:4230", (-4, 40))]
)
def test_the_offline_transform_is_the_librarys(crs, xy):
    from levelset_home_range.layers.crs import Transform

    systems = QgsCoordinateReferenceSystem(crs), QgsCoordinateReferenceSystem("EPSG:4326")
    datums = QgsProject.instance().transformContext()
    projection = f"pyproj.Transformer.from_crs({crs!r}, 4326, always_xy=True)"
    expected = in_library(f"import pyproj\nresult = {projection}.transform(*{xy})")
    assert Transform(*systems, datums)(np.array([xy], float))[0] == pytest.approx(expected, abs=1e-7)


def test_a_transform_leaves_the_setting_alone_and_fails_point_by_point():
    from levelset_home_range.layers.crs import Transform
    from osgeo import osr

    systems = QgsCoordinateReferenceSystem("EPSG:4326"), QgsCoordinateReferenceSystem("EPSG:32633")
    osr.SetPROJEnableNetwork(True)  # these two need no grid
    try:
        good, bad = Transform(*systems, QgsProject.instance().transformContext())(
            np.array([[15.0, 0], [15, 200]])
        )
        assert osr.GetPROJEnableNetwork()
    finally:
        osr.SetPROJEnableNetwork(False)
    assert good == pytest.approx([500_000, 0], abs=1e-6)
    assert not np.isfinite(bad).any()


def test_a_search_for_outlier_finds_the_tools_that_clean():
    tools = QgsApplication.processingRegistry().providerById("levelset").algorithms()
    assert {tool.name() for tool in tools if "outlier" in tool.tags()} >= {"cleanfixes", "importfixes"}


def test_a_translation_reaches_every_word_of_the_dialogs(archive, tmp_path):
    beside_qgis(ROOT / "tools/list_texts.py", tmp_path / "de.ts", cwd=ROOT)
    texts = ElementTree.parse(tmp_path / "de.ts")
    for message in texts.iter("message"):
        message[1].attrib, message[1].text = {}, f"Ü {message[0].text}"
    texts.write(tmp_path / "de.ts", "utf-8")
    shutil.unpack_archive(archive, tmp_path)
    (tmp_path / PLUGIN / "i18n").mkdir(exist_ok=True)
    subprocess.run(
        ["lrelease", tmp_path / "de.ts", "-qm", tmp_path / PLUGIN / "i18n/levelset_de.qm"], check=True
    )
    script = f"""
import os
from qgis.core import QgsApplication
application = QgsApplication([], False)
QgsApplication.locale = lambda: "de_AT"
import {PLUGIN}
(plugin := {PLUGIN}.classFactory(None)).initProcessing()
for tool in plugin.provider.algorithms():
    print(tool.displayName(), tool.group(), tool.shortDescription(), sep="\\n")
    for each in tool.parameterDefinitions():
        labels = [label for _, label in each.metadata().get("choices", [])]
        print(each.description(), each.help(), *labels, sep="\\n")
os._exit(0)
"""
    lines = subprocess.check_output(
        [sys.executable, "-uc", script], cwd=tmp_path, encoding="utf-8"
    ).splitlines()
    assert len(lines) > 500
    assert {line for line in lines if not line.startswith("Ü")} == set()
