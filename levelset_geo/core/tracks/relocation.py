"""Fixes with known errors, moved to where the animal most likely was. Any estimator can then take them.

Where errors differ, each class, or each doubling of a continuous error, gets the scale that agrees with the
track, and a fix far off the track gets a larger error of its own. Errors that are small beside the animal's
steps stay as given. The expected positions are then spread about their mean, to restore the variance that
averaging removed. The method, `coverage` and the variogram use them. Outliers do not move, and no fix
leaves a `support`. A single error for all fixes is used as given.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree, distance
from shapely import Geometry

from ..arrays import Points
from ..surfaces.polygons import holds
from ..surfaces.scatter import IRRATIONAL_STEPS
from .movement.smoothing import true_positions
from .sample import Sample
from .spacing import thinned

PROBES = 1000  # positions at which the spread of a cluster is measured
CLUSTER_RADIUS = 4  # errors


def relocated(sample: Sample, support: Geometry | None = None) -> Sample:
    """A `ready` sample at the positions that its movement model expects, given all fixes.

    Expected positions lie closer together than true ones, by the variance that is left. They are spread
    about their mean to restore it, and no cluster is left tighter than the error. Outliers, a track's fixes
    without a time, and fixes that would leave the support stay where they are.
    """
    if sample.errors is None or sample.measured is not None:
        return sample
    model = sample.movement
    rows, seconds = sample.modelled
    expected, left = true_positions(model, sample.xy[rows], seconds, np.asarray(model.errors)[rows])
    offsets = expected - expected.mean(axis=0)
    _, axes = np.linalg.eigh(model.covariance)
    stretch = np.sqrt(1 + left.mean() / ((offsets @ axes).var(axis=0) + 1e-12))
    moved = _spread_to_error(expected + offsets @ (axes * (stretch - 1) @ axes.T), model.resolution)
    allowed = slice(None) if support is None else holds(support, moved)
    xy = sample.xy.copy()
    xy[rows[allowed]] = moved[allowed]
    return replace(sample, xy=xy, measured=sample.xy).ready()


def _spread_to_error(xy: Points, error: float) -> Points:
    """Widen each cluster of positions whose standard deviation is less than the error to that error.

    Fixes cannot show that an animal kept to a smaller place, whether they are the repeated position of a
    receiver or the model puts all their scatter down to error. The offsets fill a Gaussian evenly, in order.
    """
    if not error:
        return xy
    probes = thinned(xy, PROBES)
    squared = distance.cdist(probes, probes, "sqeuclidean") / error**2
    near = squared < CLUSTER_RADIUS**2
    variances = (1 + (squared * near).sum(axis=1) / 4) / near.sum(axis=1)  # 1 for a position that is alone
    _, nearest = KDTree(probes).query(xy, distance_upper_bound=CLUSTER_RADIUS * error)
    missing = np.append(1 - variances, 0).clip(0)[nearest]
    out, turn = (0.5 + np.arange(len(xy)) * IRRATIONAL_STEPS[:, None]) % 1
    radii = error * np.sqrt(-2 * missing * np.log1p(-out))
    return xy + radii[:, None] * np.column_stack([np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)])
