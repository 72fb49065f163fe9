"""A tool as the Toolbox lists it. This much works without NumPy, SciPy and Shapely."""

from html import escape
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsProcessingAlgorithm, QgsProcessingException
from qgis.PyQt.QtGui import QIcon

from ..catalogue import GROUPS, HOME_RANGE, Entry

ICONS = Path(__file__).parent.parent / "icons"


def icon_path(name: str) -> str:
    """A method without an icon of its own takes the plugin's."""
    own = ICONS / f"{name}.svg"
    return str(own if own.exists() else ICONS / f"{HOME_RANGE.name}.svg")


def icon(name: str) -> QIcon:
    return QIcon(icon_path(name))


def _is_advanced(parameter: Any) -> bool:
    return bool(parameter.flags() & Qgis.ProcessingParameterFlag.Advanced)


class Listed(QgsProcessingAlgorithm):
    def __init__(self, entry: Entry) -> None:
        super().__init__()
        self.entry = entry

    def createInstance(self) -> "Listed":
        return type(self)(self.entry)

    def name(self) -> str:
        return self.entry.name

    def displayName(self) -> str:
        return self.entry.title

    def groupId(self) -> str:
        return self.entry.group

    def group(self) -> str:
        return GROUPS[self.entry.group]

    def tags(self) -> list[str]:
        return ["home range", "animal", "gps", "telemetry", "isopleth", "utilization distribution"]

    def icon(self) -> QIcon:
        return icon(self.entry.name)

    def svgIconPath(self) -> str:
        return icon_path(self.entry.name)

    def shortDescription(self) -> str:
        return self.entry.what

    def shortHelpString(self) -> str:
        """What it does, when to choose it, what each parameter changes, and what to cite."""
        settings = [
            f"<b>{escape(parameter.description())}</b>: {escape(parameter.help(), quote=False)}"
            for parameter in sorted(self.parameterDefinitions(), key=_is_advanced)
        ]
        return "\n".join(
            [
                escape(self.entry.what, quote=False),
                f"<b>When to choose it.</b> {escape(self.entry.when, quote=False)}",
                *settings,
                *(f"<b>Cite</b>: {escape(citation, quote=False)}" for citation in self.entry.citations),
            ]
        )


class Unavailable(Listed):
    """Stands in for a tool while a package is missing, and says how to get it."""

    def __init__(self, entry: Entry, problem: str) -> None:
        super().__init__(entry)
        self.problem = problem

    def createInstance(self) -> "Unavailable":
        return Unavailable(self.entry, self.problem)

    def initAlgorithm(self, configuration: Any = None) -> None:
        pass

    def shortHelpString(self) -> str:
        return escape(self.problem, quote=False)

    def canExecute(self) -> tuple[bool, str]:
        return False, self.problem

    def processAlgorithm(self, parameters: Any, context: Any, feedback: Any) -> dict[str, Any]:
        raise QgsProcessingException(self.problem)
