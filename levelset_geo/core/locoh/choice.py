"""Choosing LoCoH's k, radius or a by the excess mass of its isopleths on held-out fixes."""

import numpy as np
from scipy.spatial import cKDTree

from ...errors import FitError
from ..arrays import Floats
from ..estimate import Sample, Selection
from ..fitting import as_sample
from ..polygons import count_holes, holds
from ..selection import FOLDS, SCORED_LEVELS, excess_mass, folds
from ..work import spread, stage
from .estimate import LocohEstimate
from .time import in_space_time

MOST_FIXES = 6000  # more are thinned for the choice
FEWEST_FIXES = 15
STEPS = 2.0 ** np.arange(-1.5, 3.1, 0.5)  # the neighbours tried, over the square root of the fixes
GROWTH = {"k": 2 / 3, "radius": -1 / 6, "a": 1 / 2}  # powers of n at which a hull's fixes grow as n^(2/3)


def choose_size(sample: Sample, name: str, speed: float) -> Selection:
    """Try a ladder of sizes. The columns "area_km2" and "holes" describe the 95 percent isopleth."""
    if len(sample) < FEWEST_FIXES:
        raise FitError(f"Too few fixes to choose {name}: {len(sample)}, where {FEWEST_FIXES} are needed.")
    tried = _thinned(sample)
    fold, sizes = folds(tried), _ladder(tried, name, speed)
    with stage(0, 0.05):
        thresholds = _thresholds(tried, speed)

    def fitted(part: Sample, size: float) -> LocohEstimate:
        params = {name: _rescaled(name, size, len(part) / len(tried))}
        return LocohEstimate(as_sample(part.xy, part.times), params, speed)

    def score(size: float, out: int) -> float:
        with stage(0, 0.5):
            estimate = fitted(tried[fold != out], size)
        with stage(0.5, 1):
            polygons = [estimate.isopleth(level) for level in SCORED_LEVELS]
        held = np.array([holds(polygon, tried.xy[fold == out]).mean() for polygon in polygons])
        return float(excess_mass(held, np.array([polygon.area for polygon in polygons]), thresholds))

    def measure(size: float) -> tuple[float, ...]:
        try:
            scores = spread(lambda out: score(size, out), range(FOLDS))
            whole = fitted(tried, size)
        except FitError:  # too small to give a hull, or a fold leaves no area
            return (np.nan,) * 4
        outline = whole.isopleth(95)
        return float(np.mean(scores)), outline.area / 1e6, count_holes(outline), whole.coverage(outline)

    with stage(0.05, 1):
        measures = np.array(spread(measure, sizes.tolist()))
    usable = ~np.isnan(measures[:, 0])
    if not usable.any():
        raise FitError(f"The fixes are on too few spots to choose {name}; give it as a number.")
    values = [_rescaled(name, size, len(sample) / len(tried)) for size in sizes[usable]]
    scores, areas, holes, coverage = measures[usable].T
    best = np.lexsort((-scores, coverage < 95 - 1e-9))[0]  # a size that leaves many strays comes last
    return Selection(
        name, np.array(values), values[best], {"score": scores, "area_km2": areas, "holes": holes}
    )


def _thinned(sample: Sample) -> Sample:
    """At most MOST_FIXES, spread evenly over time, or drawn by a fixed shuffle where there are no times."""
    if len(sample) <= MOST_FIXES:
        return sample
    place = folds(sample, len(sample))
    return sample[place * MOST_FIXES % len(sample) < MOST_FIXES]


def _ladder(sample: Sample, name: str, speed: float) -> Floats:
    """Numbers of neighbours, or the sizes that give three quarters of the positions at least so many."""
    n = len(sample)
    counts = np.unique(np.clip(np.round(STEPS * n**0.5), 4, n // 2).astype(int))
    if name == "k":
        return counts
    fixes = np.unique(in_space_time(sample, speed), axis=0)
    counts = np.minimum(counts, len(fixes))
    distances = cKDTree(fixes).query(fixes[:: 1 + len(fixes) // 300], counts[-1])[0]
    sizes = np.quantile(distances if name == "radius" else distances.cumsum(axis=1), 0.75, axis=0)
    return np.unique([_rescaled(name, size, 1) for size in sizes[counts - 1]])


def _rescaled(name: str, size: float, ratio: float) -> float:
    """The size that suits `ratio` times as many fixes, as a round number."""
    size *= ratio ** GROWTH[name]
    return max(3, round(size)) if name == "k" else float(f"{size:.3g}")


def _thresholds(sample: Sample, speed: float) -> Floats:
    """The density at the outline of each scored level: the use gained per area gained, in a pilot fit.

    LoCoH's own density is too high for this, and depends on the size that is being chosen.
    """
    pilot = LocohEstimate(sample, {"k": max(4, round(len(sample) ** 0.6))}, speed)
    levels = np.array(SCORED_LEVELS)
    margin = np.minimum(10, 0.6 * (100 - levels))
    inner, outer = (
        np.array([pilot.isopleth(level).area for level in levels + side * margin]) for side in (-1, 1)
    )
    # No outline is denser than the mean within it.
    return 1 / np.maximum((outer - inner) / (2 * margin / 100), outer / ((levels + margin) / 100))
