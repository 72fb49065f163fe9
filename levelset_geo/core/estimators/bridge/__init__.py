"""The Brownian bridge: where an animal was between its fixes.

Each step of the track gets a `variance` of motion and becomes a row of Gaussians. A `pyramid` adds them up,
and `estimate` draws the isopleths.
"""

from .estimate import fit

__all__ = ["fit"]
