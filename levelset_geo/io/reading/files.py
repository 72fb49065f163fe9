"""Reads tracking files into fixes and one account of their rows. Needs pandas, but no GIS library."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.work import stage
from ...errors import InputError, Named, Note
from ..ownership import files_among
from .checks.not_tracks import count_places
from .columns.coordinate_systems import CrsLookup
from .columns.time_headings import is_time_name
from .fix_tables import FixTable, read_fix_table, with_shared_date_order
from .formats import read_tables
from .formats.delimited import NotText
from .formats.gps import read_kml_tracks
from .layouts import layout_of
from .options import ReadingOptions
from .questions import Question
from .screening import RESERVED, Tracking, screen_tables
from .sources import LAYERS, TABLES, LocalFile, explained, given_paths, sources
from .table import NoFixes, Table, listed, unique_names

# Reads the layers of a GIS file, or the one named.
LayerReader = Callable[[Path, str | None], list[Table]]
_TO_READ_IT = (" To read such a table, give it on its own, or name its ", Named("sheet"), ".")
_LOCATIONS = r"(?i)(?:-\d)?-Locations\.\w+$"  # ends the name of the main file in a portal's download


def read_tracking(
    paths: Any, *, read_layers: LayerReader | None = None, crs_named: CrsLookup | None = None, **given: Any
) -> Tracking:
    """Read files, folders or archives. The options are those of `options.READING` and `options.CLEANING`."""
    options = replace(ReadingOptions.of(given), crs_named=crs_named)
    own_tables = {path.resolve() for path in files_among(map(given.get, ("deployments", "exclusions")))}
    notes: list[Note] = []
    with tempfile.TemporaryDirectory() as scratch, stage(0.9):
        paths = given_paths(paths)
        files = sources(paths, Path(scratch), notes)
        files = [source for source in files if not source.found or source.path.resolve() not in own_tables]
        tables = _fix_tables(files, options, read_layers, notes)
        if not tables:
            raise InputError(
                f"There is no file of fixes in {listed(path.name for path in paths)}.",
                *(f" {note}" for note in notes),
            )
    tables = with_shared_date_order(tables, options)
    tracking = screen_tables(tables, _own_columns(tables), options, notes)
    read = {source.archive or source.path.resolve() for source in files} | own_tables
    return replace(tracking, account=replace(tracking.account, files=tuple(sorted(read))))


def _fix_tables(
    files: list[LocalFile], options: ReadingOptions, layers: LayerReader | None, notes: list[Note]
) -> list[FixTable]:
    """The tables of fixes. A file that the user did not name, or one sheet of several, may be passed over."""
    read: list[tuple[FixTable, bool]] = []  # and whether the user named it
    passed: dict[str, NoFixes] = {}
    repeating: list[str] = []
    downloads: set[str] = set()
    files = sorted(files, key=lambda source: not re.search(_LOCATIONS, source.label))
    for number, source in enumerate(files):
        with stage(1 / (len(files) - number)):
            for table, label, name in _labelled_tables(source, options, layers, passed):
                layout, named = layout_of(tuple(table.frame)), not source.found and not table.title
                if layout.replaces_download and re.search(_LOCATIONS, source.label):
                    downloads.add(re.sub(_LOCATIONS, "-", source.label))
                elif source.label.startswith(tuple(downloads)) and layout.sensor != "GPS":
                    repeating.append(label)
                    continue
                with _passed_over(label, passed, unless=named):
                    read.append((read_fix_table(table, label, name, options), named))
    if passed and not read:
        raise next(iter(passed.values()))
    is_list = _lists_among(read)
    lists = [table.label for (table, _), listing in zip(read, is_list, strict=True) if listing]
    for label in [label for label, error in passed.items() if isinstance(error, Question)]:
        notes.append(
            Note.of("not read", f"{label} was not read, as it seems to hold no animal's fixes.", *_TO_READ_IT)
        )
        del passed[label]
    if passed:
        notes.append(Note.of("not read", f"No fixes were found in {listed(passed, len(passed))}."))
    if repeating:
        why = "The file of locations holds the fixes of its download, so these were not read"
        notes.append(Note.of("not read", f"{why}: {listed(repeating, len(repeating))}."))
    if lists:
        why = "Tables without times or movement seem to list places or captures, and were not read"
        notes.append(Note.of("not read", f"{why}: {listed(lists, len(lists))}.", *_TO_READ_IT))
    return [table for (table, _), listing in zip(read, is_list, strict=True) if not listing]


def _lists_among(read: list[tuple[FixTable, bool]]) -> list[bool]:
    """Which tables list places or captures: beside tracks with other columns, no animal is seen to move."""
    if len({tuple(table.frame) for table, _ in read}) < 2:
        return [False] * len(read)
    grades: dict[tuple[str, ...], int] = defaultdict(int)  # 0 without times, 1 with, 2 for tracks
    for table, _ in read:
        timed = table.times.values is not None or table.times.problem is not None
        moves = (count_places(table.positions, table.animals.ids, table.located) > 1).any()
        grade = 2 if table.layout.name or (moves and (timed or table.animals.column)) else int(timed)
        grades[tuple(table.frame)] = max(grade, grades[tuple(table.frame)])
    best = max(grades.values())
    return [not named and grades[tuple(table.frame)] < best for table, named in read]


@contextmanager
def _passed_over(label: str, passed: dict[str, NoFixes], *, unless: bool) -> Iterator[None]:
    """Name the file in any error. If it holds no fixes, add it to `passed` and go on."""
    try:
        with explained(label):
            yield
    except NoFixes as error:
        if unless:
            raise
        passed[label] = error


def _labelled_tables(
    source: LocalFile, options: ReadingOptions, layers: LayerReader | None, passed: dict[str, NoFixes]
) -> list[tuple[Table, str, str]]:
    """A file's tables, each with its label for messages and the name of its animal if it has no ids."""
    tables = []
    with _passed_over(source.label, passed, unless=not source.found):
        tables = _tables_in(source, options, layers)
    timed = [table for table in tables if any(map(is_time_name, table.frame))] or tables
    labels = (f"{source.label} [{table.title}]" if table.title else source.label for table in tables)
    names = (table.title if len(timed) > 1 else source.stem for table in tables)
    return list(zip(tables, labels, names, strict=True))


