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
        lag_days=8.0,
        percentile=0.533,
        revisit=0.119,
        return_time=0.0319,
        site_time=0.12,
        exploring=1.2,
        smooth=0.38,
        site=0.0409,
        hull=0.132,
        gap_fixes=18.9,
    ),
    log_odds=(
        (26.15, -26.01, 1.56),
        (20.39, -18.31, 1.86),
        (22.89, -21.07, 2.07),
    ),
)
