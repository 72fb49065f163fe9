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

from ...study.geo.crs import Transform
from ...study.geo.planes import Plane
from ..labels import short_name
from ..theme import INK
from . import EXCLUDED, EXCLUDED_EDGE, LAYER_COLOURS, Backdrop, coasts
from .shapes import Box, unusable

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
            Patch(label=short_name(name, 20), facecolor=(colour, picture.opacity(position)))
            for name, colour in picture.keys.items()
        ]
    return keys


def draw_backdrop(
    axes: Axes, backdrop: Backdrop, animals: Container[str], to_source: Transform, from_source: Transform
) -> None:
    """Fill the axes' present view with all but the coasts. Only these animals' central places are shown."""
    view = _view_of(axes)
    inches = axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    for position, picture in enumerate(backdrop.pictures):
        colours = picture.colours(view, min(MOST_DOTS, round(inches * DOTS_PER_INCH)), to_source)
        colours[..., 3] *= picture.opacity(position)
        image = AxesImage(axes, extent=(view[0], view[2], view[1], view[3]), origin="upper", zorder=0.3)
        image.set_data((255 * colours).round().astype(np.uint8))
        axes.add_image(image)
    if len(polygons := unusable(backdrop.support, backdrop.excluded, view, to_source, from_source)):
        alpha = 0.7 if backdrop.pictures else None
        axes.add_artist(PathPatch(outline_path(polygons), zorder=0.4, alpha=alpha, **UNUSABLE))
    for layer, colour in zip(backdrop.layers, cycle(LAYER_COLOURS)):
        parts = layer.within(view, to_source, from_source)
        points, lines, areas = (parts[shapely.get_dimensions(parts) == each] for each in range(3))
        axes.add_artist(PathPatch(outline_path(areas), zorder=0.5, **_areas(colour)))
        axes.add_artist(PathPatch(_path(lines, Path.LINETO), fill=False, zorder=1.5, color=colour, lw=0.6))
        axes.add_artist(Line2D(*shapely.get_coordinates(points).T, zorder=4, color=colour, **POINTS))
    if places := [xy for animal, xy in backdrop.places.items() if animal in animals]:
        axes.add_artist(Line2D(*from_source(np.unique(places, axis=0)).T, zorder=4.5, **PLACES))


def draw_coasts(axes: Axes, plane: Plane) -> None:
    """Sea, land and borders, on axes that are in the plane's metres."""
    found = coasts.coasts_under(_view_of(axes), plane.to_lonlat)
    axes.add_artist(Rectangle((0, 0), 1, 1, transform=axes.transAxes, color=coasts.SEA, lw=0, zorder=0.1))
    finest = np.ptp(axes.get_xlim()) / 3000
    for polygons, colour in found.surfaces:
        placed = shapely.simplify(
            shapely.transform(polygons, plane.from_lonlat), finest, preserve_topology=False
        )
        axes.add_artist(PathPatch(outline_path(placed), facecolor=colour, linewidth=0, zorder=0.1))
    borders = _path(shapely.transform(found.borders, plane.from_lonlat), Path.LINETO)
    axes.add_artist(PathPatch(borders, fill=False, color=coasts.BORDER, linewidth=0.45, zorder=0.45))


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
