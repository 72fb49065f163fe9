"""A lattice of boxes whose planes lie close where fixes are dense, so that it holds a nest and a range."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Integers, Mask, Points
from ..surfaces.clipping import supported
from ..surfaces.scatter import IRRATIONAL_STEPS
from ..surfaces.smoothing import smooth
from ..tracks.sample import Sample
from ..tracks.spacing import PROBES, thinned
from .frame import Frame
from .limits import Limits

GRADING = 0.5  # how fast boxes grow with their distance from the fixes
FEWEST_PLANES, MOST_PLANES = 24, 400
BOXES_PER_FIX, FEWEST_BOXES, MOST_BOXES = 60, 60_000, 800_000


@dataclass(frozen=True)
class Lattice:
    """Arrays on it are indexed by x, y and z of the frame."""

    frame: Frame
    limits: Limits
    edges: tuple[Floats, ...]  # along each axis of the frame

    @classmethod
    def around(cls, frame: Frame, limits: Limits, points: Points, sizes: Floats, margin: float) -> "Lattice":
        """Each point of the frame asks for boxes in proportion to its size, out to `margin` sizes."""
        low = (points - margin * sizes[:, None]).min(axis=0)
        high = (points + margin * sizes[:, None]).max(axis=0)
        low[2], high[2] = np.clip([low[2], high[2]], *np.multiply(limits.levels, frame.z_scale))
        probes, wanted = thinned(points, PROBES), thinned(sizes, PROBES)
        marks = [graded(probes[:, axis], wanted, low[axis], high[axis]) for axis in range(3)]
        counts = np.array([each[1][-1] for each in marks])
        boxes = np.clip(BOXES_PER_FIX * len(points), FEWEST_BOXES, MOST_BOXES)
        for _ in range(3):  # what one axis cannot use, or must have, goes to or comes from the others
            counts = (counts * (boxes / counts.prod()) ** (1 / 3)).clip(FEWEST_PLANES, MOST_PLANES)
        edges = [
            np.interp(np.linspace(0, steps[-1], round(count) + 1), steps, places)
            for (places, steps), count in zip(marks, counts, strict=True)
        ]
        return cls(frame, limits, tuple(edges))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(each) - 1 for each in self.edges)

    @cached_property
    def centres(self) -> list[Floats]:
        return [(each[1:] + each[:-1]) / 2 for each in self.edges]

    def centres_of(self, boxes: Mask, block: tuple[slice, ...] = (slice(None),) * 3) -> Points:
        """Of some boxes of a block."""
        along = zip(self.centres, block, boxes.nonzero(), strict=True)
        return np.column_stack([centres[part][at] for centres, part, at in along])

    @cached_property
    def heights(self) -> Floats:
        """Of the planes between the layers, in metres."""
        return self.edges[2] / self.frame.z_scale

    @cached_property
    def areas(self) -> Floats:
        return np.outer(np.diff(self.edges[0]), np.diff(self.edges[1]))

    def columns(self, across: float = 0.5, along: float = 0.5) -> Points:
        """The same point of each column of boxes, on the map."""
        x, y = (e[:-1] + part * np.diff(e) for e, part in zip(self.edges, (across, along), strict=False))
        return self.frame.axes.to_map(np.column_stack([x.repeat(len(y)), np.tile(y, len(x))]))

    def usable_volumes(self, low: float = -math.inf, high: float = math.inf) -> Floats:
        """The cubic metres of each box that lie within the limits, and between two heights."""
        parts = [0.5] if self.limits.are_even else [1 / 6, 0.5, 5 / 6]
        planes, thickness = self.heights.clip(low, high), np.zeros((self.areas.size, self.shape[2]))
        for xy in (self.columns(across, along) for across in parts for along in parts):
            floor, ceiling = self.limits.at(xy)
            allowed = supported(xy, self.limits.support)[:, None]
            thickness += np.diff(planes.clip(floor[:, None], ceiling[:, None])) * allowed
        return thickness.reshape(self.shape) * (self.areas[..., None] / len(parts) ** 2)

    @cached_property
    def volumes(self) -> Floats:
        return self.usable_volumes()

    @property
    def whole(self) -> Floats:
        """The cubic metres of each box, whatever the limits."""
        return self.areas[..., None] * np.diff(self.heights)

    def boxes(self, points: Points) -> Integers:
        """The flat index of the box of each point of the frame; -1 outside."""
        indices, outside = [], np.zeros(len(points), bool)
        for edges, along in zip(self.edges, points.T, strict=False):
            indices.append(np.searchsorted(edges[1:-1], along, "right"))
            outside |= ~((along >= edges[0]) & (along <= edges[-1]))
        return np.where(outside, -1, np.ravel_multi_index(indices, self.shape[: len(indices)]))

    def values_at(self, values: Floats, xyz: Points) -> Floats:
        """The value of the box of each point of the map; 0 outside the lattice and the limits."""
        box = self.boxes(self.frame.from_map(xyz))
        return values.ravel()[box] * ((box >= 0) & self.limits.allow(xyz))

    def counted(self, boxes: Integers, weights: Floats | None) -> Floats:
        return np.bincount(boxes, weights, math.prod(self.shape)).reshape(self.shape).astype(float)

    def count(self, sample: Sample) -> Floats:
        """The weight in each box of a sample that is placed in the frame."""
        return self.counted(self.boxes(sample.xy), sample.weights)

    def smoothed(self, masses: Floats, bandwidths: float | Floats) -> Floats:
        return smooth(masses, self.edges, bandwidths)

    def halved(self, masses: Floats) -> tuple["Lattice", Floats]:
        """The lattice of every second plane, and some masses on it."""
        for axis, count in enumerate(self.shape):
            masses = np.add.reduceat(masses, np.arange(0, count, 2), axis)
        return replace(self, edges=tuple(np.append(each[:-1:2], each[-1]) for each in self.edges)), masses

    def scattered(self, masses: Floats, count: int) -> Points:
        """Points of the map that each stand for the same share of some masses."""
        total = masses.cumsum()
        boxes = np.unravel_index(total.searchsorted((np.arange(count) + 0.5) / count * total[-1]), self.shape)
        within = (0.5 + np.arange(count) * np.append(IRRATIONAL_STEPS, math.sqrt(2))[:, None]) % 1
        x, y = (self.edges[a][boxes[a]] + within[a] * np.diff(self.edges[a])[boxes[a]] for a in range(2))
        xy = self.frame.axes.to_map(np.column_stack([x, y]))
        low, high = (self.heights[boxes[2] + end].clip(*self.limits.at(xy)) for end in range(2))
        return np.column_stack([xy, low + within[2] * (high - low)])


def graded(places: Floats, sizes: Floats, low: float, high: float) -> tuple[Floats, Floats]:
    """Marks from low to high, whose steps follow the least size asked for nearby; and their numbers."""
    marks = [low]
    while marks[-1] < high:
        marks.append(marks[-1] + float((sizes + GRADING * np.abs(places - marks[-1])).min()) / 2)
    numbers = np.arange(len(marks), dtype=float)
    numbers[-1], marks[-1] = np.interp(high, marks, numbers), high
    return np.array(marks), numbers
