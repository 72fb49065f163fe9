"""The sun's height in the sky, by the low-precision formulas of the Astronomical Almanac."""

import numpy as np

from ...core.arrays import Floats, Points

# Degrees. The sun's centre is this low when its upper edge, lifted by refraction, is on the horizon.
SUNRISE = -0.833


def sun_elevation(times: Floats, lonlat: Points) -> Floats:
    """Degrees of the sun's centre above the horizon at datetime64 `times` (UTC), without refraction."""
    days = (times - np.datetime64("2000-01-01T12:00")) / np.timedelta64(1, "D")
    anomaly = np.radians(357.528 + 0.9856003 * days)
    longitude = np.radians(280.460 + 0.9856474 * days + 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly))
    tilt = np.radians(23.439 - 4e-7 * days)
    ascension = np.arctan2(np.cos(tilt) * np.sin(longitude), np.cos(longitude))
    declination = np.arcsin(np.sin(tilt) * np.sin(longitude))
    hour_angle = np.radians(280.46062 + 360.98564737 * days + lonlat[:, 0]) - ascension
    latitude = np.radians(lonlat[:, 1])
    sine = np.sin(latitude) * np.sin(declination) + np.cos(latitude) * np.cos(declination) * np.cos(
        hour_angle
    )
    return np.degrees(np.arcsin(np.clip(sine, -1, 1)))
