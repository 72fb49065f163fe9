"""The union of many hulls, from the few edges that may be on its outline.

Hulls share most of their edges, and most edges lie within other hulls. Three tests, each dearer than
the last, discard only what is surely inside. The rest cuts the plane into faces, each wholly inside the
union or wholly outside, and one point of each face says which.
"""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import cKDTree
from shapely import Geometry, MultiPolygon

from ..arrays import Floats, Integers, Mask
from ..surfaces.polygons import as_multipolygon, holds
from ..work import checkpoint, chunks, in_parallel
from .chains import runs
from .cover import first_holding
from .neighbours import SLACK
from .shapes import Hulls, Sites

DEEP = 1e-6  # metres inside a hull; far above any rounding
WORTH_TRIMMING = 140  # edges; GEOS is quick with fewer
MOST_HOLDERS = 10  # hulls by which one edge is trimmed
NOTCHES = 256  # where an edge may be cut; a power of 2, so that cuts on a lattice stay exactly in line
PATCH = 1e-4  # metres around a corner that GEOS left out


@dataclass(frozen=True)
class Edges:
    """Each array has a row for the left ends and one for the right."""

    sites: Integers
    x: Floats
    y: Floats

    @classmethod
    def between(cls, hulls: Hulls, sites: Integers) -> "Edges":
        return cls(sites, hulls.sites.x.take(sites), hulls.sites.y.take(sites))

    def __getitem__(self, which: Integers) -> "Edges":
        return Edges(self.sites.take(which, 1), self.x.take(which, 1), self.y.take(which, 1))

    def beside(self, other: "Edges") -> Floats:
        """How far each end of the other edges is to the left of these, times their length."""
        dx, dy = self.x[1] - self.x[0], self.y[1] - self.y[0]
        return dx * (other.y - self.y[0]) - dy * (other.x - self.x[0])


def unite(hulls: Hulls, which: Integers) -> MultiPolygon:
    """The union of some hulls. None may be flat, and their roots must be sites."""
    if not len(which):
        return MultiPolygon()
    which = np.sort(which)
    edges, owner = _beyond_clearance(hulls, which)
    bare = np.flatnonzero(~_within_nearest(hulls, np.unique(owner), edges))
    ends = _trimmed(hulls, edges[bare], owner[bare])
    noded = shapely.union_all(shapely.linestrings(ends))
    checkpoint()
    faces = shapely.get_parts(shapely.polygonize([noded]))
    inside = first_holding(hulls, which, shapely.get_coordinates(shapely.point_on_surface(faces)))
    faces = faces[inside < len(which)]
    try:
        union = shapely.coverage_union_all(faces)
    except shapely.GEOSException:  # GEOS 3.11 and older refuse some valid faces
        union = shapely.union_all(faces)
    return as_multipolygon(_patched(union, hulls.sites, edges.sites[:, bare]))


def _patched(union: Geometry, sites: Sites, corners: Integers) -> Geometry:
    """Where edges nearly coincide GEOS may move a vertex by microns. Put back the corners so left out."""
    vertices = shapely.get_coordinates(union)
    site = sites.last_before(vertices)
    doubtful = np.zeros(len(sites), dtype=bool)
    doubtful[corners] = True
    doubtful[site[(sites.x[site] == vertices[:, 0]) & (sites.y[site] == vertices[:, 1])]] = False
    xy = np.column_stack([sites.x[doubtful], sites.y[doubtful]])
    if not len(missed := xy[~holds(union, xy)]):
        return union
    return shapely.union_all([union, *shapely.box(*(missed - PATCH).T, *(missed + PATCH).T)])


def _beyond_clearance(hulls: Hulls, which: Integers) -> tuple[Edges, Integers]:
    """The distinct edges that the clear discs around their ends do not cover, and a hull of each."""
    x, y, clear = hulls.sites.x, hulls.sites.y, np.zeros(len(hulls.sites))
    np.maximum.at(clear, hulls.root_sites[which], hulls.clearance[which] - DEEP)

    def uncovered(rows: slice) -> Integers:
        # An edge is a chord between two circles around the root, so many hulls need no look at theirs.
        some, found = which[rows], []
        half_chord = np.sqrt(hulls.extent[some] * SLACK - np.square(hulls.clearance[some].clip(0)))
        some = some[hulls.least(clear, some) <= half_chord]
        for side, chains in enumerate((hulls.lower, hulls.upper)):
            left, right = (end.astype(np.intp) for end in chains.edges(some))
            dx, dy = x.take(right) - x.take(left), y.take(right) - y.take(left)
            bare = np.flatnonzero(dx * dx + dy * dy >= np.square(clear.take(left) + clear.take(right)))
            owner = np.repeat(some, chains.length[some] - 1)
            # One number names an edge: its two sites, then the side that its hull is on.
            found.append([left[bare] << 32 | right[bare] << 1 | side, owner[bare]])
        return _distinct(np.concatenate(found, axis=1))

    keys, owner = _distinct(np.concatenate(in_parallel(uncovered, chunks(len(which), 8192)), axis=1))
    twin = np.flatnonzero(keys[1:] >> 1 == keys[:-1] >> 1)  # an edge with a hull on either side
    keys, owner = np.delete([keys, owner], np.concatenate([twin, twin + 1]), axis=1)
    return Edges.between(hulls, np.stack([keys >> 32, (keys & 0xFFFFFFFF) >> 1])), owner


