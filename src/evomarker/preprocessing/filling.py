"""What stands in for a missing value."""

from typing import Literal

import numpy as np

from evomarker.expression.rounding import significant

Filling = Literal["median", "mean", "midrange"]


def fill_values(values: np.ndarray, categorical: np.ndarray, filling: Filling) -> np.ndarray:
    """For each column, a rounded centre of its measured values, or its commonest code."""
    ordered, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    places = [0 * counts, (counts - 1) // 2, counts // 2, counts - 1]
    least, lower, upper, most = np.nan_to_num(np.take_along_axis(ordered, np.array(places), 0))
    if filling == "mean":
        centres = np.nansum(values, axis=0) / np.maximum(counts, 1)
    else:
        centres = (least + most) / 2 if filling == "midrange" else (lower + upper) / 2
    fills = [
        significant(centre, 4, min(abs(centre), width) or centre * 1e-11)
        for centre, width in zip(centres.tolist(), (most - least).tolist(), strict=True)
    ]
    for column in np.flatnonzero(categorical & (counts > 0)).tolist():
        fills[column] = float(np.bincount(ordered[: counts[column], column].astype(int)).argmax())
    return np.array(fills, dtype=float)
