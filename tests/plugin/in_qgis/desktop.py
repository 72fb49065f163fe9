"""Start the QGIS desktop on a virtual screen, and work it from inside as a user would."""

import os
import subprocess
import sys
import traceback
from pathlib import Path

from qgis.core import QgsProject
from qgis.PyQt.QtCore import QEventLoop, QTimer

HERE = Path(__file__).parent


def launch(scenario, folder, archive, timeout=900):
    """Install the zip into a fresh profile, and call `scenario(folder)`, given as "module.function"."""
    start = folder / "start.py"
    start.write_text(
        f"import sys\nsys.path[:0] = {[str(HERE)]!r}\nimport desktop\n"
        f"desktop.play({scenario!r}, {str(folder)!r}, {str(archive)!r})\n"
    )
    variables = os.environ | {"QT_QPA_PLATFORM": "xcb"}
    variables.pop("QGIS_CUSTOM_CONFIG_PATH", None)
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24", "timeout", str(timeout)]
    quiet = ["--nologo", "--noversioncheck", "--globalsettingsfile", HERE / "offline.ini"]
    command = [*screen, "qgis", *quiet, "--profiles-path", folder / "profiles", "--code", start]
    return subprocess.run(command, env=variables, cwd=folder, capture_output=True, text=True)


def play(scenario, folder, archive):
    def fail(*error):
        traceback.print_exception(*error, file=sys.__stderr__)
        sys.__stderr__.flush()
        os._exit(1)

    def go():
        import pyplugin_installer
        from qgis.utils import iface

        sys.excepthook = fail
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

    dialog = processing.createAlgorithmDialog(f"levelset:{tool}", parameters)
    dialog.show()
    return dialog


def press_run(dialog):
    """Press Run and wait. Return whether it went well, and the layers that were added."""
    before, outcome = set(QgsProject.instance().mapLayers()), []
    dialog.algorithmFinished.connect(lambda ok, results: outcome.append(ok))
    dialog.runButton().click()
    while not outcome:
        pause(0.02)
    return outcome[0], [
        layer for key, layer in QgsProject.instance().mapLayers().items() if key not in before
    ]


def log_of(dialog):
    from qgis.PyQt.QtWidgets import QTextEdit

    return dialog.findChild(QTextEdit, "txtLog").toPlainText()
