"""A weighted sum of kernels between a patient and stored training rows, as an SVM gives."""

from typing import Literal

import numpy as np

from evomarker.model.black_boxes.base import BlackBox

_BLOCK_CELLS = 2**20
# Keeps the kernel of an absurd value finite.
_FARTHEST = 1e15


class KernelMachine(BlackBox):
    """Scores `kernel((x - offset) * scale, support) @ dual + intercept`.

    Attributes:
        support: Training rows, already scaled.
        dual: A coefficient a support row, of shape (support,) for two classes and
            (support, classes) for more.
        intercept: One number, or one a class.
        kernel: "polynomial" is (gamma u.v)^degree, and "rbf" is exp(-gamma |u - v|^2).
    """

    offset: np.ndarray
    scale: np.ndarray
    support: np.ndarray
    dual: np.ndarray
    intercept: np.ndarray
    kernel: Literal["polynomial", "rbf"]
    gamma: float = 1.0
    degree: int = 1

    @property
    def holds_rows(self) -> bool:
        return True

    def score(self, matrix: np.ndarray) -> np.ndarray:
        scores = np.empty((len(matrix), *self.dual.shape[1:]))
        squares = np.square(self.support).sum(axis=1)
        step = max(_BLOCK_CELLS // max(len(self.support), 1), 64)
        for start in range(0, len(matrix), step):
            # Row-major whatever the caller's layout, so that sums run in one order.
            rows = np.subtract(matrix[start : start + step], self.offset, order="C") * self.scale
            rows = rows.clip(-_FARTHEST, _FARTHEST)
            products = rows @ self.support.T
            if self.kernel == "polynomial":
                similarity = (self.gamma * products) ** self.degree
            else:
                distances = np.square(rows).sum(axis=1)[:, None] + squares - 2 * products
                similarity = np.exp(-self.gamma * np.maximum(distances, 0))
            scores[start : start + step] = similarity @ self.dual
        return scores + self.intercept
