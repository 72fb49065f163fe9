"""From the tables of files, or one table of points, to fixes: every row gets its reason and is counted."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Integers, Mask, Points
from ...errors import InputError, Note
from ...study.fixes import Columns, Fixes
from ...study.geo.crs import Crs
from ...study.screening.account import Account, Reason, aligned, leave_out, screen
from ...study.screening.cleaning import Cleaning, clean, traits
from ...study.screening.exclusions import excluded_fixes
from ...study.screening.suspect_fixes import placeholders, suspects
from .checks.clocks import check_dates, check_gaps, outlying_times
from .checks.copies import doubled_rows, merge_copies
from .checks.names import check_names, require_distinct_animals
from .checks.sensors import keep_sensors
from .columns.animals import numbers_rows
from .columns.coordinate_systems import DEGREES
from .columns.dates import NOT_A_TIME, parse_times, zone_named
from .columns.quality import dilution, flagged_by_user
from .fix_tables import FixTable, read_fix_table
from .options import ReadingOptions
from .table import Table, cells_match, listed, text

ONE_ANIMAL = "all"  # the id of fixes that have none
# Choices that outlive the reading are columns of its table, and so survive any file or layer.
ZONE, SENSOR, POOLED = "local_zone", "sensor_use", "pooled"
RESERVED = ("id", "time", "geometry", "geom", "fid", "reason")  # the names of our own columns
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
        if ours if cells.empty else not np.isnat(list(parse_times(cells).days.values())).all():
            options["time"] = "time"
    if options.get("id") is None and "id" in frame and (screened or (ours and _names_animals(frame["id"]))):
        options["id"] = "id"
    checked = ReadingOptions.of({**options, "crs": crs})
    table = read_fix_table(Table(frame, xy=xy), "", name, checked)
    table = replace(table, marked=np.zeros_like(table.marked)) if screened else table
    return screen_tables([table], frame, checked, [], excluded, name)


def _names_animals(ids: pd.Series) -> bool:
    return bool(ids.notna().any()) and not numbers_rows(ids)


def screen_tables(
    tables: list[FixTable],
    columns: pd.DataFrame,
    options: ReadingOptions,
    notes: list[Note],
    excluded: Callable[[Fixes], Mask] | None = None,
    name: str = ONE_ANIMAL,
) -> Tracking:
    """Join the tables, whose own `columns` are joined already, and decide on every row.

    Pooled animals get the `name`.
    """
    tables = [
        replace(each, times=check_dates(each.times, each.animals.ids, each.located, options.repairs))
        for each in tables
    ]
    notes = notes + _notes_by_file(
        tables, lambda t: filter(None, [*t.notes, *t.times.notes, t.times.problem])
    )
    xy, crs = _positions(tables)
    ids, unit = np.concatenate([each.animals.ids for each in tables]), crs.metres_per_unit
    fixes = Fixes(xy, ids, times=_times(tables, doubtful=True), zone=_zone(tables, columns, options))
    pool, one = tables[0].pool, np.full(len(xy), name, object)
    pooled = POOLED in columns and bool(cells_match(columns[POOLED], "true|1").all())
    if pool and not (pooled := pooled or any(t.animals.simultaneous for t in tables) or _side_by_side(fixes)):
        fixes = replace(fixes, ids=one)

    fixes, reasons = _leave_out_unusable(tables, columns, fixes, crs, options, notes)
    fixes = _without_doubtful_times(tables, fixes, reasons, options.cleaning)
    fixes, clock_notes = check_gaps(fixes, reasons == Reason.USED, options.repairs)
    notes += [*clock_notes, *check_names(tables, fixes, options.cleaning)]
    if options.cleaning != Cleaning():
        dop = _dop(tables, notes) if options.cleaning.max_dop else None
        true = fixes if crs.is_local else replace(fixes, xy=crs.lonlat(xy))  # a map's metres may not be true
        cleaned, reasons = clean(
            true, reasons, options.cleaning, unit=unit if crs.is_local else None, dop=dop
        )
        fixes = replace(fixes, ids=cleaned.ids)
    if exclusions := options.cleaning.exclusions:
        named = replace(fixes, ids=ids) if pool and options.cleaning.deployments is None else fixes
        struck_out, unmatched = excluded_fixes(named, exclusions)
        leave_out(reasons, struck_out, Reason.EXCLUDED)
        notes += unmatched
    if excluded:
        leave_out(reasons, excluded(fixes), Reason.EXCLUDED)
    notes += outlying_times(fixes, reasons == Reason.USED)
    if not pooled or pool:  # the animals of a pooled frame can no longer be told apart
        notes += suspects(fixes, reasons == Reason.USED, unit=unit)

    taken = {column.lower() for column in (*columns, *RESERVED)}
    added = {
        each: cells for each, cells in traits(fixes, options.cleaning).items() if each.lower() not in taken
    }
    lasting = {ZONE: options.clock.zone and str(options.clock.zone), SENSOR: options.sensor, POOLED: pooled}
    columns = columns.assign(**added, **{column: value for column, value in lasting.items() if value})
    fixes = replace(
        fixes, ids=one if pool else fixes.ids, pooled=pooled, columns=Columns(columns, np.arange(len(xy)))
    )
    sources = tuple(f"{files}{choice}." for files, choice in _by_file(tables, lambda each: [each.choice]))
    account = replace(Account.of(fixes, reasons), sources=sources, cleaning=options.cleaning.steps)
    id_column = None if pool else tables[0].animals.column
    return Tracking(fixes, reasons, columns, crs, account.noting(*notes), id_column, tables[0].times.columns)


def _leave_out_unusable(
    tables: list[FixTable],
    columns: pd.DataFrame,
    fixes: Fixes,
    crs: Crs,
    options: ReadingOptions,
    notes: list[Note],
) -> tuple[Fixes, Integers]:
    """Each row's `Reason` before any cleaning. Copies may give their fixes another id."""
    marked = np.concatenate([each.marked for each in tables])
    if options.flagged:
        leave_out(marked, flagged_by_user(columns, options.flagged), Reason.FLAGGED)
    reasons = screen(fixes, degrees=crs.is_geographic, marked=marked)
    leave_out(reasons, placeholders(fixes, reasons == Reason.USED, crs.metres_per_unit), Reason.NO_POSITION)
    if tables[0].label:
        leave_out(reasons, np.concatenate(list(map(doubled_rows, tables))), Reason.REPEAT)
    sensors = np.concatenate([each.sensors for each in tables])
    if len(tables) > 1:
        infer = options.cleaning.deployments is None and options.id in (None, "none")
        ids, copy_notes = merge_copies(tables, fixes, reasons, crs.metres_per_unit, rename=infer)
        fixes = replace(fixes, ids=ids)
        notes += copy_notes
        if infer and options.id is None:
            require_distinct_animals(tables, fixes, reasons == Reason.USED, sensors, crs.metres_per_unit)
    notes += keep_sensors(fixes, sensors, reasons, options.sensor or _remembered(columns, SENSOR))
    return fixes, reasons


