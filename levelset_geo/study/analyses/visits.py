"""How often, and for how long, an animal came to each of LoCoH's hulls."""

from operator import methodcaller
from typing import cast

import numpy as np
import shapely

from ...core.estimators.locoh import LocohEstimate
from ...core.estimators.long_run import observed
from ...core.work import distributed
from ...errors import InputError
from ..ranges import Study
from . import Row


def visits(study: Study, visit_gap: float) -> list[Row]:
    """A row for the fix at the root of each hull. The gap is in hours, and times are ISO text in UTC."""
    if untimed := [range_.group for range_ in study.ranges if not range_.fixes.timed.all()]:
        raise InputError(f"Visits need the time of every fix, and {untimed[0]} has fixes without one.")
    estimates = [cast(LocohEstimate, observed(range_.estimate)) for range_ in study.ranges]
    counts = distributed(methodcaller("visits", 3600 * visit_gap), estimates, share=0.8)
    rows = []
    for range_, counted in zip(study.ranges, counts, strict=True):
        sample = range_.estimate.sample
        columns = {
            "time": np.datetime_as_string(np.round(sample.seconds).astype("datetime64[s]"), timezone="UTC"),
            "visits": counted.visits,
            "mean_fixes": counted.fixes_per_visit,
            "geometry": shapely.points(range_.plane.to_source(counted.xy)),
        }
        values = zip(*(column[sample.in_time_order].tolist() for column in columns.values()), strict=True)
        rows += [range_.group.columns | dict(zip(columns, row, strict=True)) for row in values]
    return rows
