"""The fixes of a whole study, as plain arrays."""

from dataclasses import KW_ONLY, dataclass
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Integers, Mask
from ..core.tracks.sample import Sample, as_numbers
from ..errors import InputError, Named, Note, Parts
from .headings import lookup

POINT_Z = "point_z"  # the column that a layer's own Z becomes


@dataclass(frozen=True)
class Columns:
    """The source's own columns, such as sex or HDOP. Each becomes an array only when it is asked for."""

    source: Any  # columns by name, such as a dict of arrays or a DataFrame
    rows: Integers  # the place of each fix in it

    @property
    def shape(self) -> tuple[int]:
        return (len(self.rows),)

    @property
    def names(self) -> list[str]:
        return list(self.source)

    def __getitem__(self, rows: Any) -> "Columns":
        return Columns(self.source, self.rows[rows])

    def numbers(self, name: str, option: str) -> Floats:
        """A column of numbers from 0, which an option names in any case or punctuation."""
        if not (found := lookup(self.names, name)):
            raise InputError(
                f"There is no column {name!r} for {option}; there are {', '.join(map(str, self.names))}."
            )
        return as_numbers(self.values(found), f"The {option} in {found!r}", len(self.rows))

    def values(self, name: str) -> NDArray[Any]:
        return np.asarray(self.source[name].take(self.rows), dtype=object)


@dataclass(frozen=True)
class Fixes(Sample):
    """A sample of any animals, in the CRS of its source. `xy` is NaN where a row has no position."""

    ids: NDArray[Any]  # the animal, as text; "" where a row has none
    _: KW_ONLY
    columns: Columns | None = None
    zone: tzinfo | None = None  # in which days, months and seasons begin; None: UTC
    time_problem: Note | None = None  # why the times of a file were not used, for the steps that need them

    @property
    def time_remedy(self) -> Parts:
        """What to tell a user whose step needs the times."""
        return (
            self.time_problem.parts
            if self.time_problem
            else ("If a column holds them, name it with ", Named("time"), ".")
        )

    @cached_property
    def local_times(self) -> NDArray[Any]:
        """The times as clocks in the `zone` showed them; NaT where a fix has none."""
        times = np.full(len(self), "NaT", "datetime64[us]") if self.times is None else self.times
        if self.zone is None:
            return times
        hours, places = np.unique(np.nan_to_num(self.seconds) // 3600, return_inverse=True)
        moments = (datetime.fromtimestamp(max(hour, 24) * 3600, self.zone) for hour in hours.tolist())
        ahead = [(moment.utcoffset() or timedelta()).total_seconds() for moment in moments]
        return times + np.array(ahead, np.int64).view("timedelta64[s]")[places]

    @cached_property
    def clocked(self) -> Mask:
        """Which fixes have a clock time. An animal that is only ever located at midnight has dates alone."""
        times, (names, codes) = self.local_times, self.animals
        later = self.timed & (times != times.astype("datetime64[D]"))
        return self.timed & (np.bincount(codes[later], minlength=len(names)) > 0)[codes]

    @cached_property
    def animals(self) -> tuple[list[str], Integers]:
        """The ids in alphabetical order, and each row's place in that list."""
        starts = np.flatnonzero(np.r_[True, self.ids[1:] != self.ids[:-1]][: len(self)])
        runs = self.ids[starts].tolist()
        places = {name: place for place, name in enumerate(sorted(set(runs)))}
        codes = np.fromiter(map(places.__getitem__, runs), np.intp, len(runs))
        return list(places), np.repeat(codes, np.diff(starts, append=len(self)))

    def tracks(self, among: Mask) -> dict[str, Integers]:
        """Each animal's rows among those given, in the order of time. Rows without a time come first."""
        names, codes = self.animals
        rows = np.flatnonzero(among)
        rows = rows[np.argsort(codes[rows].astype(np.min_scalar_type(len(names))), kind="stable")]
        parts = np.split(rows, np.searchsorted(codes[rows], np.arange(1, len(names))))
        if self.times is not None:
            parts = [part[np.argsort(self.times[part].view(np.int64), kind="stable")] for part in parts]
        return {name: part for name, part in zip(names, parts, strict=False) if len(part)}
