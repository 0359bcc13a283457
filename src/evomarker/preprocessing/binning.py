"""Columns as small whole numbers, so that a tree finds its cuts without sorting."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evomarker.compiled import BARE, INLINED, kernel
from evomarker.preprocessing.clipping import column_blocks

MAX_BINS = 255


@dataclass(frozen=True, eq=False)
class Bins:
    """A bin for each distinct value of a column, or for each quantile where it has too many.

    Attributes:
        codes: Of shape (columns, rows): how many of the column's cuts lie below the value.
        cuts: Midway between neighbouring bins, column after column.
        columns: The column of each cut.
        starts: Where each column's cuts begin, and where the last one's end.
    """

    codes: np.ndarray
    cuts: np.ndarray
    columns: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, max_bins: int = MAX_BINS) -> Self:
        codes, counts = np.empty(X.shape[::-1], np.uint8), np.empty(X.shape[1], int)
        cuts, done = [], 0
        for block in column_blocks(X):
            values, own = np.array(block.T, float, order="C"), slice(done, done + block.shape[1])
            found, done = np.empty(len(values) * min(max_bins, len(X))), own.stop
            _bin(values, np.sort(values), max_bins, codes[own], found, counts[own])
            cuts.append(found[: counts[own].sum()])
        columns = np.repeat(np.arange(len(counts)), counts)
        return cls(codes, np.concatenate(cuts), columns, np.r_[0, counts.cumsum()])


@kernel(**BARE)
def _bin(
    values: np.ndarray,
    ordered: np.ndarray,
    max_bins: int,
    codes: np.ndarray,
    cuts: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill in the last three. `values` and `ordered` have a row for each column."""
    n_rows, end = values.shape[1], 0
    for column in range(len(values)):
        own, n_rises, last = ordered[column], 0, 0
        for at in range(1, n_rows):
            if own[at] > own[at - 1]:
                n_rises, last = n_rises + 1, at
        begin, quantile = end, 1
        for at in range(1, last + 1):
            # Each quantile is cut at the first rise from there on, or else at the last one.
            due = quantile < max_bins and (quantile * n_rows < (at + 1) * max_bins or at == last)
            if own[at] > own[at - 1] and (due or n_rises < max_bins):
                cuts[end], end = own[at - 1] / 2 + own[at] / 2, end + 1
                while quantile * n_rows < (at + 1) * max_bins:
                    quantile += 1
        counts[column] = end - begin
        for row in range(n_rows):
            codes[column, row] = _count_below(cuts[begin:end], values[column, row])


@kernel(**INLINED)
def _count_below(cuts: np.ndarray, value: float) -> int:
    """A binary search without branches, which no processor could predict."""
    low, size = 0, len(cuts)
    while size > 1:
        half = size >> 1
        low += half * (cuts[np.uint64(low + half - 1)] < value)
        size -= half
    return low + (size > 0 and cuts[low] < value)
