"""An estimate refitted on blocks of time: coverage on held-out time, growth of area, and an interval.

The interval is a block bootstrap by half-samples. The track is cut into eight blocks of time, and seven
balanced pairs of complementary halves are fitted. Four blocks of eight vary as much as eight drawn with
replacement, and repeat no fix, which would shrink hulls and neighbourhoods. The halves keep the parameters,
but LoCoH's `k` is divided by sqrt(2), as its default would be.

With a the log area of the whole track, and a_r and a'_r those of a pair,

    s^2 = mean((a_r - a'_r)^2) / 4,    b = (a - mean(a_r, a'_r)) / (sqrt(2) - 1),

and the interval runs from a + min(b, 0) - t_7 s to a + max(b, 0) + t_7 s. The term b extrapolates the
area's growth with time.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import hadamard
from scipy.special import stdtrit
from shapely import MultiPolygon

from ..errors import FitError
from ..options import checked_levels
from .arrays import Floats, Integers, Mask, Points
from .estimate import Estimate
from .surfaces.polygons import holds
from .tracks.blocks import FOLDS, time_blocks
from .tracks.residency import DAY, tracking_time
from .tracks.sample import Sample
from .work import in_parallel

CURVE_STEPS = 10
BOOTSTRAP_BLOCKS = 8
CONFIDENCE = 0.95


def refit(fit: Callable[[Sample], Estimate], part: Sample) -> Estimate:
    try:
        return fit(part)
    except FitError as error:
        raise FitError("Part of the track gives no range on its own. ", *error.parts) from error


def heldout_coverage(estimate: Estimate, levels: Iterable[float]) -> dict[float, float]:
    """Blocked cross-validation: the percent of fixes inside the isopleths fitted without their block."""
    percents = checked_levels(levels)
    held, isopleths = left_out_in_turn(estimate, percents)
    weights = estimate.sample.counts[np.argsort(time_blocks(estimate.sample, FOLDS), kind="stable")]
    inside = {level: np.concatenate(list(map(holds, isopleths[level], held))) for level in percents}
    return {level: 100 * float(np.average(inside[level], weights=weights)) for level in percents}


def left_out_in_turn(
    estimate: Estimate, levels: Sequence[float]
) -> tuple[list[Points], dict[float, list[MultiPolygon]]]:
    """The fixes of each block, and for each level the isopleths fitted without that block."""
    blocks = time_blocks(estimate.sample, FOLDS)

    def without(block: int) -> list[MultiPolygon]:
        rest = refit(estimate.refit, estimate.sample[blocks != block])
        return [rest.isopleth(level) for level in levels]

    fitted = in_parallel(without, range(FOLDS))
    held = [estimate.sample.xy[blocks == block] for block in range(FOLDS)]
    return held, {level: [row[column] for row in fitted] for column, level in enumerate(levels)}


@dataclass(frozen=True)
class AreaCurve:
    """The areas that tracking would have given, had it ended after each number of days."""

    days: Floats
    n_fixes: Integers
    area_km2: dict[float, Floats]  # by level; NaN where the fixes so far give no range


def area_curve(estimate: Estimate, levels: Iterable[float]) -> AreaCurve:
    """Refit the first tenth of the fixes, the first two tenths, and so on."""
    percents = checked_levels(levels)
    blocks = time_blocks(estimate.sample, CURVE_STEPS)
    subsets = [blocks <= step for step in range(CURVE_STEPS)]
    counts = np.sum(subsets, axis=1)
    clock, _ = tracking_time(estimate.sample.track.seconds)
    last = np.sum(np.array(subsets) & estimate.sample.timed, axis=1) - 1
    areas = _areas(estimate, estimate.refit, subsets, percents)
    return AreaCurve(clock[last] / DAY, counts, dict(zip(percents, areas.T, strict=True)))


def area_intervals(estimate: Estimate, levels: Iterable[float]) -> dict[float, tuple[float, float]]:
    """For each level, a 95 percent interval for the area of the animal's long-run range, in km2.

    This is the half-sample block bootstrap: each resample takes four of eight blocks of time, which
    varies as much as drawing eight with replacement, and repeats no fix.
    """
    percents = checked_levels(levels)
    blocks = time_blocks(estimate.sample, BOOTSTRAP_BLOCKS)
    halves = hadamard(BOOTSTRAP_BLOCKS)[1:, blocks] > 0
    with np.errstate(divide="ignore", invalid="ignore"):
        # A number of neighbours that was kept whole would hide how the area grows.
        logs = np.log(_areas(estimate, estimate.refit_share, [blocks >= 0, *halves, *~halves], percents))
        whole, (one, other) = logs[0], np.split(logs[1:], 2)
        error = np.sqrt(np.mean((one - other) ** 2, axis=0)) / 2
        # An area that still grows with the track falls short; the shortfall is taken to go as 1 / sqrt(time).
        shortfall = (whole - logs[1:].mean(axis=0)) / (np.sqrt(2) - 1)
        margin = stdtrit(BOOTSTRAP_BLOCKS - 1, (1 + CONFIDENCE) / 2) * error
        low = np.exp(whole + np.minimum(shortfall, 0) - margin)
        high = np.exp(whole + np.maximum(shortfall, 0) + margin)
    if not np.isfinite(low).any():
        raise FitError("Half of the track gives no range on its own.")
    return {level: (float(low[at]), float(high[at])) for at, level in enumerate(percents)}


def _areas(
    estimate: Estimate, fit: Callable[[Sample], Estimate], subsets: Sequence[Mask], levels: Sequence[float]
) -> Floats:
    """Square kilometres for each subset of the fixes (rows) and level (columns)."""

    def measure(rows: Mask) -> list[float]:
        try:
            part = estimate if rows.all() else fit(estimate.sample[rows])
            return [part.isopleth(level).area / 1e6 for level in levels]
        except FitError:
            return [np.nan] * len(levels)

    return np.array(in_parallel(measure, subsets, weights=[rows.sum() for rows in subsets]))
