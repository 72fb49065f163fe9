"""The method `histogram`: sparse `cells`, at a `resolution` that the vernier chooses."""

from .estimate import fit

__all__ = ["fit"]
