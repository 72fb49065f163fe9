"""The mean area of each class of animals, and the ratios between classes.

The model is that of Fleming et al. (2022). An animal's estimate is its true area times a chi-squared
variable over its 2N degrees of freedom, and true areas follow an inverse Gaussian. N follows from the width
of the range's own interval, or else from its movement model, so a briefly tracked animal counts less. The
mean is the likeliest one, and the spread comes from the restricted likelihood. Its interval is a t interval
on the log scale, which allows for a spread even where AICc finds none, since a few animals can hide one.
"""

import math
from collections import defaultdict

import numpy as np

from ...core.arrays import Floats
from ...core.mean_area import chi_squared_ends, mean_of
from ...core.regression import Coefficient
from ...core.tracks.residency import DOUBTFUL
from ...core.work import checkpoint
from ...errors import InputError, Named, Note
from ..grouping.classes import NO_HOME_RANGE, classes_of, reference_of
from ..ranges import Range, Study
from . import Row, RowsWithNotes
from .areas import any_margin, area_and_size, doubts, of_log_areas, without_still

RATIO = ("ratio", "ratio_low", "ratio_high", "p_value")


def compare(
    study: Study, compare: object = None, reference: str | None = None, keep_still: bool = False
) -> list[Row]:
    """A row for each class and level. Ratios are over the `reference` class, by default the first."""
    asked, notes = classes_of(study, compare, NO_HOME_RANGE)
    ranges, on_still = without_still([range_ for own in asked.values() for range_ in own], keep_still)
    used = {range_.group for range_ in ranges}
    classes = {
        name: kept for name, own in asked.items() if (kept := [each for each in own if each.group in used])
    }
    if (first := reference_of(classes if reference is None else asked, reference)) not in classes:
        found = f"Every collar in the class {first} lay still. Choose another "
        raise InputError(found, Named("reference"), ", or set ", Named("keep_still"), ".")
    rows: list[Row] = []
    for at, level in enumerate(study.settings.levels):
        areas = {name: np.array([area_and_size(each, at) for each in own]) for name, own in classes.items()}
        ratios = _ratios(classes, areas, first)
        for name, own in classes.items():
            animals = _by_animal(own, areas[name])
            mean = mean_of(animals)
            rows.append(
                {
                    "class": name,
                    "level": level,
                    "n_animals": len(animals),
                    "mean_km2": mean.area,
                    **dict(zip(("low_km2", "high_km2"), mean.interval, strict=True)),
                    **dict(zip(RATIO, ratios[name], strict=True)),
                    "against": first,
                    "cv": mean.cv,
                    "n_ranges": len(own),
                    "n_doubtful": sum(range_.residency.verdict in DOUBTFUL for range_ in own),
                    "n_still": sum(map(len, asked.values())) - len(ranges),
                    "less_margin": any_margin(ranges),
                    "animals": {
                        id: (area, *area * chi_squared_ends(size)) for id, (area, size) in animals.items()
                    },
                }
            )
    rows.sort(key=lambda row: list(classes).index(row["class"]))
    return RowsWithNotes(
        rows, notes + on_still + _too_small(rows) + _unequal_tracking(classes) + doubts(ranges, "means")
    )


def _ratios(classes: dict[str, list[Range]], areas: dict[str, Floats], first: str) -> dict[str, list[float]]:
    """From the regression of log area on the class. A class of one animal gets no interval and no test."""
    ratios = {first: [1.0, math.nan, math.nan, math.nan]}
    if others := [name for name in classes if name != first]:
        labels = np.array([name for name, own in classes.items() for _ in own])
        terms = np.column_stack([np.ones(len(labels)), *(labels == name for name in others)])
        ranges = [range_ for own in classes.values() for range_ in own]
        found = of_log_areas(ranges, np.vstack(list(areas.values())), terms)
        alone = {name for name, own in classes.items() if len({range_.group.id for range_ in own}) == 1}
        for name, each in zip(others, found[1:], strict=True):
            each = Coefficient(each.estimate) if alone & {name, first} else each
            ratios[name] = [*np.exp([each.estimate, each.low, each.high]).tolist(), each.p_value]
    return ratios


def _too_small(rows: list[Row]) -> list[Note]:
    if not (sizes := {row["class"]: row["n_animals"] for row in rows if math.isnan(row["low_km2"])}):
        return []
    named = ", ".join(
        f"{name} ({count} animal{'s' * (count > 1)})" for name, count in list(sizes.items())[:10]
    )
    more = f" and {len(sizes) - 10} more" * (len(sizes) > 10)
    return [Note.of("too few", f"The animals are too few to give an interval for the mean of {named}{more}.")]


def _unequal_tracking(classes: dict[str, list[Range]]) -> list[Note]:
    """Every estimator's area but AKDE's depends on how long the animal was tracked."""
    ranges = [range_ for own in classes.values() for range_ in own]
    if not all(each.fixes.is_track for each in ranges) or all(
        each.estimate.method == "akde" for each in ranges
    ):
        return []
    days = {name: np.median([each.fixes.days_with_fixes for each in own]) for name, own in classes.items()}
    briefest, longest = min(days, key=days.__getitem__), max(days, key=days.__getitem__)
    found = (
        f"The class {longest} was typically tracked on {days[longest]:.0f} days, and {briefest} on "
        f"{days[briefest]:.0f}. That alone can make their areas differ. Check the ratio with tracks of like "
        "length, or with the method akde."
    )
    return [Note.of("unequal tracking", found)] * bool(days[longest] > 2 * days[briefest])


def _by_animal(ranges: list[Range], areas_and_sizes: Floats) -> dict[str, tuple[float, float]]:
    """An animal with several ranges in the class counts once, with their mean."""
    checkpoint()
    own = defaultdict(list)
    for range_, pair in zip(ranges, areas_and_sizes, strict=True):
        own[range_.group.id].append(pair)
    animals = {}
    for animal, pairs in own.items():
        areas, sizes = np.transpose(pairs)
        animals[animal] = float(areas.mean()), len(sizes) ** 2 / float((1 / sizes).sum())
    return animals
