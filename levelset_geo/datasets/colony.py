"""Eight seabirds that nest on an island's cliff, and feed on two banks and along the mainland's shore."""

import numpy as np
import shapely
from shapely import MultiPolygon

from ..core.arrays import Points
from ..core.surfaces.polygons import holds
from ..study.fixes import Fixes
from .random_walk import ornstein_uhlenbeck

EPSG = 32629  # UTM zone 29 north
COLONY = np.array([420_000.0, 6_250_000.0])
START = np.datetime64("2024-06-10T00:00", "us")
BIRDS, TRIPS, MINUTES_BETWEEN_FIXES = 8, 7, 10
FLIGHT = 4000.0  # metres between fixes
GPS_ERROR = 10.0

# Metres from the colony: the middle of each feeding site, and its spread.
FEEDING_SITES = np.array([(-30_000, 14_000, 3500), (-16_000, -24_000, 3000), (11_500, 27_000, 2500)])


def land() -> MultiPolygon:
    """The island, with the colony at its western tip, and the mainland."""
    angles, north = np.linspace(0, 2 * np.pi, 200, endpoint=False), np.linspace(-90_000, 90_000, 900)
    radii = 2000 + 350 * np.sin(3 * angles) + 200 * np.sin(7 * angles)
    island = np.column_stack([1900 + radii * np.cos(angles), radii * np.sin(angles) * 0.8])
    shore = 17_000 - 3000 * np.sin(north / 16_000) + 900 * np.sin(north / 2100) + 300 * np.sin(north / 700)
    mainland = np.vstack([np.column_stack([shore, north]), [(70_000, 90_000), (70_000, -90_000)]])
    return MultiPolygon([shapely.Polygon(each + COLONY) for each in (island, mainland)])


def simulate(seed: int = 0) -> tuple[Fixes, dict[str, list[Points]]]:
    """The fixes, and the true path of each trip, from the nest and back."""
    rng, ashore = np.random.default_rng(seed), land()
    tracks, trips = [], {}
    for number in range(BIRDS):
        nest, habit = COLONY + rng.normal(0, 25, 2), rng.dirichlet([2, 1.5, 1])
        own = [_trip(rng, nest, FEEDING_SITES[rng.choice(3, p=habit)], ashore) for _ in range(TRIPS)]
        spells = [np.tile(nest, (int(rng.integers(30, 90)), 1)) for _ in range(TRIPS + 1)]
        path = np.vstack([spells[0], *(part for pair in zip(own, spells[1:], strict=True) for part in pair)])
        tracks.append(path + rng.normal(0, GPS_ERROR, path.shape))
        trips[f"B{number + 1}"] = own
    minutes = np.concatenate([MINUTES_BETWEEN_FIXES * np.arange(len(track)) for track in tracks])
    ids = np.repeat(list(trips), list(map(len, tracks)))
    return Fixes(np.vstack(tracks).round(1), ids, times=START + minutes.astype("timedelta64[m]")), trips


def _trip(rng: np.random.Generator, nest: Points, site: Points, ashore: MultiPolygon) -> Points:
    feeding = COLONY + site[:2] + site[2] * ornstein_uhlenbeck(rng, int(rng.integers(40, 80)), 25)
    while (on_land := holds(ashore, feeding)).any():
        feeding[on_land, 0] -= rng.uniform(200, 900, on_land.sum())
    flights = []
    for end in feeding[[0, -1]]:
        count = int(np.hypot(*(end - nest)) / FLIGHT)
        share = np.linspace(0, 1, count, endpoint=False)[:, None]
        sway = np.sin(np.pi * share) * ([-2500, 0] + 1200 * ornstein_uhlenbeck(rng, count, 3))
        flights.append(nest + share * (end - nest) + sway)
    return np.vstack([flights[0], feeding, flights[1][::-1]])
