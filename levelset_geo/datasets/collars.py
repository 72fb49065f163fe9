"""The simulated study as it would come back from the field: collar downloads and a deployment table."""

import os
from pathlib import Path

import numpy as np
import pandas

from ..io.staging import staging
from . import HOURS_BETWEEN_FIXES, example_fixes

WORKSHOP = (18.07, 59.33)  # degrees; the collars are tested here, some 190 km from the animals
DAYS_IN_WORKSHOP = 10


def write_example_files(folder: str | os.PathLike[str], *, overwrite: bool = False) -> list[Path]:
    """Write a file for each collar of the simulated study, and deployments.csv. Return their paths.

    Like real downloads, the files name collars and not animals, and hold failed fixes and a workshop's.
    """
    folder, rng = Path(folder).expanduser(), np.random.default_rng(0)
    deployments = []
    with staging(folder, overwrite=overwrite) as scratch:
        for number, (animal, fixes) in enumerate(example_fixes().to_crs(4326).groupby("id"), 1):
            collar, times = f"GPS{number:03}", pandas.DatetimeIndex(fixes["time"]).tz_localize(None)
            track = pandas.DataFrame(
                {"Longitude": fixes.geometry.x.to_numpy(), "Latitude": fixes.geometry.y.to_numpy()}, times
            )
            _download(collar, track, rng).to_csv(scratch / f"{collar}.csv", sep=";", index=False)
            deployments.append({"collar": collar, "animal": animal, "start": times[0], "end": times[-1]})
        pandas.DataFrame(deployments).to_csv(scratch / "deployments.csv", index=False)
        return sorted(folder / path.name for path in scratch.iterdir())


def _download(collar: str, track: pandas.DataFrame, rng: np.random.Generator) -> pandas.DataFrame:
    """A row for every attempt at a fix, from the day that the collar was switched on."""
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
