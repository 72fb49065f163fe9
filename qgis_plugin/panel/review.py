"""The review of fixes: step through the library's findings, and exclude or restore them.

The source is never touched. The project keeps the exclusions, and the tools read them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QSizePolicy,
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
from ..layers.memory import keep_review
from ..layers.recipe import Struck, rows_struck
from ..layers.saved_study import SavedStudy
from ..resources import tr
from .preview_layer import PreviewLayer

REASONS = {
    "far": tr("Far from the rest"),
    "spike": tr("Speed spike"),
    "stopped": tr("Stopped collar"),
    "excluded": tr("Excluded"),
}
BY_HAND = tr("Excluded by hand")
ROWS, REASON = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1
MOST_LISTED = 500  # single fixes under one finding


@dataclass(frozen=True)
class Screened:
    """A layer's usable fixes before any is excluded, and what is suspect among them."""

    tracking: Tracking
    fixes: Fixes
    crs: Crs
    features: Any  # the id of each fix's feature
    findings: list[Finding]

    @classmethod
    def of(cls, tracking: Tracking, features: Any) -> "Screened":
        fixes, crs = tracking.usable, tracking.crs
        found = findings(fixes, np.ones(len(fixes), bool), crs.metres_per_unit)
        found.sort(key=lambda finding: natural_order(finding.animal))
        return cls(tracking, fixes, crs, features[tracking.reasons == Reason.USED], found)


def button(title: str, act: Callable[[], object], tip: str = "") -> QPushButton:
    made = QPushButton(title)
    made.setToolTip(tip)
    made.setMinimumWidth(made.fontMetrics().horizontalAdvance(title) + 16)  # less than Qt would give it
    made.clicked.connect(lambda: act())
    return made


def row_of(*widgets: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget)
    return row


