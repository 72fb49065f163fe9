"""Movement models: the `track` that is fitted, the `process`, its `likelihood`, and the fitted `model`."""

from .fitting import fit_movement
from .model import Movement

__all__ = ["Movement", "fit_movement"]
