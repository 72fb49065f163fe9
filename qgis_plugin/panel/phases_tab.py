"""One animal's displacement plot, above the dates of its phases, which can be corrected there."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingUtils
from qgis.PyQt.QtCore import QDateTime, Qt, QTimer
from qgis.PyQt.QtGui import QPixmap
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QDateTimeEdit,
    QFileDialog,
    QHeaderView,
    QLabel,
    QSizePolicy,
    QTableWidget,
    QVBoxLayout,
    QWidget,
)

from levelset_geo.hosting import (
    PHASE_KINDS,
    Crs,
    Fixes,
    LevelsetError,
    phase_rows,
    phases_of,
    read_phases,
    staged_file,
    write_csv,
)

from ..resources import tr
from .background import LatestTask, Step
from .review import button, row_of

COLUMNS = ("id", "kind", "phase", "start", "end")
DATES = {"start": 1, "end": 2}  # their columns in the table
FORMAT, DPI = "yyyy-MM-dd HH:mm", 96

Row = dict[str, Any]


class PhasesTab(QWidget):
    """The dates live in the file that is the study's table of phases, so every run follows a correction."""

    def __init__(self, get_file: Callable[[], Any], set_file: Callable[[str], object]) -> None:
        super().__init__()
        self.get_file, self.set_file = get_file, set_file
        self.subject: tuple[Fixes, Crs] | None = None
        self.rows: list[Row] = []
        self.work = LatestTask(self._fail)
        self.timer = QTimer(self, singleShot=True, interval=50, timeout=self._draw)
        self.plot = QLabel(
            alignment=Qt.AlignmentFlag.AlignCenter, wordWrap=True, textFormat=Qt.TextFormat.PlainText
        )
        self.plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.table = QTableWidget(0, 3)
        self.table.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.table.setHorizontalHeaderLabels([tr("Kind"), tr("From (UTC)"), tr("To (UTC)")])
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.horizontalHeader().setStretchLastSection(True)
        self.buttons = {
            "split": button(tr("Split"), self._split, tr("Cuts the current row's phase in two.")),
            "remove": button(tr("Remove"), self._remove, tr("Removes the current row.")),
            "reset": button(tr("Reset"), lambda: self._store([]), tr("Estimates this animal's dates again.")),
            "save": button(
                tr("Save dates…"), self._save, tr("Corrections are lost on closing QGIS, unless saved.")
            ),
        }
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.plot, 1)
        column.addWidget(self.table, 1)
        column.addLayout(row_of(*self.buttons.values()))
        self.follow(None)

    @property
    def is_busy(self) -> bool:
        return self.timer.isActive() or self.work.is_busy

    def follow(self, subject: tuple[Fixes, Crs] | None) -> None:
        """Show the phases of one animal's fixes, or none."""
        self.subject = subject
        self.work.stop()
        self._clear(tr("Drawing…") if subject else tr("Pick an animal to see its stays and journeys."))
        self.timer.start()

    def showEvent(self, event: Any) -> None:
        self.timer.start()

    def resizeEvent(self, event: Any) -> None:
        self.timer.start()

    def _draw(self) -> None:
        if self.subject and self.isVisible():
            size = self.plot.width(), self.plot.height(), self.devicePixelRatioF()
            self.work.start(self._drawing(*self.subject, self.get_file(), size))

    def _drawing(self, fixes: Fixes, crs: Crs, file: Any, size: tuple[int, int, float]) -> Iterator[Step]:
        given = [each for each in (read_phases(file) if file else ()) if _is_of(each.id, fixes)]
        rows = phase_rows(fixes, crs, phases_of(fixes, crs, given))
        yield self._show, (rows, _picture(rows, *size))

    def _show(self, drawn: tuple[list[Row], bytes]) -> None:
        (self.rows, png), picture = drawn, QPixmap()
        picture.loadFromData(png)
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        self.plot.setPixmap(picture)
        known = self.table.rowCount()
        self.table.setRowCount(len(self.rows))
        for at in range(known, len(self.rows)):  # the other boxes stay, since one may be being typed in
            self._add_boxes(at)
        for at, row in enumerate(self.rows):
            self.table.cellWidget(at, 0).setCurrentIndex(PHASE_KINDS.index(row["kind"]))
            for name, column in DATES.items():
                (box := self.table.cellWidget(at, column)).blockSignals(True)
                box.setDateTime(_time(row[name]))
                box.blockSignals(False)
        for each in self.buttons.values():
            each.setEnabled(True)

    def _add_boxes(self, at: int) -> None:
        kinds = QComboBox()
        kinds.addItems([tr(kind.capitalize()) for kind in PHASE_KINDS])
        kinds.activated.connect(lambda index: self.set_kind(at, PHASE_KINDS[index]))
        self.table.setCellWidget(at, 0, kinds)
        for name, column in DATES.items():
            box = QDateTimeEdit(calendarPopup=True, frame=False, keyboardTracking=False)
            box.setTimeSpec(Qt.TimeSpec.UTC)
            box.setDisplayFormat(FORMAT)
            box.dateTimeChanged.connect(
                lambda time, name=name: self.set_date(at, name, time.toString(FORMAT))
            )
            self.table.setCellWidget(at, column, box)

    def set_kind(self, at: int, kind: str) -> None:
        self.rows[at] |= {"kind": kind, "phase": ""}
        self._store(self.rows)

    def set_date(self, at: int, name: str, time: str) -> None:
        """A stay and the journey beside it share a date, so both move. Stopovers keep within journeys."""
        row, other = self.rows[at], "end" if name == "start" else "start"
        beside = [each for each in self.rows if each is not row and each[other] == row[name]]
        beside = [each for each in beside if "stopover" not in (each["kind"], row["kind"])]
        limits = sorted(each[name] for each in beside) or [time]
        low, high = (limits[0], row["end"]) if name == "start" else (row["start"], limits[-1])
        row[name] = min(max(time, low), high)
        for each in beside:
            each[other] = row[name]
        journeys = [each for each in self.rows if each["kind"] == "journey"]
        kept = [each for each in self.rows if each["kind"] != "stopover"]
        for stopover in (each for each in self.rows if each["kind"] == "stopover"):
            for journey in journeys:
                start, end = max(stopover["start"], journey["start"]), min(stopover["end"], journey["end"])
                kept += [stopover | {"start": start, "end": end}] * (start < end)
        self._store(kept)

    def _split(self) -> None:
        at = max(self.table.currentRow(), 0)
        row = self.rows[at]
        start = _time(row["start"])
        middle = start.addSecs(start.secsTo(_time(row["end"])) // 2).toString(FORMAT)
        halves = [row | {"end": middle, "phase": ""}, row | {"start": middle, "phase": ""}]
        self._store(self.rows[:at] + halves + self.rows[at + 1 :])

    def _remove(self) -> None:
        self._store([row for at, row in enumerate(self.rows) if at != self.table.currentRow()])

    def _save(self) -> None:
        name, _ = QFileDialog.getSaveFileName(
            self, tr("Save dates"), "my-phases.csv", tr("CSV files (*.csv)")
        )
        if name:
            self._store(self.rows, name)

    def _store(self, rows: list[Row], name: str = "") -> None:
        """Write these rows with those of the other animals. Only Save dates replaces a user's own file."""
        if self.subject is None:
            return
        try:
            given = read_phases(file) if (file := self.get_file()) else ()
            others = [
                each._asdict() | {"phase": each.name}
                for each in given
                if not _is_of(each.id, self.subject[0])
            ]
            if rows := others + sorted(rows, key=lambda row: row["start"]):
                name = name or QgsProcessingUtils.generateTempFilename("phases.csv")
                with staged_file(Path(name), overwrite=True) as scratch:
                    write_csv(rows, scratch, COLUMNS)
        except LevelsetError as error:
            self.plot.setText(str(error))
            return
        self.set_file(name)
        self.timer.start()

    def _fail(self, error: LevelsetError) -> None:
        self._clear(str(error))

    def _clear(self, why: str) -> None:
        self.rows = []
        self.table.setRowCount(0)
        self.plot.setText(why)
        for each in self.buttons.values():
            each.setEnabled(False)


def _is_of(name: str, fixes: Fixes) -> bool:
    """A spreadsheet turns 007 into 7."""
    return name.lstrip("0") == str(fixes.ids[0]).lstrip("0")


def _time(text: str) -> QDateTime:
    return QDateTime.fromString(text.replace(" ", "T") + ":00Z", Qt.DateFormat.ISODate)


def _picture(rows: list[Row], width: int, height: int, sharpness: float) -> bytes:
    from matplotlib.figure import Figure  # Matplotlib would slow the start of QGIS

    from levelset_geo.output.plots.displacement import add_legend, draw_track

    figure = Figure((max(width, 200) / DPI, max(height, 120) / DPI), DPI * sharpness, layout="constrained")
    draw_track(axes := figure.subplots(), rows)
    axes.set_ylabel(tr("From the first fix (km)"), size=8)
    add_legend(figure, rows, "outside upper center")
    figure.savefig(picture := io.BytesIO(), format="png", dpi="figure")
    return picture.getvalue()
