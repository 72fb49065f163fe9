"""The pairs of groups that overlap compares: which they are, which are near, and their rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from ...core.arrays import Floats
from ...core.tracks.gaps import continuous
from ...core.work import checkpoint, distributed
from ...errors import InputError, Note
from ..geo.crs import in_metres
from ..grouping.groups import Group
from ..ranges import Range, Study
from . import ANALYSES, Row, RowsWithNotes

MOST_PAIRS = 100_000  # ordered; beyond them, those that are apart get no rows
BLOCKS, SMALLEST_BLOCK, LARGEST_BLOCK = 16, 8, 100  # of neighbouring ranges, whose pairs are one task

Pair = tuple[int, int]
# Gives for each pair the indices at each level, from the first one's side and from the second one's.
# The pairs come in the order of their second ones.
ComparePairs = Callable[[dict[int, Range], list[Pair]], Iterator[tuple[list[Row], list[Row]]]]


def rows_of_pairs(study: Study, all_pairs: bool, compare_pairs: ComparePairs) -> list[Row]:
    """A row for each ordered pair and level. Only pairs that are near each other take any work."""
    ranges, columns = study.ranges, ANALYSES["overlap"].columns_of(study)
    groups = [range_.group for range_ in ranges]
    if not (count := _count_of_pairs(groups, all_pairs)):
        raise InputError("Overlap needs the ranges of two animals, or of one animal in two periods.")

    def is_asked(pair: Pair) -> bool:
        a, b = groups[pair[0]], groups[pair[1]]
        return a is not b and (all_pairs or a.id == b.id or a.period == b.period)

    blocks = [pairs for near in _near_in_blocks(ranges) if (pairs := list(filter(is_asked, near)))]
    portable = [range_.portable for range_ in ranges]
    tasks = [({at: portable[at] for pair in pairs for at in pair}, pairs) for pairs in blocks]
    found = {}
    for pairs, sides in zip(
        blocks, distributed(partial(_compare_copies, compare_pairs), tasks, share=0.9), strict=True
    ):
        for (i, j), both in zip(pairs, sides, strict=True):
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
    rows, tracked = [], list(map(_tracked_spells, ranges))
    for i, j in listed:
        checkpoint()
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


def _compare_copies(
    compare_pairs: ComparePairs, task: tuple[dict[int, Range], list[Pair]]
) -> list[tuple[list[Row], list[Row]]]:
    """It works on copies, so that what an estimate stores as it is used is neither shared nor kept."""
    ranges, pairs = task
    own = {
        at: replace(each, estimate=deepcopy(each.estimate), outlines=deepcopy(each.outlines))
        for at, each in ranges.items()
    }
    return list(compare_pairs(own, pairs))


def _count_of_pairs(groups: Sequence[Group], all_pairs: bool) -> int:
    animals, periods = Counter(group.id for group in groups), Counter(group.period for group in groups)
    return sum(
        size * (size - 1) for size in ([len(groups)] if all_pairs else [*animals.values(), *periods.values()])
    )


def _near_in_blocks(ranges: Sequence[Range]) -> list[list[Pair]]:
    """Each pair whose circles meet, once. In a block, the first ones of the pairs are a few neighbours."""
    corners = np.reshape([range_.bounds_with(range_.estimate.bounds) for range_ in ranges], (-1, 2, 2))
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
    size, blocks = min(max(len(ranges) // BLOCKS, SMALLEST_BLOCK), LARGEST_BLOCK), defaultdict(list)
    for pair in sorted(pairs, key=lambda pair: (rank[pair[1]], rank[pair[0]])):
        blocks[rank[pair[0]] // size].append(pair)
    return sorted(blocks.values(), key=len, reverse=True)


def _tracked_spells(range_: Range) -> Floats | None:
    """The first and last second of each spell in which a group was tracked without a gap."""
    if not range_.fixes.is_track:
        return None
    track = range_.fixes.track
    return track.seconds[np.diff(continuous(track), prepend=False, append=False)].reshape(-1, 2)


def _time_in_common(one: Floats | None, other: Floats | None) -> Row:
    """Two were tracked at the same time if that holds for half of the shorter one's time."""
    if one is None or other is None or not (len(one) and len(other)):
        return {"same_time": "unknown", "days_both": math.nan}
    own, others = np.ptp(one, axis=1), np.ptp(other, axis=1)
    elapsed = np.column_stack([own.cumsum() - own, own.cumsum()])
    both = float(np.ptp(np.interp(other, one.ravel(), elapsed.ravel()), axis=1).sum())
    word = "no" if both < 1 else "yes" if 2 * both >= min(own.sum(), others.sum()) else "partly"
    return {"same_time": word, "days_both": both / 86_400}
