"""The method `akde`: a `bandwidth` from the movement model, the debiased `surface`, and its `estimate`."""

from .estimate import fit, optimally_weighted

__all__ = ["fit", "optimally_weighted"]
