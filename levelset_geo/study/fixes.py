"""The fixes of a whole study, as plain arrays."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ..core.arrays import Points


@dataclass(frozen=True)
class Fixes:
    """One entry for each row read, usable or not."""

    xy: Points  # in the CRS of the source; NaN where a row has no position
    ids: NDArray[Any]  # the animal, as text
    times: NDArray[Any] | None = None  # datetime64[us] in UTC; NaT where a row has none

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, rows: Any) -> "Fixes":
        return Fixes(self.xy[rows], self.ids[rows], None if self.times is None else self.times[rows])
