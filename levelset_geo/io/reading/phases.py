"""A table of phases, as `phases.csv` comes back from a spreadsheet."""

from typing import Any

import pandas as pd

from ...errors import InputError
from ...study.grouping.phases import KINDS, Listed
from ...study.headings import matching
from .columns.times import TimeSettings
from .small_tables import limits, read_small_table
from .table import listed, texts

_COLUMNS = {"id": "id|animal", "start": "start|fromutc", "end": "end|toutc"}


def read_phases(given: Any) -> tuple[Listed, ...]:
    """From a file or a DataFrame with the columns id, start, end, and kind or phase. Times are UTC."""
    wrong = "A table of phases needs the columns id, kind, start and end, as phases.csv has."
    return read_small_table(given, "phases", _needed, wrong, _phases)


def _needed(columns: list[str]) -> list[str]:
    found = [matching(columns, pattern) for pattern in (*_COLUMNS.values(), "kind|phase")]
    return [names[0] for names in found] if all(found) else []


def _phases(frame: pd.DataFrame) -> tuple[Listed, ...]:
    animal, start, end, _ = _needed(list(frame))
    kinds, names = (
        texts(frame[found[0]]) if (found := matching(list(frame), name)) else [""] * len(frame)
        for name in ("kind", "phase")
    )
    phases = []
    rows = zip(texts(frame[animal]), kinds, *limits(frame, start, end, TimeSettings()), names, strict=True)
    for id, kind, first, last, name in (row for row in rows if row[0] or row[1] or row[-1]):
        said = name.rpartition(" ")[2].lower()
        kind = kind.lower() or said
        if not id or kind not in KINDS:
            raise InputError(
                f"Each row needs an id and a kind ({', '.join(KINDS)}); got {listed([id, kind])}."
            )
        if first is not None and last is not None and last < first:
            raise InputError(f"The {name or kind} of {id} ends before it starts.")
        # Where only the kind was edited, the old name would put a journey among the stays.
        first, last = (None if time is None else str(time) for time in (first, last))
        phases.append(Listed(id, kind, first, last, "" if said in KINDS and said != kind else name))
    if not phases:
        raise InputError("The table has no phases.")
    return tuple(phases)
