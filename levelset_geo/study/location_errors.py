"""Each fix's location error in metres, from a number, a column of metres, a DOP or an Argos class.

An error is the standard deviation of each coordinate.
"""

import math
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..errors import InputError, Named, Note
from .fixes import Columns, Fixes
from .headings import key, lookup, matching
from .numbers import numbers_in

METRES_PER_DOP = 7.0  # on each axis, which is 10 m in all
# Rough, as the fit revises them. Some makers write A, B and Z as -1, -2 and -3 or -9. G is a GPS fix.
ARGOS = {"g": 50, "3": 250, "2": 500, "1": 1000, "0": 3000, "a": 2000, "b": 5000, "z": 10_000}
ARGOS |= {"-1": ARGOS["a"], "-2": ARGOS["b"], "-3": ARGOS["z"], "-9": ARGOS["z"]}
NO_CLASS = 1500.0  # beside fixes that have one
LARGEST = 1e6  # metres
GLANCE = 2000  # fixes that are enough to tell what a column holds

# Whole names, in lower case without punctuation. Tags state an accuracy as a root-mean-square distance.
_DISTANCES = (
    "(eobs|gps|gnss)?(h|hor|horiz|horizontal|location|position|loc|pos)(acc|accuracy|error)(estimate|numerical)?m?"
    "|(gps)?accuracym?|(argos)?errorradiusm?"
)
_METRES = f"{_DISTANCES}|errorm"
_CLASSES = "argos(lc|locationclass|class|quality)|loc(ation)?class"
_PERHAPS_CLASSES = "lc(94)?|(loc|location)?quality|class|fix"
_DOPS = ("(gps)?(hdop|horizontaldilution.*)", "(gps)?dop", "(gps)?(pdop|positionaldilution.*)")


class Source(NamedTuple):
    """A column of errors."""

    column: str
    kind: str  # "stated accuracy" in metres, "Argos classes" or "DOP"


def recognised(columns: Columns | None) -> list[Source]:
    """The columns that tell of location error and hold some value, the most direct first."""
    if columns is None:
        return []
    glance = columns[:: 1 + len(columns.rows) // GLANCE]
    found = [Source(name, "stated accuracy") for name in _named(columns, _METRES)]
    found += [Source(name, "Argos classes") for name in columns.names if _holds_classes(glance, name)]
    found += [Source(name, "DOP") for pattern in _DOPS for name in _named(columns, pattern)]
    return [source for source in found if np.isfinite(_metres(glance, source)).any()]


def stated_errors(fixes: Fixes, error: Any) -> tuple[Floats | None, list[Source]]:
    """The metres that the setting `error` gives each fix, NaN where unknown, and the columns that it used."""
    if error is None:
        return None, []
    names = fixes.columns.names if fixes.columns else []
    if error == "auto":
        sources = recognised(fixes.columns)
    elif column := lookup(names, str(error)):
        sources = [_source(fixes.columns, column)]
    elif 0 <= (each := numbers_in([str(error)])[0]) <= LARGEST:
        return np.full(len(fixes), each) if each else None, []
    else:
        known = f" The columns are {', '.join(map(str, names[:40]))}." * bool(names)
        raise InputError(Named("error"), f" must be metres from 0, 'auto' or a column; got {error!r}.{known}")
    errors, used = np.full(len(fixes), np.nan), []
    for source in sources:
        metres = _metres(fixes.columns, source)
        if (new := np.isnan(errors) & np.isfinite(metres)).any():
            errors[new] = metres[new]
            used.append(source)
    if not used:
        lack = f"{sources[0].column!r} holds no" if sources else "No column is recognised as holding"
        raise InputError(f"{lack} location errors. Give ", Named("error"), " metres, or another column.")
    return errors, used


def completed(group: Fixes, sources: list[Source]) -> Fixes:
    """One group, with a usual error where a fix has none. A group without any is taken to have no errors."""
    if group.errors is None or not (known := np.isfinite(group.errors)).any():
        return replace(group, errors=None)
    argos = any(source.kind == "Argos classes" for source in sources)
    usual = min(NO_CLASS, group.errors[known].max()) if argos else np.median(group.errors[known])
    return replace(group, errors=np.where(known, group.errors, usual))


def unused_notes(fixes: Fixes) -> list[Note]:
    """Point out a column of errors that the run did not use."""
    if not (sources := recognised(fixes.columns)):
        return []
    usual = np.nanmedian(_metres(fixes.columns, sources[0]))
    found = f"The location errors in {sources[0].column!r} were not used. They are typically {usual:,.0f} m"
    return [Note.of("errors unused", f"{found}. To allow for them, set ", Named("error"), " to auto.")]


def _named(columns: Any, pattern: str) -> list[str]:
    return matching(columns.names, pattern) if columns and pattern else []


def _source(columns: Any, name: str) -> Source:
    """What a column that the user named holds: metres, unless its name or its values say otherwise."""
    cells = set(_cells(columns, name)[0]) & ARGOS.keys()
    if _named(columns, f"{_CLASSES}|{_PERHAPS_CLASSES}").count(name) or any(map(str.isalpha, cells)):
        return Source(name, "Argos classes")
    return Source(name, "DOP" if re.search("dop|dilution", key(name)) else "stated accuracy")


def _holds_classes(columns: Columns, name: str) -> bool:
    """A vague name must have the classes' values, with letters among them or a sign of Argos beside it."""
    if not re.fullmatch(_PERHAPS_CLASSES, key(name)):
        return bool(re.fullmatch(_CLASSES, key(name)))
    cells = set(_cells(columns, name)[0]) - {"", "nan", "none", "na", "<na>"}
    mixed = cells & set("abz") and cells & set("0123")
    return cells <= ARGOS.keys() and bool(mixed or _named(columns, ".*argos.*|ptt.*|platformid.*"))


def _metres(columns: Any, source: Source) -> Floats:
    """NaN where a cell is blank, or holds the 0 or the negative number that tags write for "unknown"."""
    cells, which = _cells(columns, source.column)
    if source.kind == "Argos classes":
        return np.array([ARGOS.get(cell, math.nan) for cell in cells])[which]
    per_axis = 0.5**0.5 if re.fullmatch(_DISTANCES, key(source.column)) else 1
    metres = numbers_in(cells) * (METRES_PER_DOP if source.kind == "DOP" else per_axis)
    return np.where((metres > 0) & (metres <= LARGEST), metres, np.nan)[which]


def _cells(columns: Columns, name: str) -> tuple[list[str], Any]:
    """A column's distinct cells as plain text, and which of them each fix has."""
    cells, which = np.unique(columns.values(name).astype(str), return_inverse=True)
    return [cell.strip().lower().removesuffix(".0") for cell in cells.tolist()], which
