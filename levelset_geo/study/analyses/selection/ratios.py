"""Manly's selection ratios in design III: each animal's use of a class against what it had available.

The use is that of the weighted fixes inside the available area. The interval is Student's t on the log scale,
and is not adjusted for the number of classes. adehabitatHS's Bonferroni intervals follow from `se`.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from shapely import MultiPolygon

from ....core.arrays import Floats, Points
from ....core.selection.means import selection_ratio
from ....core.surfaces.scatter import edges_of, lattice_within, over_polygon
from ....core.work import advance
from ....errors import InputError, Note
from ....habitat_layers import CLASSES
from ...geo.planes import Plane, densified
from ...grouping.classes import NO_HOME_RANGE, classes_of
from ...grouping.periods import Periods, natural_order
from ...ranges import Study
from .. import Row, RowsWithNotes
from ..habitat import ClassRaster, Layer, in_layer
from .available import available_areas, fixes_within, is_by_time, outside_notes, use_of_fixes
from .covariates import Covariate, Features, column_notes, off_layer_notes

POINTS = 200_000  # over an area whose cells are not counted
FEWEST_CELLS, MOST_CELLS = 1000, 4_000_000  # in an area whose cells are counted
WIDEST_FACTOR = 1000  # between the ends of an interval that holds 1 and is still given
LONGEST_COUNTED = 200_000  # metres; across more, a projection's cells may differ in area


class Tally(NamedTuple):
    """By class, for one range or one animal."""

    used: dict[str, float]
    expected: dict[str, float]  # the use that no selection would give
    fixes: dict[str, float]


def selection_ratios(
    study: Study,
    selection_ratios: Sequence[Covariate],
    selection_by: object = None,
    available: Covariate | None = None,
) -> list[Row]:
    """A row for each class of animals and class of habitat."""
    covariate, *others = selection_ratios
    if others or covariate.kind not in ("", CLASSES) or isinstance(covariate.layer, Features):
        raise InputError("Selection ratios take one layer of classes, or one band. For more, use rsf.")
    groups, notes = classes_of(study, selection_by, NO_HOME_RANGE)
    ranges = [range_ for own in groups.values() for range_ in own]
    areas = available_areas(study, ranges, available)
    shares: dict[str, float] = {}
    tallies, off_layer = {}, {}
    for done, range_ in enumerate(ranges):
        area = areas[range_.group]
        if not (available and shares):
            shares = _available_shares(covariate.layer, range_.plane, area)
        found = covariate.layer.classes_at(_placed(covariate.layer, range_.plane, range_.estimate.sample.xy))
        off_layer[range_.group] = int((found.codes < 0).sum()), len(found.codes)
        found = replace(found, codes=np.where(fixes_within(range_, area), found.codes, -1))
        used = _sums(found, use_of_fixes(study, range_))
        expected = {name: share * sum(used.values()) for name, share in shares.items()}
        tallies[range_.group] = Tally(used, expected, _sums(found))
        advance(1 / (len(ranges) - done))
    notes += column_notes([covariate]) + off_layer_notes(covariate.name, off_layer)
    notes += outside_notes(ranges, areas) if available else []
    names = sorted(
        {name for each in tallies.values() for name in each.used | each.expected}, key=natural_order
    )
    rows = []
    for group, own in groups.items():
        animals = defaultdict(list)
        for range_ in own:
            animals[range_.group.id].append(tallies[range_.group])
        rows += [
            {"group": group, **row, "layer": covariate.name, "by_time": is_by_time(study)}
            for row in _rows(animals, names)
        ]
    return RowsWithNotes(rows, notes + _blanks(rows, len(groups) > 1))


def _placed(layer: Layer, plane: Plane, xy: Points) -> Points:
    return in_layer(layer, plane.to_source(xy))


def _sums(found: Periods, weights: Floats | None = None) -> dict[str, float]:
    sums = np.bincount(found.codes + 1, weights)[1:]
    return {name: float(total) for name, total in zip(found.names, sums, strict=False) if total}


def _available_shares(layer: Layer, plane: Plane, area: MultiPolygon) -> dict[str, float]:
    """Each class's share of the part of an area that has one."""
    if area.is_empty:
        return {}
    points = _cell_centres(layer, plane, area) if isinstance(layer, ClassRaster) else None
    counts = _sums(
        layer.classes_at(_placed(layer, plane, over_polygon(area, POINTS)) if points is None else points)
    )
    return {name: count / sum(counts.values()) for name, count in counts.items()}


