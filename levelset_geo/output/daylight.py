"""Whether the sun decided which fixes a group holds.

Their number then gives the length of the day, which with the date gives the latitude, and their times give
the longitude. So does all that depends on either: a bandwidth, a variogram, an effective sample size.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..core.arrays import Floats
from ..study.grouping.periods import SUNRISE, sun_elevation
from ..study.ranges import Range

DAY = 86_400
SHORTEST_SLOT = 1800  # seconds; a few missed fixes leave no slot empty
FEWEST = 24  # fixes, for a group to be judged by itself
MISMATCH = 0.15  # of the day or the night, whichever is shorter
HORIZONS = np.array([[SUNRISE], [-6], [-12], [-18]])  # degrees: sunrise, and each kind of twilight


def follows_the_sun(ranges: Sequence[Range]) -> bool:
    """Whether periods alternate as day and night do, or some group was tracked by day or by night alone.

    A handful of fixes, as on a quick journey, can fall in the daylight by chance. Such a group is judged by
    its animal's whole track.
    """
    timed = [(each, each.estimate.sample.seconds[each.estimate.sample.timed]) for each in ranges]
    tracks = defaultdict(list)
    for range_, seconds in timed:
        tracks[range_.group.id].append(seconds)
    return any(map(_split_within_days, tracks.values())) or any(
        _fills_day_or_night(range_, own if len(own) >= FEWEST else np.concatenate(tracks[range_.group.id]))
        for range_, own in timed
    )


def _split_within_days(periods: Sequence[Floats]) -> bool:
    """Whether an animal's period changes on most days, whatever column or rule gave it."""
    seconds, first = np.unique(np.concatenate(periods), return_index=True)
    period = np.repeat(np.arange(len(periods)), list(map(len, periods)))[first]
    return bool(2 * np.count_nonzero(np.diff(period)) > len(np.unique(seconds // DAY)))


def _fills_day_or_night(range_: Range, seconds: Floats) -> bool:
    """Whether, on the days with fixes, the slots of the schedule that have one are the light or the dark."""
    if range_.plane.crs.is_local:
        return False
    seconds = np.unique(seconds)
    if len(seconds) < 2 or (slot := max(float(np.median(np.diff(seconds))), SHORTEST_SLOT)) > DAY / 4:
        return False
    filled, per_day = np.unique(np.round((seconds - seconds[0]) / slot)), round(DAY / slot)
    slots = (np.unique(filled // per_day)[:, None] * per_day + np.arange(per_day)).ravel()
    slots = slots[slots <= filled[-1]]
    has_fix = np.isin(slots, filled)
    if has_fix.all():
        return False
    times = (seconds[0] + slot * slots).astype(np.int64).astype("datetime64[s]")
    place = range_.plane.to_lonlat(np.median(range_.estimate.sample.xy, axis=0)[None])
    is_light = sun_elevation(times, place) > HORIZONS
    differing, light = (has_fix != is_light).mean(axis=1), is_light.mean(axis=1)
    return bool((np.minimum(differing, 1 - differing) < MISMATCH * np.minimum(light, 1 - light)).any())
