"""Numbers as people, spreadsheets and tags write them in the cells of a table."""

import re
import unicodedata
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np

from ..core.arrays import Floats

_MINUS = dict.fromkeys([0x2010, 0x2011, 0x2012, 0x2013, 0x2014, 0x2212], "-")
_NUMBER = r"\d+(?:\.\d*)?"
_ANGLE = re.compile(
    rf"(?P<before>[-+(NSEW]?) ?(?P<degrees>{_NUMBER})(?: ?(?:[°ºO:D]|DEG(?:REES)?) ?| |(?=\D|$))"
    rf"(?:(?P<minutes>{_NUMBER})(?:[^\w.)-]{{1,3}}|(?=\D|$))(?:(?P<seconds>{_NUMBER})[^\w.)-]{{0,4}})?)?"
    r"(?P<after>[-)NSEWM]?)"
)
_THOUSANDS = re.compile(r"\d,\d{3}[,.]\d")


def numbers_in(cells: Collection[Any]) -> Floats:
    """NaN for what is no number. A comma is a decimal mark, unless some cell shows that it parts thousands.

    >>> numbers_in(["12,5", "30 m", 7, None]).tolist(), numbers_in(["1,200", "1,234.5"]).tolist()
    ([12.5, 30.0, 7.0, nan], [1200.0, 1234.5])
    """
    written = {str(cell) for cell in cells if not isinstance(cell, Real)}
    thousands = any(map(_THOUSANDS.search, written))
    read = {cell: _number(cell, thousands) for cell in written}
    return np.array([cell if isinstance(cell, Real) else read[str(cell)] for cell in cells], float)


def _number(cell: str, thousands: bool) -> float:
    cell = unicodedata.normalize("NFKC", cell[:60]).translate(_MINUS).strip().upper()
    cell = re.sub(r"(?<![.,]\d)(?<=\d)[ '](?=\d{3}(?!\d))", "", cell)
    if thousands or re.search(r",.*\.", cell):
        cell = re.sub(r",(?=\d{3}(?!\d))", "", cell)
    elif "," in cell:
        cell = re.sub(r"\.(?=\d{3}[.,])", "", cell).replace(",", ".")
    if re.fullmatch(rf"[-+]?(?:{_NUMBER}|\.\d+)(?:E[-+]?\d+)?", cell, re.ASCII):
        return float(cell)
    if not (angle := _ANGLE.fullmatch(cell)):
        return np.nan
    degrees, minutes, seconds = (float(angle[part] or 0) for part in ("degrees", "minutes", "seconds"))
    if max(minutes, seconds) > 60 or (angle["minutes"] and "." in angle["degrees"]):
        return np.nan
    negative = {angle["before"], angle["after"]} & set("-(SW")
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if negative else 1)
