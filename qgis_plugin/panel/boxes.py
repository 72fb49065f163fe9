"""The boxes of a tool's parameters, as its dialog would show them."""

from collections.abc import Callable, Collection
from typing import Any

from qgis.core import NULL, QgsProcessingContext, QgsProject
from qgis.gui import (
    QgsCollapsibleGroupBoxBasic,
    QgsGui,
    QgsProcessingContextGenerator,
    QgsProcessingGui,
    QgsProcessingParameterWidgetContext,
)
from qgis.PyQt.QtWidgets import QAbstractSpinBox, QFormLayout, QLabel, QVBoxLayout, QWidget

from ..resources import tr
from ..tools.base import Tool

SHORT_LABELS = {"LEVELS": tr("Levels (percent)"), "BY": tr("Periods")}


class _Contexts(QgsProcessingContextGenerator):
    def __init__(self) -> None:
        super().__init__()
        self.context = QgsProcessingContext()
        self.context.setProject(QgsProject.instance())

    def processingContext(self) -> QgsProcessingContext:
        return self.context


class ParameterBoxes(QWidget):
    """One for each parameter that is named. All but those `in_front` are folded away under the `heading`."""

    def __init__(
        self,
        tool: Tool,
        names: Collection[str],
        in_front: Collection[str],
        heading: str,
        changed: Callable[[], object],
    ) -> None:
        super().__init__()
        self.tool, self.contexts, self.wrappers = tool, _Contexts(), {}
        self.is_filling = False
        self.folded = QgsCollapsibleGroupBoxBasic(heading)
        column, plain, advanced = QVBoxLayout(self), form(), form()
        advanced.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapAllRows)  # some boxes need the whole width
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(plain)
        column.addWidget(self.folded)
        self.folded.setLayout(advanced)
        self.fixes = self._wrap(tool.parameterDefinition("INPUT"))  # unseen: the fields' boxes follow it
        for definition in (each for each in tool.parameterDefinitions() if each.name() in names):
            self.wrappers[definition.name()] = wrapper = self._wrap(definition)
            label = QLabel(
                text := SHORT_LABELS.get(definition.name(), definition.description()),
                wordWrap=len(text) > 30,
                toolTip=definition.help(),
            )
            rows = plain if definition.name() in in_front else advanced
            rows.addRow(*[label] * bool(wrapper.createWrappedLabel()), wrapper.wrappedWidget())
            wrapper.wrappedWidget().show()
            wrapper.postInitialize([self.fixes])
            wrapper.widgetValueHasChanged.connect(lambda _: self.is_filling or changed())
        self.folded.setCollapsed(True)
        self.folded.setHidden(not advanced.rowCount())

    def values(self) -> dict[str, Any]:
        return {name: wrapper.parameterValue() for name, wrapper in self.wrappers.items()}

    def plain_values(self) -> dict[str, Any]:
        """The values that are not empty, in forms that JSON can hold."""
        context, values = self.contexts.context, self.values()
        return {
            name: value
            if isinstance(value, str | int | float | list)
            else self.tool.parameterDefinition(name).valueAsJsonObject(value, context)
            for name, value in values.items()
            if value not in (None, NULL, "", [])
        }

    def fill(self, values: dict[str, Any]) -> None:
        """Set every box, to its default if it is not named, without reporting a change."""
        self.is_filling = True
        for name in self.wrappers:
            self.set(name, values.get(name, self.tool.parameterDefinition(name).defaultValue()))
        self.is_filling = False

    def set(self, name: str, value: Any) -> None:
        self.wrappers.get(name, self.fixes).setParameterValue(value, self.contexts.context)

    def call_unset(self, word: str) -> None:
        """Show it in the boxes of numbers that are left empty, where QGIS says "Not set"."""
        for box in self.findChildren(QAbstractSpinBox):
            if box.specialValueText():
                box.setSpecialValueText(word)

    def _wrap(self, definition: Any) -> Any:
        registry, surroundings = QgsGui.processingGuiRegistry(), QgsProcessingParameterWidgetContext()
        wrapper = registry.createParameterWidgetWrapper(definition, QgsProcessingGui.WidgetType.Standard)
        wrapper.setParent(self)
        surroundings.setProject(QgsProject.instance())
        wrapper.setWidgetContext(surroundings)
        wrapper.registerProcessingContextGenerator(self.contexts)
        widget = wrapper.createWrappedWidget(self.contexts.context)
        widget.setParent(self)
        widget.hide()
        return wrapper


def form() -> QFormLayout:
    rows = QFormLayout()
    rows.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
    return rows
