"""Shows one animal alone on the map. Only the canvas knows of it: no layer, tool or project is affected."""

from functools import partial
from typing import Any

from qgis.core import Qgis, QgsExpression, QgsProject, QgsRuleBasedRenderer
from qgis.PyQt.QtCore import QObject, QTimer
from qgis.utils import iface

from levelset_geo.hosting import qml

from ..layout.layer_styles import override_style
from .preview_layer import PREVIEW_PROPERTY


class OneAnimal(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.styles: dict[str, str] = {}  # by the id of each layer
        self.shown: tuple[Any, ...] = ()  # what `show` was last given
        self.timer = QTimer(self, singleShot=True, interval=100, timeout=self._show_again)
        QgsProject.instance().layersAdded.connect(self._layers_added)

    def show(self, animal: str, fixes: Any, field: str | None, values: list[str]) -> None:
        """In the layer of `fixes`, the animal has these `values` in a `field`. Results have its id."""
        self.shown = animal, fixes, field, values
        conditions = {
            layer: qml.one_of("id", [animal])
            for layer in QgsProject.instance().mapLayers().values()
            if layer.type() == Qgis.LayerType.Vector
            and layer.isSpatial()
            and layer.customProperty(qml.MARK)
            and not layer.customProperty(PREVIEW_PROPERTY)
            and "id" in layer.fields().names()
        }
        if field in fixes.fields().names():
            conditions[fixes] = (
                f"{QgsExpression.quotedColumnRef(field)} IN ({', '.join(map(qml.literal, values))})"
            )
        self._set(
            {layer.id(): override_style(layer, partial(_only, each)) for layer, each in conditions.items()}
        )

    def show_all(self) -> None:
        self.shown = ()
        if self.styles:
            self._set({})

    def _layers_added(self, layers: list[Any]) -> None:
        if not all(layer.customProperty(PREVIEW_PROPERTY) for layer in layers):
            self.timer.start()  # a result gets its style after it is added

    def _show_again(self) -> None:
        if self.shown:
            self.show(*self.shown)

    def _set(self, styles: dict[str, str]) -> None:
        canvas = iface.mapCanvas()
        others = {key: style for key, style in canvas.layerStyleOverrides().items() if key not in self.styles}
        self.styles = styles
        canvas.setLayerStyleOverrides(others | styles)
        canvas.refresh()


def _only(condition: str, layer: Any, root: Any) -> None:
    only = QgsRuleBasedRenderer.Rule(None, filterExp=condition)
    while root.children():
        only.appendChild(root.takeChildAt(0))
    root.appendChild(only)
    layer.setLabelsEnabled(False)
