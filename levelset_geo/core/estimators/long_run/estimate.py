"""The long-run density as an estimate: its values anywhere, its isopleths and their intervals."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon

from ....errors import FitError
from ....references import Statement
from ...arrays import Floats, Points
from ...estimate import Estimate, PlanarEstimate, Selection
from ...hulls.painting import paint_polygon
from ...surfaces.contours import contour, polygons_of
from ...surfaces.grid import Grid
from ...surfaces.polygons import as_multipolygon, holds
from ...surfaces.thresholds import InterpolatedThresholds
from ...tracks.sample import Sample
from ...work import chunks, in_parallel
from .. import lch
from . import surfaces
from .evidence import binned, weigh
from .mesh import FAINT, REACH, Mesh, corners
from .mixture import Shares, sharpened, widening
from .occupation import Occupation

SHARES = np.linspace(0, 0.999, 1000)  # of the time, at which thresholds are kept; the last stands for all
BOUNDED = 0.0003  # the share of the time beyond each side of `bounds`, but for stray fixes
FAINTEST_DETAIL = 1e-4  # per square unit, so that no time is lost where a method sees none
POINTS_AT_A_TIME = 100_000


class PredictiveEstimate(PlanarEstimate):
    """Where the animal will be, if it goes on living as it did.

    `detail` is another method's estimate of the use observed. Its density shapes the fine blurs.
    """

    is_predictive = True

    def __init__(self, sample: Sample, support: Geometry | None, detail: Estimate | None = None) -> None:
        params = {"predictive": True} | ({} if support is None else {"support": support})
        super().__init__(sample, (detail.params if detail else {}) | params, detail.chosen if detail else {})
        self.method, self.form = (detail.method, detail.form) if detail else ("lch", "adaptive")
        self._support, self._detail = support, detail

        occupation = Occupation.of(sample, support)
        self._axes = axes = occupation.axes
        ground = None if support is None else shapely.transform(support, axes.from_metres)
        mesh = Mesh.over(occupation.points, occupation.shares, ground)
        masses, blocks = binned(mesh, occupation)
        evidence = weigh(mesh, blocks, occupation)
        shape = self._observed_on(mesh) + FAINTEST_DETAIL if detail else None
        candidates = surfaces.candidates(mesh, masses, evidence.returned, shape)[:, 0]
        density = np.einsum("c,cxy->xy", evidence.weights, candidates)
        shares = Shares.of(evidence, occupation)
        density += shares.ends * (surfaces.ends(mesh, blocks, occupation) - density)
        density += shares.tail * (surfaces.tail(mesh, masses[0]) - density)
        self._margin = 1.0  # how many times its true area the range is drawn, its place being uncertain
        if shares.bell:
            wider, margin = widening(_crossings(sample, occupation))
            density += shares.bell * (surfaces.bells(mesh, masses, occupation, wider)[0] - density)
            self._margin = margin**shares.bell
        if shares.observed and not detail:
            density += shares.observed * (sharpened(mesh, self._observed_on(mesh), masses[0]) - density)
            del self.observed  # it takes far more memory than the rest

        self._x, self._y, self._unit = mesh.x, mesh.y, float(axes.metres.prod())
        self._values = mesh.normalised(density)
        self._values[[0, -1]] = self._values[:, [0, -1]] = 0  # which closes every contour
        self._beyond, self._weights = shares.tail, evidence.weights * (1 - shares.bell)
        self._summarise(mesh)

    @cached_property
    def observed(self) -> Estimate:
        """The same method's estimate of the use observed."""
        return self._detail or lch.fit(self.sample, support=self._support)

    @property
    def title(self) -> str:
        return f"{self._detail.title}, long-run" if self._detail else "Long-run range"

    @property
    def support_estimate(self) -> MultiPolygon:
        """For `lch`, the outline of the ground that the fixes occupy."""
        return self.observed.support_estimate  # type: ignore[attr-defined]

    def statement(self) -> Statement:
        text = (
            "its long-run estimator. This is a mixture of kernel smooths of the track, from a broad one for "
            "the whole range to narrow ones at revisited places and ones that stop at its edges, weighted by "
            "cross-validation on eight blocks of time. Its 95% intervals for area come from the effective "
            "sample size of the movement model"
        )
        if not self._detail:
            return Statement(text)
        own = self.observed.statement()
        return replace(own, text=f"{text}. Its detail came from {own.text}")

    def selections(self) -> tuple[Selection, ...]:
        if self._detail:
            return self._detail.selections()
        widths = np.array(surfaces.WIDTHS) * self._unit**0.5
        order, typical = np.argsort(widths), np.exp(np.average(np.log(widths), weights=self._weights + 1e-12))
        return (Selection("blur_m", widths[order], float(typical), {"weight": self._weights[order]}),)

    def interval(self, level: float) -> tuple[float, float] | None:
        """For the area that the animal would be seen to use, were it tracked for ever."""
        area, near = self.isopleth(level).area, self.isopleth(level * (1 - self._beyond)).area
        try:
            low, high = self.sample.movement.area_interval(1 / self._margin)
        except FitError:  # nearly all fixes are on one spot
            return None
        low, high = low * near, high * area  # the animal may never go beyond the ground near its fixes
        return low, min(max(high, area), np.inf if self._support is None else self._support.area)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return self._bounds

    def density_on(self, grid: Grid) -> Floats:
        density = self._unconfined(grid.centres()).reshape(grid.shape)
        return density if self._support is None else density * paint_polygon(self._support, grid)

    def percent_on(self, grid: Grid) -> Floats:
        return np.interp(-self.density_on(grid), -self._table, 100 * SHARES, right=100)

    def _at_places(self, places: Points) -> Points:
        """Metres, from coordinates that count the mesh's nodes."""
        x, y = (
            np.interp(each, np.arange(len(nodes)), nodes)
            for each, nodes in zip(places.T, (self._x, self._y), strict=True)
        )
        return self._axes.to_metres(np.column_stack([x, y]))

    def _observed_on(self, mesh: Mesh) -> Floats:
        values = self.observed.density(self._axes.to_metres(mesh.nodes().reshape(-1, 2)))
        scaled = values.reshape(mesh.ground.shape) / (values.max() or 1)
        return mesh.normalised(scaled.astype(np.float32) + FAINT)

    def _summarise(self, mesh: Mesh) -> None:
        """Find the thresholds and the bounds, which need the usable ground."""
        values = mesh.at_quarters(self._values)
        order = np.argsort(-values, axis=None)
        masses, values = (values * mesh.quarters).take(order), values.take(order)
        above = np.cumsum(masses) - masses / 2
        self._table = np.interp(SHARES, above[masses > 0], values[masses > 0]) / self._unit
        far = np.maximum.outer(np.abs(mesh.x), np.abs(mesh.y)) > REACH
        shares = self._values * mesh.ground * ~(far & (self._values < self.threshold(95) * self._unit))
        shares /= shares.sum(dtype=float)
        xy = self._axes.to_metres(mesh.nodes().reshape(-1, 2))
        (west, east), (south, north) = (
            np.interp([BOUNDED, 1 - BOUNDED], np.cumsum(shares.take(order), dtype=float), each[order])
            for each, order in zip(xy.T, np.argsort(xy.T), strict=True)
        )
        self._bounds = float(west), float(south), float(east), float(north)

    def _refit(self, sample: Sample) -> Estimate:
        return PredictiveEstimate(sample, self._support, self._detail and self._detail.refit(sample))

    @property
    def _thresholds(self) -> InterpolatedThresholds:
        return InterpolatedThresholds(100 * SHARES, self._table)

    def _level_set(self, threshold: float) -> MultiPolygon:
        places, ring = contour(
            [(self._values[None], np.zeros((1, 2), np.intp))], max(threshold * self._unit, 1e-30)
        )
        polygon = polygons_of(self._at_places(places), ring)
        if self._support is None:
            return polygon
        # Higher sets stop a hair further short of an edge that they share, so that sets nest exactly.
        inset = 1e-5 * self._axes.metres.min() * (1.01 - np.interp(-threshold, -self._table, SHARES))
        near = as_multipolygon(self._support & polygon.envelope.buffer(3 * inset))
        return as_multipolygon(polygon & near.buffer(-inset, join_style="mitre"))

    def _density(self, xy: Points) -> Floats:
        return (
            self._unconfined(xy) if self._support is None else self._unconfined(xy) * holds(self._support, xy)
        )

    def _unconfined(self, xy: Points) -> Floats:
        def part(rows: slice) -> Floats:
            nodes, weights = corners(self._x, self._y, self._axes.from_metres(xy[rows]))
            return (self._values.take(nodes) * weights).sum(axis=0) / self._unit

        return np.concatenate(in_parallel(part, chunks(len(xy), POINTS_AT_A_TIME)))


def _crossings(sample: Sample, occupation: Occupation) -> float:
    """The movement model's count, which is the more exact for a walker that keeps its heading."""
    try:
        return sample.movement.crossings
    except FitError:
        return occupation.pace.crossings


def observed(estimate: Estimate) -> Estimate:
    """The estimate of the use observed: itself, unless it is predictive."""
    return estimate.observed if isinstance(estimate, PredictiveEstimate) else estimate
