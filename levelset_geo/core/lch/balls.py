"""Aaron's bias-corrected density, from the hull of the fixes near each point."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Floats, Integers, Points
from ..hulls.building import Neighbourhoods, local_hulls
from ..hulls.neighbours import AtLeast, Nearest, Rule, Within
from ..hulls.shapes import Sites
from ..work import chunks, stage

POINTS_AT_A_TIME = 200_000


@dataclass(frozen=True)
class Balls:
    """The neighbourhoods of any points among some fixes: within `radius`, or else the `k` nearest."""

    fixes: Points
    radius: float | None
    k: int
    positions: int  # distinct ones that the k nearest are widened to, so that a den's hull has area

    @cached_property
    def sites(self) -> tuple[Sites, Integers]:
        """The distinct positions, and the number of fixes at each."""
        sites, site_of = Sites.of(self.fixes)
        return sites, np.bincount(site_of)

    def around(self, points: Points) -> Neighbourhoods:
        return local_hulls(self.fixes, points, self._rule(points))

    def density(self, points: Points, min_fill: float) -> Floats:
        density = np.zeros(len(points))
        for rows in chunks(len(points), POINTS_AT_A_TIME):
            with stage(rows.start / len(points), rows.stop / len(points)):
                density[rows] = self.corrected(self.around(points[rows]), min_fill)
        return density

    def corrected(self, found: Neighbourhoods, min_fill: float) -> Floats:
        """N_o / ((n - N_b) area) where the hull fills enough of its ball and N_b <= n / 2; else 0."""
        hulls, n, weight = found.hulls, len(self.fixes), self.sites[1]
        solid = np.flatnonzero(~hulls.flat & (hulls.area >= min_fill * np.pi * found.reach))
        # The boundary fixes are those on the two chains, which share their ends.
        start, length = hulls.lower.start[solid], hulls.lower.length[solid]
        shared = weight[hulls.lower.vertices[start]] + weight[hulls.lower.vertices[start + length - 1]]
        boundary = (hulls.lower.total(weight) + hulls.upper.total(weight))[solid] - shared
        solid, boundary = solid[boundary <= n / 2], boundary[boundary <= n / 2]
        density = np.zeros(len(hulls))
        density[solid] = (found.count[solid] - boundary) / ((n - boundary) * hulls.area[solid])
        return density

    def _rule(self, points: Points) -> Rule:
        if self.radius is not None:
            return Within.radius(self.radius, len(points))
        sites, weight = self.sites
        positions = min(self.positions, self.k, len(sites))
        if weight.max() * (positions - 1) < self.k:  # k fixes cannot be on fewer positions
            return Nearest(self.k)
        last = cKDTree(sites.xy, balanced_tree=False).query(points, [positions])[0][:, 0]
        return AtLeast(Nearest(self.k), Within(np.square(last) * (1 + 1e-12)))
