"""Text and numbers from cells, as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....core.arrays import Floats, Mask
from .flags import cell_fits, text

MISSING = re.compile(r"[-.?*\s]*|#?n\.?/?a\.?|nan|nat|null|<null>|#\w+[!?]")
_MINUS = dict.fromkeys([0x2010, 0x2011, 0x2012, 0x2013, 0x2014, 0x2212], "-")
_NUMBER = r"\d+(?:\.\d*)?"
_ANGLE = re.compile(
    rf"(?P<before>[-+(NSEW]?) ?(?P<degrees>{_NUMBER})(?: ?(?:[°ºO:D]|DEG(?:REES)?) ?| |(?=\D|$))"
    rf"(?:(?P<minutes>{_NUMBER})(?:[^\w.)-]{{1,3}}|(?=\D|$))(?:(?P<seconds>{_NUMBER})[^\w.)-]{{0,4}})?)?"
    r"(?P<after>[-)NSEWM]?)"
)


def each_value(column: pd.Series, convert: Callable[[Any], Any], missing: Any, dtype: Any) -> NDArray[Any]:
    """Convert a column, calling `convert` once for each distinct value."""
    codes, values = pd.factorize(column)
    return np.array([*map(convert, values), missing], dtype)[codes]


def texts(column: pd.Series) -> NDArray[Any]:
    """A column as an array of `text`."""
    return each_value(column, text, "", object)


def fits(column: pd.Series, pattern: str) -> Mask:
    """Which cells fit the pattern, in any case."""
    return each_value(column, lambda cell: cell_fits(cell, pattern), False, bool)


def numbers(column: pd.Series) -> Floats:
    """A column as floats, with NaN for what is no number.

    >>> numbers(pd.Series(["12,5", "1 234.5", "33°30'S", "114.5 W", "N/A"])).tolist()
    [12.5, 1234.5, -33.5, -114.5, nan]
    """
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan, copy=True)
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float, na_value=np.nan, copy=True)
    rest = np.isnan(values) & column.notna().to_numpy()
    # A comma is a decimal mark, unless some cell shows that commas part thousands here.
    thousands = bool(column[rest][:1000].astype(str).str.contains(r"\d,\d{3}[,.]\d").any())
    values[rest] = each_value(column[rest], lambda cell: _number(str(cell), thousands), np.nan, float)
    return values


def _number(cell: str, thousands: bool) -> float:
    cell = unicodedata.normalize("NFKC", cell[:60]).translate(_MINUS).strip().upper()
    cell = re.sub(r"(?<![.,]\d)(?<=\d)[ '](?=\d{3}(?!\d))", "", cell)
    if thousands or re.search(r",.*\.", cell):
        cell = re.sub(r",(?=\d{3}(?!\d))", "", cell)
    elif "," in cell:
        cell = re.sub(r"\.(?=\d{3}[.,])", "", cell).replace(",", ".")
    if re.fullmatch(rf"[-+]?(?:{_NUMBER}|\.\d+)(?:E[-+]\d+)?", cell, re.ASCII):
        return float(cell)
    if not (angle := _ANGLE.fullmatch(cell)):
        return np.nan
    degrees, minutes, seconds = (float(angle[part] or 0) for part in ("degrees", "minutes", "seconds"))
    if max(minutes, seconds) > 60 or (angle["minutes"] and "." in angle["degrees"]):
        return np.nan
    negative = {angle["before"], angle["after"]} & set("-(SW")
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if negative else 1)


def unreadable(column: pd.Series, failed: Mask, what: str) -> list[str]:
    """A note on the cells that failed although they hold something."""
    cells = column[failed].dropna()
    cells = cells[~fits(cells, MISSING.pattern)]
    if cells.empty:
        return []
    return [
        f"{len(cells):,} of the cells in {column.name!r} cannot be read as {what}. "
        f"The first is {str(cells.iloc[0])[:60]!r}, in data row {cells.index[0] + 1}."
    ]
