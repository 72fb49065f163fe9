"""The Brownian bridge: where an animal was between its fixes.

Each step of the track gets a `variance` of motion and becomes a row of Gaussians. `estimate` adds them up
with `surfaces.variable_kernels`, and draws the isopleths.
"""

from .estimate import fit

__all__ = ["fit"]
