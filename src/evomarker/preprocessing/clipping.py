"""The usual range of each marker, to which outliers are clipped."""

from collections.abc import Iterator, Sequence
from math import floor, log10

import numpy as np

from evomarker.expression.nodes import Feature
from evomarker.expression.rounding import significant

_CELLS_AT_A_TIME = 2**18


def column_blocks(X: np.ndarray) -> Iterator[np.ndarray]:
    """A few columns at a time, which bounds memory and the wait for Ctrl-C."""
    step = max(_CELLS_AT_A_TIME // len(X), 1)
    return (X[:, start : start + step] for start in range(0, X.shape[1], step))


def usual_ranges(values: np.ndarray) -> list[tuple[float, float] | None]:
    """Each column's 1st and 99th percentile, rounded so as to be no patient's own value."""
    return [usual for block in column_blocks(values) for usual in _usual_ranges(block)]


def _usual_ranges(values: np.ndarray) -> list[tuple[float, float] | None]:
    ordered = np.sort(values, axis=0)
    last = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    tail = np.minimum(np.ceil(0.01 * last).astype(int), last // 2)
    columns = np.arange(values.shape[1])
    pairs = zip(
        ordered[tail, columns].tolist(), ordered[last - tail, columns].tolist(), strict=True
    )
    return [
        None
        if np.isnan(low)
        else (-_rounded_up(-low, high - low) + 0.0, _rounded_up(high, high - low))
        for low, high in pairs
    ]


def _rounded_up(value: float, width: float) -> float:
    """Outward, or the many values at a detection limit could fall outside the range."""
    scale = min(abs(value), width) or abs(value)
    nearest = significant(value, 2, scale)
    if nearest >= value:
        return nearest
    return significant(nearest + 10.0 ** (floor(log10(scale)) - 1), 2, scale)


def marker_clips(
    features: Sequence[Feature], low: np.ndarray, high: np.ndarray
) -> dict[str, tuple[float, float]]:
    """The finite bounds of numeric features, by marker, as a model stores them."""
    bounds = zip(features, low.tolist(), high.tolist(), strict=True)
    return {one.marker: (a, b) for one, a, b in bounds if one.level is None and b < np.inf}
