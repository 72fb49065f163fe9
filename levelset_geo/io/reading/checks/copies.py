"""The same fixes in several files, such as a CSV and its Shapefile, or two downloads of one collar.

Two tracks are copies only if they agree in every fix of the time that they share. Animals that travel
together differ in some, and stay two animals.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ....core.arrays import Floats, Integers, Mask, Points
from ....core.work import checkpoint
from ....errors import Named, Note
from ....study.fixes import Fixes
from ....study.geo.crs import METRES_PER_DEGREE
from ....study.headings import key
from ....study.screening.account import Reason
from ..fix_tables import FixTable
from ..questions import ONE_ANIMAL_EACH, Question

MIN_SHARED = 5  # distinct positions; fewer may be shared by chance
MAX_ZONE = 15 * 3600  # seconds by which a copy in local time may differ
ZONE_STEP = 900  # seconds; zones differ by multiples of it
DAY = 86400


@dataclass(frozen=True, eq=False)
class _Track:
    """One animal's fixes in one table, in the order of time."""

    table: FixTable
    rows: Integers
    xy: Points
    seconds: Floats | None
    rounding: float  # how far its last decimal may have moved a coordinate
    is_coarse: bool  # whether that is over 20 metres

    @cached_property
    def time_rounding(self) -> float:
        """The seconds by which its times may be cut short: none, to a minute, or to a date."""
        if self.seconds is None:
            return np.inf
        return 1.5 if (self.seconds % 60).any() else 60 if np.ptp(self.seconds % DAY) else DAY

    @property
    def ends(self) -> tuple[Integers, Integers]:
        """Its first few and its last few fixes at distinct positions."""
        places = pd.Index(self.xy @ [1, 1j])
        first, last = (np.flatnonzero(~places.duplicated(keep)) for keep in ("first", "last"))
        return first[:MIN_SHARED], last[-MIN_SHARED:]


def merge_copies(
    tables: list[FixTable], fixes: Fixes, reasons: Integers, unit: float | None, *, rename: bool
) -> tuple[NDArray[Any], list[Note]]:
    """Mark copied rows as repeats, and return the ids. With `rename`, a copy takes its original's name."""
    ids, notes = fixes.ids.copy(), []
    tracks = _tracks(tables, fixes, reasons, unit)
    # Of two copies, the one with the fuller times is kept, and then the longer.
    tracks.sort(key=lambda track: (track.time_rounding, not track.table.layout.name, -len(track.rows)))
    for original, copy in _candidate_pairs(tracks, ids):
        checkpoint()
        kept_name, name = ids[original.rows[0]], ids[copy.rows[0]]
        columns = [key(track.table.animals.column or "") for track in (original, copy)]
        if name != kept_name and (not rename or columns[0] == columns[1] != ""):
            continue  # two names under one heading are two animals, even if they are always together
        if (repeated := _repeated(copy, original)) is None:
            if name != kept_name or copy.seconds is None or original.seconds is None:
                continue
            seconds = 60 if original.time_rounding == DAY else copy.time_rounding
            repeated = _matches(copy, original, seconds) >= 0
        shared = f"{copy.table.label} repeats {repeated.sum():,} fixes of {original.table.label}."
        joined: tuple[Any, ...] = ()
        if name != kept_name:
            _require_one_animal(copy, original, repeated, shared)
            old, new = (kept_name, name) if columns[1] and not columns[0] else (name, kept_name)
            ids[ids == old] = new
            joined = f" {old!r} is taken for {new!r}; to keep them apart, give ", Named("id"), "."
        if len(rows := copy.rows[repeated & (reasons[copy.rows] == Reason.USED)]):
            reasons[rows] = Reason.REPEAT
            notes.append(Note.of("copies", shared, " Each counts once.", *joined, animals=(ids[rows[0]],)))
    return ids, notes


def doubled_rows(table: FixTable) -> Mask:
    """The second half of a file that repeats its first. Without clock times, nothing else shows repeats."""
    xy, half = table.positions.xy, len(table.frame) // 2
    columns = [*xy.T, table.animals.ids, *([] if table.times.values is None else [table.times.values])]
    doubled = half >= MIN_SHARED and all(pd.Series(c[:half]).equals(pd.Series(c[half:])) for c in columns)
    return (np.arange(len(xy)) >= half) & bool(doubled and len(np.unique(xy, axis=0)) >= MIN_SHARED)


def _tracks(tables: list[FixTable], fixes: Fixes, reasons: Integers, unit: float | None) -> list[_Track]:
    table_of_row = np.repeat(np.arange(len(tables)), [len(table.frame) for table in tables])
    metres = unit or METRES_PER_DEGREE
    finest = 1.5 / metres  # a copy may have been projected, and rounded to metres
    tracks = []
    for rows in fixes.tracks(reasons == Reason.USED).values():
        for number in np.unique(table_of_row[rows]):
            own = rows[table_of_row[rows] == number]
            timed = fixes.timed[own].mean() > 0.5
            own = own[fixes.timed[own]] if timed else np.sort(own)
            xy = fixes.xy[own]
            decimals = next((n for n in range(5) if np.abs(xy[:200] - xy[:200].round(n)).max() < 1e-9), 9)
            rounding = np.clip(0.99 / 10**decimals, finest, 100 * finest)
            seconds = fixes.seconds[own] if timed else None
            tracks.append(_Track(tables[number], own, xy, seconds, rounding, rounding * metres > 20))
    return tracks


