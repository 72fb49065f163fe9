"""What every estimator returns in three dimensions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from shapely import Geometry, MultiPolygon

from ...errors import Note
from ...options import checked_level, documented
from ...references import Statement
from ..arrays import Floats, Integers, Mask, Points
from ..estimate import Estimate, Selection
from ..surfaces.thresholds import RankedThresholds, Thresholds
from ..tracks.sample import Sample, as_points
from .body import Body
from .frame import BY_BALLS
from .lattice import Lattice

ONE_HEIGHT_SHARE = 0.25  # of the use at one height, from which the smaller volumes say little


class Volume(Estimate):
    """The use of space by one group, with height. `isopleth` and `level_set` give footprints.

    Densities and thresholds are per cubic metre.
    """

    blocky = False
    words: Statement  # that complete "We estimated volumes using ..."

    def __init__(
        self,
        sample: Sample,
        lattice: Lattice,
        densities: Floats,
        given: dict[str, Any],
        chosen: dict[str, tuple[Any, Statement]],
        selections: tuple[Selection, ...] = (),
        positions: Points | None = None,
    ) -> None:
        chosen = {**chosen, "z_scale": (lattice.frame.z_scale, BY_BALLS)}
        chosen = {name: each for name, each in chosen.items() if given.get(name) != each[0]}
        values, rules = ({name: each[part] for name, each in chosen.items()} for part in range(2))
        super().__init__(sample, given | values, rules)
        self.lattice, self.densities, self._selections = lattice, densities, selections
        self.positions = (
            sample.xyz if positions is None else positions
        )  # as counted; see `spread_rounded_heights`
        self.remarks: list[Note] = []
        self._bodies: dict[float, Body] = {}

    @property
    def shares(self) -> Floats:
        """The share of the use in each box of the lattice."""
        masses = self.densities * self.lattice.volumes
        return masses / masses.sum()

    @property
    def notes(self) -> list[Note]:
        which = np.unique(self.sample.xyz[:, 2], return_inverse=True)[1]
        share = np.bincount(which, self.sample.counts).max() / self.sample.size
        sheet = (
            f"{100 * share:.0f} percent of the use is at one height, which has no volume. The smaller "
            "volumes are therefore thin sheets, and their size means little. Use their footprints, and the "
            "share of use in a band of heights, in its place."
        )
        return self.remarks + [Note.of("sheet", sheet)] * bool(share > ONE_HEIGHT_SHARE)

    @property
    def support(self) -> Geometry | None:
        return self.lattice.limits.support

    def statement(self) -> Statement:
        return self.words

    def selections(self) -> tuple[Selection, ...]:
        return self._selections

    def body(self, level: float) -> Body:
        level = checked_level(level)
        if level not in self._bodies:
            self._bodies[level] = self._body(level)
        return self._bodies[level]

    def above(self, threshold: float) -> Body:
        return Body.above(self.lattice, self.densities, threshold, blocky=self.blocky)

    def holds_fixes(self, threshold: float, body: Body) -> Mask:
        """Which fixes lie in the body of a threshold."""
        return body.holds(self.positions)

    @documented()
    def volume(self, level: float) -> float:
        """The size of the smallest region that holds a share of use.

        Returns
        -------
        float
            Cubic metres.
        """
        return self.body(level).volume

    @documented()
    def contains(self, points: ArrayLike, level: float) -> Mask:
        """Which points lie in a volume.

        Parameters
        ----------
        points : array of shape (n, 3)
            In the metres of the fixes.

        Returns
        -------
        array
            True or False for each.
        """
        return self.body(level).holds(as_points(points, 3))

    @documented()
    def slice(self, level: float, height: float) -> MultiPolygon:
        """Where a volume meets one height.

        Parameters
        ----------
        height : float
            In the metres of the fixes.

        Returns
        -------
        MultiPolygon
            Empty if the volume does not reach that height.
        """
        return self.body(level).slice(height)

    @documented()
    def surface(self, level: float) -> tuple[Points, Integers]:
        """The closed surface of a volume.

        Returns
        -------
        tuple of arrays
            The x, y and z of the vertices, and the three vertices of each triangle.
        """
        return self.body(level).surface()

    def density(self, points: ArrayLike) -> Floats:
        """The density at some points.

        Parameters
        ----------
        points : array of shape (n, 3)
            In the metres of the fixes.

        Returns
        -------
        array
            A share of use per cubic metre for each.
        """
        return self._density_where_finite(as_points(points, 3))

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return self.above(0).footprint().bounds

    def _density(self, xy: Points) -> Floats:
        return self.lattice.values_at(self.densities, xy)

    def _body(self, level: float) -> Body:
        return self.above(self._thresholds.at(level))

    @property
    def _thresholds(self) -> Thresholds:
        """A level is a share of the fixes."""
        return RankedThresholds.of(self._density(self.positions), self.sample.counts)

    def _isopleth(self, level: float) -> MultiPolygon:
        return self.body(level).footprint()

    def _level_set(self, threshold: float) -> MultiPolygon:
        return self.above(threshold).footprint()

    def _refit(self, sample: Sample) -> Estimate:
        from . import fit_volume

        limits = self.lattice.limits
        return fit_volume(sample, self.method, {**self.params, "support": limits.support}, limits)
