"""A map of relative selection strength (Avgar et al. 2017), from the mean coefficients of animals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from ....core.arrays import Floats, Points
from ....core.work import advance, chunks
from ....errors import InputError, Note
from ...geo.crs import Transform
from ...geo.planes import Plane
from ...grouping.periods import Periods
from ...ranges import Study
from ...rasters.common_grid import CommonGrid
from ...rasters.geotiff import RasterFile
from .. import Row
from ..habitat import ClassRaster, in_layer
from .covariates import Covariate, Values, is_known, settled
from .rsf import MEAN

KIND = "suitability"
MOST_CELLS = 10_000_000  # of a layer that is mapped whole; a larger one is mapped around the ranges
MOST_CELLS_AROUND = 50_000_000  # and there, past this many, only every so many cells are read
CELLS_WITHOUT_RASTER = 1_000_000
STRIP_CELLS = 500_000


@dataclass(frozen=True)
class _Grid:
    geotransform: tuple[float, ...]
    shape: tuple[int, int]
    wkt: str | None
    to_fixes: Transform
    raster: ClassRaster | None = None  # whose CRS it is in

    def centres(self, rows: slice) -> Points:
        origin, steps = np.split(np.reshape(self.geotransform, (2, 3)), [1], axis=1)
        return (origin + steps @ (np.mgrid[rows, : self.shape[1]].reshape(2, -1)[::-1] + 0.5)).T


class Suitability(NamedTuple):
    raster: RasterFile
    notes: list[Note]


def suitability(study: Study, layers: Sequence[Covariate], rsf_rows: Sequence[Row]) -> Suitability:
    """exp(b'(z - z0)), with a band for each class of animals.

    z0 is the reference class, and each measurement's mean at the fixes. A cell is NaN where a layer has no
    data, a class has no estimate, or a measurement lies beyond the values that were fitted.
    """
    covariates, means = settled(layers, study)[0], [row for row in rsf_rows if row["row"] == MEAN]
    classes, notes = _mappable(means)
    grid, plane = _grid(study, covariates), _middle_plane(study)
    strength = np.empty((len(classes), *grid.shape), np.float32)
    strips, with_data = chunks(grid.shape[0], STRIP_CELLS // grid.shape[1]), 0
    for done, rows in enumerate(strips):
        values = _values(covariates, grid, plane, grid.centres(rows))
        with_data += np.all(list(map(is_known, values.values())), axis=0).sum()
        for band, own in zip(strength, classes.values(), strict=True):
            logs = sum(
                _log_strength(values[name], [row for row in own if row["layer"] == name]) for name in values
            )
            band[rows] = np.exp(np.clip(logs, -80, 80)).reshape(-1, grid.shape[1])
        advance(1 / (len(strips) - done + 1))
    tags = {
        "kind": KIND,
        "units": "relative selection strength",
        "relative_to": "; ".join(dict.fromkeys(map(_baseline, means))),
        "n_fixes": str(max(row["n_fixes"] for row in means)),
    }
    every = max(1, int(math.sqrt(strength[0].size / 250_000)))
    raster = RasterFile(
        grid.shape,
        grid.geotransform,
        grid.wkt,
        tags,
        strength[0, ::every, ::every],
        lambda rows: np.ascontiguousarray(strength[:, rows]),
        bands=tuple(classes),
        nodata=math.nan,
    )
    masked = 100 * (1 - np.isfinite(strength).sum() / max(1, with_data * len(classes)))
    text = (
        f"In the map of suitability, {masked:.0f} percent of the cells with data are masked, since a layer "
        "there goes beyond what was fitted."
    )
    return Suitability(raster, notes + [Note.of("masked", text)] * bool(masked >= 1))


def _mappable(means: Sequence[Row]) -> tuple[dict[str, list[Row]], list[Note]]:
    """The rows of each class of animals that has an estimate of every measurement, and notes on the rest."""
    classes, notes = {}, []
    for name in dict.fromkeys(row["id"] for row in means):
        own = [row for row in means if row["id"] == name]
        blank = [row for row in own if math.isnan(row["estimate"])]
        if blank := [row for row in blank if row["habitat"] is None or len(blank) == len(own)]:
            why = f"{blank[0]['term']} has no estimate: {blank[0]['why_blank']}"
            notes.append(Note.of("no map", f"There is no map of suitability for {name}, since {why}."))
        else:
            classes[name] = own
    if not classes:
        raise InputError(*notes[0].parts, " Leave that layer out.")
    return classes, notes


def _baseline(row: Row) -> str:
    return f"{row['layer']} = {row['reference'] or 'its mean at the fixes'}"


def _values(covariates: Sequence[Covariate], grid: _Grid, plane: Plane, centres: Points) -> dict[str, Values]:
    if all(each.layer is grid.raster for each in covariates):
        return {each.name: each.at(plane, centres, centres) for each in covariates}
    with np.errstate(all="ignore"):
        source = grid.to_fixes(centres)
        xy = plane.to_metres(source)
    return {
        each.name: each.at(plane, xy, centres if each.layer is grid.raster else in_layer(each.layer, source))
        for each in covariates
    }


def _log_strength(values: Values, rows: Sequence[Row]) -> Floats:
    """One layer's part."""
    if isinstance(values, Periods):
        known = {row["habitat"]: row["estimate"] for row in rows} | {rows[0]["reference"]: 0.0}
        return np.array([*(known.get(name, np.nan) for name in values.names), np.nan])[values.codes]
    (row,) = rows
    low, high = row["limits"]
    return np.where((values >= low) & (values <= high), row["estimate"] * (values - row["typical"]), np.nan)


def _middle_plane(study: Study) -> Plane:
    """One plane for the distances of the whole map."""
    return Plane.around(np.vstack([range_.fixes.xy for range_ in study.ranges]), study.ranges[0].plane.crs)


def _grid(study: Study, covariates: Sequence[Covariate]) -> _Grid:
    """That of the first raster, or without one, a grid over the ranges."""
    for each in covariates:
        if isinstance(each.layer, ClassRaster):
            return _Grid(*_window(study, each.layer), each.wkt, each.from_layer, each.layer)
    own, crs = CommonGrid.covering(study.ranges, most=CELLS_WITHOUT_RASTER), study.ranges[0].plane.crs
    if crs.is_local:
        return _Grid(own.geotransform, own.shape, own.wkt, lambda xy: xy / (crs.metres_per_unit or 1))
    return _Grid(own.geotransform, own.shape, own.wkt, lambda xy: crs.source(own.crs.lonlat(xy)))


def _window(study: Study, raster: ClassRaster) -> tuple[tuple[float, ...], tuple[int, int]]:
    if math.prod(raster.shape) <= MOST_CELLS:
        return raster.geotransform, raster.shape
    origin, steps = np.split(np.reshape(raster.geotransform, (2, 3)), [1], axis=1)
    outlines = [
        each.plane.to_source(shapely.get_coordinates(each.outlines[-1].polygon)) for each in study.ranges
    ]
    cells = np.linalg.inv(steps) @ (in_layer(raster, np.vstack(outlines)).T - origin)
    low, high = np.nanmin(cells, axis=1), np.nanmax(cells, axis=1)
    low, high = (
        np.floor(low - (high - low) / 4).clip(0),
        np.ceil(high + (high - low) / 4).clip(None, raster.shape[::-1]),
    )
    every = math.ceil(math.sqrt((high - low).prod() / MOST_CELLS_AROUND))
    columns, rows = np.ceil((high - low) / every).astype(np.int64).tolist()
    return tuple(np.hstack([origin + steps @ low[:, None], every * steps]).ravel().tolist()), (rows, columns)
