"""Simulated residents, and the files that their collars would give.

Four animals are tracked for a year. Each wanders around a centre that moves with the seasons. None
enters the lake or crosses the fence, and one raises young in a den each spring.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely
from shapely import LineString, Point, Polygon

from ..core.arrays import Floats, Points
from ..study.fixes import Fixes

if TYPE_CHECKING:
    import pandas
    from geopandas import GeoDataFrame

EPSG = 32633  # UTM zone 33 north
ORIGIN = np.array([500_000.0, 6_650_000.0])
START = np.datetime64("2024-01-01T00:00", "us")
HOURS_BETWEEN_FIXES = 4
DAYS = 366
AUTOCORRELATION_HOURS = 20.0
GPS_ERROR = 8.0  # metres
WORKSHOP = (18.07, 59.33)  # degrees; the collars are tested here, some 190 km from the animals
DAYS_IN_WORKSHOP = 10

# Metres from the origin.
FENCE_X = 3200.0
DEN = np.array([-3300.0, -2300.0])
DEN_DAYS = (105, 165)
ANIMALS = {  # the centre, its shift in summer, and the spread in x and y
    "Alva": ((-100, 100), (0, 350), (1150, 950)),
    "Birk": ((2650, 900), (-100, 900), (850, 1000)),
    "Cora": ((-2700, -1800), (-300, -300), (750, 650)),
    "Dag": ((700, -2700), (650, 200), (750, 500)),
}


@dataclass(frozen=True)
class SimulatedStudy:
    """Fixes and their landscape, in metres of the CRS `epsg`."""

    fixes: Fixes
    lake: Polygon
    fence: LineString
    den: Point
    land: Polygon  # where the animals can be: a support polygon
    epsg: int = EPSG


def simulate(seed: int = 0) -> SimulatedStudy:
    """Simulate the study. The same seed gives the same fixes."""
    rng = np.random.default_rng(seed)
    hours = np.arange(0, DAYS * 24, HOURS_BETWEEN_FIXES)
    days = hours / 24
    tracks = _simulate_tracks(days, rng)

    at_den = (days > DEN_DAYS[0]) & (days < DEN_DAYS[1]) & (rng.random(len(days)) < 0.8)
    tracks[list(ANIMALS).index("Cora"), at_den] = DEN + rng.normal(0, GPS_ERROR, (at_den.sum(), 2))

    recorded = rng.random(tracks.shape[:2]) < 0.95  # a collar misses some fixes
    animal, step = np.nonzero(recorded)
    fixes = Fixes(
        (tracks[recorded] + ORIGIN).round(1),
        np.array(list(ANIMALS))[animal],
        times=START + hours[step].astype("timedelta64[h]"),
    )
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    shore = _shore(angles)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    lake = Polygon(shore + ORIGIN)
    fence = LineString(np.array([[FENCE_X, -9000], [FENCE_X, 9000]]) + ORIGIN)
    land = shapely.box(*(ORIGIN - 9000), *fence.coords[1]) - lake
    return SimulatedStudy(fixes, lake, fence, Point(DEN + ORIGIN), land)


def _shore(angle: Floats) -> Floats:
    """The distance from the origin to the lake's shore."""
    return 720 + 170 * np.cos(2 * angle - 0.8) + 80 * np.sin(3 * angle)


def _on_land(xy: Points) -> Floats:
    x, y = xy.T
    return (np.hypot(x, y) > _shore(np.arctan2(y, x)) + 2) & (x < FENCE_X - 1)


def _simulate_tracks(days: Floats, rng: np.random.Generator) -> Floats:
    """An Ornstein-Uhlenbeck walk for each animal. A step into the lake or over the fence is redrawn."""
    centre, shift, spread = np.array(list(ANIMALS.values()), dtype=float).transpose(1, 0, 2)
    autocorrelation = np.exp(-HOURS_BETWEEN_FIXES / AUTOCORRELATION_HOURS)
    step_sd = spread * np.sqrt(1 - autocorrelation**2)
    tracks = np.empty((len(ANIMALS), len(days), 2))
    here, animals = centre - np.array([0, 1000]), np.arange(len(ANIMALS))
    for step, summer in enumerate(-np.cos(2 * np.pi * (days - 15) / DAYS)):
        home = centre + summer * shift
        tries = home + autocorrelation * (here - home) + step_sd * rng.normal(size=(12, *here.shape))
        tries[-1] = here
        here = tries[_on_land(tries.reshape(-1, 2)).reshape(12, -1).argmax(axis=0), animals]
        tracks[:, step] = here
    return tracks


def write_collar_files(lonlat: "GeoDataFrame", folder: Path) -> None:
    """Write a file for each collar, and deployments.csv.

    Like real downloads, the files name collars and not animals, and hold failed fixes and a workshop's.
    """
    import pandas

    rng, deployments = np.random.default_rng(0), []
    for number, (animal, fixes) in enumerate(lonlat.groupby("id"), 1):
        collar, times = f"GPS{number:03}", pandas.DatetimeIndex(fixes["time"]).tz_localize(None)
        track = pandas.DataFrame(
            {"Longitude": fixes.geometry.x.to_numpy(), "Latitude": fixes.geometry.y.to_numpy()}, times
        )
        _download(collar, track, rng).to_csv(folder / f"{collar}.csv", sep=";", index=False)
        deployments.append({"collar": collar, "animal": animal, "start": times[0], "end": times[-1]})
    pandas.DataFrame(deployments).to_csv(folder / "deployments.csv", index=False)


def _download(collar: str, track: "pandas.DataFrame", rng: np.random.Generator) -> "pandas.DataFrame":
    """A row for every attempt at a fix, from the day that the collar was switched on."""
    import pandas

    first, last = track.index[[0, -1]]
    times = pandas.date_range(
        first - pandas.Timedelta(days=DAYS_IN_WORKSHOP), last, freq=f"{HOURS_BETWEEN_FIXES}h"
    )
    rows, early = track.reindex(times), times < first
    rows.loc[early] = rng.normal(WORKSHOP, 1e-4, (early.sum(), 2))
    dop = np.where(rows["Latitude"].isna(), np.nan, 1 + rng.lognormal(0.3, 0.9, len(rows)))
    return pandas.DataFrame(
        {
            "CollarID": collar,
            "UTC_Date": times.strftime("%d/%m/%Y"),
            "UTC_Time": times.strftime("%H:%M:%S"),
            "Latitude": rows["Latitude"].round(6),
            "Longitude": rows["Longitude"].round(6),
            "DOP": dop.round(1),
        }
    )