def _candidate_pairs(tracks: list[_Track], ids: NDArray[Any]) -> list[tuple[_Track, _Track]]:
    """The tracks of one name, and those of which one has the first or the last few fixes of the other."""
    by_name = defaultdict(list)
    for number, track in enumerate(tracks):
        by_name[ids[track.rows[0]]].append(number)
    pairs = {
        (one, other)
        for numbers in by_name.values()
        for one, other in combinations(numbers, 2)
        if _overlap(tracks[one].seconds, tracks[other].seconds)
    }
    if len(by_name) > 1:
        pairs |= _sharing_an_end(tracks)
    return [
        (tracks[one], tracks[other])
        for one, other in sorted(pairs)
        if tracks[one].table is not tracks[other].table
    ]


def _sharing_an_end(tracks: list[_Track]) -> set[tuple[int, int]]:
    """Where both have clock times, the fixes must also agree in those, but for one time zone.

    Birds of a colony all begin at nearly one place, so positions alone would pair each with every other.
    """
    sizes, reach = [len(track.rows) for track in tracks], max(track.rounding for track in tracks)
    owners, firsts = np.repeat(np.arange(len(tracks)), sizes), np.cumsum([0, *sizes])
    seconds = np.concatenate(
        [each.seconds if each.time_rounding < DAY else np.full(len(each.rows), np.nan) for each in tracks]
    )
    points = np.concatenate([track.xy for track in tracks]) / reach
    if np.isfinite(seconds).all():
        points = np.column_stack([points, seconds / (MAX_ZONE + DAY)])
    tree, pairs = KDTree(points, balanced_tree=False), set[tuple[int, int]]()
    for number, track in enumerate(tracks):
        for end in (firsts[number] + rows for rows in track.ends):
            agreeing = []
            for row, found in zip(end, tree.query_ball_point(points[end], 1, p=np.inf), strict=True):
                zones = np.nan_to_num(np.round((seconds[found] - seconds[row]) / ZONE_STEP))
                agreeing.append(set(zip(owners[found].tolist(), zones.tolist(), strict=True)))
            pairs |= {(min(number, other), max(number, other)) for other, _ in set.intersection(*agreeing)}
    return pairs


def _overlap(one: Floats | None, other: Floats | None) -> bool:
    return one is None or other is None or max(one[0], other[0]) <= min(one[-1], other[-1]) + DAY


def _matches(copy: _Track, original: _Track, seconds: float, shift: float = 0) -> Integers:
    """For each fix of the copy, the original's fix at the same place within so many seconds, or -1."""
    rounding = max(copy.rounding, original.rounding)
    mine, theirs = copy.xy / rounding, original.xy / rounding
    if copy.seconds is not None and original.seconds is not None:
        mine = np.column_stack([mine, (copy.seconds - shift) / seconds])
        theirs = np.column_stack([theirs, original.seconds / seconds])
    found = KDTree(theirs, balanced_tree=False).query(mine, p=np.inf, distance_upper_bound=1)[1]
    return np.where(found < len(theirs), found, -1)


def _repeated(copy: _Track, original: _Track) -> Mask | None:
    """Which fixes of the copy are in the original, or None if the tracks are no copies."""
    twins = _matches(copy, original, MAX_ZONE + DAY)
    repeated = twins >= 0
    if len(np.unique(copy.xy[repeated], axis=0)) < MIN_SHARED:
        return None
    if copy.seconds is None or original.seconds is None or copy.time_rounding == DAY:
        # Without clock times, the shared rows must be one run, of positions that do not keep recurring.
        rows = np.flatnonzero(repeated)
        at_an_end = rows[0] == 0 or rows[-1] == len(twins) - 1
        in_step = repeated.all() or (
            np.ptp(rows) < len(rows) and at_an_end and (np.diff(twins[rows]) > 0).all()
        )
        varied = 2 * len(np.unique(twins[rows])) > len(rows)
        return repeated if (in_step and varied) or np.array_equal(copy.xy, original.xy) else None
    zone = ZONE_STEP * np.round(
        np.median(copy.seconds[repeated] - original.seconds[twins[repeated]]) / ZONE_STEP
    )
    for shift in dict.fromkeys([0, zone]):
        repeated = _matches(copy, original, copy.time_rounding, shift) >= 0
        meanwhile = (copy.seconds - shift >= original.seconds[0]) & (
            copy.seconds - shift <= original.seconds[-1]
        )
        if repeated.sum() >= MIN_SHARED and repeated[meanwhile].all():
            return repeated
    return None


def _require_one_animal(copy: _Track, original: _Track, repeated: Mask, shared: str) -> None:
    """Two loggers record the same positions only if coarsely, but an observer writes one for a pack."""
    whole = repeated.all() and len(copy.rows) == len(original.rows)
    by_hand = original.seconds is None or np.median(np.diff(original.seconds)) > DAY / 2
    unnamed = not (copy.table.animals.column or original.table.animals.column)
    if unnamed and ((by_hand and not whole) or (copy.is_coarse and original.is_coarse)):
        doubt = (
            f"{shared} They may be two animals that were found together. If they are one, leave out the "
            "older file, or give both to one animal in a deployment table."
        )
        raise Question.of(doubt, [ONE_ANIMAL_EACH])
