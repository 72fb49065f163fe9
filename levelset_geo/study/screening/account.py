"""The account of a study's rows: read, left out for each reason, and used, by animal.

Each row has one `Reason`, the first that applied, so the account always adds up.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ...core.arrays import Integers, Mask, Points
from ...errors import InputError, Named, Note, printable
from ..fixes import Fixes


class Reason(IntEnum):
    """What became of a row."""

    USED = 0
    NO_POSITION = 1
    FAILED_FIX = 2
    FLAGGED = 3
    NO_ID = 4
    REPEAT = 5
    NO_TIME = 6
    NOT_DEPLOYED = 7
    AFTER_CAPTURE = 8
    OUTSIDE_DATES = 9
    HIGH_DOP = 10
    TOO_FAST = 11
    THINNED = 12
    EXCLUDED = 13
    OTHER_SENSOR = 14
    STOPPED = 15

    @property
    def label(self) -> str:
        """The reason as users read it."""
        return self.name.lower().replace("_", " ")


USED = Reason.USED.label
REMOVED = "removed after reading"
MAX_ANIMALS = 10_000


def check_animals(count: int, where: str = "") -> None:
    """Refuse more animals than the limit."""
    if count > MAX_ANIMALS:
        problem = f"There are {count:,} different ids{where}, and the limit is {MAX_ANIMALS:,} animals. "
        raise InputError(problem, "If they number the rows, name the animal's column with ", Named("id"), ".")


def leave_out(reasons: Integers, rows: Mask, reason: Reason) -> None:
    """Give the reason to those of the rows that are still in use."""
    reasons[rows & (reasons == Reason.USED)] = reason


def screen(fixes: Fixes, *, degrees: bool, marked: Integers | None = None) -> Integers:
    """Return each row's `Reason`: no position, what the source `marked` it with, no id, or a repeat.

    A repeat has the animal, time and position of an earlier row. Rows without a clock time are never
    repeats, since an animal in its den gives the same position again and again.
    """
    reasons = np.zeros(len(fixes), np.uint8) if marked is None else marked.astype(np.uint8)
    located = has_position(fixes.xy, degrees=degrees)
    reasons[~located | (zero_coordinates(fixes, located) if degrees else False)] = Reason.NO_POSITION
    names, codes = fixes.animals
    check_animals(len(names))
    if "" in names:
        leave_out(reasons, codes == names.index(""), Reason.NO_ID)
    reasons[repeats(fixes, reasons)] = Reason.REPEAT
    return reasons


def has_position(xy: Points, *, degrees: bool) -> Mask:
    """Which rows hold a position. Receivers write 0/0, 200/200 and the like when they have none."""
    x, y = xy.T
    finite = np.isfinite(x) & np.isfinite(y)
    if not degrees:
        for axis in (x, y):  # a 0 far from all the other eastings or northings stands for none
            if (zero := axis == 0).any() and len(others := axis[finite & ~zero]):
                finite &= ~zero | (np.abs(others).min() < max(1e5, np.ptp(others)))
        return finite
    given = finite & ((x != 0) | (y != 0))
    inside = given & (x >= -180) & (x <= 360) & (np.abs(y) <= 90)
    outside = xy[np.flatnonzero(given & ~inside)]
    outside = outside[np.abs(outside[:, 0]) != np.abs(outside[:, 1])]
    swapped = outside[(np.abs(outside[:, 0]) <= 90) & (outside[:, 1] >= -180) & (outside[:, 1] <= 360)]
    if len(swapped) > inside.sum() / 10 and (not inside.any() or np.ptp(swapped, axis=0).any()):
        raise InputError(
            f"A latitude of {swapped[0, 1]:g} is impossible: longitude and latitude seem to be swapped. "
            "x is the longitude and y the latitude."
        )
    if len(outside) > inside.sum() and np.ptp(outside, axis=0).any():
        raise InputError(
            f"Coordinates such as {outside[0, 0]:.10g}, {outside[0, 1]:.10g} are not degrees of longitude "
            "and latitude. Give their real CRS, such as EPSG:32617."
        )
    return inside


def zero_coordinates(fixes: Fixes, located: Mask) -> Mask:
    """The fixes in degrees with one coordinate of exactly 0 and no other fix of their animal near.

    Some receivers write that when they have no position. A true fix on such a line has others near it.
    """
    found = np.zeros(len(fixes), bool)
    is_zero = located & (fixes.xy == 0).any(axis=1)
    for rows in fixes.tracks(located).values() if is_zero.any() else ():
        zero, others = rows[is_zero[rows]], fixes.xy[rows[~is_zero[rows]]]
        if len(zero) and len(others):
            some = np.unique(others[:: len(others) // 5000 + 1], axis=0)
            spacing = np.median(KDTree(some).query(some, 2)[0][:, 1]) if len(some) > 9 else 0
            many = len(zero) >= max(3, len(others) / 20)  # too many to have been caught in passing
            reach = max(4 * spacing, 0.05 if many and spacing else 1)  # degrees
            found[zero] = KDTree(others, balanced_tree=False).query(fixes.xy[zero])[0] >= reach
    return found


def repeats(fixes: Fixes, reasons: Integers) -> Integers:
    """The rows in use that have the animal, time and position of an earlier one."""
    if (times := fixes.times) is None:
        return np.empty(0, np.intp)
    among = (reasons == Reason.USED) & fixes.clocked
    rows = np.concatenate([np.empty(0, np.intp), *fixes.tracks(among).values()])
    tied = np.flatnonzero(times[rows[1:]] == times[rows[:-1]])
    rows = np.union1d(rows[tied], rows[tied + 1])  # few rows share a time, so only they are compared
    keys = [*fixes.xy[rows].T, times[rows].view(np.int64), fixes.animals[1][rows]]
    order = np.lexsort(keys)
    same = np.logical_and.reduce([key[order[1:]] == key[order[:-1]] for key in keys])
    return rows[order[1:][same]]


@dataclass(frozen=True, repr=False)
class Account:
    """How many rows were read, left out for each reason, and used. ``print`` it to see them all."""

    counts: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # animal -> reason or USED -> rows
    sources: tuple[str, ...] = ()  # the files, and the columns that were taken from them
    remarks: tuple[Note, ...] = ()  # what the user should look into
    cleaning: tuple[str, ...] = ()  # what was asked for; each completes "We left out ..."
    files: tuple[Path, ...] = ()  # every file that was read, so that no output replaces one

    @classmethod
    def of(cls, fixes: Fixes, reasons: Integers) -> "Account":
        """Count the rows of each animal by their `Reason`."""
        names, codes = fixes.animals
        table = np.bincount(codes * len(Reason) + reasons, minlength=len(names) * len(Reason))
        return cls(
            {
                name: {Reason(reason).label: count for reason, count in enumerate(row) if count}
                for name, row in zip(names, table.reshape(-1, len(Reason)).tolist(), strict=True)
            }
        )

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Account":
        """The account that `as_data` describes."""
        remarks = tuple(map(Note.from_data, data["remarks"]))
        return cls(data["counts"], tuple(data["sources"]), remarks, tuple(data["cleaning"]))

    def as_data(self) -> dict[str, Any]:
        """What JSON can hold of it, without the paths of its files."""
        remarks = [note.as_data() for note in self.remarks]
        return {"counts": self.counts, "sources": self.sources, "remarks": remarks, "cleaning": self.cleaning}

    @property
    def notes(self) -> tuple[str, ...]:
        """The remarks as text."""
        return tuple(map(str, self.remarks))

    @property
    def read(self) -> int:
        """The number of rows read."""
        return sum(sum(counts.values()) for counts in self.counts.values())

    @property
    def used(self) -> int:
        """The number of rows used."""
        return sum(self.used_by_animal.values())

    @property
    def used_by_animal(self) -> dict[str, int]:
        """The number of rows used, for each animal that has any."""
        return {animal: counts[USED] for animal, counts in self.counts.items() if counts.get(USED)}

    @property
    def left_out(self) -> dict[str, int]:
        """The number of rows left out for each reason, in the order in which reasons apply."""
        totals = Counter({reason.label: 0 for reason in Reason})
        for counts in self.counts.values():
            totals.update(counts)
        return {reason: count for reason, count in totals.items() if count and reason != USED}

    def rows(self) -> list[dict[str, Any]]:
        """The account as a table.

        Returns
        -------
        list of dict
            A row for each animal: `id`, `read`, a count for each reason, and `used`.
        """
        outcomes = [*self.left_out, USED]
        return [
            {"id": animal, "read": sum(counts.values()), **{key: counts.get(key, 0) for key in outcomes}}
            for animal, counts in self.counts.items()
        ]

    def leaving_out(self, rows: Mapping[str, int], reason: str) -> "Account":
        """Move so many used rows of each animal to a further reason, such as "group skipped"."""
        moves = [(a, key, sign * n) for a, n in rows.items() for key, sign in ((USED, -1), (reason, 1))]
        return replace(self, counts=_summed([*self._entries(), *moves]))

    def noting(self, *notes: Note) -> "Account":
        """Add notes."""
        return replace(self, remarks=tuple(dict.fromkeys([*self.remarks, *notes])))

    def then(self, later: "Account") -> "Account":
        """Continue with the account of a later step, whose input was the rows that this one used.

        Rows that went missing in between are counted as removed, and added rows as read.
        """
        missing = Counter(self.used_by_animal)
        missing.subtract({animal: sum(counts.values()) for animal, counts in later.counts.items()})
        if min(missing.values(), default=0) < 0:  # animals were renamed, so only the total is known
            missing = Counter({"": max(0, self.used - later.read)})
        entries = [entry for entry in self._entries() if entry[1] != USED]
        entries += [(animal, REMOVED, count) for animal, count in missing.items()]
        counts = _summed([*entries, *later._entries()])
        sources, files = self.sources + later.sources, self.files + later.files
        return replace(self, counts=counts, sources=sources, files=files).noting(*later.remarks)

    @property
    def summary(self) -> str:
        """The totals, in one sentence."""
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
        left_out = f"{self.read - self.used:,} left out ({reasons})" if reasons else "none left out"
        return f"{self.read:,} rows read, {left_out}, {self.used:,} used."

    def __str__(self) -> str:
        notes = [f"Note: {note}" for note in self.notes]
        asked = [f"Left out on request: {step}." for step in self.cleaning]
        return "\n".join([*self.sources, *asked, *aligned(self.rows()), self.summary, *notes])

    def __repr__(self) -> str:
        return f"<Account: {self.summary}>"

    def _entries(self) -> list[tuple[str, str, int]]:
        return [(animal, *item) for animal, counts in self.counts.items() for item in counts.items()]


def _summed(entries: Iterable[tuple[str, str, int]]) -> dict[str, dict[str, int]]:
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    for animal, outcome, count in entries:
        sums[animal][outcome] += count
    return {animal: dict(+sums[animal]) for animal in sorted(sums) if +sums[animal]}


def aligned(rows: list[dict[str, Any]]) -> list[str]:
    """Lay out a table whose first column is the animal as lines of text."""
    if not rows:
        return []
    table = pd.DataFrame(rows, dtype=object)
    names = table.pop(first := table.columns[0]).map(printable).replace("", "(none)")
    cells = table.map(lambda value: f"{value:,}" if isinstance(value, int) else str(value))
    cells = cells.set_axis(names.tolist()).rename_axis(columns=first)
    return cells.to_string(col_space={name: len(name) + 1 for name in cells}).split("\n")
