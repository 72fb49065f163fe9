"""Ranges in three dimensions. Each estimator gives a density on a lattice of boxes, and the rest follows.

The chosen `z_scale` is the one at which spheres around the outer fixes hold their neighbours in the least
volume. Except in the published forms, rounded heights are spread evenly over their step.

For the share of use in a band, a resting fix is put at the median height of the resting fixes within 500 m,
or of the nearest 15 if there are fewer. Slow fixes that scatter by four times their stated error or more
are not taken to rest. Where speeds or errors correct the heights, the share over polygons comes from the
fixes that lie over them, and otherwise from the density.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import FitError, InputError
from ...methods import PLANE_WEIGHTS, in_three_dimensions
from ...options import Z_SCALE, checked_height
from ..fitting import in_support
from ..tracks.sample import Sample
from . import adaptive_kernels, histogram, kde, lch
from .estimate import Volume
from .limits import Limits, Terrain

__all__ = ["Limits", "Terrain", "Volume", "fit_array", "fit_volume"]


def fit_array(
    sample: Sample, method: str, params: Mapping[str, Any], vertical: Mapping[str, Any], **plane: Any
) -> Volume:
    """Check the `vertical` keywords of `fit`, and refuse those of the `plane`."""
    if isinstance(weights := plane.pop("weights"), str) and weights == "optimal":
        raise InputError(PLANE_WEIGHTS)
    in_three_dimensions(method, **plane)
    given = {name: value for name, value in vertical.items() if value is not None}
    scale = {"z_scale": Z_SCALE.checked(given.pop("z_scale"))} if "z_scale" in given else {}
    levels: dict[str, Any] = {name: checked_height(value, name) for name, value in given.items()}
    return fit_volume(sample, method, {**params, **scale}, Limits(**levels))


def fit_volume(sample: Sample, method: str, params: Mapping[str, Any], limits: Limits) -> Volume:
    """Fit a `ready` sample with heights. Fixes beyond the floor or the ceiling are put on it."""
    method, given = in_three_dimensions(method).name, dict(params)
    limits = replace(limits, support=given.pop("support", None))
    if limits.support is not None:
        sample = sample[in_support(sample, limits.support)].ready()
    if limits.levels[0] >= limits.levels[1]:
        raise InputError("The floor must lie below the ceiling.")
    heights = sample.xyz[:, 2]
    if not np.ptp(heights):
        raise FitError(f"All {len(sample):,} fixes are at one height, so they enclose no volume.")
    within, notes = limits.applied(sample)
    if method == "lch":
        fit = adaptive_kernels.fit if given.keys() <= {"smoothing", "z_scale"} else lch.fit
    else:
        fit = {"histogram": histogram.fit, "kde": kde.fit}[method]
    volume = fit(within, limits, given)
    volume.remarks += notes
    return volume
