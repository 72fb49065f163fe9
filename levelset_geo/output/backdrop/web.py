"""The layers under the ranges of the interactive map, as the data that web/layers.js draws."""

import base64
import io
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import shapely

from ...core.arrays import Floats, Integers, Points
from ...study.analyses import ANALYSES, Row
from ...study.geo.crs import METRES_PER_DEGREE, wrapped
from ...study.geo.planes import Plane
from ...study.grouping.classes import EVERYONE
from ...study.units import AreaUnit
from ..framing import Site, boxes_on, joined
from ..labels import area_text
from ..sheets import OUTWARDS, MapSheet, box_of
from ..theme import INK, distinct_colours, fill_opacity
from . import EXCLUDED_EDGE, LAYER_COLOURS, Backdrop, coasts
from .basemaps import MERCATOR_LIMIT
from .pictures import Picture
from .shapes import Box, unusable

DETAIL = 5000  # steps across a site with its surroundings, or across the coasts
PIXELS, LEAST_PIXELS = 1600, 400  # across the picture of a raster at the only site, and at one of many
Layer = dict[str, Any]


def delta_encode(values: Floats) -> Integers:
    """Whole numbers, each from the one before, which are short as text."""
    return np.diff(np.round(values), axis=0, prepend=0).astype(np.int64).ravel()


@dataclass(frozen=True)
class Layers:
    """Places things on a sheet that tells where it lies. `plane` is that of any of its ranges."""

    sheet: MapSheet
    plane: Plane

    def from_source(self, xy: Points) -> Points:
        if self.plane.crs.is_local:
            return self.plane.to_metres(xy)
        return self._from_lonlat(self.plane.crs.lonlat(xy))

    def to_source(self, xy: Points) -> Points:
        if self.plane.crs.is_local:
            return self.plane.to_source(xy)
        lonlat = self._to_lonlat(xy)
        return self.plane.crs.source(np.column_stack([wrapped(lonlat[:, 0]), lonlat[:, 1]]))

    def _from_lonlat(self, lonlat: Points) -> Points:
        if self.sheet.projection:
            return self.sheet.projection.forward(lonlat)
        centre = self.sheet.centre_lon
        return np.column_stack([centre + wrapped(lonlat[:, 0] - centre), lonlat[:, 1]])

    def _to_lonlat(self, xy: Points) -> Points:
        return self.sheet.projection.inverse(xy) if self.sheet.projection else xy

    def around(self, site: Site, margin: float) -> Box:
        """The box round a site, with a margin of so many times its width."""
        box = box_of(boxes_on(self.sheet.place, site).reshape(-1, 2))
        box += margin * np.ptp(box, axis=0).max() * OUTWARDS
        if self.sheet.in_degrees:
            reach = np.array([179.9, MERCATOR_LIMIT]) * OUTWARDS + (self.sheet.centre_lon, 0)
            box = box.clip(*reach)
        west, south, east, north = box.ravel().tolist()
        return west, south, east, north

    def coasts(self, site: Site) -> Layer | None:
        """None unless the map is wide."""
        metres = METRES_PER_DEGREE if self.sheet.in_degrees else 1
        if _width(self.around(site, 0.1)) * metres < coasts.LEAST_SPAN:
            return None
        view = self.around(site, 0.8)
        step = max(_width(view) / DETAIL, 200 / metres)
        in_degrees = self.sheet.in_degrees
        world = coasts.GSHHG
        found = (
            coasts.coasts_in(world, view) if in_degrees else coasts.coasts_under(world, view, self._to_lonlat)
        )

        def drawn(parts: Any, **style: Any) -> list[Layer]:
            parts = parts if in_degrees else shapely.transform(parts, self._from_lonlat)
            return _shapes(parts[shapely.length(parts) > 4 * step], step, style)

        shapes = _shapes([shapely.box(*view)], step, _filled(coasts.SEA, 1, 0))
        for polygons, colour in found.surfaces:
            shapes += drawn(polygons, **_filled(colour, 1, 0))
        shapes += drawn(found.borders, color=coasts.BORDER, weight=0.8)
        # Closer than this, the shores would be seen to be in the wrong place.
        blurred = max(step, 1000 / metres) * (256 / 360 if in_degrees else 1)
        layer = _layer("Coasts and borders", coasts.SEA, shapes, "coasts")
        return layer | {"deepest": math.log2(12 / blurred), "credit": world.credit}

    def of_backdrop(self, backdrop: Backdrop, sites: Sequence[Site]) -> Iterator[Layer]:
        ranges, ways = (
            [range_ for site in sites for range_ in site.ranges],
            (self.to_source, self.from_source),
        )
        views = [self.around(site, 0.6) for site in sites]
        whole, step = self.around(joined(sites), 1.5), min(map(_width, views)) / DETAIL
        side = max(LEAST_PIXELS, round(PIXELS / math.sqrt(len(sites))))
        for position, picture in enumerate(backdrop.pictures):
            images = [image for view in views if (image := self._image(picture, view, side))]
            layer = _layer(picture.name, EXCLUDED_EDGE, [], "pictures")
            yield layer | {"images": images, "opacity": picture.opacity(position), "keys": picture.keys}
        if backdrop.support or backdrop.excluded:
            polygons = unusable(backdrop.support, backdrop.excluded, whole, *ways)
            yield _layer(
                "Excluded area", EXCLUDED_EDGE, _shapes(polygons, step, _filled(EXCLUDED_EDGE, 0.35))
            )
        for each, colour in zip(backdrop.layers, cycle(LAYER_COLOURS)):
            yield _layer(each.name, colour, _shapes(each.within(whole, *ways), step, _filled(colour, 0.13)))
        animals, shown = (
            defaultdict(list),
            {name for each in ranges for name in (each.group.id, *each.fixes.animals[0])},
        )
        for animal, xy in backdrop.places.items():
            if animal in shown:
                animals[tuple(xy)].append(animal)
        if animals:
            style, shapes = _filled(INK, 1) | {"color": "#fff", "weight": 1.5, "radius": 6}, []
            for place, names in animals.items():
                text = f"Central place of {names[0] if len(names) == 1 else f'{len(names)} animals'}"
                shapes += _shapes(shapely.points(self.from_source(np.array([place]))), step / 10, style, text)
            yield _layer("Central place", INK, shapes, "places")

    def of_analyses(
        self, tables: Mapping[str, Sequence[Row]], unit: AreaUnit, has_journeys: bool
    ) -> Iterator[Layer]:
        """A layer for each class in the tables of population ranges, corridors and key sites."""
        shown_at_first = {"sites", "corridors"} if has_journeys else {"sites"}
        for name, rows in tables.items():
            analysis, by_class = ANALYSES[name], defaultdict(list)
            if not analysis.is_mapped:
                continue
            for row in sorted(rows, key=lambda row: -row["area_km2"]):
                by_class[row["class"]].append(row)
            for class_, colour in distinct_colours(by_class).items():
                title, shapes = analysis.title + f": {class_}" * (class_ != EVERYONE), []
                style = _filled(colour, fill_opacity(len(by_class[class_])))
                for row in (row for row in by_class[class_] if not row["geometry"].is_empty):
                    parts = shapely.transform(shapely.get_parts(row["geometry"]), self.from_source)
                    text = f"{title}\n{_outline_name(row)}: {area_text(1e6 * row['area_km2'], unit)}"
                    shapes += _shapes(parts, _width(shapely.total_bounds(parts)) / DETAIL / 4, style, text)
                yield _layer(title, colour, shapes) | {"isOn": name in shown_at_first}

    def _image(self, picture: Picture, view: Box, side: int) -> Layer | None:
        """Leaflet stretches a picture evenly in Mercator, so its rows must be even in that."""
        from matplotlib.image import imsave

        def unstretched(xy: Points) -> Points:
            return self.to_source(np.column_stack([xy[:, 0], np.degrees(np.arctan(np.sinh(xy[:, 1])))]))

        if self.sheet.in_degrees:
            south, north = np.arcsinh(np.tan(np.radians(view[1::2])))
            colours = picture.colours((view[0], south, view[2], north), side, unstretched)
        else:
            colours = picture.colours(view, side, self.to_source)
        if not colours[..., 3].any():
            return None
        imsave(file := io.BytesIO(), colours, format="png")
        return {"box": view, "url": f"data:image/png;base64,{base64.b64encode(file.getbuffer()).decode()}"}


