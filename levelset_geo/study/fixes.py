"""The fixes of a whole study, as plain arrays."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import tzinfo
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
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
        # Only the distinct hours are converted, since pandas asks a zone about each time in turn.
        places, hours = pd.factorize(times.astype("datetime64[h]").astype(times.dtype), use_na_sentinel=False)
        local = pd.DatetimeIndex(hours, tz="UTC").tz_convert(self.zone).tz_localize(None)
        return times + (local.to_numpy() - hours)[places]

    @cached_property
    def clocked(self) -> Mask:
        """Which fixes have a clock time. An animal that is only ever located at midnight has dates alone."""
        times, (names, codes) = self.local_times, self.animals
        later = self.timed & (times != times.astype("datetime64[D]"))
        return self.timed & (np.bincount(codes[later], minlength=len(names)) > 0)[codes]

    @cached_property
    def animals(self) -> tuple[list[str], Integers]:
        """The ids in alphabetical order, and each row's place in that list."""
        starts = np.flatnonzero(np.r_[True, self.ids[1:] != self.ids[:-1]][: len(self)])  # of runs of one id
        codes, names = pd.factorize(self.ids[starts], sort=True)
        return names.tolist(), np.repeat(codes, np.diff(starts, append=len(self)))

    def tracks(self, among: Mask) -> dict[str, Integers]:
        """Each animal's rows among those given, in the order of time. Rows without a time come first."""
        names, codes = self.animals
        tracks = rows_by(np.where(among, codes, -1), names)
        if (times := self.times) is None:
            return tracks
        return {
            name: rows[times[rows].view(np.int64).argsort(kind="stable")] for name, rows in tracks.items()
        }


def rows_by(codes: Integers, names: Sequence[str]) -> dict[str, Integers]:
    """The rows of each name that has any, in the order of the names. The code -1 is that of none."""
    labels = pd.Series(pd.Categorical.from_codes(codes, pd.RangeIndex(len(names)), validate=False))
    found = labels.groupby(labels, observed=True).indices
    return {name: found[code] for code, name in enumerate(names) if len(found.get(code, ()))}
