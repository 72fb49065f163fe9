"""The backdrop of a printed map, and its keys."""

from collections.abc import Container, Iterable
from itertools import cycle
from typing import Any

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch, Rectangle
from matplotlib.path import Path

from ...core.arrays import Floats, Points
from ...study.geo.crs import Transform, wrapped
from ...study.geo.planes import Plane
from ..labels import short_name
from ..theme import INK
from . import EXCLUDED, EXCLUDED_EDGE, LAYER_COLOURS, Backdrop, coasts
from .pictures import OPACITY
from .shapes import Box, grid_over, unusable

UNUSABLE: Any = {"facecolor": EXCLUDED, "edgecolor": EXCLUDED_EDGE, "linewidth": 0.4}
POINTS: Any = {"linestyle": "", "marker": "^", "markersize": 3.5, "markeredgewidth": 0}
PLACES: Any = {"linestyle": "", "marker": "*", "markersize": 9, "color": INK, "mec": "white", "mew": 0.5}
DOTS_PER_INCH, MOST_DOTS = 200, 1600  # of a raster, and across it


def backdrop_keys(backdrop: Backdrop) -> list[Artist]:
    keys: list[Artist] = []
    if backdrop.places:
        keys.append(Line2D([], [], label="Central place", **PLACES))
    if backdrop.support or backdrop.excluded:
        keys.append(Patch(label="Excluded area", **UNUSABLE))
    for layer, colour in zip(backdrop.layers, cycle(LAYER_COLOURS)):
        name, dimension = (
            short_name(layer.name, 20),
            shapely.get_dimensions(layer.tree.geometries).max(initial=0),
        )
        line = Line2D([], [], label=name, color=colour, **({"linewidth": 0.8} if dimension else POINTS))
        keys.append(Patch(label=name, **_areas(colour)) if dimension == 2 else line)
    for position, picture in enumerate(backdrop.pictures):
        keys += [
            Patch(label=short_name(name, 28), facecolor=(colour, picture.opacity(position)))
            for name, colour in picture.keys.items()
        ]
    return keys


def draw_backdrop(
    axes: Axes, backdrop: Backdrop, animals: Container[str], to_source: Transform, from_source: Transform
) -> None:
    """Fill the axes' present view with all but the coasts. Only these animals' central places are shown."""
    view = _view_of(axes)
    inches = axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    side = min(MOST_DOTS, round(inches * DOTS_PER_INCH))
    if backdrop.tiles:
        _draw_image(axes, backdrop.tiles.colours(view, side, inches, to_source), OPACITY)
    for position, picture in enumerate(backdrop.pictures):
        _draw_image(axes, picture.colours(view, side, to_source), picture.opacity(position))
    if len(polygons := unusable(backdrop.support, backdrop.excluded, view, to_source, from_source)):
        alpha = 0.7 if backdrop.has_pictures else None
        axes.add_artist(PathPatch(outline_path(polygons), zorder=0.4, alpha=alpha, **UNUSABLE))
    for layer, colour in zip(backdrop.layers, cycle(LAYER_COLOURS)):
        parts = layer.within(view, to_source, from_source)
        points, lines, areas = (parts[shapely.get_dimensions(parts) == each] for each in range(3))
        axes.add_artist(PathPatch(outline_path(areas), zorder=0.5, **_areas(colour)))
        axes.add_artist(PathPatch(_path(lines, Path.LINETO), fill=False, zorder=1.5, color=colour, lw=0.6))
        axes.add_artist(Line2D(*shapely.get_coordinates(points).T, zorder=4, color=colour, **POINTS))
    if places := [xy for animal, xy in backdrop.places.items() if animal in animals]:
        axes.add_artist(Line2D(*from_source(np.unique(places, axis=0)).T, zorder=4.5, **PLACES))


def _draw_image(axes: Axes, colours: Floats, opacity: float) -> None:
    west, south, east, north = _view_of(axes)
    image = AxesImage(axes, extent=(west, east, south, north), origin="upper", zorder=0.3)
    image.set_data((255 * colours * (1, 1, 1, opacity)).round().astype(np.uint8))
    axes.add_image(image)


def credit_of(backdrop: Backdrop, has_coasts: bool) -> str:
    return backdrop.tiles.basemap.attribution if backdrop.tiles else backdrop.world.credit * has_coasts


def draw_coasts(axes: Axes, world: coasts.World, plane: Plane, inches: float) -> None:
    """Sea, land and borders, on axes that are in the plane's metres.

    A view so close that shores would be seen in the wrong place gets only the colour of land or sea, and none
    if it has both.
    """
    found = coasts.coasts_under(world, view := _view_of(axes), plane.to_lonlat)
    whole: Any = {"transform": axes.transAxes, "lw": 0, "zorder": 0.1}
    if view[2] - view[0] < coasts.CLOSEST_SCALE * inches:
        if tint := _tint(found, plane.to_lonlat(grid_over(view))):
            axes.add_artist(Rectangle((0, 0), 1, 1, color=tint, **whole))
        return
    axes.add_artist(Rectangle((0, 0), 1, 1, color=coasts.SEA, **whole))
    finest = np.ptp(axes.get_xlim()) / 3000
    for polygons, colour in found.surfaces:
        placed = shapely.simplify(
            shapely.transform(polygons, plane.from_lonlat), finest, preserve_topology=False
        )
        axes.add_artist(PathPatch(outline_path(placed), facecolor=colour, linewidth=0, zorder=0.1))
    borders = _path(shapely.transform(found.borders, plane.from_lonlat), Path.LINETO)
    axes.add_artist(PathPatch(borders, fill=False, color=coasts.BORDER, linewidth=0.45, zorder=0.45))


def _tint(found: coasts.Coasts, lonlat: Points) -> str:
    """The colour that all these places have, if there is one."""
    lon = lonlat[len(lonlat) // 2, 0]
    places = np.column_stack([lon + wrapped(lonlat[:, 0] - lon), lonlat[:, 1]])
    tints = np.full(len(places), coasts.SEA)
    for polygons, colour in found.surfaces:
        tints[shapely.contains_xy(polygons[:, None], *places.T).any(axis=0)] = colour
    return str(tints[0]) if (tints == tints[0]).all() else ""


def _view_of(axes: Axes) -> Box:
    (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
    return west, south, east, north


def _areas(colour: str) -> Any:
    return {"facecolor": (colour, 0.13), "edgecolor": colour, "linewidth": 0.5}


def outline_path(polygons: Iterable[shapely.Geometry]) -> Path:
    parts = shapely.get_parts(shapely.normalize(np.array(list(polygons), object)))  # holes wind the other way
    return _path(shapely.get_rings(parts), Path.CLOSEPOLY)


def _path(lines: Any, last: np.uint8) -> Path:
    vertices, line = shapely.get_coordinates(lines, return_index=True)
    codes = np.full(len(vertices), Path.LINETO)
    starts = np.flatnonzero(np.diff(line, prepend=-1))
    codes[starts - 1], codes[starts] = last, Path.MOVETO
    return Path(vertices, codes)
