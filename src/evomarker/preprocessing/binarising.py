"""The coding of Vanneschi et al. (2011): 1 above a cut, and 0 below it or where missing."""

from typing import Literal

import numpy as np

from evomarker.expression.rounding import significant

CutAt = Literal["zero", "median"]


def are_log_ratios(values: np.ndarray) -> bool:
    """Whether a cut at zero divides most of the columns."""
    divided = (values > 0).any(axis=0) & (values < 0).any(axis=0)
    return bool(2 * divided.sum() > values.shape[1])


def find_cuts(values: np.ndarray, at: CutAt) -> np.ndarray:
    return np.array([0.0 if at == "zero" else _median_cut(column) for column in values.T])


def _median_cut(column: np.ndarray) -> float:
    seen = np.sort(column[~np.isnan(column)])
    if not len(seen) or seen[0] == seen[-1]:
        return float(seen.max(initial=0))
    median = (seen[(len(seen) - 1) // 2] + seen[len(seen) // 2]) / 2
    # Where most rows share the top value, the cut moves down so that it still divides them.
    cut = min(median, seen[np.searchsorted(seen, seen[-1]) - 1])
    return significant(cut, 4, min(abs(cut), seen[-1] - seen[0]))
