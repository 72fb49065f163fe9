"""What a review of fixes by eye needs: names for single fixes, the steps between them, and a first view."""

from collections.abc import Collection
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation

from ...core.arrays import Floats, Integers, Mask
from ..fixes import Fixes
from ..geo.crs import Crs, in_metres
from .suspect_fixes import findings

MIXER = np.uint64(0x9E3779B97F4A7C15)


def fix_keys(fixes: Fixes) -> NDArray[Any]:
    """A short name for each fix, from its position and time. It outlasts sorting, and rows that are added.

    Projects and models store these, so the recipe must not change.

    >>> fix_keys(Fixes(np.array([[15.0, 60.0]]), np.array(["a"], object))).tolist()
    ['75a30536e6ea']
    """
    parts = [*np.ascontiguousarray(fixes.xy.T, "<f8").view("<u8")]
    if fixes.times is not None:
        parts.append(fixes.times.astype("datetime64[s]").view(np.uint64))
    mixed = np.zeros(len(fixes), np.uint64)
    for part in [*parts, mixed.copy()]:
        mixed = (mixed ^ part) * MIXER
        mixed ^= mixed >> np.uint64(32)
    return np.array([f"{key:012x}" for key in (mixed >> np.uint64(16)).tolist()], object)


def among_keys(keys: Collection[str], fixes: Fixes) -> Mask:
    return np.fromiter(map(set(keys).__contains__, fix_keys(fixes)), bool, len(fixes))


def suspect_kinds(fixes: Fixes, crs: Crs) -> NDArray[Any]:
    """For each fix, the kind of finding that it is part of, or None."""
    kinds = np.full(len(fixes), None, object)
    for finding in findings(fixes, np.ones(len(fixes), bool), crs.metres_per_unit):
        kinds[finding.rows] = finding.kind
    return kinds


def main_bounds(fixes: Fixes, crs: Crs) -> Floats:
    """West, south, east and north of the fixes, without the outliers."""
    main = np.ones(len(fixes), bool)
    for finding in findings(fixes, main.copy(), crs.metres_per_unit):
        main[finding.rows] &= finding.kind == "stopped"  # an outlier may be still, as at the factory
    xy = fixes.xy[main]
    return np.concatenate([xy.min(axis=0), xy.max(axis=0)])


def surroundings(fixes: Fixes, rows: Integers) -> Floats:
    """The bounds of some fixes, with the few before and after each on its animal's track."""
    tracks = fixes.tracks(np.isin(fixes.animals[1], fixes.animals[1][rows])).values()
    near = [track[binary_dilation(np.isin(track, rows), iterations=3)] for track in tracks]
    xy = fixes.xy[np.concatenate(near)]
    return np.concatenate([xy.min(axis=0), xy.max(axis=0)])


def steps(fixes: Fixes, crs: Crs) -> tuple[dict[str, NDArray[Any]], NDArray[Any]]:
    """The columns and the line of each step from a fix to its animal's next."""
    tracks = fixes.tracks(fixes.timed).values()
    first, second = (np.concatenate([rows[part] for rows in tracks]) for part in (np.s_[:-1], np.s_[1:]))
    points = (
        in_metres(fixes.xy, crs.metres_per_unit) if crs.is_local else in_metres(crs.lonlat(fixes.xy), None)
    )
    metres, times = np.linalg.norm(points[second] - points[first], axis=1), np.asarray(fixes.times)
    seconds = fixes.seconds[second] - fixes.seconds[first]
    ends = np.stack([fixes.xy[first], fixes.xy[second]], axis=1)
    if crs.is_geographic:  # the short way across 180 degrees
        ends[:, 1, 0] -= 360 * np.round((ends[:, 1, 0] - ends[:, 0, 0]) / 360)
    columns = {
        "id": fixes.ids[first],
        "start": times[first],
        "end": times[second],
        "length_m": metres,
        "speed_kmh": 3.6 * metres / np.where(seconds > 0, seconds, np.nan),
    }
    return columns, np.asarray(shapely.linestrings(ends))
