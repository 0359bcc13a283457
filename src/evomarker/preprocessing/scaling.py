"""Putting columns on a common scale."""

import numpy as np

# An output that varies by less than this many rounding errors counts as constant.
_ROUNDING_ERRORS = 1000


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
    # Rounding gives a constant column a little spread.
    varies, slight = spread > 0, spread < 1e-4 * abs(mean)
    varies[slight] &= np.ptp(X[:, slight], axis=0) > 0
    return mean, np.divide(1, spread, out=np.zeros_like(spread), where=varies)


def standardised(
    values: np.ndarray, typical: float = 0.0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row of `values` in float32 with mean 0 and variance 1; their means; and their scales.

    A row that is constant, or undefined anywhere, becomes zeros and has the mean and scale 0.

    Args:
        typical: The size of the numbers behind the rows, which may have cancelled out.
    """
    with np.errstate(all="ignore"):
        means = values.mean(axis=1)
        centred = values - means[:, None]
        spreads = np.sqrt(np.einsum("ij,ij->i", centred, centred) / values.shape[1])
        noise = _ROUNDING_ERRORS * np.finfo(values.dtype).eps * (abs(means) + typical)
        usable = np.isfinite(spreads) & (spreads > noise)
        scales = np.where(usable, 1 / spreads, 0)
        centred *= scales[:, None]
    centred[~usable] = 0
    return centred.astype(np.float32, copy=False), np.where(usable, means, 0), scales
