"""Every fitted number of the long-run range. `python -m benchmarks.fit_long_run` fits and prints them."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...arrays import Floats


class Scales(NamedTuple):
    """The scales of time and space. Lengths are in the track's unit of displacement."""

    lag_days: float  # the lag of a very long track
    percentile: float  # the middle one of the displacements that make the unit, as a share
    revisit: float  # the bandwidth within which other visits count
    return_time: float  # in lags; with this much time nearby on other visits, a fix is 63 percent revisited
    site_time: float  # likewise for a fix to be at a site
    exploring: float  # the bandwidths of the four kernels
    smooth: float
    site: float
    hull: float
    gap_fixes: float  # a space between fixes that should hold this many counts half as a gap in the hulls


class Parameters(NamedTuple):
    scales: Scales
    # The log odds of the exploring, smooth and site kernels against the hull kernel. Each row has an
    # intercept, and a slope for each of the track's `statistics`: evenness, log novelty and site fidelity.
    log_odds: tuple[tuple[float, ...], ...]

    def mixture_weights(self, statistics: Floats) -> Floats:
        """Those of the exploring, smooth, site and hull kernels."""
        return softmax(np.append(np.dot(self.log_odds, np.append(1, statistics)), 0))


FITTED = Parameters(
    Scales(
        lag_days=8.93,
        percentile=0.533,
        revisit=0.119,
        return_time=0.0319,
        site_time=0.185,
        exploring=1.34,
        smooth=0.36,
        site=0.0409,
        hull=0.132,
        gap_fixes=18.9,
    ),
    log_odds=(
        (27.06, -25.7, 2.1, -3.91),
        (19.64, -16.44, 2.22, -2.93),
        (22.71, -19.7, 2.48, 3.0),
    ),
)
