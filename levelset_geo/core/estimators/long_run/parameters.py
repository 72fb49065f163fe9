"""Every fitted number of the long-run range. `python -m benchmarks.fit_long_run` fits and prints them."""

from typing import NamedTuple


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
    # intercept, and a slope for each of the track's `statistics`: its evenness and its log novelty.
    log_odds: tuple[tuple[float, ...], ...]


FITTED = Parameters(
    Scales(
        lag_days=8.07,
        percentile=0.5,
        revisit=0.117,
        return_time=0.0306,
        site_time=0.118,
        exploring=1.23,
        smooth=0.37,
        site=0.0409,
        hull=0.13,
        gap_fixes=18.6,
    ),
    log_odds=(
        (28.47, -27.04, 2.19),
        (22.64, -19.82, 2.16),
        (23.85, -21.07, 2.4),
    ),
)
