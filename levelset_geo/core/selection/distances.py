"""The distance from many points to the nearest of some points and lines."""

import numpy as np
import shapely
from scipy import spatial

from ..arrays import Floats, Geometries, Points
from ..work import checkpoint, chunks

PIECES_ACROSS = 1000  # lines are cut into pieces of which this many span the points
MOST_ADDED_PIECES = 500_000
CANDIDATES = 3  # the pieces, nearest by their middles, to which the exact distance is taken


def distances_to(features: Geometries, xy: Points) -> Floats:
    """Exact, unless more lines than `CANDIDATES` are nearly as close; then within half a piece's length."""
    step = max(np.ptp(xy, axis=0).max() / PIECES_ACROSS, shapely.length(features).sum() / MOST_ADDED_PIECES)
    parts = shapely.get_parts(shapely.segmentize(features, step) if step else features)
    vertices, part = shapely.get_coordinates(parts, return_index=True)
    joined, alone = part[:-1] == part[1:], vertices[np.bincount(part)[part] == 1]
    starts, ends = np.vstack([vertices[:-1][joined], alone]), np.vstack([vertices[1:][joined], alone])
    # A tree that is neither balanced nor compact answers far quicker for points well away from a line.
    tree = spatial.KDTree((starts + ends) / 2, leafsize=32, balanced_tree=False, compact_nodes=False)
    ranks, distances = list(range(1, min(CANDIDATES, len(starts)) + 1)), np.empty(len(xy))
    for rows in chunks(len(xy), 50_000):
        checkpoint()
        near = tree.query(xy[rows], k=ranks)[1]
        offsets, runs = xy[rows, None] - starts[near], ends[near] - starts[near]
        along = np.einsum("nki,nki->nk", offsets, runs) / np.maximum(
            np.einsum("nki,nki->nk", runs, runs), 1e-12
        )
        offsets -= along.clip(0, 1)[..., None] * runs
        distances[rows] = np.sqrt(np.einsum("nki,nki->nk", offsets, offsets).min(axis=1))
    return distances
