"""Where an animal can be: above a floor, below a ceiling, and over a support polygon."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import map_coordinates
from shapely import Geometry

from ...errors import FitError, Named, Note
from ..arrays import Floats, Mask, Points
from ..surfaces.clipping import supported
from ..tracks.sample import Sample

MOST_BEYOND = 0.9  # of the use; more shows that a limit is in another sense or datum than the heights


@dataclass(frozen=True)
class Terrain:
    """Heights at the nodes ``(x[i], y[j])``, which are NaN where they are unknown."""

    x: Floats
    y: Floats
    heights: Floats

    def at(self, xy: Points) -> Floats:
        nodes = [
            np.interp(at, along, np.arange(len(along)))
            for at, along in ((xy[:, 0], self.x), (xy[:, 1], self.y))
        ]
        return map_coordinates(self.heights, np.nan_to_num(nodes), order=1, mode="nearest")


@dataclass(frozen=True)
class Limits:
    floor: float | Terrain = -math.inf
    ceiling: float | Terrain = math.inf
    elevation: Terrain | None = None  # of the terrain, if heights are counted from it
    support: Geometry | None = None

    @property
    def levels(self) -> tuple[float, float]:
        """The floor and the ceiling where they are flat; else infinite."""
        return (
            -math.inf if isinstance(self.floor, Terrain) else self.floor,
            math.inf if isinstance(self.ceiling, Terrain) else self.ceiling,
        )

    @property
    def are_even(self) -> bool:
        """Whether they are the same at every place."""
        return self.support is None and not any(
            isinstance(each, Terrain) for each in (self.floor, self.ceiling)
        )

    def at(self, xy: Points) -> tuple[Floats, Floats]:
        """The lowest and the highest height at each place. A terrain sets no limit where it is unknown."""
        low, high = (
            np.nan_to_num(each.at(xy), nan=none) if isinstance(each, Terrain) else np.full(len(xy), each)
            for each, none in ((self.floor, -math.inf), (self.ceiling, math.inf))
        )
        return np.minimum(low, high), high

    def allow(self, xyz: Points) -> Mask:
        low, high = self.at(xyz[:, :2])
        between = (low <= xyz[:, 2]) & (xyz[:, 2] <= high)
        return between & supported(xyz[:, :2], self.support)

    def applied(self, sample: Sample) -> tuple[Sample, list[Note]]:
        """Put fixes that lie beyond on the limit. Leaving them out would lose the time spent beside it."""
        heights = sample.xyz[:, 2]
        low, high = self.at(sample.xy)
        notes = []
        for name, word, beyond in (("floor", "below", heights < low), ("ceiling", "above", heights > high)):
            found = f"{beyond.sum():,} of {len(sample):,} fixes lie {word} the "
            if np.average(beyond, weights=sample.weights) > MOST_BEYOND:
                advice = ". Is it counted from the same level, and in the same direction, as the heights?"
                raise FitError(found, Named(name), advice)
            if beyond.any():
                notes.append(Note.of("beyond limit", found, Named(name), ", and were put on it."))
        if not np.ptp(heights := heights.clip(low, high)):
            raise FitError("Within the floor and the ceiling, all fixes are at one height.")
        return replace(sample, heights=heights), notes
