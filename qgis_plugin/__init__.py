"""The QGIS plugin: layers in and out, over the library.

It never imports pyproj, GeoPandas or rasterio: they are absent from some installs of QGIS, and
pyproj crashes the desktop on an algorithm's second run.

This module, `plugin`, `requirements` and `resources` run on Python 3.9 and import no package, so that
the plugin loads in any QGIS and can say what it needs.
"""

import sys
from typing import Any

# On an upgrade, QGIS forgets only the modules that an import statement loaded. The rest would run old code.
for _name in [name for name in sys.modules if name.startswith(f"{__name__}.")]:
    del sys.modules[_name]


def classFactory(iface: Any) -> Any:
    from .resources import install_translation

    install_translation()  # first, since modules translate their words as they load
    from .plugin import Plugin

    return Plugin(iface)
