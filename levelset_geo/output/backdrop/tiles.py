"""A basemap under the printed map. GDAL fetches its tiles, and keeps none on the disk."""

import math
from dataclasses import dataclass, field
from html import escape
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from scipy.ndimage import map_coordinates

from ... import __version__
from ...core.arrays import Floats
from ...errors import InputError, Named
from ...study.geo.crs import Transform, wrapped
from .basemaps import MERCATOR_LIMIT, Basemap
from .shapes import Box, pixel_centres

TILE = 256  # pixels
DOTS_PER_INCH = 130  # at which the names on tiles are of the map's own type size
TIMEOUT = 30  # seconds
SERVICE = """<GDAL_WMS>
<Service name="TMS"><ServerUrl>{url}</ServerUrl></Service>
<DataWindow>
<UpperLeftX>-1</UpperLeftX><UpperLeftY>1</UpperLeftY><LowerRightX>1</LowerRightX><LowerRightY>-1</LowerRightY>
<TileLevel>{zoom}</TileLevel><TileCountX>1</TileCountX><TileCountY>1</TileCountY><YOrigin>top</YOrigin>
</DataWindow>
<BlockSizeX>{tile}</BlockSizeX><BlockSizeY>{tile}</BlockSizeY><BandsCount>4</BandsCount>
<OverviewCount>0</OverviewCount><Timeout>{timeout}</Timeout><UserAgent>levelset-geo/{version}</UserAgent>
</GDAL_WMS>"""


@dataclass(frozen=True)
class Tiles:
    basemap: Basemap
    to_lonlat: Transform  # from the fixes' CRS
    levels: dict[int, Any] = field(default_factory=dict)  # stay open, so that panels share their tiles

    def colours(self, view: Box, side: int, inches: float, to_source: Transform) -> Floats:
        """Like `Picture.colours`, for a view that is so many inches wide."""
        lon, lat = self.to_lonlat(to_source(pixel_centres(view, side))).T
        shown, rgba = np.isfinite(lon) & (np.abs(lat) < MERCATOR_LIMIT), np.zeros((side * side, 4))
        if shown.any():
            middle = lon[shown][shown.sum() // 2]
            east = (middle + wrapped(lon[shown] - middle)) / 360 + 0.5  # in turns, which run on past 180
            south = 0.5 - np.arcsinh(np.tan(np.radians(lat[shown]))) / (2 * np.pi)
            across = inches * DOTS_PER_INCH / TILE / max(np.ptp(east), np.ptp(south), 1e-9)
            zoom = int(np.clip(round(math.log2(across)), 0, self.basemap.deepest))
            rgba[shown] = self._sampled(zoom, np.array([south, east]) * TILE * 2**zoom) / 255
        return rgba.reshape(side, side, 4)

    def _sampled(self, zoom: int, pixels: Floats) -> Floats:
        """The colours at some rows and columns of the world."""
        (top, left), (bottom, right) = (np.floor(end(pixels, axis=1)).astype(int) for end in (np.min, np.max))
        world, parts = TILE * 2**zoom, []
        for turn in range(left // world, right // world + 1):
            columns = np.clip(np.array([left, right + 1]) - turn * world, 0, world)
            parts.append(self._read(zoom, ((top, bottom + 1), tuple(columns))))
        places = pixels - np.array([[top], [left]]) - 0.5
        bands = np.concatenate(parts, axis=2)
        return np.transpose([map_coordinates(band, places, float, 1, "nearest") for band in bands])

    def _read(self, zoom: int, window: Any) -> Any:
        import rasterio  # here, since QGIS draws the maps too, and lacks it

        if zoom not in self.levels:
            url = self.basemap.url.replace("{s}", "a").replace("{r}", "").replace("{", "${")
            facts = {"zoom": zoom, "tile": TILE, "timeout": TIMEOUT, "version": __version__}
            self.levels[zoom] = rasterio.open(SERVICE.format(url=escape(url), **facts))
        try:
            with rasterio.Env():
                return self.levels[zoom].read(window=window)
        except rasterio.errors.RasterioIOError:  # whose words hold the whole address, with any key
            raise InputError(
                f"Cannot fetch the tiles of the basemap from {urlsplit(self.basemap.url).hostname}. Check "
                "the connection and the address, choose another ",
                Named("basemap"),
                ", or leave it out.",
            ) from None
