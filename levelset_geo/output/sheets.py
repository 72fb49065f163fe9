"""One plane on which the ranges of many groups are drawn together."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import shapely

from ..core.arrays import Floats, Points
from ..study.geo.crs import METRES_PER_DEGREE, wrapped
from ..study.geo.equal_area import EqualArea
from ..study.ranges import Range

POLAR = 80  # degrees; beyond it a web map cannot use Mercator
REACH = 25_000.0  # metres; an outline's surroundings reach this far, or as far as its largest part is wide
SAME_PLACE = 1e-4  # metres between a fix and the corner that it gave a hull
OUTWARDS = np.array([[-1], [1]])  # from the lower and the upper corner of a box


@dataclass(frozen=True)
class MapSheet:
    """`place` takes points from a range's own plane to the sheet: metres, or longitude and latitude."""

    place: Callable[[Range, Points], Points]
    in_degrees: bool = False
    projection: EqualArea | None = None
    is_private: bool = False  # then it does not tell where it lies, and points that would tell become NaN
    centre_lon: float = 0.0  # in degrees, longitudes lie within 180 of it
    frames: list[Floats] = field(default_factory=list)  # round sites that were moved together


class Patch(NamedTuple):
    """The surroundings of those parts of a range that lie at one site."""

    range_: Range
    polygon: shapely.Polygon  # in the range's own plane
    site: int
    sheet: MapSheet  # centred on the site
    box: Points  # on that sheet, round the outlines and the fixes


def widest_outline(range_: Range) -> shapely.Geometry:
    """The widest outline or, if that is empty, a box round most fixes."""
    if not (polygon := range_.outlines[-1].polygon).is_empty:
        return polygon
    return shapely.box(*(np.quantile(range_.estimate.sample.xy, [0.1, 0.9], axis=0) + OUTWARDS).ravel())


def extent(range_: Range) -> Points:
    """The lower and the upper corner of a range, in its own plane."""
    return np.reshape(widest_outline(range_).bounds, (2, 2))


def equal_area_sheet(ranges: Sequence[Range]) -> MapSheet:
    """Metres, in a projection centred on the ranges."""
    return MapSheet(lambda _, xy: xy) if ranges[0].plane.crs.is_local else _centred(_corners(ranges))


def web_sheet(ranges: Sequence[Range]) -> MapSheet:
    """Degrees that run on across 180, or metres where Mercator will not do."""
    sheet = equal_area_sheet(ranges)
    if (centre := sheet.projection) is None:
        return sheet
    lon, lat = _corners(ranges).T
    if np.abs(lat).max() > POLAR or np.ptp(wrapped(lon - centre.lon)) > 300:
        return sheet

    def place(range_: Range, xy: Points) -> Points:
        lon, lat = range_.plane.to_lonlat(xy).T
        return np.column_stack([centre.lon + wrapped(lon - centre.lon), lat])

    return MapSheet(place, in_degrees=True, centre_lon=centre.lon)


def patches(ranges: Sequence[Range]) -> list[list[Patch]]:
    """Those of each range. Patches that meet are at one site."""
    whole = equal_area_sheet(ranges)
    surroundings = [(at, polygon) for at, range_ in enumerate(ranges) for polygon in _surroundings(range_)]
    rings = np.array(
        [whole.place(ranges[at], box_ring(shapely.get_coordinates(each))) for at, each in surroundings]
    )
    boxes = shapely.box(*rings.min(axis=1).T, *rings.max(axis=1).T)
    sites = shapely.get_parts(shapely.union_all(boxes))
    sheets = [whole] * len(sites)
    if whole.projection:
        centres = whole.projection.inverse(shapely.get_coordinates(shapely.centroid(sites)))
        sheets = [_centred(centre[None]) for centre in centres]
    _, site_of = shapely.STRtree(sites).query(shapely.centroid(boxes), "within")
    found: list[list[Patch]] = [[] for _ in ranges]
    for (at, polygon), site in zip(surroundings, site_of.tolist(), strict=True):
        range_ = ranges[at]
        xy = np.vstack([shapely.get_coordinates(widest_outline(range_)), range_.estimate.sample.xy])
        ring = sheets[site].place(range_, box_ring(xy[shapely.contains_xy(polygon, xy)]))
        found[at].append(Patch(range_, polygon, site, sheets[site], box_of(ring)))
    return found


