"""A range's use of space in the form that overlap and habitat integrate over."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Floats, Points
from ...core.scatter import cells_at, over_density
from ...errors import InputError
from ..ranges import Range
from ..rasters import Raster, rasterize

Row = dict[str, Any]


@dataclass(frozen=True)
class Use:
    """A range's density raster, and points that each carry the same share of it."""

    raster: Raster
    xy: Points  # in the range's metres
    source_xy: Points  # and in the fixes' CRS

    @classmethod
    def of(cls, home: Range, count: int) -> "Use":
        raster = rasterize(home)
        xy = over_density(raster.values, raster.grid, home.estimate.sample.xy, count)
        return cls(raster, xy, home.frame.to_source(xy))

    def density(self, xy: Points) -> Floats:
        cells = cells_at(self.raster.grid, xy)
        return np.where(cells < 0, 0, self.raster.values.ravel()[cells]).astype(float)


def columns_for(columns: dict[str, type], ranges: Sequence[Range]) -> dict[str, type]:
    """A table's columns, less those for periods if the study has none."""
    with_periods = any(home.group.period is not None for home in ranges)
    return {
        name: kind for name, kind in columns.items() if with_periods or name not in ("period", "other_per")
    }


def require_isopleths(ranges: Sequence[Range], purpose: str) -> None:
    if any(outline.level is None for home in ranges for outline in home.outlines):
        raise InputError(f"{purpose} is measured on isopleths; give levels in place of thresholds.")
