"""The autocorrelated kernel density estimate (Fleming et al. 2015), debiased."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import spatial, special
from shapely import Geometry

from ....errors import FitError, Note
from ....references import FLEMING_2015, FLEMING_2017, Statement
from ...arrays import Mask
from ...estimate import Estimate
from ...tracks.sample import Sample
from ...tracks.weights import in_fixes
from ..kde import KernelDensity
from .bandwidth import bandwidth, optimal_weights
from .surface import DebiasedSurface

LIGHTEST = 1e-3  # of the mean weight; no fix is dropped
ALONE = 4  # standard deviations of the range; an outlier this far from every other fix gets no kernel


def fit(sample: Sample, support: Geometry | None = None, ctmm_interval: bool | None = None) -> Estimate:
    """The autocorrelated kernel density estimate (Fleming et al. 2015; Fleming and Calabrese 2017).

        f(x) = sum over fixes i of w_i N(x; x_i, h^2 S)

    S is the covariance of the movement model, and h minimises the mean integrated squared error under that
    model. The kernels widen the range, so `DebiasedSurface` corrects the area of each level.
    """
    if sample.pooled:
        raise FitError("akde models one animal's track, and these fixes are of several. Keep them apart.")
    model = sample.movement
    weights = sample.counts
    rows, seconds = sample.modelled
    h2, bias = bandwidth(model, seconds, weights[rows] / weights[rows].sum())
    kept = ~_is_alone(sample)
    surface = DebiasedSurface(
        sample.xy[kept], weights[kept], h2 * model.resolved_covariance, model.mean, bias
    )
    given = {"support": support, "ctmm_interval": ctmm_interval}
    return Akde(sample, {name: value for name, value in given.items() if value is not None}, surface)


def optimally_weighted(sample: Sample) -> Sample:
    """The sample with the weights that give AKDE the least error. Fixes outside the model get a usual one."""
    rows, seconds = sample.modelled
    best = optimal_weights(sample.movement, seconds) * len(rows)
    weights = np.full(len(sample), np.median(best))
    weights[rows] = best
    return replace(sample, weights=in_fixes(np.maximum(weights, LIGHTEST)))


def _is_alone(sample: Sample) -> Mask:
    model, alone = sample.movement, np.zeros(len(sample), dtype=bool)
    if model.outliers.any():
        distances, _ = spatial.KDTree(sample.xy).query(sample.xy[model.outliers], k=[2])
        alone[model.outliers] = distances[:, 0] > ALONE * np.sqrt(
            np.linalg.eigvalsh(model.resolved_covariance)[1]
        )
    return alone


class Akde(KernelDensity):
    """Kernels have the shape of the movement model's covariance, and are wider for fewer crossings."""

    method = "akde"
    is_predictive = True

    def __init__(self, sample: Sample, params: dict[str, Any], surface: DebiasedSurface) -> None:
        super().__init__(sample, params, {}, surface)
        self.bandwidth = surface.bandwidth

    @property
    def measures(self) -> dict[str, float]:
        return {"The kernel's standard deviation, as the geometric mean of its axes,": self.bandwidth}

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return self.isopleth(100).bounds

    @property
    def notes(self) -> list[Note]:
        if self.sample.is_track:
            return []
        doubt = "If they are from a track, the area and its interval are too small; give each its time."
        why = "With one time for all," if self.sample.timed.all() else "Without times,"
        return [Note.of("no times", f"{why} AKDE takes the fixes as independent. {doubt}")]

    def statement(self) -> Statement:
        interval = "ctmm's chi-squared 95% intervals" if self.params.get("ctmm_interval") else "95% intervals"
        return Statement(
            f"an autocorrelated kernel density estimate (AKDE; {FLEMING_2015}), debiased for area "
            f"({FLEMING_2017}), with {interval} from the movement model's effective sample size",
            (FLEMING_2015, FLEMING_2017),
        )

    def interval(self, level: float) -> tuple[float, float]:
        area, model = self.isopleth(level).area, self.sample.movement
        if self.params.get("ctmm_interval"):
            low, high = area * special.gammaincinv(model.dof_area, [0.025, 0.975]) / model.dof_area
        else:
            low, high = model.area_interval(area)
        return float(low), float(high if self.support is None else min(high, self.support.area))

    def _refit(self, sample: Sample) -> Estimate:
        return fit(sample, **self.params)
