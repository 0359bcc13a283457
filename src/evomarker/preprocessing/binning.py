"""Columns as small whole numbers, so that a tree finds its cuts without sorting."""

from dataclasses import dataclass
from typing import Self

import numpy as np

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
        codes, cuts = np.empty(X.shape[::-1], dtype=np.uint8), []
        quantiles = np.arange(1, max_bins) * len(X) // max_bins
        for column in range(X.shape[1]):
            values = X[:, column].copy()
            ordered = np.sort(values)
            rises = np.flatnonzero(ordered[1:] > ordered[:-1])
            if len(rises) >= max_bins:
                rises = np.unique(rises[np.searchsorted(rises[:-1], quantiles - 1)])
            cuts.append(ordered[rises] / 2 + ordered[rises + 1] / 2)
            codes[column] = np.searchsorted(cuts[-1], values)
        counts = [len(one) for one in cuts]
        columns = np.repeat(np.arange(len(cuts)), counts)
        return cls(codes, np.concatenate(cuts), columns, np.cumsum([0, *counts]))
