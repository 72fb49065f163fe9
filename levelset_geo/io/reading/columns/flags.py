"""What a source says of its own rows: ids as text, failed fixes and outliers.

It needs NumPy alone, so that a QGIS without pandas judges a layer by the same rules.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....core.arrays import Integers, Mask
from ....study.account import Reason
from .names import ANIMAL_NAMES, TAG_NAMES, matching, other_ids, plain

_TRUE = r"(true|t|yes|y|1|wahr|vrai|verdadero)\.?"
_FALSE = r"(false|f|no|n|0|falsch|faux|falso)\.?"
_FAILED = r".*(fail|time.?out|timed.out|no.?fix|no.?sat|not.?enough|invalid|no.?gps).*|(no|none|bad)\.?"
_SUCCEEDED = r"valid.*|ok|good|succeeded|success|.*[23]-?d.*|.*fix.*|.*sats?"
_STATUS = "(?:gps)?(?:fix(?:status|attempt|type|result|quality|mode)?|nav|navigation)|gpsstatus|2d3d"
_ARGOS_CLASS = "(?:argos)?(?:lc|(?:loc|location)?(?:class|quality))"
_SENSOR = "sensortype"
_OUTLIER, _VALID = "(?:[a-z]+marked|is)?outlier", "manuallymarkedvalid"


def text(value: Any) -> str:
    """A cell as text: 21.0 is "21", and NA is ""."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    written = re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFC", str(value)).strip())
    return "" if written in ("NA", "N/A", "n/a", "NaN", "NULL") else written


def cell_fits(cell: Any, pattern: str) -> bool:
    """Whether a cell fits the pattern, in any case."""
    return bool(re.fullmatch(pattern, plain(text(cell)[:100]), re.IGNORECASE))


def _fits(cells: Any, pattern: str) -> Mask:
    verdicts = {cell: cell_fits(cell, pattern) for cell in set(cells)}
    return np.fromiter(map(verdicts.__getitem__, cells), bool, len(cells))


def id_columns(names: Iterable[str]) -> list[str]:
    """Every column whose name could be that of an animal or a tag."""
    names = list(names)
    return list(dict.fromkeys(matching(names, *ANIMAL_NAMES, *TAG_NAMES) + other_ids(names)))


def numbers_rows(ids: NDArray[Any]) -> bool:
    """Whether a column of text tells rows apart, not animals: most values differ, or they count up."""
    counts = np.array([float(cell) if cell.isdecimal() else np.nan for cell in ids[:1000]])
    counting = len(counts) > 1 and bool(np.mean(np.diff(counts) == 1) > 0.9)
    if len(ids) < 5:
        return counting
    return len(set(ids.tolist())) > 0.75 * len(ids) or (counting and len(set(ids[:1000])) > 50)


def mark_columns(names: Iterable[str]) -> list[str]:
    """The columns that `marks` looks at."""
    return matching(names, "visible", _OUTLIER, _VALID, "status", _STATUS, _ARGOS_CLASS, _SENSOR)


def marks(columns: Any, count: int, *, gps: bool, fits: Callable[[Any, str], Mask] = _fits) -> Integers:
    """Each row's `Reason` as the source gives it. Argos classes do not judge `gps` positions.

    `columns` maps names to `count` cells of text each, or to whatever `fits` can compare with a pattern.
    """
    marked = np.zeros(count, np.uint8)

    def any_fit(names: str, values: str) -> Mask:
        found = [fits(columns[name], values) for name in matching(columns, names)]
        return np.logical_or.reduce([np.zeros(count, bool), *found])

    flagged = any_fit("visible", _FALSE)
    if (unjudged := ~flagged & ~any_fit("visible", _TRUE)).any():
        flagged |= unjudged & any_fit(_OUTLIER, _TRUE) & ~any_fit(_VALID, _TRUE)
    marked[flagged] = Reason.FLAGGED
    # A bare status that never speaks of fixes is that of something else, such as a nest.
    status = f"status|{_STATUS}" if any_fit("status", _SUCCEEDED).any() else _STATUS
    marked[any_fit(status, _FAILED)] = Reason.FAILED_FIX
    for name in matching(columns, status):
        if fits(columns[name], "valid").any():  # a source that calls some fixes valid disowns the rest
            marked[fits(columns[name], "(?!valid).+")] = Reason.FAILED_FIX
    if not gps and (rejected := any_fit(_ARGOS_CLASS, r"z\.?|-9")).any():
        marked[rejected & ~any_fit(_SENSOR, "gps")] = Reason.FAILED_FIX
    return marked
