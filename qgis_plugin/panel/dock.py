"""The panel itself: a layer, its animals, the tabs, and the buttons that hand over to Processing."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsProcessingFeedback, QgsProject
from qgis.gui import QgsDockWidget, QgsMapLayerComboBox
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtWidgets import (
    QFileDialog,
    QLabel,
    QMessageBox,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QTabWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from levelset_geo.hosting import (
    InputError,
    LevelsetError,
    Question,
    review,
    without_dbase_types,
)

from ..layers import results
from ..layers.loading import zoom_to
from ..layers.memory import keep, keep_for, recall, recall_for
from ..layers.saved_study import SavedStudy, table_of
from ..question_dialog import QuestionDialog
from ..resources import TITLE, tr
from ..tools.fixes_tool import LAYER_OPTIONS
from ..tools.inputs import FixesInput, input_of, layers_of
from ..tools.run import Run
from ..tools.study import format_parameters
from .animal_list import AnimalList
from .background import LatestTask, Step
from .boxes import ParameterBoxes
from .one_animal import OneAnimal
from .phases_tab import PhasesTab
from .preview_layer import preview_layers
from .review import Review, Screened, button, row_of
from .settings_tab import SettingsTab
from .studies import from_kept, open_study, to_keep, values_of

READING = [
    "ID_FIELD",
    "TIME_FIELD",
    "ONE_ANIMAL",
    "CLOCK_FIELD",
    "LOCAL",
    *(option.name.upper() for option in LAYER_OPTIONS),
]
NO_LAYER = tr("Open a study, add a layer of points, or use Vector > {} > Import tracking files.").format(
    TITLE
)

# Opens a tool's dialog with these parameters, and presses Run if it is told to. Returns the dialog.
Launch = Callable[[str, dict[str, Any], bool], Any]


class Panel(QgsDockWidget):
    def __init__(self, launch: Launch) -> None:
        super().__init__(TITLE)
        self.setObjectName("LevelsetPanel")
        self.launch = launch
        self.layer: Any = None
        self.study: SavedStudy | None = None  # that the layer belongs to
        self.saved: dict[str, Any] = {}  # the boxes' values for its settings
        self.is_filled = False  # whether the boxes hold this layer's settings yet
        self.alone = OneAnimal(self)
        self.tracks: dict[str, Any] = {}  # the rows of each animal's fixes that are not excluded
        self.picked, self.is_new = "", True  # the map goes to a layer once, and not after every edit
        self.reading = LatestTask(self._fail)
        self.timer = QTimer(self, singleShot=True, interval=100, timeout=self._read)

        self.layers = QgsMapLayerComboBox()
        self.layers.setFilters(Qgis.LayerFilter.PointLayer)
        self.tuning, self.review = SettingsTab(), Review(lambda: self._launch("tracks", {}, True))
        self.fields = ParameterBoxes(
            self.tuning.tool(), READING, READING[:2], tr("More about reading"), self._fields_changed
        )
        shared = self.tuning.shared
        self.phases = PhasesTab(lambda: shared.values()["PHASES"], partial(shared.set, "PHASES"))
        self.found = QLabel(NO_LAYER, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.animals = AnimalList(self._fail)
        self.about_fields = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.fields_tab = QScrollArea(widgetResizable=True, frameShape=QScrollArea.Shape.NoFrame)
        self.tabs = QTabWidget()
        for tab, title in (
            (self.tuning, tr("Range")),
            (self.tuning.charts, tr("Charts")),
            (self.review, tr("Review")),
            (self.phases, tr("Phases")),
            (self.fields_tab, tr("Fields")),
        ):
            self.tabs.addTab(tab, title)
        self.buttons = {
            "open": button(tr("Open study…"), self._ask_for_study),
            "all": button(tr("Show all"), self._unpick, tr("Shows every animal on the map again.")),
            "run": button(
                tr("Run all"), self._run_all, tr("Estimates every animal's range with these settings.")
            ),
            "save": button(tr("Save study…"), self._save),
            "update": button(tr("Update…"), self._update, tr("Adds new fixes to the saved study.")),
            "print": button(tr("Print…"), lambda: self.launch("printmaps", {}, False)),
        }
        self._lay_out()
        self.layers.layerChanged.connect(self._choose)
        self.animals.currentItemChanged.connect(self._pick)
        self.tuning.changed.connect(self._remember)
        QgsProject.instance().readProject.connect(self._return_to_layer)
        QgsProject.instance().layersRemoved.connect(self._hide_own_layers)
        self.review.changed.connect(self._list_animals)
        self.tabs.currentChanged.connect(lambda: self.tuning.draw_charts())
        self.visibilityChanged.connect(self._choose)
        self.closed.connect(self.rest)

    @property
    def is_busy(self) -> bool:
        lanes = (self.reading, self.animals.judging, self.tuning.work, self.tuning.drawing, self.phases)
        return self.timer.isActive() or self.tuning.timer.isActive() or any(lane.is_busy for lane in lanes)

    def rest(self) -> None:
        """Let go of the layer, and take the panel's own layers off the map."""
        self._forget()
        self.layer = self.study = None
        self.found.setText(NO_LAYER)
        self.review.begin(None, None)
        self.tuning.follow(None)
        self.tuning.stop()
        self.phases.work.stop(and_wait=True)

    def open_study(self, path: Path) -> None:
        """Show a saved study, with its settings and exclusions."""
        try:
            self.layers.setLayer(open_study(path))
        except LevelsetError as error:
            self._fail(error)

    def _ask_for_study(self) -> None:
        folder = QgsProject.instance().homePath()
        if name := QFileDialog.getOpenFileName(self, tr("Open study"), folder, tr("GeoPackage (*.gpkg)"))[0]:
            self.open_study(Path(name))

    def _lay_out(self) -> None:
        """Only the two rows of buttons and the tabs' own have a least size, so it fits a laptop's screen."""
        self.setWidget(page := QWidget())
        column, halves = QVBoxLayout(page), QSplitter(Qt.Orientation.Vertical)
        column.setContentsMargins(4, 2, 4, 2)
        column.setSpacing(3)
        self.layers.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.layers.setToolTip(tr("The layer of GPS fixes"))
        self.found.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        for widget, name in ((self.layers, "open"), (self.found, "all")):
            column.addLayout(row := row_of(widget, self.buttons[name]))
            row.setStretch(0, 1)
        halves.addWidget(self.animals)
        halves.addWidget(self.tabs)
        halves.setSizes([180, 250])
        column.addWidget(halves, 1)
        column.addLayout(row_of(*(self.buttons[name] for name in ("run", "save", "update", "print"))))
        self.fields_tab.setWidget(page := QWidget())
        column = QVBoxLayout(page)
        column.addWidget(self.fields)
        column.addWidget(self.about_fields, 1, Qt.AlignmentFlag.AlignTop)

    def _choose(self) -> None:
        layer = self.layers.currentLayer()
        if layer in preview_layers():
            self._hide_own_layers()
        elif layer is not self.layer and self.isVisible():
            self._forget()  # now, since the old layer may be about to go
            self.layer, self.picked, self.is_new = layer, "", True
            self.study, self.is_filled = None, False
            if layer is not None:
                for signal in (layer.dataChanged, layer.crsChanged, layer.subsetStringChanged):
                    signal.connect(self._source_changed)
            self.timer.start()

    def _hide_own_layers(self) -> None:
        """The box knows them by their addresses, which a new layer may get once one has been removed."""
        self.layers.setExceptedLayerList(preview_layers())

    def _return_to_layer(self) -> None:
        """To the one that the panel had when the project was saved."""
        if layer := self.last_layer():
            self.layers.setLayer(layer)

    def last_layer(self) -> Any:
        project = QgsProject.instance()
        return project.mapLayer(recall(project, "panel").get("layer", ""))

    def _fill(self, study: SavedStudy | None) -> None:
        """Put the settings that were last used with the layer in the boxes, or else those of its study."""
        for boxes in (self.fields, self.tuning.shared):
            boxes.is_filling = True
            boxes.set("INPUT", self.layer)
        self.study = study
        self._set_values(values_of(study) if study else {})
        self.saved = self._values()
        if kept := recall_for(self.layer, "panel", study):
            self._set_values(from_kept(kept["values"], self.layer.project()))
        self.is_filled = True
        self.buttons["save"].setText(tr("Save study") if study else tr("Save study…"))

    def _set_values(self, values: dict[str, Any]) -> None:
        self.fields.fill(values)
        self.tuning.fill(values)

    def _values(self) -> dict[str, Any]:
        return self.fields.plain_values() | self.tuning.plain_values()

    def _remember(self) -> None:
        if (
            self.is_filled
            and self.layer is not None
            and not sip.isdeleted(self.layer)
            and self.layer.project()
        ):
            keep_for(
                self.layer, "panel", self.study, {"values": to_keep(self._values(), self.layer.project())}
            )
            keep(self.layer.project(), "panel", {"layer": self.layer.id()})

    def _fields_changed(self) -> None:
        self._remember()
        self.timer.start()

    def _source_changed(self) -> None:
        if self.sender() is self.layer:
            self.timer.start()

    def _forget(self) -> None:
        self.timer.stop()
        self.reading.stop(and_wait=True)
        self.tracks = {}
        self.animals.forget()
        self.alone.show_all()
        self.phases.follow(None)

    def _read(self) -> None:
        self._forget()
        self.tuning.follow(None)
        self.review.begin(None, None)
        for name in ("run", "save"):
            self.buttons[name].setEnabled(self.layer is not None)
        if self.layer is None:
            self.found.setText(NO_LAYER)
            return
        self.found.setText(tr("Reading…"))
        tool, context = self.tuning.tool(), self.fields.contexts.context
        try:
            fixes = input_of(Run(tool, {"INPUT": self.layer}, context, QgsProcessingFeedback()))
            if not self.is_filled or (fixes.study and self.study and fixes.study.stamp != self.study.stamp):
                self._fill(fixes.study)
        except LevelsetError as error:
            self._fail(error)
            return
        self.tuning.taken_over = fixes.recipe
        self.reading.start(
            self._reading(Run(tool, self.fields.values(), context, QgsProcessingFeedback()), fixes)
        )

    def _reading(self, run: Run, fixes: FixesInput) -> Iterator[Step]:
        rows = fixes.rows()
        tracking = run.tool.screened(run, fixes, rows, **run.tool.reading(run, fixes))
        if not tracking.account.used:
            raise InputError(tr("There are no usable fixes: {}").format(tracking.account.summary))
        screened = Screened.of(tracking, rows[0].index.to_numpy())
        yield self._begin, (fixes, screened, results.view_of(screened.fixes, screened.crs))

    def _begin(self, read: tuple[FixesInput, Screened, Any]) -> None:
        fixes, screened, view = read
        tracking = screened.tracking
        animal, times = tracking.id_column, "' + '".join(tracking.time_columns)
        found = [
            tr("The field '{}' names the animal.").format(animal)
            if animal
            else tr("No field names the animal, so all fixes are taken to be of one."),
            tr("'{}' gives the time.").format(times)
            if screened.fixes.timed.any()
            else tr("There are no times."),
            tracking.account.summary,
        ]
        notes = map(self.tuning.words, tracking.account.remarks)
        self.about_fields.setText("\n\n".join([without_dbase_types(" ".join(found)), *notes]))
        self.review.animal = self.picked if self.picked in screened.fixes.animals[0] else ""
        self.review.begin(self.layer, screened, fixes)
        self._list_animals()
        if self.is_new:
            zoom_to(view)
        self.is_new = False

    def _list_animals(self) -> None:
        fixes, crs = self.review.screened.fixes, self.review.screened.crs
        self.tracks = fixes.tracks(~self.review.excluded)
        self.animals.fill(fixes, crs, self.tracks, self.picked)
        self._hide_own_layers()
        used = len(fixes) - self.review.excluded.sum()
        self.found.setText(
            tr("{} animals, {:,} fixes").format(len(self.tracks), used)
            if self.review.screened.tracking.id_column
            else tr("No field names the animal, so all fixes are taken to be of one.")
        )
        self._follow()

    def _pick(self, item: QTreeWidgetItem | None) -> None:
        if item and item.text(0) in self.tracks:
            screened, self.picked = self.review.screened, item.text(0)
            zoom_to(results.view_of(screened.fixes[self.tracks[self.picked]], screened.crs))
            self.review.narrow_to(self.picked)
            self._follow()

    def _unpick(self) -> None:
        self.picked = ""
        self.animals.setCurrentItem(None)
        self.review.narrow_to("")
        self._follow()

    def _follow(self) -> None:
        """Have the tabs and the map show the picked animal alone, or all."""
        screened = self.review.screened
        self.buttons["all"].setEnabled(bool(self.review.animal))
        if self.picked not in self.tracks:
            self.alone.show_all()
            self.tuning.follow(None)
            self.phases.follow(None)
            return
        tracking, field = screened.tracking, screened.tracking.id_column
        cells = tracking.table[field][tracking.fixes.ids == self.picked] if field in tracking.table else []
        self.alone.show(self.picked, self.layer, field, list(map(str, dict.fromkeys(cells))))
        own = screened.fixes[self.tracks[self.picked]]
        self.tuning.follow((own, tracking), self.animals.colours[self.picked])
        self.phases.follow((own, screened.crs))

    def _fail(self, error: LevelsetError) -> None:
        if not isinstance(error, Question):
            self.found.setText(self.tuning.words(error))
            return
        self.found.setText(f"{without_dbase_types(error.doubt)} {tr('Choose the fields below.')}")
        self.tabs.setCurrentWidget(self.fields_tab)
        error.answers = tuple(
            each for each in error.answers if each.options != {"id": "none"}
        )  # no box pools
        QuestionDialog(self, self.tuning.tool(), error, self._answer).open()

    def _answer(self, parameters: dict[str, Any]) -> None:
        for name, value in parameters.items():
            self.fields.set(name, value)
        self.timer.start()

    def _launch(self, tool: str, more: dict[str, Any], at_once: bool) -> Any:
        """With the keys of the excluded fixes, so that the History can repeat the run at any time."""
        if self.layer is None:
            return None
        given = {"INPUT": self.layer.id(), **self.fields.values(), **more}
        if screened := self.review.screened:
            given["LEAVE_OUT"] = " ".join(review.fix_keys(screened.fixes[self.review.excluded])) or "none"
        return self.launch(tool, given, at_once)

    def _run_all(self) -> None:
        self._unpick()  # its range would be drawn twice
        self._launch(self.tuning.tool().name(), self.tuning.values(), True)

    def _save(self) -> Any:
        """That tool serves every method, and so takes the method's own parameters as words."""
        self._unpick()
        method = self.tuning.tool().name()
        own = {name.lower(): value for name, value in self.tuning.own[method].plain_values().items()}
        given = self.tuning.shared.values() | {"METHOD": method, "PARAMS": format_parameters(own, 15)}
        if support := own.pop("support", None):
            given |= {"SUPPORT": support, "PARAMS": format_parameters(own, 15)}
        if self.study:
            return self._launch("savestudy", given | {"OUTPUT": str(self.study.path)}, True)
        if dialog := self._launch("savestudy", given, False):
            dialog.algorithmFinished.connect(self._go_to_saved)
        return dialog

    def _go_to_saved(self, went_well: bool, outputs: dict[str, Any]) -> None:
        """From here on, the work is on the study. The layer that it was made from would hide its fixes."""
        layers = layers_of(QgsProject.instance(), Path(outputs["OUTPUT"])) if went_well else []
        for layer in (layer for layer in layers if table_of(layer) == "fixes" and self.layer is not None):
            if node := QgsProject.instance().layerTreeRoot().findLayer(self.layer):
                node.setItemVisibilityChecked(False)
            self.layers.setLayer(layer)

    def _update(self) -> None:
        """An update runs the saved settings, so any that differ in the panel are saved first, or dropped."""
        self._unpick()
        update = partial(self.launch, "updatestudy", {"STUDY": self.study and str(self.study.path)}, False)
        if self.study and self._values() != self.saved:
            choices = QMessageBox.StandardButton
            question = tr("The settings in the panel are not those of the saved study. Save them first?")
            answer = QMessageBox.question(
                self, TITLE, question, choices.Save | choices.Discard | choices.Cancel
            )
            if answer == choices.Save and (dialog := self._save()):
                dialog.algorithmFinished.connect(lambda went_well, _: went_well and update())
            if answer != choices.Discard:
                return
            self._set_values(self.saved)
            self._remember()
        update()
