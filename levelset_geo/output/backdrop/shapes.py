"""A layer of points, lines or polygons, and the part of it that a map shows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ...core.arrays import Points
from ...errors import InputError
from ...study.geo.crs import Transform

Box = tuple[float, float, float, float]  # west, south, east and north


@dataclass(frozen=True)
class Shapes:
    """Geometries in a CRS of their own, with the ways there from the fixes' CRS and back."""

    name: str
    tree: shapely.STRtree
    there: Transform = np.asarray
    back: Transform = np.asarray

    @classmethod
    def of(cls, layer: Any, crs: Any, name: str = "") -> "Shapes":
        """From a file, a layer or a geometry. One without a CRS is in `crs`, that of the fixes."""
        import geopandas  # here, since QGIS draws the maps too, and may lack it
        import pyogrio.errors

        from ...io.projections import read_layer

        if isinstance(layer, Path):
            try:
                layer = read_layer(layer)
            except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
                raise InputError(
                    f"Cannot read {layer} as a raster, or as points, lines or polygons."
                ) from error
        if isinstance(layer, shapely.Geometry):
            layer = geopandas.GeoSeries(shapely.get_parts(layer))
        if not isinstance(layer, geopandas.GeoDataFrame | geopandas.GeoSeries):
            raise InputError(
                "Give each context layer as a raster file, or as a file or a GeoDataFrame of points, lines "
                "or polygons."
            )
        return cls(name, shapely.STRtree(layer.geometry.to_numpy()), *transforms(crs, layer.crs))

    def within(self, view: Box, to_source: Transform, from_source: Transform) -> Any:
        """The simple parts that lie in a box of a map's plane, or just outside it, in that plane."""
        points = self.there(to_source(grid_over(view)))
        points = points[np.isfinite(points).all(axis=1)]
        if not len(points):
            return np.empty(0, object)
        margin = np.ptp(points, axis=0).max() / 20
        parts = clipped(self.tree, (*(points.min(axis=0) - margin), *(points.max(axis=0) + margin)))
        return shapely.transform(parts, lambda xy: from_source(self.back(xy)))


def transforms(fixes: Any, layer: Any) -> tuple[Transform, Transform]:
    """From the fixes' CRS to a layer's, and back."""
    from ...io.projections import transform

    if layer is None or layer == fixes:
        return np.asarray, np.asarray
    if fixes is None:
        raise InputError("The context layer has a CRS and the fixes have none. Give the fixes' CRS.")
    return transform(fixes, layer), transform(layer, fixes)


def grid_over(view: Box, side: int = 15) -> Points:
    """Points all over a box. With an odd `side`, the middle one is at its centre."""
    xs, ys = np.linspace(view[:2], view[2:], side).T
    return np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)


def pixel_centres(view: Box, side: int) -> Points:
    """Of a square of pixels over a box, row by row from the north."""
    steps = (np.arange(side) + 0.5) / side
    xs, ys = view[0] + steps * (view[2] - view[0]), view[3] - steps * (view[3] - view[1])
    return np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)


def clipped(tree: shapely.STRtree, box: Box) -> Any:
    """The simple parts in a box, with corners enough to bend in another projection."""
    near = shapely.clip_by_rect(tree.geometries[np.sort(tree.query(shapely.box(*box)))], *box)
    step = max(box[2] - box[0], box[3] - box[1]) / 50
    parts = shapely.get_parts(shapely.get_parts(shapely.segmentize(near, step)))
    return parts[~shapely.is_empty(parts)]


def unusable(support: Shapes | None, excluded: Shapes | None, view: Box, *ways: Transform) -> Any:
    """The polygons in a view that lie outside the support or inside the excluded area."""
    polygons = list(excluded.within(view, *ways)) if excluded else []
    if support:
        whole = shapely.box(*view).buffer((view[2] - view[0]) / 50)
        polygons.append(whole - shapely.union_all(shapely.make_valid(support.within(view, *ways))))
    return shapely.get_parts(np.array(polygons, object))
