"""The same fixes in several files, where they are no exact repeats: rounded, renamed or without times."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ...core.arrays import Floats, Integers, Mask
from ...core.work import checkpoint
from ...errors import Note
from ...study.account import Reason
from ...study.fixes import Fixes
from ...study.geo.crs import in_metres
from ...study.headings import key, matching
from .flags import sensor_column
from .parts import Part

PROBES = 100  # fixes of each file that are looked up in the others
MOST = 0.8  # of a file's fixes, for it to be a copy
ANY_ZONE = (
    15 * 3600
)  # seconds by which another export of a fix may differ: local time, or that of its message


def is_summary(part: Part) -> bool:
    """Portals list the fixes of all sensors in one file, Locations, and quote them in their other files."""
    named = re.search(r"(?i)[-_]locations\.", part.label)
    return part.times.values is not None and bool(named or len(matching(part.frame, "ptt|type|quality")) == 3)


@dataclass(frozen=True)
class _File:
    part: Part
    rows: Integers  # those in use
    points: Floats  # metres
    seconds: Floats | None
    rounding: float  # metres

    @property
    def has_seconds(self) -> bool:
        return self.seconds is not None and bool((self.seconds % 60).any())

    @property
    def has_clock(self) -> bool:
        return self.seconds is not None and bool(np.ptp(self.seconds % 86400))

    @cached_property
    def places(self) -> Floats:
        return pd.DataFrame(self.points).drop_duplicates().to_numpy()

    @property
    def roams(self) -> bool:
        """Whether most fixes have a place of their own, unlike those at receivers or roosts."""
        return 2 * len(self.places) >= len(self.rows)

    @property
    def rank(self) -> tuple[Any, ...]:
        """Of two copies, the lower is kept."""
        return (
            self.seconds is None,
            not is_summary(self.part),
            not self.has_clock,
            sensor_column(self.part.frame) is None,
            not self.has_seconds,
            -len(self.rows),
        )


def merge_copies(
    parts: list[Part], fixes: Fixes, reasons: Integers, unit: float | None, *, rename: bool
) -> tuple[NDArray[Any], list[Note]]:
    """Make copies repeats, and return the ids. With `rename`, files that share fixes become one animal."""
    ids, notes, files = fixes.ids.copy(), [], []
    for part, end in zip(parts, np.cumsum([len(part.ids) for part in parts]), strict=True):
        rows = np.arange(end - len(part.ids), end)
        if part.label and not fixes.clocked[rows].any() and _is_doubled(part):
            again = rows[len(rows) // 2 :]
            reasons[again[reasons[again] == Reason.USED]] = Reason.REPEAT
            notes.append(Note.of("copies", f"{part.label} holds its rows twice over. Each fix counts once."))
        if len(parts) > 1 and len(rows := rows[reasons[rows] == Reason.USED]):
            timed = ~np.isnan(fixes.seconds[rows])
            rows, seconds = (rows[timed], fixes.seconds[rows[timed]]) if timed.mean() > 0.5 else (rows, None)
            files.append(_File(part, rows, in_metres(fixes.xy[rows], unit), seconds, _rounding(part)))
    files.sort(key=lambda file: file.rank)
    for copy, original in _neighbours(files):
        checkpoint()
        twins, sure = _twins(copy, original)
        rows, others = copy.rows[twins >= 0], original.rows[twins[twins >= 0]]
        names = Counter(zip(ids[rows], ids[others], strict=True))
        joined = []
        for (name, other), count in names.items() if sure and rename else ():
            if name != other and 2 * count > sum(n for (each, _), n in names.items() if each == name):
                old, new = (
                    (other, name) if copy.part.id_column and not original.part.id_column else (name, other)
                )
                ids[ids == old] = new
                joined.append(f" {old!r} is taken for {new!r}.")
        if len(rows := rows[(ids[rows] == ids[others]) & (reasons[rows] == Reason.USED)]):
            reasons[rows] = Reason.REPEAT
            shared = (
                f"{copy.part.label} repeats {len(rows):,} fixes of {original.part.label}. Each counts once."
            )
            notes.append(Note.of("copies", shared, *joined, animals=tuple(sorted(set(ids[rows])))))
    return ids, notes


def _is_doubled(part: Part) -> bool:
    xy, half = part.positions.xy, len(part.ids) // 2
    columns = [*xy.T, part.ids, *([] if part.times.values is None else [part.times.values])]
    same = all(pd.Series(each[:half]).equals(pd.Series(each[half:])) for each in columns)
    return same and len(np.unique(xy[:half], axis=0)) >= 5


def _rounding(part: Part) -> float:
    """How far the file's last decimal may have moved a fix, within limits."""
    xy = part.positions.xy[np.isfinite(part.positions.xy).all(axis=1)][:1000]
    decimals = next((n for n in range(7) if np.allclose(xy, xy.round(n), rtol=0, atol=1e-9)), 7)
    return float(np.clip(1.5 * (part.positions.crs.metres_per_unit or 111_000) / 10**decimals, 1.5, 200))


