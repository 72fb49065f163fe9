"""What is available to an animal, where that is an area: its own range, or the user's study area."""

import numpy as np
import shapely
from shapely import MultiPolygon

from ....core.arrays import Floats, Mask
from ....core.surfaces.polygons import as_multipolygon, holds
from ....core.tracks.weights import time_weights
from ....errors import InputError, Named, Note
from ...geo.reprojection import repaired
from ...grouping.groups import Group
from ...ranges import Range, Study
from .covariates import Covariate, Features, fixes_note

ON_THE_EDGE = 1e-3  # metres; a fix that is a corner of a convex polygon is inside it


def available_areas(study: Study, ranges: list[Range], area: Covariate | None) -> dict[Group, MultiPolygon]:
    """For each range, in its metres: the study area, or else its widest isopleth."""
    if area is None:
        if study.settings.thresholds:
            raise InputError(
                "Selection needs isopleths or ", Named("available"), "; give levels, not thresholds."
            )
        return {range_.group: range_.outlines[-1].polygon for range_ in ranges}
    if not (isinstance(area.layer, Features) and area.layer.polygons):
        raise InputError("The layer for ", Named("available"), " holds no polygon.")
    whole = shapely.union_all(list(map(repaired, area.layer.polygons.geometries)))
    whole = shapely.transform(area.layer.densified(whole), area.from_layer)
    if np.isfinite(shapely.get_coordinates(whole)).all():
        areas = {each.group: as_multipolygon(each.plane.polygon_to_metres(whole)) for each in ranges}
        if any(fixes_within(each, areas[each.group]).any() for each in ranges):
            return areas
    raise InputError("No fix lies in the area of ", Named("available"), ". Are both in the right CRS?")


def fixes_within(range_: Range, area: MultiPolygon) -> Mask:
    """Which fixes of the range's sample lie in an area."""
    xy = range_.estimate.sample.xy
    inside = holds(area, xy)
    for shift in ON_THE_EDGE * np.array([[1, 0], [-1, 0], [0, 1], [0, -1]]):
        inside[~inside] = holds(area, xy[~inside] + shift)
    return inside


def outside_notes(ranges: list[Range], areas: dict[Group, MultiPolygon]) -> list[Note]:
    """On the fixes that lie outside a study area."""
    outside = {each.group: ~fixes_within(each, areas[each.group]) for each in ranges}
    counts = {group: (int(mask.sum()), len(mask)) for group, mask in outside.items()}
    return fixes_note("outside study area", "Fixes outside the study area", counts)


def use_of_fixes(study: Study, range_: Range) -> Floats:
    """The days that each fix of the sample stands for. Without time weights, it counts in fixes."""
    sample = range_.estimate.sample
    if not is_by_time(study):
        return sample.counts
    weights = time_weights(sample.seconds) if range_.weighting == "optimal" else sample.counts
    return weights / weights.sum() * range_.residency.days


def is_by_time(study: Study) -> bool:
    return study.settings.weights in ("time", "optimal") and all(
        each.residency.days > 0 for each in study.ranges
    )
