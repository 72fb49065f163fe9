"""A density that fades out, mixed with one that stops at an outline of hulls."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from operator import call
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from shapely import Geometry, MultiPolygon

from ...arrays import Floats, Integers
from ...surfaces.polygons import as_multipolygon
from ...surfaces.thresholds import AveragedThresholds, RankedThresholds
from ...tracks.outliers import is_near
from ...tracks.sample import Sample
from ...work import in_parallel
from .bandwidths import Blend, WindowSizes, cross_validate_smoothing
from .cells import Cells, cells_over, expand_weights, spread_repeats
from .edges import edge_evidence, mix_edges, outline, triangulate
from .surface import CellMesh

BOUNDED_SHARE = 0.999  # the share of use within `bounds`
CACHED_SURFACES = 16  # surfaces


@dataclass(frozen=True, eq=False)
class Density:
    """Arrays have a row for within the estimated support, and one for beyond it."""

    cells: Cells
    support: MultiPolygon
    logs: Floats  # of the density per square metre, in each quarter of each cell
    usable: Integers  # how many quarters of each cell
    smoothing: float
    scores: Floats | None  # of the candidates, if the smoothing was chosen by them


class InterpolatedDensity:
    """A density made continuous. It takes ten times the memory, so only the latest few are kept."""

    _latest: ClassVar[WeakKeyDictionary[Density, "InterpolatedDensity"]] = WeakKeyDictionary()
    _lock = threading.Lock()

    def __init__(self, density: Density, sample: Sample, mesh: CellMesh) -> None:
        self.mesh, cells = mesh, mesh.cells
        self.within, self.beyond = map(mesh.at_nodes, density.logs)
        order = np.argsort(-density.logs.ravel())
        mass_above = np.cumsum((np.exp(density.logs) * _usable_areas(density.usable, cells)).take(order))
        mass = RankedThresholds(density.logs.take(order), mass_above, 1)
        self.thresholds = AveragedThresholds.of(mesh.at(self.within, sample.xy), sample.counts, mass)
        weighty = order[: np.searchsorted(mass_above, BOUNDED_SHARE) + 1] % len(cells)
        reach = cells.side[weighty] * cells.step / 2 * abs(cells.axes.direction).sum()  # the cells are turned
        self.bounds = np.transpose(
            [[(each - reach).min(), (each + reach).max()] for each in mesh.nodes.take(weighty, 0).T]
        )

    @classmethod
    def of(cls, density: Density, sample: Sample, mesh: CellMesh | None = None) -> "InterpolatedDensity":
        if not (surface := cls._latest.get(density)):
            surface = cls(density, sample, mesh or CellMesh(density.cells.quartered()))
            with cls._lock:
                cls._latest[density] = surface
                for old in list(cls._latest)[:-CACHED_SURFACES]:
                    del cls._latest[old]
        return surface


def _usable_areas(usable: Integers, quarters: Cells) -> Floats:
    return usable.repeat(4, axis=1) / 4 * quarters.area


def adaptive_density(
    sample: Sample, smoothing: float | None, support_polygon: Geometry | None
) -> tuple[Density, CellMesh]:
    sample = expand_weights(sample)
    near = is_near(sample.xy, sample.weights)
    sample = spread_repeats(sample, near, support_polygon)
    cells, home = cells_over(sample, near)
    sizes, counts = WindowSizes(cells, home), cells.count(sample)
    usable, scores = cells.quarters_in(support_polygon, counts), None
    if smoothing is None and (at_home := sample[near]).is_track:
        smoothing, scores = cross_validate_smoothing(sizes, at_home.track, usable)
    smoothing = smoothing or 1.0

    def with_soft_edges() -> tuple[Blend, Floats, CellMesh, Floats]:
        soft, mesh = sizes.blend(counts, usable, np.array([smoothing])), CellMesh(cells.quartered())
        fading = sizes.at_quarters(soft)
        return soft, fading, mesh, np.exp(mesh.at(mesh.at_nodes(np.log(fading).ravel()), sample.xy))

    steps: list[Callable[[], Any]] = [with_soft_edges, lambda: triangulate(sample, smoothing)]
    (soft, fading, mesh, expected), triangles = in_parallel(call, steps)
    edge = outline(sample, triangles, expected, smoothing)
    support = as_multipolygon(edge.polygon if support_polygon is None else edge.polygon & support_polygon)
    enclosed = cells.quarters_in(support, counts)
    hard = sizes.blend(counts, enclosed, np.array([smoothing]))
    evidence = edge_evidence(sizes, (hard.score - soft.score)[:, 0], cells.count(edge.rim), counts)
    intensity = mix_edges(fading, sizes.at_quarters(hard), evidence[:, None]).reshape(2, -1)
    usable = np.stack([enclosed, (usable - enclosed).clip(min=0)]).astype(np.uint8)
    total = (intensity * _usable_areas(usable, mesh.cells)).sum()
    return Density(cells, support, np.log(intensity / total), usable, smoothing, scores), mesh
