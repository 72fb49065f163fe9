"""The settings of a study, and the preview of one animal's range that follows them."""

from collections.abc import Iterator
from typing import Any

from qgis.core import QgsProcessingFeedback
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtGui import QPixmap
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QLabel,
    QPlainTextEdit,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from levelset_geo.hosting import (
    METHODS,
    Crs,
    Fixes,
    LevelsetError,
    Settings,
    Study,
    Tracking,
    outline_text,
    run_study,
)

from ..layers import results
from ..resources import tr
from ..tools.ranges import MethodTool
from ..tools.run import Run
from ..tools.study import format_parameters
from .background import LatestTask, Step
from .boxes import ParameterBoxes, form
from .charts import charts
from .preview_layer import PreviewLayer

PAUSE = 20  # milliseconds without a change, before the preview follows


class SettingsTab(QWidget):
    """The tab of the settings. Its `charts` are for the panel to place."""

    def __init__(self) -> None:
        super().__init__()
        self.subject: tuple[Fixes, Tracking] | None = None
        self.study: Study | None = None
        self.preview, self.work, self.drawing = (
            PreviewLayer(tr("Preview")),
            LatestTask(self._fail),
            LatestTask(self._fail),
        )
        self.timer = QTimer(self, singleShot=True, interval=PAUSE, timeout=self._estimate)
        self.outcome = QPlainTextEdit(readOnly=True)
        self.outcome.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.charts = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.charts.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

        self.method = QComboBox(
            sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.tools = {name: MethodTool(method) for name, method in METHODS.items()}
        for name, tool in self.tools.items():
            tool.initAlgorithm()
            self.method.addItem(tool.displayName(), name)
        first = self.tool()
        shared = set.intersection(*map(_names, self.tools.values()))
        self.shared = ParameterBoxes(first, shared, ("LEVELS", "BY"), tr("More settings"), self.timer.start)
        more = tr("More parameters of the method")
        self.own = {
            name: ParameterBoxes(tool, _names(tool) - shared, _main(tool), more, self.timer.start)
            for name, tool in self.tools.items()
        }
        for boxes in self.own.values():
            boxes.call_unset(tr("Automatic"))
        scrolling = QScrollArea(widgetResizable=True, frameShape=QScrollArea.Shape.NoFrame)
        scrolling.setWidget(page := QWidget())
        whole = QVBoxLayout(self)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.addWidget(scrolling, 5)
        whole.addWidget(self.outcome, 2)
        column, rows = QVBoxLayout(page), form()
        rows.addRow(tr("Method"), self.method)
        column.addLayout(rows)
        for widget in (*self.own.values(), self.shared):
            column.addWidget(widget)
        column.addStretch()
        self.method.currentIndexChanged.connect(self._show_method)
        self._show_method()

    def tool(self) -> MethodTool:
        return self.tools[self.method.currentData()]

    def values(self) -> dict[str, Any]:
        return self.shared.values() | self.own[self.method.currentData()].values()

    def follow(self, subject: tuple[Fixes, Tracking] | None) -> None:
        """Preview the range of these among a layer's fixes, or none."""
        self.subject = subject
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
            settings = Settings.of(**tool.given(run, tracking))
        except LevelsetError as error:
            self.work.stop()
            self._fail(error)
            return
        self.outcome.setEnabled(False)
        self.work.start(self._estimating(fixes, tracking.crs, settings))

    def _estimating(self, fixes: Fixes, crs: Crs, settings: Settings) -> Iterator[Step]:
        yield self._show, run_study(fixes, crs, settings)

    def _drawing(self, study: Study, width: int, height: int, sharpness: float) -> Iterator[Step]:
        yield self._show_charts, charts(study, width, height, sharpness)

    def _show(self, study: Study) -> None:
        self.study = study
        self.preview.show(results.ranges(study))
        lines = [
            f"{range_.group}: {', '.join(map(outline_text, range_.outlines))}" for range_ in study.ranges
        ] + [f"{each.group}: {self.tool().words(each.reason)}" for each in study.skipped]
        if len(study.ranges) == 1 and (chosen := format_parameters(study.ranges[0].estimate.params)):
            lines.append(tr("Parameters: {}").format(chosen))
        self.outcome.setPlainText("\n".join([*lines, *map(self.tool().words, study.notes)]))
        self.outcome.setEnabled(True)
        self.draw_charts()

    def _show_charts(self, png: bytes) -> None:
        picture = QPixmap()
        picture.loadFromData(png)
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        self.charts.setPixmap(picture)

    def _fail(self, error: LevelsetError) -> None:
        self._clear(self.tool().words(error))

    def _clear(self, why: str) -> None:
        self.study = None
        self.preview.remove()
        self.outcome.setPlainText(why)
        self.outcome.setEnabled(True)
        self.charts.clear()


def _main(tool: MethodTool) -> list[str]:
    return [option.name.upper() for option in tool.method_options() if not option.advanced]


def _names(tool: MethodTool) -> set[str]:
    """The parameters that stand for a tool's options, with those of their fields."""
    return {option.name.upper() + ending for option in tool.options() for ending in ("", "_FIELD", "_FIELDS")}
