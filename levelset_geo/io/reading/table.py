"""A table as people and spreadsheets write it: the names of columns, and the text and numbers in cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.arrays import Floats, Mask, Points
from ...errors import InputError, Named, Note, Private
from ...study.geo.crs import Crs
from ...study.headings import lookup, plain
from ...study.numbers import numbers_in

MISSING = re.compile(r"[-.?*\s]*|#?n\.?/?a\.?|nan|nat|null|<null>|#\w+[!?]")


class NoFixes(InputError):
    """A file holds something else than fixes. In a folder or an archive it is passed over."""


@dataclass(frozen=True)
class Table:
    """The rows of one file, sheet or layer. The index counts rows of data from 0."""

    frame: pd.DataFrame
    title: str = ""  # where its file has several
    units: dict[str, str] = field(default_factory=dict)  # by column, from a row of units
    notes: tuple[Note, ...] = ()
    xy: Points | None = None  # a layer's geometry
    crs: Crs | None = None


def chosen_sheets(titles: list[str], sheet: str | None) -> list[str]:
    """The sheet or layer that the user named, or all of them."""
    if sheet is None:
        return titles
    if (title := lookup(titles, sheet)) is None:
        raise InputError(f"There is no sheet or layer {sheet!r}; there are {listed(titles, 20)}.")
    return [title]


def column_named(columns: Iterable[str], name: str, option: str) -> str:
    """As `lookup`, or by its number from 1, but refuse one that is not there."""
    columns = list(columns)
    numbered = {str(number): column for number, column in enumerate(columns, 1)}
    if (column := lookup(columns, name) or numbered.get(name.strip())) is None:
        raise InputError(
            f"There is no column {name!r} for ",
            Named(option),
            f". The columns are {listed(columns, 40) or 'none'}.",
        )
    return column


def listed(items: Iterable[object], most: int = 8) -> str:
    """Users' names or values, quoted, for a message of one line."""
    texts = [repr(str(item)[:60]) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def unique_names(names: list[str]) -> list[str]:
    """Name the nameless columns, and number the names that repeat in any case."""
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    result = []
    for place, name in enumerate(names, 1):
        base = name = name or f"column {place}"
        while name.casefold() in taken:
            repeats[base.casefold()] += 1
            name = f"{base} #{repeats[base.casefold()] + 1}"
        taken.add(name.casefold())
        result.append(name)
    return result


def text(value: Any) -> str:
    """A cell as text: 21.0 is "21", NA is "", and any gap is one plain space."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    visible = re.sub("[\u200b\u2060\ufeff\xad]", "", unicodedata.normalize("NFC", str(value)))
    written = re.sub(r"^(\d+)\.0$", r"\1", " ".join(visible.split()))
    return "" if written in ("NA", "N/A", "n/a", "NaN", "NULL") else written


def each_value(column: pd.Series, convert: Callable[[Any], Any], missing: Any, dtype: Any) -> NDArray[Any]:
    """Convert a column, calling `convert` once for each distinct value."""
    codes, values = pd.factorize(column)
    return np.array([*map(convert, values), missing], dtype)[codes]


def texts(column: pd.Series) -> NDArray[Any]:
    """A column as an array of `text`."""
    return each_value(column, text, "", object)


def cells_match(column: pd.Series, pattern: str) -> Mask:
    """Which cells fit the pattern, in any case."""
    fit = re.compile(pattern, re.IGNORECASE).fullmatch
    return each_value(column, lambda cell: bool(fit(plain(text(cell)[:100]))), False, bool)


def numbers(column: pd.Series) -> Floats:
    """A column as floats, with NaN for what is no number.

    >>> numbers(pd.Series(["12,5", "1 234.5", "33°30'S", "114.5 W", "N/A"])).tolist()
    [12.5, 1234.5, -33.5, -114.5, nan]
    """
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan, copy=True)
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float, na_value=np.nan, copy=True)
    rest = np.isnan(values) & column.notna().to_numpy()
    codes, cells = pd.factorize(column[rest])
    values[rest] = numbers_in(cells)[codes]
    return values


def unreadable(column: pd.Series, failed: Mask, what: str) -> list[Note]:
    """A note on the cells that failed although they hold something."""
    if not failed.any():
        return []
    cells = column[failed].dropna()
    cells = cells[~cells_match(cells, MISSING.pattern)]
    if cells.empty:
        return []
    count = f"{len(cells):,} of the cells in {column.name!r} cannot be read as {what}. The first is "
    first = Private(repr(str(cells.iloc[0])[:60]))
    return [Note.of("unreadable", count, first, f", in data row {cells.index[0] + 1}.")]
