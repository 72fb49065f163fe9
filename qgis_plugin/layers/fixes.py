"""A point layer as the library's fixes, with the account of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qgis.core import QgsProcessingFeatureSource
from qgis.PyQt.QtCore import QDateTime, Qt

from levelset_geo.io.reading.columns.flags import id_columns, mark_columns, marks, numbers_rows
from levelset_geo.study.account import Account, Reason, screen
from levelset_geo.study.crs import Crs
from levelset_geo.study.fixes import Fixes
from levelset_geo.study.suspects import suspects

from .. import requirements
from .reading import as_texts, as_times, read_points


@dataclass(frozen=True)
class Usable:
    """The rows that an estimate can use."""

    fixes: Fixes
    columns: dict[str, NDArray[Any]]  # the further fields that were asked for, as text
    account: Account


def usable_fixes(
    source: QgsProcessingFeatureSource, crs: Crs, id_field: str, time_field: str, others: Sequence[str]
) -> Usable:
    """As for a GeoDataFrame, fields called just `id` and `time` are used where none are named."""
    fields = source.fields()
    time_field = time_field or ("time" if "time" in fields.names() else "")
    candidates = [id_field] if id_field else id_columns(fields.names())
    flags = mark_columns(fields.names())
    names = list(dict.fromkeys(filter(None, [*candidates, time_field, *flags, *others])))
    xy, columns = read_points(source, names)
    values = dict(zip(names, columns, strict=True))

    ids = {name: as_texts(values[name]) for name in candidates}
    if not id_field and "id" in ids and ids["id"].any() and not numbers_rows(ids["id"]):
        id_field = "id"
    several = [] if id_field else [name for name in ids if 1 < len(set(ids[name])) < len(xy) / 2]
    notes = [
        f"All fixes were taken for one animal. To part them, choose {name!r} as Animal."
        for name in several[:1]
    ]

    times = None
    if time_field and fields.field(time_field).isDateOrTime():
        times = as_times(values[time_field])
    elif time_field:
        times = _text_times(time_field, as_texts(values[time_field]), notes)
    if times is not None and np.isnat(times).all():
        notes.append(f"The field {time_field!r} holds no dates, so the fixes have no times.")
        times = None

    fixes = Fixes(xy, ids[id_field] if id_field else np.full(len(xy), source.sourceName(), object), times)
    marked = marks({name: as_texts(values[name]) for name in flags}, len(xy), gps=False)
    reasons = screen(fixes, degrees=crs.is_geographic, marked=marked)
    used = reasons == Reason.USED
    animal = repr(id_field) if id_field else "the layer's name"
    time = "none" if times is None else repr(time_field)
    choice = f"{source.sourceName()}: animal from {animal}; time from {time}."
    account = replace(Account.of(fixes, reasons), sources=(choice,))
    account = account.noting(*notes, *suspects(fixes, used, unit=crs.metres_per_unit))
    return Usable(fixes[used], {name: as_texts(values[name])[used] for name in others}, account)


def _text_times(name: str, texts: NDArray[Any], notes: list[str]) -> NDArray[Any] | None:
    """Times from a field of text or numbers, with notes on any trouble."""
    if problem := requirements.unmet(("pandas",)):
        times = as_times(
            [QDateTime.fromString(text.replace("/", "-"), Qt.DateFormat.ISODateWithMs) for text in texts]
        )
        if unread := int((np.isnat(times) & (texts != "")).sum()):
            notes.append(
                f"{unread:,} times in {name!r} are not like 2024-03-01 14:00 and were not read. {problem}"
            )
        return times
    from levelset_geo.io.reading.times.choice import times_of

    found = times_of(np.where(texts == "", np.array(None), texts), name)
    notes += found.remarks
    return None if found.problem else found.values
