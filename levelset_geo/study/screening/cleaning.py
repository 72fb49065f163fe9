"""Cleaning that the user asks for: deployments, dates, precision, stopped collars, speed and thinning."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.arrays import Floats, Integers, Mask
from ...errors import InputError
from ..fixes import Fixes
from ..geo.crs import in_metres
from .account import Reason, leave_out, repeats
from .exclusions import Exclusion
from .suspect_fixes import findings

SECOND = np.timedelta64(1, "s")
EARLY = 0.05  # in thinning, a fix may come early by this share of the interval, as collars' fixes do


@dataclass(frozen=True)
class Deployment:
    """An animal wore a collar from `start` to `end`, both included. None leaves that side open."""

    collar: str
    animal: str
    start: np.datetime64 | None = None
    end: np.datetime64 | None = None
    traits: tuple[tuple[str, str], ...] = ()  # the table's further columns, such as the sex


@dataclass(frozen=True)
class Cleaning:
    """What to leave out. None skips a step. Times are UTC."""

    deployments: tuple[Deployment, ...] | None = None
    drop_days: float | None = None
    start: np.datetime64 | None = None
    end: np.datetime64 | None = None
    max_dop: float | None = None
    max_speed: float | None = None  # metres per second
    thin: float | None = None  # seconds
    drop_stopped: bool = False
    exclusions: tuple[Exclusion, ...] = ()  # they come last, as those of a review in QGIS do

    @property
    def steps(self) -> tuple[str, ...]:
        """What each step leaves out, in words."""
        start, end = (str(limit)[:19].replace("T", " ") for limit in (self.start, self.end))
        steps = [
            self.deployments is not None and "fixes outside the collars' deployments",
            self.drop_days and f"the first {self.drop_days:g} days after capture",
            self.start is not None and f"fixes before {start} UTC",
            self.end is not None and f"fixes after {end} UTC",
            self.max_dop and f"fixes with a DOP above {self.max_dop:g}",
            self.drop_stopped and "the spells in which a collar lay still",
            self.max_speed and f"fixes that implied a speed above {self.max_speed:.3g} m/s",
            self.thin and f"all but one fix every {self.thin / 60:g} minutes",
            self.exclusions and "the fixes in a table of exclusions",
        ]
        return tuple(str(step) for step in steps if step)

    @property
    def needs_times(self) -> bool:
        """Whether a fix without a time cannot be judged."""
        limits = [limit for each in self.deployments or () for limit in (each.start, each.end)]
        limits += [self.start, self.end]
        return any(
            (self.drop_days, self.drop_stopped, self.max_speed, self.thin, *(x is not None for x in limits))
        )


def clean(
    fixes: Fixes, reasons: Integers, cleaning: Cleaning, *, unit: float | None, dop: Floats | None = None
) -> tuple[Fixes, Integers]:
    """Return the fixes and each row's `Reason`. With deployments, ids go in as collars and out as animals.

    `unit` is the metres in one unit of the coordinates, or None for degrees.
    """
    reasons = reasons.copy()
    times = np.full(len(fixes), "NaT", "datetime64[us]") if fixes.times is None else fixes.times
    if cleaning.needs_times:
        if fixes.times is None:
            raise InputError("This cleaning needs times, and the fixes have none. ", *fixes.time_remedy)
        leave_out(reasons, np.isnat(times), Reason.NO_TIME)
    captures = np.full_like(times, "NaT")
    if cleaning.deployments is not None:
        fixes, deployed, captures = _deployed(fixes, times, cleaning.deployments)
        leave_out(reasons, ~deployed, Reason.NOT_DEPLOYED)
        reasons[repeats(fixes, reasons)] = Reason.REPEAT  # downloads under two names may be one animal's
    if cleaning.drop_days:
        for rows in fixes.tracks(reasons == Reason.USED).values():
            captures[rows[np.isnat(captures[rows])]] = times[rows[0]]
        leave_out(reasons, (times - captures) / SECOND < cleaning.drop_days * 86400, Reason.AFTER_CAPTURE)
    leave_out(reasons, ~_between(times, cleaning.start, cleaning.end), Reason.OUTSIDE_DATES)
    if cleaning.max_dop is not None:
        if dop is None:
            raise InputError("A maximum DOP needs a column of DOP, HDOP or PDOP, and the fixes have none.")
        leave_out(reasons, dop > cleaning.max_dop, Reason.HIGH_DOP)
    for finding in findings(fixes, reasons == Reason.USED, unit) if cleaning.drop_stopped else ():
        if finding.kind == "stopped":
            reasons[finding.rows] = Reason.STOPPED
    if cleaning.max_speed:
        for rows in fixes.tracks(reasons == Reason.USED).values():
            rows = rows[np.lexsort((*fixes.xy[rows].T, times[rows]))]
            seconds = (times[rows] - times[rows[0]]) / SECOND
            fast = _too_fast(in_metres(fixes.xy[rows], unit), seconds, cleaning.max_speed)
            reasons[rows[fast]] = Reason.TOO_FAST
    if cleaning.thin:
        for rows in fixes.tracks(reasons == Reason.USED).values():
            rows = rows[np.lexsort((*fixes.xy[rows].T, times[rows]))]
            kept = _thinned((times[rows] - times[rows[0]]) / SECOND, cleaning.thin)
            reasons[np.delete(rows, kept)] = Reason.THINNED
    return fixes, reasons


def traits(fixes: Fixes, cleaning: Cleaning) -> dict[str, Any]:
    """The deployment table's further columns, for each fix. Its id is the animal's."""
    deployments, tracks = (
        cleaning.deployments or (),
        fixes.tracks(np.ones(len(fixes), bool)) if cleaning.deployments else {},
    )
    columns: dict[str, Any] = defaultdict(lambda: np.full(len(fixes), None, object))
    for each in (each for each in deployments if each.animal in tracks):
        rows = tracks[each.animal]
        rows = rows if fixes.times is None else rows[_between(fixes.times[rows], each.start, each.end)]
        for name, value in each.traits:
            columns[name][rows] = value or None
    return columns


def _between(times: Any, start: np.datetime64 | None, end: np.datetime64 | None) -> Mask:
    inside = np.ones(len(times), bool)
    if start is not None:
        inside &= times >= start
    if end is not None:
        inside &= times <= end
    return inside


def _deployed(fixes: Fixes, times: Any, deployments: tuple[Deployment, ...]) -> tuple[Fixes, Mask, Any]:
    """The fixes under their animals' names, which of them were deployed, and when each deployment began."""
    by_collar = fixes.tracks(np.ones(len(fixes), bool))
    ids, deployed, captures = fixes.ids.astype(object), np.zeros(len(fixes), bool), np.full_like(times, "NaT")
    ordered = sorted(deployments, key=lambda each: (each.collar, each.start is not None, each.start))
    for first, second in pairwise(ordered):
        if first.collar == second.collar and first.collar in by_collar and first.animal != second.animal:
            open_ended = first.end is None or second.start is None
            if open_ended or first.end > second.start:  # type: ignore[operator]
                raise InputError(
                    f"The deployments put collar {first.collar} on {first.animal} and on {second.animal} "
                    "at the same time. Give the first an end that is no later than the start of the second."
                )
    for each in ordered:
        if (rows := by_collar.get(each.collar)) is None:
            continue
        if all(other.animal == each.animal for other in ordered if other.collar == each.collar):
            ids[rows] = each.animal  # so that its left-out rows are counted beside its used ones
        rows = rows[_between(times[rows], each.start, each.end)]
        ids[rows], deployed[rows], captures[rows] = each.animal, True, each.start
    return replace(fixes, ids=ids), deployed, captures


