"""The adaptive histogram: fixes are counted in `cells` of a size that the `vernier` chooses."""

from .estimate import fit

__all__ = ["fit"]