def _tables_in(source: LocalFile, options: ReadingOptions, layers: LayerReader | None) -> list[Table]:
    suffix = source.path.suffix.lower()
    if suffix in (".kml", ".kmz") and (tracks := read_kml_tracks(source.read())):
        return tracks
    if suffix in LAYERS and suffix != ".xls":  # some programs give text that name
        if layers is None:
            raise NoFixes("This is a GIS file, not a table. Open it as a layer.")
        return layers(source.path, options.sheet)
    try:
        return read_tables(source.read(), options.search)
    except NoFixes as error:
        if layers is not None and (suffix not in TABLES or suffix == ".tab"):  # MapInfo's is a layer
            with suppress(InputError):
                return layers(source.path, options.sheet)
        if suffix in TABLES and isinstance(error, NotText):
            raise InputError(*error.parts) from None  # a damaged download is never passed over
        raise


def _own_columns(tables: list[FixTable]) -> pd.DataFrame:
    """The files' own columns, under names that a GIS file can hold beside id and time."""
    if len(tables) == 1:
        table = tables[0].frame.reset_index(drop=True)
    else:
        frames = (each.frame for each in tables)
        filled = (
            frame.dropna(axis=1, how="all") if frame[:1].isna().to_numpy().any() else frame
            for frame in frames
        )
        table = pd.concat(filled, ignore_index=True)
        table["source_file"] = np.repeat(
            np.array([each.label for each in tables], object), [len(each.frame) for each in tables]
        )
        for name in table.columns[table.dtypes == np.dtype(object)]:
            if pd.api.types.infer_dtype(table[name]).startswith("mixed"):  # numbers here, words there
                table[name] = table[name].astype(str).where(table[name].notna())
    table = table.drop(columns=[n for n in table if re.fullmatch(r"column \d+", n) and table[n].isna().all()])
    table.columns = pd.Index(unique_names([f"source_{n}" if n.lower() in RESERVED else n for n in table]))
    return table
