"""Take the pictures of docs/qgis.md anew: python tools/test_plugin.py screenshots.py"""

import subprocess

from desktop import dialog_of, launch, log_of, pause, picture, press_run, tidy_window, wait_for
from helpers import PLUGIN, ROOT, in_library, run
from qgis.core import QgsProject
from test_workbench import settle


def test_take_the_pictures(tmp_path, archive, monkeypatch):
    monkeypatch.setenv("LEVELSET_GEO_PICTURES", str(tmp_path))
    finished = launch("screenshots.take", tmp_path, archive)
    assert finished.returncode == 0, finished.stderr
    page = ["-f", "2", "-singlefile", "-r", "90", "-png", tmp_path / "maps.pdf", tmp_path / "qgis-page"]
    subprocess.run(["pdftoppm", *page], check=True)
    for path in tmp_path.glob("qgis-*.png"):  # a palette makes them a third of the size
        small = f"Image.open({str(path)!r}).convert('RGB').quantize(256, Image.Quantize.MAXCOVERAGE, 3)"
        saved = str(ROOT / "docs/images" / path.name)
        in_library(f"from PIL import Image\n{small}.save({saved!r}, optimize=True)")


def take(folder):
    from qgis.utils import iface, plugins

    def added(tool, name=None, **parameters):
        dialog = dialog_of(tool, **parameters)
        if name:
            dialog.resize(900, 680)
            picture(dialog, name)
        ok, layers = press_run(dialog)
        assert ok, log_of(dialog)
        dialog.close()
        return {layer.name(): layer for layer in layers}

    window = tidy_window()
    example = added("examplestudy")
    fixes, land = example["Example fixes"], example["Example land"]
    ranges = added("homerange", "dialog", INPUT=fixes, DENSITY="TEMPORARY_OUTPUT")
    tree = QgsProject.instance().layerTreeRoot()
    tree.findGroup("Density rasters").setItemVisibilityChecked(False)
    tree.findGroup("Density rasters").setExpanded(False)
    iface.mapCanvas().setExtent(fixes.extent().buffered(700))
    iface.mapCanvas().refresh()
    shoot(window, "ranges")
    run("printmaps", INPUT=ranges["Home ranges"], FIXES=fixes, BACKGROUND=[land], OUTPUT=folder / "maps.pdf")
    QgsProject.instance().removeMapLayer(ranges.pop("Home ranges"))
    tree.findGroup("Density rasters").setItemVisibilityChecked(True)
    tree.findGroup("Density rasters").setExpanded(True)
    tree.findLayer(fixes).setItemVisibilityChecked(False)
    shoot(window, "density")
    tree.removeChildNode(tree.findGroup("Density rasters"))
    tree.findLayer(fixes).setItemVisibilityChecked(True)

    plugins[PLUGIN].desktop.show_panel()
    settle(panel := plugins[PLUGIN].desktop.panel)
    panel.animals.setCurrentItem(panel.animals.topLevelItem(0))
    settle(panel)
    shoot(window, "panel")
    for key, shift in (
        (300, (-16_000, 6000)),
        (900, (9000, 15_000)),
        (5000, (-14_000, -9000)),
    ):  # errors to find
        place = fixes.getGeometry(key)
        place.translate(*shift)
        fixes.dataProvider().changeGeometryValues({key: place})
    fixes.dataChanged.emit()
    settle(panel)
    panel.buttons["all"].click()
    panel.tabs.setCurrentWidget(panel.review)
    panel.review.buttons["tracks"].click()
    wait_for(lambda: QgsProject.instance().mapLayersByName("Tracks"))
    panel.review.buttons["next"].click()
    shoot(window, "review")
    panel.close()

    run("savestudy", load=True, INPUT=fixes, METHOD="kde", BY=["season"], OUTPUT=folder / "Example.gpkg")
    for tool, name, given in (
        ("overlap", "analysis", {}),
        ("updatestudy", "update", {"STUDY": "Example.gpkg"}),
    ):
        (dialog := dialog_of(tool, **given)).resize(900, 560)
        picture(dialog, name)
        dialog.close()


def shoot(window, name):
    from qgis.utils import iface

    pause(0.2)  # for the messages to arrive
    iface.messageBar().clearWidgets()
    picture(window, name)
