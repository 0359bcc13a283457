"""Rows on their principal axes, so that wide data cost no more than square data."""

from concurrent.futures import Future
from threading import Thread
from typing import NamedTuple

import numpy as np

# The multiplications that Ctrl-C may be left to wait for.
_WORK_AT_A_TIME = 2**31


class Rotation(NamedTuple):
    """Rows turned onto their principal axes, which keeps every dot product between them.

    The axes are orthonormal, and no more than it takes to span the rows.

    Attributes:
        squares: The sum of squares along each axis.
        axes: A column each. For wide data they are sums of the `original` rows, and this holds
            the weights of those sums, as working them out would cost more than all the rest.
    """

    rows: np.ndarray
    squares: np.ndarray
    axes: np.ndarray
    original: np.ndarray | None = None

    def to_axes(self, slopes: np.ndarray) -> np.ndarray:
        """From a row for each original column to one for each axis."""
        return self.axes.T @ (slopes if self.original is None else self.original @ slopes)

    def to_columns(self, slopes: np.ndarray) -> np.ndarray:
        """From a row for each axis to one for each original column."""
        turned = self.axes @ slopes
        return turned if self.original is None else self.original.T @ turned


def rotate(rows: np.ndarray) -> Rotation:
    """LAPACK cannot be interrupted, so a large job gets a thread that Ctrl-C can leave behind."""
    if rows.size * min(rows.shape) < _WORK_AT_A_TIME:
        return _rotate(rows)
    result: Future[Rotation] = Future()

    def work() -> None:
        try:
            result.set_result(_rotate(rows))
        except Exception as error:
            result.set_exception(error)

    Thread(target=work, daemon=True).start()
    return result.result()


def _rotate(rows: np.ndarray) -> Rotation:
    wide = rows.shape[1] > len(rows)
    squares, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = squares > 1e-12 * squares.max(initial=0)
    squares, vectors = squares[kept], vectors[:, kept]
    if wide:
        return Rotation(vectors * np.sqrt(squares), squares, vectors / np.sqrt(squares), rows)
    return Rotation(rows @ vectors, squares, vectors)
