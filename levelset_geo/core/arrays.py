"""Names for the kinds of array that pass between modules, and two searches in sorted ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
Integers = NDArray[Any]
Mask = NDArray[Any]
Geometries = NDArray[Any]
Points = NDArray[Any]  # shape (n, 2)

UNTHREADED = 2**18  # multiplications; BLAS leaves a product of so many on one thread


def find(ascending: Integers, keys: Integers) -> tuple[Integers, Mask]:
    """Where each key is in a sorted array, and whether it is there at all."""
    row = np.searchsorted(ascending, keys).clip(max=len(ascending) - 1)
    return row, ascending[row] == keys


def first_at_position(xy: Points) -> Mask:
    """Which of some sorted points do not repeat the one before."""
    new = np.ones(len(xy), dtype=bool)
    new[1:] = (xy[1:, 0] != xy[:-1, 0]) | (xy[1:, 1] != xy[:-1, 1])
    return new


def product(rows: Floats, matrix: Floats) -> Floats:
    """``rows @ matrix``, in pieces too small for BLAS to thread: its threads would change the last digits."""
    flat, piece = rows.reshape(-1, len(matrix)), max(1, UNTHREADED // matrix.size)
    result, whole = np.empty((len(flat), matrix.shape[1]), rows.dtype), len(flat) - len(flat) % piece
    pieces = flat[:whole].reshape(-1, piece, len(matrix))
    np.matmul(pieces, matrix, out=result[:whole].reshape(-1, piece, matrix.shape[1]))
    result[whole:] = flat[whole:] @ matrix
    return result.reshape(*rows.shape[:-1], matrix.shape[1])
