"""The same estimate on part of its fixes, which held-out coverage and the intervals for area rest on."""

from typing import Any

from ...errors import FitError
from ..arrays import Integers, Mask
from ..estimate import Estimate, Sample
from ..fitting import MIN_FIXES, fit
from ..selection import folds

MIN_TIMED_FIXES = 10


def time_blocks(sample: Sample, count: int) -> Integers:
    """The block of each fix. Random blocks would flatter an autocorrelated track, so times are required."""
    if sample.times is None or sample.times.min() == sample.times.max():
        raise FitError(
            "Blocks of time need the time of every fix; name the time column, and leave out fixes with none."
        )
    if len(sample) < MIN_TIMED_FIXES:
        raise FitError(
            f"Too few fixes for blocks of time: {len(sample)}, where {MIN_TIMED_FIXES} are needed."
        )
    return folds(sample, count)


def refit(estimate: Estimate, rows: Mask, **changed: Any) -> Estimate:
    """Fit some of the fixes with the estimate's method and parameters, unless `changed`."""
    part = estimate.sample[rows]
    params: dict[str, Any] = {  # no count may exceed the number of fixes
        name: min(value, max(len(part), MIN_FIXES)) if name.split("_")[-1] == "k" else value
        for name, value in (estimate.params | changed).items()
    }
    try:
        return fit(part.xy, estimate.method, times=part.times, **params)
    except FitError as error:
        raise FitError(f"Part of the track gives no range on its own. {error}") from error
