"""Habitat layers as covariates: classes, measurements and distances, read at any points."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import shapely

from ....core.arrays import Floats, Geometries, Mask, Points
from ....core.selection.distances import distances_to
from ....core.surfaces.scatter import over_polygon
from ....errors import InputError, Note
from ....habitat_layers import CLASSES, DISTANCE, MEASUREMENT
from ...geo.crs import METRES_PER_DEGREE, Transform, approximate_transform
from ...geo.planes import LONGEST_EDGE, Plane
from ...grouping.groups import Group
from ...grouping.periods import Periods
from ...ranges import Study
from ..habitat import OUTSIDE, ClassPolygons, ClassRaster, in_layer

MOST_CLASSES = 32  # a raster with more whole numbers than this around the ranges is taken for a measurement
MOST_POSITION_ERROR = 0.5  # metres, in finding available points on a layer
MOST_NAMED = 10  # groups in a note

Values = Floats | Periods  # numbers with NaN, or classes with the code -1, where a layer has none


@dataclass(frozen=True)
class Features:
    """Points, lines or polygons in their own CRS."""

    geometries: Geometries
    to_layer: Transform | None = None  # from the fixes' CRS; None if they are in it
    is_geographic: bool = False

    @cached_property
    def parts(self) -> Geometries:
        parts = shapely.get_parts(shapely.get_parts(shapely.force_2d(self.geometries)))
        return parts[~shapely.is_empty(parts)]

    @cached_property
    def west(self) -> float:
        """Where their longitudes begin."""
        return 0 if shapely.total_bounds(self.parts)[2] > 180.5 else -180

    @cached_property
    def polygons(self) -> ClassPolygons | None:
        areal = self.parts[shapely.get_dimensions(self.parts) == 2]
        return inside_polygons(areal) if len(areal) else None

    @cached_property
    def _outlines(self) -> shapely.STRtree:
        is_areal = shapely.get_dimensions(self.parts) == 2
        return shapely.STRtree(
            shapely.get_parts(np.where(is_areal, shapely.boundary(self.parts), self.parts))
        )

    def outlines_near(self, xy: Points) -> Geometries:
        """The lines and points among which is the nearest to each of some points `in_layer`."""
        low, high = np.nanmin(xy, axis=0), np.nanmax(xy, axis=0)
        centre = (low + high) / 2
        nearest = self._outlines.query_nearest(shapely.Point(centre), return_distance=True)[1][0]
        margins = np.full(2, 1.5 * (nearest + np.hypot(*(high - low))) + 1e-6)  # a CRS may stretch one way
        if self.is_geographic:
            margins[0] /= np.cos(np.radians(min(89.9, abs(centre[1]) + margins[1])))
            if abs(centre[0] - self.west - 180) + margins[0] > 180:  # the nearest may be across the seam
                margins[0] = 360
        box = (*(centre - margins), *(centre + margins))
        near = shapely.clip_by_rect(self._outlines.geometries[self._outlines.query(shapely.box(*box))], *box)
        return self.densified(near[~shapely.is_empty(near)])

    def densified(self, geometries: Geometries) -> Geometries:
        """With vertices enough to keep their course in another CRS."""
        return shapely.segmentize(geometries, LONGEST_EDGE / (METRES_PER_DEGREE if self.is_geographic else 1))


@dataclass(frozen=True)
class Covariate:
    """A named layer. Its `kind` is classes, measurement or distance, or "" until it is `settled`."""

    name: str
    layer: ClassRaster | ClassPolygons | Features
    kind: str = ""
    from_layer: Transform = np.asarray  # to the fixes' CRS
    wkt: str | None = None  # of a raster
    columns: tuple[str, ...] = ()  # of polygons, where none was chosen to give their classes

    def at_fixes(self, plane: Plane, xy: Points) -> Values:
        """At points in a plane's metres."""
        return self.at(plane, xy, in_layer(self.layer, plane.to_source(xy)))

    def at_available(self, plane: Plane, xy: Points) -> Values:
        """The same for many points, whose places need not be exact."""
        bounds = (*(xy.min(axis=0) - 1), *(xy.max(axis=0) + 1))
        to_layer = approximate_transform(
            lambda xy: in_layer(self.layer, plane.to_source(xy)), bounds, MOST_POSITION_ERROR
        )
        return self.at(plane, xy, to_layer(xy))

    def at(self, plane: Plane, xy: Points, placed: Points) -> Values:
        """At points that are given both in a plane and `in_layer`."""
        if isinstance(self.layer, Features):
            return self._distances(self.layer, plane, xy, placed)
        if self.kind == CLASSES:
            return self.layer.classes_at(placed)
        if isinstance(self.layer, ClassRaster):
            return np.nan_to_num(self.layer.cells_at(placed), nan=np.nan, posinf=np.nan, neginf=np.nan)
        found = self.layer.classes_at(placed)
        numbers = pd.to_numeric(pd.Series([*found.names, None]), errors="coerce").to_numpy(float)
        if words := [
            name
            for name, number in zip(found.names, numbers, strict=False)
            if np.isnan(number) and name != OUTSIDE
        ]:
            raise InputError(f"The layer {self.name} is no measurement: it holds {words[0]!r}.")
        return numbers[found.codes]

    def _distances(self, features: Features, plane: Plane, xy: Points, placed: Points) -> Floats:
        distances = np.where(
            known := np.isfinite(placed).all(axis=1) & np.isfinite(xy).all(axis=1), 0, np.nan
        )
        if features.polygons:
            known &= features.polygons.classes_at(placed).codes != 0
        if known.any():
            with np.errstate(all="ignore"):
                near = shapely.transform(
                    features.outlines_near(placed[known]), lambda xy: plane.to_metres(self.from_layer(xy))
                )
            if not np.isfinite(shapely.get_coordinates(near)).all():
                raise InputError(f"The layer {self.name} is far from the fixes. Are both in the right CRS?")
            distances[known] = distances_to(near, xy[known])
        return distances


