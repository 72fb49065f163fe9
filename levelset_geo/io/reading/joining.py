"""Joins the parts of several files or sheets: one CRS, one table, and downloads that overlap."""

from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Integers, Points
from ...errors import InputError
from ...study.account import Reason
from ...study.fixes import Fixes
from .columns.animals import dilution
from .columns.names import listed
from .columns.positions import DEGREES, Crs
from .parts import Part
from .tables.header import distinct
from .times.instants import NOT_A_TIME

RESERVED = ("id", "time", "geometry", "geom", "fid", "reason")


def joined_positions(parts: list[Part]) -> tuple[Points, Crs]:
    """All positions in one CRS: their own if they share it, else longitude and latitude."""
    located = [part for part in parts if np.isfinite(part.positions.xy).any()] or parts
    crs = located[0].positions.crs
    pieces = [part.positions.xy for part in parts]
    if any(part.positions.crs != crs for part in located):
        for place, part in enumerate(parts):
            own = part.positions.crs
            if own.to_degrees:
                pieces[place] = own.to_degrees(pieces[place])
            elif own.unit is not None and np.isfinite(pieces[place]).any():
                raise InputError(f"{part.label} has another CRS than the other files. Read it on its own.")
        crs = DEGREES
    xy = np.concatenate(pieces)
    if crs.unit is None:
        xy[(xy[:, 0] > 180) & (xy[:, 0] <= 360) & (np.abs(xy[:, 1]) <= 90), 0] -= 360
    return xy, crs


def joined_times(parts: list[Part], *, doubtful: bool) -> Any:
    """All times, or None. `doubtful` includes those whose order of day and month is not settled."""
    pieces = [part.times.values if doubtful or not part.times.problem else None for part in parts]
    if all(piece is None for piece in pieces):
        return None
    blanks = (np.full(len(part.ids), NOT_A_TIME) for part in parts)
    return np.concatenate(
        [blank if piece is None else piece for piece, blank in zip(pieces, blanks, strict=True)]
    )


def joined_dop(parts: list[Part], notes: list[str]) -> Floats | None:
    """Each row's dilution of precision, or None if no file gives it."""
    found = [dilution(part.frame) for part in parts]
    if not any(found):
        return None
    if lacking := [part.label for part, each in zip(parts, found, strict=True) if not each]:
        notes.append(f"There is no DOP in {listed(lacking)}, so the maximum is not applied there.")
    return np.concatenate(
        [f[1] if f else np.full(len(p.ids), np.nan) for p, f in zip(parts, found, strict=True)]
    )


def joined_table(parts: list[Part]) -> pd.DataFrame:
    """The files' own columns, under names that a GIS file can hold beside id and time."""
    frames = []
    for part in parts:
        frame = part.frame.assign(source_file=part.label) if len(parts) > 1 else part.frame
        frames.append(
            frame.rename(columns=lambda name: f"source_{name}" if name.lower() in RESERVED else name)
        )
    if len(frames) == 1:
        table = frames[0].reset_index(drop=True)
    else:
        table = pd.concat([frame.dropna(axis=1, how="all") for frame in frames], ignore_index=True)
        for name in table.columns[table.dtypes == np.dtype(object)]:
            if pd.api.types.infer_dtype(table[name]).startswith("mixed"):  # numbers here, words there
                table[name] = table[name].astype(str).where(table[name].notna())
    table.columns = pd.Index(distinct(list(table.columns)))
    return table


def merge_overlaps(parts: list[Part], fixes: Fixes, reasons: Integers) -> list[str]:
    """Find the fixes that are in two files without being exact repeats.

    A copy that a spreadsheet saved without seconds is given the reason of a repeat. The same fixes under
    the names of two files get a note, since only the user knows the animal.
    """
    if len(parts) < 2 or fixes.times is None:
        return []
    rows = np.flatnonzero((reasons == Reason.USED) & ~np.isnat(fixes.times))
    minutes = fixes.times[rows].astype("datetime64[m]")
    part = np.repeat(np.arange(len(parts)), [len(each.ids) for each in parts])[rows]
    exact = np.isin(part, part[minutes != fixes.times[rows]])
    unnamed = np.array([each.id_column is None for each in parts])[part]
    if exact.all() and not unnamed.any():
        return []
    x, y = fixes.xy[rows].round(6).T
    same = pd.DataFrame({"minute": minutes.view(np.int64), "x": x, "y": y})
    fix = same.groupby(list(same), sort=False).ngroup().to_numpy()
    animal = fixes.animals[1][rows]
    of_animal = fix * len(fixes.animals[0]) + animal
    reasons[rows[~exact & np.isin(of_animal, of_animal[exact])]] = Reason.REPEAT
    shared = unnamed & (pd.Series(animal).groupby(fix).transform("nunique").to_numpy() > 1)
    if not shared.any():
        return []
    return [
        f"{listed(parts[each].label for each in np.unique(part[shared]))} share fixes with other files, but "
        "each is taken for an animal, since it names none. If they are downloads of one collar, give "
        "deployments that list each file's name as a collar of that animal."
    ]
