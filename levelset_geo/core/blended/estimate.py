"""The blended estimate: a density with soft edges, mixed with one that stops at the estimated outline."""

from functools import cached_property
from typing import Any

import numpy as np
import shapely
from scipy.special import expit
from shapely import Geometry, MultiPolygon

from ...errors import FitError
from ..arrays import Floats, Integers, Points
from ..estimate import Estimate, Sample, Selection
from ..grid import Grid
from ..polygons import as_multipolygon, count_holes, holds
from ..work import chunks, spread, stage
from .blend import Blender
from .cells import Cells
from .choice import best_smoothing, held_out_scores
from .outline import outline
from .surface import FLOOR, Mesh
from .windows import Windows

RIM_COST = 1.0  # the log-likelihood that each fix on the outline lends it, in-sample
EDGE_DOUBT = 2.0  # the larger, the more evenly the hard and the soft edge are averaged
SLACK = 1e-4  # an isopleth's log threshold lies this far under its last fix, which rounding then cannot lose

_PROBES = np.array([[-3, 1], [1, 3], [3, -1], [-1, -3]]) / 8  # where a cell is tested against a polygon
_CHUNK = 100_000


class BlendedEstimate(Estimate):
    """`support` is the estimated support: the outline, within the user's polygon if one was given."""

    method = "lch"

    def __init__(self, sample: Sample, smoothing: float | None, allowed: Geometry | None) -> None:
        used = sample if allowed is None else sample[holds(allowed, sample.xy)]
        positions = used.xy[np.diff(used.xy, axis=0, prepend=np.nan).any(axis=1)]
        if len(positions) < 3:
            raise FitError("Fewer than 3 positions lie in the support polygon; check it and its CRS.")
        with stage(0, 0.1):
            cells = Cells(used.xy, positions)
            blender = Blender(Windows(cells))
            cell_of_fix = cells.holding(cells.steps(used.xy))
            counts = np.bincount(cell_of_fix, minlength=len(cells))
            usable = _quarters_in(allowed, cells, counts)
        self._scores: dict[float, float] = {}
        if smoothing is None:
            with stage(0.1, 0.4):
                self._scores = held_out_scores(blender, used, cell_of_fix, usable)
            smoothing = best_smoothing(self._scores)
        params: dict[str, Any] = {"smoothing": smoothing}
        super().__init__(sample, params if allowed is None else {**params, "support": allowed})
        self._allowed, self._used = allowed, used

        with stage(0.4, 0.5):
            soft = blender.blend(counts, usable, np.array([smoothing]))
            self._mesh = Mesh(cells)
        with stage(0.5, 0.85):
            distinct = np.bincount(cells.holding(cells.steps(positions)), minlength=len(cells))
            pilot = (
                soft
                if len(positions) == len(used)
                else blender.blend(distinct, usable, np.array([smoothing]))
            )
            spaced = np.exp(self._heights([self._mesh.spanned(np.log(pilot.intensity[:, 0]))], positions)[0])
            edge = outline(positions, spaced, smoothing)
            self.support = as_multipolygon(edge.polygon if allowed is None else edge.polygon & allowed)
        with stage(0.85, 1):
            enclosed = _quarters_in(self.support, cells, counts)
            hard = blender.blend(counts, enclosed, np.array([smoothing]))
            rim = np.bincount(cells.holding(cells.steps(edge.rim)), minlength=len(cells))
            hardness = _hardness(blender, (hard.score - soft.score)[:, 0], rim, distinct, smoothing)

        outside = (1 - hardness) * soft.intensity[:, 0]
        inside = outside + hardness * hard.intensity[:, 0]
        mass = cells.area * np.stack([enclosed * inside, (usable - enclosed).clip(min=0) * outside]) / 4
        logs = np.log(np.stack([inside, outside]) / mass.sum())
        self._inside, self._outside = map(self._mesh.spanned, logs)
        order = np.argsort(-logs.ravel())
        self._ranked_logs, self._mass_above = logs.ravel()[order], np.cumsum(mass.ravel()[order]) / mass.sum()
        self._weighty = np.unique(order[: np.searchsorted(self._mass_above, 0.999) + 1] % len(cells))
        self._fix_logs = np.sort(self._heights([self._inside], used.xy)[0])

    def _heights(self, surfaces: list[Floats], xy: Points) -> Floats:
        return np.hstack(spread(lambda rows: self._mesh.at(surfaces, xy[rows]), chunks(len(xy), _CHUNK)))

    def _log_density(self, xy: Points) -> Floats:
        inside, outside = self._heights([self._inside, self._outside], xy)
        log = np.where(holds(self.support, xy), inside, outside)
        return log if self._allowed is None else np.where(holds(self._allowed, xy), log, FLOOR)

    def _density(self, xy: Points) -> Floats:
        log = self._log_density(xy)
        return np.where(log > FLOOR, np.exp(log), 0.0)

    def _threshold(self, level: float) -> float:
        by_fixes = self._fix_logs[-self._used.needed(level)]
        # Fixes that all share the peak's position would otherwise get a polygon of no area.
        by_mass = self._ranked_logs[np.searchsorted(self._mass_above, level / 200)]
        return float(np.exp(min(by_fixes, by_mass) - SLACK))

    def percent_on(self, grid: Grid) -> Floats:
        log = self._log_density(grid.centres()) + SLACK
        by_fixes = 100 - 100 * np.searchsorted(self._fix_logs, log, side="right") / len(self._fix_logs)
        by_mass = 200 * np.interp(-log, -self._ranked_logs, self._mass_above)
        return np.minimum(by_fixes, by_mass).reshape(grid.shape)

    def _level_set(self, threshold: float) -> MultiPolygon:
        log = np.log(threshold) if threshold > 0 else FLOOR
        # Higher sets stop a hair further short of an edge that they share, so that sets nest exactly.
        inset = (
            1e-6 * self._mesh.cells.spread * (0.01 + np.searchsorted(self._fix_logs, log) / len(self._used))
        )
        inner = self._mesh.above(self._inside, log) & self.support.buffer(-inset, join_style="mitre")
        outer = self._mesh.above(self._outside, log)
        if self._allowed is not None:
            outer &= self._allowed.buffer(-inset, join_style="mitre")
        return as_multipolygon(as_multipolygon(inner) | as_multipolygon(outer))

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        cells = self._mesh.cells
        low = cells.corner[self._weighty]
        west, south = cells.metres(low.min(axis=0))
        east, north = cells.metres((low + cells.side[self._weighty, None]).max(axis=0))
        return west, south, east, north

    def selections(self) -> tuple[Selection, ...]:
        if not self._scores:
            return ()
        ranges = [BlendedEstimate(self.sample, value, self._allowed).isopleth(95) for value in self._scores]
        columns = {
            "score": np.array(list(self._scores.values())),
            "area_km2": shapely.area(ranges) / 1e6,
            "holes": np.array([count_holes(polygon) for polygon in ranges]),
        }
        return (Selection("smoothing", np.array(list(self._scores)), self.params["smoothing"], columns),)


def _quarters_in(polygon: Geometry | None, cells: Cells, counts: Integers) -> Integers:
    """How many quarters of each cell lie in the polygon; at least one where the cell holds a fix."""
    if polygon is None:
        return np.full(len(cells), 4)
    probes = cells.metres(cells.centre[:, None] + cells.side[:, None, None] * _PROBES)
    return np.maximum(holds(polygon, probes.reshape(-1, 2)).reshape(-1, 4).sum(axis=1), counts > 0)


def _hardness(blender: Blender, gain: Floats, rim: Integers, counts: Integers, smoothing: float) -> Floats:
    """How far to believe in the outline at each cell, from the evidence in regions of middling size."""
    evidence, weight = np.zeros((2, len(gain)))
    for cells, sums in blender.nearby(np.column_stack([gain, rim, counts])):
        gained, resting, share = sums[:, 0], sums[:, 1], np.clip(sums[:, 2] / counts.sum(), 0, 1)
        middling = share * (1 - share) + 1e-9
        evidence[cells] += middling * (gained - RIM_COST * resting) / np.sqrt(resting + 1)
        weight[cells] += middling
    return np.clip(expit(evidence / weight / EDGE_DOUBT), 1e-6, 1 - 1e-6)