def band_names(layer: str, descriptions: Sequence[str | None]) -> list[str]:
    """A raster's one band has the layer's name. Each of several has its own, or else its number."""
    if len(descriptions) == 1:
        return [layer]
    are_distinct = all(descriptions) and len(set(descriptions)) == len(descriptions)
    return [str(each) if are_distinct else f"{layer} {number}" for number, each in enumerate(descriptions, 1)]


def inside_polygons(
    geometries: Geometries, to_layer: Transform | None = None, is_geographic: bool = False
) -> ClassPolygons:
    """Polygons without classes of their own, which divide the map into inside and outside."""
    return ClassPolygons(geometries, np.full(len(geometries), "inside", object), to_layer, is_geographic)


def column_notes(covariates: Sequence[Covariate]) -> list[Note]:
    return [
        Note.of(
            "kind of layer",
            f"The polygons of {each.name} were taken as inside against outside. For classes, name their "
            f"column ({', '.join(map(str, each.columns))}): lg.as_classes(FILE, column=NAME), "
            "or FILE;column=NAME.",
        )
        for each in covariates
        if each.columns
    ]


def settled(covariates: Sequence[Covariate], study: Study) -> tuple[list[Covariate], list[Note]]:
    """Each with its kind, and a note wherever the values leave that in doubt."""
    if repeated := [name for name, count in Counter(each.name for each in covariates).items() if count > 1]:
        raise InputError(f"Two layers are named {repeated[0]}. Give each its own name.")
    found, notes = [], column_notes(covariates)
    for each in covariates:
        if isinstance(each.layer, Features) and not len(each.layer.parts):
            raise InputError(f"The layer {each.name} has no points, lines or polygons.")
        kind, doubt = (each.kind, "") if each.kind else _kind_of(each, study)
        found.append(replace(each, kind=kind))
        notes += [Note.of("kind of layer", doubt)] * bool(doubt)
    return found, notes


def _kind_of(covariate: Covariate, study: Study) -> tuple[str, str]:
    if isinstance(covariate.layer, Features):
        return DISTANCE, ""
    if isinstance(covariate.layer, ClassPolygons) or covariate.layer.names:
        return CLASSES, ""
    seen = []
    for range_ in study.ranges:
        hull = range_.outlines[-1].polygon.convex_hull
        around = over_polygon(hull.buffer(hull.length / 10), 5000)
        seen.append(covariate.layer.values_at(np.vstack([range_.fixes.xy, range_.plane.to_source(around)])))
    values = np.unique(np.concatenate(seen))
    values = values[np.isfinite(values)]
    if (values % 1).any() or set(values) <= {0, 1}:
        return MEASUREMENT, ""
    kind, other = (CLASSES, MEASUREMENT) if len(values) <= MOST_CLASSES else (MEASUREMENT, CLASSES)
    words = {CLASSES: "classes", MEASUREMENT: "a measurement"}
    return kind, (
        f"The layer {covariate.name} holds {len(values):,} different whole numbers, and was taken for "
        f"{words[kind]}. If it is {words[other]}, give it as lg.as_{other}(FILE), or {other}:FILE."
    )


def is_known(values: Values) -> Mask:
    return values.codes >= 0 if isinstance(values, Periods) else np.isfinite(values)


def fixes_note(kind: str, opening: str, counts: dict[Group, tuple[int, int]]) -> list[Note]:
    """Name the groups that lose fixes, from each one's number lost and number in all, worst first."""
    losing = sorted(
        (group for group in counts if counts[group][0]), key=lambda group: -np.divide(*counts[group])
    )
    each = []
    for group in losing[:MOST_NAMED]:
        lost, total = counts[group]
        share = f"{100 * lost / total:.0f}" if 100 * lost >= total else "under 1"
        each.append(f"{group} loses {lost:,} ({share} percent)")
    if rest := losing[MOST_NAMED:]:
        each.append(f"{len(rest)} more lose {sum(counts[group][0] for group in rest):,}")
    animals = tuple(dict.fromkeys(group.id for group in losing))
    return [Note.of(kind, f"{opening} are left out: {'; '.join(each)}.", animals=animals)] * bool(losing)


def off_layer_notes(name: str, counts: dict[Group, tuple[int, int]]) -> list[Note]:
    """Refuses a layer that has no value at any fix."""
    if counts and all(lost == total for lost, total in counts.values()):
        raise InputError(
            f"The layer {name} has no data at any fix. Does it cover them, and is its CRS right?"
        )
    return fixes_note("off layer", f"Fixes where the layer {name} has no data", counts)
