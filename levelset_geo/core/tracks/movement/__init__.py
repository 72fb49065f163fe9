"""Movement models: the `track` that is fitted, the `process`, its `likelihood`, and the fitted `model`.

Position is a stationary Gaussian process with the covariance S. Its correlation at a lag t is exp(-t/p) for
OU, and (p exp(-t/p) - v exp(-t/v)) / (p - v) for OUF. Each model is fitted by its exact likelihood at the
real times, without weights. The time scales then take one Newton step towards REML, and S is fitted by
REML. With A = sqrt(det S), the effective sample size is A^2 / Var A, from the likelihood's curvature. The
crossings are the sum of min(dt / p, 1). The intervals of p, v and the speed are log-normal. Awkward tracks
are fitted thus:

- A far fix: leaves it out if it is over 3 times as far from the middle as 97 percent of the fixes, and the
  track leaps to it or from it. The first fixes of a departure stay in, as in ctmm.
- A spike: leaves it out if the steps to it and from it are both over 5 times as long as 97 percent of the
  steps.
- Bursts: thins fixes under 45 seconds apart to one in 90 seconds, unless the whole track lasts under about
  six hours. A run of four or more that is over four times as dense as the usual schedule, and under 10
  minutes apart, is thinned to twice that limit.
- Steps as small as GPS noise: with no `error`, and the briefest steps under about 60 m on each axis,
  estimates a noise of up to 20 m if AICc supports one.
- Equal times, or dates alone: takes their mean, and adds their scatter about it to S. With dates alone, v
  and the speed describe daily means.
- Over 20,000 times: fits evenly spread runs of four fixes, up to 20,000 in all. `dof_area` is then at most
  that.
- Under 5 distinct times: takes the fixes as independent.
"""

from .fitting import fit_movement
from .model import Movement

__all__ = ["Movement", "fit_movement"]
