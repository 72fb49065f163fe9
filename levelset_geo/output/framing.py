"""What a map should frame: each range without its stray pieces, and the study sites that lie far apart."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import shapely

from ..core.arrays import Floats, Integers, Mask, Points
from ..methods import BRIDGE
from ..study.ranges import Range
from .labels import format_count
from .sheets import OUTWARDS, REACH, MapSheet, box_of, equal_area_sheet, widest_outline

STRAY_SHARE = 0.1  # of the fixes, at most, in what a first view leaves out
STRAY_WIDENING = 3  # times; pieces that would widen a view less are shown
FAR_APART = 8  # times the width of the median site; in a wider view, ranges are specks
MOST_FIXES = 2000  # of an animal, that are counted to tell a stray piece


class Site(NamedTuple):
    name: str
    ranges: list[Range]
    corners: list[Points]  # of each range's widest outline, in its own plane, without stray pieces


def main_extent(range_: Range) -> Points:
    """The lower and the upper corner of a range in its own plane, without its stray pieces."""
    return box_of(main_corners(range_))


def main_extents(ranges: Sequence[Range]) -> list[Points]:
    """Each one's `main_extent`, less any strays of its animal's whole track, unless they are most of it."""
    boxes = {range_.group: main_extent(range_) for range_ in ranges}
    for own in (own for own in _by_animal(ranges) if len(own) > 1):
        for range_, corners in zip(own, _without_strays(own, equal_area_sheet(own)), strict=True):
            if len(corners) and STRAY_WIDENING * _width(corners) < _width(boxes[range_.group]):
                (low, high), xy = box_of(corners), range_.estimate.sample.xy
                if ((xy >= low) & (xy <= high)).all(axis=1).mean() > 0.5:
                    boxes[range_.group] = box_of(corners)
    return [boxes[range_.group] for range_ in ranges]


def main_corners(range_: Range) -> Points:
    return _without_strays([range_], MapSheet(lambda _, xy: xy))[0]


def sites_of(ranges: Sequence[Range]) -> list[Site]:
    """One site, unless the ranges would be specks on one map. Several are numbered from the north.

    Stray pieces are judged by each animal's whole track. A range that is all strays, as when a collar spent
    one period in the workshop, is at no site.
    """
    sheet = equal_area_sheet(ranges)
    main = {
        range_.group: corners
        for own in _by_animal(ranges)
        for range_, corners in zip(own, _without_strays(own, sheet), strict=True)
    }

    def site_of(name: str, own: Iterable[Range]) -> Site:
        kept = [range_ for range_ in own if len(main[range_.group])]
        return Site(name, kept, [main[range_.group] for range_ in kept])

    whole = site_of("All ranges", ranges)
    boxes = boxes_on(sheet.place, whole)
    if members := far_sites(boxes):
        return [site_of(f"Site {n + 1}", (whole.ranges[at] for at in own)) for n, own in enumerate(members)]
    uncut = Site(whole.name, list(ranges), [shapely.get_coordinates(widest_outline(each)) for each in ranges])
    return [whole if _width(boxes_on(sheet.place, uncut)) > STRAY_WIDENING * _width(boxes) else uncut]


def far_sites(boxes: Points) -> list[Integers]:
    """Which of some ranges' boxes, in metres, are at each site, from the north. Empty if one map will do."""
    reach = np.maximum(REACH, np.ptp(boxes, axis=1).max(axis=1)) / 2
    cluster_of = _clusters(boxes + reach[:, None, None] * OUTWARDS)[1]
    members = [np.flatnonzero(cluster_of == cluster) for cluster in np.unique(cluster_of)]
    if _width(boxes) <= FAR_APART * np.median([_width(boxes[own]) for own in members]):
        return []
    return sorted(members, key=lambda own: -boxes[own, :, 1].max())


def joined(sites: Sequence[Site]) -> Site:
    ranges = [range_ for site in sites for range_ in site.ranges]
    return Site("All ranges", ranges, [corners for site in sites for corners in site.corners])


def boxes_on(place: Callable[[Range, Points], Points], site: Site) -> Points:
    """The lower and the upper corner of each of a site's ranges, in the plane that `place` takes them to."""
    hulls = (shapely.get_coordinates(shapely.convex_hull(shapely.linestrings(xy))) for xy in site.corners)
    return np.array([box_of(place(range_, xy)) for range_, xy in zip(site.ranges, hulls, strict=True)])


def main_pieces(boxes: Points, xy: Points, weights: Floats) -> Mask:
    """Which pieces of outline are no strays, from the box round each and some weighted places of use."""
    clusters, cluster_of = _clusters(boxes + np.ptp(boxes, axis=1).max() * OUTWARDS)
    shares = np.array([weights[shapely.contains_xy(each, xy)].sum() for each in clusters]) / weights.sum()
    least_first = np.argsort(shares, kind="stable")[:-1]
    is_main = ~np.isin(cluster_of, least_first[np.cumsum(shares[least_first]) <= STRAY_SHARE])
    return is_main | (_width(boxes) <= STRAY_WIDENING * _width(boxes[is_main]))


def _by_animal(ranges: Sequence[Range]) -> list[list[Range]]:
    of_animal = defaultdict(list)
    for range_ in ranges:
        of_animal[range_.group.id].append(range_)
    return list(of_animal.values())


def _without_strays(ranges: Sequence[Range], sheet: MapSheet) -> list[Points]:
    """The corners of one animal's widest outlines, less those of far pieces that hold few of its fixes."""
    pieces = [shapely.get_parts(widest_outline(range_)) for range_ in ranges]
    corners = [shapely.get_coordinates(own, return_index=True) for own in pieces]
    if sum(map(len, pieces)) == 1:
        return [corners[0][0]]
    placed = [
        shapely.transform(shapely.envelope(own), partial(sheet.place, range_))
        for range_, own in zip(ranges, pieces, strict=True)
    ]
    boxes = shapely.bounds(np.concatenate(placed)).reshape(-1, 2, 2)
    is_main = np.ones(len(boxes), bool)
    # The far pieces of a population may be whole animals, and those of a bridge are its route.
    if not any(each.estimate.form == "population" or each.estimate.method == BRIDGE.name for each in ranges):
        stride = math.ceil(sum(len(each.estimate.sample) for each in ranges) / MOST_FIXES)
        xy = np.vstack([sheet.place(each, each.estimate.sample.xy[::stride]) for each in ranges])
        is_main = main_pieces(boxes, xy, np.ones(len(xy)))
    kept = np.split(is_main, np.cumsum([len(own) for own in pieces])[:-1])
    return [xy[own[piece_of]] for (xy, piece_of), own in zip(corners, kept, strict=True)]


def site_title(site: Site) -> str:
    animals = {range_.group.id for range_ in site.ranges}
    return f"{site.name}: {format_count(len(animals), 'animal')}"


def _clusters(boxes: Points) -> tuple[Sequence[shapely.Polygon], np.ndarray]:
    """The areas that boxes make where they meet, and the one that each box is in."""
    polygons = shapely.box(*boxes.reshape(-1, 4).T)
    clusters = shapely.get_parts(shapely.union_all(polygons))
    return clusters, shapely.STRtree(clusters).query(shapely.centroid(polygons), "within")[1]


def _width(points: Points) -> float:
    return float(np.ptp(points.reshape(-1, 2), axis=0).max())
