"""Evidence that the fixes of one supposed animal are those of several. It only ever leads to a question."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....core.arrays import Floats, Integers, Mask, Points
from ....study.geo.crs import in_metres

MAX_SPEED = 100  # metres a second, which no animal keeps up
MAX_JUDGED = 100_000  # fixes; of a longer table, every so many days are searched for two places at once
GPS_ERROR = 100  # metres by which two fixes of one moment may differ


@dataclass(frozen=True)
class IdColumnEvidence:
    """Evidence that a column identifies individuals, from how it divides the supposed animals' tracks."""

    n_tracks: float = 1  # into which it divides each animal, on average
    alternates: bool = False  # its values come and go in time, as those of successive collars would not
    step_ratio: float = 1  # the mean step within its values, over the mean step without it
    own_schedules: bool = False  # each value has a regular schedule, or one fix at a time, and the whole not
    successive: bool = False  # each value has one spell, and the track pauses or jumps between them
    unbroken: bool = True  # where the value changes, the track keeps to its schedule or goes on nearby


@dataclass(frozen=True)
class Tracks:
    """A table's fixes. Only the rows `among` are judged, and each sensor on its own."""

    xy: Points
    unit: float | None  # in metres; None for degrees
    times: NDArray[Any] | None
    among: Mask
    sensors: NDArray[Any]

    @cached_property
    def has_times(self) -> bool:
        return self.times is not None and 2 * np.sum(self.among & ~np.isnat(self.times)) > self.among.sum()

    @cached_property
    def seconds(self) -> Floats:
        """The times, or the rows' numbers in a table that has none."""
        if self.times is None or not self.has_times:
            return np.arange(len(self.xy), dtype=float)
        return (self.times - np.datetime64(0, "s")) / np.timedelta64(1, "s")

    @cached_property
    def _in_time_order(self) -> Integers:
        rows = np.flatnonzero(self.among & ~np.isnan(self.seconds))
        return rows[np.argsort(self.seconds[rows], kind="stable")]

    @cached_property
    def _points(self) -> Floats:
        return in_metres(self.xy[self._in_time_order], self.unit)

    def steps(self, *labels: Any) -> tuple[Integers, Integers, Floats, Floats]:
        """The first row, last row, metres and seconds of each step between fixes with the same labels."""
        rows, track = self._in_time_order, np.zeros(len(self._in_time_order), np.int64)
        for codes, values in (pd.factorize(each[rows]) for each in (self.sensors, *labels)):
            track = track * (len(values) + 1) + codes + 1
        order = np.argsort(track, kind="stable")
        within = np.diff(track[order]) == 0
        start, end = rows[order[:-1][within]], rows[order[1:][within]]
        metres = np.linalg.norm(np.diff(self._points[order], axis=0)[within], axis=1)
        return start, end, metres, self.seconds[end] - self.seconds[start]

    def in_two_places(self, ids: NDArray[Any]) -> Integers:
        """The rows of those supposed animals that are in two places at once in a fifth of their steps."""
        on_a_chosen_day = np.nan_to_num(self.seconds / 86400).astype(int) % (len(ids) // MAX_JUDGED + 1) == 0
        start, end, metres, seconds = replace(self, among=self.among & on_a_chosen_day).steps(ids)
        has_clock = self.has_times and np.any(seconds % 86400 + self.seconds[start] % 3600)
        if not has_clock or not seconds.any():
            return start[:0]  # dates alone do not show it
        if np.median(seconds[seconds > 0]) == 60:  # a spreadsheet has cut off the seconds
            seconds = seconds + 60
        impossible = metres > np.maximum(GPS_ERROR, MAX_SPEED * seconds)
        if not impossible.any():
            return start[:0]
        # A spot that keeps recurring in such steps is a receiver's stand-in for no position.
        spots = pd.factorize(self.xy[np.r_[start, end]] @ [1, 1j])[0].reshape(2, -1)
        impossible &= (spots != np.bincount(spots[:, impossible].ravel()).argmax()).all(axis=0)
        animal = pd.factorize(ids[start])[0]
        often = np.bincount(animal, impossible) > np.maximum(3, np.bincount(animal) / 5)
        return start[impossible & often[animal]]

    def are_pasted_tracks(self) -> bool:
        """Whether the clock starts again down the rows, and its runs are separate tracks of the same time."""
        rows = np.sort(self._in_time_order)
        runs = np.zeros(len(self.xy), int)
        runs[rows[1:]] = np.cumsum(np.diff(self.seconds[rows]) < 0)
        evidence = self.evidence(np.zeros(len(runs)), runs)
        return bool(evidence.alternates and evidence.step_ratio < 0.5)

    def evidence(self, ids: NDArray[Any], column: Any) -> IdColumnEvidence:
        """Compare the steps of the supposed animals `ids` with the steps within each value of a column."""
        values = pd.factorize(column)[0]
        start, end, metres, seconds = self.steps(ids)
        switches = values[start] != values[end]
        if not switches.any():
            return IdColumnEvidence()
        _, _, own_metres, own_seconds = self.steps(ids, values)
        if not own_metres.any():  # a value that never moves is a place
            return IdColumnEvidence()
        n_added, n_animals = len(metres) - len(own_metres), len(self._in_time_order) - len(metres)
        simultaneous, still_simultaneous = np.mean(seconds == 0), np.mean(own_seconds == 0)
        regular = _regularity(own_seconds, own_seconds) > max(0.7, _regularity(seconds, seconds) + 0.3)
        alternates, usual_switch = bool(switches.sum() >= 2 * n_added + 2), np.median(metres[switches])
        pauses = np.median(seconds[switches]) > 10 * np.median(seconds)
        jumps = usual_switch > 5 * np.quantile(own_metres, 0.95)
        successive = not alternates and bool(pauses or jumps or not self.has_times)
        on_schedule = self.has_times and _regularity(seconds[switches], seconds) > 0.7
        across = np.linalg.norm(self._points - np.roll(self._points, len(self._points) // 2, 0), axis=1)
        return IdColumnEvidence(
            n_tracks=1 + n_added / n_animals,
            alternates=alternates,
            step_ratio=own_metres.mean() / metres.mean(),
            own_schedules=self.has_times and bool(regular or simultaneous > 0.1 + 5 * still_simultaneous),
            successive=successive,
            unbroken=not successive and bool(on_schedule or usual_switch < np.median(across) / 4),
        )


def _regularity(seconds: Floats, schedule: Floats) -> float:
    """The share of some intervals between fixes that are within 5 percent of a schedule's median one."""
    return float(np.mean(np.abs(seconds - np.median(schedule)) < np.median(schedule) / 20))
