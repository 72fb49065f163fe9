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

from levelset_geo.hosting import short_name

from ..resources import tr

OVERVIEW = 0  # the first page. Any sites follow it, and the last is that of an animal
MAP = (10, 22, 198, 178)  # left, top, width and height, in millimetres of A4
SIDE, SIDE_WIDTH, FOOT = 213, 76, 156  # the column of words beside the map
LOCATOR, LOGO, DATE = (SIDE, 158, SIDE_WIDTH, 42), (259, 5, 30, 14), (SIDE, 201, SIDE_WIDTH, 5)
LEGEND_ROW = 5.2
OVERVIEW_ROWS, ANIMAL_ROWS = 19, 9  # the most in one column of a legend
LONGEST_NAME = {1: 36, 2: 14}  # letters that fit a legend of so many columns


def add_map(layout: QgsPrintLayout, page: int, crs: Any, box: Sequence[float] = MAP) -> QgsLayoutItemMap:
    view = _placed(layout, page, QgsLayoutItemMap(layout), box)
    view.setCrs(crs)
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


def add_date_and_logo(layout: QgsPrintLayout, page: int, logo: str) -> None:
    """Without a file, the logo's place stays empty, for the user to fill."""
    add_label(layout, page, tr("Printed on {}").format("[% format_date(now(), 'yyyy-MM-dd') %]"), 7, DATE)
    picture = _placed(layout, page, QgsLayoutItemPicture(layout), LOGO)
    picture.setId(tr("Logo"))
    picture.setPictureAnchor(QgsLayoutItemPicture.ReferencePoint.UpperRight)
    picture.setPicturePath(logo)


def fits_a_legend(most_rows: int, names: Collection[str], other_rows: int) -> bool:
    """Only short names fit in two columns."""
    columns = 2 if max(map(len, names), default=0) <= LONGEST_NAME[2] else 1
    return len(names) + other_rows <= columns * most_rows


def add_legend(
    layout: QgsPrintLayout,
    page: int,
    view: Any,
    rows: int,
    most_rows: int,
    which: str,
    without: Collection[str] = (),
) -> float:
    """Room for so many rows, of the ranges for `which` an expression holds. Return where it ends."""
    ranges = view.layers()[0]
    whole = add_map(
        layout, page, ranges.crs()
    )  # unseen: QGIS finds nothing on a map that crosses 180 degrees
    whole.setId(tr("All ranges, for the legend"))
    whole.setLayers([ranges])
    whole.zoomToExtent(ranges.extent().scaled(100))
    whole.setVisibility(False)
    columns = math.ceil(rows / most_rows)
    height = LEGEND_ROW * math.ceil(rows / columns) + 6
    legend = _placed(layout, page, QgsLayoutItemLegend(layout), (SIDE - 1, MAP[1] - 2, SIDE_WIDTH, height))
    legend.setAutoUpdateModel(False)
    legend.setLinkedMap(whole)
    legend.model().rootGroup().clear()
    node = legend.model().rootGroup().addLayer(ranges)
    QgsLayerTreeUtils.setLegendFilterByExpression(node, which)
    QgsLegendRenderer.setNodeLegendStyle(node, QgsLegendStyle.Style.Hidden)
    for place, entry in enumerate(ranges.renderer().legendSymbolItems()):
        if len(entry.label()) > LONGEST_NAME[1]:
            QgsMapLayerLegendUtils.setLegendNodeUserLabel(
                node, place, short_name(entry.label(), LONGEST_NAME[1])
            )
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


def add_label(
    layout: QgsPrintLayout, page: int, text: str, size: float, box: Sequence[float], *, html: bool = False
) -> None:
    label = _placed(layout, page, QgsLayoutItemLabel(layout), box)
    label.setText(text)
    style = text_format(size)
    style.setAllowHtmlFormatting(html)
    label.setTextFormat(style)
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
