"""How firm an area is: its growth with tracking time, and an interval by resampling blocks of time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import hadamard
from scipy.special import stdtrit

from ...errors import FitError
from ...methods import checked_levels
from ..arrays import Floats, Integers, Mask
from ..estimate import Estimate
from ..work import spread, stage
from .predictive import observed
from .refitting import refit, time_blocks
from .residency import DAY, tracking_time

CURVE_STEPS = 10
BOOTSTRAP_BLOCKS = 8
CONFIDENCE = 0.95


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
    clock, _ = tracking_time(np.sort(np.asarray(estimate.sample.times)))
    areas = _areas(observed(estimate), subsets, percents)
    return AreaCurve(clock[counts - 1] / DAY, counts, dict(zip(percents, areas.T, strict=True)))


def area_intervals(estimate: Estimate, levels: Iterable[float]) -> dict[float, tuple[float, float]]:
    """For each level, a 95 percent interval for the area of the animal's long-run range, in km2.

    This is the half-sample block bootstrap: each resample takes four of eight blocks of time, which
    varies as much as drawing eight with replacement, and repeats no fix. NaN if a half gives no range.
    """
    percents = checked_levels(levels)
    blocks = time_blocks(estimate.sample, BOOTSTRAP_BLOCKS)
    halves = hadamard(BOOTSTRAP_BLOCKS)[1:, blocks] > 0
    # LoCoH's k goes as the root of the number of fixes. Kept whole, it would hide how the area grows.
    k = estimate.params.get("k") if estimate.method == "locoh" else None
    halved = {"k": max(3, round(k / np.sqrt(2)))} if k else {}
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(_areas(observed(estimate), [blocks >= 0, *halves, *~halves], percents, **halved))
        whole, (one, other) = logs[0], np.split(logs[1:], 2)
        error = np.sqrt(np.mean((one - other) ** 2, axis=0)) / 2
        # An area that still grows with the track falls short; the shortfall is taken to go as 1 / sqrt(time).
        shortfall = (whole - logs[1:].mean(axis=0)) / (np.sqrt(2) - 1)
        margin = stdtrit(BOOTSTRAP_BLOCKS - 1, (1 + CONFIDENCE) / 2) * error
        low = np.exp(whole + np.minimum(shortfall, 0) - margin)
        high = np.exp(whole + np.maximum(shortfall, 0) + margin)
    return {level: (float(low[at]), float(high[at])) for at, level in enumerate(percents)}


def _areas(estimate: Estimate, subsets: Sequence[Mask], levels: Sequence[float], **changed: int) -> Floats:
    """Square kilometres for each subset of the fixes (rows) and level (columns)."""

    def measure(rows: Mask) -> list[float]:
        try:
            with stage(0, 0.7):
                part = estimate if rows.all() else refit(estimate, rows, **changed)
            with stage(0.7, 1):
                return [part.isopleth(level).area / 1e6 for level in levels]
        except FitError:
            return [np.nan] * len(levels)

    return np.array(spread(measure, subsets, weights=[rows.sum() for rows in subsets]))
