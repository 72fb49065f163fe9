"""The Gaussian kernel estimate (Worton 1989), contoured by volume."""

import math
from typing import Any

import numpy as np
from shapely import Geometry, MultiPolygon

from ...errors import FitError
from ..arrays import Floats, Points
from ..estimate import Estimate, Sample
from ..grid import Grid
from ..polygons import as_multipolygon, holds
from ..work import report, stage
from . import bandwidth as rules
from .surface import NODES_PER_BANDWIDTH, REACH, Surface, fits_in_memory, kernel_sum

RULES = {"plugin": rules.plugin, "href": rules.href}
NEGLIGIBLE = 1e-5  # of one kernel's height; the 100 percent isopleth is drawn here
NARROWEST = 1e-3  # metres
STEPS_PER_OCTAVE = 512  # of the table of volumes


def fit(sample: Sample, bandwidth: float | str = "plugin", support: Geometry | None = None) -> Estimate:
    asked = RULES[bandwidth](sample.xy) if isinstance(bandwidth, str) else bandwidth
    report(0.2)
    width = max(asked, NARROWEST)
    while not fits_in_memory(sample.xy, width):
        report(0.2)
        width = float(f"{2 * width:.1g}")
    if width != asked and bandwidth != "plugin":
        raise FitError(
            f"A bandwidth of {asked:g} m is too narrow for fixes spread this widely; "
            f"give at least {width:g} m, or leave it out."
        )
    with stage(0.2, 0.8):
        surface = kernel_sum(sample.xy, width)
    with stage(0.8, 1):
        return KernelDensity(
            sample, {"bandwidth": width} | ({} if support is None else {"support": support}), surface
        )


class KernelDensity(Estimate):
    """With a support polygon the density is zero outside it, and scaled to integrate to 1 inside."""

    method = "kde"

    def __init__(self, sample: Sample, params: dict[str, Any], surface: Surface) -> None:
        super().__init__(sample, params)
        self._surface = surface
        self._support = params.get("support")
        if self._support is not None and not holds(self._support, sample.xy).any():
            raise FitError("No fix lies in the support polygon; check that it is in the fixes' CRS.")
        self._heights, volumes = _volumes(surface, self._support)
        if not len(volumes):
            raise FitError("The support polygon is far smaller than the bandwidth; give a narrower one.")
        self._percents = 100 * volumes / volumes[0]
        self._unit = 1 / float(volumes[0])  # the density of a height of 1

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        reach = self.params["bandwidth"] * REACH / NODES_PER_BANDWIDTH
        low, high = self.sample.xy.min(axis=0) - reach, self.sample.xy.max(axis=0) + reach
        if self._support is not None:
            low, high = np.maximum(low, self._support.bounds[:2]), np.minimum(high, self._support.bounds[2:])
        return float(low[0]), float(low[1]), float(high[0]), float(high[1])

    def percent_on(self, grid: Grid) -> Floats:
        return np.interp(self.density_on(grid) / self._unit, self._heights, self._percents, left=100)

    def _threshold(self, level: float) -> float:
        return float(np.interp(level, self._percents[::-1], self._heights[::-1])) * self._unit

    def _level_set(self, threshold: float) -> MultiPolygon:
        polygon = self._surface.above(max(threshold / self._unit, NEGLIGIBLE))
        return polygon if self._support is None else as_multipolygon(polygon.intersection(self._support))

    def _density(self, xy: Points) -> Floats:
        density = self._surface.at(xy) * self._unit
        if self._support is not None:
            used = np.flatnonzero(density)
            density[used] *= holds(self._support, xy[used])
        return density


def _volumes(surface: Surface, support: Geometry | None) -> tuple[Floats, Floats]:
    """Ascending heights, and the volume under the surface where it is at least that high."""
    steps = math.ceil(math.log2(2 * surface.tiles.max() / NEGLIGIBLE) * STEPS_PER_OCTAVE)
    volume = np.zeros(steps)
    for heights, volumes in surface.volumes(NEGLIGIBLE, support):
        step = (np.log2(heights / NEGLIGIBLE) * STEPS_PER_OCTAVE).astype(np.intp)
        volume += np.bincount(step, volumes, steps)
    filled = np.flatnonzero(volume)
    above = np.cumsum(volume[::-1])[::-1]
    return NEGLIGIBLE * 2 ** (filled / STEPS_PER_OCTAVE), above[filled]
