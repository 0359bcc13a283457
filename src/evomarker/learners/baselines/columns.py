"""Changes of coordinates that several baselines make before they fit."""

import numpy as np


def unit_range(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offset and scale that map each column onto 0 to 1, and a constant one to 0."""
    low, width = X.min(axis=0), np.ptp(X, axis=0)
    return low, np.divide(1, width, out=np.zeros_like(width), where=width > 0)


def standard_units(X: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offset and scale that give weighted mean 0 and variance 1, and a constant column 0."""
    shares = weights / weights.sum()
    mean = shares @ X
    centred = X - mean
    spread = np.sqrt(shares @ np.square(centred, out=centred))
    varies = (np.ptp(X, axis=0) > 0) & (spread > 0)
    return mean, np.divide(1, spread, out=np.zeros_like(spread), where=varies)


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal axes that span the rows, a column each, and the sum of squares along each.

    Rotating onto them keeps every dot product between rows, with no more columns than rows.
    """
    wide = rows.shape[1] > len(rows)
    squares, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = squares > 1e-12 * squares.max(initial=0)
    squares, vectors = squares[kept], vectors[:, kept]
    return (rows.T @ (vectors / np.sqrt(squares)) if wide else vectors), squares