class Review(QWidget):
    """Lists the findings and the exclusions of the picked animal, or of all."""

    changed = pyqtSignal()

    def __init__(self, draw_tracks: Callable[[], object]) -> None:
        super().__init__()
        self.layer: Any = None
        self.study: SavedStudy | None = None
        self.screened: Any = None
        self.animal = ""
        self.struck: list[Struck] = []  # also those of the project's other layers
        self.taken: list[Any] = []  # the rows of each
        self.excluded: Mask = np.zeros(0, bool)
        self.marks = PreviewLayer(tr("Fixes under review"))
        self.summary = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.list = QTreeWidget()
        self.list.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.list.setHeaderLabels([tr("Finding or reason"), tr("Excluded"), tr("When (UTC)")])
        self.list.currentItemChanged.connect(self._go_to)
        self.reason = QLineEdit(placeholderText=tr("Reason (optional)"))
        self.reason.setToolTip(tr("It is kept with the next exclusion."))
        on_map = tr(
            "The picked animal's fixes that you have selected on the map, with QGIS's selection tools."
        )
        self.buttons = {
            "previous": button(tr("Previous"), lambda: self._step(self.list.itemAbove)),
            "next": button(tr("Next"), lambda: self._step(self.list.itemBelow)),
            "exclude": button(tr("Exclude"), self._exclude_current),
            "restore": button(tr("Restore"), self._restore_current),
            "selected": button(tr("Exclude selected"), self._exclude_selected, on_map),
            "tracks": button(tr("Tracks"), draw_tracks, tr("Adds lines that show the order of the fixes.")),
        }
        column, buttons = QVBoxLayout(self), list(self.buttons.values())
        column.setContentsMargins(4, 4, 4, 4)
        column.setSpacing(3)
        column.addWidget(self.summary)
        column.addWidget(self.list, 1)
        column.addLayout(row_of(*buttons[:4]))
        column.addLayout(row_of(self.reason, *buttons[4:]))

    def begin(self, layer: Any, screened: Screened | None, fixes: Any = None) -> None:
        """`fixes` is the `FixesInput` that was screened."""
        self.layer, self.screened = layer, screened
        self.list.clear()
        self.summary.clear()
        if screened is None:
            self.marks.remove()
            return
        self.study, self.struck = fixes.study, list(fixes.recipe.struck)
        self._count()
        for at, (each, rows) in enumerate(zip(self.struck, self.taken, strict=True)):
            if len(rows) and not each.spans:  # as from 0.2.0: a later download should find these too
                self.struck[at] = Struck.of(screened.fixes, rows, each.reason)
        if self.struck != list(fixes.recipe.struck):
            keep_review(layer, self.study, self.struck)
        self._show()

    def narrow_to(self, animal: str) -> None:
        """To one animal, or with "" to none."""
        self.animal = animal
        if self.screened is not None:
            self.list.setCurrentItem(None)
            self._show()

    def _count(self) -> None:
        self.taken = rows_struck(self.screened.fixes, self.struck)
        self.excluded = np.zeros(len(self.screened.fixes), bool)
        for rows in self.taken:
            self.excluded[rows] = True

    def _own(self, rows: Any) -> Any:
        return rows[self.screened.fixes.ids[rows] == self.animal] if self.animal else rows

    def _exclude_current(self) -> None:
        if item := self.list.currentItem():
            self._exclude(item.data(0, ROWS), item.data(0, REASON))

    def _exclude_selected(self) -> None:
        if self.screened is None:
            return
        rows = self._own(np.flatnonzero(np.isin(self.screened.features, self.layer.selectedFeatureIds())))
        if len(animals := sorted(set(self.screened.fixes.ids[rows]), key=natural_order)) > 1:
            advice = tr("Fixes of {} animals are selected. Pick one in the list, and press again.")
            self.summary.setText(advice.format(len(animals)))
        elif not animals:
            advice = tr("No fix of {} is selected. Drag a box round some on the map, and press again.")
            self.summary.setText(advice.format(self.animal or self.layer.name()))
            iface.setActiveLayer(self.layer)
            iface.actionSelectRectangle().trigger()
        else:
            self.layer.removeSelection()
            self._exclude(rows, BY_HAND)

    def _exclude(self, rows: Any, reason: str) -> None:
        if len(rows := rows[~self.excluded[rows]]):
            self.struck.append(Struck.of(self.screened.fixes, rows, self.reason.text().strip() or reason))
            self.reason.clear()
            self._keep()

    def _restore_current(self) -> None:
        """An exclusion that loses some of its fixes keeps the others, and those that the layer lacks."""
        if not (item := self.list.currentItem()):
            return
        fixes, restored, kept = self.screened.fixes, item.data(0, ROWS), []
        for each, rows in zip(self.struck, self.taken, strict=True):
            if len(left := np.setdiff1d(rows, restored)) == len(rows):
                kept.append(each)
            elif (rest := each.narrowed_to(fixes, rows, left)).keys or rest.spans:
                kept.append(rest)
        if (lost := item.data(1, ROWS)) is not None:  # an exclusion that matches no fix
            kept.remove(self.struck[lost])
        self.struck = kept
        self._keep()

    def _keep(self) -> None:
        keep_review(self.layer, self.study, self.struck)
        self._count()
        self._show()
        self.changed.emit()

    def _step(self, neighbour: Callable[[Any], Any]) -> None:
        current = self.list.currentItem()
        if item := neighbour(current) if current else self.list.topLevelItem(0):
            self.list.setCurrentItem(item)

    def _go_to(self, item: QTreeWidgetItem | None) -> None:
        if item and len(rows := item.data(0, ROWS)):
            fixes, crs = self.screened.fixes, self.screened.crs
            zoom_to(results.rectangle(review.surroundings(fixes, rows), crs))

    def _show(self) -> None:
        fixes, kinds = self.screened.fixes, np.full(len(self.excluded), "", object)
        for finding in self.screened.findings:
            kinds[finding.rows] = finding.kind
        self._list(kinds != "")
        own = self._own(np.arange(len(fixes)))
        suspect, excluded = (kinds[own] != "") & ~self.excluded[own], self.excluded[own]
        self.summary.setText(
            tr("{:,} fixes need a look, and {:,} are excluded.").format(suspect.sum(), excluded.sum())
        )
        kinds[self.excluded] = "excluded"
        if len(marked := own[kinds[own] != ""]):
            style = styles.marks_style("finding", REASONS)
            self.marks.show(
                results.points(fixes[marked], self.screened.crs, style=style, finding=kinds[marked])
            )
        else:
            self.marks.remove()

    def _list(self, is_found: Mask) -> None:
        """The findings, and then each exclusion of other fixes. The current row stays where it is."""
        current = self.list.currentItem()
        top = current and (current.parent() or current)
        place, child = self.list.indexOfTopLevelItem(top), top.indexOfChild(current) if top else -1
        self.list.blockSignals(True)
        self.list.clear()
        for finding in (each for each in self.screened.findings if self.animal in ("", each.animal)):
            item = self._entry(REASONS[finding.kind], finding.rows, singly=finding.kind != "stopped")
            if finding.kind == "stopped":
                item.setToolTip(0, tr("A den or a nest looks like a stopped collar."))
        animals = {self.animal} if self.animal else set(self.screened.fixes.animals[0])
        for at, (each, rows) in enumerate(zip(self.struck, self.taken, strict=True)):
            if not is_found[own := self._own(rows)].all():
                self._entry(each.reason, own, singly=True)
            elif not len(rows) and each.spans and each.spans[0].id in animals:
                texts = [f"{each.spans[0].id}: {each.reason}", tr("no such fix"), each.spans[0].when]
                item = QTreeWidgetItem(self.list, texts)
                item.setData(0, ROWS, rows)
                item.setData(1, ROWS, at)
        if top := self.list.topLevelItem(place):
            self.list.setCurrentItem(top.child(child) or top)
        self.list.blockSignals(False)
        for column in range(self.list.columnCount()):
            self.list.resizeColumnToContents(column)

    def _entry(self, reason: str, rows: Any, *, singly: bool) -> QTreeWidgetItem:
        animals = ", ".join(sorted(set(self.screened.fixes.ids[rows]), key=natural_order))
        item = self._item(self.list, f"{animals}: {reason}", reason, rows)
        for at in range(len(rows)) if singly and 1 < len(rows) <= MOST_LISTED else ():
            self._item(item, tr("Fix {}").format(at + 1), reason, rows[at : at + 1])
        return item

    def _item(self, parent: Any, title: str, reason: str, rows: Any) -> QTreeWidgetItem:
        own = self.screened.fixes[rows]
        when = dict.fromkeys(np.datetime_as_string(time, "m" if len(rows) == 1 else "D") for time in own.span)
        count = tr("{:,} of {:,}").format(self.excluded[rows].sum(), len(rows))
        item = QTreeWidgetItem(parent, [title, count, " \N{EN DASH} ".join(when).replace("T", " ")])
        item.setData(0, ROWS, rows)
        item.setData(0, REASON, reason)
        return item
