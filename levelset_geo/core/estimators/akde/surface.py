"""A sum of elliptical kernels, with all contours' areas divided alike (Fleming and Calabrese 2017)."""

from collections.abc import Iterator

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon

from ...arrays import Floats, Points
from ...surfaces.kernels import kernel_sum
from ..kde import NEGLIGIBLE, volume_table


class DebiasedSurface:
    """Answers as a `kernels.Surface` does. The kernels are summed on a map stretched so that they are round.

    The contours are those of the plain sum. The one of area A gets the volume that the plain sum has within
    an area of A times `bias`, and so `bias` times the height that the plain sum has there.
    """

    def __init__(
        self, xy: Points, weights: Floats | None, kernel: Floats, centre: Floats, bias: float
    ) -> None:
        variances, axes = np.linalg.eigh(kernel)
        self.bandwidth = float(np.prod(variances) ** 0.25)
        self._stretch = axes * (self.bandwidth / np.sqrt(variances)) @ axes.T  # keeps areas
        self._centre = centre
        self._plain = kernel_sum(self._stretched(xy), self.bandwidth, weights)
        heights, volumes = volume_table(self._plain, None)
        areas = np.cumsum(np.diff(volumes[::-1], prepend=0) / heights[::-1])[::-1]
        reached = areas * bias <= areas[0]
        debiased = np.log(bias) + np.interp(-areas * bias, -areas, np.log(heights))
        # One node above the table lets the few values over the highest node keep their order.
        self._plain_logs, self._logs = (
            np.append(logs[reached], logs[-1] + 1) for logs in (np.log(heights), debiased)
        )
        self.peak = bias * self._plain.peak

    def at(self, xy: Points) -> Floats:
        return self._debiased(self._plain.at(self._stretched(xy)))

    def above(self, threshold: float) -> MultiPolygon:
        plain = self._plain.above(np.exp(np.interp(np.log(threshold), self._logs, self._plain_logs)))
        return shapely.transform(plain, lambda xy: xy @ np.linalg.inv(self._stretch) + self._centre)

    def volumes(self, lowest: float, within: Geometry | None) -> Iterator[tuple[Floats, Floats]]:
        within = None if within is None else shapely.make_valid(shapely.transform(within, self._stretched))
        for plain, volumes in self._plain.volumes(NEGLIGIBLE, within):
            heights = self._debiased(plain)
            used = heights > lowest
            yield heights[used], (volumes * heights / plain)[used]

    def _stretched(self, xy: Points) -> Points:
        return (xy - self._centre) @ self._stretch

    def _debiased(self, plain: Floats) -> Floats:
        logs = np.log(np.maximum(plain, NEGLIGIBLE / 2), dtype=float)
        return np.exp(np.interp(logs, self._plain_logs, self._logs, left=-np.inf))
