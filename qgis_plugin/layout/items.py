"""The things on a page, and their places."""

import math
from collections.abc import Collection, Sequence
from typing import Any

from qgis.core import (
    Qgis,
    QgsLayerTreeUtils,
    QgsLayoutItemLabel,
    QgsLayoutItemLegend,
    QgsLayoutItemMap,
    QgsLayoutItemPicture,
    QgsLayoutItemScaleBar,
    QgsLayoutPoint,
    QgsLayoutSize,
    QgsLegendRenderer,
    QgsLegendStyle,
    QgsMapLayerLegendUtils,
    QgsPrintLayout,
    QgsProperty,
    QgsTextFormat,
)
from qgis.PyQt.QtCore import Qt

from ..resources import tr

OVERVIEW, ANIMAL = 0, 1  # the pages
MAP = (10, 22, 198, 178)  # left, top, width and height, in millimetres of A4
SIDE, SIDE_WIDTH, FOOT = 213, 76, 200  # the column beside the map
LEGEND_ROW = 5.2
MOST_ROWS = {OVERVIEW: 26, ANIMAL: 9}  # in one column of a legend
MOST_COLUMNS = 2


def add_map(layout: QgsPrintLayout, page: int, ranges: Any) -> QgsLayoutItemMap:
    view = _placed(layout, page, QgsLayoutItemMap(layout), MAP)
    view.setCrs(ranges.crs())
    view.setKeepLayerSet(True)
    view.setFrameEnabled(True)
    return view


def add_title_north_and_scale(layout: QgsPrintLayout, page: int, view: QgsLayoutItemMap, title: str) -> None:
    """A title, a north arrow and a scale bar."""
    left, top, width, height = MAP
    add_label(layout, page, title, 18, (left, 9, width, 11))
    arrow = _placed(layout, page, QgsLayoutItemPicture(layout), (left + width - 12, top + 3, 9, 12))
    arrow.setPicturePath(":/images/north_arrows/layout_default_north_arrow.svg", Qgis.PictureFormat.SVG)
    arrow.setLinkedMap(view)
    arrow.setNorthMode(QgsLayoutItemPicture.NorthMode.TrueNorth)
    bar = QgsLayoutItemScaleBar(layout)
    bar.setStyle("Line Ticks Up")
    bar.setLinkedMap(view)
    bar.setTextFormat(text_format(8))
    if view.crs().isValid():
        bar.setUnits(Qgis.DistanceUnit.Kilometers)
    bar.setUnitLabel("km" if view.crs().isValid() else "m")
    bar.setNumberOfSegmentsLeft(0)
    bar.setNumberOfSegments(2)
    bar.setSegmentSizeMode(Qgis.ScaleBarSegmentSizeMode.FitWidth)
    bar.setMinimumBarWidth(25)
    bar.setMaximumBarWidth(60)
    bar.setHeight(1.5)
    bar.setLabelBarSpace(1)
    _placed(layout, page, bar, (left + 3, top + height - 11, 60, 9))


def add_legend(
    layout: QgsPrintLayout, page: int, view: Any, rows: int, which: str, without: Collection[str] = ()
) -> float:
    """Room for so many rows, of the ranges for `which` an expression holds. Return where it ends."""
    ranges = view.layers()[0]
    whole = add_map(layout, page, ranges)  # unseen: QGIS finds nothing on a map that crosses 180 degrees
    whole.setId(tr("All ranges, for the legend"))
    whole.setLayers([ranges])
    whole.zoomToExtent(ranges.extent().scaled(100))
    whole.setVisibility(False)
    columns = math.ceil(rows / MOST_ROWS[page])
    height = LEGEND_ROW * math.ceil(rows / columns) + 6
    legend = _placed(layout, page, QgsLayoutItemLegend(layout), (SIDE - 1, MAP[1] - 2, SIDE_WIDTH, height))
    legend.setAutoUpdateModel(False)
    legend.setLinkedMap(whole)
    legend.model().rootGroup().clear()
    node = legend.model().rootGroup().addLayer(ranges)
    QgsLayerTreeUtils.setLegendFilterByExpression(node, which)
    QgsLegendRenderer.setNodeLegendStyle(node, QgsLegendStyle.Style.Hidden)
    if without:
        entries = enumerate(ranges.renderer().legendSymbolItems())
        QgsMapLayerLegendUtils.setLegendNodeOrder(
            node, [n for n, each in entries if each.label() not in without]
        )
        legend.model().refreshLayerLegend(node)
    legend.setColumnCount(columns)
    legend.setSplitLayer(True)
    legend.setBackgroundEnabled(False)
    legend.setSymbolHeight(3.5)
    legend.rstyle(QgsLegendStyle.Style.Symbol).setMargin(1.5)
    legend.rstyle(QgsLegendStyle.Style.SymbolLabel).setTextFormat(text_format(8))
    return MAP[1] + height


def add_label(layout: QgsPrintLayout, page: int, text: str, size: float, box: Sequence[float]) -> None:
    label = _placed(layout, page, QgsLayoutItemLabel(layout), box)
    label.setText(text)
    label.setTextFormat(text_format(size))
    label.setHAlign(Qt.AlignmentFlag.AlignLeft)


def text_format(size: float) -> QgsTextFormat:
    text = QgsTextFormat()
    text.setSize(size)
    return text


def _placed(layout: QgsPrintLayout, page: int, item: Any, box: Sequence[float]) -> Any:
    layout.addLayoutItem(item)
    item.attemptResize(QgsLayoutSize(*box[2:]))
    item.attemptMove(QgsLayoutPoint(*box[:2]), page=page)
    return item


def define(item: Any, key: Any, expression: str) -> None:
    item.dataDefinedProperties().setProperty(key, QgsProperty.fromExpression(expression))
