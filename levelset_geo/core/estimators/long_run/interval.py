"""The 95 percent interval for the area of a long-run isopleth.

An area is taken as a chi-squared estimate with an effective sample size N (Fleming et al. 2015). N is the
smaller of two counts: how often the animal crossed its range, and how well blocks of time agree on the level.
"""

import math

import numpy as np

from ...arrays import Floats
from ...tracks.blocks import overlapping_blocks
from ...tracks.movement import Movement

BLOCKS = 8
LEAST_SIZE = 2.0  # from blocks; their variance is a linear approximation, which fails beyond that
RELATIVE_BIAS = 0.08  # of an area, which no length of track removes, since the bandwidths do not shrink
GAUSSIAN_95 = -2 * math.pi * math.log(0.05)  # the area of a Gaussian's 95 percent ellipse, over sqrt(det)


def size_from_crossings(model: Movement, area_95: float, most: float) -> float:
    """The movement model's effective sample size, for the area that the range really has.

    The model's range is one ellipse. An animal that lives in a small part of it, as a migrant does, crosses
    that part more often in proportion, up to `most` times.
    """
    ratio = GAUSSIAN_95 * math.sqrt(np.linalg.det(model.resolved_covariance)) / area_95
    return max(model.dof_area, min(model.dof_area * ratio, most))


def size_from_blocks(inside: Floats, shares: Floats, clock: Floats, share_per_log_area: float) -> float:
    """One over the variance of the log area, from how the share of time `inside` differs between blocks.

    An isopleth that holds dp too little must grow by dp / threshold, so log A has the variance of that
    share over (threshold x A)^2.
    """
    weights = shares * overlapping_blocks(clock, BLOCKS)
    excess = (weights * (inside - np.average(inside, weights=shares))).sum(axis=1)
    variance = np.square(excess).sum() * BLOCKS / (BLOCKS - 1) + 1e-12
    return max(LEAST_SIZE, float(share_per_log_area**2 / variance))
