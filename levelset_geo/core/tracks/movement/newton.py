"""Newton's method in a box, by finite differences, for smooth functions of a few logarithms."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from ...arrays import Floats

STEP = 0.004  # of the differences
LONGEST_MOVE = 2.0
FLATTEST = 1e-3  # curvature
TOLERANCE = 0.01  # a move that promises less is the last; it leaves about the square of that
MAX_MOVES = 40


def derivatives(function: Callable[[Floats], Any], point: Floats, value: Any) -> tuple[Floats, Floats]:
    """The gradient and Hessian where the function is `value`. A function's own axis comes last."""
    steps = np.eye(len(point)) * STEP
    slope = np.empty((len(point), *np.shape(value)))
    curve = np.empty((len(point), *slope.shape))
    for i, step in enumerate(steps):
        ahead, behind = function(point + step), function(point - step)
        slope[i], curve[i, i] = (ahead - behind) / (2 * STEP), (ahead + behind - 2 * value) / STEP**2
    for i, j in combinations(range(len(point)), 2):
        both = function(point + steps[i] + steps[j]) + function(point - steps[i] - steps[j]) - 2 * value
        curve[i, j] = curve[j, i] = (both / STEP**2 - curve[i, i] - curve[j, j]) / 2
    return slope, curve


def inverse(hessian: Floats, flattest: float = FLATTEST) -> Floats:
    """The inverse, with every curvature made positive."""
    curvatures, axes = np.linalg.eigh(hessian)
    return axes / np.maximum(np.abs(curvatures), flattest) @ axes.T


def minimise(
    function: Callable[[Floats], float], start: Floats, low: Floats, high: Floats
) -> tuple[Floats, float]:
    """A local minimum and its value. The function may be NaN where it cannot be computed."""
    point = start.clip(low, high)
    value = function(point)
    for _ in range(MAX_MOVES if len(point) else 0):
        slope, curve = derivatives(function, point, value)
        free = np.where(slope > 0, point > low, point < high)
        if not np.isfinite(curve).all() or not free.any():
            break
        move = np.zeros(len(point))
        move[free] = -inverse(curve[free][:, free]) @ slope[free]
        move /= max(1, np.abs(move).max() / LONGEST_MOVE)
        before = value
        for share in 0.4 ** np.arange(8):
            trial = (point + share * move).clip(low, high)
            if (reached := function(trial)) < value:
                point, value = trial, reached
                break
        if value == before or -(slope @ move) / 2 < TOLERANCE:
            break
    return point, value
