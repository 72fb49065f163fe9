"""The long-run utilization distribution as an estimate: its density, its isopleths and their intervals."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from scipy.ndimage import convolve1d
from shapely import Geometry, MultiPolygon

from ....errors import FitError
from ....methods import LONG_RUN
from ....references import Statement
from ...arrays import Floats, Points
from ...estimate import Estimate, PlanarEstimate, Selection
from ...hulls.painting import paint_polygon
from ...surfaces.clipping import clip_bounds, clip_density, clip_polygon
from ...surfaces.contours import contour, polygons_of
from ...surfaces.grid import Grid
from ...surfaces.thresholds import InterpolatedThresholds
from ...tracks.movement.model import area_interval
from ...tracks.sample import Sample
from ...work import chunks, in_parallel
from .. import lch
from .interval import RELATIVE_BIAS, size_from_blocks, size_from_crossings
from .kernels import NAMES, kernel_masses, kernel_sums, mixture_weights
from .mesh import REACH, Mesh, mesh_over
from .parameters import FITTED, Parameters
from .track import MOST_FIXES, ScaledTrack, scaled_track

LEVELS = np.linspace(0, 99.9, 1000)  # at which thresholds are kept; the last stands for 100
BEYOND_BOUNDS = 0.0003  # the share of the time beyond each side of `bounds`, but for outliers
POINTS_AT_A_TIME = 30_000
EARTH_AREA = 5.1e14  # square metres


@dataclass(frozen=True)
class Mixture:
    """The weighted sum of the four kernels, in the track's units."""

    track: ScaledTrack
    mesh: Mesh
    density: Floats  # at the nodes
    shares: Floats  # of the time, in each kernel


def fit(
    sample: Sample,
    support: Geometry | None = None,
    detail: Estimate | None = None,
    parameters: Parameters = FITTED,
) -> "LongRunEstimate":
    """f(x) is the sum over kernels c and fixes i of weight_c mass_ic K_c(x | x_i).

    `detail` is another method's estimate of the use observed, whose density is then added to the hulls.
    """
    track = scaled_track(sample, support, parameters.scales)
    scaled_support = None if support is None else shapely.transform(support, track.frame.from_metres)
    mesh = mesh_over(track, scaled_support, parameters.scales)
    outline = None if detail is None else _outline_of(detail, track, mesh)
    sums = kernel_sums(track, mesh, parameters.scales, outline)
    totals = kernel_masses(track).sum(axis=1)
    weights = mixture_weights(np.dot(parameters.log_odds, np.append(1, track.statistics)), totals)
    density = np.einsum("c,cxy->xy", weights.astype(np.float32), sums)
    density /= (density * mesh.areas).sum(dtype=float)
    density[[0, -1]] = density[:, [0, -1]] = 0  # which closes every contour
    shares = weights * totals
    shares[NAMES.index("site")] += shares[-1]
    mixture = Mixture(track, mesh, density, shares[:-1])
    return LongRunEstimate(sample, mixture, support, detail, parameters)


def _outline_of(detail: Estimate, track: ScaledTrack, mesh: Mesh) -> Floats:
    """Another method's density at the nodes, where 1 is that of its 95 percent isopleth."""
    density = detail.density(track.frame.to_metres(mesh.nodes())).reshape(len(mesh.x), -1)
    return (density / (detail.threshold(95) or density.max() or 1)).astype(np.float32)


def _highest_density_table(density: Floats, areas: Floats) -> tuple[Floats, Floats, Floats]:
    """From the densest node down: the density, and the percent of the use and the area above it."""
    for axis in 0, 1:  # outlines are drawn between the nodes, where peaks are lower by as much
        density = convolve1d(density, [1 / 12, 10 / 12, 1 / 12], axis)
    order = np.argsort(-density, axis=None)
    order = order[areas.take(order) > 0]
    values, areas = density.take(order).astype(float), areas.take(order).astype(float)
    masses = values * areas
    return values, 100 * (np.cumsum(masses) - masses / 2) / masses.sum(), np.cumsum(areas) - areas / 2


