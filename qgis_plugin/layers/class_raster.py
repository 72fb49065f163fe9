"""A raster layer of habitat classes, for the library to read window by window."""

from typing import Any

import numpy as np
from qgis.core import Qgis, QgsPalettedRasterRenderer, QgsRasterLayer, QgsRectangle

from levelset_geo.errors import InputError
from levelset_geo.study.analyses.habitat import ClassRaster


def class_raster(layer: QgsRasterLayer, band: int) -> ClassRaster:
    """It reads from a copy of the layer's data provider, which a worker thread may use."""
    provider, extent, name = layer.dataProvider().clone(), layer.extent(), layer.name()
    west, north = extent.xMinimum(), extent.yMaximum()
    width, height = layer.rasterUnitsPerPixelX(), layer.rasterUnitsPerPixelY()

    def read(rows: slice, columns: slice) -> Any:
        window = QgsRectangle(
            west + columns.start * width,
            north - rows.stop * height,
            west + columns.stop * width,
            north - rows.start * height,
        )
        block = provider.block(band, window, columns.stop - columns.start, rows.stop - rows.start)
        if not (block.isValid() and block.convert(Qgis.DataType.Float64)):
            raise InputError(f"Cannot read class codes from band {band} of the raster {name}.")
        values = np.frombuffer(block.data().data(), float).reshape(block.height(), block.width())
        absent = values == block.noDataValue()
        for own in provider.userNoDataValues(band):
            absent |= (values >= own.min()) & (values <= own.max())
        return np.where(absent, np.nan, values)

    renderer = layer.renderer()
    classes = renderer.classes() if isinstance(renderer, QgsPalettedRasterRenderer) else []
    names = {each.value: each.label for each in classes}
    return ClassRaster(
        (layer.height(), layer.width()), (west, width, 0, north, 0, -height), read, names=names
    )
