"""Is there a home range at all? The variogram, the number of range crossings, and a verdict.

Up to 3 percent of the fixes are ignored if they lie over three times as far out as the rest.

The clock stops in a gap of over 60 days and ten usual fix intervals, so three pooled winters count as 270
days in `days`, the variogram and the area curve. It runs on between the nights of a `night` group.

To find stays, the track is cut into twelve windows of time, or into windows of 30 days if those are
shorter. The animal's reach is the typical radius that holds 90 percent of a window's fixes. It has moved if
two windows' medians are over 10 reaches apart. Over 2.5 are enough if it seldom used the area between: the
fixes on the two sides of the midway are over 6 of their standard deviations apart, and each side has an
eighth of the time.

The variogram is a quarter of the mean squared distance between fixes, at up to 40 lags from the usual fix
interval to half the track. Up to 2,000 fixes are each paired with the fix nearest to a lag later, if that
is close, so gaps and uneven schedules do no harm. A range has drifted if the variogram is under 1 - 1/e of
the variance at a tenth of the tracking time, and at two crossings.
"""

import math
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ...errors import FitError, Named, Parts, message_text
from ..arrays import Floats, Integers, Points
from .central_place import Centre, forager
from .movement import Movement
from .outliers import is_far
from .sample import Sample

RESIDENT = "resident"
MOVING = "migrating or dispersing"
BRIEF = "tracked too briefly"
SHIFTING = "shifting its range"
WITHIN_ERROR = "movement within error"
UNKNOWN = "unknown"
POOLED = "several animals"
CENTRAL = "central-place forager"
TRIPS = "foraging trips"  # with the central place left out
JOURNEY = "journey"
DOUBTFUL = (MOVING, SHIFTING, BRIEF, WITHIN_ERROR)  # under these, an outline may be no home range

DAY = 86_400.0
MIN_CROSSINGS = 10
LONG_TRACK = 180  # days; too few crossings in as long are the animal's doing, not the study's
TRIP_RATIO = 100  # trips are this many times as long as a central place is wide
MAX_STARTS = 2000  # fixes that begin a pair at each lag
LAGS = 40
WINDOWS = 12
LONGEST_WINDOW = 30 * DAY
OWN_PLACES, FAR_PLACES = 2.5, 10  # reaches between two stays that may be, and that surely are, separate
SEPARATE = 6  # standard deviations between them, that decide the rest
EXCURSION = 1 / 8  # of the time; with less at one of them, only the reaches can tell
BREAK = 60 * DAY  # a longer gap, if it is also ten usual steps, is not tracking time
MIGRANT_ADVICE = ("Split the track by phase, or choose periods that keep them apart.",)
FORAGER_ADVICE = (
    "To map and list its trips, set ",
    Named("central_place"),
    " to auto. Give any land that it cannot use as ",
    Named("exclude"),
    ".",
)


@dataclass(frozen=True)
class Variogram:
    """A quarter of the mean squared distance between fixes, by the time between them."""

    lag_days: Floats
    semivariance_km2: Floats
    pairs: Integers
    variance_km2: float  # of one coordinate; where a resident's curve levels off
    model_km2: Floats  # what the movement model expects at each lag


@dataclass(frozen=True)
class Residency:
    """The verdict on one group, a sentence that explains it, and the figures behind it."""

    verdict: str
    finding: str
    days: float = math.nan
    model: Movement | None = None
    variogram: Variogram | None = None
    advice: Parts = ()  # it follows the finding, and names options

    @property
    def message(self) -> str:
        return self.finding + message_text(self.advice)

    @property
    def crossings(self) -> float:
        return self.model.crossings if self.model else math.nan

    @property
    def crossing_days(self) -> float:
        return self.model.tau_position / DAY if self.model else math.nan


