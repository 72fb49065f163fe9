"""The QGIS desktop, which shows faults that qgis_process does not, such as a crash on a second run."""

import shutil
import sys

import pytest
from desktop import dialog_of, launch, log_of, open_dialog, pause, press_run, wait_for
from helpers import METHODS, PLUGIN, STORED, areas, cloud, layer_of, points, rows, run
from qgis.core import QgsApplication, QgsProject, QgsRuleBasedRenderer, QgsSingleBandPseudoColorRenderer
from qgis.PyQt.QtWidgets import QApplication, QComboBox, QProgressBar


@pytest.mark.parametrize("session", ["every_tool_twice", "other_ways_in"])
def test_in_the_desktop(tmp_path, archive, session):
    finished = launch(f"test_desktop.{session}", tmp_path, archive)
    assert finished.returncode == 0, finished.stderr
    assert (tmp_path / "finished").exists()


def few_fixes(folder):
    """Part of the example in the project, in a CRS that needs a transform, and the file of its land."""
    import processing

    example = run("examplestudy", LAND=folder / "land.gpkg")
    request = {"INPUT": example["OUTPUT"], "EXPRESSION": "$id % 16 = 0", "OUTPUT": "memory:"}
    request = {"INPUT": processing.run("native:extractbyexpression", request)["OUTPUT"], "OUTPUT": "memory:"}
    fixes = processing.run("native:reprojectlayer", request | {"TARGET_CRS": "EPSG:4258"})["OUTPUT"]
    return QgsProject.instance().addMapLayer(fixes), example["LAND"]


def every_tool_twice(folder):
    (fixes, land), project = few_fixes(folder), QgsProject.instance()
    ranges = project.addMapLayer(run("mcp", INPUT=fixes)["OUTPUT"])
    divers = project.addMapLayer(run("examplestudy", EXAMPLE="divers")["OUTPUT"])
    colony = project.addMapLayer(run("examplestudy", EXAMPLE="colony")["OUTPUT"])
    box = fixes.extent()
    line = f"LINESTRING ({box.xMinimum()} {box.yMinimum()}, {box.xMaximum()} {box.yMaximum()})"
    road = project.addMapLayer(layer_of([line], "LineString", "EPSG:4258", "road"))
    study = run("savestudy", INPUT=fixes, METHOD="mcp", OUTPUT=folder / "study.gpkg")["OUTPUT"]
    (folder / "collar.csv").write_text("time,lon,lat\n2024-01-13 10:00,15,60\n2024-01-14 10:00,15.1,60.1\n")

    for tool in QgsApplication.processingRegistry().providerById("levelset").algorithms():
        given = {"INPUT": fixes, "ID_FIELD": "id", "TIME_FIELD": "time", "DENSITY": "TEMPORARY_OUTPUT"} | {
            "levelset": {"THRESHOLDS": "5e-8"},
            "habitat": {"HABITAT_POLYGONS": land, "HABITAT_FIELD": "name"},
            "selection_ratios": {"SELECTION_RATIOS_POLYGONS": land, "SELECTION_RATIOS_FIELD": "name"},
            "rsf": {"RSF_DISTANCE": [road.id()]},
            "sites": {"INPUT": colony, "METHOD": "kde", "MIN_TRIP": "1h"},
            "regress": {"BY": ["daynight"], "REGRESS": "daynight"},
            "updatestudy": {"STUDY": study, "LAYER": fixes},
            "compare": {"COMPARE": "id"},
            "volumes": {"INPUT": divers, "Z": "depth", "METHOD": "histogram"},
            "printmaps": {"INPUT": ranges},
            "importfixes": {"INPUT": [str(folder / "collar.csv")]},
        }.get(tool.name(), {})
        dialog = dialog_of(tool.name(), **given)
        for _ in range(2):
            ok, layers = press_run(dialog)
            assert ok and (layers or tool.name() in ("report", "printmaps")), (
                f"{tool.name()}: {log_of(dialog)}"
            )
            if tool.name() in METHODS:
                renderers = [type(layer.renderer()) for layer in layers]
                assert renderers.count(QgsRuleBasedRenderer) == 1
                assert renderers.count(QgsSingleBandPseudoColorRenderer) == 4
            project.removeMapLayers([layer.id() for layer in layers])
        dialog.close()
    assert not {"pyproj", "geopandas", "rasterio"} & set(sys.modules)
    (folder / "finished").touch()


def other_ways_in(folder):
    fixes, _ = few_fixes(folder)
    from_the_menu()
    in_plain_words(fixes)
    from_a_settings_file(folder, fixes)
    batch(folder, fixes)
    cancel(folder)
    reinstall(fixes)
    stored_projects(folder)
    (folder / "finished").touch()


def from_the_menu():
    """Nothing is chosen in the dialog: it takes the one point layer, and finds its four animals."""
    from qgis.utils import plugins

    plugins[PLUGIN].desktop.actions["homerange"].trigger()
    dialog = open_dialog()
    assert QApplication.activeModalWidget() is None
    added = [layer for layer in press_run(dialog)[1] if layer.isSpatial()]
    dialog.close()
    assert [layer.featureCount() for layer in added] == [8]
    assert QgsProject.instance().layerTreeRoot().findLayer(added[0]).isExpanded()


