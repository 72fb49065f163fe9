"""What a study needs to know of the fixes' coordinate reference system (CRS)."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.arrays import Floats, Points

# Takes and returns an (n, 2) array, x or longitude first, with NaN or infinity where it fails.
# Any thread may call it.
Transform = Callable[[Points], Points]


@dataclass(frozen=True)
class Crs:
    """A CRS as plain facts and two functions. The caller's own GIS library supplies them."""

    metres_per_unit: float | None  # None where coordinates are angles
    metric_wkt: str | None = None  # a projected CRS with its unit changed to metres, for rasters
    to_lonlat: Transform | None = None  # to WGS 84 degrees; None if it is that, or not on the Earth
    from_lonlat: Transform | None = None
    definition: Any = field(default=None, compare=False)  # that library's own, "EPSG:..." or "local"

    @property
    def is_geographic(self) -> bool:
        return self.metres_per_unit is None

    @property
    def is_local(self) -> bool:
        """Whether coordinates are plain lengths, with no place on the Earth."""
        return not self.is_geographic and self.to_lonlat is None

    def lonlat(self, xy: Points) -> Points:
        return xy if self.to_lonlat is None or not len(xy) else np.asarray(self.to_lonlat(xy))

    def source(self, lonlat: Points) -> Points:
        if self.from_lonlat is None or not len(lonlat):
            return lonlat
        return np.asarray(self.from_lonlat(lonlat))


LONLAT = Crs(None)
LOCAL = Crs(1.0)

APPROXIMATION_TOLERANCE = 1e-4  # of a box's side: a metre in 10 km
_PROBES = np.mgrid[-1:1:5j, -1:1:5j].reshape(2, -1)
_MONOMIALS = np.array([_PROBES[0] ** 0, *_PROBES, *_PROBES**2, _PROBES.prod(axis=0)]).T
_TO_QUADRATIC = np.linalg.pinv(_MONOMIALS)


def approximate_transform(
    transform: Transform, bounds: tuple[float, ...], most_error: float = np.inf
) -> Transform:
    """For points within `bounds`, a quadratic that is many times faster, if it is `APPROXIMATION_TOLERANCE`.

    Nor may it misplace a point by over `most_error`, in the unit of the bounds.
    """

    def exactly(xy: Points) -> Points:
        with np.errstate(all="ignore"):
            return transform(xy)

    return quadratic_through(exactly(probes_over(bounds)), bounds, most_error) or exactly


def probes_over(bounds: tuple[float, ...]) -> Points:
    """Five rows of five points, out to the corners."""
    low, high = np.reshape(bounds, (2, 2))
    return (low + high) / 2 + (high - low) / 2 * _PROBES.T


def quadratic_through(known: Points, bounds: tuple[float, ...], most_error: float) -> Transform | None:
    """The quadratic that takes the `probes_over` some bounds to `known` places, if one comes near enough."""
    if not np.isfinite(known).all():
        return None
    west, south, east, north = bounds
    terms, sides = _TO_QUADRATIC @ known, (east - west, north - south)
    allowed = min(APPROXIMATION_TOLERANCE, most_error / max(sides)) * np.ptp(known, axis=0)
    rows = terms.T.tolist()

    def nearly(xy: Points) -> Points:
        x, y = (
            (xy[:, 0] - (west + east) / 2) / (sides[0] / 2),
            (xy[:, 1] - (south + north) / 2) / (sides[1] / 2),
        )
        return np.array([a + x * (b + d * x + f * y) + y * (c + e * y) for a, b, c, d, e, f in rows]).T

    return nearly if (np.abs(_MONOMIALS @ terms - known) <= allowed).all() else None


SEMI_MAJOR = 6378137.0
FLATTENING = 1 / 298.257223563
RADIUS = 6371007.180918474  # of the sphere with the ellipsoid's area
METRES_PER_DEGREE = 111_000.0  # roughly, for margins and steps


def in_metres(xy: Points, unit: float | None) -> Floats:
    """Points whose distances are metres, from coordinates of `unit` metres, or from degrees (None)."""
    if unit is not None:
        return xy * unit
    lon, lat = np.radians(xy.T)
    ring = RADIUS * np.cos(lat)
    return np.array([ring * np.cos(lon), ring * np.sin(lon), RADIUS * np.sin(lat)]).T


def wrapped(longitude: Floats) -> Floats:
    """Longitudes from -180 to 180. Those already in that range are not touched."""
    return np.where(np.abs(longitude) > 180, longitude - 360 * np.round(longitude / 360), longitude)


_N = FLATTENING / (2 - FLATTENING)  # the third flattening of WGS 84
_UTM_RADIUS = 0.9996 * SEMI_MAJOR / (1 + _N) * (1 + _N**2 / 4 + _N**4 / 64)
_TO_SPHERE = (_N / 2 - 2 * _N**2 / 3 + 37 * _N**3 / 96, _N**2 / 48 + _N**3 / 15, 17 * _N**3 / 480)
_TO_LATITUDE = (2 * _N - 2 * _N**2 / 3 - 2 * _N**3, 7 * _N**2 / 3 - 8 * _N**3 / 5, 56 * _N**3 / 15)


def utm_to_degrees(xy: Points, *, zone: int, south: bool) -> Points:
    """Invert the UTM projection by Krüger's series, which is right to a millimetre within a zone."""
    plane = (xy[:, 1] - (1e7 if south else 0) + 1j * (xy[:, 0] - 5e5)) / _UTM_RADIUS
    plane[np.abs(plane) > 2] = np.nan
    sphere = plane - sum(term * np.sin(2 * j * plane) for j, term in enumerate(_TO_SPHERE, 1))
    conformal = np.arcsin(np.sin(sphere.real) / np.cosh(sphere.imag))
    lat = conformal + sum(term * np.sin(2 * j * conformal) for j, term in enumerate(_TO_LATITUDE, 1))
    lon = 6 * zone - 183 + np.degrees(np.arctan2(np.sinh(sphere.imag), np.cos(sphere.real)))
    return np.column_stack([(lon + 180) % 360 - 180, np.degrees(lat)])
