"""What QGIS calls to load and unload the plugin."""

from __future__ import annotations

from html import escape
from importlib import import_module
from typing import Any

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingAlgorithm,
    QgsProcessingException,
    QgsProcessingProvider,
)
from qgis.PyQt.QtGui import QIcon
from qgis.utils import pluginMetadata

from . import requirements
from .resources import FOLDER, MAIN_TOOL, PROVIDER, TITLE, icon_path, tr


class Plugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.provider: Provider | None = None
        self.desktop: Any = None

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()
        if self.provider and self.provider.problem:
            self.iface.messageBar().pushMessage(TITLE, self.provider.problem, Qgis.MessageLevel.Warning, 0)
        else:
            self.desktop = import_module(".desktop", __package__).Desktop(self.iface)

    def unload(self) -> None:
        if self.desktop is not None:
            self.desktop.unload()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
        self.provider = self.desktop = None


class Provider(QgsProcessingProvider):
    def __init__(self) -> None:
        super().__init__()
        self.problem = requirements.unmet_requirements()

    def id(self) -> str:
        return PROVIDER

    def name(self) -> str:
        return TITLE

    def versionInfo(self) -> str:
        return pluginMetadata(__package__, "version")

    def icon(self) -> QIcon:
        return QIcon(icon_path(MAIN_TOOL))

    def warningMessage(self) -> str:
        return self.problem

    def loadAlgorithms(self) -> None:
        tools: list[Any] = []
        try:
            tools = [] if self.problem else import_module(".tools", __package__).every_tool()
        except Exception as error:  # such as a SciPy for another NumPy; raising would abort qgis_process
            advice = tr("A Python package fails to load ({!r}). Update or reinstall QGIS.")
            self.problem = advice.format(error)
        for tool in tools or [Unavailable(path.stem, self.problem) for path in FOLDER.glob("icons/*.svg")]:
            self.addAlgorithm(tool)


class Unavailable(QgsProcessingAlgorithm):
    """Answers to a tool's id while something is missing, and says how to get it. One shows in the Toolbox."""

    def __init__(self, tool: str, problem: str) -> None:
        super().__init__()
        self.tool, self.problem = tool, problem

    def createInstance(self) -> Unavailable:
        return Unavailable(self.tool, self.problem)

    def name(self) -> str:
        return self.tool

    def displayName(self) -> str:
        return tr("Home range") if self.tool == MAIN_TOOL else self.tool

    def flags(self) -> Any:
        hidden = Qgis.ProcessingAlgorithmFlag.HideFromToolbox
        return super().flags() if self.tool == MAIN_TOOL else super().flags() | hidden

    def initAlgorithm(self, configuration: Any = None) -> None:
        pass

    def shortHelpString(self) -> str:
        return escape(self.problem, quote=False)

    def canExecute(self) -> tuple[bool, str]:
        return False, self.problem

    def processAlgorithm(self, parameters: Any, context: Any, feedback: Any) -> dict[str, Any]:
        raise QgsProcessingException(self.problem)
