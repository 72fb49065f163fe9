"""Tables of ranges in three dimensions: slices and overlap."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Any, cast

import numpy as np

from ...core.arrays import Points
from ...core.volume import Volume
from ...core.work import checkpoint
from ..ranges import Range, Study
from . import Row
from .overlap import POINTS, indices
from .pairs import Sides, rows_of_pairs


def volume_of(range_: Range) -> Volume:
    return cast(Volume, range_.estimate)


def slices(study: Study, slices: Sequence[float]) -> list[Row]:
    """A row for each group, height and level. Its polygon is None where the volume misses that height."""
    rows = []
    for range_ in study.ranges:
        for height in sorted(set(slices)):
            checkpoint()
            cuts = [
                volume_of(range_).slice(each.level or 0, height * study.settings.upward)
                for each in range_.outlines
            ]
            present = [cut for cut in cuts if not cut.is_empty]
            placed = iter(range_.plane.polygons_to_source(present) if present else [])
            own = [
                range_.group.columns
                | {"level": outline.level, "z": height, "area_km2": cut.area / 1e6}
                | {"geometry": None if cut.is_empty else next(placed)}
                for outline, cut in zip(range_.outlines, cuts, strict=True)
            ]
            rows += reversed(own)  # largest first, so that the small ones are drawn on top
    return rows


def overlap(study: Study, *, conditional: bool = False, all_pairs: bool = False) -> list[Row]:
    """As in the plane, with `shared_km3`. The geometry is the footprint of the shared volume."""
    return rows_of_pairs(study, all_pairs, copy, partial(_compare, conditional=conditional))


def _moved(xyz: Points, source: Range, target: Range) -> Points:
    with np.errstate(all="ignore"):
        xy = target.plane.to_metres(source.plane.to_source(xyz[:, :2]))
    return np.column_stack([np.nan_to_num(xy, nan=1e12, posinf=1e12, neginf=1e12), xyz[:, 2]])


def _compare(a: Range, b: Range, conditional: bool) -> Sides:
    """The indices at each level, from each one's side: sums over the points of both, as in the plane."""
    one, other = volume_of(a), volume_of(b)
    own = [each.lattice.scattered(each.shares, POINTS) for each in (one, other)]
    in_a, in_b = np.vstack([own[0], _moved(own[1], b, a)]), np.vstack([_moved(own[0], a, b), own[1]])
    f, g = (
        each.lattice.values_at(each.densities, xyz) / (each.densities * each.lattice.volumes).sum()
        for each, xyz in ((one, in_a), (other, in_b))
    )
    weights = 1 / (POINTS * np.where(f + g > 0, f + g, np.inf))
    whole = indices(f, g, weights, 1.0)
    sides: Sides = [], []
    for level in (outline.level or 0 for outline in a.outlines):
        shared, geometry = _shared(a, b, level)
        of_a, of_b = one.contains(in_a, level), other.contains(in_b, level)
        if conditional:
            both = indices(
                f * of_a / (of_a[:POINTS].mean() or 1),
                g * of_b / (of_b[POINTS:].mean() or 1),
                weights,
                shared,
            )
        else:
            both = whole | {"udoi": shared * whole["udoi"]}
        for rows, volume, visited in zip(sides, (one, other), (of_a[POINTS:], of_b[:POINTS]), strict=True):
            hr = min(1.0, shared / volume.volume(level))
            rows.append(
                {
                    "shared_km3": shared / 1e9,
                    "hr": hr,
                    "phr": float(visited.mean()),
                    **both,
                    "geometry": geometry,
                }
            )
    return sides


def _shared(a: Range, b: Range, level: float) -> tuple[float, Any]:
    """The cubic metres in both volumes, from points spread over the smaller; and their footprint, or None."""
    small, large = sorted((a, b), key=lambda range_: volume_of(range_).volume(level))
    body = volume_of(small).body(level)
    lattice = body.lattice
    usable_volumes = lattice.volumes * body.inside
    points = lattice.scattered(usable_volumes, 8 * POINTS)
    inside = volume_of(large).contains(_moved(points, small, large), level)
    if not inside.any():
        return 0.0, None
    columns = np.zeros(lattice.areas.shape, bool)
    columns.ravel()[lattice.boxes(lattice.frame.from_map(points[inside])[:, :2])] = True
    footprint = body.within(columns[..., None]).footprint()
    return body.volume * float(inside.mean()), small.plane.polygons_to_source([footprint])[0]
