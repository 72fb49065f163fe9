"""The roe deer in the desktop: import, review, tune, save, move the folder, add a month, update, print."""

import re
import shutil
from pathlib import Path

import pytest
from desktop import dialog_of, launch, log_of, open_dialog, pause, picture, press_run, tidy_window, wait_for
from helpers import PLUGIN, areas, pages_of, rows, run
from qgis.core import QgsMapRendererCustomPainterJob, QgsProject
from qgis.gui import QgsGui
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtGui import QImage, QPainter
from qgis.PyQt.QtWidgets import QLabel

DEER = ["F09", "F10", "M03", "M06", "M10"]
LAST_MONTH = r";\d\d/05/06;"  # of M03's tracking, which is held back from all downloads of its collar


def test_a_study_that_is_repeated(tmp_path, archive, data):
    for folder in (tmp_path / "work/raw", tmp_path / "May"):
        folder.mkdir(parents=True)
    for path in (data / "roe-deer").iterdir():
        header, *lines = path.read_text().splitlines(keepends=True)
        late = {line for line in lines if path.stem == "GSM01438" and re.search(LAST_MONTH, line)}
        (tmp_path / "work/raw" / path.name).write_text(
            "".join([header, *(x for x in lines if x not in late)])
        )
        if late:
            (tmp_path / "May" / path.name).write_text("".join([header, *(x for x in lines if x in late)]))
    finished = launch("test_workbench.session", tmp_path, archive)
    assert finished.returncode == 0, finished.stderr
    overview, *pages = pages_of(tmp_path / "maps.pdf")
    assert "5 animals" in overview
    assert [[name for name in DEER if name in page.split()] for page in pages] == [[name] for name in DEER]
    assert all(0.3 < float(re.search(r"0 [\d.]+ ([\d.]+) km", page)[1]) < 5 for page in pages)  # scale bars
    assert all(" km" in page and "90%" in page and "fixes, 200" in page for page in pages)
    assert "to 2006-05-27" in pages[DEER.index("M03")]


def session(folder):
    """Runs inside the desktop."""
    from qgis.utils import iface, plugins

    window, project, canvas = tidy_window(), QgsProject.instance(), iface.mapCanvas()
    work, size = folder / "work", (1366, 700)
    given = {
        "FOLDER": work / "raw",
        "DEPLOYMENTS": work / "raw/deployments.csv",
        "OUTPUT": work / "fixes.gpkg",
    }
    dialog = dialog_of("importfixes", **{name: str(path) for name, path in given.items()})
    (fixes,) = [layer for layer in press_run(dialog)[1] if layer.isSpatial()]
    dialog.close()
    pause(0.3)
    assert canvas.extent().height() < fixes.extent().height() / 3  # the study, without the strays
    iface.messageBar().clearWidgets()
    source = (work / "fixes.gpkg").read_bytes()

    plugins[PLUGIN].desktop.actions["panel"].trigger()
    settle(panel := plugins[PLUGIN].desktop.panel)
    listed = [panel.animals.topLevelItem(place) for place in range(panel.animals.topLevelItemCount())]
    assert [item.text(0) for item in listed] == DEER
    assert (listed[0].text(1), listed[0].text(3)[:3]) == ("1,650", "200")
    assert all(item.text(2) != "…" for item in listed)
    assert panel.animals.viewport().height() >= 7 * panel.animals.sizeHintForRow(0)

    excluded = review(panel, window, fixes)
    preview = tune(panel, window)
    assert (window.width(), window.height()) == size
    view, picked = canvas.extent(), panel.animals.currentItem().text(0)
    fixes.dataChanged.emit()  # as after an edit
    pause(0.2)
    settle(panel)
    assert (canvas.extent(), panel.animals.currentItem().text(0)) == (view, picked)
    ranges = run_all(panel)
    assert {key: area for key, area in areas(ranges).items() if key in preview} == pytest.approx(preview)
    assert (
        sum(row["n_fixes"] for row in rows(ranges) if row["level"] == 90) == fixes.featureCount() - excluded
    )
    repeat(QgsGui.historyProviderRegistry().queryEntries()[-1].entry, ranges)
    assert (work / "fixes.gpkg").read_bytes() == source
    before = areas(ranges)
    remembered(panel, work)

    panel.buttons["save"].click()
    ok, layers = press_run(dialog := filled(OUTPUT=work / "Roe deer.gpkg"))
    assert ok and {layer.name() for layer in layers} >= {"Ranges", "Fixes", "Tracks"}, log_of(dialog)
    dialog.close()
    settle(panel)
    assert panel.study and panel.review.excluded.sum() == excluded
    project.clear()
    settle(panel)
    assert not panel.layers.exceptedLayerList()  # a new layer at the address of one would be hidden too

    moved = Path(shutil.move(work, folder / "moved"))
    panel.open_study(moved / "Roe deer.gpkg")
    settle(panel)
    assert panel.study.path == moved / "Roe deer.gpkg"
    assert (
        panel.tuning.plain_values().items()
        >= {"METHOD": "kde", "BANDWIDTH": "120", "LEVELS": "60, 90"}.items()
    )
    assert panel.review.excluded.sum() == excluded
    (ranges,) = project.mapLayersByName("Ranges")
    assert areas(ranges) == pytest.approx(before)
    update(panel, window, folder, ranges, excluded)
    analyse(ranges)
    print_maps(panel, folder)
    assert (window.width(), window.height()) == size
    panel.close()
    assert not [layer for layer in project.mapLayers().values() if "review" in layer.name()]