def _distinct(columns: Integers) -> Integers:
    """One column for each value in the first row, ascending."""
    order = np.argsort(columns[0])
    return columns.take(order[np.diff(columns[0].take(order), prepend=-1) > 0], axis=1)


def _within_nearest(hulls: Hulls, which: Integers, edges: Edges) -> Mask:
    """Which edges are inside the hull whose root is nearest to their middle."""
    tree = cKDTree(hulls.roots[which], leafsize=32, balanced_tree=False, compact_nodes=False)

    def within(rows: slice) -> Mask:
        x, y, sites = edges.x[:, rows], edges.y[:, rows], edges.sites[:, rows]
        holder = which[tree.query(np.column_stack([x[0] + x[1], y[0] + y[1]]) / 2)[1]]
        least = (
            hulls.depth(np.tile(holder, 2), x.ravel(), y.ravel(), sites.ravel()).reshape(2, -1).min(axis=0)
        )
        return (least > DEEP) & (least < np.inf)  # with both ends vertices, it may be the hull's own edge

    return np.concatenate(in_parallel(within, chunks(edges.x.shape[1], 8192)))


def _trimmed(hulls: Hulls, edges: Edges, owner: Integers) -> Floats:
    """The ends of what is left of each edge outside the largest hulls of the edges that meet it."""
    ends = np.stack([edges.x.T, edges.y.T], axis=2)
    if len(ends) < WORTH_TRIMMING:
        return ends
    lines = shapely.linestrings(ends)
    tree = shapely.STRtree(lines)

    def parts(rows: slice) -> Floats:
        edge, other = tree.query(lines[rows])
        these, those = edges[edge + rows.start], edges[other]
        # Two edges meet if the ends of each are on either side of the other.
        crossing = (these.beside(those).prod(axis=0) <= 0) & (those.beside(these).prod(axis=0) <= 0)
        crossing &= edge + rows.start != other
        edge, holder = edge[crossing] + rows.start, owner[other[crossing]]
        order = np.lexsort((-hulls.area[holder], edge))
        largest = order[np.arange(len(edge)) - np.searchsorted(edge[order], edge[order]) < MOST_HOLDERS]
        edge = edge[largest]
        enters, leaves = _stretch_inside(hulls, holder[largest], edges[edge])
        edge, shares = _gaps(rows, edge, enters, leaves)
        along, left, right = shares[:, :, None], ends[edge, :1], ends[edge, 1:]
        return np.where(along == 1, right, left + along * (right - left))

    return np.concatenate(in_parallel(parts, chunks(len(ends), 1024)))


def _gaps(rows: slice, edge: Integers, enters: Floats, leaves: Floats) -> tuple[Integers, Floats]:
    """The stretches of the edges in `rows` that no given stretch covers: their edge, and from and to."""
    enters, leaves = np.ceil(enters * NOTCHES) / NOTCHES, np.floor(leaves * NOTCHES) / NOTCHES
    real = enters < leaves
    # Lay the edges along one axis, each from 2i to 2i + 1, with the stretches between them covered.
    between = 2.0 * np.arange(rows.start, rows.stop + 1)
    enters = np.concatenate([(2 * edge + enters)[real], between - 1])
    leaves = np.concatenate([(2 * edge + leaves)[real], between])
    order = np.argsort(enters)
    gaps = np.column_stack([np.maximum.accumulate(leaves[order])[:-1], enters[order][1:]])
    gaps = gaps[gaps[:, 0] < gaps[:, 1]]
    edge = (gaps[:, 0] // 2).astype(np.intp)
    return edge, gaps - 2 * edge[:, None]


def _stretch_inside(hulls: Hulls, holder: Integers, edges: Edges) -> tuple[Floats, Floats]:
    """From and to what share of its length each edge is deep in its holder (Cyrus-Beck clipping)."""
    enters, leaves = np.zeros(len(holder)), np.ones(len(holder))
    for chains, inward in ((hulls.lower, 1), (hulls.upper, -1)):
        # Of the holder's own edges, only those above or below an edge can cut it.
        first, last = chains.edge_at(np.tile(holder, 2), edges.sites.ravel()).reshape(2, -1)
        pair = np.repeat(np.arange(len(holder)), last + 1 - first)
        walls = Edges.between(hulls, np.stack(chains.ends(runs(first, last + 1 - first))))
        clipped = edges[pair]
        # How deep each end is behind each wall, times the wall's length.
        margin = DEEP * (walls.x[1] - walls.x[0] + np.abs(walls.y[1] - walls.y[0]))
        corner = (clipped.sites == walls.sites[0]) | (clipped.sites == walls.sites[1])
        start, end = np.where(corner, 0, inward * walls.beside(clipped) - margin)
        entering, leaving = np.flatnonzero((start < 0) & (end > 0)), np.flatnonzero((start > 0) & (end < 0))
        np.maximum.at(enters, pair[entering], start[entering] / (start - end)[entering])
        np.minimum.at(leaves, pair[leaving], start[leaving] / (start - end)[leaving])
        leaves[pair[(start <= 0) & (end <= 0)]] = 0
    return enters, leaves
