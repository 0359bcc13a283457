"""Likeness to a template, as the 70-gene signature is scored."""

from typing import Literal

import numpy as np
from scipy.stats import rankdata

from evomarker.model.black_boxes.base import BlackBox


class Correlation(BlackBox):
    """Scores minus the correlation of a patient's markers with a good-prognosis template.

    A patient whose markers are all equal has no correlation, and scores 0.
    """

    template: np.ndarray
    method: Literal["pearson", "spearman"] = "pearson"

    def score(self, matrix: np.ndarray) -> np.ndarray:
        return -(self._unit_rows(matrix) @ self._unit_rows(self.template[None])[0])

    def _unit_rows(self, rows: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(rankdata(rows, axis=1) if self.method == "spearman" else rows)
        centred = rows - rows.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(centred, axis=1, keepdims=True)
        varies = (np.ptp(rows, axis=1, keepdims=True) > 0) & (lengths > 0)
        return centred / np.where(varies, lengths, np.inf)
