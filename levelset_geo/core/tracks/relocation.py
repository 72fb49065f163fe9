"""Fixes with known errors, moved to where the animal most likely was. Any estimator can then take them."""

from dataclasses import replace

import numpy as np
from shapely import Geometry

from ..surfaces.polygons import holds
from .movement.smoothing import true_positions
from .sample import Sample


def relocated(sample: Sample, support: Geometry | None = None) -> Sample:
    """A `ready` sample at the positions that its movement model expects, given all fixes.

    Expected positions lie closer together than true ones, by the variance that is left. They are spread
    about their mean to restore it. Strays, a track's fixes without a time, and fixes that would leave the
    support stay where they are.
    """
    if sample.errors is None or sample.measured is not None:
        return sample
    model = sample.movement
    rows, seconds = sample.modelled
    expected, left = true_positions(model, sample.xy[rows], seconds, np.asarray(model.errors)[rows])
    offsets = expected - expected.mean(axis=0)
    _, axes = np.linalg.eigh(model.covariance)
    stretch = np.sqrt(1 + left.mean() / (offsets @ axes).var(axis=0))
    moved = expected + offsets @ (axes * (stretch - 1) @ axes.T)
    allowed = slice(None) if support is None else holds(support, moved)
    xy = sample.xy.copy()
    xy[rows[allowed]] = moved[allowed]
    return replace(sample, xy=xy, measured=sample.xy).ready()
