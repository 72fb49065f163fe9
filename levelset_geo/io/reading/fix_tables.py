"""The fixes of one file, sheet or layer: its columns are chosen, and read into arrays."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.arrays import Integers, Mask
from ...errors import InputError, Note
from ...study.headings import lookup, matching
from ...study.screening.account import has_position
from .checks.not_tracks import require_animals_positions, require_tracks
from .checks.pooling import Tracks
from .columns.animals import TAG_NAMES, Animals, find_animals, id_columns, ids_in
from .columns.positions import Positions, find_positions, with_side_headings
from .columns.quality import flag_notes, flagged_rows, sensors_in
from .columns.times import Times, find_times
from .formats.delimited import check_shape
from .layouts import Layout, layout_of, present
from .options import ReadingOptions
from .table import Table, column_named, text, texts


@dataclass(frozen=True)
class FixTable:
    """The rows of one file, sheet or layer, and what they were found to hold."""

    label: str  # as messages name it; empty for a frame or a QGIS layer
    frame: pd.DataFrame
    layout: Layout
    positions: Positions
    located: Mask  # the rows that have a position
    animals: Animals
    pool: bool  # whether the user has asked to take all animals as one
    times: Times
    marked: Integers  # each row's `Reason`, as the table's own flags give it
    sensors: NDArray[Any]
    notes: tuple[Note, ...]

    @property
    def choice(self) -> str:
        """The columns that were chosen, in words."""
        animal = "no column" if self.animals.column is None or self.pool else repr(self.animals.column)
        maker = f"{self.layout.name} layout; " if self.layout.name else ""
        position, time = self.positions.source, self.times.source
        return f"{maker}position from {position}; animal from {animal}; time from {time}"


def read_fix_table(table: Table, label: str, name: str, options: ReadingOptions) -> FixTable:
    """Read one table. Without a column of ids, it is one animal of this `name`."""
    check_shape(0, table.frame.shape[1])
    layout, name = layout_of(tuple(table.frame)), text(name) or name
    table = with_side_headings(table, layout)
    frame = table.frame
    positions = find_positions(table, layout, options.crs, options.x, options.y, options.crs_named)
    located = has_position(positions.xy, degrees=positions.crs.is_geographic)
    notes = [*table.notes, *positions.notes]
    if options.x is None and not layout.name:
        notes += require_animals_positions(frame, positions, located)
    times = find_times(frame, located, options.time, replace(options.clock, units=table.units), layout)
    sensors = sensors_in(frame, layout, positions)
    marked = flagged_rows(frame, layout, sensors)
    pool = (options.id or "").lower() == "none" and lookup(frame, "none") is None
    if pool or not (animals := _given_animals(frame, name, options)):
        judged = next((rows for rows in (located & (marked == 0), located) if rows.any()), ~located)
        tracks = Tracks(positions.xy, positions.crs.metres_per_unit, times.values, judged, sensors)
        try:
            fill = "fill-ids" in options.repairs
            taken = [*times.columns, *present(frame, layout.not_ids)]  # Tag is German for day
            others = frame.drop(columns=taken, errors="ignore")
            animals = find_animals(others, layout, tracks, name, prefer_id=not label, fill=fill)
            require_tracks(frame, layout, positions, animals, judged)
        except InputError:
            if not pool:
                raise
            animals = Animals(None, np.full(len(frame), name, object), simultaneous=True)
    if pool:
        animals = replace(animals, ids=np.where(animals.ids == "", name, animals.ids), notes=())
    notes += [*animals.notes, *(() if options.flagged else flag_notes(frame, located & (marked == 0)))]
    return FixTable(
        label, frame, layout, positions, located, animals, pool, times, marked, sensors, tuple(notes)
    )


def with_shared_date_order(tables: list[FixTable], options: ReadingOptions) -> list[FixTable]:
    """Give a short download the order of dates that all the other files with its columns show."""
    orders: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for table in tables:
        orders[tuple(table.frame)] |= {table.times.order} - {""}
    settled = []
    for table in tables:
        if table.times.problem and len(shown := orders[tuple(table.frame)]) == 1:
            clock = replace(options.clock, order_elsewhere=next(iter(shown)))
            times = find_times(table.frame, table.located, options.time, clock, table.layout)
            table = replace(table, times=times)
        settled.append(table)
    return settled


def _given_animals(frame: pd.DataFrame, name: str, options: ReadingOptions) -> Animals | None:
    """The animals, if the user's options say where they are."""
    from_name = Animals(None, np.full(len(frame), name, object))
    if options.id is not None:
        if options.id.lower() == "file" and lookup(frame, "file") is None:
            return from_name
        column = column_named(frame, options.id, "id")
        return Animals(column, ids_in(frame[column], fill="fill-ids" in options.repairs))
    if options.cleaning.deployments:  # the ids must be those that the deployments call collars
        collars = {each.collar for each in options.cleaning.deployments}
        columns = dict.fromkeys(matching(frame, *TAG_NAMES) + id_columns(frame))
        ways = [*(Animals(column, texts(frame[column])) for column in columns), from_name]
        if any(matched := [pd.Series(way.ids).isin(collars).sum() for way in ways]):
            return ways[np.argmax(matched)]
    return None
