"""The random part of a simulated track."""

import numpy as np

from ..core.arrays import Points


def ornstein_uhlenbeck(rng: np.random.Generator, count: int, tau: float) -> Points:
    """An Ornstein-Uhlenbeck process of variance 1, whose autocorrelation is exp(-steps / tau)."""
    kernel = np.exp(-np.arange(round(8 * tau)) / tau)
    noise = rng.normal(size=(2, count + len(kernel) - 1)) / np.linalg.norm(kernel)
    return np.column_stack([np.convolve(each, kernel, "valid") for each in noise])
