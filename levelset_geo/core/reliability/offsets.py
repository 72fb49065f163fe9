"""Growing and shrinking a range: the distance that measures it, and the edges that stop it."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import shapely
from scipy.spatial import cKDTree
from shapely import Geometry, MultiPolygon

from ..arrays import Floats, Integers, Points
from ..polygons import as_multipolygon, holds
from ..scatter import edges_of, over_polygon
from ..spacing import grain
from ..work import chunks, report

CHANCE_ELONGATION = 1.4  # what a short track in a round range shows; it is discounted
MAX_ELONGATION = 4.0
DETAIL = 0.01  # of an offset: finer wiggles of an outline vanish in it, and only slow it down
RAGGED = 10_000  # corners
PARTS_AT_ONCE = 200
VOID_LATTICE = 2500  # centres at which an empty circle is tried
SHORE_FIXES = 5000
SHORE = 1.25  # a circle's shore reaches to this many radii, and a step of the lattice
SECTORS, SHORE_SECTORS, SHORE_BLOCKS = 12, 5, 3


@dataclass(frozen=True)
class Stretch:
    """A linear map that keeps areas and makes a range rounder, so that a long range grows lengthwise."""

    origin: Floats
    matrix: Floats

    @classmethod
    def of(cls, xy: Points) -> "Stretch":
        variances, axes = np.linalg.eigh(np.cov(xy.T, bias=True))
        ratio = np.sqrt(variances[1] / variances[0]) if variances[0] > 0 else 1.0
        factor = np.sqrt(np.clip(ratio / CHANCE_ELONGATION, 1, MAX_ELONGATION))
        return cls(xy.mean(axis=0), axes * [factor, 1 / factor])

    def forward(self, xy: Points) -> Points:
        return (xy - self.origin) @ self.matrix

    def back(self, xy: Points) -> Points:
        return xy @ np.linalg.inv(self.matrix) + self.origin


def signed_distance(polygon: Geometry, xy: Points) -> Floats:
    """The distance from each point to the outline: negative inside, infinite if there is none."""
    edges = edges_of(polygon)
    distances = np.full(len(xy), np.inf)
    if len(edges):
        tree = shapely.STRtree(shapely.linestrings(edges), node_capacity=4)
        (rows, _), nearest = tree.query_nearest(shapely.points(xy), return_distance=True, all_matches=False)
        distances[rows] = nearest
    return np.where(holds(polygon, xy), -distances, distances)


def offset(polygon: Geometry, distance: float) -> MultiPolygon:
    """The points whose signed distance is at most `distance`."""
    # GEOS is very slow to move a ragged outline far. A short move first smooths it.
    for share in (1 / 16, 3 / 16, 3 / 4) if shapely.get_num_coordinates(polygon) > RAGGED else (1,):
        polygon = _moved(polygon, share * distance, DETAIL * abs(distance))
    return polygon


def _moved(polygon: Geometry, distance: float, detail: float) -> MultiPolygon:
    parts = shapely.get_parts(polygon)
    # Parts that must vanish, or holes that must close, are the costly ones to buffer.
    least = np.pi * distance**2
    if distance < 0:
        parts = parts[shapely.area(parts) > least]
    else:
        parts = np.array([_without_holes(part, least) for part in parts], dtype=object)
    parts, grown = parts[np.argsort(-shapely.area(parts), kind="stable")], MultiPolygon()
    for rows in chunks(len(parts), PARTS_AT_ONCE):
        report(0)
        pieces = shapely.buffer(shapely.simplify(parts[rows], detail), distance)
        shapely.prepare(grown)
        grown = shapely.union_all([grown, *pieces[~shapely.covers(grown, pieces)]])
    return as_multipolygon(grown)


def _without_holes(part: Geometry, least: float) -> Geometry:
    rings = shapely.get_rings(part)
    return shapely.Polygon(rings[0], list(rings[1:][shapely.area(shapely.polygons(rings[1:])) > least]))


def voids(around: Geometry, xy: Points, blocks: Integers) -> Geometry:
    """Ground that the animal kept skirting and never entered, such as a lake, in or beside a polygon.

    It is the union of the circles that hold no fix, and whose shore was visited on many sides, each in
    several blocks of time. A gap that the track left by chance has no such shore, and nor has a den.
    """
    # Growing closes a bay's mouth, so that the bay is searched like a hole.
    grown = shapely.get_parts(offset(around, np.sqrt(around.area) / 8))
    searched = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(grown)))
    centres, step = over_polygon(searched, VOID_LATTICE), np.sqrt(searched.area / VOID_LATTICE)
    radii = cKDTree(xy, balanced_tree=False).query(centres)[0]
    wide = radii > 2 * max(step, grain(xy))  # rounded coordinates leave gaps of their own
    centres, radii = centres[wide], radii[wide]
    xy, blocks = (values[:: -(-len(xy) // SHORE_FIXES)] for values in (xy, blocks))
    shores = cKDTree(xy).query_ball_point(centres, SHORE * radii + step)
    circle = np.repeat(np.arange(len(centres)), list(map(len, shores)))
    fix = np.fromiter(chain.from_iterable(shores), np.intp)
    bearing = np.arctan2(*(xy[fix] - centres[circle]).T) / (2 * np.pi)
    visited = np.zeros((len(centres), SECTORS, blocks.max() + 1), dtype=bool)
    visited[circle, np.floor(bearing * SECTORS).astype(int), blocks[fix]] = True
    skirted = (visited.sum(axis=2) >= SHORE_BLOCKS).sum(axis=1) >= SHORE_SECTORS
    return shapely.union_all(shapely.buffer(shapely.points(centres[skirted]), 0.999 * radii[skirted]))


def within_reach(polygon: Geometry, xy: Points, blocks: Integers) -> Geometry:
    """Cut a polygon off behind lines that the animal came up to in many blocks of time and never passed.

    Along the normal of each side of the convex hull, the limit lies beyond the farthest block by three
    times its lead over the fourth farthest: close behind a fence, and far out where the range fades.
    """
    hulls = [
        shapely.convex_hull(shapely.linestrings(xy[blocks == b].repeat(2, 0))) for b in np.unique(blocks)
    ]
    corners = [shapely.get_coordinates(hull) for hull in hulls]
    outline = shapely.get_coordinates(shapely.normalize(shapely.MultiPoint(np.vstack(corners)).convex_hull))
    sides = np.diff(outline, axis=0)
    along = sides / np.hypot(*sides.T)[:, None]
    normals = along[:, ::-1] * [-1, 1]  # a normalised shell runs clockwise
    reached = np.sort([(points @ normals.T).max(axis=0) for points in corners], axis=0)
    extent = np.vstack([outline, np.reshape(polygon.bounds, (2, 2))])
    size = 2 * float(np.hypot(*np.ptp(extent, axis=0)))
    margins = 3 * (reached[-1] - reached[-4]) + 1e-4 * np.hypot(*sides.T)
    near = outline[:-1] + margins[:, None] * normals
    steps = (-along, along, along + normals, normals - along)
    beyond = shapely.polygons(np.stack([near + size * step for step in steps], axis=1))
    return shapely.difference(polygon, shapely.union_all(beyond))
