"""UTM to longitude and latitude in NumPy, since QGIS cannot use pyproj."""

import numpy as np

from ....core.arrays import Points

_N = 1 / (2 * 298.257223563 - 1)  # the third flattening of WGS 84
_RADIUS = 0.9996 * 6_378_137 / (1 + _N) * (1 + _N**2 / 4 + _N**4 / 64)
_TO_SPHERE = (_N / 2 - 2 * _N**2 / 3 + 37 * _N**3 / 96, _N**2 / 48 + _N**3 / 15, 17 * _N**3 / 480)
_TO_LATITUDE = (2 * _N - 2 * _N**2 / 3 - 2 * _N**3, 7 * _N**2 / 3 - 8 * _N**3 / 5, 56 * _N**3 / 15)


def utm_to_degrees(xy: Points, *, zone: int, south: bool) -> Points:
    """Invert the projection by Krüger's series, which is right to a millimetre within a zone."""
    plane = (xy[:, 1] - (1e7 if south else 0) + 1j * (xy[:, 0] - 5e5)) / _RADIUS
    plane[np.abs(plane) > 2] = np.nan
    sphere = plane - sum(term * np.sin(2 * j * plane) for j, term in enumerate(_TO_SPHERE, 1))
    conformal = np.arcsin(np.sin(sphere.real) / np.cosh(sphere.imag))
    lat = conformal + sum(term * np.sin(2 * j * conformal) for j, term in enumerate(_TO_LATITUDE, 1))
    lon = 6 * zone - 183 + np.degrees(np.arctan2(np.sinh(sphere.imag), np.cos(sphere.real)))
    return np.column_stack([(lon + 180) % 360 - 180, np.degrees(lat)])
