"""Check an array of fixes and hand it to an estimator."""

from importlib import import_module
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from ..errors import FitError, InputError
from ..methods import DEFAULT_METHOD, method_named
from .arrays import Floats, Points
from .estimate import Estimate, Sample, as_points
from .polygons import as_multipolygon
from .work import Progress, working

MIN_FIXES = 5
MAX_COORDINATE = 1e9  # metres; far beyond any map of the Earth


def fit(
    xy: ArrayLike,
    method: str = DEFAULT_METHOD,
    *,
    times: ArrayLike | None = None,
    progress: Progress | None = None,
    workers: int | None = None,
    **params: Any,
) -> Estimate:
    """Estimate the use of space from an (n, 2) array of metres.

    `times` (datetime64 or seconds) lets a method hold out blocks of time when it chooses its
    parameters. `params` are the method's own; those left out are chosen from the data.
    """
    chosen = method_named(method)
    params = chosen.checked(params)
    if "support" in params and not params["support"].is_valid:
        params["support"] = as_multipolygon(shapely.make_valid(params["support"]))
    sample = as_sample(xy, times)
    with working(progress, workers):
        return import_module(f".{chosen.name}", __package__).fit(sample, **params)


def as_sample(xy: ArrayLike, times: ArrayLike | None = None) -> Sample:
    """Put fixes in their one order, or say why they give no home range."""
    points = as_points(xy)
    if bad := int((~(np.abs(points) < MAX_COORDINATE).all(axis=1)).sum()):
        raise InputError(f"{bad} of {len(points)} fixes have a NaN or impossible coordinate; leave them out.")
    if len(points) < MIN_FIXES:
        raise FitError(f"Too few fixes: {len(points)}, where a home range needs at least {MIN_FIXES}.")
    _require_area(points)
    seconds = None if times is None else _as_seconds(times, len(points))
    order = np.argsort(points[:, 0])
    if (np.diff(points[order, 0]) == 0).any():
        order = np.lexsort((*([] if seconds is None else [seconds]), points[:, 1], points[:, 0]))
    return Sample(points, seconds)[order]


def _require_area(xy: Points) -> None:
    offsets = xy - xy[0]
    farthest = offsets[np.einsum("ij,ij->i", offsets, offsets).argmax()]
    length = float(np.hypot(*farthest))
    rounding = 1e-13 * float(np.abs(xy).max())
    if length <= rounding:
        raise FitError(f"All {len(xy)} fixes are on one spot, so they enclose no area.")
    width = np.abs(offsets[:, 0] * farthest[1] - offsets[:, 1] * farthest[0]).max() / length
    if width <= 1e-9 * length + rounding:
        raise FitError(f"All {len(xy)} fixes are on one line, so they enclose no area.")


def _as_seconds(times: ArrayLike, count: int) -> Floats | None:
    values = np.asarray(times)
    if values.shape != (count,) or values.dtype.kind not in "Miuf":
        raise InputError(f"times must be {count} datetime64 values or seconds, one for each fix.")
    if values.dtype.kind == "M":
        values = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return values.astype(float) if np.isfinite(values).all() else None
