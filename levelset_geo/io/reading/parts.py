"""One sheet's fixes: the columns are chosen, and read into arrays."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.arrays import Floats, Integers, Mask, Points
from ...errors import InputError, Note
from ...options import CLEANING, READING
from ...study.account import has_position
from ...study.cleaning import Cleaning
from ...study.geo.crs import Crs, in_metres
from ...study.headings import lookup, matching
from ...study.suspect_fixes import concerned
from .animals import LOOSE_NAMES, TAG_NAMES, Animals, find_animals, id_columns, ids_in
from .cleaning_options import cleaning_from
from .clocks import with_bare_dates
from .dates import zone_named
from .delimited import TableSearch, check_shape
from .flags import marks, sensor_column
from .positions import X_AND_Y, CrsLookup, Positions, coordinate_pairs, find_positions
from .table import NoFixes, Sheet, fits, listed, named, text, texts
from .times import Times, TimeSettings, find_times, is_time_name

OPTIONS = {option.name: option for option in (*READING, *CLEANING)}


@dataclass(frozen=True)
class Choices:
    """What the user said about the files."""

    clock: TimeSettings
    cleaning: Cleaning
    crs: Crs | None = None
    id: str | None = None
    x: str | None = None
    y: str | None = None
    time: str | Sequence[str] | None = None
    sheet: str | None = None
    encoding: str | None = None
    sensor: str | None = None
    crs_named: CrsLookup | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Choices":
        """Check the options of `READING` and `CLEANING`. None stands for one that is left out."""
        if unknown := set(options) - set(OPTIONS):
            raise InputError(f"There is no option {listed(unknown)}.")
        given = {name: value for name, value in options.items() if value is not None}
        reading = {each.name: each.checked(given[each.name]) for each in READING if each.name in given}
        reading |= {name: str(given[name]) for name in ("id", "x", "y") if name in given}
        if ("x" in given) != ("y" in given):
            raise InputError("Give both ", *X_AND_Y, ", or neither.")
        zone = zone_named(reading.pop("timezone")) if "timezone" in given else None
        clock = TimeSettings(zone, reading.pop("date_order", None))
        return cls(clock, cleaning_from(given, clock), **reading)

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
        return [name for pair in coordinate_pairs(columns)[:1] for name in (pair.x, pair.y)]

    def _is_text(self, name: str) -> bool:
        return bool(id_columns([name]) or is_time_name(name) or (self.id and lookup([name], self.id)))


@dataclass(frozen=True)
class Part:
    """The rows of one file, sheet or layer, and what they were found to hold."""

    label: str
    frame: pd.DataFrame
    positions: Positions
    ids: NDArray[Any]
    id_column: str | None  # None: the ids are the name of the file or sheet
    crowded: bool  # whether an animal is often in two places at once
    pool: bool  # whether the user has asked to take all animals as one
    times: Times
    marked: Integers
    notes: tuple[Note, ...]

    @property
    def choice(self) -> str:
        """The columns that were chosen, in words."""
        animal = "no column" if self.id_column is None or self.pool else repr(self.id_column)
        return f"position from {self.positions.source}; animal from {animal}; time from {self.times.source}"


def read_part(sheet: Sheet, label: str, name: str, choices: Choices) -> Part:
    """Read one sheet. Without a column of ids, it is one animal of this `name`."""
    frame = sheet.frame
    check_shape(0, frame.shape[1])
    positions = find_positions(sheet, crs=choices.crs, x=choices.x, y=choices.y, crs_named=choices.crs_named)
    among = has_position(positions.xy, degrees=positions.crs.is_geographic)
    times = find_times(frame, among, choices.time, replace(choices.clock, units=sheet.units))
    of_gps = any(
        "gps" in each.lower() for each in (positions.source, *(p.x for p in coordinate_pairs(frame)[:1]))
    )
    marked = marks(frame, gps=of_gps and (sheet.xy is not None or "gps" in positions.source.lower()))
    pool = (choices.id or "").lower() == "none" and lookup(frame, "none") is None
    name = text(name) or name
    if not (animals := None if pool else _given_animals(frame, name, choices)):
        judged = next((rows for rows in (among & (marked == 0), among) if rows.any()), ~among)
        points = _points(positions.xy, among, positions.crs.metres_per_unit)
        try:
            animals = find_animals(
                frame, points, times.values, judged, name, in_memory=not label, sensor=sensor_column(frame)
            )
        except InputError:
            if not pool:
                raise
            animals = Animals(None, np.full(len(frame), name, object), crowded=True)
    if positions.of_receivers and not _are_detections(animals.ids[among], positions.xy[among], times):
        raise NoFixes(
            f"{positions.source} seem to be where tags were put out. If they are fixes, give ", *X_AND_Y, "."
        )
    times = with_bare_dates(times, animals.ids, among)
    ids = np.where(animals.ids == "", name, animals.ids) if pool else animals.ids
    notes = [*sheet.notes, *positions.notes, *(() if pool else animals.notes)]
    for flag in matching(frame, "predeployment(?:data)?"):
        if len(rows := np.flatnonzero(fits(frame[flag], "yes|true") & among)):
            cases = concerned(ids, times.values, rows)
            early = f"{flag!r} marks {len(rows):,} of the fixes ({'; '.join(cases.values())})"
            kept = ". They are kept; deployments leave them out."
            notes.append(Note.of("before deployment", early, kept, animals=tuple(cases)))
    return Part(
        label, frame, positions, ids, animals.column, animals.crowded, pool, times, marked, tuple(notes)
    )


def _are_detections(ids: NDArray[Any], xy: Points, times: Times) -> bool:
    """Whether rows have times, and most animals are met with again and again, at more places than one."""
    places = pd.DataFrame({"id": ids, "place": xy[:, 0] + 1j * xy[:, 1]}).groupby("id")["place"]
    return times.values is not None and places.size().median() >= 3 and places.nunique().max() > 1


def with_shared_order(parts: list[Part], choices: Choices) -> list[Part]:
    """Give a short download the order of dates that all the other files with its columns show."""
    orders: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for part in parts:
        orders[tuple(part.frame)] |= {part.times.order} - {""}
    settled = []
    for part in parts:
        if part.times.problem and len(shown := orders[tuple(part.frame)]) == 1:
            among = has_position(part.positions.xy, degrees=False)
            clock = replace(choices.clock, likely=next(iter(shown)))
            times = find_times(part.frame, among, choices.time, clock)
            part = replace(part, times=with_bare_dates(times, part.ids, among))
        settled.append(part)
    return settled


def with_shared_animals(parts: list[Part], choices: Choices) -> list[Part]:
    """Judge the animal's column on all files of one form together: each alone may hold just one animal."""
    if choices.id is not None or choices.cleaning.deployments:
        return parts
    forms = defaultdict(list)
    for place, part in enumerate(parts):
        if matching([part.id_column or ""], LOOSE_NAMES) and part.times.values is not None:
            forms[tuple(part.frame), part.positions.crs.metres_per_unit].append(place)
    parts = list(parts)
    for (names, unit), places in forms.items():
        if len(alike := [parts[place] for place in places]) < 2 or len(id_columns(names)) < 2:
            continue
        xy = np.concatenate([part.positions.xy for part in alike])
        times = np.concatenate([part.times.values for part in alike if part.times.values is not None])
        judged = has_position(xy, degrees=unit is None) & (np.concatenate([p.marked for p in alike]) == 0)
        frame = pd.concat([part.frame[id_columns(names)].astype(object) for part in alike], ignore_index=True)
        animals = find_animals(frame, _points(xy, judged, unit), times, judged, "", in_memory=False)
        own_ids = np.split(animals.ids, np.cumsum([len(part.ids) for part in alike])[:-1])
        for place, part, ids in zip(places, alike, own_ids, strict=True):
            if animals.column not in (None, part.id_column) and ids.all():
                parts[place] = replace(
                    part, ids=ids, id_column=animals.column, notes=part.notes + animals.notes
                )
    return parts


def _points(xy: Points, among: Mask, unit: float | None) -> Floats:
    return in_metres(np.where(among[:, None], xy, 0), unit)


def _given_animals(frame: pd.DataFrame, name: str, choices: Choices) -> Animals | None:
    """The animals, if the user's options say where they are."""
    from_name = Animals(None, np.full(len(frame), name, object))
    if choices.id is not None:
        if choices.id.lower() == "file" and lookup(frame, "file") is None:
            return from_name
        column = named(frame, choices.id, "id")
        return Animals(column, ids_in(frame[column]))
    if choices.cleaning.deployments:  # the ids must be those that the deployments call collars
        collars = {each.collar for each in choices.cleaning.deployments}
        columns = dict.fromkeys(matching(frame, *TAG_NAMES) + id_columns(frame))
        ways = [*(Animals(column, texts(frame[column])) for column in columns), from_name]
        if any(matched := [pd.Series(way.ids).isin(collars).sum() for way in ways]):
            return ways[np.argmax(matched)]
    return None