def residency(sample: Sample) -> Residency:
    """Judge from positions and times alone whether the fixes describe a home range."""
    if sample.pooled:
        return Residency(
            POOLED,
            "The fixes of several animals are pooled, so the outline is where they went, and those with more "
            "fixes count more. For a range in which each counts the same, keep them apart and ask for their "
            "population.",
        )
    if not sample.is_track:
        return Residency(
            UNKNOWN, "Without the times of the fixes, it cannot be told whether the animal is resident."
        )
    try:
        model = sample.movement
    except FitError as error:
        return Residency(UNKNOWN, f"It cannot be told whether the animal is resident. {error}")
    track = sample.track
    clock, spells = tracking_time(track.seconds)
    near = ~is_far(track.xy)
    xy, times, days = track.xy[near], clock[near], float(clock[-1]) / DAY
    span = f"{days:,.1f} days" if days >= 1 else f"{24 * days:.1f} hours"
    span += f" of tracking ({spells[-1] + 1} spells)" * bool(spells[-1])
    curve, crossings = _variogram(xy, times, model), model.crossings
    moved = shift(sample)
    centre = forager(track, seems_to_shift=bool(moved))
    if centre:  # its trips are no shift of range, and each of them crosses the range
        moved, crossings = None, max(crossings, centre.trips)
    if np.linalg.eigvalsh(model.covariance)[1] < model.resolution**2:
        verdict = WITHIN_ERROR
        message = (
            f"The animal moved less than the location error of {model.resolution:,.0f} m, so the fixes "
            "cannot show its range. The outline has the size of that error, and the range may be smaller."
        )
    elif centre and _is_point(track, centre):
        verdict = CENTRAL
        message = (
            f"The animal forages from a central place, such as a nest or a den: it spent "
            f"{100 * centre.share:.0f} percent of the time within {centre.radius:,.0f} m of one spot, and "
            "kept returning there. So its core area lies there. "
        )
    elif moved:
        verdict = MOVING
        metres, stays = moved
        first, second = stays.astype("datetime64[s]").astype("datetime64[D]")
        message = (
            f"The animal seems to be migrating or dispersing: around {first} and {second} it stayed in "
            f"places {metres / 1000:,.1f} km apart, far more than it ranged in each. The outline joins "
            "several ranges, and is not one home range. "
        )
    elif crossings < MIN_CROSSINGS and days < LONG_TRACK:
        verdict = BRIEF
        message = (
            f"The animal was tracked too briefly: in {span} the fixes show it crossing its range "
            f"{_times(crossings)}, where {MIN_CROSSINGS} are needed. So the size of its home range is "
            "uncertain, and it is probably larger than the area that the fixes cover."
        )
    elif crossings < MIN_CROSSINGS or (not centre and _keeps_rising(curve, model, days)):
        verdict = SHIFTING
        message = (
            f"The animal did not keep to one range: over {span} it used different parts of the area at "
            "different times. Shorter periods may each have a home range."
        )
    else:
        verdict = RESIDENT
        message = f"The animal seems resident: it crossed its range {_times(crossings)} in {span}."
    advice = {CENTRAL: FORAGER_ADVICE, MOVING: MIGRANT_ADVICE}.get(verdict, ())
    return Residency(verdict, message, days, model, curve, advice)


def _is_point(track: Sample, centre: Centre) -> bool:
    """Whether a place is a nest or a den, and not a lake or a wood in which the animal moves about."""
    distances = np.hypot(*(track.xy - centre.xy).T)
    away = distances > centre.radius
    if away.all() or not away.any():
        return False
    return bool(np.median(distances[away]) > TRIP_RATIO * np.median(distances[~away]))


def tracking_time(times: Floats) -> tuple[Floats, Integers]:
    """For ascending times, the seconds tracked so far, and the unbroken spell that each is in.

    The clock stops between spells, such as the winters that one group pools.
    """
    steps = np.diff(times, prepend=times[0])
    usual = np.median(steps[steps > 0]) if steps.any() else 0.0
    breaks = steps > max(BREAK, 10 * usual)
    return np.cumsum(np.where(breaks, usual, steps)), np.cumsum(breaks)


def _times(count: float) -> str:
    """Rounded down, so that too few never read as enough."""
    return "once at most" if count < 2 else f"about {int(count):,} times"


def _radii(xy: Points) -> Floats:
    return np.hypot(*(xy - np.median(xy, axis=0)).T)