def private_sheet(shown: Sequence[Patch]) -> MapSheet:
    """Metres from an arbitrary corner, which keep shapes and sizes but no place on the Earth.

    Sites are set side by side, and fixes far from any outline have no place. Otherwise one known place,
    such as the workshop where a collar took its first fixes, would give away all the others.
    """
    at_site, of_group = defaultdict(list), defaultdict(list)
    for patch in shown:
        at_site[patch.site].append(patch.box)
        of_group[patch.range_.group].append(patch)
    boxes = np.array([box_of(np.vstack(each)) for each in at_site.values()])
    boxes += 0.03 * np.ptp(boxes, axis=1).max() * OUTWARDS
    sizes = boxes[:, 1] - boxes[:, 0]
    corners = _shelf_pack(sizes)
    shifts = dict(zip(at_site, corners - boxes[:, 0], strict=True))
    dithers = {group: _dither(own[0].range_) for group, own in of_group.items()}

    def place(range_: Range, xy: Points) -> Points:
        placed, moved = np.full(xy.shape, np.nan), dithers[range_.group](xy)
        for patch in of_group[range_.group]:
            inside = shapely.contains_xy(patch.polygon, xy)
            placed[inside] = patch.sheet.place(range_, moved[inside]) + shifts[patch.site]
        return placed

    frames = list(np.hstack([corners, corners + sizes])) if len(sizes) > 1 else []
    return MapSheet(place, is_private=True, frames=frames)


def _dither(range_: Range) -> Callable[[Points], Points]:
    """Moves each fix, and any corner of an outline that lies on one, by about the rounding of its degrees.

    Rounded degrees lie on a lattice whose width is its height times the cosine of the latitude. The seed
    comes from the true positions, so the page is the same each time, and its reader cannot undo the moves.
    """
    if range_.plane.crs.is_local:
        return lambda xy: xy
    rounding = 1e-5  # degrees; projected fixes may have been rounded as degrees first
    if range_.plane.crs.is_geographic and len(latitudes := np.unique(range_.fixes.xy[:, 1])) > 1:
        rounding = max(rounding, np.diff(latitudes).min())
    xs = np.unique(range_.estimate.sample.xy[:, 0])
    seed = int.from_bytes(hashlib.sha256(xs.tobytes()).digest())
    # Noise of 0.7 cells leaves the lattice under 1/10,000 of its strength.
    moves = np.random.default_rng(seed).normal(0, 0.7 * rounding * METRES_PER_DEGREE, (len(xs), 2))

    def moved(xy: Points) -> Points:
        nearest = np.searchsorted(xs, xy[:, 0] - SAME_PLACE).clip(max=len(xs) - 1)
        return xy + moves[nearest] * (np.abs(xs[nearest] - xy[:, 0]) <= SAME_PLACE)[:, None]

    return moved


def placed_extent(range_: Range, sheet: MapSheet) -> Points:
    """Like `extent`, on a sheet."""
    return box_of(sheet.place(range_, shapely.get_coordinates(widest_outline(range_))))


def _centred(lonlat: Points) -> MapSheet:
    projection = EqualArea.around(lonlat)
    return MapSheet(lambda range_, xy: projection.forward(range_.plane.to_lonlat(xy)), projection=projection)


def _surroundings(range_: Range) -> Sequence[shapely.Polygon]:
    boxes = shapely.bounds(shapely.get_parts(widest_outline(range_))).reshape(-1, 2, 2)
    boxes += max(REACH, np.ptp(boxes, axis=1).max()) * OUTWARDS
    return shapely.get_parts(shapely.union_all(shapely.box(*boxes.reshape(-1, 4).T)))


def box_of(xy: Points) -> Points:
    return np.array([xy.min(axis=0), xy.max(axis=0)])


def box_ring(xy: Points) -> Points:
    """The corners of the box round some points, and the middles of its sides."""
    xs, ys = np.linspace(xy.min(axis=0), xy.max(axis=0), 3).T
    return np.array([(x, y) for x in xs for y in ys])


def _corners(ranges: Sequence[Range]) -> Points:
    return np.vstack([range_.plane.to_lonlat(box_ring(extent(range_))) for range_ in ranges])


def _shelf_pack(sizes: Points) -> Points:
    """The lower corners of boxes that are set in rows, as large as they can be in a landscape window."""
    least = max(sizes[:, 0].max(), math.sqrt(sizes.prod(axis=1).sum()))
    layouts = [_in_rows(sizes, least * wider) for wider in (1.05, 1.2, 1.5, 1.8, 2.2)]
    return min(layouts, key=lambda corners: (np.ptp([*corners, *corners + sizes], axis=0) / (3, 2)).max())


def _in_rows(sizes: Points, width: float) -> Points:
    """The tallest come first."""
    gap, corners = width / 100, np.zeros_like(sizes)
    x = top = bottom = 0.0
    for index in np.argsort(-sizes[:, 1], kind="stable"):
        if x and x + sizes[index, 0] > width:
            x, top = 0.0, bottom - gap
        corners[index] = x, top - sizes[index, 1]
        x, bottom = x + sizes[index, 0] + gap, min(bottom, corners[index, 1])
    return corners
