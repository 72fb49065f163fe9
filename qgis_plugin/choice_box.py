"""A box of choices that shows plain words, while models and scripts keep the short values."""

from typing import Any

from qgis.gui import (
    QgsAbstractProcessingParameterWidgetWrapper,
    QgsCheckableComboBox,
    QgsGui,
    QgsProcessingParameterWidgetFactoryInterface,
)
from qgis.PyQt import sip
from qgis.PyQt.QtWidgets import QComboBox, QHBoxLayout, QWidget

from .tools.parameters import CHOICE_BOX, as_word

# When Python asks QGIS for a box, it gets a second wrapper of the C++ object, and ours is cut off from it.
# C++ still calls ours, and crashes if it has been freed. So they are kept for good, also past a reinstall.
_kept = QgsGui.levelset_boxes = getattr(QgsGui, "levelset_boxes", [])


class ChoiceBox(QgsAbstractProcessingParameterWidgetWrapper):
    """It must call none of QGIS's methods on itself, or on the widget that it hands over."""

    def __init__(self, definition: Any, kind: Any) -> None:
        super().__init__(definition, kind)
        self.choices, self.tip = definition.metadata()["choices"], definition.toolTip()
        self.several = definition.type() == "enum" and definition.allowMultiple()
        self.is_flag = definition.type() == "boolean"
        self.address = sip.unwrapinstance(self)
        self.on_end, self.on_change = lambda: setattr(self, "address", 0), lambda: self._changed()
        self.destroyed.connect(self.on_end)
        _kept.append(self)

    def createWidget(self) -> Any:
        self.box = QgsCheckableComboBox() if self.several else QComboBox()
        self.box.setToolTip(self.tip)
        self.box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        for word, label in self.choices:
            self.box.addItem(label, word)
        changed = self.box.checkedItemsChanged if self.several else self.box.currentIndexChanged
        changed.connect(self.on_change)
        self.holder = QWidget()
        row = QHBoxLayout(self.holder)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.box)
        return self.holder

    def setWidgetValue(self, value: Any, context: Any) -> None:
        if self.several:
            words = value if isinstance(value, list) else as_word(value).split(",")
            self.box.deselectAllOptions()
            places = [self.box.findData(word) for word in words]
            self.box.setCheckedItems([self.box.itemText(place) for place in places if place >= 0])
            return
        if self.box.findData(word := as_word(value)) < 0 and word:  # such as a field that a script named
            self.box.addItem(word, word)
        self.box.setCurrentIndex(max(0, self.box.findData(word)))

    def widgetValue(self) -> Any:
        value = self.box.checkedItemsData() if self.several else self.box.currentData()
        return None if not value else value == "true" if self.is_flag else value

    def _changed(self) -> None:
        if self.address:
            current = sip.wrapinstance(self.address, QgsAbstractProcessingParameterWidgetWrapper)
            current.widgetValueHasChanged.emit(current)


class ChoiceBoxes(QgsProcessingParameterWidgetFactoryInterface):
    def parameterType(self) -> str:
        return CHOICE_BOX

    def createWidgetWrapper(self, parameter: Any, kind: Any) -> ChoiceBox:
        return ChoiceBox(parameter, kind)
