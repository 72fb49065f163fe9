"""From a track to the share of its time at each place, by Brownian bridges between its fixes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from shapely import Geometry

from ....errors import FitError, InputError, Named, Note
from ....references import HORNE, KRANSTAUBER, Statement
from ...arrays import Floats, Integers, Mask, Points
from ...estimate import Estimate
from ...surfaces.clipping import clip_bounds
from ...surfaces.grid import Grid
from ...surfaces.variable_kernels import Gaussians, Pyramid, pyramid_of
from ...tracks.gaps import continuous, longest_step
from ...tracks.outliers import is_spike
from ...tracks.sample import Sample
from ..kde import KernelDensity
from .variance import Residuals, dynamic_variances, static_variance

WINDOW, MARGIN = 31, 11  # fixes
DEFAULT_ERROR = 20.0  # metres, where none is given
LEAST_ERROR = 0.5
GAUSSIAN_SPACING = 1.5  # widths between the Gaussians along a step; wider would show them as beads
MAX_GAUSSIANS = 1_000_000  # beyond the fewest that each step needs
FEWEST_PER_STEP, MOST_FOR_TAPER = 3, 12  # Gaussians of one step
NOTABLE_GAP_SHARE = 0.05  # of the track's time; gaps that take less are not remarked on
HOUR = 3600.0

BY_SCHEDULE = Statement("set by the fix interval")


@dataclass(frozen=True)
class Path:
    """Positions at distinct times, from the first, and which steps between them are bridged."""

    xy: Points
    seconds: Floats
    errors: Floats
    bridged: Mask
    spikes: int  # fixes that were passed over
    in_gaps: float  # the share of the time

    @classmethod
    def of(cls, sample: Sample, longest: float) -> "Path":
        track = sample.track
        xy = track.xy if track.measured is None else track.measured
        errors = np.full(len(xy), DEFAULT_ERROR) if track.errors is None else track.errors.clip(LEAST_ERROR)
        kept = ~is_spike(xy, track.seconds, errors)
        seconds, first, time = np.unique(track.seconds[kept], return_index=True, return_inverse=True)
        precision = errors[kept] ** -2.0  # fixes of one time make one position
        total = np.bincount(time, precision)
        xy = np.column_stack([np.bincount(time, precision * values) / total for values in xy[kept].T])
        track, steps = track[kept][first], np.diff(seconds)
        bridged = continuous(track, longest)
        in_gaps = 1 - steps[bridged].sum() / (steps[continuous(track, np.inf)].sum() or 1)
        return cls(xy, seconds, np.sqrt(np.bincount(time) / total), bridged, int((~kept).sum()), in_gaps)

    def gaussians(self, variances: Floats, narrowest: float) -> Gaussians | None:
        """A row along each step, which is closer near the fixes, where it narrows. None if too many."""
        step = np.flatnonzero(self.bridged)
        times, moves = np.diff(self.seconds)[step], np.diff(self.xy, axis=0)[step]
        motion, start, end = times * variances[step], self.errors[step] ** 2, self.errors[step + 1] ** 2
        middle = np.sqrt(motion / 4 + start * end / (start + end)).clip(narrowest)
        taper = 2 * np.log2(middle / np.sqrt(np.minimum(start, end)).clip(narrowest))
        needed = np.ceil(np.pi / 2 * np.hypot(*moves.T) / (GAUSSIAN_SPACING * middle))
        if needed.sum() > MAX_GAUSSIANS + FEWEST_PER_STEP * len(step):
            return None
        counts = np.maximum(
            needed, (FEWEST_PER_STEP + 1 + taper).clip(FEWEST_PER_STEP, MOST_FOR_TAPER)
        ).astype(np.intp)
        row, angles = _spread(counts)
        share = (1 - np.cos(angles)) / 2
        spread = motion[row] * share * (1 - share) + start[row] * (1 - share) ** 2 + end[row] * share**2
        masses = np.sin(angles) * (times * np.sin(np.pi / 2 / counts))[row]
        xy = self.xy[step[row]] + share[:, None] * moves[row]
        return Gaussians(xy, np.sqrt(spread).clip(narrowest), masses)


def _spread(counts: Integers) -> tuple[Integers, Floats]:
    """So many angles for each row, evenly over half a turn, and the row of each."""
    row = np.repeat(np.arange(len(counts)), counts)
    return row, np.pi * (np.arange(len(row)) - (counts.cumsum() - counts)[row] + 0.5) / counts[row]


def fit(
    sample: Sample,
    window: int | None = None,
    margin: int | None = None,
    max_gap: float | None = None,
    static: bool = False,
    support: Geometry | None = None,
) -> Estimate:
    """The Brownian bridge movement model (Horne et al. 2007), or its dynamic form (Kranstauber et al. 2012).

    At the share a of a step that lasts T, between fixes X0 and X1 with errors e0 and e1, the position is
    normal:

        mean = (1 - a) X0 + a X1,    variance = T a (1 - a) s^2 + (1 - a)^2 e0^2 + a^2 e1^2

    The density is the average of these over time, and s^2 is the Brownian motion variance. It estimates where
    the animal went, not its home range: it shrinks to the track as fixes become more frequent.
    """
    if sample.pooled:
        raise FitError(
            "A bridge follows one animal's track, but these fixes are of several animals. "
            "Name the animal's column with ",
            Named("id"),
            ".",
        )
    if not sample.is_track:
        raise FitError("A bridge needs the times of the fixes; name the time column.")
    params: dict[str, Any] = {"static": True} if static else _windowing(window, margin)
    params["max_gap"] = max_gap or float(f"{longest_step(sample.track) / HOUR:.3g}")
    params |= {} if support is None else {"support": support}
    path = Path.of(sample, params["max_gap"] * HOUR)
    variances = _motion_variances(path, params)
    chosen = {} if max_gap else {"max_gap": BY_SCHEDULE}
    return Bridge(sample, params, chosen, path, variances, *_summed(path, variances))


def _is_dynamic(path: Path, params: dict[str, Any]) -> bool:
    return bool(len(path.xy) >= params.get("window", np.inf))


def _motion_variances(path: Path, params: dict[str, Any]) -> Floats:
    """The Brownian motion variance of each step in square metres a second, and NaN for a gap."""
    residuals = Residuals.of(path.xy, path.seconds, path.errors, path.bridged)
    if not residuals.usable.any():
        raise FitError(
            f"A bridge needs three fixes in a row without a gap, here of {params['max_gap']:g} hours."
        )
    variances = np.full(len(path.bridged), np.nan)
    if _is_dynamic(path, params):
        variances = dynamic_variances(residuals, params["window"], params["margin"])
    if (unknown := np.isnan(variances) & path.bridged).any():
        variances[unknown] = static_variance(residuals)
    return np.where(path.bridged, variances, np.nan)


def _summed(path: Path, variances: Floats) -> tuple[Pyramid, float]:
    """The sum of the bridges, and the metres to which the narrowest were widened to fit in memory."""
    narrowest = 0.0
    while not ((row := path.gaussians(variances, narrowest)) and (surface := pyramid_of(row))):
        narrowest = 2 * (narrowest or float(path.errors.min()) / 2)
    return surface, narrowest


def _windowing(window: int | None, margin: int | None) -> dict[str, int]:
    window = window or max(WINDOW, 2 * (margin or 0) + 1)
    margin = margin or min(MARGIN, max(3, window // 3 | 1))
    if not (window % 2 and margin % 2 and window > 2 * margin):
        raise InputError(
            "window and margin must be odd, and window more than twice margin, such as "
            f"{WINDOW} and {MARGIN}; got {window} and {margin}."
        )
    return {"window": window, "margin": margin}


class Bridge(KernelDensity):
    """`variances` has the square metres a second of each step of `path`, and NaN for a gap."""

    method = "bridge"

    def __init__(
        self,
        sample: Sample,
        params: dict[str, Any],
        chosen: dict[str, Statement],
        path: Path,
        variances: Floats,
        surface: Pyramid,
        narrowest: float,
    ) -> None:
        super().__init__(sample, params, chosen, surface)
        self.path, self.variances, self._boxes = path, variances, surface.boxes
        self.is_dynamic = _is_dynamic(path, params)
        self.narrowest = narrowest  # metres; above 0 where the memory did not allow the narrowest parts

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return clip_bounds(self._boxes[0].min(axis=0), self._boxes[1].max(axis=0), self.support)

    def density_on(self, grid: Grid) -> Floats:
        if grid.rows * grid.columns < 4 * len(self._boxes[0]):
            return super().density_on(grid)
        return grid.sparsely(self._density, *self._boxes)

    @property
    def measures(self) -> dict[str, float]:
        motion = float(np.sqrt(np.nanmedian(self.variances) * HOUR))
        measures = {"The bridges' median standard deviation of motion in an hour": motion}
        if self.sample.errors is None:
            measures["The location error assumed for bridges"] = DEFAULT_ERROR
        if self.narrowest:
            measures["The least width of a bridge, as limited by the computer's memory,"] = self.narrowest
        return measures

    @property
    def notes(self) -> list[Note]:
        notes = []
        if self.path.in_gaps > NOTABLE_GAP_SHARE:
            gaps = f"{100 * self.path.in_gaps:.0f} percent of the time is in gaps"
            text = f"{gaps} of over {self.params['max_gap']:g} hours, which are not bridged."
            notes.append(Note.of("gaps", text))
        if self.path.spikes:
            text = (
                f"The bridges skip outliers that lie far from both neighbouring fixes ({self.path.spikes:,})."
            )
            notes.append(Note.of("spikes", text))
        return notes

    def statement(self) -> Statement:
        if not self.is_dynamic:
            return Statement(f"a Brownian bridge movement model with one variance ({HORNE})", (HORNE,))
        return Statement(
            f"a dynamic Brownian bridge movement model ({HORNE}; {KRANSTAUBER}), with a window of "
            f"{self.params['window']} fixes and a margin of {self.params['margin']}",
            (HORNE, KRANSTAUBER),
        )

    def _refit(self, sample: Sample) -> Estimate:
        return fit(sample, **self.params)
