"""The tiles of a basemap. A map asks a server for them, so there are none unless the user names some."""

from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ...errors import InputError, Named
from ..sheets import MapSheet

# Plain words for some of the providers in the package xyzservices.
PROVIDERS = {"terrain": "OpenTopoMap", "satellite": "Esri.WorldImagery", "streets": "Esri.WorldStreetMap"}
DEEPEST_ZOOM = 18  # where a provider does not say
MERCATOR_LIMIT = 85  # degrees


class Basemap(NamedTuple):
    url: str
    attribution: str  # plain text
    deepest: int = DEEPEST_ZOOM

    @property
    def is_on_server(self) -> bool:
        """Otherwise its tiles are files, which only a page beside them finds."""
        return urlsplit(self.url).scheme in ("http", "https")


def require_mercator(sheet: MapSheet) -> None:
    if not sheet.in_degrees:
        raise InputError("A basemap cannot show fixes near a pole, or fixes with local coordinates.")


def basemap_of(given: Any) -> Basemap:
    """From True, a word of `PROVIDERS`, a name in xyzservices, or an address with {z}, {x} and {y}."""
    import xyzservices  # here, since QGIS lacks it

    text = str(given).strip()
    text = "terrain" if text.lower() == "true" else text
    if isinstance(given, str) and all(part in text for part in ("{z}", "{x}", "{y}")):
        host = urlsplit(text).hostname
        return Basemap(text, f"Basemap: {host}" if host else "")
    try:
        provider = (
            given
            if isinstance(given, xyzservices.TileProvider)
            else xyzservices.providers.query_name(PROVIDERS.get(text.lower(), text))
        )
    except ValueError:
        raise InputError(
            Named("basemap"),
            f" is {', '.join(PROVIDERS)}, the name of a provider such as Esri.WorldTopoMap, or the address "
            f"of map tiles, with {{z}}, {{x}} and {{y}} in it; got {text!r}.",
        ) from None
    if provider.requires_token():
        raise InputError(
            f"The basemap {provider.name} needs a key. Give the address of its tiles, with yours."
        )
    attribution = provider.attribution.replace("(C)", "©")
    return Basemap(provider.build_url(), attribution, int(provider.get("max_zoom", DEEPEST_ZOOM)))