def _without_doubtful_times(
    tables: list[FixTable], fixes: Fixes, reasons: Integers, cleaning: Cleaning
) -> Fixes:
    """Times whose order of day and month is not settled have served to find repeats, and go no further."""
    own_reasons = np.split(reasons, np.cumsum([len(each.frame) for each in tables])[:-1])
    in_use = [each for each, own in zip(tables, own_reasons, strict=True) if (own == Reason.USED).any()]
    if not (problems := _notes_by_file(in_use, lambda each: filter(None, [each.times.problem]))):
        return fixes
    if cleaning.needs_times:
        raise InputError("The cleaning needs times. ", *problems[0].parts)
    return replace(fixes, times=_times(tables, doubtful=False), time_problem=problems[0])


def _remembered(table: pd.DataFrame, column: str) -> str | None:
    values = table[column].dropna().unique() if column in table else []
    return text(values[0]) or None if len(values) == 1 else None


def _zone(tables: list[FixTable], table: pd.DataFrame, options: ReadingOptions) -> tzinfo | None:
    """The zone in which days begin: the user's, now or at reading, else that of a frame's times."""
    if not options.clock.zone and (name := _remembered(table, ZONE)):
        with suppress(InputError):  # a column of the user's own may have that name
            return zone_named(name)
    return options.clock.zone or tables[0].times.zone


def _side_by_side(fixes: Fixes) -> bool:
    """Whether the ids are of several animals at a time, or may be, and so make no one track."""
    if fixes.times is None:
        return len(fixes.animals[0]) > 1
    spans = np.array(
        sorted(tuple(fixes.seconds[rows[[0, -1]]]) for rows in fixes.tracks(fixes.timed).values())
    )
    return bool((spans[1:, 0] < spans[:-1, 1]).any())


def _positions(tables: list[FixTable]) -> tuple[Points, Crs]:
    """All positions in one CRS: their own if they share it, else longitude and latitude."""
    located = [each for each in tables if np.isfinite(each.positions.xy).any()] or tables
    crs = located[0].positions.crs
    if any(each.positions.crs.definition != crs.definition for each in located):
        for each in (each for each in located if each.positions.crs.is_local):
            raise InputError(f"{each.label} has another CRS than the other files. Read it on its own.")
        xy, crs = np.concatenate([each.positions.crs.lonlat(each.positions.xy) for each in tables]), DEGREES
    else:
        xy = np.concatenate([each.positions.xy for each in tables])
    if crs.is_geographic:
        xy[(xy[:, 0] > 180) & (xy[:, 0] <= 360) & (np.abs(xy[:, 1]) <= 90), 0] -= 360
    return xy, crs


def _times(tables: list[FixTable], *, doubtful: bool) -> Any:
    """All times, or None. `doubtful` includes those whose order of day and month is not settled."""
    times = np.concatenate(
        [
            each.times.values
            if each.times.values is not None and (doubtful or not each.times.problem)
            else np.full(len(each.frame), NOT_A_TIME)
            for each in tables
        ]
    )
    return None if np.isnat(times).all() else times


def _dop(tables: list[FixTable], notes: list[Note]) -> Floats | None:
    """Each row's dilution of precision, or None if no file gives it."""
    found = [(each, dilution(each.frame)) for each in tables]
    if len(lacking := [each.label for each, dop in found if dop is None]) == len(tables):
        return None
    if lacking:
        notes.append(Note.of("no dop", f"There is no DOP in {listed(lacking)}, so no maximum applies there."))
    return np.concatenate([np.full(len(each.frame), np.nan) if dop is None else dop for each, dop in found])


def _by_file(tables: list[FixTable], lines: Callable[[FixTable], Iterable[Line]]) -> list[tuple[str, Line]]:
    """Each line once, after the files that it is true of."""
    labels = defaultdict(list)
    for each in tables:
        for line in lines(each):
            labels[line].append(each.label)
    return [(", ".join(files) + ": " if any(files) else "", line) for line, files in labels.items()]


def _notes_by_file(tables: list[FixTable], notes: Callable[[FixTable], Iterable[Note]]) -> list[Note]:
    return [replace(note, parts=(files, *note.parts)) for files, note in _by_file(tables, notes)]
