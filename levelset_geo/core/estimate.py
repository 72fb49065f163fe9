"""What every estimator returns: a utilization distribution, with its isopleths.

`Estimate.isopleth` is where a level becomes a polygon. The estimator's `_thresholds` (a rule from
`surfaces/thresholds.py`) give the level's density, and its `_level_set` outlines where that is reached.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from shapely import Geometry, MultiPolygon

from ..errors import InputError, Note
from ..methods import method_named
from ..options import checked_level, documented
from ..references import Statement
from .arrays import Floats, Points
from .surfaces.grid import Grid
from .surfaces.polygons import holds
from .surfaces.thresholds import Thresholds
from .tracks.sample import Sample, as_points


@dataclass(frozen=True)
class Selection:
    """The candidates for one parameter, with what was measured for each, by column name."""

    parameter: str
    values: Floats
    chosen: float
    columns: dict[str, Floats] = field(default_factory=dict)

    @property
    def nearest(self) -> float:
        """The chosen candidate, or the nearest one where the choice lies between two."""
        return float(self.values[np.abs(self.values - self.chosen).argmin()])


class Estimate(ABC):
    """The use of space by one group. Lengths are metres, and levels are percent.

    Attributes
    ----------
    method : str
        The method's name.
    params : dict
        Its parameters, given or chosen. Passed back to `fit`, they give the same estimate.
    is_predictive : bool
        Whether it estimates use in the long run, and not the use observed.
    """

    method: str
    is_predictive = False
    form = "published"  # or the word for our own form of the method
    integrates_to_one = True  # False for a density that only ranks places

    def __init__(
        self, sample: Sample, params: dict[str, Any], chosen: dict[str, Statement] | None = None
    ) -> None:
        self.sample = sample
        self.params = params
        self.chosen = chosen or {}  # for each that came from the data, by what rule
        self._isopleths: dict[float, MultiPolygon] = {}

    def __repr__(self) -> str:
        return f"<{self.method} estimate of {len(self.sample)} fixes, {self.params}>"

    def __copy__(self) -> Self:
        """It shares the fit, and stores its further isopleths and other results apart."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _isopleths=dict(self._isopleths))
        return twin

    @property
    def given(self) -> dict[str, Any]:
        """The parameters that were not chosen from the data."""
        return {name: value for name, value in self.params.items() if name not in self.chosen}

    @property
    def support(self) -> Geometry | None:
        """The polygon that the user confined the estimate to, if any."""
        return self.params.get("support")

    @property
    def title(self) -> str:
        """The name of the estimator that really made this estimate."""
        return method_named(self.method).title

    @property
    def measures(self) -> dict[str, float]:
        """Lengths in metres that follow from the parameters, by the words that Methods gives them."""
        return {}

    @property
    def notes(self) -> list[Note]:
        """What the user should know about this fit."""
        return []

    @abstractmethod
    def statement(self) -> Statement:
        """The words that complete "We estimated isopleths using ..."."""

    def refit(self, sample: Sample) -> "Estimate":
        """The same estimator, with the same parameters, on other fixes."""
        return self._refit(sample.ready())

    def refit_share(self, sample: Sample) -> "Estimate":
        """Like `refit`, with parameters that grow with the number of fixes scaled to this many."""
        return self.refit(sample)

    def interval(self, level: float) -> tuple[float, float] | None:
        """A 95 percent interval for the square metres of an isopleth, if the estimator has its own."""
        return None

    @documented()
    def isopleth(self, level: float) -> MultiPolygon:
        """The polygon that holds a share of use.

        Returns
        -------
        MultiPolygon
            Valid, and within the isopleth of any higher level.
        """
        level = checked_level(level)
        if level not in self._isopleths:
            self._isopleths[level] = self._isopleth(level)
        return self._isopleths[level]

    @documented()
    def threshold(self, level: float) -> float:
        """The density at which an isopleth is drawn.

        Returns
        -------
        float
            A share of use per square metre.
        """
        return self._thresholds.at(checked_level(level))

    def level_set(self, threshold: float) -> MultiPolygon:
        """Where the density reaches a threshold.

        Parameters
        ----------
        threshold : float
            A share of use per square metre.

        Returns
        -------
        MultiPolygon
            Empty if the density nowhere reaches it.
        """
        if not isinstance(threshold, Real) or not 0 <= float(threshold) < math.inf:
            raise InputError(f"A threshold is a density per square metre, from 0; got {threshold!r}.")
        return self._level_set(float(threshold))

    def density(self, points: ArrayLike) -> Floats:
        """The density at some points.

        Parameters
        ----------
        points : array of shape (n, 2)
            In the metres of the fixes.

        Returns
        -------
        array
            A share of use per square metre for each.
        """
        return self._density_where_finite(as_points(points))

    def _density_where_finite(self, xy: Points) -> Floats:
        finite = np.isfinite(xy).all(axis=1)
        density = np.full(len(xy), np.nan)
        if finite.any():
            density[finite] = self._density(xy[finite])
        return density

    def coverage(self, polygon: MultiPolygon) -> float:
        """The share of the fixes inside or on a polygon, by their weights.

        Parameters
        ----------
        polygon : MultiPolygon
            In the metres of the fixes.

        Returns
        -------
        float
            A percent.
        """
        return 100 * float(np.average(holds(polygon, self.sample.xy), weights=self.sample.weights))

    def selections(self) -> tuple[Selection, ...]:
        """How each parameter that was left out was chosen."""
        return ()

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north of where the density is not negligible."""

    @abstractmethod
    def _refit(self, sample: Sample) -> "Estimate": ...

    @property
    @abstractmethod
    def _thresholds(self) -> Thresholds:
        """The rule that turns a level into a threshold."""

    @abstractmethod
    def _level_set(self, threshold: float) -> MultiPolygon: ...

    @abstractmethod
    def _density(self, xy: Points) -> Floats: ...

    def _isopleth(self, level: float) -> MultiPolygon:
        return self._level_set(self._thresholds.at(level))


class PlanarEstimate(Estimate):
    """An estimate on the map alone, which can be laid on a raster. Its sibling with heights is `Volume`."""

    def density_on(self, grid: Grid) -> Floats:
        """The density at the centre of each cell. Estimators that know a faster way override it."""
        return self._density(grid.centres()).reshape(grid.shape)

    @abstractmethod
    def percent_on(self, grid: Grid) -> Floats:
        """For the centre of each cell, the level of the smallest isopleth that holds it, else 100."""
