"""A vote of the nearest training rows, in which nearer rows count for more."""

import numpy as np
from scipy.spatial.distance import cdist

from evomarker.model.black_boxes.base import BlackBox

_BLOCK_CELLS = 2**20


class Neighbours(BlackBox):
    """Averages the `targets` of the k `rows` nearest to `(x - offset) * scale`.

    A row's vote is its weight over its Euclidean distance. Rows tied for the last places share
    them, so the order of the rows never matters. Rows at distance zero, if any, decide alone.

    Attributes:
        rows: Training rows, already scaled.
        targets: Of shape (rows, 1) for two classes, and (rows, classes) for more.
    """

    offset: np.ndarray
    scale: np.ndarray
    rows: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    k: int

    @property
    def holds_rows(self) -> bool:
        return True

    def score(self, matrix: np.ndarray) -> np.ndarray:
        scores = np.empty((len(matrix), self.targets.shape[1]))
        step = max(_BLOCK_CELLS // len(self.rows), 1)
        for start in range(0, len(matrix), step):
            scaled = (matrix[start : start + step] - self.offset) * self.scale
            # The bound keeps the squared distance of an absurd value finite.
            votes = self._votes(cdist(np.clip(scaled, -1e100, 1e100), self.rows))
            scores[start : start + step] = votes @ self.targets / votes.sum(axis=1, keepdims=True)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _votes(self, distances: np.ndarray) -> np.ndarray:
        k = min(self.k, len(self.rows))
        last = np.partition(distances, k - 1, axis=1)[:, k - 1, None]
        nearer, tied, same = distances < last, distances == last, distances == 0
        share = (k - nearer.sum(axis=1, keepdims=True)) / tied.sum(axis=1, keepdims=True)
        votes = (nearer + share * tied) / np.where(same, 1, distances)
        return np.where(same.any(axis=1, keepdims=True), same, votes) * self.weights
