"""Lambert's azimuthal equal-area projection on the WGS 84 ellipsoid."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Floats, Points
from .crs import FLATTENING, RADIUS, SEMI_MAJOR, wrapped

_POWERS = (FLATTENING / (2 - FLATTENING)) ** np.arange(1, 5)
_TO_AUTHALIC = _POWERS @ np.transpose(
    [
        [-4 / 3, -4 / 45, 88 / 315, 538 / 4725],
        [0, 34 / 45, 8 / 105, -2482 / 14175],
        [0, 0, -1532 / 2835, -898 / 14175],
        [0, 0, 0, 6007 / 14175],
    ]
)
_FROM_AUTHALIC = _POWERS @ np.transpose(
    [
        [4 / 3, 4 / 45, -16 / 35, -2582 / 14175],
        [0, 46 / 45, 152 / 945, -11966 / 14175],
        [0, 0, 3044 / 2835, 3802 / 14175],
        [0, 0, 0, 6059 / 4725],
    ]
)


def _shifted(latitude: Floats, series: Floats) -> Floats:
    """Add the series in sin(2 n latitude), by Clenshaw's recurrence, which needs one sine and one cosine."""
    factor, last, before = 2 * np.cos(2 * latitude), 0.0, 0.0
    for term in series[::-1]:
        last, before = term + factor * last - before, last
    return latitude + last * np.sin(2 * latitude)


def authalic(lat: Floats) -> Floats:
    """From latitudes in degrees to those, in radians, that keep areas on the sphere of `RADIUS`."""
    return _shifted(np.radians(lat), _TO_AUTHALIC)


@dataclass(frozen=True)
class EqualArea:
    """The projection centred on one place, in degrees."""

    lon: float
    lat: float

    @classmethod
    def around(cls, lonlat: Points) -> "EqualArea":
        """Centred on the median direction from the Earth's centre, which far fixes do not move."""
        lon, lat = np.radians(lonlat).T
        x, y, z = np.median([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=1)
        east, north = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).round(2).tolist()
        return cls(0.0, float(np.sign(north)) * 90) if abs(north) > 89.5 else cls(east + 0.0, north + 0.0)

    @property
    def wkt(self) -> str:
        return (
            f'PROJCS["Equal area at {self.lon:g}, {self.lat:g}",GEOGCS["WGS 84",DATUM["WGS_1984",'
            'SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],'
            'UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]],'
            f'PROJECTION["Lambert_Azimuthal_Equal_Area"],PARAMETER["latitude_of_center",{self.lat!r}],'
            f'PARAMETER["longitude_of_center",{self.lon!r}],PARAMETER["false_easting",0],'
            'PARAMETER["false_northing",0],UNIT["metre",1]]'
        )

    @cached_property
    def _centre(self) -> tuple[float, float, Floats]:
        """The sine and cosine of the centre's authalic latitude, and the metres per radian of x and y."""
        lat = np.radians(self.lat)
        authalic = _shifted(lat, _TO_AUTHALIC)
        parallel = SEMI_MAJOR * np.cos(lat) / np.sqrt(1 - FLATTENING * (2 - FLATTENING) * np.sin(lat) ** 2)
        stretch = 1.0 if abs(self.lat) == 90 else parallel / (RADIUS * np.cos(authalic))
        return float(np.sin(authalic)), float(np.cos(authalic)), RADIUS * np.array([stretch, 1 / stretch])

    @property
    def poles(self) -> Points:
        """The places of the north and the south pole."""
        sin0, _, scale = self._centre
        return np.array([[0, np.sqrt(2 - 2 * sin0)], [0, -np.sqrt(2 + 2 * sin0)]]) * scale

    def forward(self, lonlat: Points) -> Points:
        """Degrees to metres."""
        sin0, cos0, scale = self._centre
        lon = np.radians(wrapped(lonlat[:, 0]) - self.lon)
        lat = authalic(lonlat[:, 1])
        sin, cos = np.sin(lat), np.cos(lat)
        along = cos * np.cos(lon)
        east, north, up = cos * np.sin(lon), cos0 * sin - sin0 * along, sin0 * sin + cos0 * along
        factor = np.sqrt(2 / np.maximum(1 + up, 1e-15))
        return np.column_stack([east * factor, north * factor]) * scale

    def inverse(self, xy: Points) -> Points:
        """Metres to degrees."""
        sin0, cos0, scale = self._centre
        x, y = (xy / scale).T
        squared = np.minimum(x * x + y * y, 4 - 1e-12)  # the whole Earth is a disc of radius 2
        factor = np.sqrt(1 - squared / 4)
        east, north, up = x * factor, y * factor, 1 - squared / 2
        along = cos0 * up - sin0 * north
        lat = _shifted(np.arctan2(sin0 * up + cos0 * north, np.hypot(east, along)), _FROM_AUTHALIC)
        return np.column_stack([wrapped(self.lon + np.degrees(np.arctan2(east, along))), np.degrees(lat)])
