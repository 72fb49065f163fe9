"""From the parts of files, or one table of points, to fixes: every row gets its reason and is counted."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Integers, Mask, Points
from ...errors import InputError, Named, Note
from ...study.account import Account, Reason, aligned, leave_out, screen
from ...study.cleaning import Cleaning, clean, traits
from ...study.fixes import Columns, Fixes
from ...study.geo.crs import Crs
from ...study.suspect_fixes import placeholders, suspects
from .animals import numbers_rows
from .clocks import checked_clocks
from .copies import merge_copies
from .dates import NOT_A_TIME, read_stamps, zone_named
from .flags import dilution, keep_sensors, sensors
from .parts import Choices, Part, read_part
from .positions import DEGREES
from .table import Sheet, fits, listed, text, texts

ONE_ANIMAL = "all"  # the id of fixes that have none
# Choices that outlive the reading are columns of its table, and so survive any file or layer.
ZONE, SENSOR, POOLED = "local_zone", "sensor_use", "pooled"
Line = TypeVar("Line", str, Note)


@dataclass(frozen=True)
class Tracking:
    """Every row that was read, and what became of it."""

    fixes: Fixes
    reasons: Integers  # each row's `Reason`
    table: pd.DataFrame  # the source's own columns
    crs: Crs
    account: Account
    id_column: str | None  # of the first file
    time_columns: tuple[str, ...]

    @property
    def usable(self) -> Fixes:
        """The fixes that are used."""
        used = self.reasons == Reason.USED
        return self.fixes if used.all() else self.fixes[used]

    def description(self) -> str:
        """The account, with the columns chosen and each animal's time span and usual fix interval."""
        rows, times = self.account.rows(), self.fixes.times
        if times is not None:
            tracks = self.fixes.tracks((self.reasons == Reason.USED) & ~np.isnat(times))
            for row in rows:
                row.update(_span(times[tracks.get(row["id"], [])]))
        crs = f"CRS: {str(self.crs.definition)[:80]}"
        notes = [f"Note: {note}" for note in self.account.notes]
        asked = [f"Left out on request: {step}." for step in self.account.cleaning]
        return "\n".join(
            [*self.account.sources, crs, *asked, "", *aligned(rows), "", self.account.summary, *notes]
        )


def _span(times: Any) -> dict[str, str]:
    first, last = (str(time)[:19].replace("T", " ") for time in times[[0, -1]]) if len(times) else "--"
    interval = "-"
    if len(times) > 1:
        seconds = np.median(np.diff(times) / np.timedelta64(1, "s"))
        units = (("d", 86400), ("h", 3600), ("min", 60))
        unit, size = next(((unit, size) for unit, size in units if seconds >= 0.99 * size), ("s", 1))
        interval = f"{round(seconds / size, 1):g} {unit}"
    return {"first (UTC)": first, "last (UTC)": last, "interval": interval}


def screen_table(
    frame: pd.DataFrame,
    xy: Points | None,
    crs: Crs | None,
    *,
    name: str = ONE_ANIMAL,
    excluded: Callable[[Fixes], Mask] | None = None,
    screened: bool = False,
    **options: Any,
) -> Tracking:
    """Screen points `xy` with the attributes `frame`, such as a GeoDataFrame's or a QGIS layer's.

    The options are those of `options.READING` and `options.CLEANING`. Without `xy`, the coordinates are in
    the frame. Fixes without ids are one animal of this `name`, and `excluded` picks those that the user has
    struck out. A frame that was `screened` before has had its flags applied.
    """
    frame = frame.reset_index(drop=True)
    # Reading writes id and time first, and that id may be the user's own choice.
    ours = screened or [name for name in frame if name != "fid"][:2] == ["id", "time"]
    if options.get("time") is None and "time" in frame:
        cells = frame["time"].dropna()[:20]
        if ours if cells.empty else not np.isnat(list(read_stamps(cells).days.values())).all():
            options["time"] = "time"
    if options.get("id") is None and "id" in frame and ours:
        ids = texts(frame["id"][:100_000])
        if screened or (set(ids) - {"", "0"} and not numbers_rows(ids)):  # a blank Shapefile's id is 0
            options["id"] = "id"
    choices = Choices.of({**options, "crs": crs})
    part = read_part(Sheet(frame, xy=xy), "", name, choices)
    part = replace(part, marked=np.zeros_like(part.marked)) if screened else part
    return screen_parts([part], frame, choices, [], excluded, name)


