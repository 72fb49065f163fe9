"""A track in units of its own displacements, with how surely the animal returned to each fix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from shapely import Geometry

from ...arrays import Floats, Integers, Points
from ...tracks.outliers import is_far, is_near, is_spike
from ...tracks.sample import Sample
from ...work import checkpoint, chunks
from ..local_likelihood.cells import spread_repeats
from .parameters import Scales

MOST_FIXES = 4000  # that get kernels; a longer track is represented by this many, spread through its time
MOST_REFERENCES = 1000  # likewise for those that begin displacements, count as returns and make the hull
FEWEST_LAGS = 7  # in a short track
LAG_FACTORS = 2 ** np.linspace(-1, 1, 21)  # displacements are taken over lags from half to twice the lag
BAND = 0.2  # the unit is the geometric mean of the displacements within this of a percentile
LEAST_NOVELTY = 0.01  # keeps its logarithm finite
RESTING = 30.0  # metres; a displacement this short may be GPS error, and counts about half
LEAST_WEIGHT = 0.03  # of a displacement, however short
GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Frame:
    """Coordinates in which displacements are about 1 long. Their axes are those of the displacements."""

    origin: Floats
    matrix: Floats  # from metres

    @cached_property
    def unit(self) -> float:
        """In metres, as the geometric mean of the two axes."""
        return float(np.linalg.det(self.matrix) ** -0.5)

    def from_metres(self, xy: Points) -> Points:
        return _times(xy[:, 0] - self.origin[0], xy[:, 1] - self.origin[1], self.matrix)

    def to_metres(self, points: Points) -> Points:
        return self.origin + _times(points[:, 0], points[:, 1], np.linalg.inv(self.matrix))


@dataclass(frozen=True)
class ScaledTrack:
    """The fixes in order of time. Any that have no time come last."""

    frame: Frame
    lag: float  # as a share of the time
    points: Points
    shares: Floats  # of the time; they add up to 1
    clock: Floats  # the share of the time that had passed at each; 2 for a fix without a time
    references: Points  # the fixes that make the hull
    evenness: float  # of the displacements' lengths: about 0.85 for a random walk, and less with rests
    revisited: Floats  # from 0 to 1, at the scale of the hull kernel
    at_site: Floats  # the same at the scale of the site kernel
    fidelity: Floats  # the share of all the time that was spent at each fix's site, on other visits

    @property
    def statistics(self) -> Floats:
        """Evenness and log novelty, on which the mixture weights depend."""
        novelty = (self.shares * (1 - self.revisited)).sum()
        return np.array([self.evenness, np.log(LEAST_NOVELTY + novelty)])


def scaled_track(sample: Sample, support: Geometry | None, scales: Scales) -> ScaledTrack:
    """Measure a track. Repeats of one position are first spread out, or rounding would pass for sites."""
    sample = _without_far_spikes(sample)
    sample = spread_repeats(sample, is_near(sample.xy, sample.weights), support)
    timed = len(sample.in_time_order)
    order = np.concatenate([sample.in_time_order, np.flatnonzero(~sample.timed)])
    xy, shares = sample.xy[order], sample.counts[order] / sample.size
    clock = (np.cumsum(shares[:timed]) - shares[:timed] / 2) / shares[:timed].sum()
    days = np.ptp(np.interp([0.05, 0.95], clock, sample.seconds[order[:timed]])) / 0.9 / 86_400
    lag = float(1 / (FEWEST_LAGS + days / scales.lag_days))

    references, reference_shares = _representatives(shares[:timed], MOST_REFERENCES)
    frame = _frame(xy[0], *_displacements(xy, clock, references, reference_shares, lag), scales.percentile)
    points = frame.from_metres(xy)
    moves, weights = _displacements(points, clock, references, reference_shares, lag / 4)
    lengths = np.tanh(np.hypot(*moves.T) + 1e-9)  # bounded, so that no one fix can sway them
    evenness = float((weights * lengths).sum() ** 2 / (weights * lengths**2).sum())

    rows, shares = _representatives(shares, MOST_FIXES)
    clock = np.append(clock, np.full(len(xy) - timed, 2))
    fixes = np.column_stack([points, clock / lag])
    nearby = _time_nearby(fixes[rows], fixes[references], reference_shares, (scales.revisit, scales.site))
    revisited, at_site = -np.expm1(-nearby / lag / [[scales.return_time], [scales.site_time]])
    fidelity = nearby[1]
    return ScaledTrack(
        frame,
        lag,
        points[rows],
        shares,
        clock[rows],
        points[references],
        evenness,
        revisited,
        at_site,
        fidelity,
    )


def _times(x: Floats, y: Floats, matrix: Floats) -> Points:
    """Points times a 2 by 2 matrix. Written out, it is quick and rounds alike on any number of threads."""
    return np.array([x * a + y * b for a, b in matrix.T]).T


def _without_far_spikes(sample: Sample) -> Sample:
    """A single fix far out, with a leap there and back, is taken for an error and gets no outline."""
    rows, kept = sample.in_time_order, np.ones(len(sample), dtype=bool)
    xy = sample.xy[rows]
    if (spikes := is_spike(xy, sample.seconds[rows], np.zeros(len(rows)))).any():
        kept[rows[spikes & is_far(xy)]] = False
    return sample if kept.all() else sample[kept]


def _representatives(shares: Floats, most: int) -> tuple[Integers, Floats]:
    """All rows or, of too many, one from each of `most` equal spans of time; and the share of each.

    The place within a span moves on by the golden ratio, so that it never keeps to one hour of the day.
    """
    if len(shares) <= most:
        return np.arange(len(shares)), shares / shares.sum()
    spans = np.arange(most)
    marks = (spans + (0.5 + GOLDEN * spans) % 1) / most * shares.sum()
    rows, counts = np.unique(np.searchsorted(shares.cumsum()[:-1], marks), return_counts=True)
    return rows, counts / most


def _displacements(
    xy: Points, clock: Floats, starts: Integers, shares: Floats, lag: float
) -> tuple[Points, Floats]:
    """The moves from each start to the first fix that is at least each lag later, and their weights."""
    later = clock[starts, None] + lag * LAG_FACTORS
    start, step = np.nonzero(later < 1)
    ends = np.searchsorted(clock[:-1], later[start, step])
    weights = shares[start] * (ends > starts[start])
    return xy[ends] - xy[starts[start]], weights / weights.sum()


def _frame(origin: Floats, moves: Points, weights: Floats, percentile: float) -> Frame:
    """The shape is the spatial sign covariance of the moves, and the unit a trimmed mean of their lengths.

    A migration is a small share of the moves, and counts by its direction and its rank alone. Time on a
    nest counts little, or the unit would be that of GPS error.
    """
    metres = np.hypot(*moves.T).clip(1e-9)
    directions, weights = (
        moves / metres[:, None],
        weights * (LEAST_WEIGHT + 1 / (1 + (RESTING / metres) ** 2)),
    )
    weights /= weights.sum()
    variances, axes = np.linalg.eigh(np.einsum("n,ni,nj->ij", weights, directions, directions))
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    variances += 1e-3  # a track on one line still has a width
    matrix = axes * (variances.prod() ** 0.25 / np.sqrt(variances))
    lengths = np.hypot(*_times(moves[:, 0], moves[:, 1], matrix).T).clip(1e-3)
    order = np.argsort(lengths)
    within = np.diff(np.append(0, weights[order].cumsum()).clip(percentile - BAND, percentile + BAND))
    return Frame(origin, matrix / np.exp(np.average(np.log(lengths[order]), weights=within)))


def _time_nearby(fixes: Floats, references: Floats, shares: Floats, bandwidths: tuple[float, ...]) -> Floats:
    """For each bandwidth and fix, the share of the time spent under a kernel there, on other visits.

    Rows are x, y and the time in lags. Another fix is of the same visit within a quarter of a lag, and
    counts fully from three quarters on.
    """
    nearby = np.empty((len(bandwidths), len(fixes)))
    own, others, shares = (each.T.astype(np.float32, order="C") for each in (fixes, references, shares))
    for rows in chunks(len(fixes), 64):
        checkpoint()
        dx, dy, wait = own[:, rows, None] - others[:, None]
        squared, weights = dx * dx + dy * dy, (2 * np.abs(wait) - 0.5).clip(0, 1) * shares
        for found, bandwidth in zip(nearby, bandwidths, strict=True):
            kernels = np.exp(np.maximum(squared * np.float32(-0.5 / bandwidth**2), -30))
            found[rows] = np.einsum("ij,ij->i", kernels, weights)
    return nearby
