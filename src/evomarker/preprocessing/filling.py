"""What stands in for a missing value."""

from typing import Literal

import numpy as np

from evomarker.expression.rounding import significant

Filling = Literal["median", "mean", "midrange"]


def fill_value(column: np.ndarray, filling: Filling, categorical: bool) -> float:
    """A rounded centre of the measured values, or the code of the commonest category."""
    seen = np.sort(column[~np.isnan(column)])
    if not len(seen):
        return 0.0
    if categorical:
        return float(np.bincount(seen.astype(int)).argmax())
    if filling == "median":
        centre = (seen[(len(seen) - 1) // 2] + seen[len(seen) // 2]) / 2
    else:
        centre = seen.mean() if filling == "mean" else (seen[0] + seen[-1]) / 2
    return significant(centre, 4, min(abs(centre), seen[-1] - seen[0]) or centre * 1e-11)