def _variogram(xy: Points, times: Floats, model: Movement) -> Variogram:
    """Pair fixes with the one nearest to each lag later, so that gaps and uneven schedules do no harm."""
    steps = np.diff(times)
    shortest = np.median(steps[steps > 0]) if steps.any() else 1.0
    lags, ratio = np.linspace(
        np.log(shortest), np.log(max(np.ptp(times) / 2, 2 * shortest)), LAGS, retstep=True
    )
    starts = np.arange(0, len(times), -(-len(times) // MAX_STARTS))
    ends = np.searchsorted((times[1:] + times[:-1]) / 2, times[starts] + np.exp(lags)[:, None])
    apart = times[ends] - times[starts]
    usable = np.abs(np.log(np.maximum(apart, 1e-9)) - lags[:, None]) <= ratio / 2
    squared = (xy[ends, 0] - xy[starts, 0]) ** 2 + (xy[ends, 1] - xy[starts, 1]) ** 2
    pairs = usable.sum(axis=1)
    kept = pairs >= max(1, 0.05 * pairs.max())
    lag, mean = ((values * usable).sum(axis=1)[kept] / pairs[kept] for values in (apart, squared))
    variance = float(xy.var(axis=0).mean())
    return Variogram(lag / DAY, mean / 4e6, pairs[kept], variance / 1e6, model.semivariance(lag) / 1e6)


def _keeps_rising(curve: Variogram, model: Movement, days: float) -> bool:
    """Whether the variogram is still short of one crossing's rise, when the model's has long levelled off.

    A likelihood follows the steps from fix to fix, so a slow drift of the whole range escapes the model.
    """
    lag = max(days / MIN_CROSSINGS, 2 * max(model.taus, default=0) / DAY)
    risen = np.interp(
        lag, np.append(0, curve.lag_days), np.maximum.accumulate(np.append(0, curve.semivariance_km2))
    )
    return bool(len(curve.pairs) and risen < (1 - 1 / math.e) * curve.variance_km2)


def shift(sample: Sample) -> tuple[float, Floats] | None:
    """If a track's farthest stays are separate ranges, the metres between them and the time of each.

    A walker that has yet to cross its range also drifts, but by a few times its reach in one window of time,
    and it uses the area between as much as the ends.
    """
    track = sample.track
    clock, spells = tracking_time(track.seconds)
    near = ~is_far(track.xy)
    xy, weights = track.xy[near], track.counts[near]
    centres, middles, reach = _stays(xy, weights, clock[near], spells[near])
    if len(centres) < 2:
        return None
    far = _radii(centres).argmax()
    distances = np.hypot(*(centres - centres[far]).T)
    other, apart = distances.argmax(), float(distances.max())
    if apart <= OWN_PLACES * reach:
        return None
    along = ((xy - centres[far]) * (centres[other] - centres[far])).sum(axis=1) / apart**2
    lasting = EXCURSION < np.average(along > 0.5, weights=weights) < 1 - EXCURSION
    if apart > FAR_PLACES * reach or (lasting and _separation(along, weights) > SEPARATE):
        return apart, np.sort(track.seconds[near][middles[[far, other]]])
    return None


def _separation(along: Floats, weights: Floats) -> float:
    """Standard deviations between the fixes on each side of the midway between two stays, at 0 and 1."""
    side = (along > 0.5).astype(np.intp)
    means = np.bincount(side, weights * along, 2) / (np.bincount(side, weights, 2) + 1e-300)
    return float(np.ptp(means) / np.sqrt(np.average((along - means[side]) ** 2, weights=weights) + 1e-300))


def _stays(xy: Points, weights: Floats, times: Floats, spells: Integers) -> tuple[Points, Integers, float]:
    """Each window of time's median position and middle row, and the typical radius of 90 percent of one."""
    length = min(LONGEST_WINDOW, float(np.minimum(np.diff(times), LONGEST_WINDOW).sum()) / WINDOWS)
    starts = np.flatnonzero(np.diff(times // max(length * (1 + 1e-9), 1e-9)) + np.diff(spells)) + 1
    windows, sizes = np.split(np.arange(len(xy)), starts), np.add.reduceat(weights, np.r_[0, starts])
    filled = (sizes >= np.median(sizes) / 4) & (np.diff(np.r_[0, starts, len(xy)]) >= 4)
    windows = [rows[:: -(-len(rows) // 500)] for rows in compress(windows, filled)]
    centres = np.array([np.median(xy[rows], axis=0) for rows in windows])
    radii = [
        np.sort(np.hypot(*(xy[rows] - centre).T))[int(0.9 * len(rows))]
        for rows, centre in zip(windows, centres, strict=True)
    ]
    reach = float(np.median(radii)) if windows else 0.0
    return centres, np.array([rows[len(rows) // 2] for rows in windows]), reach
