"""A class of animals as a whole: its range, its corridors, and how well the sample stands for it."""

import math
from collections.abc import Iterator, Sequence
from typing import cast

from ...core.population import PopulationEstimate
from ...core.tracks.phases import SHUTTLING, WANDERING
from ..grouping.classes import classes_of
from ..population import population_of
from ..ranges import Range, Study
from . import ANALYSES, Row, RowsWithNotes


def ranges(study: Study, population: object) -> list[Row]:
    found = population_of(study, population)
    by_name, names = {range_.group.id: range_ for range_ in found.ranges}, ANALYSES["population"].columns
    rows = [
        {
            "class": row["id"],
            **{name: row[name] for name in [*names, "geometry"] if name in row},
            "range_": by_name[row["id"]],
        }
        for row in found.rows
    ]
    return RowsWithNotes(rows, [note for note in found.remarks if note not in study.remarks])


def corridors(study: Study, population: object, animal_shares: Sequence[float] = (10, 20, 50)) -> list[Row]:
    """For each class, the area used by at least one animal, and by each share of them that is more."""
    rows = []
    for range_, estimate in _corridor_classes(study, population):
        count = len(estimate.members)
        least = {animals_in(share, count): share for share in sorted(animal_shares)[::-1]}
        least = dict(sorted(({1: 100 / count} | least).items(), reverse=True))
        used = {animals: polygon for animals in least if not (polygon := estimate.used_by(animals)).is_empty}
        geometries = range_.plane.polygons_to_source(list(used.values()))
        rows += [
            {
                "class": range_.group.id,
                "animal_pct": float(least[animals]),
                "at_least": animals,
                "n_animals": count,
                "area_km2": polygon.area / 1e6,
                "geometry": geometry,
                "range_": range_,
                "in_metres": polygon,
            }
            for (animals, polygon), geometry in list(zip(used.items(), geometries, strict=True))[::-1]
        ]
    return rows


def animals_in(share: float, count: int) -> int:
    """The fewest animals that make up a percent of so many."""
    return max(1, math.ceil(share * count / 100 - 1e-9))


def representation(study: Study, population: object) -> list[Row]:
    """A row for each class, level and number of animals. A class of one has none."""
    rows, levels = [], study.settings.levels
    for range_, estimate in _classes(study, population):
        if len(estimate.members) > 1:
            sizes, inside = estimate.representation(levels)
            represent = estimate.representativeness
            rows += [
                {"class": range_.group.id, "level": level, "n_animals": size, "inside_pct": percent}
                | {"represent": represent}
                for level, percents in zip(levels, inside.T.tolist(), strict=True)
                for size, percent in zip(sizes.tolist(), percents, strict=True)
            ]
    return rows


def _corridor_classes(study: Study, by: object) -> Iterator[tuple[Range, PopulationEstimate]]:
    """Shuttling and wandering lead nowhere, so they make no corridors."""
    animals = study.of_animals or study
    members = classes_of(animals, population_of(study, by).classed_by).ranges
    for range_, estimate in _classes(study, by):
        if not all(
            each.phase and each.phase.kind in (SHUTTLING, WANDERING) for each in members[range_.group.id]
        ):
            yield range_, estimate


def _classes(study: Study, by: object) -> Iterator[tuple[Range, PopulationEstimate]]:
    return ((range_, cast(PopulationEstimate, range_.estimate)) for range_ in population_of(study, by).ranges)
