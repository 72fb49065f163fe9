"""How ranges were made from fixes: what a saved study, a layer of results and a settings file each keep."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from qgis.core import QgsProcessingUtils

from levelset_geo.hosting import (
    SAVED_OPTIONS,
    Exclusion,
    Fixes,
    Integers,
    Mask,
    exclusions_of,
    read_animals,
    read_phases,
    review,
    rows_of_exclusions,
)

from ..resources import tr

# The options whose files the host reads.
TABLES: dict[str, Callable[[str], Any]] = {"phases": read_phases, "animals": read_animals}
EARLIER_REASON = tr("Excluded in the review")  # 0.2.0 kept no reasons


@dataclass(frozen=True)
class Struck:
    """The fixes that the user excluded in one step, and can restore in one.

    The `spans` find them by animal and time in any download. The `keys` find them by position and time, and
    so also without times, or after the animals were pooled or renamed.
    """

    reason: str
    spans: tuple[Exclusion, ...] = ()
    keys: tuple[str, ...] = ()

    @classmethod
    def of(cls, fixes: Fixes, rows: Integers, reason: str) -> "Struck":
        """A fix gets no span if that would take another fix of the same time."""
        spans = exclusions_of(fixes, rows, reason)
        taken = rows_of_exclusions(fixes, spans)
        exact = (span for span, own in zip(spans, taken, strict=True) if np.isin(own, rows).all())
        return cls(reason, tuple(exact), tuple(review.fix_keys(fixes[rows])))

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Struck":
        spans = (
            Exclusion(id, start and np.datetime64(start), end and np.datetime64(end), data["reason"])
            for id, start, end in data["spans"]
        )
        return cls(data["reason"], tuple(spans), tuple(data["keys"]))

    def as_data(self) -> dict[str, Any]:
        spans = [
            [id, *(None if time is None else str(time) for time in times)] for id, *times, _ in self.spans
        ]
        return {"reason": self.reason, "spans": spans, "keys": self.keys}

    def narrowed_to(self, fixes: Fixes, taken: Integers, left: Integers) -> "Struck":
        """Of the rows that it has `taken` here, only those `left`. It keeps what matches no fix here."""
        own, here = Struck.of(fixes, left, self.reason), set(review.fix_keys(fixes[taken]))
        matches = zip(self.spans, rows_of_exclusions(fixes, self.spans), strict=True)
        spans = (*own.spans, *(span for span, rows in matches if not len(rows)))
        keys = (*own.keys, *(key for key in self.keys if key not in here)) if spans or not self.spans else ()
        return Struck(self.reason, spans, keys or own.keys)


def rows_struck(fixes: Fixes, struck: Iterable[Struck]) -> list[Integers]:
    """The rows that each takes."""
    if not (struck := list(struck)):
        return []
    by_span = iter(rows_of_exclusions(fixes, [span for each in struck for span in each.spans]))
    keys, by_key = review.fix_keys(fixes), dict[str, list[Any]]()
    for row in np.flatnonzero(review.among_keys([key for each in struck for key in each.keys], fixes)):
        by_key.setdefault(keys[row], []).append(row)
    return [
        np.unique(
            np.concatenate(
                [[], *(next(by_span) for _ in each.spans), *(by_key.get(key, []) for key in each.keys)]
            )
        ).astype(np.intp)
        for each in struck
    ]


def is_struck(struck: Iterable[Struck], fixes: Fixes) -> Mask:
    excluded = np.zeros(len(fixes), bool)
    for rows in rows_struck(fixes, struck):
        excluded[rows] = True
    return excluded


@dataclass(frozen=True)
class Recipe:
    """All options go by the library's names."""

    options: dict[str, Any] = field(default_factory=dict)  # polygons are in the CRS of the fixes
    reading: dict[str, Any] = field(default_factory=dict)  # how the layer is read
    imported: dict[str, Any] = field(default_factory=dict)  # how the layer's files were read and cleaned
    files: dict[str, str] = field(default_factory=dict)  # where the `TABLES` among the options came from
    struck: tuple[Struck, ...] = ()

    @property
    def polygons(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if isinstance(value, shapely.Geometry)}

    @classmethod
    def from_data(cls, data: Mapping[str, Any], folder: Path) -> "Recipe":
        """Without its polygons. Format 1 of a saved study has only the options and the reading."""
        files = unpacked(data.get("files", {}), folder)
        return cls(
            data["options"],
            data["reading"],
            unpacked(data.get("imported", {}), folder),
            {name: path for name, path in files.items() if Path(path).is_file()},
            tuple(map(Struck.from_data, data.get("exclusions", ()))),
        )

    def as_data(self, folder: Path) -> dict[str, Any]:
        """What JSON can hold of it, which is all but the polygons."""
        return {
            "options": {name: value for name, value in self.options.items() if name not in self.polygons},
            "reading": self.reading,
            "imported": packed(self.imported, folder),
            "files": packed(self.files, folder),
            "exclusions": [each.as_data() for each in self.struck],
        }

    def with_current_tables(self) -> "Recipe":
        """The user may have added an animal or moved a date since."""
        tables = {name: TABLES[name](path) for name, path in self.files.items()}
        return replace(self, options=self.options | tables)


def is_temporary(path: str) -> bool:
    return Path(path).is_relative_to(QgsProcessingUtils.tempFolder())


def packed(options: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Each file gets two paths, so that it is found whether or not it moves with the folder."""

    def paths(path: str) -> list[str]:
        with suppress(ValueError):  # no path leads from one of Windows' drives to another
            return [Path(os.path.relpath(path, folder)).as_posix(), str(Path(path).absolute())]
        return [path]

    return {name: paths(value) if _is_file(name) else value for name, value in options.items()}


def unpacked(options: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    def path(paths: list[str]) -> str:
        places = [os.path.normpath(folder.absolute() / each) for each in paths]
        return next((place for place in places if Path(place).exists()), places[0])

    return {name: path(value) if _is_file(name) else value for name, value in options.items()}


def _is_file(name: str) -> bool:
    return name in SAVED_OPTIONS and SAVED_OPTIONS[name].kind == "file"
