"""What stands in for a missing value.

Tests are often ordered on suspicion, so which values are missing can give the outcome away. A
single fill value marks those rows, and a search will bend a term around it. Readable learners
therefore train on `drawn` values, and their linear terms go through `centre_gaps`.
"""

from typing import Literal

import numpy as np

from evomarker.expression.rounding import significant

# With "draw", training rows get `drawn` values, and new patients get the median.
Filling = Literal["median", "mean", "midrange", "draw"]
# Draws are part of the data as a learner sees them, so they do not vary with its seed.
_SEED = 1_987_062


def fill_values(values: np.ndarray, categorical: np.ndarray, filling: Filling) -> np.ndarray:
    """For each column, a rounded centre of its measured values, or its commonest code."""
    ordered, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    places = [0 * counts, (counts - 1) // 2, counts // 2, counts - 1]
    least, lower, upper, most = np.nan_to_num(np.take_along_axis(ordered, np.array(places), 0))
    if filling == "mean":
        centres = np.nansum(values, axis=0) / np.maximum(counts, 1)
    else:
        centres = (least + most) / 2 if filling == "midrange" else (lower + upper) / 2
    fills = list(map(rounded_fill, centres.tolist(), (most - least).tolist()))
    for column in np.flatnonzero(categorical & (counts > 0)).tolist():
        fills[column] = float(np.bincount(ordered[: counts[column], column].astype(int)).argmax())
    return np.array(fills, dtype=float)


def rounded_fill(centre: float, width: float) -> float:
    """Four digits, or more where the marker's range is narrow beside its size."""
    return significant(centre, 4, min(abs(centre), width) or centre * 1e-11)


def drawn(values: np.ndarray) -> np.ndarray:
    """Each gap filled by a random measured value of its column (a hot deck), or 0 if none is."""
    gaps, filled = np.isnan(values), values.copy(order="K")
    rows, columns = np.nonzero(gaps)
    counts = len(values) - gaps.sum(axis=0)
    picks = (np.random.default_rng(_SEED).random(len(rows)) * counts[columns]).astype(int)
    filled[rows, columns] = np.nan_to_num(np.sort(values, axis=0)[picks, columns])
    return filled


def centre_gaps(
    values: np.ndarray, gaps: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Columns with their `gaps` at the weighted mean of their other rows, and those means.

    A row at the mean adds nothing to a column's covariance with the outcome.
    """
    totals = weights @ ~gaps
    means = weights @ np.where(gaps, 0, values) / np.where(totals > 0, totals, 1)
    # Rounding must not make a constant column vary.
    means = np.fmin(np.fmax(means, np.fmin.reduce(values)), np.fmax.reduce(values))
    return np.where(gaps, means, values), means
