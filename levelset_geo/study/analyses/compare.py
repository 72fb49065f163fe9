"""The mean area of each class of animals, and the ratios between classes."""

import math
from collections import defaultdict

import numpy as np

from ...core.mean_area import chi_squared_ends, mean_of, ratio_of, size_of_interval
from ...core.tracks.residency import DOUBTFUL
from ...core.work import checkpoint
from ...errors import Note
from ..classes import NO_HOME_RANGE, classes_of, reference_of
from ..ranges import Range, Study, listed_groups
from . import Row, RowsWithNotes


def compare(study: Study, compare: object = None, reference: str | None = None) -> list[Row]:
    """A row for each class and level. Ratios are over the `reference` class, by default the first."""
    classes, notes = classes_of(study, compare, NO_HOME_RANGE)
    first = reference_of(classes, reference)
    rows: list[Row] = []
    for at, level in enumerate(study.settings.levels):
        animals = {name: _by_animal(ranges, at) for name, ranges in classes.items()}
        means = {name: mean_of(own) for name, own in animals.items()}
        for name, mean in means.items():
            ratio = None if name == first else ratio_of(mean, means[first])
            rows.append(
                {
                    "class": name,
                    "level": level,
                    "n_animals": len(animals[name]),
                    "mean_km2": mean.area,
                    **dict(zip(("low_km2", "high_km2"), mean.interval, strict=True)),
                    "ratio": ratio.value if ratio else 1.0,
                    "ratio_low": ratio.interval[0] if ratio else math.nan,
                    "ratio_high": ratio.interval[1] if ratio else math.nan,
                    "p_value": ratio.p_value if ratio else math.nan,
                    "against": first,
                    "cv": mean.cv,
                    "n_ranges": len(classes[name]),
                    "n_doubtful": sum(range_.residency.verdict in DOUBTFUL for range_ in classes[name]),
                    "animals": {
                        id: (area, *area * chi_squared_ends(size))
                        for id, (area, size) in animals[name].items()
                    },
                }
            )
    rows.sort(key=lambda row: list(classes).index(row["class"]))
    return RowsWithNotes(rows, notes + _doubts([range_ for ranges in classes.values() for range_ in ranges]))


def _doubts(ranges: list[Range]) -> list[Note]:
    if not (groups := [range_.group for range_ in ranges if range_.residency.verdict in DOUBTFUL]):
        return []
    text = f"The means rest on {len(ranges)} ranges, of which {len(groups)} may not be home ranges: "
    animals = tuple(dict.fromkeys(group.id for group in groups))
    return [Note.of("doubtful means", f"{text}{listed_groups(groups)}.", animals=animals)]


def area_and_size(range_: Range, at: int) -> tuple[float, float]:
    """The km2 of a range's outline, and the effective sample size behind them.

    The size is that of the range's own interval, or else of its movement model.
    """
    outline = range_.outlines[at]
    area = outline.polygon.area / 1e6
    if not (outline.level and (interval := range_.estimate.interval(outline.level))):
        return area, range_.estimate.sample.movement.dof_area
    return area, size_of_interval(*interval)


def _by_animal(ranges: list[Range], at: int) -> dict[str, tuple[float, float]]:
    """An animal with several ranges in the class counts once, with their mean."""
    checkpoint()
    own = defaultdict(list)
    for range_ in ranges:
        own[range_.group.id].append(area_and_size(range_, at))
    animals = {}
    for animal, pairs in own.items():
        areas, sizes = np.transpose(pairs)
        animals[animal] = float(areas.mean()), len(sizes) ** 2 / float((1 / sizes).sum())
    return animals
