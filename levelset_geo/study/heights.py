"""The heights of a study's fixes, and the floor and the ceiling of each group.

Inside, heights count upwards. Users' numbers count as their column does, so downwards with depths.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.arrays import Floats, Points
from ..core.tracks.spacing import PROBES, thinned
from ..core.volume import Limits, Terrain
from ..core.volume.lattice import graded
from ..errors import InputError, Named, Note
from .analyses.habitat import ClassRaster
from .fixes import POINT_Z, Fixes
from .geo.planes import Plane
from .headings import lookup, words
from .numbers import numbers_in
from .settings import OWN_Z, SURFACES, Settings

NO_VALUE = (9999, 99999, 999999, 32767, 32768, 65535)  # what tags write for none, with either sign
HEIGHT_WORDS = re.compile(r"height|alt|ele|depth|^z$", re.IGNORECASE)
METRES_IN = {"ft": 0.3048, "feet": 0.3048, "km": 1000.0, "cm": 0.01}  # units that a heading may name
NODES = 400  # along each side of a terrain


@dataclass(frozen=True)
class Heights:
    metres: Floats  # NaN where a fix has none
    downward: bool
    notes: list[Note]


def heights_of(fixes: Fixes, settings: Settings) -> Heights:
    name, values = _column(fixes, str(settings.z))
    values[np.isin(np.abs(np.trunc(values)), NO_VALUE) | ~(np.abs(values) < 1e9)] = np.nan
    known = values[np.isfinite(values)]
    if not len(known):
        raise InputError(f"The column {name!r} holds no heights. Name another with ", Named("z"), ".")
    if not np.ptp(known) and settings.elevation is None:
        found = f"Every height in {name!r} is {known[0]:g}, so the fixes enclose no volume. "
        raise InputError(found, "Name another column with ", Named("z"), ", or leave it out.")
    notes, downward = [], settings.downward
    if unit := next((word for word in words(name) if word in METRES_IN), None):
        values *= METRES_IN[unit]
        notes.append(Note.of("unit", f"{name!r} is read as {unit}. All other heights are in metres."))
    if downward is None and (downward := "depth" in name.lower() and bool(known.mean() > 0)):
        found = f"{name!r} is taken for metres below the surface. If it counts upwards, turn off "
        notes.append(Note.of("depths", found, Named("downward"), "."))
    metres = -values if downward else values
    if settings.elevation is not None:
        metres = metres - _under_fixes(settings.elevation, fixes.xy, "elevation")
    for limit in ("floor", "ceiling"):
        layer = getattr(settings, limit)
        if unknown := layer is not None and int(np.isnan(_under_fixes(layer, fixes.xy, limit)).sum()):
            found = f" has no value at {unknown:,} of {len(fixes):,} fixes, and sets no limit there."
            notes.append(Note.of("no limit", "The raster of ", Named(limit), found))
    floor, ceiling = settings.floor, settings.ceiling
    are_flat = isinstance(floor, float) and isinstance(ceiling, float)
    if are_flat and (floor <= ceiling if downward else floor >= ceiling):
        sense = " With depths, the floor is the larger number." if downward else ""
        raise InputError("The ", Named("floor"), " must lie below the ", Named("ceiling"), f".{sense}")
    return Heights(metres, bool(downward), notes)


def _column(fixes: Fixes, wanted: str) -> tuple[str, Floats]:
    names = fixes.columns.names if fixes.columns else []
    # GPX and KML tracks give theirs as ele.
    found = lookup(names, POINT_Z) or lookup(names, "ele") if wanted == OWN_Z else lookup(names, wanted)
    if not (found and fixes.columns):
        lack = (
            "The points have no Z, or every Z is 0." if wanted == OWN_Z else f"There is no column {wanted!r}."
        )
        likely = ", ".join(list(filter(HEIGHT_WORDS.search, names)) or names[:40])
        raise InputError(
            f"{lack} Name a column of heights with ", Named("z"), f": {likely}." if likely else "."
        )
    return found, numbers_in(fixes.columns.values(found))


def _values(layer: ClassRaster | float, xy: Points) -> Floats:
    return layer.values_at(xy) if isinstance(layer, ClassRaster) else np.full(len(xy), layer)


def _under_fixes(layer: ClassRaster | float, xy: Points, option: str) -> Floats:
    if np.isnan(values := _values(layer, xy)).all():
        advice = " has no value at any fix. Does it cover them, and is its CRS right?"
        raise InputError("The raster of ", Named(option), advice)
    return values


def in_metres(settings: Settings, plane: Plane) -> Settings:
    """A group's own settings: its `limits` in place of the users' rasters and numbers."""
    given = {name: value for name in SURFACES if (value := getattr(settings, name)) is not None}
    flat = {name: given.pop(name) for name in ("floor", "ceiling") if isinstance(given.get(name), float)}
    fields: dict[str, Any] = {name: metres * settings.upward for name, metres in flat.items()}
    if given:
        x, y = (_nodes(along, np.ptp(plane.xy, axis=0).max()) for along in plane.xy.T)
        with np.errstate(all="ignore"):
            places = plane.to_source(np.column_stack([x.repeat(len(y)), np.tile(y, len(x))]))
        sampled = {name: _values(layer, places).reshape(len(x), len(y)) for name, layer in given.items()}
        elevation = sampled.pop("elevation", None)
        fields |= {
            name: Terrain(x, y, each - (0 if elevation is None else elevation))
            for name, each in sampled.items()
        }
        if elevation is not None:
            fields["elevation"] = Terrain(x, y, np.nan_to_num(elevation, nan=np.nanmedian(elevation)))
    return replace(settings, limits=Limits(**fields), elevation=None, floor=None, ceiling=None)


def _nodes(along: Floats, extent: float) -> Floats:
    """Close together among the fixes, and ever wider apart away from them."""
    probes = thinned(np.sort(along), PROBES)
    size = np.full(len(probes), np.ptp(np.quantile(probes, [0.1, 0.9])) / NODES + extent / NODES**2)
    places, steps = graded(probes, size, along.min() - extent, along.max() + extent)
    return np.interp(np.linspace(0, steps[-1], NODES), steps, places)
