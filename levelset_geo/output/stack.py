"""All the rasters of a study as one labelled array."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.work import stage
from ..errors import InputError, Named, OutputError
from ..study.ranges import Range
from ..study.rasters.common_grid import CommonGrid
from ..study.rasters.geotiff import UNITS, on_grid
from ..study.rasters.grids import Layout

MOST_VALUES = 500_000_000  # 2 GB


def stack(ranges: Sequence[Range], kind: str, grid: CommonGrid) -> Any:
    """A DataArray by group, y and x. Its CRS is in ``spatial_ref``, where rioxarray looks for it."""
    try:
        import xarray
    except ImportError as error:
        raise OutputError("to_xarray needs the package xarray: pip install xarray") from error
    if grid.steps[0, 0] or grid.steps[1, 1]:
        raise InputError("The grid is turned, so it has no axes of x and y. to_geotiff can write on it.")
    if len(ranges) * math.prod(grid.shape) > MOST_VALUES:
        raise InputError(
            f"The stack would pass the limit of {MOST_VALUES:,} values. Give a larger ",
            Named("cell_size"),
            ".",
        )
    values, off_grid = np.empty((len(ranges), *grid.shape), np.float32), []
    for index, range_ in enumerate(ranges):
        with stage(1 / (len(ranges) - index)):
            raster = on_grid(Layout.of(range_), kind, grid)
        values[index] = raster.strip(slice(0, grid.shape[0]))
        off_grid.append(raster.off_grid)
    (rows, columns), first = (slice(0, side) for side in grid.shape), slice(0, 1)
    place = {
        "GeoTransform": " ".join(map(str, grid.geotransform)),
        **({"crs_wkt": grid.wkt} if grid.wkt else {}),
    }
    groups = [range_.group for range_ in ranges]
    coordinates = {
        "group": list(map(str, groups)),
        **{name: ("group", [group.columns[name] for group in groups]) for name in groups[0].columns},
        "off_grid": ("group", off_grid, {"units": "percent"}),
        "y": grid.centres(rows, first)[:, 1],
        "x": grid.centres(first, columns)[:, 0],
        # By both axes, so that rioxarray drops it when it reprojects. As a view, it takes no memory.
        "cell_area": (("y", "x"), grid.areas(rows, columns), {"units": "m2"}),
        "spatial_ref": ((), 0, place),
    }
    attributes = {"units": UNITS[kind], "grid_mapping": "spatial_ref"}
    return xarray.DataArray(values, coordinates, ("group", "y", "x"), kind, attributes)
