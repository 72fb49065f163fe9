"""The unit of area in what people read. Tables and layers always hold square kilometres.

This module imports nothing heavy.
"""

import statistics
from collections.abc import Iterable
from typing import NamedTuple

AUTOMATIC = "auto"


class AreaUnit(NamedTuple):
    name: str  # as the option takes it, and as a column or a terminal has it
    symbol: str
    square_metres: float

    @property
    def per_km2(self) -> float:
        return 1e6 / self.square_metres


M2, HECTARE, KM2 = AreaUnit("m2", "m²", 1.0), AreaUnit("ha", "ha", 1e4), AreaUnit("km2", "km²", 1e6)
ACRE, MI2 = AreaUnit("acres", "acres", 4046.8564224), AreaUnit("mi2", "mi²", 1609.344**2)
AREA_UNITS = {unit.name: unit for unit in (HECTARE, KM2, ACRE, MI2, M2)}


def unit_suiting(square_metres: Iterable[float]) -> AreaUnit:
    """The metric unit for the median of some areas.

    >>> [unit_suiting([area]).name for area in (250, 4280, 9e5, 1e6)]
    ['m2', 'ha', 'ha', 'km2']
    """
    median = statistics.median([area for area in square_metres if area > 0] or [KM2.square_metres])
    return KM2 if median >= KM2.square_metres else HECTARE if median >= 1000 else M2


def holds_km2(column: str) -> bool:
    """Whether a column of a table is in square kilometres."""
    return column.endswith("_km2") or column in ("gauss_low", "gauss_high")
