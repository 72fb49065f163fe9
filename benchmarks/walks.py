"""Simulated tracks whose true use of space is known. Lengths are metres, and times are seconds."""

from dataclasses import dataclass

import numpy as np
import shapely

TAU = 86_400.0  # the autocorrelation time of every resident


@dataclass(frozen=True)
class Resident:
    """An Ornstein-Uhlenbeck walker. Its use is a Gaussian, cut to the fence if there is one."""

    spread: tuple[float, float] = (1000.0, 1000.0)
    fence: tuple[float, float, float, float] = (-np.inf, -np.inf, np.inf, np.inf)

    @property
    def support(self):
        return shapely.box(*np.clip(self.fence, -1e5, 1e5)) if np.isfinite(self.fence).any() else None

    def use(self, rng, count):
        """Independent positions from the true use."""
        xy = rng.normal(size=(5 * count + 50, 2)) * self.spread
        return xy[((xy >= self.fence[:2]) & (xy <= self.fence[2:])).all(axis=1)][:count]

    def track(self, rng, times):
        """Steps through the fence are refused, which leaves the cut Gaussian exactly stationary."""
        memory = np.exp(-np.diff(times) / TAU)
        kicks = np.sqrt(1 - memory**2)[:, None] * rng.normal(size=(len(memory), 2)) * self.spread
        columns = []
        for axis, start in enumerate(self.use(rng, 1)[0]):
            low, high, path = self.fence[axis], self.fence[axis + 2], [float(start)]
            for kept, kick in zip(memory.tolist(), kicks[:, axis].tolist(), strict=True):
                step = kept * path[-1] + kick
                path.append(step if low <= step <= high else path[-1])
            columns.append(path)
        return np.column_stack(columns)

    def area(self, level):
        """The area of the true isopleth: an ellipse, cut to the fence."""
        radii = np.hypot(*(self.use(np.random.default_rng(0), 200_000) / self.spread).T)
        disc = shapely.Point(0, 0).buffer(np.percentile(radii, level), 64)
        ellipse = shapely.transform(disc, lambda xy: xy * self.spread)
        return (ellipse if self.support is None else ellipse & self.support).area


def schedule(rng, count, length, *, irregular=False):
    """Times over `length` autocorrelation times: even, or at random with four gaps of 5 percent each."""
    if not irregular:
        return np.linspace(0, length * TAU, count)
    shares = np.sort(rng.uniform(0, 0.8, count))
    return (shares + 0.05 * np.searchsorted(np.sort(rng.uniform(0, 0.8, 4)), shares)) * length * TAU


def wanderer(rng, times):
    """Brownian motion, which never settles."""
    return np.cumsum(rng.normal(size=(len(times), 2)) * np.sqrt(np.diff(times, prepend=0))[:, None], axis=0)


def traveller(rng, times, stages, distance=30_000.0):
    """A resident whose centre moves: `stages` pairs a share of the time with a share of the distance."""
    xy = Resident().track(rng, times)
    xy[:, 0] += distance * np.interp(times / times[-1], *np.transpose(stages))
    return xy


DISPERSAL = ((0, 0), (0.45, 0), (0.5, 1), (1, 1))
MIGRATION = ((0, 0), (0.25, 0), (0.28, 1), (0.72, 1), (0.75, 0), (1, 0))
