"""The areas that a share of a colony uses, with the numbers of birds, after Beal et al. (2021)."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import cast

import numpy as np
import shapely

from ...core.estimators import kde
from ...core.population import CORE_LEVEL, PopulationEstimate
from ...core.surfaces.polygons import as_multipolygon
from ...core.work import in_steps
from ...errors import Note
from ..grouping.classes import classes_of
from ..population import population_of
from ..ranges import Range, Study
from . import Row, RowsWithNotes

FEWEST_ANIMALS = 5
# The less representative the sample, the larger the percent of the colony that a site must hold.
SHARE_BY_REPRESENTATIVENESS = ((90, 10.0), (80, 12.5), (70, 20.0), (0, 50.0))


def sites(
    study: Study,
    population: object = None,
    colony_size: int | None = None,
    colony_shares: Sequence[float] | None = None,
) -> list[Row]:
    """Where c of J tracked animals have their cores, a share R c / J of the colony is taken to have.

    R is the sample's representativeness.
    """
    rows, notes, members = [], [], classes_of(study, population).ranges
    for range_ in population_of(study, population).ranges:
        name, estimate = range_.group.id, cast(PopulationEstimate, range_.estimate)
        if (count := len(estimate.members)) < FEWEST_ANIMALS:
            text = f"The class {name} has no sites: they need {FEWEST_ANIMALS} animals, and it has {count}."
            notes.append(Note.of("few animals", text))
            continue
        percent = estimate.representativeness
        usual = next(share for least, share in SHARE_BY_REPRESENTATIVENESS if percent >= least)
        cores = estimate.counts_of(_cores(study, range_, members[name]))
        for share in sorted(colony_shares or [usual]):
            fewest = max(1, math.ceil(share * count / max(percent, 1e-9) - 1e-9))
            polygon = estimate.used_by(fewest, cores)
            if polygon.is_empty:
                text = (
                    f"No area is used by {share:g} percent of the class {name}, whose sample is "
                    f"{percent:.0f} percent representative."
                )
                notes.append(Note.of("no site", text))
                continue
            each = colony_size * percent / 100 / count if colony_size else math.nan
            rows.append(
                {
                    "class": name,
                    "colony_pct": float(share),
                    "area_km2": polygon.area / 1e6,
                    "birds_min": each * fewest,
                    "birds_max": each * float(cores.values.max()),
                    "at_least": fewest,
                    "n_animals": count,
                    "represent": percent,
                    "geometry": range_.plane.polygons_to_source([polygon])[0],
                    "range_": range_,
                    "in_metres": polygon,
                }
            )
    return RowsWithNotes(rows, notes)


def _cores(study: Study, population: Range, ranges: list[Range]) -> list[shapely.MultiPolygon]:
    """Of each animal, in the plane of its class.

    The shares that make a site were set for the use observed. A long-run core of a few trips also holds
    where the bird may go next, and such cores overlap far more. So the published kernel takes their place.
    """
    parts, bandwidth = defaultdict(list), _trip_bandwidth(study, ranges)
    for range_ in in_steps(ranges):
        estimate = range_.estimate
        if bandwidth and range_.is_predictive:
            estimate = kde.fit(estimate.sample, bandwidth=bandwidth, support=estimate.support)
        core = estimate.isopleth(CORE_LEVEL)
        parts[range_.group.id].append(population.plane.polygon_from(range_.plane, core))
    return [as_multipolygon(shapely.union_all(own)) for own in parts.values()]


def _trip_bandwidth(study: Study, ranges: list[Range]) -> float | None:
    """In km it is the log of the trips' median reach in km, but no more than a quarter of a short reach."""
    trips = study.central_places.trips if study.central_places else {}
    reaches = [
        trip.farthest for animal in {each.group.id for each in ranges} for trip in trips.get(animal, ())
    ]
    if not reaches:
        return None
    km = float(np.median(reaches)) / 1000
    return 1000 * min(math.log(max(km, math.e)), km / 4)
