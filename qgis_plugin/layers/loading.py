"""What happens when a result is loaded into the project: its style, its place and the first view."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from textwrap import shorten
from typing import Any

from qgis import utils
from qgis.core import (
    Qgis,
    QgsLayerTree,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingLayerPostProcessorInterface,
    QgsRasterLayer,
    QgsReadWriteContext,
    QgsReferencedRectangle,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtXml import QDomDocument

from levelset_geo.hosting import qml, styles

from ..resources import TITLE, tr
from .comparison import outline_style

STYLE_CATEGORIES = QgsMapLayer.StyleCategory.Symbology | QgsMapLayer.StyleCategory.Labeling
LONGEST_MESSAGE = 48  # letters on the one line of the message bar
LONGEST_LEGEND = 30  # rows; a longer one arrives folded


@dataclass
class Presentation:
    """How one result is to be shown."""

    style: str = ""
    visible: bool = True
    warning: str = ""  # for the message bar
    view: QgsReferencedRectangle | None = None  # for a project that was empty
    properties: Mapping[str, str] = field(default_factory=dict)  # of the layer, such as its origin
    method: str = ""  # of ranges, which are drawn as outlines over those of another method
    earlier: Mapping[str, str] = field(default_factory=dict)  # the project's layers before the run, by id


class _PostProcessor(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, arrival: Presentation) -> None:
        super().__init__()
        self.arrival = arrival

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        arrival = self.arrival
        if layer.id() in arrival.earlier:
            _refresh(layer, arrival)
        else:
            apply_style(layer, arrival.style)
            if arrival.method and _is_beside_another_method(layer, arrival.method):
                unit = styles.unit_among(layer.fields().names())
                apply_style(layer, outline_style(arrival.method, unit), STYLE_CATEGORIES)
            _arrange(layer, arrival)
        set_properties(layer, arrival.properties)  # after the style, which clears them
        if utils.iface and arrival.warning:
            QTimer.singleShot(0, lambda: _warn(arrival.warning))  # over QGIS's own "Task complete"
        if utils.iface and arrival.view and not arrival.earlier:
            QTimer.singleShot(0, lambda: zoom_to(arrival.view))  # after QGIS's own zoom to all there is


_waiting: list[_PostProcessor] = []  # QGIS drops a post-processor that no Python name holds


def when_loaded(context: QgsProcessingContext, destination: str, arrival: Presentation) -> None:
    if context.willLoadLayerOnCompletion(destination):
        usher = _PostProcessor(arrival)
        _waiting[:] = [*(other for other in _waiting if not sip.isdeleted(other)), usher]
        context.layerToLoadOnCompletionDetails(destination).setPostProcessor(usher)


def offer_file_links(files: Sequence[Path]) -> None:
    """Put links to files in the message bar."""
    links = [
        f'<a href="{path.absolute().as_uri()}">{escape(tr("Open {}").format(path.name))}</a>'
        for path in files
    ]
    if utils.iface and links:
        QTimer.singleShot(0, lambda: _push_message(Qgis.MessageLevel.Success, ", ".join(links)))


def announce(text: str) -> None:
    """Put good news in the message bar, over what the arriving layers will put there."""
    if utils.iface:
        QTimer.singleShot(200, lambda: _push_message(Qgis.MessageLevel.Success, escape(text)))


def _warn(text: str) -> None:
    _push_message(Qgis.MessageLevel.Warning, escape(shorten(text, LONGEST_MESSAGE, placeholder="…")), text)


def _push_message(level: Qgis.MessageLevel, line: str, *more: str) -> None:
    """In place of our last message of the kind, which was of another result."""
    bar = utils.iface.messageBar()
    for earlier in bar.items():
        if (earlier.title(), earlier.level()) == (TITLE, level):
            bar.popWidget(earlier)
    bar.pushMessage(TITLE, line, *more, level, 0)


def zoom_to(view: QgsReferencedRectangle) -> None:
    canvas = utils.iface.mapCanvas()
    canvas.setReferencedExtent(QgsReferencedRectangle(view.scaled(1.15), view.crs()))
    canvas.refresh()


def apply_style(
    layer: QgsMapLayer, style: str, parts: Any = QgsMapLayer.StyleCategory.AllStyleCategories
) -> None:
    if style:
        document = QDomDocument()
        document.setContent(style)
        layer.importNamedStyle(document, parts)
        remember_styles([layer])
        layer.triggerRepaint()


def set_properties(layer: QgsMapLayer, properties: Mapping[str, str]) -> None:
    for name, value in properties.items():
        layer.setCustomProperty(name, value)


def _is_beside_another_method(layer: QgsMapLayer, method: str) -> bool:
    """Whether ranges of another method are on the map, in the same place and in the animals' hues."""
    shown = layer.project().layerTreeRoot().checkedLayers() if layer.project() else []
    return any(
        other is not layer
        and other.type() == Qgis.LayerType.Vector
        and other.customProperty(qml.MARK) == _look(other)
        and {"id", "level", "method"} <= set(other.fields().names())
        and method not in other.uniqueValues(other.fields().lookupField("method"))
        and other.crs() == layer.crs()
        and other.extent().intersects(layer.extent())
        for other in shown
    )


def remember_styles(layers: list[QgsMapLayer]) -> None:
    """Note how layers look in a style fresh from the library, so as to tell later if the user changed it."""
    for layer in layers:
        if layer.customProperty(qml.MARK) == qml.FRESH:
            layer.setCustomProperty(qml.MARK, _look(layer))


def _look(layer: QgsMapLayer) -> str:
    layer.exportNamedStyle(document := QDomDocument(), QgsReadWriteContext(), STYLE_CATEGORIES)
    words = re.split(r"[\s/>]+", document.toString())  # Qt writes attributes in no fixed order
    return str(zlib.crc32(" ".join(sorted(words)).encode()))


def _refresh(layer: QgsMapLayer, arrival: Presentation) -> None:
    """A file that was open gets no new layer. It is read again, and keeps the user's name and style."""
    untouched = layer.customProperty(qml.MARK) == _look(layer)
    layer.reload()
    layer.setDataSource(layer.source(), arrival.earlier[layer.id()], layer.providerType())
    if untouched:
        apply_style(layer, arrival.style)
    layer.triggerRepaint()


def _arrange(layer: QgsMapLayer, arrival: Presentation) -> None:
    """Fold long legends, and lift polygons above the groups of rasters, which would hide them."""
    node = layer.project() and layer.project().layerTreeRoot().findLayer(layer)
    if not node or not layer.isSpatial():
        return
    node.setItemVisibilityChecked(arrival.visible)
    if isinstance(layer, QgsRasterLayer):
        node.setExpanded(arrival.visible)
        return
    if QgsLayerTree.isGroup((group := node.parent()).children()[0]):
        below, node = node, node.clone()
        group.insertChildNode(0, node)
        group.removeChildNode(below)
    node.setExpanded(len(layer.renderer().legendSymbolItems()) <= LONGEST_LEGEND)
