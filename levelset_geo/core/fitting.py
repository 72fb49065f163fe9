"""Check an array of fixes and hand it to an estimator."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import shapely
from numpy.typing import ArrayLike

from ..errors import FitError, InputError
from ..methods import DEFAULT_METHOD, LONG_RUN, METHOD_PARAMETERS, SUPPORT, method_for, method_named
from ..options import DEFAULT_WEIGHTS, public
from .arrays import Mask
from .estimate import Estimate
from .estimators import lch, long_run
from .estimators.akde import optimally_weighted
from .surfaces.polygons import as_multipolygon, holds
from .tracks.relocation import relocated
from .tracks.sample import MIN_FIXES, Sample, as_sample
from .work import Progress, working


@public(also=METHOD_PARAMETERS)
def fit(
    xy: ArrayLike,
    method: str = DEFAULT_METHOD,
    *,
    times: ArrayLike | None = None,
    weights: Any = DEFAULT_WEIGHTS,
    error: ArrayLike | None = None,
    predictive: bool | None = None,
    floor: float | None = None,
    ceiling: float | None = None,
    z_scale: float | None = None,
    progress: Progress | None = None,
    workers: int | None = None,
    **params: Any,
) -> Estimate:
    """Estimate one animal's use of space from an array, with no reading, grouping or projecting.

    The method's own parameters are further keywords. Those left out are chosen from the data.

    Parameters
    ----------
    xy : array of shape (n, 2) or (n, 3)
        Positions in metres. With a third column of heights, the estimate has a `volume` for each level.
    method : str
        As for `home_range`.
    times : array, optional
        A datetime64 or seconds for each fix.
    weights : str or array
        "time", "equal", "optimal", or a number for each fix.
    error : float or array, optional
        The standard deviation of each coordinate in metres, for all fixes or for each.
    predictive : bool, optional
        False gives the use observed, and True the long-run range. By default, each method gives its own.
    floor : float, optional
        With heights, the lowest that the animal can reach.
    ceiling : float, optional
        Likewise the highest.
    z_scale : float, optional
        With heights, the metres across the map that count like one metre of height. By default, it is chosen.

    Returns
    -------
    Estimate
        Ask it for isopleths and densities.

    Raises
    ------
    FitError
        The fixes give no range, as when they are too few or lie on one line.
    """
    if predictive not in (None, True, False):
        raise InputError(f"predictive must be true or false; got {predictive!r}.")
    bound = params.pop("support", None) if predictive else None  # it bounds any method's long-run range
    sample = as_sample(xy, times, DEFAULT_WEIGHTS if weights is None else weights, error)
    chosen = method_for(method, params, predictive, heights=sample.heights is not None)
    method, params = chosen.name, chosen.checked(params, weights)
    if bound is not None:
        params["support"] = SUPPORT.checked(bound)
    vertical = {"floor": floor, "ceiling": ceiling, "z_scale": z_scale}
    with working(progress, workers):
        if sample.heights is not None:
            from .volume import fit_array

            return fit_array(
                sample, method, params, vertical, weights=weights, predictive=predictive, error=error
            )
        if given := [name for name, value in vertical.items() if value is not None]:
            raise InputError(f"{given[0]} needs heights: give an (n, 3) array.")
        if isinstance(weights, str) and weights == "optimal":
            sample = optimally_weighted(sample)
        return fit_sample(sample, method, params, predictive)


def fit_sample(
    sample: Sample, method: str, params: Mapping[str, Any], predictive: bool | None = False
) -> Estimate:
    """Fit a `ready` sample with checked parameters. Fixes outside a support polygon are not used.

    Fixes with errors are first moved to where the animal most likely was. Fixes that are not one animal's
    track have no long-run range, and get the use observed.
    """
    if (support := params.get("support")) is not None:
        support = support if support.is_valid else as_multipolygon(shapely.make_valid(support))
        params, sample = {**params, "support": support}, sample[in_support(sample, support)].ready()
    sample, chosen, params = relocated(sample, support), method_named(method), dict(params)
    has_long_run = sample.is_track and not sample.pooled
    if chosen is LONG_RUN:
        return long_run.fit(sample, support) if has_long_run else lch.fit(sample, **params)
    wants_long_run = predictive and has_long_run
    if SUPPORT not in chosen.parameters and params.pop("support", None) and not wants_long_run:
        raise FitError(f"These fixes have no long-run range, and {method} takes a support only for that.")
    estimate: Estimate = import_module(f".estimators.{chosen.name}", __package__).fit(sample, **params)
    if wants_long_run and not estimate.is_predictive:
        return long_run.fit(sample, support, detail=estimate)
    return estimate


def in_support(sample: Sample, support: shapely.Geometry) -> Mask:
    """Which fixes lie in a support polygon, if enough do."""
    inside = holds(support, sample.xy)
    if inside.sum() < MIN_FIXES:
        raise FitError(
            f"Only {inside.sum()} of {len(sample):,} fixes lie in the support polygon; check it and its CRS."
        )
    return inside
