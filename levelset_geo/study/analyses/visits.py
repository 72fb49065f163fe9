"""How often, and for how long, an animal came to each of LoCoH's hulls."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from ...core.locoh.estimate import LocohEstimate
from ...core.reliability.predictive import observed
from ...core.work import spread
from ...errors import InputError
from ..ranges import Range
from ..settings import VISIT_GAP

COLUMNS = {"id": str, "period": str, "time": str, "visits": int, "mean_fixes": float}


def visit_rows(ranges: Sequence[Range], gap_hours: float) -> list[dict[str, Any]]:
    """`COLUMNS` and a point `geometry`, for the fix at the root of each hull. Times are ISO text in UTC."""
    seconds = 3600 * VISIT_GAP.checked(gap_hours)
    estimates = [each for home in ranges if isinstance(each := observed(home.estimate), LocohEstimate)]
    if not estimates:
        raise InputError("Visits are counted in the hulls of the method locoh; choose that method.")
    if untimed := [home.group for home in ranges if home.estimate.sample.times is None]:
        raise InputError(f"Visits need the time of every fix, and {untimed[0]} has fixes without one.")
    rows = []
    for home, counted in zip(ranges, spread(lambda each: each.visits(seconds), estimates), strict=True):
        times = np.round(np.asarray(home.estimate.sample.times)).astype("datetime64[s]")
        order = np.argsort(times, kind="stable")
        columns = (
            np.datetime_as_string(times, timezone="UTC"),
            counted.visits,
            counted.fixes_per_visit,
            shapely.points(home.frame.to_source(counted.xy)),
        )
        rows += [
            {**home.group.columns, "time": time, "visits": int(visits), "mean_fixes": mean, "geometry": point}
            for time, visits, mean, point in zip(*(column[order].tolist() for column in columns), strict=True)
        ]
    return rows
