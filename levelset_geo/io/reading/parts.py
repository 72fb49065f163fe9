"""One table's fixes: the columns are chosen, and read into arrays."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.arrays import Integers
from ...study.account import has_position
from ...study.cleaning import Cleaning
from .columns.animals import animal_column, several_animals
from .columns.cells import fits, texts
from .columns.flags import id_columns, marks, text
from .columns.names import ANIMAL_NAMES, TAG_NAMES, coordinate_pairs, lookup, matching, named, option
from .columns.positions import Crs, Positions, find_positions
from .tables.table import Table
from .times.choice import Times, TimeSettings, find_times, is_time_name
from .times.instants import NOT_A_TIME


@dataclass(frozen=True)
class Request:
    """What the user said about the files."""

    crs: Crs | None = None
    id: str | None = None
    x: str | None = None
    y: str | None = None
    time: str | Sequence[str] | None = None
    sheet: str | None = None
    clock: TimeSettings = field(default_factory=TimeSettings)
    cleaning: Cleaning = field(default_factory=Cleaning)

    def coordinates(self, columns: list[str]) -> list[str]:
        """The coordinate columns that make these names the header of a table of fixes."""
        if self.x is not None and self.y is not None:
            return [name for wish in (self.x, self.y) if (name := lookup(columns, wish))]
        return [name for pair in coordinate_pairs(columns)[:1] for name in (pair.x, pair.y)]

    def is_text(self, name: str) -> bool:
        """Whether a column must be kept as it is written."""
        return bool(id_columns([name]) or is_time_name(name) or (self.id and lookup([name], self.id)))


@dataclass(frozen=True)
class Part:
    """The rows of one file, sheet or layer, and what they were found to hold."""

    label: str
    frame: pd.DataFrame
    positions: Positions
    ids: NDArray[Any]
    id_column: str | None  # None: the ids are the name of the file or sheet
    times: Times
    marked: Integers
    notes: tuple[str, ...]

    @property
    def choice(self) -> str:
        """The columns that were chosen, in words."""
        animal = "the file's name" if self.id_column is None else repr(self.id_column)
        return f"position from {self.positions.source}; animal from {animal}; time from {self.times.source}"


def read_part(table: Table, label: str, name: str, request: Request) -> Part:
    """Read one table. Without a column of ids, it is one animal of this `name`."""
    frame = table.frame
    positions = find_positions(table, crs=request.crs, x=request.x, y=request.y)
    among = has_position(positions.xy, degrees=positions.crs.unit is None)
    column, ids = _ids(frame, among if among.any() else ~among, text(name) or name, request)
    times = find_times(frame, among, request.time, replace(request.clock, units=table.units))
    marked = marks(frame, len(frame), gps="gps" in positions.source.lower(), fits=fits)
    notes = [*table.notes, *positions.notes]
    if request.id is None and column and not matching([column], *ANIMAL_NAMES, *TAG_NAMES):
        notes.append(f"{column!r} was taken for the animal. If it is not, give {option('id')}.")
    if column is None and request.id is None and times.values is not None:
        notes += several_animals(frame, positions.xy, np.where(among, times.values, NOT_A_TIME))
    for flag in matching(frame, "predeployment(?:data)?"):
        if count := (fits(frame[flag], "yes|true") & among).sum():
            notes.append(f"{flag!r} marks {count:,} of the fixes. They are kept; deployments leave them out.")
    return Part(label, frame, positions, ids, column, times, marked, tuple(notes))


def with_shared_order(parts: list[Part], request: Request) -> list[Part]:
    """Give a short download the order of dates that all the other files with its columns show."""
    orders: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for part in parts:
        orders[tuple(part.frame)] |= {part.times.order} - {""}
    settled = []
    for part in parts:
        if part.times.problem and len(shown := orders[tuple(part.frame)]) == 1:
            among = has_position(part.positions.xy, degrees=False)
            clock = replace(request.clock, likely=next(iter(shown)))
            part = replace(part, times=find_times(part.frame, among, request.time, clock))
        settled.append(part)
    return settled


def _ids(frame: pd.DataFrame, among: Any, name: str, request: Request) -> tuple[str | None, NDArray[Any]]:
    from_name = None, np.broadcast_to(np.array(name, object), len(frame))
    if request.id is not None:
        if request.id.lower() == "file" and lookup(frame, "file") is None:
            return from_name
        column = named(frame, request.id, "id")
        return column, texts(frame[column])
    if request.cleaning.deployments:  # the ids must be those that the deployments call collars
        collars = {each.collar for each in request.cleaning.deployments}
        columns = dict.fromkeys(matching(frame, *TAG_NAMES) + id_columns(frame))
        choices = [*((column, texts(frame[column])) for column in columns), from_name]
        matched = [pd.Series(ids).isin(collars).sum() for _, ids in choices]
        if any(matched):
            return choices[np.argmax(matched)]
    return animal_column(frame, among) or from_name