def _outline_name(row: Row) -> str:
    if "at_least" in row:
        return f"Used by at least {row['at_least']} of {row['n_animals']} animals"
    return f"≥ {row['colony_pct']:g}% of the colony" if "colony_pct" in row else f"{row['level']:g}%"


def _layer(name: str, colour: str, shapes: list[Layer], pane: str = "context") -> Layer:
    return {"name": name, "colour": colour, "shapes": shapes, "pane": pane, "isOn": True}


def _filled(colour: str, opacity: float, weight: float = 0.8) -> dict[str, Any]:
    return {
        "color": colour,
        "weight": weight,
        "stroke": weight > 0,
        "fillColor": colour,
        "fillOpacity": opacity,
    }


def _shapes(parts: Any, step: float, style: Mapping[str, Any], text: str = "") -> list[Layer]:
    """An entry for the polygons, the lines and the points among some simple parts."""
    parts = shapely.simplify(np.asarray(parts, object), step, preserve_topology=False)
    parts = shapely.get_parts(shapely.normalize(parts))  # holes wind the other way
    parts, entries = parts[np.isfinite(shapely.length(parts)) & ~shapely.is_empty(parts)], []
    for dimension in (2, 1, 0):
        own = parts[shapely.get_dimensions(parts) == dimension]
        if len(lines := shapely.get_rings(own) if dimension == 2 else own):
            sizes, steps = (
                shapely.get_num_coordinates(lines),
                delta_encode(shapely.get_coordinates(lines) / step),
            )
            entries.append(
                {
                    "dimension": dimension,
                    "ringSizes": sizes,
                    "step": step,
                    "steps": steps,
                    "style": style,
                    "text": text,
                }
            )
    return entries


def _width(box: Sequence[float]) -> float:
    return float(max(box[2] - box[0], box[3] - box[1]))
