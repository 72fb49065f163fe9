"""The review of fixes: step through the library's findings, and exclude or restore them.

The source is never touched. The project keeps the keys of the excluded fixes, and the tools read them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)
from qgis.utils import iface

from levelset_geo.hosting import (
    Crs,
    Finding,
    Fixes,
    Mask,
    Reason,
    Tracking,
    findings,
    natural_order,
    review,
    styles,
)

from ..layers import results
from ..layers.loading import zoom_to
from ..resources import tr
from ..tools.fixes import keep_review, review_of
from .preview_layer import PreviewLayer

REASONS = {
    "far": tr("Far from the rest"),
    "spike": tr("Speed spike"),
    "stopped": tr("Stopped collar"),
    "excluded": tr("Excluded"),
}
ROWS = Qt.ItemDataRole.UserRole
MOST_LISTED = 500  # single fixes under one finding


@dataclass(frozen=True)
class Screened:
    """A layer's usable fixes before any is excluded, and what is suspect among them."""

    tracking: Tracking
    fixes: Fixes
    crs: Crs
    keys: Any
    features: Any  # the id of each fix's feature
    findings: list[Finding]

    @classmethod
    def of(cls, tracking: Tracking, features: Any) -> "Screened":
        fixes, crs = tracking.usable, tracking.crs
        found = findings(fixes, np.ones(len(fixes), bool), crs.metres_per_unit)
        found.sort(key=lambda finding: natural_order(finding.animal))
        return cls(
            tracking, fixes, crs, review.fix_keys(fixes), features[tracking.reasons == Reason.USED], found
        )


def button(title: str, act: Callable[[], object], tip: str = "") -> QPushButton:
    made = QPushButton(title)
    made.setToolTip(tip)
    made.clicked.connect(lambda: act())
    return made


def row_of(*widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget)
    return row


class Review(QWidget):
    changed = pyqtSignal()

    def __init__(self, draw_tracks: Callable[[], object]) -> None:
        super().__init__()
        self.layer: Any = None
        self.screened: Any = None
        self.excluded: Mask = np.zeros(0, bool)
        self.marks = PreviewLayer(tr("Fixes under review"))
        self.summary = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.list = QTreeWidget()
        self.list.setHeaderLabels([tr("Finding"), tr("Excluded"), tr("When (UTC)")])
        self.list.currentItemChanged.connect(self._go_to)
        on_map = tr("Any fixes that you have selected in the layer, with QGIS's selection tools.")
        self.buttons = {
            "previous": button(tr("Previous"), lambda: self._step(self.list.itemAbove)),
            "next": button(tr("Next"), lambda: self._step(self.list.itemBelow)),
            "exclude": button(tr("Exclude"), lambda: self._set(self._current(), True)),
            "restore": button(tr("Restore"), lambda: self._set(self._current(), False)),
            "selected": button(tr("Exclude selected on map"), self._exclude_selected, on_map),
            "tracks": button(tr("Add track lines"), draw_tracks),
        }
        column, buttons = QVBoxLayout(self), list(self.buttons.values())
        column.addWidget(self.summary)
        column.addWidget(self.list)
        column.addLayout(row_of(*buttons[:4]))
        column.addLayout(row_of(*buttons[4:]))

    def begin(self, layer: Any, screened: Screened | None) -> None:
        self.layer, self.screened = layer, screened
        self.list.clear()
        self.summary.clear()
        if screened is None:
            self.marks.remove()
            return
        self.excluded = np.fromiter(map(set(review_of(layer).split()).__contains__, screened.keys), bool)
        for finding in screened.findings:
            item = self._item(self.list, f"{finding.animal}: {REASONS[finding.kind]}", finding.rows)
            if finding.kind != "stopped" and 1 < len(finding.rows) <= MOST_LISTED:
                for number, row in enumerate(finding.rows, 1):
                    self._item(item, tr("Fix {}").format(number), np.array([row]))
        self.by_hand = self._item(self.list, tr("Excluded by hand"), np.empty(0, np.intp))
        self._show()
        for place in range(self.list.columnCount()):
            self.list.resizeColumnToContents(place)

    def _item(self, parent: Any, title: str, rows: Any) -> QTreeWidgetItem:
        own = self.screened.fixes[rows]
        when = dict.fromkeys(np.datetime_as_string(time, "m" if len(rows) == 1 else "D") for time in own.span)
        item = QTreeWidgetItem(parent, [title, "", " \N{EN DASH} ".join(when).replace("T", " ")])
        item.setData(0, ROWS, rows)
        return item

    def _current(self) -> Any:
        return self.list.currentItem().data(0, ROWS) if self.list.currentItem() else []

    def _exclude_selected(self) -> None:
        if self.screened is None:
            return
        rows = np.flatnonzero(np.isin(self.screened.features, self.layer.selectedFeatureIds()))
        if not len(rows):
            advice = tr(
                "No fix of the layer '{}' is selected. Drag a box round some on the map, and press again."
            )
            self.summary.setText(advice.format(self.layer.name()))
            iface.setActiveLayer(self.layer)
            iface.actionSelectRectangle().trigger()
        self._set(rows, True)

    def _step(self, neighbour: Callable[[Any], Any]) -> None:
        current = self.list.currentItem()
        if item := neighbour(current) if current else self.list.topLevelItem(0):
            self.list.setCurrentItem(item)

    def _go_to(self, item: QTreeWidgetItem | None) -> None:
        if item and len(rows := item.data(0, ROWS)):
            fixes, crs = self.screened.fixes, self.screened.crs
            zoom_to(results.rectangle(review.surroundings(fixes, rows), crs))

    def _set(self, rows: Any, excluded: bool) -> None:
        if len(rows):
            self.excluded[rows] = excluded
            elsewhere = set(review_of(self.layer).split()).difference(self.screened.keys)  # behind a filter
            keep_review(self.layer, " ".join([*self.screened.keys[self.excluded], *sorted(elsewhere)]))
            self._show()
            self.changed.emit()

    def _show(self) -> None:
        fixes, kinds = self.screened.fixes, np.full(len(self.excluded), "", object)
        for finding in self.screened.findings:
            kinds[finding.rows] = finding.kind
        self.by_hand.setData(0, ROWS, np.flatnonzero(self.excluded & (kinds == "")))
        self.by_hand.setHidden(not len(self.by_hand.data(0, ROWS)))
        for item in self.list.findItems("", Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive):
            rows = item.data(0, ROWS)
            item.setText(1, tr("{:,} of {:,}").format(self.excluded[rows].sum(), len(rows)))
        summary = tr(
            "{:,} fixes need a look, and {:,} are excluded. A den or a nest looks like a stopped collar."
        )
        self.summary.setText(summary.format(((kinds != "") & ~self.excluded).sum(), self.excluded.sum()))
        kinds[self.excluded] = "excluded"
        if (marked := kinds != "").any():
            style = styles.marks_style("finding", REASONS)
            self.marks.show(
                results.points(fixes[marked], self.screened.crs, style=style, finding=kinds[marked])
            )
        else:
            self.marks.remove()
