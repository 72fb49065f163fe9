"""The list of tools, their help, and the ways to call them other than the dialog."""

import json
import os
import subprocess

import pytest
from helpers import METHODS, PLUGIN, Log, areas, cloud, layer_of, points, rows, run
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProject,
    QgsVectorFileWriter,
)

# Users' models and scripts store these names. Add to them; never change or remove one.
STUDY = "INPUT ID_FIELD TIME_FIELD POOL BY SEASONS BY_FIELDS MIN_FIXES MIN_DAYS LOCAL OUTPUT"
BLOCKS = "VALIDATE PREDICTIVE INTERVALS"
RANGES = f"{STUDY} {BLOCKS} LEVELS SUPPORT CELL_SIZE OVERWRITE DENSITY VOLUME DENSITY_LAYERS VOLUME_LAYERS"
ANY_METHOD = f"{STUDY} METHOD PARAMS SUPPORT"
HABITAT = "HABITAT_RASTER HABITAT_BAND HABITAT_POLYGONS HABITAT_FIELD"
NAMES = {
    "homerange": RANGES,
    "examplestudy": "OUTPUT LAND",
    "importfixes": "INPUT FOLDER CRS LOCAL ID X Y TIME TIMEZONE DATE_ORDER SHEET DEPLOYMENTS DROP_DAYS START "
    "END MAX_DOP MAX_SPEED THIN OUTPUT ACCOUNT LEFT_OUT",
    "lch": f"{RANGES} SELECTION RADIUS K SMOOTHING SUPPORT_K CUT HULLS MIN_FILL",
    "locoh": f"{RANGES} SELECTION K RADIUS A S",
    "histogram": f"{RANGES} SELECTION RESOLUTION OUTER_RESOLUTION PENALTY ALPHA JUMPS TUNE_LEVELS "
    "TUNE_THRESHOLDS S_N",
    "kde": f"{RANGES} SELECTION BANDWIDTH",
    "mcp": RANGES,
    "levelset": f"{ANY_METHOD} THRESHOLDS",
    "diagnostics": f"{ANY_METHOD} LEVELS VARIOGRAM AREA_CURVE",
    "overlap": f"{ANY_METHOD} LEVELS PREDICTIVE CONDITIONAL ALL_PAIRS SHARED",
    "habitat": f"{ANY_METHOD} {HABITAT} LEVELS PREDICTIVE",
    "visits": f"{STUDY} VISIT_GAP K RADIUS A S",
    "report": f"{ANY_METHOD} {BLOCKS} {HABITAT} LEVELS SHOW_FIXES",
}


def qgis_process(*arguments, first_on_path=None):
    variables = dict(os.environ)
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
    assert len({tool.svgIconPath() for tool in tools}) == len(tools)
    for tool in tools:
        assert not tool.icon().pixmap(24).isNull()
        assert "When to choose it" in tool.shortHelpString()
        assert "cite" in tool.shortHelpString().lower()
        assert [each.name() for each in tool.parameterDefinitions() if not each.help()] == []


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
    assert row["params"] in str(log)


@pytest.mark.parametrize("method", ["lch", "locoh", "kde"])
def test_the_level_set_at_an_isopleths_threshold_is_that_isopleth(method):
    layer = layer_of(points(cloud()))
    core = rows(run(method, INPUT=layer)["OUTPUT"])[0]
    given = {"METHOD": method, "PARAMS": core["params"], "THRESHOLDS": f"{core['threshold']!r}, 1"}
    nothing, same = rows(run("levelset", log := Log(), INPUT=layer, **given)["OUTPUT"])
    assert same["area_km2"] == pytest.approx(core["area_km2"], rel=0.02)
    assert nothing["area_km2"] == 0
    assert "nowhere reaches 1 per" in str(log)


def test_no_range_leaves_a_support_polygon_in_another_crs():
    west = layer_of(["POLYGON ((14 44, 15 44, 15 46, 14 46, 14 44))"], "Polygon", "EPSG:4326")
    for tool in ("homerange", "kde"):
        whole = rows(run(tool, INPUT=layer_of(points(cloud())), SUPPORT=west)["OUTPUT"])[-1]
        assert whole["geometry"].boundingBox().xMaximum() == pytest.approx(500_000, abs=100)
        assert whole["geometry"].boundingBox().xMaximum() < 500_000.01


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
    assert len(layer.renderer().legendSymbolItems()) == 8


def test_qgis_process(enabled, example, tmp_path):
    given = {"INPUT": example["OUTPUT"], "ID_FIELD": "id", "TIME_FIELD": "time", "BY": "year,daynight"}
    wanted = given | {"OUTPUT": tmp_path / "ranges.gpkg", "DENSITY": tmp_path / "density"}
    finished = qgis_process("--json", "run", "levelset:mcp", "--", *(f"{k}={v}" for k, v in wanted.items()))
    assert finished.returncode == 0, finished.stderr
    results = json.loads(finished.stdout)["results"]
    assert areas(results["OUTPUT"]) == areas(run("mcp", **given)["OUTPUT"])
    assert {row["period"] for row in rows(results["OUTPUT"])} == {"2024 day", "2024 night"}
    assert len(list((tmp_path / "density").iterdir())) == 8


@pytest.mark.parametrize(
    ("module", "source", "message"),
    [
        ("scipy", "raise ModuleNotFoundError", "scipy 1.11 or later (it is not installed). In QGIS's conda"),
        ("scipy", "__version__ = '1.16.0'", "A Python package fails to load"),
        ("shapely", "__version__ = '1.7.1'", "shapely 2.0 or later (1.7.1 is installed)"),
    ],
)
def test_without_a_package_the_plugin_loads_and_says_what_to_do(enabled, tmp_path, module, source, message):
    (tmp_path / f"{module}.py").write_text(source)
    finished = qgis_process("run", "levelset:homerange", "--", "INPUT=fixes.gpkg", first_on_path=tmp_path)
    assert finished.returncode != 0
    assert message in finished.stdout + finished.stderr


def test_without_pandas_only_importing_is_refused(enabled, tmp_path):
    for absent in ("pandas", "matplotlib", "jinja2", "pyproj"):
        (tmp_path / f"{absent}.py").write_text("raise ModuleNotFoundError")
    times = ("string", ["2024-01-31 23:59:00", "2024/07/01 00:01"] * 100)
    layer = layer_of(points(cloud()), Timestamp=times, collar=("integer", [7] * 100 + [8] * 100))
    QgsVectorFileWriter.writeAsVectorFormatV3(
        layer, str(tmp_path / "a.gpkg"), layer.transformContext(), QgsVectorFileWriter.SaveVectorOptions()
    )
    files = [f"INPUT={tmp_path / 'a.gpkg'}", f"OUTPUT={tmp_path / 'out.gpkg'}"]
    refused = qgis_process("run", "levelset:importfixes", "--", *files, first_on_path=tmp_path)
    assert "pandas 2.2 or later (it is not installed)" in refused.stdout + refused.stderr
    finished = qgis_process("run", "levelset:homerange", "--", *files, "BY=month", first_on_path=tmp_path)
    assert finished.returncode == 0, finished.stderr
    assert {row["period"] for row in rows(tmp_path / "out.gpkg")} == {"January", "July"}
    assert {row["id"] for row in rows(tmp_path / "out.gpkg")} == {"7", "8"}
    page = f"OUTPUT={tmp_path / 'report.html'}"
    finished = qgis_process("run", "levelset:report", "--", files[0], page, first_on_path=tmp_path)
    assert finished.returncode == 0, finished.stderr
