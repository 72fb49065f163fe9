"""The QGIS plugin: layers in and out, over the library's study/ and core/.

It never imports pyproj, GeoPandas or rasterio: they are absent from some installs of QGIS, and
pyproj crashes the desktop on an algorithm's second run.
"""

from typing import Any


def classFactory(iface: Any) -> Any:
    from .plugin import Plugin

    return Plugin(iface)
