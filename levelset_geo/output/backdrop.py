"""What lies under the ranges of a printed map: areas that cannot be used, and a layer of the user's."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from ..core.arrays import Points
from ..errors import InputError
from ..study.geo.crs import Transform
from ..study.settings import Settings

UNUSABLE: Any = {"facecolor": "#dcdfe3", "edgecolor": "#9aa2ad", "linewidth": 0.4}
AREAS: Any = {"facecolor": "#6c9bc022", "edgecolor": "#55799a", "linewidth": 0.5}
LINES: Any = {"color": "#55799a", "linewidth": 0.6}
POINTS: Any = {"color": "#27496d", "linestyle": "", "marker": "^", "markersize": 3.5, "markeredgewidth": 0}


@dataclass(frozen=True)
class Shapes:
    """Geometries in a CRS of their own, with the ways there from the fixes' CRS and back."""

    tree: shapely.STRtree
    there: Transform = np.asarray
    back: Transform = np.asarray

    @classmethod
    def of(cls, layer: Any, crs: Any) -> "Shapes":
        """From a file, a layer or a geometry. One without a CRS is in `crs`, that of the fixes."""
        import geopandas  # here, since QGIS draws the maps too, and may lack it
        import pyogrio.errors

        from ..io.projections import read_layer, transform

        if isinstance(layer, str | os.PathLike):
            try:
                layer = read_layer(os.path.expanduser(layer))  # noqa: PTH111
            except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
                raise InputError(f"Cannot read {layer} as a layer of points, lines or polygons.") from error
        if isinstance(layer, shapely.Geometry):
            layer = geopandas.GeoSeries(shapely.get_parts(layer))
        if not isinstance(layer, geopandas.GeoDataFrame | geopandas.GeoSeries):
            raise InputError("Give the context as a file or a GeoDataFrame of points, lines or polygons.")
        tree = shapely.STRtree(layer.geometry.to_numpy())
        if layer.crs is None or layer.crs == crs:
            return cls(tree)
        if crs is None:
            raise InputError("The context layer has a CRS and the fixes have none. Give the fixes' CRS.")
        return cls(tree, transform(crs, layer.crs), transform(layer.crs, crs))

    def within(self, edge: Points, from_source: Transform) -> Any:
        """The simple parts that lie in the box round some points of the fixes' CRS, in a panel's plane."""
        edge = self.there(edge)
        edge = edge[np.isfinite(edge).all(axis=1)]
        if not len(edge):
            return np.empty(0, object)
        size = np.ptp(edge, axis=0).max()
        box = (*(edge.min(axis=0) - size / 20), *(edge.max(axis=0) + size / 20))
        near = shapely.clip_by_rect(self.tree.geometries[self.tree.query(shapely.box(*box))], *box)
        parts = shapely.get_parts(shapely.get_parts(shapely.segmentize(near, size / 50)))
        return shapely.transform(parts[~shapely.is_empty(parts)], lambda xy: from_source(self.back(xy)))


@dataclass(frozen=True)
class Backdrop:
    support: Shapes | None = None
    excluded: Shapes | None = None
    context: Shapes | None = None

    @classmethod
    def of(cls, settings: Settings, context: Any, crs: Any) -> "Backdrop":
        layers = settings.params.get("support"), settings.exclude, context
        return cls(*(None if layer is None else Shapes.of(layer, crs) for layer in layers))

    @property
    def keys(self) -> list[Artist]:
        return [Patch(label="Excluded area", **UNUSABLE)] if self.support or self.excluded else []

    def draw(self, axes: Axes, to_source: Transform, from_source: Transform) -> None:
        """Fill the axes' present view."""
        (west, east), (south, north) = axes.get_xlim(), axes.get_ylim()
        view = shapely.box(west, south, east, north)
        grid = np.stack(np.meshgrid(np.linspace(west, east, 9), np.linspace(south, north, 9)), axis=-1)

        def within(shapes: Shapes) -> Any:
            return shapes.within(to_source(grid.reshape(-1, 2)), from_source)

        unusable = []
        if self.support:
            unusable += [
                view.buffer((east - west) / 50) - shapely.union_all(shapely.make_valid(within(self.support)))
            ]
        if self.excluded:
            unusable += list(within(self.excluded))
        if unusable:
            axes.add_artist(PathPatch(outline_path(unusable), zorder=0.4, **UNUSABLE))
        if self.context:
            parts = within(self.context)
            points, lines, areas = (parts[shapely.get_dimensions(parts) == each] for each in range(3))
            axes.add_artist(PathPatch(outline_path(areas), zorder=0.5, **AREAS))
            axes.add_artist(PathPatch(_path(lines, Path.LINETO), fill=False, zorder=1.5, **LINES))
            axes.add_artist(Line2D(*shapely.get_coordinates(points).T, zorder=4, **POINTS))


def outline_path(polygons: Iterable[shapely.Geometry]) -> Path:
    parts = shapely.get_parts(shapely.normalize(np.array(list(polygons), object)))  # holes wind the other way
    return _path(shapely.get_rings(parts), Path.CLOSEPOLY)


def _path(lines: Any, last: np.uint8) -> Path:
    vertices, line = shapely.get_coordinates(lines, return_index=True)
    codes = np.full(len(vertices), Path.LINETO)
    starts = np.flatnonzero(np.diff(line, prepend=-1))
    codes[starts - 1], codes[starts] = last, Path.MOVETO
    return Path(vertices, codes)
