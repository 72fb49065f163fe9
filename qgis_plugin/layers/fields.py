"""Which fields of a layer hold the animal and the time.

The library judges them as it does a file's columns. That needs pandas; without it, the best name is taken.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from qgis.core import QgsFields
from qgis.PyQt.QtCore import QDateTime, QMetaType, Qt

from levelset_geo.core.arrays import Mask
from levelset_geo.io.reading.columns.flags import numbers_rows
from levelset_geo.io.reading.columns.names import matching

from .. import requirements
from .reading import as_texts, as_times


class Times(NamedTuple):
    values: NDArray[Any] | None = None  # UTC
    source: str = ""
    notes: tuple[str, ...] = ()


def animal(ids: Mapping[str, NDArray[Any]], among: Mask) -> str | None:
    """The field that names the animal, of candidates with the best name first."""
    likely = [
        name
        for name, texts in ids.items()
        if set(texts[among]) - {"", "0"} and not numbers_rows(texts[among])  # a blank Shapefile's id is 0
    ]
    if "id" in likely:  # as the import tool wrote it
        return "id"
    if not likely or requirements.unmet(("pandas",)):
        return next(iter(likely), None)
    from pandas import DataFrame

    from levelset_geo.io.reading.columns.animals import animal_column

    found = animal_column(DataFrame({name: ids[name] for name in likely}), among)
    return found[0] if found else None


def time_candidates(fields: QgsFields) -> list[str]:
    """The fields to read where the user has chosen none."""
    names = fields.names()
    if names[:2] == ["id", "time"] or ("time" in names and _is_moment(fields, "time")):
        return ["time"]  # as the import tool wrote it, which in a Shapefile is as text
    if requirements.unmet(("pandas",)):
        return matching(names, "timestamp", "datetime", "time")[:1]
    from levelset_geo.io.reading.times.choice import is_time_name

    return list(filter(is_time_name, names))


def times(columns: Mapping[str, list[Any]], fields: QgsFields, among: Mask, chosen: str) -> Times:
    """The times in the `chosen` field, else in the best of the columns."""
    if not columns:
        return Times()
    name, values = next(iter(columns.items()))
    if len(columns) == 1 and _is_moment(fields, name):
        found = Times(as_times(values), repr(name))
    elif problem := requirements.unmet(("pandas",)):
        found = _iso_times(name, as_texts(values), problem)
    else:
        found = _any_times(columns, fields, among, chosen)
    if found.values is None or np.isnat(found.values).all():
        return Times(
            notes=found.notes or (f"The field {name!r} holds no dates, so the fixes have no times.",)
        )
    return found


def _is_moment(fields: QgsFields, name: str) -> bool:
    return bool(fields.field(name).type() == QMetaType.Type.QDateTime)


def _any_times(columns: Mapping[str, list[Any]], fields: QgsFields, among: Mask, chosen: str) -> Times:
    from pandas import DataFrame

    from levelset_geo.io.reading.times.choice import TimeSettings, find_times

    frame = DataFrame(
        {name: (as_times if _is_moment(fields, name) else as_texts)(own) for name, own in columns.items()}
    )
    found = find_times(frame.replace({"": None}), among, chosen or None, TimeSettings())
    return Times(None if found.problem else found.values, found.source, tuple(found.remarks))


def _iso_times(name: str, texts: NDArray[Any], problem: str) -> Times:
    iso = Qt.DateFormat.ISODateWithMs
    values = as_times([QDateTime.fromString(text.replace("/", "-"), iso) for text in texts])
    unread = int((np.isnat(values) & (texts != "")).sum())
    note = f"{unread:,} times in {name!r} are not like 2024-03-01 14:00 and were not read. {problem}"
    return Times(values, repr(name), (note,) if unread else ())
