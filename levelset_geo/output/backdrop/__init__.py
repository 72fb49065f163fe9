"""What lies under the ranges of a map: coasts, the user's layers, excluded areas and central places.

`printed` draws it with Matplotlib, and `web` hands it to the interactive map. The report gets none of it.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.arrays import Floats
from ...errors import InputError
from ...study.ranges import Study
from .pictures import Picture
from .shapes import Shapes

LAYER_COLOURS = ("#55799a", "#8c6d46", "#4f7f52", "#7d5f93", "#555555")  # of the user's layers, in turn
EXCLUDED, EXCLUDED_EDGE = "#dcdfe3", "#9aa2ad"


@dataclass(frozen=True)
class Backdrop:
    support: Shapes | None = None
    excluded: Shapes | None = None
    pictures: Sequence[Picture] = ()  # each over the one before
    layers: Sequence[Shapes] = ()
    places: Mapping[str, Floats] = field(default_factory=dict)  # each animal's, in the fixes' CRS
    coasts: bool = False  # wherever the view is wide

    @classmethod
    def of(cls, study: Study, context: Any, crs: Any, *, coasts: bool, places: bool) -> "Backdrop":
        """`context` is one layer or a list of them, and `crs` is that of the fixes."""
        bounds = study.settings.params.get("support"), study.settings.exclude
        support, excluded = (None if each is None else Shapes.of(each, crs) for each in bounds)
        opened = open_context(context, crs)
        central = study.central_places.places if study.central_places and places else {}
        return cls(
            support,
            excluded,
            [each for each in opened if isinstance(each, Picture)],
            [each for each in opened if isinstance(each, Shapes)],
            {animal: place.xy for animal, place in central.items()},
            coasts and not study.ranges[0].plane.crs.is_local,
        )


def open_context(context: Any, crs: Any) -> list[Picture | Shapes]:
    """None, one layer or a list of them. Those that are open already stay as they are."""
    sources = [] if context is None else context if isinstance(context, list | tuple) else [context]
    return [_open(source, crs, number + 1) for number, source in enumerate(sources)]


def _open(source: Any, crs: Any, number: int) -> Picture | Shapes:
    if isinstance(source, Picture | Shapes):
        return source
    if not isinstance(source, str | os.PathLike):
        return Shapes.of(source, crs, f"Layer {number}")
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (it never raises)
    if not path.exists():  # an address is refused here, not fetched
        raise InputError(f"Cannot read the context {source}: there is no such file.")
    return Picture.of(path, crs) or Shapes.of(path, crs, path.stem)
