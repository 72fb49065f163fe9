"""Which column names the animal, and what the source says of each fix's quality."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, Mask
from ..errors import InputError
from ..study.account import Reason
from .cells import fits, numbers, texts
from .names import ANIMAL_NAMES, TAG_NAMES, VAGUE_NAMES, listed, matching, option, other_ids

_TRUE, _FALSE = r"(true|t|yes|y|1|1\.0|wahr|vrai|verdadero)\.?", r"(false|f|no|n|0|0\.0|falsch|faux|falso)\.?"
_STATUS = "(?:gps)?(?:fix(?:status|attempt|type|result|quality|mode)?|nav|navigation)|gpsstatus|2d3d"
_FAILED = r".*(fail|time.?out|timed.out|no.?fix|no.?sat|not.?enough|invalid|no.?gps).*|(no|none|bad)\.?"
_SUCCEEDED = r"valid.*|ok|good|succeeded|success|.*[23]-?d.*|.*fix.*|.*sats?"
_ARGOS_CLASS = "(?:argos)?(?:lc|(?:loc|location)?(?:class|quality))"


def id_columns(frame: Any) -> list[str]:
    """Every column whose name could be that of an animal or a tag."""
    return list(dict.fromkeys(matching(frame, *ANIMAL_NAMES, *TAG_NAMES) + other_ids(frame)))


def animal_column(frame: pd.DataFrame, among: Mask) -> tuple[str, NDArray[Any]] | None:
    """The column that names the animal, else the tag, and its ids. Only the rows `among` are judged."""
    tags = matching(frame, *TAG_NAMES)
    ranks = [matching(frame, pattern) for pattern in (*ANIMAL_NAMES, *TAG_NAMES)]
    partial = None
    for columns in [*ranks, other_ids(frame)]:
        found = {name: ids for name in columns if (ids := texts(frame[name]))[among].any()}
        for name in [name for name in found if matching([name], VAGUE_NAMES) or other_ids([name])]:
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
        if len({pd.factorize(each[among])[0].tobytes() for each in found.values()}) > 1:
            raise InputError(
                f"Several columns could name the animal: {listed(found)}. Choose one with {option('id')}."
            )
        if name not in tags or ids[among].all():
            return name, ids
        partial = partial or (name, ids)  # some tags have no name, but all may have a number
    return partial


def numbers_rows(ids: NDArray[Any]) -> bool:
    """Whether a column tells rows apart, not animals: most values differ, or they count up."""
    if len(ids) > 1 and len(pd.unique(ids)) > max(0.75 * len(ids), 1):
        return True
    counts = pd.to_numeric(pd.Series(ids[:1000]), errors="coerce")
    return bool((counts.diff() == 1).mean() > 0.9 and counts.nunique() > 50)


def _extends(ids: NDArray[Any], tags: NDArray[Any]) -> bool:
    """Whether most ids are the tag with something added."""
    pairs = set(zip(ids, tags, strict=True))
    return 2 * sum(len(tag) > 2 and tag in name and tag != name for name, tag in pairs) > len(pairs)


def marks(frame: pd.DataFrame, *, gps: bool) -> Integers:
    """Each row's `Reason` as the source gives it. Argos classes do not judge `gps` positions."""
    marked = np.zeros(len(frame), np.uint8)

    def any_fit(names: str, values: str) -> Mask:
        found = [fits(frame[name], values) for name in matching(frame, names)]
        return np.logical_or.reduce([np.zeros(len(frame), bool), *found])

    flagged = any_fit("visible", _FALSE)
    if (unjudged := ~flagged & ~any_fit("visible", _TRUE)).any():
        outlier = any_fit("(?:[a-z]+marked|is)?outlier", _TRUE) & ~any_fit("manuallymarkedvalid", _TRUE)
        flagged |= unjudged & outlier
    marked[flagged] = Reason.FLAGGED
    marked[any_fit(_STATUS, _FAILED)] = Reason.FAILED_FIX
    if any_fit("status", _SUCCEEDED).any():  # else it is the status of something else, such as a nest
        marked[any_fit("status", _FAILED)] = Reason.FAILED_FIX
    if any_fit(f"status|{_STATUS}", "valid").any():  # a source that says "valid" disowns the rest
        marked[any_fit(f"status|{_STATUS}", ".+") & ~any_fit(f"status|{_STATUS}", "valid.*")] = (
            Reason.FAILED_FIX
        )
    if not gps:
        marked[any_fit(_ARGOS_CLASS, r"z\.?|-9")] = Reason.FAILED_FIX
    return marked


def dilution(frame: pd.DataFrame) -> tuple[str, Floats] | None:
    """The column of horizontal dilution of precision, else of any other kind, and its values."""
    kinds = ("hdop|horizontaldilution", "dop", "pdop|positionaldilution")
    for name in matching(frame, *(f"(?:gps)?(?:{kind})" for kind in kinds)):
        if not np.isnan(values := numbers(frame[name])).all():
            return name, values
    return None
