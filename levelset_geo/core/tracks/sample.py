"""The one record of fixes. Whatever a fix has is a field here, and follows it through every selection."""

from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...errors import FitError, InputError
from ...options import WEIGHTS
from ..arrays import Floats, Integers, Mask, Points
from .movement import Movement, fit_movement
from .weights import in_fixes, time_weights

MIN_FIXES = 5
MAX_COORDINATE = 1e9  # metres; far beyond any map of the Earth
MAX_SECONDS = 9e12  # from 1970; what datetime64[us] holds


@dataclass(frozen=True)
class Sample:
    """Each array has an entry for each fix. An estimator gets them in metres, and `ready`."""

    xy: Points
    _: KW_ONLY
    times: NDArray[Any] | None = None  # datetime64[us] in UTC; NaT where a fix has none
    weights: Floats | None = None  # in units of one fix; None where all count the same
    errors: Floats | None = None  # metres; the standard deviation of each coordinate
    heights: Floats | None = None  # metres, upwards; only where a range in three dimensions is asked for
    measured: Points | None = None  # as the tag gave them, where `xy` has been corrected for errors
    spells: Integers | None = None  # fixes with different numbers had others between them, now left out
    pooled: bool = False  # whether the fixes are of several animals, so that they make no one track

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, **{name: values[rows] for name, values in self._per_fix().items()})

    def _per_fix(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if hasattr(value, "shape")}

    def at(self, xy: Points) -> "Sample":
        """The same fixes at other coordinates, with only what an estimator takes."""
        return replace(Sample(**{field.name: getattr(self, field.name) for field in fields(Sample)}), xy=xy)

    @property
    def xyz(self) -> Points:
        """The positions with their heights."""
        return np.column_stack(
            [self.xy, np.full(len(self), np.nan) if self.heights is None else self.heights]
        )

    @property
    def timed(self) -> Mask:
        """Which fixes have a time."""
        return np.zeros(len(self), dtype=bool) if self.times is None else ~np.isnat(self.times)

    @property
    def days_with_fixes(self) -> int:
        """The number of UTC dates that have a fix."""
        return len(np.unique(self.seconds[self.timed] // 86_400))

    @cached_property
    def seconds(self) -> Floats:
        """From 1970; NaN where a fix has no time."""
        if self.times is None:
            return np.full(len(self), np.nan)
        return (self.times - np.datetime64(0, "s")) / np.timedelta64(1, "s")

    @cached_property
    def in_time_order(self) -> Integers:
        """The rows of the fixes that have a time, from the first."""
        return np.argsort(self.seconds, kind="stable")[: self.timed.sum()]

    @property
    def track(self) -> Self:
        """The fixes that have a time, from the first."""
        return self[self.in_time_order]

    @property
    def span(self) -> tuple[np.datetime64, ...]:
        """The first and the last time, or nothing."""
        rows = self.in_time_order
        return tuple(self.times[rows[[0, -1]]]) if self.times is not None and len(rows) else ()

    @property
    def is_track(self) -> bool:
        """Whether times describe the sample: most fixes have one, and they are not all the same."""
        rows = self.in_time_order
        return 2 * len(rows) > len(self) and bool(self.seconds[rows[0]] < self.seconds[rows[-1]])

    @cached_property
    def movement(self) -> Movement:
        """The best movement model; the independent one unless these are one animal's timed fixes."""
        seconds = self.seconds if self.is_track and not self.pooled else None
        return fit_movement(self.xy if self.measured is None else self.measured, seconds, self.errors)

    @property
    def modelled(self) -> tuple[Integers, Floats]:
        """The rows that `movement` describes, in order, and their seconds; made up if it has no times."""
        timed = self.is_track and not self.pooled
        rows = self.in_time_order if timed else np.arange(len(self))
        rows = rows[~self.movement.outliers[rows]]
        return rows, self.seconds[rows] if timed else rows.astype(float)

    @property
    def counts(self) -> Floats:
        """The weights, also where they are equal."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def size(self) -> float:
        """How many fixes the sample counts as."""
        return float(len(self) if self.weights is None else self.weights.sum())

    def evened(self) -> Self:
        """About `size` fixes of equal weight that stand for these: light ones thinned, heavy ones repeated.

        It is for choosing a length or a parameter by a rule that knows no weights.
        """
        if self.weights is None:
            return self
        order, count = np.argsort(self.seconds, kind="stable"), max(MIN_FIXES, round(self.size))
        marks = (np.arange(count) + 0.5) * (self.size / count)
        return replace(self, weights=None)[
            np.sort(order[np.searchsorted(self.weights[order].cumsum(), marks)])
        ]

    def ready(self) -> Self:
        """Sorted by x, y and the rest, so that row order cannot matter. Raises if there is no range."""
        if bad := int((~(np.abs(self.xy) < MAX_COORDINATE).all(axis=1)).sum()):
            raise InputError(
                f"{bad} of {len(self)} fixes have a NaN or impossible coordinate; leave them out."
            )
        if len(self) < MIN_FIXES:
            raise FitError(f"Too few fixes: {len(self)}, where a home range needs at least {MIN_FIXES}.")
        require_area(self.xy)
        order = np.argsort(self.xy[:, 0])
        if (np.diff(self.xy[order, 0]) == 0).any():
            keys = [key for values in self._per_fix().values() for key in np.atleast_2d(values.T)]
            order = np.lexsort(keys[::-1])
        return self[order]


Some = TypeVar("Some", bound=Sample)


def as_sample(
    xy: ArrayLike, times: ArrayLike | None = None, weights: Any = "equal", error: ArrayLike | None = None
) -> Sample:
    """A `ready` sample from users' arrays. `weights` is "time", "equal" or a number for each fix."""
    points = as_points(xy, 2, 3)
    sample = Sample(points[:, :2], times=None if times is None else _as_times(times, len(points)))
    if points.shape[1] == 3:
        if bad := int((~(np.abs(points[:, 2]) < MAX_COORDINATE)).sum()):
            raise InputError(f"{bad:,} of {len(points):,} fixes have no height; leave them out.")
        sample = replace(sample, heights=points[:, 2])
    if error is not None and (errors := as_numbers(error, "error", len(points))).any():
        sample = replace(sample, errors=errors)
    if isinstance(weights, str) and weights not in WEIGHTS:
        raise InputError(f"weights must be {', '.join(map(repr, WEIGHTS))} or numbers; got {weights!r}.")
    return weighted(replace(sample, weights=raw_weights(sample, weights)), weights).ready()


def raw_weights(track: Sample, weights: Any) -> Floats:
    """The weights of one animal's fixes, on any scale."""
    if not isinstance(weights, str):
        return as_numbers(weights, "weights", len(track))
    return np.ones(len(track)) if weights == "equal" or track.pooled else time_weights(track.seconds)


def weighted(sample: Some, weights: Any) -> Some:
    """From a sample with `raw_weights`: the fixes that count, with their weights in units of one fix."""
    used = sample[sample.counts > 0]
    counts = not (isinstance(weights, str) and weights in WEIGHTS)
    return replace(used, weights=in_fixes(used.counts, counts=counts) if len(used) else None)


def as_points(points: ArrayLike, *widths: int) -> Points:
    """Return an (n, 2) array of floats, or one with any of these numbers of columns, or refuse."""
    shapes = {2: "an (n, 2) array of x and y", 3: "an (n, 3) array of x, y and height"}
    wanted = f"Give {' or '.join(shapes[width] for width in widths or (2,))} in metres"
    try:
        xy = np.atleast_2d(np.asarray(points, dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{wanted}; home_range takes tables.") from error
    if xy.ndim != 2 or xy.shape[1] not in (widths or (2,)):
        raise InputError(f"{wanted}; got the shape {xy.shape}.")
    return xy


def as_numbers(values: ArrayLike, name: str, count: int) -> Floats:
    """A number from 0 for each of `count` fixes, or a refusal."""
    try:
        numbers = np.broadcast_to(np.asarray(values, dtype=float), count)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be {count:,} numbers, one for each fix.") from error
    if bad := int((~(np.isfinite(numbers) & (numbers >= 0))).sum()):
        raise InputError(f"{name} must be numbers from 0, but {bad:,} of {count:,} are missing or negative.")
    return numbers


def require_area(xy: Points) -> None:
    """Refuse fixes that are all on one spot or one line."""
    offsets = xy - xy[0]
    farthest = offsets[np.einsum("ij,ij->i", offsets, offsets).argmax()]
    length = float(np.hypot(*farthest))
    rounding = 1e-13 * float(np.abs(xy).max())
    if length <= rounding:
        raise FitError(f"All {len(xy)} fixes are on one spot, so they enclose no area.")
    width = np.abs(offsets[:, 0] * farthest[1] - offsets[:, 1] * farthest[0]).max() / length
    if width <= 1e-9 * length + rounding:
        raise FitError(f"All {len(xy)} fixes are on one line, so they enclose no area.")


def _as_times(times: ArrayLike, count: int) -> NDArray[Any]:
    values = np.asarray(times)
    if values.shape != (count,) or values.dtype.kind not in "Miuf":
        raise InputError(f"times must be {count} datetime64 values or seconds, one for each fix.")
    if values.dtype.kind != "M":
        values = np.where(np.isfinite(values), values, np.nan)
        if (np.abs(values) > MAX_SECONDS).any():
            raise InputError("times are too large to be seconds; give seconds or datetime64 values.")
        values = np.round(values * 1e6)
    return values.astype("datetime64[us]")
