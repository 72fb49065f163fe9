"""The weight of time in local convex hulls (T-LoCoH; Lyons, Turner and Getz 2013)."""

import numpy as np
from scipy.spatial import cKDTree

from ...errors import FitError
from ..arrays import Floats
from ..estimate import Sample, Selection
from ..work import spread

PROBES = 400  # hulls on which the share of time-selected hulls is measured
MOST_METRES = 1e15  # to which the time of a track may be stretched


def in_space_time(sample: Sample, speed: float) -> Floats:
    """The fixes, with time as a third coordinate unless `speed` (metres a second) is 0."""
    if not speed:
        return sample.xy
    seconds = times_of(sample) - times_of(sample).min()
    if speed * float(seconds.max()) > MOST_METRES:
        raise FitError("s is so large that only time would count. Use a smaller s, or s='auto'.")
    return np.column_stack([sample.xy, speed * seconds])


def top_speed(sample: Sample) -> float:
    """The greatest speed from one fix to the next, in metres a second."""
    return float(_speeds(sample).max())


def choose_s(sample: Sample, k: int) -> Selection:
    """The s at which half of the hulls are time-selected: their k fixes follow each other unbroken."""
    speeds, k = _speeds(sample), min(k, len(sample))
    track = sample[np.argsort(times_of(sample), kind="stable")]
    probes = np.unique(np.linspace(0, len(track) - 1, PROBES).astype(int))
    usual = np.median(speeds[speeds > 0]) / speeds.max()
    values = np.array([0.0, *(float(f"{usual * 10 ** (power / 4):.2g}") for power in range(-16, 9))])

    def share(s: float) -> float:
        fixes = in_space_time(track, s * speeds.max())
        nearest = cKDTree(fixes, balanced_tree=False).query(fixes[probes], k)[1]
        return float((np.ptp(nearest, axis=1) == k - 1).mean())

    shares = np.array(spread(share, values.tolist()))
    above = int((shares >= 0.5).argmax())
    if above:  # the share can rise steeply, so try once more between the two values around a half
        around = slice(above - 1, above + 1)
        between = float(f"{np.interp(0.5, shares[around], values[around]):.3g}")
        if between not in values:
            values, shares = np.insert(values, above, between), np.insert(shares, above, share(between))
    return Selection("s", values, float(values[np.abs(shares - 0.5).argmin()]), {"time_selected": shares})


def times_of(sample: Sample) -> Floats:
    if sample.times is None:
        raise FitError("s and visits need the time of every fix; name the time column.")
    return sample.times


def _speeds(sample: Sample) -> Floats:
    track = sample[np.argsort(times_of(sample), kind="stable")]
    metres, seconds = np.hypot(*np.diff(track.xy, axis=0).T), np.diff(times_of(track))
    if not metres[seconds > 0].any():
        raise FitError("s needs fixes at different places and times; check the time column.")
    return metres[seconds > 0] / seconds[seconds > 0]
