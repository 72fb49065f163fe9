"""The Gaussian kernel estimate (Worton 1989), contoured by volume.

The plug-in rule minimises the mean integrated squared error, at h^6 = 1 / (2 pi n R), where R is the
integral of the squared Laplacian. R is estimated with a pilot kernel, whose width comes from the next
higher derivative, and so on for four stages. It uses no variance and no bounding box:

- The first stage starts from a Gaussian that is as dense as the fixes are at their median.
- Far fixes take no part in the choice. They still get their kernels.
- A den would drive h towards zero, so h is at least 0.2 times the radius that holds sqrt(n) fixes in the
  thinly used part of the range.
- h is at least 0.6 times the step of rounded coordinates, so that the map does not show their lattice.
"""

import math
from collections.abc import Iterator
from functools import reduce
from typing import Any, Protocol

import numpy as np
from scipy import fft
from shapely import Geometry, MultiPolygon

from ...errors import FitError
from ...references import WAND, WORTON, Statement
from ..arrays import Floats, Points
from ..estimate import Estimate, PlanarEstimate
from ..surfaces.clipping import clip_bounds, clip_density, clip_polygon
from ..surfaces.grid import Grid
from ..surfaces.kernels import NODES_PER_BANDWIDTH, REACH, fits_in_memory, kernel_sum
from ..surfaces.thresholds import InterpolatedThresholds
from ..tracks.outliers import without_far
from ..tracks.sample import Sample
from ..tracks.spacing import coordinate_precision, neighbour_radii, outer_spacing
from ..work import checkpoint

NEGLIGIBLE = 1e-5  # of one kernel's height; the 100 percent isopleth is drawn here
MIN_BANDWIDTH = 1e-3  # metres
STEPS_PER_OCTAVE = 512  # of the table of volumes
PLUGIN_STAGES = 4  # the usual two remember too much of the Gaussian start where a range has several centres
SPACING_SHARE = 0.2  # of the outer spacing; narrower kernels break the outer isopleths into islands
PRECISION_SHARE = 0.6  # of the step of rounded coordinates; narrower kernels show the lattice


BY_HREF = Statement("from the reference rule (href)")
BY_PLUGIN = Statement(f"from a plug-in rule ({WAND})", (WAND,))
BY_FLOOR = Statement("set by the spacing of the outer fixes, since a plug-in rule gave a narrower one")
BY_MEMORY = Statement("the smallest that the computer's memory allowed")


def fit(sample: Sample, bandwidth: float | str = "plugin", support: Geometry | None = None) -> Estimate:
    """The fixed-bandwidth Gaussian kernel density estimate of the utilization distribution (Worton 1989).

        f(x) = sum_i w_i exp(-|x - X_i|^2 / (2 h^2)) / (2 pi h^2 sum_i w_i)

    The bandwidth h is metres, "href" or "plugin". Both rules take the fixes as independent, so they give too
    small a range for an autocorrelated track. One bandwidth also smooths over hard edges.
    """
    asked, rule = _bandwidth(sample, bandwidth)
    width = max(asked, MIN_BANDWIDTH)
    while not fits_in_memory(sample.xy, width):
        checkpoint()
        width = float(f"{2 * width:.1g}")
    if width != asked and bandwidth != "plugin":
        raise FitError(
            f"A bandwidth of {asked:g} m is too narrow for fixes spread this widely; "
            f"give at least {width:g} m, or leave it out."
        )
    params = {"bandwidth": width} | ({} if support is None else {"support": support})
    chosen = {} if rule is None else {"bandwidth": rule if width == asked else BY_MEMORY}
    return KernelDensity(sample, params, chosen, kernel_sum(sample.xy, width, sample.weights))


def _bandwidth(sample: Sample, bandwidth: float | str) -> tuple[float, Statement | None]:
    if bandwidth == "plugin":
        return plugin_bandwidth(sample)
    return (href(sample), BY_HREF) if bandwidth == "href" else (float(bandwidth), None)


class KernelHeights(Protocol):
    """What is asked of a `kernels.Surface`."""

    @property
    def peak(self) -> float: ...
    def at(self, xy: Points) -> Floats: ...
    def above(self, threshold: float) -> MultiPolygon: ...
    def volumes(self, lowest: float, within: Geometry | None) -> Iterator[tuple[Floats, Floats]]: ...


class KernelDensity(PlanarEstimate):
    """With a support polygon the density is zero outside it, and scaled to integrate to 1 inside."""

    method = "kde"

    def __init__(
        self, sample: Sample, params: dict[str, Any], chosen: dict[str, Statement], surface: KernelHeights
    ) -> None:
        super().__init__(sample, params, chosen)
        self._surface = surface
        heights, volumes = volume_table(surface, self.support)
        if not len(volumes):
            raise FitError("The support polygon is far smaller than the bandwidth. Give a smaller bandwidth.")
        self._unit = 1 / float(volumes[0])  # the density of a height of 1
        self._table = InterpolatedThresholds(100 * volumes[::-1] / volumes[0], heights[::-1] * self._unit)

    def statement(self) -> Statement:
        return Statement(f"a Gaussian kernel density estimate ({WORTON})", (WORTON,))

    def _refit(self, sample: Sample) -> Estimate:
        return fit(sample, **self.params)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        reach = self.params["bandwidth"] * REACH / NODES_PER_BANDWIDTH
        return clip_bounds(
            self.sample.xy.min(axis=0) - reach, self.sample.xy.max(axis=0) + reach, self.support
        )

    def percent_on(self, grid: Grid) -> Floats:
        return self._table.levels_of(self.density_on(grid))

    @property
    def _thresholds(self) -> InterpolatedThresholds:
        return self._table

    def _level_set(self, threshold: float) -> MultiPolygon:
        return clip_polygon(self._surface.above(max(threshold / self._unit, NEGLIGIBLE)), self.support)

    def _density(self, xy: Points) -> Floats:
        return clip_density(self._surface.at(xy) * self._unit, xy, self.support)


