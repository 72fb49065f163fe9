"""How users name the layers of an analysis of selection: in Python, and as text on the command line.

The text of a layer is ``[NAME=][KIND:]FILE[;SETTING=VALUE]...``, such as ``road=distance:roads.gpkg`` or
``classes:cover.tif;names=legend.csv``.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import InputError

if TYPE_CHECKING:
    from .annotations import Location, Polygons, Raster

CLASSES, MEASUREMENT, DISTANCE = "classes", "measurement", "distance"
SETTINGS = ("band", "column", "names")
_TEXT = re.compile(rf"(?:([^=;/\\]+)=)?\s*(?:({CLASSES}|{MEASUREMENT}|{DISTANCE}):)?(.*)", re.DOTALL)


@dataclass(frozen=True)
class HabitatLayer:
    """A map, and how to read it. `distance_to`, `as_classes` and `as_measurement` make one."""

    source: Any
    kind: str = ""  # "" leaves the choice between classes and a measurement to the values
    name: str = ""
    band: int | str | None = None
    column: str | None = None
    names: Any = None

    def __str__(self) -> str:
        settings = "".join(f";{key}={value}" for key in SETTINGS if (value := getattr(self, key)) is not None)
        return f"{self.name}{'=' * bool(self.name)}{self.kind}{':' * bool(self.kind)}{self.source}{settings}"


def distance_to(features: "Polygons") -> HabitatLayer:
    """A layer for `HomeRanges.rsf`: the distance in metres to the nearest point, line or polygon.

    Parameters
    ----------
    features : path, GeoDataFrame or geometry
        Such as roads or water, in any CRS. A bare geometry is in the fixes' CRS. Inside a polygon the
        distance is 0.

    Returns
    -------
    HabitatLayer
    """
    return HabitatLayer(features, DISTANCE)


def as_classes(
    layer: "Raster | Polygons",
    *,
    band: int | str | None = None,
    column: str | None = None,
    names: "Mapping[float, str] | Location | None" = None,
) -> HabitatLayer:
    """A layer for `HomeRanges.rsf` whose values are classes, such as land cover.

    Parameters
    ----------
    layer : path, GeoDataFrame or xarray.DataArray
        A raster of class codes, or polygons, in any CRS.
    band : int or str, optional
        One band of a raster, by its name or its number from 1. By default, each band is a layer.
    column : str, optional
        The polygons' column of classes.
    names : dict or path, optional
        A name for each code of a raster, or a table whose first two columns are the code and the name.

    Returns
    -------
    HabitatLayer
    """
    return HabitatLayer(layer, CLASSES, band=band, column=column, names=names)


def as_measurement(
    layer: "Raster | Polygons", *, band: int | str | None = None, column: str | None = None
) -> HabitatLayer:
    """A layer for `HomeRanges.rsf` whose values are a measurement, such as elevation.

    Parameters
    ----------
    layer : path, GeoDataFrame or xarray.DataArray
        A raster or polygons, in any CRS.
    band : int or str, optional
        One band of a raster, by its name or its number from 1. By default, each band is a layer.
    column : str, optional
        The polygons' column of numbers.

    Returns
    -------
    HabitatLayer
    """
    return HabitatLayer(layer, MEASUREMENT, band=band, column=column)


def as_layers(given: Any) -> list[HabitatLayer]:
    """From one layer, a list of them, or a mapping from their names. Each may be a map or its text."""
    if isinstance(given, Mapping):
        layers = [replace(_as_layer(each), name=str(name)) for name, each in given.items()]
    else:
        layers = list(map(_as_layer, given if isinstance(given, list | tuple) else [given]))
    if not layers:
        raise InputError("Give at least one habitat layer.")
    return layers


def sources_of(given: Any) -> list[Any]:
    """All that an option's value may name to be read, so that no output replaces it."""
    several = (
        given.values()
        if isinstance(given, Mapping)
        else given
        if isinstance(given, list | tuple)
        else [given]
    )
    sources = []
    for each in several:
        with suppress(InputError):  # then it is the text of no layer
            layer = _as_layer(each)
            sources += [layer.source, layer.names]
    return sources


def _as_layer(given: Any) -> HabitatLayer:
    """
    >>> _as_layer("road=distance:roads.gpkg")
    HabitatLayer(source='roads.gpkg', kind='distance', name='road', band=None, column=None, names=None)
    """
    if isinstance(given, HabitatLayer):
        return given
    if not isinstance(given, str) or os.path.exists(given) or not (match := _TEXT.fullmatch(given)):  # noqa: PTH110
        return HabitatLayer(given)
    source, *pairs = (part.strip() for part in match[3].split(";"))
    settings = {
        key.strip().lower(): value.strip() for key, _, value in (pair.partition("=") for pair in pairs)
    }
    if unknown := settings.keys() - {*SETTINGS, ""}:
        raise InputError(f"A layer has no setting {min(unknown)!r}; it takes {', '.join(SETTINGS)}.")
    return HabitatLayer(source, match[2] or "", (match[1] or "").strip(), *map(settings.get, SETTINGS))


def name_of(layer: HabitatLayer, otherwise: str) -> str:
    """The name that it was given, or else that of its file, without the folder."""
    is_file = isinstance(layer.source, str | os.PathLike)
    return layer.name or (Path(layer.source).name.partition(".")[0] if is_file else "") or otherwise
