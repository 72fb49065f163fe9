"""A layer that the panel shows while it is open, and fills anew in place."""

from typing import Any

from qgis.core import QgsProject, QgsVectorLayer, QgsWkbTypes
from qgis.utils import iface

from ..layers.loading import apply_style
from ..layers.writing import Features

PREVIEW_PROPERTY = "levelset/passing"


class PreviewLayer:
    def __init__(self, title: str) -> None:
        self.title, self._id = title, ""

    @property
    def layer(self) -> Any:
        """None until it is shown, and after the user has removed it."""
        return QgsProject.instance().mapLayer(self._id)

    def show(self, features: Features) -> None:
        source, is_new = QgsWkbTypes.displayString(features.kind), self.layer is None
        layer = QgsVectorLayer(f"{source}?crs=EPSG:4326", self.title, "memory") if is_new else self.layer
        provider = layer.dataProvider()
        provider.truncate()
        provider.deleteAttributes(provider.attributeIndexes())
        provider.addAttributes(features.fields().toList())
        layer.updateFields()
        layer.setCrs(features.crs)
        features.write(provider)
        layer.updateExtents()
        apply_style(layer, features.style)
        layer.setCustomProperty("skipMemoryLayersCheck", 1)  # QGIS need not ask whether to keep it
        layer.setCustomProperty(PREVIEW_PROPERTY, True)
        if is_new:
            active, self._id = iface.activeLayer(), layer.id()
            QgsProject.instance().addMapLayer(layer, False)
            QgsProject.instance().layerTreeRoot().insertLayer(0, layer)
            iface.setActiveLayer(active)

    def remove(self) -> None:
        if self.layer is not None:
            QgsProject.instance().removeMapLayer(self._id)
            iface.mapCanvas().refresh()


def preview_layers() -> list[Any]:
    return [
        layer
        for layer in QgsProject.instance().mapLayers().values()
        if layer.customProperty(PREVIEW_PROPERTY)
    ]
