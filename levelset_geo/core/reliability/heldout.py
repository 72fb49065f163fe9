"""Honest coverage: how much of the use in other blocks of time a range holds, and ranges calibrated on it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import shapely
from scipy.special import ndtri
from shapely import Geometry, MultiPolygon

from ...errors import FitError
from ...methods import checked_levels
from ..arrays import Floats, Points
from ..estimate import Estimate
from ..polygons import as_multipolygon, holds
from ..selection import FOLDS
from ..work import report, spread, stage
from .offsets import Stretch, offset, signed_distance, voids, within_reach
from .predictive import PredictiveEstimate
from .refitting import refit, time_blocks
from .residency import MIN_CROSSINGS, residency

OUTER_LEVEL = 95.0
MAX_MEASURED = 2000  # fixes of a block whose distances calibrate a range; more would not move a quantile
REACH_BLOCKS = 10
CLEARANCE = 1e-4  # metres; enough that rounding cannot put a range outside the next
GRID = CLEARANCE / 100
NORMAL_SCORES = ndtri((np.arange(9) + 0.5) / 9)


def heldout_coverage(estimate: Estimate, levels: Iterable[float]) -> dict[float, float]:
    """For each level, the percent of fixes inside the isopleth fitted without their block of time."""
    percents = checked_levels(levels)
    if isinstance(estimate, PredictiveEstimate):
        return {level: estimate.heldout[level] for level in percents}
    held, isopleths = _left_out_in_turn(estimate, percents)
    return {
        level: 100 * float(np.concatenate(list(map(holds, isopleths[level], held))).mean())
        for level in percents
    }


def predictive(
    estimate: Estimate, levels: Iterable[float], *, support: Geometry | None = None
) -> PredictiveEstimate:
    """Nested ranges that hold each level of *future* use, if the animal stays resident.

    Each isopleth is grown or shrunk by the level's quantile of the held-out fixes' distances to it.
    A core may instead be the 95 percent range, shrunk in the same way, if that takes less area.
    No range leaves `support`, which defaults to the estimate's own.
    """
    percents = checked_levels(levels)
    support = estimate.params.get("support") if support is None else support
    xy = estimate.sample.xy
    wanted = sorted({*percents, OUTER_LEVEL}, reverse=True)
    with stage(0, 0.8):
        held, isopleths = _left_out_in_turn(estimate, wanted)
    stretch = Stretch.of(xy[holds(estimate.isopleth(OUTER_LEVEL), xy)])
    held = [stretch.forward(block[:: -(-len(block) // MAX_MEASURED)]) for block in held]
    blocks = time_blocks(estimate.sample, REACH_BLOCKS)
    crossings = residency(estimate.sample).crossings
    with stage(0.8, 0.8):
        avoided = voids(estimate.isopleth(OUTER_LEVEL), xy, blocks)

    def finished(polygon: Geometry) -> MultiPolygon:
        polygon = _mapped(polygon, stretch.back)
        if not polygon.is_empty:
            polygon = as_multipolygon(within_reach(polygon, xy, blocks) - avoided)
        return polygon if support is None else as_multipolygon(shapely.intersection(polygon, support))

    ranges, heldout = {}, {}
    outer: list[Any] = []
    with stage(0.8, 1):
        for level in wanted:
            starts = [
                _mapped(each, stretch.forward) for each in [*isopleths[level], estimate.isopleth(level)]
            ]
            candidates = []
            for start in [starts, outer] if outer else [starts]:
                distances = _distances(start[:-1], held)
                distance = _quantile(distances, level, crossings)
                if start is outer:
                    # The whole track's range is wider than the folds', so its core would be too large.
                    radii = np.sqrt(shapely.area(outer) / np.pi)
                    distance -= (radii[-1] - radii[:-1].mean()) / 2
                candidates.append((finished(offset(start[-1], distance)), distances))
            if level == OUTER_LEVEL:
                outer = [offset(start, max(distance, 0)) for start in starts]
            # Shrinking can wipe out a den's tiny polygon, and with it much of the use.
            sound = [pair for pair in candidates if estimate.coverage(pair[0]) >= 0.9 * level]
            polygon, distances = min(
                sound or [(finished(starts[-1]), candidates[0][1])], key=lambda pair: pair[0].area
            )
            ranges[level], heldout[level] = polygon, _cross_checked(distances, level, crossings)
    return PredictiveEstimate(
        estimate, _nested({level: ranges[level] for level in percents}, support), heldout
    )


def _left_out_in_turn(
    estimate: Estimate, levels: Sequence[float]
) -> tuple[list[Points], dict[float, list[MultiPolygon]]]:
    """The fixes of each block, and for each level the isopleths fitted without that block."""
    blocks = time_blocks(estimate.sample, FOLDS)

    def without(block: int) -> list[MultiPolygon]:
        with stage(0, 0.7):
            rest = refit(estimate, blocks != block)
        with stage(0.7, 1):
            return [rest.isopleth(level) for level in levels]

    fitted = spread(without, range(FOLDS))
    held = [estimate.sample.xy[blocks == block] for block in range(FOLDS)]
    return held, {level: [row[column] for row in fitted] for column, level in enumerate(levels)}


def _mapped(polygon: Geometry, move: Callable[[Points], Points]) -> MultiPolygon:
    report(0)
    return as_multipolygon(shapely.make_valid(shapely.transform(polygon, move)))


def _distances(polygons: Sequence[Geometry], held: list[Points]) -> list[Floats]:
    if shapely.is_empty(polygons).any():
        raise FitError("Part of the track gives an empty range, so no predictive range can be calibrated.")
    with stage(0, 0):
        return spread(lambda block: signed_distance(polygons[block], held[block]), range(len(held)))


def _quantile(distances: Sequence[Floats], level: float, crossings: float) -> float:
    """The level's quantile of the distances.

    In the tail, an error in the quantile loses more use when it is short than it gains when it is long.
    So there the distances are first blurred by about that error, which falls with the number of crossings.
    """
    pooled = np.concatenate(distances)
    error = np.ptp(np.percentile(pooled, [25, 75])) / np.sqrt(max(crossings, MIN_CROSSINGS))
    tail = max(0.0, level - 50) / 30
    return float(np.percentile(pooled[:, None] + tail * error * NORMAL_SCORES, level))


def _cross_checked(distances: list[Floats], level: float, crossings: float) -> float:
    """The coverage when each block is also left out of the calibration that it is tested on."""
    inside = [
        own <= _quantile(distances[:block] + distances[block + 1 :], level, crossings)
        for block, own in enumerate(distances)
    ]
    return 100 * float(np.concatenate(inside).mean())


def _nested(ranges: dict[float, MultiPolygon], support: Geometry | None) -> dict[float, MultiPolygon]:
    """Add to each range what the one below has outside it, then keep each clear of shared edges."""
    levels, nested = sorted(ranges), {}
    limit = support
    for level, polygon in reversed(
        list(zip(levels, accumulate(map(ranges.get, levels), _joined), strict=True))
    ):
        if limit is not None and not limit.covers(polygon):
            shared = as_multipolygon(shapely.intersection(polygon, limit, grid_size=GRID))
            polygon = shapely.buffer(shared, -CLEARANCE, join_style="mitre")
        nested[level] = limit = as_multipolygon(polygon)
    return nested


def _joined(inner: Geometry, outer: Geometry) -> Geometry:
    # Without a grid, GEOS can drop whole faces where shared edges are all but parallel.
    return outer if outer.covers(inner) else as_multipolygon(shapely.union(outer, inner, grid_size=GRID))
