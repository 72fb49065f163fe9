"""What the user said about the files, checked once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...errors import InputError, Named, did_you_mean
from ...options import CLEANING, READING
from ...study.geo.crs import Crs
from ...study.headings import lookup
from ...study.screening.cleaning import Cleaning
from .cleaning_options import cleaning_from
from .columns.animals import id_columns
from .columns.coordinate_systems import CrsLookup
from .columns.dates import zone_named
from .columns.positions import X_AND_Y, coordinate_pairs
from .columns.time_headings import is_time_name
from .columns.times import TimeSettings
from .formats.delimited import TableSearch
from .layouts import layout_of, present
from .table import listed

OPTIONS = {option.name: option for option in (*READING, *CLEANING)}
REPAIRS = ("swapped-dates", "bare-dates", "rollover", "unset-clock", "fill-ids")


@dataclass(frozen=True)
class ReadingOptions:
    """The options of `options.READING` and `options.CLEANING`."""

    clock: TimeSettings
    cleaning: Cleaning
    repairs: frozenset[str]
    crs: Crs | None = None
    id: str | None = None
    x: str | None = None
    y: str | None = None
    time: str | Sequence[str] | None = None
    sheet: str | None = None
    encoding: str | None = None
    sensor: str | None = None
    flagged: str | None = None
    crs_named: CrsLookup | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "ReadingOptions":
        """Check the options. None stands for one that is left out."""
        for name in sorted(options.keys() - OPTIONS.keys()):
            raise InputError(f"There is no option {name!r}.{did_you_mean(name, OPTIONS)}")
        given = {name: value for name, value in options.items() if value is not None}
        reading = {each.name: each.checked(given[each.name]) for each in READING if each.name in given}
        reading |= {name: str(given[name]) for name in ("id", "x", "y") if name in given}
        if ("x" in given) != ("y" in given):
            raise InputError("Give both ", *X_AND_Y, ", or neither.")
        zone = zone_named(reading.pop("timezone")) if "timezone" in given else None
        clock = TimeSettings(zone, reading.pop("date_order", None))
        wished = reading.pop("repair", ())
        repairs = frozenset(wished.lower().replace(",", " ").split() if isinstance(wished, str) else wished)
        if unknown := repairs.difference(REPAIRS):
            raise InputError(Named("repair"), f" takes {listed(REPAIRS)}; got {listed(sorted(unknown))}.")
        return cls(clock, cleaning_from(given, clock), repairs, **reading)

    @property
    def search(self) -> TableSearch:
        """How to find a table of fixes in a file."""
        wanted = tuple(filter(None, (self.x, self.y)))
        return TableSearch(
            self._coordinates, self._is_text, self._numbered, self.sheet, self.encoding, wanted
        )

    @property
    def _numbered(self) -> bool:
        return f"{self.x}{self.y}".isdecimal()

    def _coordinates(self, columns: list[str]) -> list[str]:
        if self.x is not None and self.y is not None and not self._numbered:
            return [name for wish in (self.x, self.y) if (name := lookup(columns, wish))]
        layout = layout_of(tuple(columns))
        if len(own := present(columns, layout.x) + present(columns, layout.y)) > 1:
            return own
        return [name for pair in coordinate_pairs(columns)[:1] for name in (pair.x, pair.y)]

    def _is_text(self, name: str) -> bool:
        return bool(id_columns([name]) or is_time_name(name) or (self.id and lookup([name], self.id)))
