"""How much each fix counts: the time that it stands for, or what the user says.

Weights are in units of one fix, so that a weight of 2 is a fix taken twice, and their sum is the number
of fixes that rules for smoothing go by.

With T the longest interval that the collar was set to,

    w(i) = 1 / sum over j of max(0, 1 - |t(i) - t(j)| / T)

A fix on the slowest schedule weighs 1, and faster fixes divide each T between them. No fix weighs more,
however long the gap beside it, nor more than the eighth heaviest. T is the longest of these, each taken
from the animal's whole track before it is split into periods:

- A changed schedule: the lower quartile of any 40 steps in a row, if that is 20 percent off the median
  step.
- A duty cycle, or the pause between bursts: a length of step that is seen at least 8 times, and far more
  often than missed fixes would give it.
- Irregular sampling: the step under which lie three quarters of the time, if over 3.5 median steps. The 8
  longest count as the eighth.

Weights that differ from equal ones by under 2 percent of their sum are taken as equal. A fix without a time
gets the median weight.
"""

import numpy as np

from ..arrays import Floats

RECURRING = 8  # steps; a length that is seen less often is a gap, and no part of a schedule
STEPS_IN_WINDOW = (
    40  # steps, of which the shortest quarter shows the schedule in force, whatever fixes were missed
)
SAME_SCHEDULE = 0.2  # how far that may be from the usual step
SCHEDULE_Z_SCORE = 4.0  # standard errors by which a length must be too common to be missed fixes
MOST_MISSED = 3.5  # usual steps; with half the fixes missed, a quarter of the time is in longer ones
NEGLIGIBLE = 0.02  # of all weight: moving less than this leaves the fixes equal
MOST_REPEATS = 10  # weights that are whole multiples of the least, with a mean up to this, are counts


def time_weights(seconds: Floats) -> Floats:
    """The share of the track's longest scheduled interval T that each fix stands for. NaN is no time.

        w_i = 1 / sum_j max(0, 1 - |t_i - t_j| / T)

    So a burst counts as the time that it lasts, and no fix counts more than 1, however long the gap beside
    it.
    """
    order = np.argsort(seconds, kind="stable")[: np.isfinite(seconds).sum()]
    times, weights = seconds[order] - seconds[order[:1]], np.ones(len(seconds))
    steps = np.diff(times)
    if 2 * len(times) <= len(seconds) or np.count_nonzero(steps) < RECURRING:
        return weights
    usual = float(np.median(steps[steps > 0]))
    steps = steps / usual
    spells = np.quantile(np.resize(steps, (-(-len(steps) // STEPS_IN_WINDOW), STEPS_IN_WINDOW)), 0.25, axis=1)
    changed = spells[np.abs(spells - 1) > SAME_SCHEDULE]
    interval = max(changed.max(initial=1), _slowest_schedule(steps), _irregular_reach(steps))
    if interval == 1 and not len(changed) and np.mean(steps < 0.5) < NEGLIGIBLE:
        return weights  # one schedule, with some fixes missed, early or late
    shares = 1 / _triangular_kernel_sum(times / (interval * usual))
    shares = shares.clip(max=np.sort(shares)[-RECURRING])  # a few lone fixes are no schedule of their own
    weights[:] = np.median(shares)
    weights[order] = shares
    return weights


def _slowest_schedule(steps: Floats) -> float:
    """The longest step, in usual ones, that is too common to come from missed fixes; else 1.

    The longer a collar has failed, the less likely is its next try to succeed. So among missed fixes the
    rate at which waits end never rises with their length, and at another schedule's interval it does.
    """
    edges = np.unique(np.floor(1.3 ** np.arange(np.log(steps.max() + 1) / np.log(1.3) + 2))) - 0.5
    ended, tries = np.histogram(steps, edges)[0], np.diff(edges)
    waiting = np.cumsum(ended[::-1])[::-1]
    lowest_rate = np.minimum.accumulate(-np.log1p(-(ended + 1) / (waiting + 2)) / tries)
    chance = -np.expm1(-lowest_rate[:-1] * tries[1:])
    excess = ended[1:] - waiting[1:] * chance
    scheduled = (excess >= RECURRING / 2) & (
        excess > SCHEDULE_Z_SCORE * np.sqrt(waiting[1:] * chance * (1 - chance))
    )
    if not (scheduled := scheduled & (ended[1:] >= RECURRING)).any():
        return 1.0
    low, high = edges[np.flatnonzero(scheduled)[-1] + 1 :][:2]
    return float(np.median(steps[(low <= steps) & (steps < high)]))


def _irregular_reach(steps: Floats) -> float:
    """The step, in usual ones, under which lie three quarters of the time outside gaps; 1 if it is short."""
    ascending = np.sort(steps)
    time = np.cumsum(np.minimum(ascending, ascending[-RECURRING]))
    reach = float(min(ascending[np.searchsorted(time, 0.75 * time[-1])], ascending[-RECURRING]))
    return reach if reach > MOST_MISSED else 1.0


def _triangular_kernel_sum(times: Floats) -> Floats:
    """At each of ascending times, the sum of 1 - |lag| over the times within 1 of it."""
    own, sums = np.arange(len(times)), np.append(0, np.cumsum(times))
    first, last = np.searchsorted(times, times - 1), np.searchsorted(times, times + 1)
    before, after = (
        (own - first) * times - (sums[own] - sums[first]),
        sums[last] - sums[own] - (last - own) * times,
    )
    return np.maximum(last - first - before - after, 1)


def in_fixes(weights: Floats, *, counts: bool = False) -> Floats | None:
    """Positive weights in units of one fix, or None where they are as good as equal.

    They add up to Kish's effective sample size, (sum w)^2 / sum w^2. With `counts`, small whole multiples
    stay such.
    """
    multiples = weights / weights.min()
    if counts and multiples.mean() <= MOST_REPEATS and np.allclose(multiples, np.rint(multiples), 1e-12):
        return None if multiples.max() < 1.5 else np.rint(multiples)
    if not counts and np.abs(weights / weights.mean() - 1).mean() / 2 < NEGLIGIBLE:
        return None
    ascending = np.sort(weights) / weights.max()  # sorted, so that row order cannot change a last digit
    return weights / weights.max() * (ascending.sum() / np.square(ascending).sum())
