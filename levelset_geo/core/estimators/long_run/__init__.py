"""The long-run range: where an animal will spend its time, as one utilization distribution.

It is this project's own estimator, and docs/methods/long-run.md gives its formula. The `track` is put in
units of its own displacements, the four `kernels` are summed on a `mesh`, and the fitted `parameters` mix
them into an `estimate`, which has an `interval`.
"""

from .estimate import LongRunEstimate, fit, observed

__all__ = ["LongRunEstimate", "fit", "observed"]
