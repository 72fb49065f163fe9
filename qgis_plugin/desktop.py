"""What the plugin adds to the QGIS window: the menu, the toolbar's buttons and the boxes of the dialogs."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from qgis.core import Qgis, QgsProject
from qgis.gui import QgsGui
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QEventLoop, Qt, QTimer, QUrl
from qgis.PyQt.QtGui import QDesktopServices, QIcon
from qgis.PyQt.QtWidgets import QAction, QApplication, QMenu
from qgis.utils import plugins

from levelset_geo.hosting import Question, qml

from .choice_box import ChoiceBoxes
from .layers.loading import remember_styles
from .panel.dock import Panel
from .panel.preview_layer import preview_layers
from .question_dialog import QuestionDialog
from .resources import MAIN_TOOL, PROVIDER, TITLE, icon_path, manual_url, tr
from .tools import every_tool
from .tools.base import GROUPS, Tool, questions
from .tools.printing import is_printable


class Desktop:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.actions: dict[str, Any] = {}
        self.panel: Any = None
        self.dialogs: list[Any] = []  # one that no Python name holds loses its methods
        self.boxes = ChoiceBoxes()
        QgsGui.processingGuiRegistry().addParameterWidgetFactory(self.boxes)
        QgsProject.instance().layersAdded.connect(remember_styles)
        iface.projectRead.connect(_drop_preview_layers)
        questions.asked.connect(_ask)
        self.menus = {group: QMenu(title) for group, title in GROUPS.items() if group != "start"}
        self._add("panel", tr("Panel"), self.show_panel)
        for tool in every_tool():
            launch = partial(self.launch, tool.name(), {}, False)
            self._add(tool.name(), f"{tool.displayName()}…", launch, self.menus.get(tool.groupId()))
        for menu in self.menus.values():
            iface.addPluginToVectorMenu(TITLE, menu.menuAction())
        self._add("manual", tr("Manual"), lambda: QDesktopServices.openUrl(QUrl(manual_url("qgis"))))
        for name in ("panel", MAIN_TOOL):
            iface.addToolBarIcon(self.actions[name])

    def show_panel(self) -> None:
        if self.panel is None:
            self.panel = Panel(self.launch)
            box, active = self.panel.layers, self.panel.last_layer() or self.iface.activeLayer()
            box.setCurrentIndex(next((n for n in range(box.count()) if box.layer(n) is active), 0))
            # As a tab beside the Toolbox and the like, since two panels above each other outgrow a laptop.
            self.iface.addTabifiedDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.panel, [], True)
            width = 70 * self.panel.fontMetrics().averageCharWidth()  # of the table of animals
            self.iface.mainWindow().resizeDocks([self.panel], [width], Qt.Orientation.Horizontal)
        self.panel.setUserVisible(True)

    def launch(self, tool: str, parameters: dict[str, Any], at_once: bool) -> Any:
        """Open a tool's dialog. A run `at_once` is in the History like any other."""
        if "processing" not in plugins:
            self.iface.messageBar().pushWarning(TITLE, tr("Turn on Processing in the Plugin Manager first."))
            return None
        given = _print_parameters(self.iface) if tool == "printmaps" else parameters
        dialog = import_module("processing").createAlgorithmDialog(f"{PROVIDER}:{tool}", given)
        self.dialogs = [*(other for other in self.dialogs if not sip.isdeleted(other)), dialog]
        dialog.show()
        if at_once:
            dialog.algorithmFinished.connect(
                lambda went_well, _: went_well and QTimer.singleShot(0, dialog.close)
            )
            dialog.runButton().click()
        return dialog

    def unload(self) -> None:
        if self.panel is not None:
            self.panel.rest()
            self.iface.removeDockWidget(self.panel)
            sip.delete(self.panel)
        _delete_dialogs()
        for action in self.actions.values():
            self.iface.removePluginVectorMenu(TITLE, action)
            self.iface.removeToolBarIcon(action)
            action.deleteLater()
        for menu in self.menus.values():
            self.iface.removePluginVectorMenu(TITLE, menu.menuAction())
        questions.asked.disconnect(_ask)
        self.iface.projectRead.disconnect(_drop_preview_layers)
        QgsProject.instance().layersAdded.disconnect(remember_styles)
        QgsGui.processingGuiRegistry().removeParameterWidgetFactory(self.boxes)

    def _add(self, name: str, title: str, act: Callable[[], object], menu: Any = None) -> None:
        self.actions[name] = action = QAction(QIcon(icon_path(name)), title, self.iface.mainWindow())
        action.triggered.connect(lambda: act())
        if menu:
            menu.addAction(action)
        else:
            self.iface.addPluginToVectorMenu(TITLE, action)


def _ask(tool: str, question: Question) -> None:
    """Put a run's question over the dialog that started it, and run again with the answer."""
    for dialog in (widget for widget in QApplication.allWidgets() if hasattr(widget, "setParameters")):
        running = hasattr(dialog, "runButton") and dialog.isVisible() and dialog.cancelButton().isEnabled()
        if running and dialog.algorithm().id() == f"{PROVIDER}:{tool}":
            QuestionDialog(dialog, dialog.algorithm(), question, partial(_run_again, dialog)).open()
            return


def _run_again(dialog: Any, answer: dict[str, Any]) -> None:
    dialog.setParameters(dialog.createProcessingParameters() | answer)
    dialog.runButton().click()


def _drop_preview_layers() -> None:
    """A project that was saved while the panel was open has them, empty."""
    QgsProject.instance().removeMapLayers([layer.id() for layer in preview_layers()])


def _print_parameters(iface: Any) -> dict[str, Any]:
    """The topmost ranges on the map, over those of its layers that are no results or points."""
    shown = [layer for layer in iface.mapCanvas().layers() if layer not in preview_layers()]
    vectors = [layer for layer in shown if layer.type() == Qgis.LayerType.Vector]
    ranges = [layer.id() for layer in vectors if is_printable(layer)]
    points = [layer for layer in vectors if layer.geometryType() == Qgis.GeometryType.Point]
    beneath = [layer.id() for layer in shown if not layer.customProperty(qml.MARK) and layer not in points]
    return {"INPUT": ranges[0], "BACKGROUND": [key for key in beneath if key not in ranges]} if ranges else {}


def _delete_dialogs() -> None:
    """QGIS crashes if a tool's dialog, open or closed, is used once its provider has gone.

    They are found by what they can do: from QGIS 4.2 they are widgets, and may be docked.
    """
    for dialog in [widget for widget in QApplication.allWidgets() if hasattr(widget, "runButton")]:
        if not sip.isdeleted(dialog) and isinstance(dialog.algorithm(), Tool):
            dialog.cancelButton().click()
            while not dialog.runButton().isEnabled():  # it is running
                QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
            dialog.close()
            sip.delete(dialog)
