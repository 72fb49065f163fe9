"""A raster of the user's as colours: an image as it is, classes each in a colour, and the rest in grey."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats, Points
from ...errors import InputError
from ...study.geo.crs import Transform, approximate_transform
from .shapes import Box, pixel_centres, transforms

OVERVIEW = 1000  # cells across the reduced copy from which the colours are chosen
STRETCH = (2, 98)  # the percentiles that are darkest and lightest
DARKEST = 0.25
# Rasters are faint, so that the ranges stand out. Classes are fainter, and so is one that lies on another.
OPACITY, FAINT = 0.65, 0.4
UNCOLOURED = "#c7c7c7"
CLASS_COLOURS = (
    *("#a6cee3", "#5f9e5a", "#e8d38a", "#b2df8a", "#c49c94", "#cab2d6", "#fdbf6f", "#4f8fbf", "#fb9a99"),
    *("#8c7a4f", "#9edae5", "#bcbd52", "#8d76ab", "#c7c7c7", "#d9825f", "#2f6f62", "#f7c6dd", "#767676"),
    *("#ffffb3", "#a85a7a"),
)


@dataclass(frozen=True)
class Picture:
    name: str
    path: Path
    there: Transform  # from the fixes' CRS
    bands: tuple[int, ...]  # red, green and blue, or one
    classes: Mapping[float, str]  # the colour of each code, or empty if values are measurements
    stretch: tuple[float, float]
    names: Mapping[float, str]  # of some classes

    @classmethod
    def of(
        cls, path: Path, crs: Any, name: str, names: Mapping[float, str], colours: Mapping[float, str]
    ) -> "Picture | None":
        """None if the file is no raster. The user's `colours` of some classes replace any others."""
        import pyproj  # here, since QGIS draws the maps too, and must do without it

        from ...io.user_maps import open_raster

        if not (raster := open_raster(path)):
            return None
        with raster:
            if not raster.count:
                return None
            if raster.transform.is_identity:
                raise InputError(
                    f"The raster {path} does not say where its cells lie. Georeference it first."
                )
            there, _ = transforms(crs, pyproj.CRS(raster.crs.to_wkt()) if raster.crs else None)
            kinds = [kind.name for kind in raster.colorinterp]
            is_image = kinds[:3] == ["red", "green", "blue"] or (
                raster.count > 2 and raster.dtypes[0] == "uint8"
            )
            bands = (1, 2, 3) if is_image else (1,)
            shape = (len(bands), *np.minimum(raster.shape, OVERVIEW))
            values = np.ma.masked_invalid(raster.read(bands, out_shape=shape, masked=True)).compressed()
            codes, classes = np.unique(values).tolist(), {}
            if kinds[0] == "palette":
                classes = {code: "#" + bytes(rgba[:3]).hex() for code, rgba in raster.colormap(1).items()}
                classes = {code: classes[code] for code in codes if code in classes}
            elif not is_image and len(codes) <= len(CLASS_COLOURS) and not (values % 1).any():
                classes = dict(zip(codes, CLASS_COLOURS, strict=False))
            if colours and not is_image:
                classes = dict.fromkeys(codes, UNCOLOURED) | classes | dict(colours)
                classes = {code: classes[code] for code in codes}
            shared: dict[Any, str] = {}  # codes of one name share its key, and so its colour
            classes = {code: shared.setdefault(names.get(code, code), own) for code, own in classes.items()}
            is_as_stored = (is_image and raster.dtypes[0] == "uint8") or not len(values)
            low, high = (0, 255) if is_as_stored else np.percentile(values, STRETCH)
        return cls(
            name, path, there, bands, classes, (float(low), float(high if high > low else low + 1)), names
        )

    @property
    def keys(self) -> dict[str, str]:
        """The colour of each class by its name, if there are few enough to list."""
        listed = self.classes if len(self.classes) <= len(CLASS_COLOURS) else {}
        return {self.names.get(code, f"{self.name} {code:g}"): colour for code, colour in listed.items()}

    def opacity(self, position: int) -> float:
        return FAINT if position or self.classes else OPACITY

    def colours(self, view: Box, side: int, to_source: Transform) -> Floats:
        """Red, green, blue and opacity in a square of pixels over a box of a map's plane, from the north."""
        place = approximate_transform(lambda xy: self.there(to_source(xy)), view)
        values = self._values(place(pixel_centres(view, side)), side)
        rgba = np.zeros((side * side, 4))
        if self.classes:
            codes = np.array(sorted(self.classes))
            table = np.array([list(bytes.fromhex(self.classes[code][1:])) for code in codes]) / 255
            at = np.searchsorted(codes, values[0]).clip(max=len(codes) - 1)
            rgba[:, :3], rgba[:, 3] = table[at], codes[at] == values[0]
        else:
            shades = np.nan_to_num((values.T - self.stretch[0]) / np.ptp(self.stretch)).clip(0, 1)
            rgba[:, :3] = shades if len(self.bands) > 1 else DARKEST + (1 - DARKEST) * shades
            rgba[:, 3] = np.isfinite(values).any(axis=0)
        return rgba.reshape(side, side, 4)

    def _values(self, xy: Points, side: int) -> Floats:
        """Of each band at some points of the raster's CRS, or NaN. No more cells are read than can show."""
        from rasterio.enums import Resampling

        from ...io.user_maps import open_raster

        values = np.full((len(self.bands), len(xy)), np.nan)
        with open_raster(self.path) as raster, np.errstate(invalid="ignore"):
            cells = np.column_stack([xy, np.ones(len(xy))]) @ np.reshape(~raster.transform, (3, 3))[[1, 0]].T
            inside = ((cells >= 0) & (cells < raster.shape)).all(axis=1)
            if not inside.any():
                return values
            low, high = cells[inside].min(axis=0).astype(int), cells[inside].max(axis=0).astype(int) + 1
            shape = np.minimum(high - low, 2 * side)
            window = raster.read(
                self.bands,
                window=tuple(zip(low.tolist(), high.tolist(), strict=True)),
                out_shape=(len(self.bands), *shape),
                masked=True,
                resampling=Resampling.nearest if self.classes else Resampling.bilinear,
            )
        rows, columns = np.minimum((cells[inside] - low) * shape / (high - low), shape - 1).astype(int).T
        values[:, inside] = window[:, rows, columns].astype(float).filled(np.nan)
        return values