def _cell_centres(raster: ClassRaster, plane: Plane, area: MultiPolygon) -> Points | None:
    """Those in an area, as a GIS counts them. None if they are too few, too many, or of unequal size."""
    if raster.is_geographic or np.ptp(np.reshape(area.bounds, (2, 2)), axis=0).max() > LONGEST_COUNTED:
        return None
    origin, steps = np.split(np.reshape(raster.geotransform, (2, 3)), [1], axis=1)
    cells = shapely.transform(
        densified(area, 1000),
        lambda xy: (_placed(raster, plane, xy) - origin.T) @ np.linalg.inv(steps).T - 0.5,
    )
    if not FEWEST_CELLS <= cells.area <= MOST_CELLS:
        return None
    return (origin + steps @ (lattice_within(edges_of(cells)) + 0.5)).T


def _rows(animals: dict[str, list[Tally]], names: list[str]) -> list[Row]:
    """An animal with several ranges counts once, with their sum."""
    sums = {
        animal: np.array([[[part.get(name, 0) for name in names] for part in each] for each in own]).sum(
            axis=0
        )
        for animal, own in animals.items()
    }
    sums = {animal: own for animal, own in sums.items() if own[1].any()}
    if not sums:
        return []
    used, expected, fixes = np.transpose(list(sums.values()), (1, 2, 0))
    rows = []
    for at, name in enumerate(names):
        if not (used[at].any() or expected[at].any()):
            continue
        ratio, se, low, high = selection_ratio(used[at], expected[at])
        if low < 1 < high and high > WIDEST_FACTOR * low:  # as Student's t gives for two unlike animals
            low = high = np.nan
        elif high * expected[at].sum() > used.sum():  # no class can have more than all of the use
            high = float(used.sum() / expected[at].sum())
        each = zip(sums, used[at], expected[at], strict=True)
        rows.append(
            {
                "class": name,
                "ratio": ratio,
                "low": low,
                "high": high,
                "n_animals": int(np.count_nonzero(expected[at])),
                "se": se,
                "used_pct": float(100 * used[at].sum() / used.sum()),
                "avail_pct": float(100 * expected[at].sum() / expected.sum()),
                "n_fixes": int(fixes[at].sum()),
                "animals": {animal: float(use / offer) for animal, use, offer in each if offer},
            }
        )
    return rows


def _blanks(rows: list[Row], has_groups: bool) -> list[Note]:
    """Why some ratios have no interval."""
    if not rows:
        raise InputError("The layer has no data where the fixes lie in their ranges. Does it cover them?")
    if max(row["n_animals"] for row in rows) < 2:
        text = (
            "Selection ratios take their intervals from the differences between animals, so one animal has "
        )
        return [
            Note.of("no interval", f"{text}none. A resource-selection function (rsf) gives them for one.")
        ]
    reasons = defaultdict(list)
    replicated = {row["group"] for row in rows if row["n_animals"] > 1}
    for row in rows:
        if row["group"] in replicated and np.isnan(row["low"]):
            why = "never used" if row["ratio"] == 0 else "available to fewer than two animals"
            if np.isfinite(row["se"]):
                why = "used too differently by too few animals to tell selection from avoidance"
            reasons[why].append(f"{row['class']} ({row['group']})" if has_groups else row["class"])
    texts = [
        f"These classes were {why}, so they have no interval: {', '.join(names)}."
        for why, names in reasons.items()
    ]
    if alone := dict.fromkeys(row["group"] for row in rows if row["group"] not in replicated):
        texts.insert(
            0, f"The selection ratios of {', '.join(alone)} have no intervals, which need two animals."
        )
    return [Note.of("no interval", text) for text in texts]
