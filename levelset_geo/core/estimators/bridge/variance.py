"""The variance of motion, from how far each fix lies from the line between its neighbours.

All fits share one table of log likelihoods, for each fix at each of a series of variances. That of any run
of fixes is then a difference of two cumulative sums.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Mask, Points
from ...work import checkpoint, chunks

LOG_VARIANCE_STEP = 0.4  # between candidates; a parabola finds the maximum between them
BATCH = 4096  # windows


@dataclass(frozen=True)
class Residuals:
    """For each fix but the first and the last, how far it lies from the bridge between its neighbours.

    Its variance about that bridge is ``time_factor * variance + error_variance``.
    """

    squares: Floats  # of the distance
    time_factor: Floats  # seconds
    error_variance: Floats
    usable: Mask  # false beside a gap

    @classmethod
    def of(cls, xy: Points, seconds: Floats, errors: Floats, bridged: Mask) -> "Residuals":
        span = seconds[2:] - seconds[:-2]
        share = (seconds[1:-1] - seconds[:-2]) / span
        offsets = xy[1:-1] - xy[:-2] - share[:, None] * (xy[2:] - xy[:-2])
        error_variance = ((1 - share) * errors[:-2]) ** 2 + (share * errors[2:]) ** 2
        return cls(
            (offsets**2).sum(axis=1), span * share * (1 - share), error_variance, bridged[:-1] & bridged[1:]
        )

    def __getitem__(self, rows: slice) -> "Residuals":
        return Residuals(
            self.squares[rows], self.time_factor[rows], self.error_variance[rows], self.usable[rows]
        )

    def log_variances(self) -> Floats:
        """Log variances, from one lost in the noise to one beyond the largest residual."""
        lowest = np.log(self.error_variance / self.time_factor)[self.usable].min() - 4
        highest = np.log((self.squares + self.error_variance) / self.time_factor)[self.usable].max()
        return LOG_VARIANCE_STEP * np.arange(
            math.floor(lowest / LOG_VARIANCE_STEP), math.ceil(highest / LOG_VARIANCE_STEP) + 2
        )

    def log_likelihoods(self, log_variances: Floats) -> Floats:
        spread = self.time_factor[:, None] * np.exp(log_variances) + self.error_variance[:, None]
        return (-np.log(spread) - self.squares[:, None] / (2 * spread)) * self.usable[:, None]


def static_variance(residuals: Residuals) -> float:
    """Square metres a second for the whole track, from every other fix (Horne et al. 2007)."""
    alternate = residuals[::2] if residuals.usable[::2].any() else residuals[1::2]
    log_variances = alternate.log_variances()
    parts = chunks(len(alternate.usable), BATCH)
    total = np.sum([alternate[part].log_likelihoods(log_variances).sum(axis=0) for part in parts], axis=0)
    return float(_maxima(total[None], log_variances)[0][0])


def dynamic_variances(residuals: Residuals, window: int, margin: int) -> Floats:
    """The variance of each step: its mean over the windows that hold it (Kranstauber et al. 2012).

    A window speaks for the steps between its margins; the first and the last speak for the ends of the track
    too. A step that no window has a usable fix for is NaN.
    """
    steps = len(residuals.usable) + 1
    count = steps + 2 - window
    sums, votes = np.zeros((2, steps))
    for part in chunks(count, BATCH):
        checkpoint()
        near = residuals[part.start : part.stop + window - 3]
        if not near.usable.any():
            continue
        before, after, breaks = _windows(near, window, margin)
        for place in range(window - 1):
            speaks = np.full(len(breaks), margin - 1 <= place < window - margin)
            speaks[0] |= part.start == 0 and place < margin
            speaks[-1] |= part.stop == count and place >= window - margin
            values = np.where(place < breaks, before, after)
            speaks &= ~np.isnan(values)
            sums[part.start + place : part.stop + place] += np.where(speaks, values, 0)
            votes[part.start + place : part.stop + place] += speaks
    return sums / np.where(votes > 0, votes, np.nan)


def _windows(residuals: Residuals, window: int, margin: int) -> tuple[Floats, Floats, Floats]:
    """For each window, the variances before and after its break, and the fix that it breaks at.

    They are equal where the BIC prefers no break.
    """
    log_variances, count, left_out = (
        residuals.log_variances(),
        len(residuals.usable) + 3 - window,
        window // 2,
    )
    sums, usable = (
        _alternate_sums(residuals.log_likelihoods(log_variances)),
        _alternate_sums(residuals.usable[:, None]),
    )

    def fitted(fixes: int) -> tuple[Floats, Floats]:
        """The best variance and its log likelihood, for so many alternate fixes from each on."""
        variance, score = _maxima(sums[2 * fixes :] - sums[: -2 * fixes], log_variances)
        known = (usable[2 * fixes :] > usable[: -2 * fixes])[:, 0]
        return np.where(known, variance, np.nan), np.where(known, score, -np.inf)

    before, best = (values[:count] for values in fitted(left_out))
    after, best, breaks = before, best + math.log(window) / 2, np.zeros(count)
    firsts = range(margin // 2, left_out - margin // 2 + 1)
    fits = {first: fitted(first) for first in firsts}
    for first in firsts:
        one, one_score = (values[:count] for values in fits[first])
        other, other_score = (values[2 * first :][:count] for values in fits[left_out - first])
        better = one_score + other_score > best
        best, breaks = np.where(better, one_score + other_score, best), np.where(better, 2 * first, breaks)
        before, after = np.where(better, one, before), np.where(better, other, after)
    return before, after, breaks


def _alternate_sums(values: Floats) -> Floats:
    """Row i is the sum of the rows i - 2, i - 4 and so on."""
    sums = np.zeros((len(values) + 2, values.shape[1]))
    sums[2::2], sums[3::2] = values[::2].cumsum(axis=0), values[1::2].cumsum(axis=0)
    return sums


def _maxima(scores: Floats, log_variances: Floats) -> tuple[Floats, Floats]:
    """For each row of log likelihoods, the variance at its maximum, and that maximum."""
    best = scores.argmax(axis=1).clip(1, len(log_variances) - 2)
    low, middle, high = (scores[np.arange(len(scores)), best + step] for step in (-1, 0, 1))
    slope, bend = (high - low) / 2, np.minimum(low + high - 2 * middle, -1e-12)
    shift = (-slope / bend).clip(-1, 1)
    return np.exp(log_variances[best] + LOG_VARIANCE_STEP * shift), middle + shift * (
        slope + bend * shift / 2
    )