def _too_fast(points: Floats, seconds: Floats, limit: float) -> Mask:
    """At each impossible step, drop the fewer fixes, before it or after it, that make the track possible."""

    def distance(one: Any, other: Any) -> Any:
        return np.linalg.norm(points[one] - points[other], axis=-1)

    def possible(one: Any, other: Any) -> Any:
        return distance(one, other) <= limit * np.maximum(np.abs(seconds[one] - seconds[other]), 1)

    rows = np.arange(len(points))
    kept, count, at = rows.copy(), 0, 0  # kept[:count] is the track before the row `at`
    for step in (np.flatnonzero(~possible(rows[:-1], rows[1:])) + 1).tolist():
        if step <= at:
            continue
        kept[count : count + step - at] = rows[at:step]
        count += step - at
        before, after = kept[count - 1 :: -1], rows[step:]
        back, on = _reachable(possible, before, after)
        if back == on and back < len(before) and on < len(after):  # a tie: take the shorter way
            on += int(distance(before[back], after[0]) < distance(before[0], after[on]))
        count, at = (count - back, step) if back < on else (count, step + on)
    dropped = rows < at
    dropped[kept[:count]] = False
    return dropped


def _reachable(possible: Callable[[Any, Any], Mask], before: Integers, after: Integers) -> tuple[int, int]:
    """How many rows must go from each side to join the other. Only the smaller number is exact."""
    window = 8
    while True:
        back = int(np.append(possible(before[:window], after[0]), True).argmax())
        on = int(np.append(possible(after[:window], before[0]), True).argmax())
        if min(back, on) < window:
            return back, on
        window *= 4


def _thinned(seconds: Floats, interval: float) -> list[int]:
    """From the first fix on, keep the one nearest to an interval after the last one kept."""
    due = seconds + interval
    late = np.searchsorted(seconds, due)
    early_by, late_by = due - seconds[late - 1], np.append(seconds, np.inf)[late] - due
    following = (late - (early_by < np.minimum(late_by, EARLY * interval))).tolist()
    kept = [0]
    while following[kept[-1]] < len(seconds):
        kept.append(following[kept[-1]])
    return kept
