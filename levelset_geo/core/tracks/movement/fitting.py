"""Choose a movement model by AICc, and correct it for a small sample (pHREML; Fleming et al. 2019)."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....errors import FitError
from ...arrays import Floats, Mask, Points
from ..outliers import is_far, is_spike, is_stray
from .likelihood import Likelihood
from .model import Movement
from .newton import derivatives, inverse, minimise
from .smoothing import revised_errors
from .track import BURST, SMALLEST_ERROR, Track, as_track

FEWEST_TIMES = 5  # with fewer distinct times, fixes count as independent
CONTENDER = 20  # a round model this far behind in AICc is not tried elongated
REFITS = 8  # at most, as errors are revised
GPS_NOISE = 20.0  # metres per axis; the most that a model may put down to errors that were not given


class _Fit(NamedTuple):
    likelihood: Likelihood
    point: Floats
    aicc: float


def fit_movement(
    xy: Points, seconds: Floats | None, errors: Floats | None = None, *, may_be_elongated: bool = True
) -> Movement:
    """Fit the independent, OU and OUF models, round and elongated, and return the best.

    Fixes come in any order. `errors` are standard deviations per axis. Fixes whose time is NaN are not
    used, unless nearly all are: then, or with no `seconds`, the model is the independent one. Without
    `may_be_elongated`, only the round models are tried.
    """
    timed = seconds is not None and len(np.unique(seconds[np.isfinite(seconds)])) >= FEWEST_TIMES
    clock = seconds if timed and seconds is not None else np.arange(len(xy)) * 2 * BURST
    rows = np.argsort(clock, kind="stable")[: np.isfinite(clock).sum()]
    outliers = np.zeros(len(xy), dtype=bool)
    slack = np.zeros(len(rows)) if errors is None else errors[rows]
    if timed:
        outliers[rows] = is_stray(xy[rows], slack) | is_spike(xy[rows], clock[rows], slack)
    else:
        outliers[rows] = is_far(xy[rows], slack)
    rows = rows[~outliers[rows]]
    xy, clock = xy[rows], clock[rows]
    if errors is None:
        return _with_any_noise(xy, clock, timed, outliers, may_be_elongated)
    used, stated = errors[rows], errors[rows]
    model = _corrected(_best(as_track(xy, clock, used), timed, may_be_elongated), clock, outliers)
    for _ in range(REFITS if np.ptp(stated) else 0):
        before, used = used, revised_errors(model, xy, clock, stated)
        if np.abs(np.log(used / np.maximum(before, SMALLEST_ERROR))).mean() < 0.01:
            break
        model = _corrected(_best(as_track(xy, clock, used), timed, may_be_elongated), clock, outliers)
    errors = errors.copy()
    errors[rows] = used
    return replace(model, errors=errors)


def _with_any_noise(
    xy: Points, seconds: Floats, timed: bool, outliers: Mask, may_be_elongated: bool
) -> Movement:
    """Without given errors. Where steps are so small that GPS noise shows in them, it is estimated."""
    track = as_track(xy, seconds, None)
    best = _best(track, timed, may_be_elongated)
    if not timed or not (noise := _noise(best)):
        return _corrected(best, seconds, outliers)
    noisy = _best(as_track(xy, seconds, np.full(len(xy), noise)), timed, may_be_elongated)
    return replace(_corrected(noisy, seconds, outliers), noise=noise)


def _best(track: Track, timed: bool, may_be_elongated: bool) -> _Fit:
    if len(track) < 3 or not track.variance > 0:
        raise FitError("Nearly all fixes are on one spot or at one time, so no movement model fits them.")
    fits = [_fitted(Likelihood(track, 0), np.log([track.variance] * (track.variances is not None)))]
    if timed:
        fits += _round_fits(track)
    least = min(fit.aicc for fit in fits)
    for fit in [fit for fit in fits if may_be_elongated and fit.aicc <= least + CONTENDER]:
        start = fit.point if track.variances is None else np.append(fit.point, 0.2)
        fits.append(_fitted(replace(fit.likelihood, elongated=True), start))
    return min(fits, key=lambda fit: fit.aicc)


def _round_fits(track: Track) -> list[_Fit]:
    """OU, and OUF started from it."""
    tau, step = _guesses(track)
    ou = _fitted(
        Likelihood(track, 1), np.log([tau] if track.variances is None else [tau, track.variance / tau])
    )
    log_p, *rest = ou.point
    start = np.array([log_p - 0.7, min(math.log(step / 2), log_p - 2), *rest])
    return [ou, _fitted(Likelihood(track, 2), start)]


def _guesses(track: Track) -> tuple[float, float]:
    """The crossing time that the size of the steps suggests, and the usual step."""
    step = float(np.median(track.steps[1:]))
    return 2 * track.variance * np.minimum(track.steps[1:], 10 * step).sum() / track.squares.sum(), step


def _noise(plain: _Fit) -> float:
    """The metres of noise in a model that beats the plain one; 0 if none does, or steps are too large."""
    track = plain.likelihood.track
    steps = track.steps[1:]
    square = float(track.squares[steps <= np.quantile(steps, 0.1)].mean())
    if not 0 < square < 10 * GPS_NOISE**2:
        return 0.0
    tau, step = _guesses(track)
    start = np.log([tau, min(step, tau / 10), min(square, GPS_NOISE**2) / 4 / track.variance])
    fit = _fitted(replace(plain.likelihood, scales=2, noisy=True), start)
    noise2 = math.exp(fit.point[2]) * np.trace(fit.likelihood(fit.point).covariance) / 2
    return min(math.sqrt(noise2), GPS_NOISE) if fit.aicc < plain.aicc else 0.0


def _bounds(likelihood: Likelihood) -> tuple[Floats, Floats]:
    track = likelihood.track
    steps = track.steps[1:]
    ranges = [(steps.min() / 50, 10 * steps.sum())] * likelihood.scales
    if likelihood.noisy:
        ranges.append((1e-15, 1))
    if track.variances is not None:
        per = steps.sum() if likelihood.scales else 1
        ranges += [(1e-6 * track.variance / per, np.inf), (1.01, 1e4)][: 1 + likelihood.elongated]
    low, high = np.log(ranges).reshape(-1, 2).T
    return low, high


def _fitted(likelihood: Likelihood, start: Floats) -> _Fit:
    point, cost = minimise(lambda point: likelihood(point).cost, start, *_bounds(likelihood))
    count, values = likelihood.parameters, 2 * len(likelihood.track)
    fits = values > count + 1 and math.isfinite(cost)
    return _Fit(likelihood, point, 2 * cost + 2 * count * values / (values - count - 1) if fits else math.inf)


def _corrected(fit: _Fit, seconds: Floats, outliers: Mask) -> Movement:
    """Move the time scales one Newton step towards REML, and fit the rest by REML at those."""
    likelihood, track, scales = fit.likelihood, fit.likelihood.track, fit.likelihood.scales
    slopes, spread = _uncertainty(likelihood, fit.point, restricted=False)
    log_taus = fit.point[:scales] + np.log1p((-spread @ slopes[:, 1])[:scales].clip(-0.5))
    rest, _ = minimise(
        lambda rest: likelihood(np.append(log_taus, rest), restricted=True).cost,
        fit.point[scales:],
        *(bound[scales:] for bound in _bounds(likelihood)),
    )
    point = np.append(log_taus, rest)
    value, taus = likelihood(point, restricted=True), likelihood.taus(point)
    slopes, spread = _uncertainty(likelihood, point, restricted=True)
    size, position, velocity, speed = np.einsum("ik,ij,jk->k", slopes[:, 2:], spread, slopes[:, 2:])
    profiled = (track.variances is None) / (len(track) - 1)  # the variance of a size in closed form
    variances = {"tau_position": position, "tau_velocity": velocity, "speed": speed + profiled / 4}
    steps = np.diff(seconds)
    crossings = float(np.minimum(steps / taus[0], 1).sum()) if taus else 1.0 + np.count_nonzero(steps)
    return Movement(
        taus=tuple(taus),
        elongated=likelihood.elongated,
        mean=track.centre + value.mean,
        covariance=value.covariance + track.within,
        within=track.within,
        dof_area=min(1 / float(size + profiled), 1 + crossings),  # curvature misleads at a bound
        crossings=crossings,
        noise=0.0,
        errors=None,
        log_errors={name: math.sqrt(variance) for name, variance in variances.items()},
        outliers=outliers,
    )


def _uncertainty(likelihood: Likelihood, point: Floats, restricted: bool) -> tuple[Floats, Floats]:
    """The slopes of cost, penalty, and log size, time scales and speed; and the point's covariance."""

    def measures(point: Floats) -> Floats:
        value = likelihood(point, restricted)
        (xx, xy), (_, yy) = value.covariance.tolist()
        p, v, *_ = *likelihood.taus(point), 1, 1
        logs = np.log([math.sqrt(xx * yy - xy * xy), p, v, math.sqrt((xx + yy) / (p * v))])
        return np.array([value.cost, value.penalty, *logs])

    slopes, curves = derivatives(measures, point, measures(point))
    curve = curves[..., 0] - np.diag(slopes[:, 0])  # in the parameters themselves, not in their logs
    return slopes, inverse(curve, flattest=0.1)