def volume_table(surface: KernelHeights, support: Geometry | None) -> tuple[Floats, Floats]:
    """Ascending heights, and the volume under the surface where it is at least that high."""
    steps = math.ceil(math.log2(2 * surface.peak / NEGLIGIBLE) * STEPS_PER_OCTAVE)
    volume = np.zeros(steps)
    for heights, volumes in surface.volumes(NEGLIGIBLE, support):
        step = (np.log2(heights / NEGLIGIBLE) * STEPS_PER_OCTAVE).astype(np.intp)
        volume += np.bincount(step, volumes, steps)
    filled = np.flatnonzero(volume)
    above = np.cumsum(volume[::-1])[::-1]
    return NEGLIGIBLE * 2 ** (filled / STEPS_PER_OCTAVE), above[filled]


def href(sample: Sample) -> float:
    """The reference bandwidth (Worton 1989), which is best for one round Gaussian.

    In d dimensions it is h = s n^(-1 / (d + 4)), where s^2 is the mean variance of the coordinates.
    """
    n, offsets = sample.size, sample.xy - np.average(sample.xy, 0, sample.weights)
    variance = np.average(offsets**2, 0, sample.weights).mean() * n / (n - 1)
    return float(np.sqrt(variance) * n ** (-1 / (sample.xy.shape[1] + 4)))


def plugin_bandwidth(sample: Sample) -> tuple[float, Statement]:
    """The direct plug-in bandwidth (Wand and Jones 1994), with a robust start and a floor.

    The mean integrated squared error is least at h^6 = 1 / (2 pi n R_2), where R_m is the integral of
    the square of the density's m-th derivative. R_2 is estimated with a pilot kernel chosen from R_3,
    that with one chosen from R_4, and so on; the last is that of a Gaussian as dense at its median fix.
    A den or repeated positions would drive h to nothing: the floor prevents that.
    """
    xy = without_far(sample.evened().xy)
    centre = np.median(xy, axis=0)
    near = sample[np.hypot(*(sample.xy - centre).T) <= np.hypot(*(xy - centre).T).max()]
    radii, share = neighbour_radii(xy)
    floor = max(SPACING_SHARE * outer_spacing(radii), PRECISION_SHARE * coordinate_precision(xy))
    # From here on, the floor is the unit of length.
    spread = max(1.0, float(np.median(radii)) / math.sqrt(4 * share) / floor)
    width = plugin_stages(near.at((near.xy - centre) / floor), spread)
    return (floor * width, BY_PLUGIN) if width > 1 else (floor, BY_FLOOR)


def plugin_stages(sample: Sample, spread: float) -> float:
    """The stages of the plug-in rule in any dimension, from a Gaussian's `spread`. No pilot is under 1."""
    n, d = sample.size, sample.xy.shape[1]

    def at_zero(m: int) -> float:
        """The 2m-th derivative of the unit Gaussian, as R_m sums it."""
        return math.prod(range(d, d + 2 * m, 2)) / (2 * math.pi) ** (d / 2)

    frequency2, power = _periodogram(sample)
    roughness = at_zero(PLUGIN_STAGES + 2) / (2 * spread**2) ** (PLUGIN_STAGES + 2 + d / 2)
    for m in range(PLUGIN_STAGES + 1, 1, -1):
        pilot2 = (2 * at_zero(m) / (n * roughness)) ** (1 / (m + 1 + d / 2))
        roughness = float((frequency2**m * np.exp(-max(pilot2, 1) * frequency2 / 2) * power).sum())
    return float((d / ((4 * math.pi) ** (d / 2) * n * roughness)) ** (1 / (d + 4)))


def _periodogram(sample: Sample) -> tuple[Floats, Floats]:
    """Squared angular frequencies, and the power of the fixes at each.

    The fixes are counted in cells of half a unit on a torus, so that far ones need no larger grid.
    """
    d, cell = sample.xy.shape[1], 0.5
    size = 96 if d == 3 else 512 if sample.size <= 100_000 else 1024
    node = np.floor(sample.xy / cell).astype(np.int64) % size
    counts = np.bincount(node @ size ** np.arange(d)[::-1], sample.weights, size**d).reshape((size,) * d)
    power = np.abs(fft.rfftn(counts / sample.size)) ** 2 / (size * cell) ** d
    power[..., 1:-1] *= 2  # for the half that a real transform leaves out
    frequency2 = (2 * np.pi * fft.fftfreq(size, cell)) ** 2
    return reduce(np.add.outer, [frequency2] * (d - 1) + [frequency2[: size // 2 + 1]]), power
