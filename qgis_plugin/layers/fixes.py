"""A point layer as the library's fixes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qgis.core import QgsProcessingFeatureSource

from levelset_geo.study.fixes import Fixes

from .reading import as_texts, as_times, read_points


@dataclass(frozen=True)
class FixLayer:
    fixes: Fixes
    columns: dict[str, NDArray[Any]]  # the further fields that were asked for, as text
    sources: tuple[str, ...]  # for the account: the layer, and the fields that were taken from it


def read_fixes(
    source: QgsProcessingFeatureSource, id_field: str, time_field: str, others: Sequence[str]
) -> FixLayer:
    names = list(dict.fromkeys(filter(None, [id_field, time_field, *others])))
    xy, columns = read_points(source, names)
    values = dict(zip(names, columns, strict=True))
    ids = as_texts(values[id_field]) if id_field else np.full(len(xy), source.sourceName(), dtype=object)
    times = as_times(values[time_field]) if time_field else None
    return FixLayer(Fixes(xy, ids, times), {name: as_texts(values[name]) for name in others}, ())
