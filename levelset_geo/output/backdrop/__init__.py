"""What lies under the ranges: a basemap or coasts, the user's layers, excluded areas and central places.

`printed` draws it with Matplotlib, and `web` hands it to the interactive map. The report gets none of it.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.arrays import Floats
from ...errors import InputError
from ...habitat_layers import CLASSES, HabitatLayer, as_layers, name_of
from ...study.ranges import Study
from .coasts import GSHHG, World
from .pictures import Picture
from .shapes import Shapes
from .tiles import Tiles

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
    world: World = GSHHG  # where the coasts come from
    tiles: Tiles | None = None  # of a printed map, in place of the coasts

    @property
    def has_pictures(self) -> bool:
        return bool(self.pictures or self.tiles)

    @classmethod
    def of(cls, study: Study, context: Any, crs: Any, *, coasts: bool, places: bool) -> "Backdrop":
        """`context` is one layer or a list of them, and `crs` is that of the fixes."""
        bounds = study.settings.params.get("support"), study.settings.exclude
        support, excluded = (None if each is None else Shapes.of(each, crs) for each in bounds)
        opened = open_context(context, crs)
        return cls(
            support,
            excluded,
            [each for each in opened if isinstance(each, Picture)],
            [each for each in opened if isinstance(each, Shapes)],
            places_of(study) if places else {},
            coasts and not study.ranges[0].plane.crs.is_local,
        )


def places_of(study: Study) -> dict[str, Floats]:
    central = study.central_places.places if study.central_places else {}
    return {animal: place.xy for animal, place in central.items()}


def open_context(context: Any, crs: Any) -> list[Picture | Shapes]:
    """None, one layer or a list of them. Those that are open already stay as they are."""
    return [_open(layer, crs, number + 1) for number, layer in enumerate(context_layers(context))]


def context_layers(context: Any) -> list[HabitatLayer]:
    """They are named as habitat layers are. Refuses a file that is not there, and so any address."""
    is_empty = context is None or (isinstance(context, list | tuple) and not context)
    layers = [] if is_empty else as_layers(context)
    for layer in layers:
        if layer.kind not in ("", CLASSES) or layer.band is not None or layer.column is not None:
            raise InputError("Beside its file, a context layer takes only a name, and the names of classes.")
        is_file = isinstance(layer.source, str | os.PathLike)
        if is_file and not os.path.exists(os.path.expanduser(layer.source)):  # noqa: PTH110, PTH111 (never raise)
            raise InputError(f"Cannot read the context {layer.source}: there is no such file.")
    return layers


def _open(layer: HabitatLayer, crs: Any, number: int) -> Picture | Shapes:
    from ...io.covariates import class_colours, class_names  # here: QGIS draws maps too, without rasterio

    source, name = layer.source, name_of(layer, f"Layer {number}")
    if isinstance(source, Picture | Shapes):
        return source
    if not isinstance(source, str | os.PathLike):
        return Shapes.of(source, crs, name)
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (it never raises)
    legend = class_names(layer.names), class_colours(layer.names)
    return Picture.of(path, crs, name, *legend) or Shapes.of(path, crs, name)
