"""Names for the kinds of array that pass between modules."""

from typing import Any

from numpy.typing import NDArray

Floats = NDArray[Any]
Integers = NDArray[Any]
Mask = NDArray[Any]
Geometries = NDArray[Any]
Points = NDArray[Any]  # shape (n, 2)
