"""From the ranges of a study's animals to a study of its classes, with one range for each."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
import shapely

from ..core.arrays import Floats
from ..core.population import CellValues, Member, PopulationEstimate
from ..core.surfaces.grid import Grid
from ..core.surfaces.polygons import as_multipolygon
from ..core.tracks.phases import JOURNEY, SHUTTLING, WANDERING
from ..core.tracks.residency import DOUBTFUL, POOLED, Residency
from ..core.tracks.sample import Sample
from ..core.tracks.weights import in_fixes
from ..core.work import distributed, in_steps, stage
from ..errors import Note
from .fixes import Fixes
from .geo.crs import LOCAL, Crs
from .geo.planes import Plane
from .geo.support import usable_area
from .grouping.classes import EVERYONE, classes_of
from .grouping.groups import Group
from .jobs import outlines_of
from .ranges import Range, Study
from .rasters.common_grid import CommonGrid
from .rasters.grids import MOST_CHOSEN_CELLS, Layout, smallest_cell
from .rasters.regridding import shares_on_grid
from .settings import Settings

CORRIDOR_LEVEL = 99.0
CELLS_IN_OUTLINES = 1_500_000  # of all a class's animals together, at most


def population_of(study: Study, by: object = None) -> Study:
    """Made once for each `by`, since several analyses take it. Without `by`, a population is its own."""
    if study.of_animals:
        return study if by is None or str(by) == EVERYONE else population_of(study.of_animals, by)
    classes, notes = classes_of(study, by)
    key = tuple((name, *(range_.group for range_ in ranges)) for name, ranges in classes.items())
    if key not in study.derived:
        ranges = []
        for done, (name, members) in enumerate(classes.items()):
            with stage(1 / (len(classes) - done)):
                ranges.append(_range_of(name, members, study.settings))
        rows = [row for range_ in ranges for row in range_.rows()]
        settings = replace(study.settings, predictive=False, validate=False, intervals=False)
        study.derived[key] = replace(
            study,
            ranges=ranges,
            rows=rows,
            settings=settings,
            remarks=[*study.remarks, *notes],
            phasing=None,
            of_animals=study,
            classed_by=by,
            derived={},
        )
    return study.derived[key]


def _range_of(name: str, ranges: list[Range], settings: Settings) -> Range:
    animals: dict[str, list[Range]] = defaultdict(list)
    for range_ in ranges:
        animals[range_.group.id].append(range_)
    fixes = _pooled(list(animals.values()))
    plane = Plane.around(fixes.xy, ranges[0].plane.crs)
    layouts = [[Layout.of(range_.portable) for range_ in own] for own in in_steps(animals.values(), 0.1)]
    side = _cell_side([layout for own in layouts for layout in own])
    empty_plane = replace(plane, source_xy=plane.source_xy[:0], xy=plane.xy[:0])  # each worker is sent it
    members = distributed(partial(_member, empty_plane, side), layouts, share=0.8)

    support, params = settings.params.get("support"), {}
    if support is not None or settings.exclude is not None:
        params["support"] = usable_area(plane, support, settings.exclude, 100 * side)
    usual = Counter(range_.estimate.statement() for range_ in ranges).most_common(1)[0][0]
    typical = next(range_.estimate for range_ in ranges if range_.estimate.statement() == usual)
    estimate = PopulationEstimate(fixes.at(plane.xy).ready(), members, typical, params)
    doubtful = [range_ for range_ in ranges if range_.residency.verdict in DOUBTFUL]
    outlines = outlines_of(estimate, settings)
    for outline in outlines:
        outline.extras.update(n_animals=len(animals), n_doubtful=len(doubtful))
    doubt = f"{len(doubtful)} of the {len(ranges)} ranges in this class may not be home ranges."
    mean = f"This is the mean use of {len(animals)} animals, each weighing the same."
    verdict = Residency(POOLED, mean if len(animals) > 1 else "This class has only one animal.")
    notes = [Note.of("verdict", doubt)] * bool(doubtful)
    return Range(Group(name), fixes, plane, "by animal", estimate, outlines, verdict, notes)


def _member(plane: Plane, side: float, layouts: list[Layout]) -> Member:
    """One animal's ranges, on cells of the class's plane."""
    ranges, shares = [layout.range_ for layout in layouts], [_shares(each, plane, side) for each in layouts]
    used = [
        each for each in ranges if not (each.phase and each.phase.kind in (SHUTTLING, WANDERING))
    ] or ranges
    outline = shapely.union_all([plane.polygon_from(range_.plane, _used_area(range_)) for range_ in used])
    return Member(CellValues.summed(shares, _time_shares(ranges)), as_multipolygon(outline))


def _used_area(range_: Range) -> shapely.MultiPolygon:
    """What counts as used. Travel takes so little time that a lower level would break a route."""
    widest = range_.outlines[-1]
    is_route = (
        range_.phase and range_.phase.kind == JOURNEY and widest.level and widest.level < CORRIDOR_LEVEL
    )
    return range_.estimate.isopleth(CORRIDOR_LEVEL) if is_route else widest.polygon


def _time_shares(ranges: list[Range]) -> Floats:
    """Of one animal's ranges in a class: by their days with fixes, or without times by their fixes."""
    samples: list[Sample] = [range_.fixes for range_ in ranges]
    days = np.array([each.days_with_fixes for each in samples])
    sizes = days if days.all() else np.array([each.size for each in samples])
    return sizes / sizes.sum()


def _pooled(animals: list[list[Range]]) -> Fixes:
    """Their fixes together, with every animal weighing the same."""
    parts = [range_.fixes for own in animals for range_ in own]
    shares = np.concatenate(list(map(_time_shares, animals)))
    weights = np.concatenate(
        [share * part.counts / part.size for part, share in zip(parts, shares, strict=True)]
    )
    times = [part.times for part in parts if part.times is not None]
    pooled = Fixes(
        np.concatenate([part.xy for part in parts]),
        np.concatenate([part.ids for part in parts]),
        times=np.concatenate(times) if times else None,
        pooled=True,
    )
    if animals[0][0].phase:  # neighbouring phases share fixes, and each counts once
        keys = np.column_stack([pooled.animals[1], pooled.seconds, pooled.xy])
        _, first, same = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        pooled, weights = pooled[first], np.bincount(same.ravel(), weights)
    return replace(pooled, weights=in_fixes(weights))


def _cell_side(layouts: list[Layout]) -> float:
    """What resolves the usual range, unless that would take too many cells."""
    area = sum(layout.range_.outlines[-1].polygon.area for layout in layouts)
    return max(
        float(np.median([layout.resolving for layout in layouts])),
        math.sqrt(area / CELLS_IN_OUTLINES),
        *(smallest_cell(layout.window, MOST_CHOSEN_CELLS) for layout in layouts),
    )


def _shares(layout: Layout, plane: Plane, side: float) -> CellValues:
    crs = LOCAL if plane.crs.is_local else Crs(1.0, plane.wkt, plane.to_lonlat, plane.from_lonlat)
    grid = CommonGrid.covering([layout], crs, plane.wkt, side)
    rows, columns, shares = shares_on_grid(layout, grid)
    west, north = grid.origin + side * np.array([columns.start, -rows.start])
    return CellValues.of_grid(shares / shares.sum(), Grid(west, north, side, *shares.shape))
