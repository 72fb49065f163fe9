"""From a level to the threshold of density at which its isopleth is drawn.

The isopleth of level p is the highest-density region {x: f(x) >= t}, where t is the highest threshold for
which that region holds p percent of the use. The rules differ in how the use is counted.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy.special import expit

from ..arrays import Floats, Mask

AVERAGED_ERRORS = 1.5  # standard errors of a level, to either side, over which its threshold is averaged
MOST_LOWERED = 0.5  # in the log of the threshold, by that average; far fixes would else drag it down
LOG_SLACK = 1e-4  # an averaged log threshold lies this far under its last fix, so rounding cannot lose it


class Thresholds(Protocol):
    """What an estimate asks of its rule."""

    def at(self, level: float) -> float:
        """The threshold of a level in percent."""


def weight_at(level: float, total: float) -> float:
    """The weight that makes up a level, less a margin for rounding."""
    return total * (level / 100 - 1e-12)


@dataclass(frozen=True)
class InterpolatedThresholds:
    """For a continuous density: t solves `integral of f over {f >= t} = p / 100`, between rows of a table."""

    levels: Floats  # ascending
    densities: Floats  # the threshold of each

    def at(self, level: float) -> float:
        return float(np.interp(level, self.levels, self.densities))

    def levels_of(self, densities: Floats) -> Floats:
        """The level of the smallest isopleth that holds each density; 100 below the table."""
        return np.interp(-densities, -self.densities, self.levels, right=100)


@dataclass(frozen=True)
class RankedThresholds:
    """For cells, hulls or fixes that join the isopleth one by one, until they hold the level's weight."""

    densities: Floats  # in the order in which they join; never rising
    held: Floats  # the weight that each holds, together with those before it
    total: float  # the weight of 100 percent
    highest_level: float = 100  # higher levels are drawn at this one

    @classmethod
    def of(cls, densities: Floats, weights: Floats, highest_level: float = 100) -> "RankedThresholds":
        """From places in any order, each with its own weight."""
        order = np.argsort(-densities)
        held = weights[order].cumsum()
        return cls(densities[order], held, held[-1], highest_level)

    def count(self, level: float) -> int:
        """How many make up a level; all of them, if they cannot reach it."""
        return int(np.searchsorted(self.held[:-1], weight_at(min(level, self.highest_level), self.total))) + 1

    def at(self, level: float) -> float:
        return float(self.densities[self.count(level) - 1])


@dataclass(frozen=True)
class SearchedThresholds:
    """For level sets made of hulls, which may hold fixes of a lower density and miss some of a higher one.

    The threshold is the highest density at a fix whose level set holds the level's share of the fixes.
    """

    densities: Floats  # at the fixes
    weights: Floats
    total: float  # the weight of 100 percent
    holdable: Mask  # the fixes that the widest level set holds
    held_at: Callable[[float, Mask], Mask]  # which of some fixes the level set of a threshold holds
    _found: dict[float, float] = field(default_factory=dict, repr=False)

    def at(self, level: float) -> float:
        if level not in self._found:
            self._found[level] = self._search(weight_at(level, self.total))
        return self._found[level]

    def _search(self, needed: float) -> float:
        """Narrow a bracket. Only the fixes held at its one end and not at the other are tested again."""
        weight, unsure = self.weights, self.holdable
        needed = min(needed, weight[unsure].sum() * (1 - 1e-9))
        negated, step = np.unique(-self.densities, return_inverse=True)
        thresholds, kept = np.abs(negated), np.cumsum(np.bincount(step, weight))  # from the highest
        low, high, held_low, held_high = -1, len(thresholds) - 1, 0, weight[unsure].sum()
        while high - low > 1:
            # Guess by interpolation, taking the fixes held to grow as those kept do.
            share = (needed - held_low) / (held_high - held_low)
            kept_low = kept[low] if low >= 0 else 0
            guess = np.searchsorted(kept, kept_low + np.clip(share, 0.05, 0.95) * (kept[high] - kept_low))
            middle = int(np.clip(guess, low + 1, high - 1))
            held = self.held_at(thresholds[middle], unsure)
            total = held_low + weight[held].sum()
            if total >= needed:
                high, held_high, unsure = middle, total, held
            else:
                low, held_low, unsure = middle, total, unsure & ~held
        return float(thresholds[high])


@dataclass(frozen=True)
class AveragedThresholds:
    """Ranked thresholds of the fixes, lowered so that an isopleth does not hang on its last fix.

    The log threshold falls towards the mean log density of the fixes within sampling error of that one.
    All densities here are logarithms.
    """

    fixes: RankedThresholds
    means: InterpolatedThresholds
    mass: RankedThresholds  # of the density itself, whose total is 1

    @classmethod
    def of(cls, logs: Floats, weights: Floats, mass: RankedThresholds) -> "AveragedThresholds":
        """From the log density and the weight of each fix."""
        order, size = np.argsort(-logs), float(weights.sum())
        held, shares = weights[order].cumsum(), expit(np.linspace(-12, 12, 600))
        error = AVERAGED_ERRORS * np.sqrt(shares * (1 - shares) / size)
        ends = size * (shares + np.outer([-1, 1], error)).clip(0, 1)
        sums = np.interp(ends, np.append(0, held), np.append(0, (weights * logs)[order].cumsum()))
        # Raised slightly, or the mean of one fix could be rounded to under it, and sets might not nest.
        means = np.minimum.accumulate((sums[1] - sums[0]) / (ends[1] - ends[0])) + 1e-6
        return cls(
            RankedThresholds(logs[order], held, size), InterpolatedThresholds(100 * shares, means), mass
        )

    def at(self, level: float) -> float:
        last = self.fixes.at(level)
        by_fixes = np.clip(self.means.at(level), last - MOST_LOWERED, last)
        # Fixes that all share the peak's position would get no area, so half the level's mass is the least.
        return float(np.exp(min(by_fixes, self.mass.at(level / 2)) - LOG_SLACK))

    def levels_of_logs(self, logs: Floats) -> Floats:
        """The level of the smallest isopleth that holds each log density."""
        logs, held = logs + LOG_SLACK, np.append(0, self.fixes.held)
        # A place joins the isopleths as soon as the level passes the share of the fixes above it.
        least, most = (
            100 * (held[np.searchsorted(-self.fixes.densities, -each)] + 0.01) / self.fixes.total
            for each in (logs + MOST_LOWERED, logs)
        )
        by_fixes = np.clip(self.means.levels_of(logs), least, most)
        return np.minimum(by_fixes, 200 * np.interp(-logs, -self.mass.densities, self.mass.held)).clip(
            max=100
        )
