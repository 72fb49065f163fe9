"""Where an animal has fixes of several sensors, a poorer one's go only for the time that a better covers."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....core.arrays import Floats, Integers, Mask
from ....errors import InputError, Named, Note
from ....study.fixes import Fixes
from ....study.headings import key
from ....study.screening.account import Reason, leave_out
from ..columns.quality import SENSORS, sensor_named
from ..table import listed

HOUR, DAY = 3600, 86400


def keep_sensors(fixes: Fixes, sensors: NDArray[Any], reasons: Integers, wish: str | None) -> list[Note]:
    """Leave out the fixes of other sensors than those wished for, or else those that a better one covers."""
    codes, kinds = pd.factorize(sensors)
    ranks = pd.Index(list(SENSORS)).get_indexer(kinds)[codes]
    known = (ranks >= 0) & (reasons == Reason.USED)
    names = [list(SENSORS)[rank] for rank in np.flatnonzero(np.bincount(ranks[known]))]
    if wish is not None and key(wish) != "all":
        wished = list(map(sensor_named, wish.split(",")))
        if not all(wished) or not set(wished) & set(names):
            there = f"choose among {listed([*names, 'all'])}" if names else "no column names a sensor"
            raise InputError("No fix has the ", Named("sensor"), f" {wish!r}: {there}.")
        leave_out(reasons, (ranks >= 0) & ~np.isin(sensors, wished), Reason.OTHER_SENSOR)
    if wish is not None or len(names) < 2:
        return []
    cases = {}
    for animal, rows in fixes.tracks(known).items():
        timed, counts = rows[fixes.timed[rows]], []
        for rank in np.unique(ranks[rows]):
            poorer, better = timed[ranks[timed] == rank], timed[ranks[timed] < rank]
            covered = poorer[_covered(fixes.seconds[poorer], fixes.seconds[better])]
            reasons[covered] = Reason.OTHER_SENSOR
            total = np.sum(ranks[rows] == rank)
            counts.append(f"{total - len(covered):,} of {total:,} {list(SENSORS)[rank]}")
        cases[animal] = f"{animal}: {', '.join(counts)}"
    doubt = (
        f"The fixes are of several sensors ({', '.join(names)}). A poorer one is used only for the time "
        f"that no better one covers ({'; '.join(cases.values())}). To choose, give "
    )
    return [
        Note.of("sensors", doubt, Named("sensor"), " as one of those, or as 'all'.", animals=tuple(cases))
    ]


def _covered(seconds: Floats, better: Floats) -> Mask:
    """Which times lie in an ordinary gap between two better fixes, or within their usual interval of one.

    An ordinary gap is up to three usual intervals, but at least a day and at most a week.
    """
    usual = np.median(np.diff(np.unique(better))) if len(np.unique(better)) > 1 else 0
    longest, reach = np.clip(3 * usual, DAY, 7 * DAY), np.clip(usual, HOUR, DAY / 2)
    edges, place = np.r_[-np.inf, better, np.inf], np.searchsorted(better, seconds)
    before, after = seconds - edges[place], edges[place + 1] - seconds
    return (before + after <= longest) | (np.minimum(before, after) <= reach)