def _neighbours(files: list[_File]) -> list[tuple[_File, _File]]:
    """The pairs of files that have places in common, the lower rank second."""
    if len(files) < 2:
        return []
    places = [file.places for file in files]
    owners = np.repeat(np.arange(len(files) + 1), [*map(len, places), 1])  # the last stands for none
    roundings = np.array([*(file.rounding for file in files), 0])
    tree, pairs = KDTree(np.concatenate(places), balanced_tree=False), set()
    for number, own in enumerate(places):
        metres, near = tree.query(probes := own[:: len(own) // PROBES + 1], 16, distance_upper_bound=200)
        close = np.where(
            metres <= np.maximum(roundings[number], roundings[owners[near]]), owners[near], number
        )
        hits = Counter(other for row in close.tolist() for other in set(row) - {number})
        pairs |= {
            (max(number, other), min(number, other)) for other, n in hits.items() if n >= min(3, len(probes))
        }
    return [(files[copy], files[original]) for copy, original in sorted(pairs)]


def _twins(copy: _File, original: _File) -> tuple[Integers, bool]:
    """The place in the original of each fix of the copy, or -1; and whether both are surely of one animal."""
    metres = max(copy.rounding, original.rounding)
    alike = list(copy.part.frame) == list(original.part.frame)
    # Two names under one heading are two animals, even if they are always found together.
    may_join = not copy.part.id_column or key(copy.part.id_column) != key(original.part.id_column or "")
    same_size = len(copy.rows) == len(original.rows) >= 5
    same = same_size and np.array_equal(copy.points, original.points)

    def nearest(seconds: float, shift: float = 0, metres: float = metres) -> Integers:
        mine, theirs = (
            np.column_stack([f.points / metres, 0 * f.rows if f.seconds is None else f.seconds / seconds])
            for f in (copy, original)
        )
        mine[:, :-1] += shift
        found = KDTree(theirs, balanced_tree=False).query(mine, p=np.inf, distance_upper_bound=1)[1]
        return np.where(found < len(theirs), found, -1)

    def varied(twins: Integers) -> bool:  # two animals do meet at the same few receivers or nests
        return len(np.unique(copy.points[twins >= 0], axis=0)) >= max(3, np.sum(twins >= 0) / 2 * alike)

    if is_summary(original.part) and not alike and np.mean((quoted := nearest(np.inf)) >= 0) >= 0.5:
        meanwhile = _within(copy.seconds, original.seconds, ANY_ZONE) if copy.seconds is not None else True
        if np.mean(nearest(np.inf, shift=4) >= 0) < 0.25:  # and not by chance
            return np.where(meanwhile & (quoted < 0), quoted.max(), quoted), True
    twins, judged, seconds = np.full(len(copy.rows), -1), np.ones(len(copy.rows), bool), np.inf
    if copy.seconds is not None and original.seconds is not None:
        exact = alike and copy.rounding == original.rounding  # a calf beside its mother is no copy
        twins = nearest(
            1.5 if copy.has_seconds and original.has_seconds else 60, metres=1.5 if exact else metres
        )
        common = min(
            _within(a, b, 60).sum()
            for a, b in ((copy.seconds, original.seconds), (original.seconds, copy.seconds))
        )
        sure = may_join and np.sum(twins >= 0) >= MOST * common and varied(twins)
        one_has_dates = copy.has_clock != original.has_clock
        if (alike and not same and not one_has_dates) or (twins >= 0).all():
            return twins, sure
        seconds = ANY_ZONE + 86400 * one_has_dates
        judged = _within(copy.seconds, original.seconds, seconds)
    else:
        sure = False
    loose = nearest(seconds)
    roams = varied(loose) and (copy.roams or original.roams)
    in_step = np.sum((np.diff(loose) == 1) & (loose[:-1] >= 0))
    if roams and np.isinf(seconds) and in_step >= max(5, MOST * np.sum(loose >= 0)):
        return loose, may_join  # downloads that overlap, row for row
    if not judged.any() or np.mean(loose[judged] >= 0) < MOST or not (roams or same):
        return twins, sure
    by_chance = np.mean(nearest(seconds, shift=4)[judged] >= 0) > 0.5
    return (twins, sure) if by_chance and not same_size else (loose, may_join)


def _within(seconds: Floats, others: Any, margin: float) -> Mask:
    return (seconds >= others.min() - margin) & (seconds <= others.max() + margin)