class LongRunEstimate(PlanarEstimate):
    """Where the animal will be, if it goes on living as it did."""

    is_predictive = True

    def __init__(
        self,
        sample: Sample,
        mixture: Mixture,
        support: Geometry | None,
        detail: Estimate | None,
        parameters: Parameters,
    ) -> None:
        params = {**detail.params, "predictive": True} if detail else {}
        super().__init__(sample, params | ({} if support is None else {"support": support}))
        self.method, self.form = (detail.method, detail.form) if detail else (LONG_RUN.name, "adaptive")
        self.chosen = detail.chosen if detail else {}
        self._mixture, self._detail, self._parameters = mixture, detail, parameters
        self._frame = mixture.track.frame

    @cached_property
    def observed(self) -> Estimate:
        """The estimate of the use observed: that of the method which gave the detail, or of `lch`."""
        return self._detail or lch.fit(self.sample, support=self.support)

    @property
    def title(self) -> str:
        return f"{self._detail.title}, long-run" if self._detail else LONG_RUN.title

    @property
    def measures(self) -> dict[str, float]:
        return {"The unit of displacement, to which all bandwidths were scaled,": self._frame.unit}

    @property
    def support_estimate(self) -> MultiPolygon:
        """The outline of the area that the fixes occupy, as `lch` draws it."""
        return self.observed.support_estimate  # type: ignore[attr-defined]

    def statement(self) -> Statement:
        edges = "local convex hulls of the fixes" + " and shaped by the use observed" * bool(self._detail)
        text = (
            "its long-run estimator. This is a mixture of four Gaussian kernel estimates, whose bandwidths "
            "are fixed multiples of the track's typical displacement, elongated as the displacements are: "
            "a wide kernel on fixes that the animal did not revisit, which allows for places not yet seen; "
            f"a smooth kernel on all fixes; a kernel on all fixes that is confined by {edges}; and a narrow "
            "kernel on often revisited sites, such as a den, which also keep a part of their time out of "
            "the mixture. The mixture weights follow from two statistics of the track. Their coefficients "
            "and the multiples were fitted beforehand to real and simulated tracks. A single far fix "
            "with a leap there and back is taken for an error, and gets no kernel. A track of over "
            f"{MOST_FIXES:,} fixes is represented by that many, spread evenly through its time. The 95% "
            "intervals for area are chi-squared, with the smaller of two effective sample sizes: one from "
            "the movement model's range crossings, and one from the agreement of eight blocks of time. They "
            f"allow for a further {RELATIVE_BIAS:.0%} of error, and reach further down for a short "
            "track, whose range is drawn wide"
        )
        if not self._detail:
            return Statement(text)
        own = self._detail.statement()
        return replace(own, text=f"{text}. The use observed came from {own.text}")

    def selections(self) -> tuple[Selection, ...]:
        if self._detail:
            return self._detail.selections()
        bandwidths = np.array([getattr(self._parameters.scales, name) for name in NAMES]) * self._frame.unit
        order, shares = np.argsort(bandwidths), self._mixture.shares
        typical = float(np.exp(np.average(np.log(bandwidths), weights=shares)))
        return (Selection("bandwidth_m", bandwidths[order], typical, {"weight": shares[order]}),)

    def effective_size(self, level: float) -> float:
        """How many independent fixes the area of an isopleth is worth."""
        track, threshold = self._mixture.track, self.threshold(level)
        at_fixes = self._mixture.mesh.interpolated(self._mixture.density, track.points) / self._frame.unit**2
        # A fix near the outline has about half of its kernels inside.
        inside = at_fixes / (at_fixes + threshold)
        size = size_from_blocks(inside, track.shares, track.clock, threshold * self.isopleth(level).area)
        with suppress(FitError):  # no model fits where nearly all fixes are on one spot
            area, most = np.interp(95, LEVELS, self._table[1]), min(1 / track.lag, self.sample.size)
            size = min(size, size_from_crossings(self.sample.movement, area, most))
        return 1 / (1 / size + RELATIVE_BIAS**2)

    def unbiased_area(self, level: float) -> float:
        """Without the margin of a short track, whose range is drawn wide because its place is uncertain.

        The margin is half of the exploring kernel's time, but no more than one independent fix's.
        """
        return self._area_within_margin(level, self.effective_size(level), 1)

    def _area_within_margin(self, level: float, size: float, margins: float) -> float:
        margin = min(self._mixture.shares[0] / 2, 1 / size)
        inner, whole = np.interp([level * max(1 - margins * margin, 0.25), level], LEVELS, self._table[1])
        return float(self.isopleth(level).area * inner / whole)

    def interval(self, level: float) -> tuple[float, float]:
        """For the area that the animal would be seen to use, were it tracked for ever.

        The margin is itself in doubt, so the upper end keeps it and the lower end takes off 1.5 times it.
        """
        size, area = self.effective_size(level), self.isopleth(level).area
        low, _ = area_interval(self._area_within_margin(level, size, 1.5), size)
        _, high = area_interval(area, size)
        return low, min(high, max(area, EARTH_AREA) if self.support is None else self.support.area)

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        mesh, density = self._mixture.mesh, self._mixture.density
        inner = density >= self.threshold(95) * self._frame.unit**2
        reach = REACH * self._parameters.scales.exploring
        across, up = (
            (nodes > nodes[used][0] - reach) & (nodes < nodes[used][-1] + reach)
            for nodes, used in ((mesh.x, inner.any(axis=1)), (mesh.y, inner.any(axis=0)))
        )
        xy = self._frame.to_metres(Mesh(mesh.x[across], mesh.y[up]).nodes())
        masses = (density * mesh.areas)[across][:, up].ravel()
        masses = masses / masses.sum(dtype=float)
        ends = [
            np.interp([BEYOND_BOUNDS, 1 - BEYOND_BOUNDS], np.cumsum(masses[order], dtype=float), each[order])
            for each, order in zip(xy.T, np.argsort(xy.T), strict=True)
        ]
        low, high = np.transpose(ends)
        return clip_bounds(low, high, self.support)

    def density_on(self, grid: Grid) -> Floats:
        density = self._unclipped_density(grid.centres()).reshape(grid.shape)
        return density if self.support is None else density * paint_polygon(self.support, grid)

    def percent_on(self, grid: Grid) -> Floats:
        return self._thresholds.levels_of(self.density_on(grid))

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        """The threshold and the area of each of `LEVELS`, in metres."""
        values, percents, areas = _highest_density_table(self._mixture.density, self._mixture.mesh.areas)
        square = self._frame.unit**2
        return np.interp(LEVELS, percents, values) / square, np.interp(LEVELS, percents, areas) * square

    @property
    def _thresholds(self) -> InterpolatedThresholds:
        return InterpolatedThresholds(LEVELS, self._table[0])

    def _refit(self, sample: Sample) -> Estimate:
        return fit(sample, self.support, self._detail and self._detail.refit(sample), self._parameters)

    def _level_set(self, threshold: float) -> MultiPolygon:
        tile = self._mixture.density[None], np.zeros((1, 2), np.intp)
        places, ring = contour([tile], max(threshold * self._frame.unit**2, 1e-30))
        polygon = polygons_of(self._frame.to_metres(self._mixture.mesh.at_places(places)), ring)
        inset = 1e-7 * self._frame.unit * (101 - float(self._thresholds.levels_of(np.array(threshold))))
        return clip_polygon(polygon, self.support, inset)

    def _density(self, xy: Points) -> Floats:
        return clip_density(self._unclipped_density(xy), xy, self.support)

    def _unclipped_density(self, xy: Points) -> Floats:
        def part(rows: slice) -> Floats:
            return self._mixture.mesh.interpolated(self._mixture.density, self._frame.from_metres(xy[rows]))

        return np.concatenate(in_parallel(part, chunks(len(xy), POINTS_AT_A_TIME))) / self._frame.unit**2


def observed(estimate: Estimate) -> Estimate:
    """The estimate of the use observed: itself, unless it is a long-run range."""
    return estimate.observed if isinstance(estimate, LongRunEstimate) else estimate
