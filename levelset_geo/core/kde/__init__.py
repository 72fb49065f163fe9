"""The method `kde`: a `bandwidth`, the `surface` of the kernels' sum, and its contours."""

from .estimate import fit

__all__ = ["fit"]