def screen_parts(
    parts: list[Part],
    table: pd.DataFrame,
    choices: Choices,
    notes: list[Note],
    excluded: Callable[[Fixes], Mask] | None = None,
    name: str = ONE_ANIMAL,
) -> Tracking:
    """Join the parts, decide on every row, and count. Pooled animals get the `name`."""
    cleaning, notes = (
        choices.cleaning,
        [*notes, *_notes_by_file(parts, lambda p: [*p.notes, *p.times.remarks])],
    )
    xy, crs = _positions(parts)
    unit, ids = crs.metres_per_unit, np.concatenate([part.ids for part in parts])
    fixes = Fixes(xy, ids, times=_times(parts, doubtful=True), zone=_zone(parts, table, choices))
    pool, one = parts[0].pool, np.full(len(xy), name, object)
    pooled = POOLED in table and bool(fits(table[POOLED], "true|1").all())
    if pool and not (pooled := pooled or any(part.crowded for part in parts) or _side_by_side(fixes)):
        fixes = replace(fixes, ids=one)

    reasons = screen(fixes, degrees=crs.is_geographic, marked=np.concatenate([part.marked for part in parts]))
    leave_out(reasons, placeholders(fixes, reasons == Reason.USED, unit), Reason.NO_POSITION)
    ids, copies = merge_copies(parts, fixes, reasons, unit, rename=cleaning.deployments is None)
    fixes = replace(fixes, ids=ids) if copies else fixes
    sensor = choices.sensor or _remembered(table, SENSOR)
    notes += keep_sensors(fixes, np.concatenate([sensors(part.frame) for part in parts]), reasons, sensor)
    own_reasons = np.split(reasons, np.cumsum([len(part.ids) for part in parts])[:-1])
    in_use = [part for part, own in zip(parts, own_reasons, strict=True) if (own == Reason.USED).any()]
    if problems := _notes_by_file(in_use, lambda part: filter(None, [part.times.problem])):
        if cleaning.needs_times:
            raise InputError("The cleaning needs times. ", *problems[0].parts)
        fixes = replace(fixes, times=_times(parts, doubtful=False), time_problem=problems[0])
    times, clocks = checked_clocks(fixes, reasons == Reason.USED, unit, raw=bool(parts[0].label))
    fixes = replace(fixes, times=times) if clocks else fixes
    notes += [*copies, *clocks, *_name_notes(parts, fixes, cleaning)]

    if cleaning != Cleaning():
        dop = _dop(parts, notes) if cleaning.max_dop else None
        true = fixes if crs.is_local else replace(fixes, xy=crs.lonlat(xy))  # a map's metres may not be
        cleaned, reasons = clean(true, reasons, cleaning, unit=unit if crs.is_local else None, dop=dop)
        fixes = replace(fixes, ids=cleaned.ids)
    if excluded:
        leave_out(reasons, excluded(fixes), Reason.EXCLUDED)
    if not pooled or pool:  # the animals of a pooled frame can no longer be told apart
        notes += suspects(fixes, reasons == Reason.USED, unit=unit)

    taken = {column.lower() for column in (*table, "id", "time", "geometry", "geom", "fid", "reason")}
    added = {
        column: cells for column, cells in traits(fixes, cleaning).items() if column.lower() not in taken
    }
    lasting = {ZONE: choices.clock.zone and str(choices.clock.zone), SENSOR: choices.sensor, POOLED: pooled}
    table = table.assign(**added, **{column: value for column, value in lasting.items() if value})
    fixes = replace(
        fixes, ids=one if pool else fixes.ids, pooled=pooled, columns=Columns(table, np.arange(len(xy)))
    )
    sources = tuple(f"{files}{choice}." for files, choice in _by_file(parts, lambda part: [part.choice]))
    account = replace(Account.of(fixes, reasons), sources=sources, cleaning=cleaning.steps).noting(*notes)
    return Tracking(
        fixes, reasons, table, crs, account, None if pool else parts[0].id_column, parts[0].times.columns
    )


def _remembered(table: pd.DataFrame, column: str) -> str | None:
    values = table[column].dropna().unique() if column in table else []
    return text(values[0]) or None if len(values) == 1 else None


