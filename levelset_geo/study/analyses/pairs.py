"""The pairs of groups that overlap compares: which they are, which are near, and their rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.spatial import cKDTree

from ...core.arrays import Floats
from ...core.tracks.gaps import continuous
from ...core.work import advance, distributed, in_steps, thread_count, waiting_work
from ...errors import InputError, Note
from ..geo.crs import in_metres
from ..grouping.groups import Group
from ..ranges import Range, Study
from . import ANALYSES, Row, RowsWithNotes

MOST_PAIRS = 100_000  # ordered; beyond them, those that are apart get no rows
# The pairs of a block of neighbours are one task. The ranges along its edge are prepared again for the next.
BLOCKS_PER_CORE, SMALLEST_BLOCK, LARGEST_BLOCK = 4, 8, 80

Pair = tuple[int, int]
Sides = tuple[list[Row], list[Row]]  # the indices at each level, from the first one's side and the second's
Prepared = TypeVar("Prepared")


def rows_of_pairs(
    study: Study,
    all_pairs: bool,
    prepare: Callable[[Range], Prepared],
    compare: Callable[[Prepared, Prepared], Sides | None],
) -> list[Row]:
    """A row for each ordered pair and level. Only pairs that are near each other take any work."""
    ranges, columns = study.ranges, ANALYSES["overlap"].columns_of(study)
    groups = [range_.group for range_ in ranges]
    if not (count := _count_of_pairs(groups, all_pairs)):
        raise InputError("Overlap needs the ranges of two animals, or of one animal in two periods.")

    def is_asked(pair: Pair) -> bool:
        a, b = groups[pair[0]], groups[pair[1]]
        return a is not b and (all_pairs or a.id == b.id or a.period == b.period)

    blocks = [pairs for near in _near_in_blocks(ranges) if (pairs := list(filter(is_asked, near)))]
    sent = [range_.snapshot for range_ in ranges]
    tasks = [({at: sent[at] for pair in pairs for at in pair}, pairs) for pairs in blocks]
    compared = distributed(partial(_compare_block, prepare, compare), tasks, share=0.9, beside=waiting_work())
    found = {}
    for pairs, sides in zip(blocks, compared, strict=True):
        for (i, j), both in zip(pairs, sides, strict=True):
            if both:
                found[i, j], found[j, i] = both

    notes = []
    if count <= MOST_PAIRS:
        listed = [pair for pair in np.ndindex(len(groups), len(groups)) if is_asked(pair)]
    else:
        listed = sorted(pair for pair, rows in found.items() if rows[-1]["ba"] or rows[-1]["hr"])
        left_out = (
            f"The other {(count - len(listed)) // 2:,} pairs have no use in common, and are not listed."
        )
        text = f"Overlap lists the {len(listed) // 2:,} pairs whose ranges overlap. {left_out}"
        notes = [Note.of("apart", text)] if listed else []
    listed.sort(key=lambda pair: groups[pair[0]].id == groups[pair[1]].id)  # an animal with itself comes last
    indices = [
        name for name in columns if name in ("shared_km2", "shared_km3", "hr", "phr", "vi", "ba", "udoi")
    ]
    apart = {**dict.fromkeys(indices, 0.0), "hellinger": math.sqrt(2), "geometry": None}
    rows, tracked = [], list(map(_Spells.of, ranges))
    for i, j in in_steps(listed, 1):
        names = zip(
            ANALYSES["overlap"].columns,
            (groups[i].id, groups[i].period, groups[j].id, groups[j].period),
            strict=False,
        )
        pair = {name: value for name, value in names if name in columns} | _time_in_common(
            tracked[i], tracked[j]
        )
        for at, outline in enumerate(ranges[i].outlines):
            rows.append({**pair, "level": outline.level, **(found[i, j][at] if (i, j) in found else apart)})
    return RowsWithNotes(rows, notes)


def _compare_block(
    prepare: Callable[[Range], Prepared],
    compare: Callable[[Prepared, Prepared], Sides | None],
    task: tuple[dict[int, Range], list[Pair]],
) -> list[Sides | None]:
    """A range is prepared for its first pair, and let go after its last.

    It is a copy, so that what an estimate stores as it is used is neither shared nor kept.
    """
    (ranges, pairs), prepared, sides = task, dict[int, Prepared](), []
    last = {at: pair for pair in pairs for at in pair}
    for done, pair in enumerate(pairs):
        advance(1 / (len(pairs) - done))
        for at in (at for at in pair if at not in prepared):
            estimate, outlines = deepcopy((ranges[at].estimate, ranges[at].outlines))
            prepared[at] = prepare(replace(ranges[at], estimate=estimate, outlines=outlines))
        sides.append(compare(prepared[pair[0]], prepared[pair[1]]))
        for at in (at for at in pair if last[at] == pair):
            del prepared[at]
    return sides


def _count_of_pairs(groups: Sequence[Group], all_pairs: bool) -> int:
    animals, periods = Counter(group.id for group in groups), Counter(group.period for group in groups)
    return sum(
        size * (size - 1) for size in ([len(groups)] if all_pairs else [*animals.values(), *periods.values()])
    )


def _near_in_blocks(ranges: Sequence[Range]) -> list[list[Pair]]:
    """Each pair whose circles meet, once. In a block, the first ones of the pairs are a few neighbours."""
    corners = np.reshape(
        [range_.bounds_with(range_.estimate.bounds) for range_ in in_steps(ranges, 0.03)], (-1, 2, 2)
    )
    radii, centres = 1.1 * np.hypot(*np.ptp(corners, axis=1).T) / 2, corners.mean(axis=1, keepdims=True)
    if ranges[0].plane.crs.is_local:
        places = centres[:, 0]
    else:
        lonlat = [range_.plane.to_lonlat(at) for range_, at in zip(ranges, centres, strict=True)]
        places = in_metres(np.vstack(lonlat), None)
    tree, pairs = cKDTree(places, leafsize=1), set[Pair]()
    rank = np.argsort(tree.indices).tolist()  # neighbours are together in the tree's order
    for i, (place, radius) in enumerate(zip(places, radii, strict=True)):  # the larger finds the smaller
        others = np.array(tree.query_ball_point(place, 2 * radius))
        others = others[np.linalg.norm(places[others] - place, axis=1) <= radius + radii[others]]
        pairs.update((i, j) if rank[i] < rank[j] else (j, i) for j in others.tolist())
    size = math.ceil(len(ranges) / (BLOCKS_PER_CORE * thread_count() if thread_count() > 1 else 1))
    size, blocks = min(max(size, SMALLEST_BLOCK), LARGEST_BLOCK), defaultdict(list)
    along = places[:, np.ptp(places, axis=0).argmax()].tolist()  # in one sweep, few are needed at a time
    for i, j in sorted(pairs, key=lambda pair: (max(along[pair[0]], along[pair[1]]), pair)):
        blocks[rank[i] // size].append((i, j))
    return sorted(blocks.values(), key=len, reverse=True)


class _Spells(NamedTuple):
    """When a group was tracked without a gap."""

    ends: Floats  # the first and the last second of each spell, in turn
    elapsed: Floats  # the seconds tracked by then

    @classmethod
    def of(cls, range_: Range) -> "_Spells | None":
        if not range_.fixes.is_track:
            return None
        track = range_.fixes.track
        ends = track.seconds[np.diff(continuous(track), prepend=False, append=False)]
        lengths = ends[1::2] - ends[::2]
        return cls(ends, np.append(0, lengths.cumsum().repeat(2)[:-1])) if len(ends) else None


def _time_in_common(one: _Spells | None, other: _Spells | None) -> Row:
    """Two were tracked at the same time if that holds for half of the shorter one's time."""
    if one is None or other is None:
        return {"same_time": "unknown", "days_both": math.nan}
    elapsed = np.interp(other.ends, *one)
    both = float((elapsed[1::2] - elapsed[::2]).sum())
    word = "no" if both < 1 else "yes" if 2 * both >= min(one.elapsed[-1], other.elapsed[-1]) else "partly"
    return {"same_time": word, "days_both": both / 86_400}
