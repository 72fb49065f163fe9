"""The long-run range: where a resident animal will spend its time, as one density.

The time spent (`occupation`) is put on a `mesh` and blurred into candidate `surfaces`. Held-out blocks of
time give the `evidence` for each, `mixture` makes one density of them, and `estimate` draws its isopleths.
"""

from .estimate import PredictiveEstimate, observed
from .occupation import is_vast

__all__ = ["PredictiveEstimate", "is_vast", "observed"]
