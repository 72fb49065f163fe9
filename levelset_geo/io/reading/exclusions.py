"""The table of exclusions, with the columns id, start, end and reason. docs/repeating.md describes it.

Users write it in a spreadsheet, so it has no cell for a version. Its headings identify it: these four are
version 1, and a later form may add columns, but must not change what these mean.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...study.headings import matching
from ...study.screening.exclusions import Exclusion
from ..csv_text import unescape_formula, write_csv
from .columns.animals import ANIMAL_NAMES, TAG_NAMES
from .columns.times import TimeSettings
from .small_tables import END, START, limits, read_small_table
from .table import listed, texts

COLUMNS = ("id", "start", "end", "reason")
_MOMENT = "(?:fix)?(?:date|time|datetime|timestamp)(?:utc|gmt)?"
_REASON = "reasons?|why|comments?|notes?|remarks?"


def read_exclusions(
    given: Any, clock: TimeSettings | None = None, encoding: str | None = None
) -> tuple[Exclusion, ...]:
    """From a file, a DataFrame or exclusions. A time without a zone is in that of the `clock`, or UTC."""
    if isinstance(given, list | tuple) and all(isinstance(each, Exclusion) for each in given):
        return tuple(given)
    wrong = "A table of exclusions needs the columns id, start, end and reason, or id, time and reason."
    is_workbook = not isinstance(given, pd.DataFrame) and str(given).lower().endswith(".xlsx")

    def read(frame: pd.DataFrame) -> tuple[Exclusion, ...]:
        return _exclusions(frame, clock or TimeSettings(), is_workbook)

    return read_small_table(given, "exclusions", _needed, wrong, read, encoding, in_words=True)


def write_exclusions(exclusions: Iterable[Exclusion], path: Path) -> None:
    """Write them as CSV, with times that state their zone."""

    def stated(time: np.datetime64 | None) -> str:
        return "" if time is None else f"{pd.Timestamp(time).isoformat()}Z"

    rows = ((id, stated(start), stated(end), reason) for id, start, end, reason in exclusions)
    write_csv([dict(zip(COLUMNS, row, strict=True)) for row in rows], path, COLUMNS)


def _needed(columns: list[str]) -> list[str]:
    animals = matching(columns, "id", *ANIMAL_NAMES, *TAG_NAMES)
    return animals[:1] if matching(columns, START, END, _MOMENT) else []


def _exclusions(frame: pd.DataFrame, clock: TimeSettings, is_workbook: bool) -> tuple[Exclusion, ...]:
    if frame.empty:
        return ()
    start, end, moment = (matching(frame, pattern) for pattern in (START, END, _MOMENT))
    if max(len(start), len(end), len(moment)) > 1:
        raise InputError(
            f"Write each date and its clock time in one column; got {listed(start + end + moment)}."
        )
    blank = np.full(len(frame), "", object)
    ids, starts, ends, moments, reasons = (
        texts(frame[names[0]]) if names else blank
        for names in (_needed(list(frame)), start, end, moment, matching(frame, _REASON))
    )
    sides = {  # under their own headings, which may state the zone
        (start or moment or ["start"])[0]: np.where(moments == "", starts, moments),
        (end or ["end"])[0]: np.where(moments == "", ends, moments),
    }
    starting, ending = sides
    times = limits(pd.DataFrame(sides), starting, ending, clock, midnight_is_bare=is_workbook and not moment)
    exclusions = []
    for id, first, last, reason in zip(ids, *times, reasons, strict=True):
        exclusion = Exclusion(unescape_formula(id), first, last, unescape_formula(reason))
        is_unlimited = first is None and last is None
        if not id and not is_unlimited:
            raise InputError(f"The exclusion {exclusion.when} names no animal.")
        if id and is_unlimited and not (start and end):
            raise InputError(f"An exclusion of {id} has no time.")
        if first is not None and last is not None and last < first:
            raise InputError(f"The exclusion of {id} {exclusion.when} ends before it starts.")
        exclusions += [exclusion] * bool(id)
    return tuple(exclusions)
