"""Shows one animal alone on the map. Only the canvas knows of it: no layer, tool or project is affected."""

from functools import partial
from typing import Any

from qgis.core import Qgis, QgsExpression, QgsProject, QgsRuleBasedRenderer
from qgis.utils import iface

from levelset_geo.hosting import qml

from ..layout.layer_styles import override_style
from .preview_layer import PREVIEW_PROPERTY


class OneAnimal:
    def __init__(self) -> None:
        self.styles: dict[str, str] = {}  # by the id of each layer

    def show(self, animal: str, fixes: Any, field: str | None, values: list[str]) -> None:
        """In the layer of `fixes`, the animal has these `values` in a `field`. Results have its id."""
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
        if self.styles:
            self._set({})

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
