"""The panel itself: a layer, its animals, the tabs, and the buttons that hand over to Processing."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from qgis.core import Qgis, QgsProcessingFeedback
from qgis.gui import QgsDockWidget, QgsMapLayerComboBox
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import (
    QLabel,
    QSplitter,
    QTabWidget,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from levelset_geo.hosting import (
    DOUBTFUL,
    Crs,
    Fixes,
    InputError,
    LevelsetError,
    Question,
    Settings,
    animal_colour,
    natural_order,
    run_study,
)

from ..layers import results
from ..layers.loading import zoom_to
from ..question_dialog import QuestionDialog
from ..resources import TITLE, tr
from ..tools.fixes import LAYER_OPTIONS, review_of
from ..tools.run import Run
from ..tools.study import format_parameters
from .background import LatestTask, Step
from .boxes import ParameterBoxes, form
from .preview_layer import preview_layers
from .review import Review, Screened, button, row_of
from .settings_tab import SettingsTab

READING = [
    "ID_FIELD",
    "TIME_FIELD",
    "ONE_ANIMAL",
    "CLOCK_FIELD",
    "LOCAL",
    *(option.name.upper() for option in LAYER_OPTIONS),
]
VERDICT = 2  # the column
NO_LAYER = tr("Add a layer of points, or use Vector > {} > Import tracking files.").format(TITLE)
WARNING = QColor("#b35900")

# Opens a tool's dialog with these parameters, and presses Run if it is told to.
Launch = Callable[[str, dict[str, Any], bool], object]


class Panel(QgsDockWidget):
    def __init__(self, launch: Launch) -> None:
        super().__init__(TITLE)
        self.setObjectName("LevelsetPanel")
        self.launch = launch
        self.layer: Any = None
        self.tracks: dict[str, Any] = {}  # the rows of each animal's fixes that are not excluded
        self.verdicts: dict[bytes, tuple[str, str]] = {}  # with their reasons, by the rows of the track
        self.picked, self.is_new = "", True  # the map goes to a layer once, and not after every edit
        self.reading, self.judging = LatestTask(self._fail), LatestTask(self._fail)
        self.timer = QTimer(self, singleShot=True, interval=100, timeout=self._read)

        self.layers = QgsMapLayerComboBox()
        self.layers.setFilters(Qgis.LayerFilter.PointLayer)
        self.tuning, self.review = SettingsTab(), Review(lambda: self._launch("tracks", {}, True))
        self.fields = ParameterBoxes(
            self.tuning.tool(), READING, (), tr("Choose the fields"), self.timer.start
        )
        self.found = QLabel(NO_LAYER, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.animals = QTreeWidget(rootIsDecorated=False)
        self.animals.setHeaderLabels([tr("Animal"), tr("Fixes"), tr("Verdict"), tr("From"), tr("To")])
        self.tabs = QTabWidget()
        for tab, title in (
            (self.tuning, tr("Range")),
            (self.tuning.charts, tr("Charts")),
            (self.review, tr("Review")),
        ):
            self.tabs.addTab(tab, title)
        self.buttons = {
            "run": button(
                tr("Run all animals"), self._run_all, tr("Runs the Processing tool with these settings.")
            ),
            "save": button(tr("Save study…"), self._save),
            "print": button(tr("Print maps…"), lambda: self.launch("printmaps", {}, False)),
        }
        self._lay_out()
        self.layers.layerChanged.connect(self._choose)
        self.animals.currentItemChanged.connect(self._pick)
        self.review.changed.connect(self._list_animals)
        self.tabs.currentChanged.connect(lambda: self.tuning.draw_charts())
        self.visibilityChanged.connect(self._choose)
        self.closed.connect(self.rest)

    @property
    def is_busy(self) -> bool:
        lanes = (self.reading, self.judging, self.tuning.work, self.tuning.drawing)
        return self.timer.isActive() or self.tuning.timer.isActive() or any(lane.is_busy for lane in lanes)

    def rest(self) -> None:
        """Let go of the layer, and take the panel's own layers off the map."""
        self._forget()
        self.layer = None
        self.found.setText(NO_LAYER)
        self.review.begin(None, None)
        self.tuning.follow(None)
        self.tuning.stop()

    def _lay_out(self) -> None:
        self.setWidget(page := QWidget())
        page.setMinimumWidth(62 * self.fontMetrics().averageCharWidth())  # the table of animals
        column, rows, halves = QVBoxLayout(page), form(), QSplitter(Qt.Orientation.Vertical)
        rows.addRow(tr("GPS fixes"), self.layers)
        column.addLayout(rows)
        column.addWidget(self.found)
        column.addWidget(self.fields)
        halves.addWidget(self.animals)
        halves.addWidget(self.tabs)
        halves.setSizes([150, 400])
        column.addWidget(halves, 1)
        column.addLayout(row_of(*self.buttons.values()))

    def _choose(self) -> None:
        layer = self.layers.currentLayer()
        if layer in preview_layers():
            self.layers.setExceptedLayerList(preview_layers())
        elif layer is not self.layer and self.isVisible():
            self._forget()  # now, since the old layer may be about to go
            self.layer, self.picked, self.is_new = layer, "", True
            if layer is not None:
                for boxes in (self.fields, self.tuning.shared):
                    boxes.set("INPUT", layer)
                for signal in (layer.dataChanged, layer.crsChanged, layer.subsetStringChanged):
                    signal.connect(self._source_changed)
            self.timer.start()

    def _source_changed(self) -> None:
        if self.sender() is self.layer:
            self.timer.start()

    def _forget(self) -> None:
        self.timer.stop()
        self.reading.stop(and_wait=True)
        self.judging.stop()
        self.tracks, self.verdicts = {}, {}
        self.animals.clear()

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
        given = {"INPUT": self.layer, **self.fields.values()}
        run = Run(tool := self.tuning.tool(), given, self.fields.contexts.context, QgsProcessingFeedback())
        tool.prepare_run(run)
        self.reading.start(self._reading(run, run.source("INPUT")))

    def _reading(self, run: Run, source: Any) -> Iterator[Step]:
        tracking, features = run.tool.screened(run, source)
        if not tracking.account.used:
            raise InputError(tr("There are no usable fixes: {}").format(tracking.account.summary))
        screened = Screened.of(tracking, features)
        yield self._begin, (screened, results.view_of(screened.fixes, screened.crs))

    def _begin(self, read: tuple[Screened, Any]) -> None:
        screened, view = read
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
        self.found.setText(" ".join(found))
        self.found.setToolTip("\n\n".join(map(self.tuning.tool().words, tracking.account.remarks)))
        self.review.begin(self.layer, screened)
        self._list_animals()
        if self.is_new:
            zoom_to(view)
        self.is_new = False

    def _list_animals(self) -> None:
        fixes, crs = self.review.screened.fixes, self.review.screened.crs
        picked = self.picked
        self.tracks = fixes.tracks(~self.review.excluded)
        self.animals.blockSignals(True)  # the map stays where it is
        self.animals.clear()
        for animal in sorted(self.tracks, key=natural_order):
            days = [np.datetime_as_string(time, "D") for time in fixes[self.tracks[animal]].span] or ["", ""]
            item = QTreeWidgetItem(self.animals, [animal, f"{len(self.tracks[animal]):,}", "…", *days])
            item.setData(0, Qt.ItemDataRole.DecorationRole, QColor(animal_colour(animal)))
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            if animal == picked:
                self.animals.setCurrentItem(item)
        self.animals.blockSignals(False)
        for place in range(self.animals.columnCount()):
            self.animals.resizeColumnToContents(place)
        self.animals.setColumnWidth(
            VERDICT, 10 + max(self.fontMetrics().horizontalAdvance(tr(each)) for each in DOUBTFUL)
        )
        self.layers.setExceptedLayerList(preview_layers())
        self.tuning.follow(
            (fixes[self.tracks[picked]], self.review.screened.tracking) if picked in self.tracks else None
        )
        self.judging.start(self._judging(fixes, crs, self.tracks, self.verdicts))

    def _judging(
        self, fixes: Fixes, crs: Crs, tracks: dict[str, Any], known: dict[bytes, tuple[str, str]]
    ) -> Iterator[Step]:
        for place, animal in enumerate(sorted(tracks, key=natural_order)):
            if (key := tracks[animal].tobytes()) not in known:
                known[key] = _verdict(fixes[tracks[animal]], crs)
            yield self._show_verdict, (place, *known[key])

    def _show_verdict(self, judged: tuple[int, str, str]) -> None:
        place, verdict, message = judged
        item = self.animals.topLevelItem(place)
        item.setText(VERDICT, tr(verdict))
        item.setToolTip(VERDICT, message)
        if verdict in DOUBTFUL:
            item.setForeground(VERDICT, WARNING)

    def _pick(self, item: QTreeWidgetItem | None) -> None:
        if item and item.text(0) in self.tracks:
            screened, self.picked = self.review.screened, item.text(0)
            fixes = screened.fixes[self.tracks[self.picked]]
            zoom_to(results.view_of(fixes, screened.crs))
            self.tuning.follow((fixes, screened.tracking))

    def _fail(self, error: LevelsetError) -> None:
        if not isinstance(error, Question):
            self.found.setText(self.tuning.tool().words(error))
            return
        self.found.setText(f"{error.doubt} {tr('Choose the fields below.')}")
        error.answers = tuple(
            each for each in error.answers if each.options != {"id": "none"}
        )  # no box pools
        QuestionDialog(self, self.tuning.tool(), error, self._answer).open()

    def _answer(self, parameters: dict[str, Any]) -> None:
        for name, value in parameters.items():
            self.fields.set(name, value)
        self.timer.start()

    def _launch(self, tool: str, more: dict[str, Any], at_once: bool) -> None:
        if self.layer is not None:
            reviewed = {"LEAVE_OUT": review_of(self.layer) or "none"}
            self.launch(tool, {"INPUT": self.layer.id(), **self.fields.values(), **reviewed, **more}, at_once)

    def _run_all(self) -> None:
        self.picked = ""
        self.animals.setCurrentItem(None)
        self.tuning.follow(None)  # its range would be drawn twice
        self._launch(self.tuning.tool().name(), self.tuning.values(), True)

    def _save(self) -> None:
        """That tool serves every method, and so takes the method's own parameters as words."""
        method = self.tuning.tool().name()
        own = {name.lower(): value for name, value in self.tuning.own[method].values().items()}
        given = {name: value for name, value in own.items() if value not in (None, "")}
        self._launch(
            "savestudy",
            self.tuning.shared.values() | {"METHOD": method, "PARAMS": format_parameters(given, 15)},
            False,
        )


def _verdict(fixes: Fixes, crs: Crs) -> tuple[str, str]:
    """The verdict depends on the track and not on the method, so the quickest method is used."""
    try:
        (range_,) = run_study(fixes, crs, Settings.of(method="mcp", predictive=False)).ranges
    except InputError as error:
        return tr("no range"), str(error)
    return range_.residency.verdict, range_.residency.message