def filled(**parameters):
    dialog = open_dialog()
    dialog.setParameters(
        dialog.createProcessingParameters() | {name: str(x) for name, x in parameters.items()}
    )
    return dialog


def run_all(panel):
    project = QgsProject.instance()
    before = set(project.mapLayers())
    panel.buttons["run"].click()
    wait_for(lambda: [key for key in set(project.mapLayers()) - before if "Home" in key])
    pause(0.2)
    return next(project.mapLayer(key) for key in set(project.mapLayers()) - before if "Home" in key)


def remembered(panel, work):
    """The project keeps the panel's settings and exclusions."""
    project, settings, excluded = QgsProject.instance(), panel.tuning.plain_values(), panel.review.excluded
    project.removeMapLayers([key for key in project.mapLayers() if "Home" in key])
    project.write(str(work / "deer.qgz"))
    project.clear()
    settle(panel)
    panel.tuning.fill({})
    from qgis.utils import iface

    iface.addProject(str(work / "deer.qgz"))
    pause(0.2)
    settle(panel)
    assert panel.tuning.plain_values() == settings and (panel.review.excluded == excluded).all()


def update(panel, window, folder, ranges, excluded):
    from levelset_home_range.layers.loading import _look

    before = areas(ranges)
    panel.animals.setCurrentItem(panel.animals.topLevelItem(0))
    settle(panel)
    pause(0.5)
    assert ranges.customProperty("levelset/look") == _look(ranges)  # showing one animal restyles nothing
    panel.buttons["update"].click()
    picture(dialog := filled(FOLDER=folder / "May"), "update")
    ok, layers = press_run(dialog)
    assert ok and "new fixes, of M03." in log_of(dialog), log_of(dialog)
    assert [layer.name() for layer in layers if "review" not in layer.name()] == ["Changes"]
    picture(dialog, "update-log")
    dialog.close()
    pause(0.3)
    settle(panel)
    picture(window, "updated")
    assert {key[0] for key, area in areas(ranges).items() if area != pytest.approx(before[key])} == {"M03"}
    assert panel.review.excluded.sum() == excluded
    assert panel.animals.topLevelItem(DEER.index("M03")).text(4) == "2006-05-27"


def analyse(ranges):
    """The dialog has the study's ranges already, states their settings, and has no boxes for them."""
    from qgis.utils import iface

    node = QgsProject.instance().layerTreeRoot().findLayer(ranges)
    node.setItemVisibilityChecked(False)  # as one does to look at another result
    iface.setActiveLayer(None)
    pause(0.1)
    dialog = dialog_of("overlap")
    node.setItemVisibilityChecked(True)
    picture(dialog, "analysis")
    assert dialog.createProcessingParameters()["SOURCE"] == ranges.id()
    assert len(dialog.mainWidget().wrappers) <= 6
    assert "Levels: 60, 90." in dialog.findChild(QLabel, "takenOver").text()
    ok, layers = press_run(dialog)
    assert ok and {row["level"] for layer in layers for row in rows(layer)} == {60, 90}, log_of(dialog)
    QgsProject.instance().removeMapLayers([layer.id() for layer in layers])
    dialog.setParameters({"LEVELS": "75"})  # as the History would
    assert "Levels" not in dialog.findChild(QLabel, "takenOver").text()
    assert dialog.mainWidget().wrappers["LEVELS"].parameterValue() == "75"
    dialog.close()


def print_maps(panel, folder):
    from qgis.PyQt.QtWidgets import QApplication
    from qgis.utils import iface

    panel.buttons["print"].click()
    dialog, ticks = filled(OUTPUT=folder / "maps.pdf"), []
    timer = QTimer(interval=1, timeout=lambda: ticks.append(QApplication.activeModalWidget()))
    timer.start()
    assert press_run(dialog)[0], log_of(dialog)
    timer.stop()
    assert len(ticks) >= len(DEER) and not any(ticks)  # the window answered between the pages
    assert [layout.name() for layout in QgsProject.instance().layoutManager().layouts()] == ["Home ranges"]
    dialog.close()
    pause(0.1)
    assert (folder / "maps.pdf").as_uri() in iface.messageBar().currentItem().text()


def settle(panel):
    pause(0.05)
    wait_for(lambda: not panel.is_busy)


