"""The Gaussian kernel estimate in three dimensions. A kernel is round once height is stretched."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ...references import WORTON, Statement
from ..estimators.kde import BY_FLOOR, BY_HREF, BY_PLUGIN, href, plugin_stages
from ..surfaces.thresholds import RankedThresholds
from ..tracks.sample import Sample
from ..tracks.spacing import neighbour_radii, outer_spacing
from .estimate import Volume
from .frame import Frame, spread_rounded_heights
from .lattice import Lattice
from .limits import Limits

SPACING_SHARE = 0.25  # of the outer spacing; narrower kernels break the outer volumes into beads
REACH = 4  # bandwidths
NEGLIGIBLE = 1e-5  # of the use; the 100 percent volume leaves it out


class KernelVolume(Volume):
    method = "kde"
    words = Statement(f"a Gaussian kernel density estimate ({WORTON})", (WORTON,))

    @cached_property
    def _thresholds(self) -> RankedThresholds:
        """A level is a share of the density's own mass."""
        used = (shares := self.shares) > NEGLIGIBLE / shares.size
        return RankedThresholds.of(self.densities[used], shares[used], highest_level=100 * (1 - NEGLIGIBLE))


def fit(sample: Sample, limits: Limits, given: dict[str, Any]) -> Volume:
    """The Gaussian kernel density estimate (Worton 1989) for d = 3.

        f(x) = sum_i w_i K_h(x - X_i) / sum_i w_i

    Each kernel is cut at the limits and keeps its whole weight, so no time beside a surface is lost.
    """
    spread = spread_rounded_heights(sample, limits)
    frame = Frame.of(spread, given)
    placed, chosen = frame.placed(spread), {}
    if isinstance(width := given.get("bandwidth", "plugin"), str):
        width, _ = chosen["bandwidth"] = (
            (href(placed), BY_HREF) if width == "href" else _plugin_bandwidth(placed)
        )
    lattice = Lattice.around(frame, limits, placed.xy, np.full(len(placed), width), REACH)
    masses = lattice.count(placed)
    if limits != Limits():
        masses /= (lattice.smoothed(lattice.volumes, width) / lattice.whole).clip(0.05)
    densities = lattice.smoothed(masses, width) / lattice.whole * (lattice.volumes > 0)
    return KernelVolume(sample, lattice, densities / (densities * lattice.volumes).sum(), given, chosen)


def _plugin_bandwidth(placed: Sample) -> tuple[float, Statement]:
    radii, share = neighbour_radii(placed.evened().xy)
    floor = SPACING_SHARE * (outer_spacing(radii) or np.ptp(placed.xy, axis=0).max() / len(placed))
    # That of a Gaussian as dense at its median fix, in units of the floor.
    spread = max(1.0, float(np.median(radii)) / floor / (12 * share) ** (1 / 3))
    width = plugin_stages(placed.at((placed.xy - np.median(placed.xy, axis=0)) / floor), spread)
    return (floor * width, BY_PLUGIN) if width > 1 and math.isfinite(width) else (floor, BY_FLOOR)