def from_a_settings_file(folder, fixes):
    """Choosing it fills the boxes, and a box that is then set back to its default is what runs."""
    (path := folder / "settings.toml").write_text('method = "kde"\nlevels = [70]\nbandwidth = 300\n')
    dialog = dialog_of("savestudy", INPUT=fixes, OUTPUT=str(folder / "from-file.gpkg"), OPEN=False)
    boxes, context = dialog.mainWidget().wrappers, dialog.processingContext()
    assert "STUDY" not in boxes
    boxes["SETTINGS"].setParameterValue(str(path), context)
    shown = [dialog.createProcessingParameters()[name] for name in ("METHOD", "LEVELS", "PARAMS")]
    assert shown == ["kde", "70", "bandwidth=300"]
    boxes["LEVELS"].setParameterValue("50, 95", context)
    assert press_run(dialog)[0], log_of(dialog)
    assert {(row["method"], row["level"]) for row in rows(folder / "from-file.gpkg")} == {
        ("kde", 50),
        ("kde", 95),
    }
    dialog.close()


def batch(folder, fixes):
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
    from qgis.utils import iface

    for tool in ("homerange", "histogram"):
        algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"levelset:{tool}")
        dialog = BatchAlgorithmDialog(algorithm, iface.mainWindow())
        dialog.show()
        panel = dialog.mainWidget()
        panel.addRow()
        jobs = {level: folder / f"{tool}-{level}.shp" for level in ("50", "90")}
        for row, (level, path) in enumerate(jobs.items()):
            given = {"INPUT": fixes.id(), "ID_FIELD": "id", "LEVELS": level}
            for wrapper in filter(None, panel.wrappers[row]):
                if (name := wrapper.parameterDefinition().name()) in given:
                    wrapper.setParameterValue(given[name], dialog.processingContext())
            panel.tblParameters.cellWidget(row + 1, panel.parameter_to_column["OUTPUT"]).setValue(str(path))
        dialog.runButton().click()
        while not dialog.runButton().isEnabled():
            pause(0.05)
        for level, path in jobs.items():
            assert path.exists(), log_of(dialog)
            expected = areas(run(tool, INPUT=fixes, ID_FIELD="id", LEVELS=level)["OUTPUT"])
            assert areas(path) == pytest.approx(expected)
        dialog.close()


def cancel(folder):
    """The window answers while a run goes on, and its Cancel button leaves no file."""
    many = QgsProject.instance().addMapLayer(layer_of(points(cloud(100_000))))
    outputs = {"OUTPUT": str(folder / "cancelled/ranges.gpkg"), "DENSITY": str(folder / "cancelled/density")}
    (folder / "cancelled").mkdir()
    dialog = dialog_of("locoh", INPUT=many, **outputs)
    dialog.findChild(QProgressBar).valueChanged.connect(
        lambda done: done > 8 and dialog.cancelButton().click()
    )
    assert press_run(dialog) == (False, [])
    assert not list((folder / "cancelled").iterdir())
    dialog.close()


def in_plain_words(fixes):
    """The boxes show words and keep the values, also those of a model that was saved with 0.1.0."""
    from processing.modeler.ModelerParametersDialog import ModelerParametersDialog
    from qgis.core import QgsProcessingModelAlgorithm

    for given in ({"BY": ["year", "daynight"], "PREDICTIVE": False}, {"BY": None, "PREDICTIVE": None}):
        dialog = dialog_of("homerange", INPUT=fixes, **given)
        assert {name: dialog.createProcessingParameters()[name] for name in given} == given
        shown = {box.itemText(n) for box in dialog.findChildren(QComboBox) for n in range(box.count())}
        assert {"Day and night", "Automatic"} <= shown and "daynight" not in shown
        dialog.close()
    (model := QgsProcessingModelAlgorithm()).fromFile(str(STORED / "model-0.1.0.model3"))
    dialog = ModelerParametersDialog(model.childAlgorithm("observed").algorithm().create(), model, "observed")
    edited = dialog.createAlgorithm().parameterSources()
    assert [edited[name][0].staticValue() for name in ("BY", "PREDICTIVE")] == [["daynight"], False]
    dialog.deleteLater()


def stored_projects(folder):
    """What the panel kept in a project, in each version of its format."""
    from qgis.utils import iface, plugins
    from test_workbench import settle

    shutil.copy(STORED / "fixes-0.2.0.csv", folder)
    plugins[PLUGIN].desktop.show_panel()
    panel = plugins[PLUGIN].desktop.panel
    for name, method in (("project-0.2.0.qgs", "longrun"), ("project-format-2.qgs", "kde")):
        QgsProject.instance().clear()
        iface.addProject(str(shutil.copy(STORED / name, folder)))
        pause(0.3)
        settle(panel)
        (struck,) = panel.review.struck
        assert [span.when for span in struck.spans] == [
            "from 2024-01-01 12:00:00 UTC to 2024-01-03 12:00:00 UTC"
        ]
        assert (panel.review.excluded.sum(), panel.tuning.method.currentData()) == (3, method)
    panel.close()


def reinstall(fixes):
    """With the panel at work, one dialog open and another running. Run in a stale dialog would crash QGIS."""
    from qgis.PyQt import sip
    from qgis.utils import loadPlugin, plugins, startPlugin, unloadPlugin

    plugins[PLUGIN].desktop.show_panel()
    panel = plugins[PLUGIN].desktop.panel
    panel.layers.setLayer(fixes)
    wait_for(lambda: panel.animals.topLevelItemCount() == 4)
    panel.animals.setCurrentItem(panel.animals.topLevelItem(0))
    dialogs = [dialog_of("mcp", INPUT=fixes), dialog_of("report", INPUT=fixes)]
    dialogs[1].runButton().click()
    before = set(QgsProject.instance().mapLayers())
    assert unloadPlugin(PLUGIN)
    assert all(map(sip.isdeleted, [*dialogs, panel]))
    assert QgsApplication.processingRegistry().providerById("levelset") is None
    pause(0.5)
    assert set(QgsProject.instance().mapLayers()) <= before
    assert loadPlugin(PLUGIN) and startPlugin(PLUGIN)
    assert press_run(dialog_of("mcp", INPUT=fixes))[0]
