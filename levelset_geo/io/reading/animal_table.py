"""The table of animals: a plain sheet with an id, and further columns such as sex, mass and site."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...study.animals import AnimalTable, one_spelling
from ...study.headings import matching
from ...study.numbers import numbers_in
from ...study.ranges import COLUMNS
from .columns.animals import ANIMAL_NAMES, TAG_NAMES
from .screening import RESERVED
from .small_tables import read_small_table
from .table import MISSING, listed, texts, unique_names

_TAKEN = {*COLUMNS, *RESERVED, "season", "daynight", "raster", "off_grid", "name", "description"}
# Where an animal was caught must not reach the report.
_PLACE = ".*(?:latitude|longitude|easting|northing|coord|utm).*|.*(?:lat|lon|long|lng)|[xy]|geom(?:etry)?|wkt"
_NUMBER = re.compile(r"[-+]?(?!0\d)[\d.,]*\d(?:e[-+]?\d+)?")  # 007 is a name


def read_animals(given: Any, encoding: str | None = None) -> AnimalTable:
    """From a file, a DataFrame, or a mapping from each id to its columns."""
    if isinstance(given, Mapping) and all(isinstance(row, Mapping) for row in given.values()):
        given = pd.DataFrame([{"id": id, **row} for id, row in given.items()])
    elif isinstance(given, pd.DataFrame) and given.index.name not in (None, *given):
        given = given.reset_index()
    wrong = "A table of animals needs a column named id or animal, and others such as sex or mass."
    return read_small_table(given, "animals", _needed, wrong, _animals, encoding, in_words=True)


def _needed(columns: list[str]) -> list[str]:
    is_title = sum(map(bool, columns)) < 2
    return [] if is_title else matching(columns, *ANIMAL_NAMES, *TAG_NAMES)[:1]


def _animals(frame: pd.DataFrame) -> AnimalTable:
    (id_column,), places = _needed(list(frame)), matching(frame, _PLACE)
    frame = frame[texts(frame[id_column]) != ""]
    columns = {name: _values(frame[name]) for name in frame if name not in (id_column, *places)}
    columns = {name: values for name, values in columns.items() if set(values) - {None}}
    if not columns:
        raise InputError("The table says nothing of any animal. Add rows, with columns such as sex or mass.")
    names = unique_names([f"animal_{name}" if name.lower() in _TAKEN else name for name in columns])
    table: dict[str, dict[str, Any]] = {}
    for id, *values in zip(texts(frame[id_column]), *columns.values(), strict=True):
        row = dict(zip(names, values, strict=True))
        if differing := [name for name, value in table.setdefault(id, row).items() if value != row[name]]:
            raise InputError(
                f"{id} has two rows, which differ in {listed(differing)}. Keep one for each animal."
            )
    return table


def _values(column: pd.Series) -> list[Any]:
    """Numbers if all cells are, and otherwise text, with one spelling of each class."""
    cells = ["" if MISSING.fullmatch(cell.lower()) else cell for cell in texts(column)]
    filled = list(filter(None, cells))
    is_numeric = all(map(_NUMBER.fullmatch, filled)) and np.isfinite(numbers := numbers_in(filled)).all()
    values = dict(zip(filled, numbers.tolist(), strict=True)) if is_numeric else one_spelling(filled)
    return list(map(values.get, cells))
