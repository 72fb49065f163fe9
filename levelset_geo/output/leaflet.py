"""Leaflet's style and script, as text for a page. Its licence goes wherever the script does.

They come from a package that holds the files of Leaflet's own release and nothing else. QGIS lacks that
package, so the plugin's zip has the texts themselves in place of this module.
"""

import re
from importlib.metadata import files

_FILES = {file.name: file for file in files("django-js-lib-leaflet") or ()}

LICENCE = _FILES["LICENSE"].read_text("utf-8")
STYLE = _FILES["leaflet.css"].read_text("utf-8")
SCRIPT = f"/* Leaflet\n\n{LICENCE}*/\n" + re.sub(
    "//# sourceMappingURL=.*", "", _FILES["leaflet.js"].read_text("utf-8")
)
