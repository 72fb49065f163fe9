"""Choosing a parameter on held-out fixes: the folds, and a score aimed at level sets."""

import numpy as np

from .arrays import Floats, Integers
from .estimate import Sample

FOLDS = 5
SCORED_LEVELS = (30.0, 50.0, 70.0, 85.0, 95.0)


def folds(sample: Sample, count: int = FOLDS) -> Integers:
    """The fold of each fix: equal blocks in order of time, or a fixed shuffle where there are no times."""
    if sample.times is None:
        order = np.random.default_rng(0).permutation(len(sample))
    else:
        order = np.argsort(sample.times, kind="stable")
    fold = np.empty(len(sample), dtype=np.intp)
    fold[order] = np.arange(len(sample)) * count // len(sample)
    return fold


def excess_mass(held_share: Floats, areas: Floats, thresholds: Floats) -> Floats:
    """Score level sets L by P(L) - t area(L), summed over the thresholds t on the last axis.

    The true level set of t has the highest expected score, and P is measured on held-out fixes.
    """
    return (held_share - thresholds * areas).sum(axis=-1)
