"""What QGIS calls to load and unload the plugin."""

from importlib import import_module
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsProcessingProvider
from qgis.PyQt import sip
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAction, QDialog
from qgis.utils import plugins

from levelset_geo import __version__

from . import catalogue, requirements
from .tools.listed import Listed, Unavailable, icon

TITLE = "Levelset Home Range"


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "levelset"

    def name(self) -> str:
        return TITLE

    def versionInfo(self) -> str:
        return __version__

    def icon(self) -> QIcon:
        return icon(catalogue.HOME_RANGE.name)

    def loadAlgorithms(self) -> None:
        problem = requirements.unmet()
        for entry in catalogue.ENTRIES:
            self.addAlgorithm(Unavailable(entry, problem) if problem else _tool(entry))


def _tool(entry: catalogue.Entry) -> Listed:
    """Only the tools' own modules import NumPy, SciPy and Shapely."""
    module, _, name = entry.code.rpartition(".")
    try:
        return getattr(import_module(f".tools.{module}", __package__), name)(entry)
    except Exception as error:  # such as a SciPy built for another NumPy; raising it would abort qgis_process
        return Unavailable(entry, f"A Python package fails to load ({error!r}). Update or reinstall QGIS.")


class Plugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.provider: Provider | None = None
        self.actions: list[Any] = []

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()
        for entry in catalogue.ENTRIES:
            action = self._action(entry)
            self.actions.append(action)
            self.iface.addPluginToVectorMenu(TITLE, action)
            if entry is catalogue.HOME_RANGE:
                self.iface.addToolBarIcon(action)
        if problem := requirements.unmet():
            self.iface.messageBar().pushMessage(TITLE, problem, Qgis.MessageLevel.Warning, 0)

    def unload(self) -> None:
        for action in self.actions:
            self.iface.removePluginVectorMenu(TITLE, action)
            self.iface.removeToolBarIcon(action)
            action.deleteLater()
        if self.actions:
            self._delete_idle_dialogs()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
        self.provider, self.actions = None, []

    def _delete_idle_dialogs(self) -> None:
        """QGIS keeps closed batch dialogs, and crashes if one outlives the provider of its tool."""
        for dialog in self.iface.mainWindow().findChildren(QDialog):
            ours = hasattr(dialog, "runButton") and isinstance(dialog.algorithm(), Listed)
            if ours and not dialog.isVisible() and dialog.runButton().isEnabled():
                sip.delete(dialog)

    def _action(self, entry: catalogue.Entry) -> Any:
        action = QAction(icon(entry.name), f"{entry.title}…", self.iface.mainWindow())
        action.triggered.connect(lambda: self._open(entry))
        return action

    def _open(self, entry: catalogue.Entry) -> None:
        if "processing" in plugins:
            import_module("processing").execAlgorithmDialog(f"levelset:{entry.name}")
        else:
            self.iface.messageBar().pushWarning(TITLE, "Turn on Processing in the Plugin Manager first.")
