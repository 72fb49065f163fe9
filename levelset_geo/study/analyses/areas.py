"""What comparisons and regressions share: which ranges count, each one's area, and the model of log areas.

A range is left out as that of a still collar in either of two cases. One is that over a third of its fixes
are in spells in which the collar lay still. The other is that half of its fixes lie within 50 m of one
spot, and its area is under a hundredth of the median.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.special import digamma, polygamma

from ...core.arrays import Floats
from ...core.estimators.long_run import LongRunEstimate
from ...core.mean_area import size_of_interval
from ...core.regression import Coefficient, regression
from ...core.tracks.outliers import lengths
from ...core.tracks.residency import DOUBTFUL
from ...core.work import checkpoint
from ...errors import Named, Note
from ..ranges import Range, listed_groups
from ..screening.suspect_fixes import STILL_METRES, still_spells

STILL_SHARE = 1 / 3  # of its fixes; a collar that lay still for more shrinks a core to under half
HALF_TRUSTED = 12  # ranges; with full trust, four animals against four differ by chance in 8 percent
TINY = 1 / 100  # of the median area


def area_and_size(range_: Range, at: int) -> tuple[float, float]:
    """The km2 of a range's outline, and the effective sample size behind them.

    The size is that of the range's own interval, or else of its movement model. A long-run range is drawn
    with a margin that grows as its track shortens, and counts without it.
    """
    outline = range_.outlines[at]
    area = outline.polygon.area / 1e6
    if outline.level and isinstance(estimate := range_.estimate, LongRunEstimate):
        return estimate.unbiased_area(outline.level) / 1e6, estimate.effective_size(outline.level)
    if not (outline.level and (interval := range_.estimate.interval(outline.level))):
        return area, range_.estimate.sample.movement.dof_area
    return area, size_of_interval(*interval)


def any_margin(ranges: Sequence[Range]) -> bool:
    """Whether `area_and_size` takes a margin off any of them."""
    return any(isinstance(range_.estimate, LongRunEstimate) for range_ in ranges)


def of_log_areas(ranges: Sequence[Range], areas_and_sizes: Floats, terms: Floats) -> list[Coefficient]:
    """The coefficient of each column of `terms`."""
    animals = np.unique([range_.group.id for range_ in ranges], return_inverse=True)[1]
    are_unbiased = all(range_.is_predictive for range_ in ranges)
    return regression(*log_areas(areas_and_sizes[:, 0], areas_and_sizes[:, 1], are_unbiased), terms, animals)


def log_areas(areas: Floats, sizes: Floats, are_unbiased: bool) -> tuple[Floats, Floats]:
    """The logarithms of areas that have chi-squared errors, and their variances.

    The logarithm of an unbiased area is too small, and is corrected. The sizes are estimates, whose errors
    follow those of the areas, so with few ranges the variances are drawn towards their geometric mean.
    """
    variances = polygamma(1, sizes)
    usual, trust = np.exp(np.log(variances).mean()), len(areas) / (len(areas) + HALF_TRUSTED)
    return np.log(areas) + are_unbiased * (np.log(sizes) - digamma(sizes)), usual * (
        variances / usual
    ) ** trust


def without_still(ranges: Sequence[Range], keep_still: bool) -> tuple[list[Range], list[Note]]:
    """Leaves out collars that lay still, unless most in their period did, as hibernating animals' do."""
    periods, left_out, kept = defaultdict(list), [], []
    for range_ in ranges:
        periods[range_.group.period].append(range_)
    usual = float(np.median([range_.outlines[-1].polygon.area for range_ in ranges]))
    for own in periods.values():
        still = [range_.group for range_ in own if _lay_still(range_, usual)]
        if keep_still or 2 * len(still) > max(len(own), 2) or len(still) == len(ranges):
            kept += still
        else:
            left_out += still
    notes = []
    if left_out:
        found = (
            f"These ranges were left out, since the collar lay still: {listed_groups(left_out)}. "
            "If the animal moved at first, "
        )
        advice = (
            Named("drop_stopped"),
            " gives its range until then. If it was in a den, set ",
            Named("keep_still"),
        )
        animals = tuple(dict.fromkeys(group.id for group in left_out))
        notes.append(Note.of("still left out", found, *advice, ".", animals=animals))
    if kept:
        animals = tuple(dict.fromkeys(group.id for group in kept))
        text = f"Included, although the collar lay still: {listed_groups(kept)}."
        notes.append(Note.of("still included", text, animals=animals))
    gone = set(left_out)
    return [range_ for range_ in ranges if range_.group not in gone], notes


def _lay_still(range_: Range, usual_area: float) -> bool:
    """By its spells on one spot or, where its times cannot show those, by a range no wider than GPS error."""
    checkpoint()
    track = range_.fixes.track if range_.fixes.is_track else range_.fixes
    xy = range_.plane.to_metres(track.xy)
    is_tiny = range_.outlines[-1].polygon.area < TINY * usual_area
    if is_tiny and np.median(lengths(xy - np.median(xy, axis=0))) <= STILL_METRES:
        return True
    if not track.is_track or track.times is None:
        return False
    spells = still_spells(xy, track.times)
    still = sum(track.counts[(first <= track.times) & (track.times <= last)].sum() for first, last in spells)
    return bool(still > STILL_SHARE * track.size)


def doubts(ranges: Sequence[Range], what: str) -> list[Note]:
    if not (groups := [range_.group for range_ in ranges if range_.residency.verdict in DOUBTFUL]):
        return []
    text = f"The {what} rest on {len(ranges)} ranges, of which {len(groups)} may not be home ranges: "
    animals = tuple(dict.fromkeys(group.id for group in groups))
    return [Note.of("doubtful means", f"{text}{listed_groups(groups)}.", animals=animals)]
