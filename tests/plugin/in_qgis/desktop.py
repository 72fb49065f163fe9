"""Start the QGIS desktop on a virtual screen, and work it from inside as a user would."""

import faulthandler
import gc
import os
import subprocess
import sys
import time
import traceback
from pathlib import Path

from qgis.core import QgsProject
from qgis.PyQt.QtCore import QEventLoop, QTimer
from qgis.PyQt.QtWidgets import QApplication, QDockWidget, QTextEdit, QToolBar

HERE = Path(__file__).parent


def launch(scenario, folder, archive, timeout=900):
    """Install the zip into a fresh profile, and call `scenario(folder)`, given as "module.function"."""
    start = folder / "start.py"
    start.write_text(
        f"import sys\nsys.path[:0] = {[str(HERE)]!r}\nimport desktop\n"
        f"desktop.play({scenario!r}, {str(folder)!r}, {str(archive)!r}, {timeout - 30})\n"
    )
    variables = os.environ | {"QT_QPA_PLATFORM": "xcb"}
    variables.pop("QGIS_CUSTOM_CONFIG_PATH", None)
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24", "timeout", str(timeout)]
    quiet = ["--nologo", "--noversioncheck", "--globalsettingsfile", HERE / "offline.ini"]
    command = [*screen, "qgis", *quiet, "--profiles-path", folder / "profiles", "--code", start]
    return subprocess.run(command, env=variables, cwd=folder, capture_output=True, text=True)


def play(scenario, folder, archive, patience):
    def fail(*error):
        traceback.print_exception(*error, file=sys.__stderr__)
        sys.__stderr__.flush()
        QApplication.primaryScreen().grabWindow(0).save(f"{folder}/failure.png")
        os._exit(1)

    def go():
        import pyplugin_installer
        from qgis.utils import iface

        sys.excepthook = fail
        faulthandler.enable(sys.__stderr__)
        faulthandler.dump_traceback_later(patience, file=sys.__stderr__)  # so that a hang shows where it is
        pyplugin_installer.instance().installFromZipFile(archive)
        module, function = scenario.split(".")
        getattr(__import__(module), function)(Path(folder))
        QgsProject.instance().clear()
        iface.actionExit().trigger()

    QTimer.singleShot(0, go)


def pause(seconds):
    loop = QEventLoop()
    QTimer.singleShot(int(1000 * seconds), loop.quit)
    loop.exec()


def dialog_of(tool, **parameters):
    import processing

    gc.collect()  # shows up any object that only chance kept alive
    dialog = processing.createAlgorithmDialog(f"levelset:{tool}", parameters)
    dialog.show()
    return dialog


def press_run(dialog):
    """Press Run and wait. Return whether it went well, and the layers that were added."""
    before, outcome = set(QgsProject.instance().mapLayers()), []
    dialog.algorithmFinished.connect(lambda ok, results: outcome.append(ok))
    dialog.runButton().click()
    assert outcome or not dialog.runButton().isEnabled(), "The dialog refused its parameters."
    wait_for(lambda: outcome)
    return outcome[0], [
        layer for key, layer in QgsProject.instance().mapLayers().items() if key not in before
    ]


def log_of(dialog):
    return dialog.findChild(QTextEdit, "txtLog").toPlainText()


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        pause(0.01)


def open_dialog():
    """The one dialog of a tool that is on the screen."""
    pause(0.1)
    (dialog,) = [
        each for each in QApplication.allWidgets() if hasattr(each, "runButton") and each.isVisible()
    ]
    return dialog


def picture(widget, name):
    """Save what a widget shows, if pictures are being taken."""
    if folder := os.environ.get("LEVELSET_GEO_PICTURES"):
        pause(1.5)
        widget.grab().save(f"{folder}/qgis-{name}.png")


def tidy_window(width=1366, height=700):
    """The size is what a screen of 1366 x 768 leaves beside a title bar and a task bar."""
    from qgis.utils import iface

    window = iface.mainWindow()
    window.showNormal()
    window.resize(width, height)
    for bar in window.findChildren(QToolBar):
        if bar.parent() is window:
            bar.setVisible(bar.objectName() in ("mFileToolBar", "mMapNavToolBar", "mPluginToolBar"))
    window.findChild(QDockWidget, "Browser").hide()
    iface.messageBar().clearWidgets()
    return window
