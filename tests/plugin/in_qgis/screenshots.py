"""Take the pictures of docs/qgis.md anew: python tools/test_plugin.py screenshots.py"""

from desktop import dialog_of, launch, log_of, pause, press_run
from helpers import ROOT, in_library
from qgis.core import QgsProject
from qgis.PyQt.QtWidgets import QDockWidget, QToolBar


def test_take_the_pictures(tmp_path, archive):
    finished = launch("screenshots.take", tmp_path, archive)
    assert finished.returncode == 0, finished.stderr
    for path in tmp_path.glob("qgis-*.png"):  # a palette makes them a third of the size
        picture = f"Image.open({str(path)!r}).convert('RGB').quantize(256, Image.Quantize.MAXCOVERAGE, 3)"
        in_library(
            f"from PIL import Image\n{picture}.save({str(ROOT / 'docs/images' / path.name)!r}, optimize=True)"
        )


def take(folder):
    from qgis.utils import iface

    def save(widget, name):
        pause(1.5)
        widget.grab().save(str(folder / f"qgis-{name}.png"))

    def run(tool, picture=None, **parameters):
        dialog = dialog_of(tool, **parameters)
        if picture:
            dialog.resize(900, 680)
            save(dialog, picture)
        ok, layers = press_run(dialog)
        if not ok:
            raise RuntimeError(log_of(dialog))
        dialog.close()
        return layers

    window = iface.mainWindow()
    window.showNormal()
    window.resize(1200, 760)
    for bar in window.findChildren(QToolBar):
        if bar.parent() is window:
            bar.setVisible(bar.objectName() in ("mFileToolBar", "mMapNavToolBar", "mPluginToolBar"))
    window.findChild(QDockWidget, "Browser").hide()
    toolbox = window.findChild(QDockWidget, "ProcessingToolbox")
    toolbox.show()
    toolbox.searchBox.setText("telemetry")
    fixes = next(layer for layer in run("examplestudy") if "fixes" in layer.name())
    run("homerange", "dialog", INPUT=fixes)
    iface.messageBar().clearWidgets()
    iface.mapCanvas().setExtent(fixes.extent().buffered(500))
    iface.mapCanvas().refresh()
    save(window, "ranges")
    toolbox.hide()
    tree = QgsProject.instance().layerTreeRoot()
    run("homerange", INPUT=fixes, DENSITY="TEMPORARY_OUTPUT")
    for node in tree.findLayers():
        node.setItemVisibilityChecked(node.name() == "Alva density" or "land" in node.name())
        node.setExpanded(node.name() == "Alva density")
    save(window, "density")
