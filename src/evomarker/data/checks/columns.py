"""A cohort's inputs as one array of numbers, and the measures that the screens share."""

from itertools import product

import numpy as np
import pandas as pd

FEW_VALUES = 30
# Small enough to stay in the cache.
_CELLS_A_TILE = 30_000


def coded(X: pd.DataFrame, categorical: np.ndarray) -> np.ndarray:
    """A row for each input: its numbers or its categories' codes, with NaN where missing."""
    if not categorical.any():
        return np.ascontiguousarray(X.to_numpy(float).T)
    values = np.empty(X.shape[::-1])
    values[~categorical] = X.loc[:, ~categorical].to_numpy(float).T
    for position in np.flatnonzero(categorical):
        codes = X.iloc[:, position].cat.codes.to_numpy()
        values[position] = np.where(codes < 0, np.nan, codes)
    return values


def distinct_counts(values: np.ndarray) -> np.ndarray:
    """Each input's number of values. For plainly continuous ones, only among the first rows."""

    def count(block: np.ndarray) -> np.ndarray:
        ordered = np.sort(block, axis=1)
        return (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + ~np.isnan(ordered[:, 0])

    counts = count(values[:, :100])
    unsure = np.flatnonzero((counts <= FEW_VALUES) | ~is_fractional(values))
    for start in range(0, len(unsure), 256):
        counts[unsure[start : start + 256]] = count(values[unsure[start : start + 256]])
    return counts


def is_fractional(values: np.ndarray) -> np.ndarray:
    return (values[:, :20] > np.floor(values[:, :20])).any(axis=1)


def hashes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A 64-bit hash of each input and of each row: sums of cell hashes, weighted by position."""
    rng = np.random.default_rng(0)
    weights = rng.integers(2**64, size=len(values) + values.shape[1], dtype=np.uint64) | 1
    by_input, by_row = weights[: len(values)], weights[len(values) :]
    inputs, rows = np.zeros_like(by_input), np.zeros_like(by_row)
    width = min(values.shape[1], _CELLS_A_TILE)
    height = _CELLS_A_TILE // width
    for top, left in product(range(0, len(values), height), range(0, len(rows), width)):
        down, across = slice(top, top + height), slice(left, left + width)
        # Adding zero makes -0.0 into 0.0, and fmin gives every NaN the bits of infinity.
        cells = np.fmin(values[down, across] + 0.0, np.inf).view(np.uint64)
        # A round number has zeros for its low bits, which no product would change.
        cells ^= cells >> 32
        inputs[down] += np.einsum("ij,j", cells, by_row[across])
        rows[across] += np.einsum("ij,i", cells, by_input[down])
    return inputs, rows


def has_equal(hashes: np.ndarray) -> np.ndarray:
    """Whether each hash has an equal. Sorting is quick, and mostly shows that none has."""
    ordered = np.sort(hashes)
    return np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])


def auc(scores: np.ndarray, case: np.ndarray) -> float:
    """Written out, since importing SciPy's or scikit-learn's takes longer than the whole check."""
    cases, controls = np.sort(scores[case]), np.sort(scores[~case])
    below = sum(np.searchsorted(controls, cases, side).sum() for side in ("left", "right"))
    return float(below / (2 * len(controls) * case.sum()))
