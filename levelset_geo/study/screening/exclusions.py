"""Fixes that the user has struck out, by animal and time, so that they are found again in any download."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Integers, Mask
from ...errors import Note, Private
from ..animals import match_ids
from ..fixes import Fixes

MOST_NAMED = 20  # exclusions in one note


class Exclusion(NamedTuple):
    """The fixes of an animal from `start` to `end`, both included, in UTC. None leaves that side open."""

    id: str
    start: np.datetime64 | None = None
    end: np.datetime64 | None = None
    reason: str = ""

    @property
    def when(self) -> str:
        """Its times, in words."""
        start, end = (f"{str(time)[:19].replace('T', ' ')} UTC" for time in (self.start, self.end))
        if self.start is None:
            return "at any time" if self.end is None else f"until {end}"
        if self.end is None:
            return f"from {start} on"
        return f"at {start}" if start == end else f"from {start} to {end}"


def rows_of_exclusions(fixes: Fixes, exclusions: Sequence[Exclusion]) -> list[Integers]:
    """The rows that each exclusion takes. An end in whole seconds holds all of its second."""
    tracks = fixes.tracks(np.ones(len(fixes), bool))
    animals = match_ids({each.id for each in exclusions}, tracks)
    times = np.full(len(fixes), "NaT", "datetime64[us]") if fixes.times is None else fixes.times
    timed = {name: tracks[name][~np.isnat(times[tracks[name]])] for name in animals.values()}
    own_times = {name: times[rows] for name, rows in timed.items()}

    def rows_of(exclusion: Exclusion) -> Integers:
        id, start, end, _ = exclusion
        if (name := animals.get(id)) is None:
            return np.empty(0, np.intp)
        if start is None and end is None:
            return tracks[name]
        if end is not None and end == end.astype("datetime64[s]"):
            end += np.timedelta64(999_999, "us")
        first = None if start is None else np.searchsorted(own_times[name], start)
        last = None if end is None else np.searchsorted(own_times[name], end, "right")
        return timed[name][first:last]

    return list(map(rows_of, exclusions))


def excluded_fixes(fixes: Fixes, exclusions: Sequence[Exclusion]) -> tuple[Mask, list[Note]]:
    """Which fixes are excluded, and a note that names the exclusions that match none."""
    excluded, unmatched = np.zeros(len(fixes), bool), []
    for exclusion, rows in zip(exclusions, rows_of_exclusions(fixes, exclusions), strict=True):
        excluded[rows] = True
        unmatched += [exclusion] * (not len(rows))
    if not unmatched:
        return excluded, []
    # The hour of a fix can tell the longitude, and the user's reason can name a place.
    named = "; ".join(
        f"{each.id} {each.when}" + f" ({each.reason[:60]})" * bool(each.reason)
        for each in unmatched[:MOST_NAMED]
    )
    more = f"; and {len(unmatched) - MOST_NAMED:,} more" * (len(unmatched) > MOST_NAMED)
    count = f"No fix matches {len(unmatched):,} of the {len(exclusions):,} exclusions: "
    advice = ". Check the ids and the time zone, or remove those rows."
    return excluded, [Note.of("exclusions unmatched", count, Private(named + more), advice)]


def exclusions_of(fixes: Fixes, rows: Mask | Integers, reason: str = "") -> list[Exclusion]:
    """Exclusions for these rows: one for each run of an animal's fixes. Fixes without a time get none."""
    if (times := fixes.times) is None:
        return []
    chosen = np.zeros(len(fixes), bool)
    chosen[rows] = True
    return [
        Exclusion(animal, times[track[first]], times[track[after - 1]], reason)
        for animal, track in fixes.tracks(~np.isnat(times)).items()
        for first, after in np.flatnonzero(np.diff(chosen[track], prepend=False, append=False)).reshape(-1, 2)
    ]
