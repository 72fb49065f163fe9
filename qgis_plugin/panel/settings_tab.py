"""The settings of a study, and the preview of one animal's range that follows them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from qgis.core import QgsProcessingFeedback
from qgis.PyQt.QtCore import Qt, QTimer, pyqtSignal
from qgis.PyQt.QtGui import QPixmap
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLabel,
    QPlainTextEdit,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from levelset_geo.hosting import (
    DEFAULT_METHOD,
    METHODS,
    Crs,
    Fixes,
    LevelsetError,
    Settings,
    Study,
    Tracking,
    outline_text,
    run_study,
    styles,
    without_dbase_types,
)

from ..layers import results
from ..layers.comparison import outline_style
from ..layers.recipe import Recipe
from ..resources import tr
from ..tools.ranges import MethodTool
from ..tools.run import Run
from ..tools.study import format_parameters
from .background import LatestTask, Step
from .boxes import ParameterBoxes
from .charts import charts
from .preview_layer import PreviewLayer
from .review import button

PAUSE = 20  # milliseconds without a change, before the preview follows


class SettingsTab(QWidget):
    """The tab of the settings. Its `charts` are for the panel to place."""

    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.taken_over = Recipe()  # a saved study's settings that no box can hold
        self.rival: Settings | None = None  # those that were kept to compare with
        self.rival_preview = PreviewLayer(tr("Kept to compare"))
        self.subject: tuple[Fixes, Tracking] | None = None
        self.colour = ""
        self.study: Study | None = None
        self.preview, self.work, self.drawing = (
            PreviewLayer(tr("Preview")),
            LatestTask(self._fail),
            LatestTask(self._fail),
        )
        self.timer = QTimer(self, singleShot=True, interval=PAUSE, timeout=self._estimate)
        self.outcome = QPlainTextEdit(readOnly=True)
        self.charts = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.charts.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

        self.method = QComboBox(
            sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.tools = {name: MethodTool(method) for name, method in METHODS.items()}
        for name, tool in self.tools.items():
            tool.initAlgorithm()
            tool.spells_names = False
            self.method.addItem(tool.displayName(), name)
        first = self.tool()
        shared = set.intersection(*map(_names, self.tools.values()))
        self.shared = ParameterBoxes(first, shared, ("LEVELS", "BY"), tr("More settings"), self._changed)
        more = tr("More parameters of the method")
        self.own = {
            name: ParameterBoxes(tool, _names(tool) - shared, _main(tool), more, self._changed)
            for name, tool in self.tools.items()
        }
        for boxes in self.own.values():
            boxes.call_unset(tr("Automatic"))
        scrolling = QScrollArea(widgetResizable=True, frameShape=QScrollArea.Shape.NoFrame)
        scrolling.setWidget(page := QWidget())
        whole = QVBoxLayout(self)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.setSpacing(2)
        whole.addWidget(scrolling, 1)
        whole.addWidget(self.outcome)
        self.outcome.setFixedHeight(3 * self.fontMetrics().lineSpacing() + 12)
        tip = tr("Keeps these ranges as outlines. Then choose another method, or change a setting.")
        self.compare = button(tr("Compare"), self._compare, tip)
        self.compare.setCheckable(True)
        column, row = QVBoxLayout(page), QHBoxLayout()
        column.setContentsMargins(4, 4, 4, 0)
        column.setSpacing(4)
        row.addWidget(QLabel(tr("Method")))
        row.addWidget(self.method, 1)
        row.addWidget(self.compare)
        column.addLayout(row)
        for widget in (*self.own.values(), self.shared):
            column.addWidget(widget)
        column.addStretch()
        self.method.currentIndexChanged.connect(self._show_method)
        self.method.currentIndexChanged.connect(self.changed)
        self._show_method()

    def tool(self) -> MethodTool:
        return self.tools[self.method.currentData()]

    def values(self) -> dict[str, Any]:
        return self.shared.values() | self.own[self.method.currentData()].values()

    def plain_values(self) -> dict[str, Any]:
        """What `fill` takes."""
        method = self.method.currentData()
        return {"METHOD": method} | self.shared.plain_values() | self.own[method].plain_values()

    def fill(self, values: dict[str, Any]) -> None:
        method = values.get("METHOD", DEFAULT_METHOD)
        self.method.blockSignals(True)
        self.method.setCurrentIndex(max(0, self.method.findData(method)))
        self.method.blockSignals(False)
        self.shared.fill(values)
        for name, boxes in self.own.items():
            boxes.fill(values if name == method else {})
        self._show_method()

    def words(self, message: Any) -> str:
        """An error or a note, with options and columns as a person would name them."""
        return without_dbase_types(self.tool().words(message))

    def follow(self, subject: tuple[Fixes, Tracking] | None, colour: str = "") -> None:
        """Preview the range of these among a layer's fixes, in their animal's colour, or none."""
        self.subject, self.colour = subject, colour
        self._estimate()

    def draw_charts(self) -> None:
        """They take a fit for each point of the area curve, so they are drawn only while they can be seen."""
        if self.study is None or not self.charts.isVisible():
            return
        if not self.study.ranges[0].fixes.timed.any():
            self.charts.setText(tr("The charts need the time of each fix."))
            return
        self.charts.setText(tr("Drawing…"))
        self.drawing.start(
            self._drawing(self.study, self.charts.width(), self.charts.height(), self.devicePixelRatioF())
        )

    def stop(self) -> None:
        self.timer.stop()
        for work in (self.work, self.drawing):
            work.stop(and_wait=True)
        self.preview.remove()
        self.rival_preview.remove()

    def _changed(self) -> None:
        self.timer.start()
        self.changed.emit()

    def _compare(self) -> None:
        self.rival = self.settings if self.compare.isChecked() and self.study else None
        self.compare.setChecked(self.rival is not None)
        self._estimate()

    def _show_method(self) -> None:
        for name, boxes in self.own.items():
            boxes.setVisible(name == self.method.currentData())
        self.method.setToolTip(self.tool().about.when)
        self._estimate()

    def _estimate(self) -> None:
        self.timer.stop()
        self.drawing.stop()
        if self.subject is None:
            self.work.stop()
            self._clear(tr("Pick an animal to see its range."))
            return
        (fixes, tracking), tool = self.subject, self.tool()
        run = Run(tool, self.values(), self.shared.contexts.context, QgsProcessingFeedback())
        try:
            self.settings = Settings.of(**tool.settings(run, tracking, self.taken_over).options)
        except LevelsetError as error:
            self.work.stop()
            self._fail(error)
            return
        self.outcome.setEnabled(False)
        self.work.start(self._estimating(fixes, tracking.crs, self.settings, self.rival))

    def _estimating(self, fixes: Fixes, crs: Crs, *settings: Settings | None) -> Iterator[Step]:
        yield self._show, [run_study(fixes, crs, each) for each in settings if each]

    def _drawing(self, study: Study, width: int, height: int, sharpness: float) -> Iterator[Step]:
        yield self._show_charts, charts(study, self.colour, width, height, sharpness)

    def _show(self, studies: list[Study]) -> None:
        self.study = study = studies[0]
        colours = {range_.group.id: self.colour for range_ in study.ranges}
        style = styles.ranges_style(study.rows, study.area_unit, colours)
        self.preview.show(replace(results.ranges(study), style=style))
        self.rival_preview.remove()
        for rival in studies[1:]:
            self.rival_preview.show(
                replace(results.ranges(rival), style=outline_style(rival.settings.method, study.area_unit))
            )
        names = [f" ({each.settings.method})" for each in studies] if studies[1:] else [""]
        lines = [
            f"{range_.group}{name}: "
            + ", ".join(outline_text(outline, each.area_unit) for outline in range_.outlines)
            for name, each in zip(names, studies, strict=True)
            for range_ in each.ranges
        ] + [f"{each.group}: {self.words(each.reason)}" for each in study.skipped]
        if len(study.ranges) == 1 and (chosen := format_parameters(study.ranges[0].estimate.params)):
            lines.append(tr("Parameters: {}").format(chosen))
        self.outcome.setPlainText("\n".join([*lines, *map(self.words, study.notes)]))
        self.outcome.setEnabled(True)
        self.draw_charts()

    def _show_charts(self, png: bytes) -> None:
        picture = QPixmap()
        picture.loadFromData(png)
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        self.charts.setPixmap(picture)

    def _fail(self, error: LevelsetError) -> None:
        self._clear(self.words(error))

    def _clear(self, why: str) -> None:
        self.study = None
        self.preview.remove()
        self.rival_preview.remove()
        self.outcome.setPlainText(why)
        self.outcome.setEnabled(True)
        self.charts.clear()


def _main(tool: MethodTool) -> list[str]:
    return [option.name.upper() for option in tool.method_options() if not option.advanced]


def _names(tool: MethodTool) -> set[str]:
    """The parameters that stand for a tool's options, with those of their fields."""
    return {option.name.upper() + ending for option in tool.options() for ending in ("", "_FIELD", "_FIELDS")}
