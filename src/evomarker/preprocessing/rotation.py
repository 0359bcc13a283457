"""Rows on their principal axes, so that wide data cost no more than square data."""

from concurrent.futures import Future
from threading import Thread
from typing import NamedTuple

import numpy as np

# The multiplications that Ctrl-C may be left to wait for.
_WORK_AT_A_TIME = 2**31


class Rotation(NamedTuple):
    """Rows turned onto their principal axes, which keeps every dot product between them.

    Attributes:
        axes: Orthonormal, a column each, and no more of them than it takes to span the rows.
        squares: The sum of squares along each axis.
    """

    rows: np.ndarray
    axes: np.ndarray
    squares: np.ndarray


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
        return Rotation(vectors * np.sqrt(squares), rows.T @ (vectors / np.sqrt(squares)), squares)
    return Rotation(rows @ vectors, vectors, squares)
