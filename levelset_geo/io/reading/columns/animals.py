"""Which column names the animal, and which holds the dilution of precision."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....core.arrays import Floats, Mask, Points
from ....errors import InputError
from .cells import numbers, texts
from .flags import numbers_rows
from .names import ANIMAL_NAMES, TAG_NAMES, VAGUE_NAMES, listed, matching, option, other_ids


def animal_column(frame: pd.DataFrame, among: Mask) -> tuple[str, NDArray[Any]] | None:
    """The column that names the animal, else the tag, and its ids. Only the rows `among` are judged."""
    tags = matching(frame, *TAG_NAMES)
    ranks = [matching(frame, pattern) for pattern in (*ANIMAL_NAMES, *TAG_NAMES)]
    partial = None
    others = other_ids(frame)
    for columns in [*ranks, others]:
        found = {name: ids for name in columns if (ids := texts(frame[name]))[among].any()}
        for name in [name for name in found if matching([name], VAGUE_NAMES) or columns is others]:
            if numbers_rows(found[name][among]):
                del found[name]
                continue
            for tag in tags:  # "40991 moved" may be an animal or a phase, so the tag is its equal
                if tag != name and _extends(found[name][among], (ids := texts(frame[tag]))[among]):
                    found = {tag: ids, **found}
                    break
        if not found:
            continue
        name, ids = next(iter(found.items()))
        if len(found) > 1 and len({pd.factorize(each[among])[0].tobytes() for each in found.values()}) > 1:
            raise InputError(
                f"Several columns could name the animal: {listed(found)}. Choose one with {option('id')}."
            )
        if name not in tags or ids[among].all():
            return name, ids
        partial = partial or (name, ids)  # some tags have no name, but all may have a number
    return partial


def _extends(ids: NDArray[Any], tags: NDArray[Any]) -> bool:
    """Whether most ids are the tag with something added."""
    pairs = set(zip(ids, tags, strict=True))
    return 2 * sum(len(tag) > 2 and tag in name and tag != name for name, tag in pairs) > len(pairs)


def several_animals(frame: pd.DataFrame, xy: Points, times: NDArray[Any]) -> list[str]:
    """A note if the fixes of a table without ids look like those of several animals."""
    rows = np.flatnonzero(~np.isnat(times))
    before = np.flatnonzero(np.diff(times[rows]) < np.timedelta64(0, "s"))
    if 0 < len(before) < len(rows) / 10:  # the clock starts again: does one column change just there?
        for name in frame:
            changes = np.flatnonzero(np.diff(pd.factorize(frame[name])[0][rows]))
            if np.isin(before, changes).all() and len(changes) <= 2 * len(before):
                return [
                    f"The times start again where {name!r} changes. If it is the animal, give {option('id')}."
                ]
    first = pd.DataFrame({"time": times[rows], "x": xy[rows, 0]})[:100_000].drop_duplicates()["time"]
    if first.duplicated().mean() > 0.2 and first.dt.hour.nunique() > 1:
        return [f"Many fixes share a time, as if of several animals. If so, give {option('id')}."]
    return []


def dilution(frame: pd.DataFrame) -> tuple[str, Floats] | None:
    """The column of horizontal dilution of precision, else of any other kind, and its values."""
    kinds = ("hdop|horizontaldilution", "dop", "pdop|positionaldilution")
    for name in matching(frame, *(f"(?:gps)?(?:{kind})" for kind in kinds)):
        if not np.isnan(values := numbers(frame[name])).all():
            return name, values
    return None
