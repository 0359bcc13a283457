"""Changes of coordinates that several learners make before they fit."""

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


def within_range(X: np.ndarray, least: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """The offset and scale that map each column onto `least` to 1, and a constant one to 0."""
    unit = np.ptp(X, axis=0) / (1 - least)
    return X.min(axis=0) - least * unit, np.divide(
        1, unit, out=np.zeros_like(unit), where=unit > 0
    )


def standard_units(X: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offset and scale that give weighted mean 0 and variance 1, and a constant column 0."""
    shares = weights / weights.sum()
    mean = shares @ X
    centred = X - mean
    spread = np.sqrt(shares @ np.square(centred, out=centred))
    varies = (np.ptp(X, axis=0) > 0) & (spread > 0)
    return mean, np.divide(1, spread, out=np.zeros_like(spread), where=varies)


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