def review(panel, window, fixes):
    """Step to each finding, and exclude the strays. Return how many fixes that is."""
    from qgis.utils import iface

    tab = panel.review
    panel.tabs.setCurrentWidget(tab)
    tab.buttons["next"].click()
    (stray, *_) = tab.screened.fixes.xy[tab.screened.findings[0].rows]
    assert iface.mapCanvas().extent().contains(*stray)
    picture(window, "review")
    for place, finding in enumerate(tab.screened.findings):
        tab.list.setCurrentItem(tab.list.topLevelItem(place))
        tab.buttons["exclude"].click()
        if finding.kind == "stopped":
            tab.buttons["restore"].click()
    strays = sum(len(finding.rows) for finding in tab.screened.findings if finding.kind != "stopped")
    fixes.selectAll()
    tab.buttons["selected"].click()
    assert "Fixes of 5 animals" in tab.summary.text() and tab.excluded.sum() == strays > 0

    fixes.removeSelection()
    panel.animals.setCurrentItem(panel.animals.topLevelItem(DEER.index("M03")))
    settle(panel)
    assert animals_drawn(fixes) == {"M03"}
    tab.buttons["selected"].click()
    assert "No fix of M03" in tab.summary.text() and iface.activeLayer() is fixes
    keys = {name: [each.id() for each in fixes.getFeatures(f"id = '{name}'")] for name in ("M03", "F09")}
    for reason, part in (("In the trap", slice(100, 103)), ("", slice(200, 205))):
        fixes.selectByIds(keys["M03"][part] + keys["F09"][part])
        tab.reason.setText(reason)
        tab.buttons["selected"].click()
    assert tab.excluded.sum() == strays + 8
    settle(panel)
    picture(window, "exclusions")
    last = tab.list.topLevelItemCount() - 1
    assert [tab.list.topLevelItem(at).text(0) for at in (last - 1, last)] == [
        "M03: In the trap",
        "M03: Excluded by hand",
    ]
    tab.list.setCurrentItem(tab.list.topLevelItem(last))
    tab.buttons["restore"].click()
    tab.list.setCurrentItem(tab.list.topLevelItem(last - 1).child(1))
    tab.buttons["restore"].click()
    panel.buttons["all"].click()
    assert [row["finding"] for row in rows(tab.marks.layer)].count("excluded") == strays + 2
    assert animals_drawn(fixes) == set(DEER)
    return strays + 2


def animals_drawn(fixes):
    """Those whose fixes the canvas draws, by its own settings."""
    from qgis.core import QgsMapSettings, QgsRenderedFeatureHandlerInterface
    from qgis.utils import iface

    class Seen(QgsRenderedFeatureHandlerInterface):
        def handleRenderedFeature(self, feature, *more):
            drawn.add(feature["id"])

    drawn, seen, settings = set(), Seen(), QgsMapSettings(iface.mapCanvas().mapSettings())
    settings.setLayers([fixes])
    settings.setExtent(fixes.extent())
    settings.addRenderedFeatureHandler(seen)
    image = QImage(settings.outputSize(), QImage.Format.Format_ARGB32)
    QgsMapRendererCustomPainterJob(settings, painter := QPainter(image)).renderSynchronously()
    painter.end()
    return drawn


def tune(panel, window):
    """Return the areas of the last preview."""
    from qgis.utils import iface

    tab = panel.tuning
    panel.tabs.setCurrentWidget(tab)
    panel.animals.setCurrentItem(panel.animals.topLevelItem(DEER.index("M03")))
    settle(panel)
    assert iface.mapCanvas().extent().intersects(tab.preview.layer.extent())
    picture(window, "panel")
    assert not re.search(r"\([A-Z_]{3,}\)|,N,\d", tab.outcome.toPlainText() + panel.about_fields.text())
    panel.tabs.setCurrentWidget(panel.fields_tab)
    picture(window, "fields")
    panel.tabs.setCurrentWidget(tab.charts)
    settle(panel)
    assert tab.charts.pixmap().width() > 100
    picture(window, "charts")
    panel.tabs.setCurrentWidget(tab)

    tab.compare.click()
    tab.method.setCurrentIndex(tab.method.findData("kde"))
    tab.own["kde"].set("BANDWIDTH", "wide")
    settle(panel)
    assert "bandwidth must be" in tab.outcome.toPlainText()
    tab.shared.set("LEVELS", "60, 90")
    for bandwidth in ("50", "300", "120"):
        tab.own["kde"].set("BANDWIDTH", bandwidth)
        pause(0.1)
    settle(panel)
    assert {(row["level"], row["params"]) for row in rows(tab.preview.layer)} == {
        (level, '{"bandwidth": 120.0}') for level in (60, 90)
    }
    assert {row["method"] for row in rows(tab.rival_preview.layer)} == {"longrun"}
    assert re.match(r"M03 \(kde\): 60%.*\nM03 \(longrun\): 50%", tab.outcome.toPlainText())
    picture(window, "compare")
    tab.compare.click()
    settle(panel)
    return areas(tab.preview.layer)


def repeat(entry, ranges):
    given = entry["parameters"]["inputs"]
    assert areas(run(entry["algorithm_id"].split(":")[1], **given)["OUTPUT"]) == pytest.approx(areas(ranges))
