"""The usual range of each marker, to which outliers are clipped."""

from collections.abc import Iterator, Sequence

import numpy as np

from evomarker.expression.nodes import Feature
from evomarker.expression.rounding import significant_each

_CELLS_AT_A_TIME = 2**18


def column_blocks(X: np.ndarray) -> Iterator[np.ndarray]:
    """A few columns at a time, which bounds memory and the wait for Ctrl-C."""
    step = max(_CELLS_AT_A_TIME // len(X), 1)
    return (X[:, start : start + step] for start in range(0, X.shape[1], step))


def sorted_columns(values: np.ndarray) -> np.ndarray:
    """Each column is contiguous in the result, which the vectorised sort needs."""
    (ordered := np.array(values, order="F")).sort(axis=0)
    return ordered


def usual_ranges(values: np.ndarray) -> np.ndarray:
    """The columns' 1st and then 99th percentiles, rounded so as to be no patient's own value.

    Both are NaN for a column without values.
    """
    return np.hstack([usual_of_sorted(sorted_columns(block)) for block in column_blocks(values)])


def usual_of_sorted(ordered: np.ndarray) -> np.ndarray:
    last = np.maximum(count_measured(ordered) - 1, 0)
    tail = np.minimum(np.ceil(0.01 * last).astype(int), last // 2)
    low, high = np.take_along_axis(ordered, np.array([tail, last - tail]), axis=0).astype(float)
    return np.array([-_rounded_up(-low, high - low) + 0.0, _rounded_up(high, high - low)])


def count_measured(ordered: np.ndarray) -> np.ndarray:
    """For each sorted column. Sorting puts gaps last, so one row tells whether there are any."""
    if np.isnan(ordered[-1]).any():
        return len(ordered) - np.isnan(ordered).sum(axis=0)
    return np.full(ordered.shape[1], len(ordered))


def _rounded_up(values: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Outward, or the many values at a detection limit could fall outside the range."""
    scales = np.where(widths > 0, np.minimum(abs(values), widths), abs(values))
    nearest = significant_each(values, 2, scales)
    short = nearest < values
    step = 10.0 ** (np.floor(np.log10(scales[short])) - 1)
    nearest[short] = significant_each(nearest[short] + step, 2, scales[short])
    return nearest


def marker_clips(
    features: Sequence[Feature], low: np.ndarray, high: np.ndarray
) -> dict[str, tuple[float, float]]:
    """The finite bounds of numeric features, by marker, as a model stores them."""
    bounds = zip(features, low.tolist(), high.tolist(), strict=True)
    return {one.marker: (a, b) for one, a, b in bounds if one.level is None and b < np.inf}
