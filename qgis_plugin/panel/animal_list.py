"""The table of animals, whose verdicts arrive from the background."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import (
    QSizePolicy,
    QTreeWidget,
    QTreeWidgetItem,
)

from levelset_geo.hosting import (
    DOUBTFUL,
    Crs,
    Fixes,
    InputError,
    LevelsetError,
    Settings,
    animal_colours,
    natural_order,
    run_study,
)

from ..resources import tr
from .background import LatestTask, Step

VERDICT = 2  # the column
WARNING = QColor("#b35900")


class AnimalList(QTreeWidget):
    def __init__(self, on_error: Callable[[LevelsetError], object]) -> None:
        super().__init__(rootIsDecorated=False)
        self.verdicts: dict[bytes, tuple[str, str]] = {}  # with their reasons, by the rows of the track
        self.colours: dict[str, str] = {}
        self.judging = LatestTask(on_error)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setHeaderLabels([tr("Animal"), tr("Fixes"), tr("Verdict"), tr("From"), tr("To")])

    def forget(self) -> None:
        self.judging.stop()
        self.verdicts = {}
        self.clear()

    def fill(self, fixes: Fixes, crs: Crs, tracks: dict[str, Any], picked: str) -> None:
        """`tracks` has the rows of each animal's fixes."""
        self.colours = animal_colours(fixes, crs)
        self.blockSignals(True)  # the map stays where it is
        self.clear()
        for animal in sorted(tracks, key=natural_order):
            days = [str(np.datetime_as_string(time, "D")) for time in fixes[tracks[animal]].span]
            item = QTreeWidgetItem(self, [animal, f"{len(tracks[animal]):,}", "…", *days])
            item.setData(0, Qt.ItemDataRole.DecorationRole, QColor(self.colours[animal]))
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            if animal == picked:
                self.setCurrentItem(item)
        self.blockSignals(False)
        for place in range(self.columnCount()):
            self.resizeColumnToContents(place)
        self.setColumnWidth(
            VERDICT, 10 + max(self.fontMetrics().horizontalAdvance(tr(each)) for each in DOUBTFUL)
        )
        self.judging.start(self._judging(fixes, crs, tracks, self.verdicts))

    def _judging(
        self, fixes: Fixes, crs: Crs, tracks: dict[str, Any], known: dict[bytes, tuple[str, str]]
    ) -> Iterator[Step]:
        for place, animal in enumerate(sorted(tracks, key=natural_order)):
            if (key := tracks[animal].tobytes()) not in known:
                known[key] = _verdict(fixes[tracks[animal]], crs)
            yield self._show_verdict, (place, *known[key])

    def _show_verdict(self, judged: tuple[int, str, str]) -> None:
        place, verdict, message = judged
        item = self.topLevelItem(place)
        item.setText(VERDICT, tr(verdict))
        item.setToolTip(VERDICT, message)
        if verdict in DOUBTFUL:
            item.setForeground(VERDICT, WARNING)


def _verdict(fixes: Fixes, crs: Crs) -> tuple[str, str]:
    """The verdict depends on the track and not on the method, so the quickest method is used."""
    try:
        (range_,) = run_study(fixes, crs, Settings.of(method="mcp", predictive=False)).ranges
    except InputError as error:
        return tr("no range"), str(error)
    return range_.residency.verdict, range_.residency.message
