"""Splitting a study into groups, and naming them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Integers
from ..fixes import Fixes
from .periods import Periods, natural_order
from .phases import Phase

LONGEST_FILE_NAME = 100  # bytes, before any number and suffix
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Group:
    """One animal, or one animal in one period."""

    id: str
    period: str | None = None
    phase: Phase | None = field(default=None, compare=False, repr=False)

    def __str__(self) -> str:
        return self.id if self.period is None else f"{self.id} {self.period}"

    @classmethod
    def of_row(cls, row: Mapping[str, Any]) -> "Group":
        """The group that a row of results is about."""
        return cls(row["id"], row.get("period"))

    @property
    def columns(self) -> dict[str, str]:
        """The start of a result row."""
        return {"id": self.id} if self.period is None else {"id": self.id, "period": self.period}


def split(fixes: Fixes, periods: Periods | None = None) -> dict[Group, Integers]:
    """The rows of each group, animals in natural order (2 before 10). A fix with no period is in none."""
    ids, animal = fixes.animals
    names, period = ([None], 0) if periods is None else (periods.names, periods.codes)
    table = pd.DataFrame({"animal": animal, "period": period})
    found: dict[Any, Integers] = table.groupby(["animal", "period"]).indices
    keys = sorted(found, key=lambda key: (natural_order(ids[key[0]]), key[1]))
    return {Group(ids[each], names[code]): found[each, code] for each, code in keys if code >= 0}


def split_phases(phases: Mapping[Phase, Integers], periods: Periods | None = None) -> dict[Group, Integers]:
    """The rows of each phase, or of its part in each period. Phases may share rows."""
    groups = {}
    for phase, rows in sorted(phases.items(), key=lambda entry: natural_order(entry[0].id)):
        if periods is None:
            groups[Group(phase.id, phase.period, phase)] = rows
            continue
        for code in np.setdiff1d(periods.codes[rows], -1):
            name = f"{phase.period}, {periods.names[code]}"
            groups[Group(phase.id, name, phase)] = rows[periods.codes[rows] == code]
    return groups


def file_names(groups: Sequence[Group]) -> list[str]:
    """A safe file name for each group, without suffix. No two are alike, even ignoring case.

    >>> file_names([Group("a/b"), Group("A_b"), Group("F1", "winter")])
    ['a_b-2', 'A_b', 'F1_winter']
    """
    wanted = [group.id if group.period is None else f"{group.id}_{group.period}" for group in groups]
    safe = [_safe(name) for name in wanted]
    names, taken = list(safe), set()
    # Names that are safe as they stand choose first, so that no other animal takes them.
    for index in sorted(range(len(safe)), key=lambda index: safe[index] != wanted[index]):
        number = 1
        while names[index].casefold() in taken:
            number += 1
            names[index] = f"{safe[index]}-{number}"
        taken.add(names[index].casefold())
    return names


def _safe(name: str) -> str:
    name = "".join(
        letter if letter in ".-" or unicodedata.category(letter)[0] in "LMN" else "_"  # M: Indic vowel signs
        for letter in unicodedata.normalize("NFKC", name)
    )
    name = name.encode()[:LONGEST_FILE_NAME].decode(errors="ignore").rstrip(".").lstrip("-.")
    return f"_{name}" if not name or WINDOWS_DEVICES.match(name) else name