def _zone(parts: list[Part], table: pd.DataFrame, choices: Choices) -> tzinfo | None:
    """The zone in which days begin: the user's, now or at reading, else that of a frame's times."""
    if not choices.clock.zone and (name := _remembered(table, ZONE)):
        with suppress(InputError):  # a column of the user's own may have that name
            return zone_named(name)
    return choices.clock.zone or parts[0].times.zone


def _side_by_side(fixes: Fixes) -> bool:
    """Whether the ids are of several animals at a time, or may be, and so make no one track."""
    if fixes.times is None:
        return len(fixes.animals[0]) > 1
    spans = np.array(
        sorted(tuple(fixes.seconds[rows[[0, -1]]]) for rows in fixes.tracks(fixes.timed).values())
    )
    return bool((spans[1:, 0] < spans[:-1, 1]).any())


def _positions(parts: list[Part]) -> tuple[Points, Crs]:
    """All positions in one CRS: their own if they share it, else longitude and latitude."""
    located = [part for part in parts if np.isfinite(part.positions.xy).any()] or parts
    crs = located[0].positions.crs
    if any(part.positions.crs.definition != crs.definition for part in located):
        for part in (part for part in located if part.positions.crs.is_local):
            raise InputError(f"{part.label} has another CRS than the other files. Read it on its own.")
        xy, crs = np.concatenate([part.positions.crs.lonlat(part.positions.xy) for part in parts]), DEGREES
    else:
        xy = np.concatenate([part.positions.xy for part in parts])
    if crs.is_geographic:
        xy[(xy[:, 0] > 180) & (xy[:, 0] <= 360) & (np.abs(xy[:, 1]) <= 90), 0] -= 360
    return xy, crs


def _times(parts: list[Part], *, doubtful: bool) -> Any:
    """All times, or None. `doubtful` includes those whose order of day and month is not settled."""
    times = np.concatenate(
        [
            part.times.values
            if part.times.values is not None and (doubtful or not part.times.problem)
            else np.full(len(part.ids), NOT_A_TIME)
            for part in parts
        ]
    )
    return None if np.isnat(times).all() else times


def _dop(parts: list[Part], notes: list[Note]) -> Floats | None:
    """Each row's dilution of precision, or None if no file gives it."""
    found = [(part, dilution(part.frame)) for part in parts]
    if len(lacking := [part.label for part, dop in found if dop is None]) == len(parts):
        return None
    if lacking:
        notes.append(Note.of("no dop", f"There is no DOP in {listed(lacking)}, so no maximum applies there."))
    return np.concatenate([np.full(len(part.ids), np.nan) if dop is None else dop for part, dop in found])


def _by_file(parts: list[Part], lines: Callable[[Part], Iterable[Line]]) -> list[tuple[str, Line]]:
    """Each line once, after the files that it is true of."""
    labels = defaultdict(list)
    for part in parts:
        for line in lines(part):
            labels[line].append(part.label)
    return [(", ".join(files) + ": " if any(files) else "", line) for line, files in labels.items()]


def _notes_by_file(parts: list[Part], notes: Callable[[Part], Iterable[Note]]) -> list[Note]:
    return [replace(note, parts=(files, *note.parts)) for files, note in _by_file(parts, notes)]


def _name_notes(parts: list[Part], fixes: Fixes, cleaning: Cleaning) -> list[Note]:
    """Notes on names that may join two animals or split one."""
    names = pd.Series([name for name in fixes.animals[0] if name], dtype=object)
    stems = pd.Series([part.ids[0] for part in parts if not part.id_column and len(part.ids)], dtype=object)
    collars = set(names) if cleaning.deployments is None else {each.collar for each in cleaning.deployments}
    if cleaning.deployments is not None and collars.isdisjoint(names):
        unmatched = f"The deployments are of {listed(sorted(collars), 4)}, the fixes of {listed(names, 4)}"
        raise InputError(unmatched, ". Write the collars alike, or name their column with ", Named("id"), ".")
    alike = names[names.str.normalize("NFKC").str.casefold().str.rstrip(".").duplicated(keep=False)]
    doubts = {
        "The ids {} differ only in how they are typed, and are taken for different animals.": alike,
        "Files of the same name are taken for one animal: {}.": stems[stems.duplicated()].unique(),
        "The deployments do not list {}, whose fixes are left out.": names[~names.isin(collars)],
    }
    return [
        Note.of("names", doubt.format(listed(animals, len(animals))), animals=tuple(animals))
        for doubt, animals in doubts.items()
        if len(animals)
    ]
