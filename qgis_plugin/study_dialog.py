"""The dialog of a tool that can take settings from a study, a result or a file. It shows what it will run.

It has no boxes for the settings that the tool takes over, and states them in words instead. A box appears
if it is given a value, as by the History. Models, batches and scripts have every parameter.
"""

from typing import Any

from processing.gui.AlgorithmDialog import AlgorithmDialog
from qgis.core import Qgis, QgsProcessingFeedback, QgsProject
from qgis.gui import QgsFieldComboBox, QgsProcessingParametersGenerator
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QLabel
from qgis.utils import iface

from levelset_geo.hosting import DEFAULT_LEVELS, DEFAULT_METHOD, SAVED_OPTIONS, SECTIONS, STUDY, LevelsetError

from .layers.memory import ORIGIN
from .layers.saved_study import table_of
from .resources import tr
from .tools.inputs import input_of
from .tools.parameters import PLAIN_WORDS, as_parameters, as_word
from .tools.run import Run
from .tools.settings_files import settings_in
from .tools.study import STARTS, format_parameters

HIDDEN = Qgis.ProcessingParameterFlag.Hidden
SOURCES = ("SOURCE", "STUDY", "SETTINGS")  # the boxes that bring settings


class StudyDialog(AlgorithmDialog):
    def __init__(self, tool: Any, parent: Any) -> None:
        for each in tool.parameterDefinitions():
            if each.name() in tool.inherited:
                each.setFlags(each.flags() | HIDDEN)
        super().__init__(tool, parent=parent)
        self.tool, self.is_setting = tool, False
        self.taken: dict[str, Any] = {}  # the options that the run takes over
        self.about = ""  # where they are from, or why they cannot be read
        self._watch()
        if "SOURCE" in self.mainWidget().wrappers:
            self.setParameters({"SOURCE": _likeliest_source()})

    def setParameters(self, parameters: dict[str, Any]) -> None:
        given = {name: value for name, value in parameters.items() if as_word(value) not in ("", "[]")}
        if given.keys() & set(STARTS):
            parameters = dict.fromkeys(STARTS[:1]) | parameters
        hidden = [
            each for each in map(self.tool.parameterDefinition, given) if each and each.flags() & HIDDEN
        ]
        if hidden:
            parameters = self._values() | parameters
            for each in hidden:
                each.setFlags(each.flags() & ~HIDDEN & ~Qgis.ProcessingParameterFlag.Advanced)
            self.setMainWidget(self.getParametersPanel(self.tool, self))
            self._watch()
        shown = {name: value for name, value in parameters.items() if name in self.mainWidget().wrappers}
        self._set({name: shown[name] for name in (*STARTS, "SETTINGS") if name in shown})
        self._take_over()
        self._set(shown)
        self._describe()

    def _watch(self) -> None:
        wrappers = self.mainWidget().wrappers
        self.note = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText, objectName="takenOver")
        first = next(iter(wrappers.values())).wrappedWidget()
        column = first.parentWidget().layout()
        column.insertWidget(column.indexOf(first) + 1, self.note)
        self.note.hide()
        for name, wrapper in wrappers.items():
            if hasattr(wrapper, "widgetValueHasChanged"):
                wrapper.widgetValueHasChanged.connect(
                    self._source_changed if name in SOURCES else self._box_changed
                )

    def _source_changed(self) -> None:
        if not self.is_setting:
            self._take_over()
            self._describe()

    def _box_changed(self) -> None:
        if not self.is_setting:
            self._describe()

    def _values(self) -> dict[str, Any]:
        return self.mainWidget().createProcessingParameters(
            QgsProcessingParametersGenerator.Flag.SkipValidation
        )

    def _set(self, values: dict[str, Any]) -> None:
        self.is_setting = True
        self.mainWidget().setParameters(values)
        self.is_setting = False

    def _take_over(self) -> None:
        """Read the settings of the source, and fill the boxes that the dialog has for them."""
        panel, earlier = self.mainWidget(), self.taken
        run = Run(self.tool, self._values(), panel.processing_context, QgsProcessingFeedback())
        self.taken, self.about = {}, ""
        try:
            if run.has("SOURCE") or run.has("STUDY"):
                fixes = input_of(run)
                self.taken = fixes.recipe.options | fixes.recipe.files
                if "FILES" in panel.wrappers:  # new files are read and cleaned as the first were
                    self.taken |= fixes.recipe.imported
                count = len(fixes.recipe.struck)
                self.about = tr("Exclusions: {}.").format(count) if count else tr("No fix is excluded.")
                self._offer_fields(fixes.source.fields())
            if run.has("SETTINGS"):
                self.taken = settings_in(run, "cleaning", "study", "parameters")
                self.about = self.about or " "
        except LevelsetError as error:
            self.taken, self.about = {}, self.tool.words(error)
            return
        if self.about:
            self.taken = {"method": DEFAULT_METHOD, "levels": DEFAULT_LEVELS} | self.taken
        own = {
            name: value for name, value in self.taken.items() if name not in STUDY and not _is_of_files(name)
        }
        stale = {name: self.tool.parameterDefinition(name) for name in as_parameters(earlier)}
        values = {name: each.defaultValue() for name, each in stale.items() if each}
        values |= as_parameters(self.taken) | ({"PARAMS": format_parameters(own, 15)} if own else {})
        self._set({name: value for name, value in values.items() if name in panel.wrappers})

    def _offer_fields(self, fields: Any) -> None:
        """A box of fields follows the fixes' box, which is not there."""
        for name, wrapper in self.mainWidget().wrappers.items():
            each = self.tool.parameterDefinition(name)
            is_of_fixes = each.type() == "field" and each.parentLayerParameterName() == "INPUT"
            if is_of_fixes and isinstance(box := wrapper.wrappedWidget(), QgsFieldComboBox):
                chosen = box.currentField()
                box.setFields(fields)
                box.setField(chosen)

    def _describe(self) -> None:
        values = self._values()
        run = Run(self.tool, values, self.mainWidget().processing_context, QgsProcessingFeedback())
        taken = self.taken | self.tool.fixed_options(run) if self.taken else {}
        method = values.get("METHOD") or taken.get("method")
        unseen = [
            _in_words(name, value)
            for name, value in taken.items()
            if as_word(values.get(name.upper())) in ("", "[]")
            and (name in STUDY or _is_of_files(name) or method == self.taken["method"])
        ]
        self.note.setText(" ".join([*unseen, self.about]).strip())
        self.note.setVisible(bool(self.note.text()))


def _is_of_files(name: str) -> bool:
    return name in SECTIONS["cleaning"] or name in SECTIONS["reading"]


def _in_words(name: str, value: Any) -> str:
    label = tr(SAVED_OPTIONS[name].label).partition(" (")[0] if name in SAVED_OPTIONS else name
    shown = next(iter(filter(None, as_parameters({name: value}).values())), tr("as saved"))
    text = (
        ", ".join(value if isinstance(value, list) else shown) if isinstance(shown, list) else as_word(shown)
    )
    return f"{label}: {PLAIN_WORDS.get(text, text)}."


def _likeliest_source() -> str | None:
    """The active layer if it is of ranges, or else the topmost such layer that is shown, or else hidden."""
    in_project = QgsProject.instance().layerTreeRoot().layerOrder()
    layers = [iface.activeLayer(), *iface.mapCanvas().layers(), *in_project]
    return next(
        (
            layer.id()
            for layer in layers
            if layer is not None and (layer.customProperty(ORIGIN) or table_of(layer) == "ranges")
        ),
        None,
    )
