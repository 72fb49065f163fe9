"""Rules for the bandwidth of a round Gaussian kernel."""

import math

import numpy as np
from scipy import fft

from ..arrays import Floats, Points
from ..spacing import grain, neighbour_radii, outer_spacing, without_far

STAGES = 4  # the usual two remember too much of the Gaussian start where a range has several centres
SPACING_SHARE = 0.2  # of the outer spacing; narrower kernels break the outer isopleths into islands
GRAIN_SHARE = 0.6  # of the step of rounded coordinates; narrower kernels show the lattice


def href(xy: Points) -> float:
    """The reference bandwidth, which is best for one round Gaussian."""
    return float(np.sqrt(xy.var(axis=0, ddof=1).mean()) * len(xy) ** (-1 / 6))


def plugin(xy: Points) -> float:
    """The direct plug-in bandwidth (Wand and Jones 1994), with a robust start and a floor.

    The mean integrated squared error is least at h^6 = 1 / (2 pi n R_2), where R_m is the integral of
    the square of the density's m-th derivative. R_2 is estimated with a pilot kernel chosen from R_3,
    that with one chosen from R_4, and so on; the last is that of a Gaussian as dense at its median fix.
    A den or repeated positions would drive h to nothing: the floor prevents that.
    """
    xy = without_far(xy)
    n = len(xy)
    radii, share = neighbour_radii(xy)
    floor = max(SPACING_SHARE * outer_spacing(radii), GRAIN_SHARE * grain(xy))
    # From here on, the floor is the unit of length.
    spread = max(1.0, float(np.median(radii)) / math.sqrt(4 * share) / floor)
    frequency2, power = _periodogram((xy - np.median(xy, axis=0)) / floor)
    roughness = math.factorial(STAGES + 2) / (4 * math.pi * spread ** (2 * STAGES + 6))
    for m in range(STAGES + 1, 1, -1):
        pilot2 = (2**m * math.factorial(m) / (math.pi * n * roughness)) ** (1 / (m + 2))
        roughness = float((frequency2**m * np.exp(-max(pilot2, 1) * frequency2 / 2) * power).sum())
    return floor * max(1.0, (2 * math.pi * n * roughness) ** (-1 / 6))


def _periodogram(xy: Points) -> tuple[Floats, Floats]:
    """Squared angular frequencies, and the power of the fixes at each.

    The fixes are counted in cells of half a unit on a torus, so that far ones need no larger grid.
    """
    size, cell = (512 if len(xy) <= 100_000 else 1024), 0.5
    node = np.floor(xy / cell).astype(np.int64) % size
    counts = np.bincount(node @ [size, 1], minlength=size**2).reshape(size, size)
    power = np.abs(fft.rfft2(counts / len(xy))) ** 2 / (size * cell) ** 2
    power[:, 1:-1] *= 2  # for the half that a real transform leaves out
    frequency2 = (2 * np.pi * fft.fftfreq(size, cell)) ** 2
    return frequency2[:, None] + frequency2[: size // 2 + 1], power
