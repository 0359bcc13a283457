"""Least squares from each fold's covariances, so that a candidate costs one small solve a fold."""

import numpy as np

from evomarker.compiled import VECTOR_MATH, kernel
from evomarker.learners.linear_terms import linear_expressions
from evomarker.learners.panel.regressor import Blocks, Regressor
from evomarker.learners.training import Training
from evomarker.model.scorer import Scorer

# With more features than this, covariances are worked out for each panel instead of kept for all.
_MOST_SHARED_FEATURES = 1000
# Too small to shrink anything. Among equally good fits, it picks the smallest coefficients.
_RIDGE = 1e-9


class Linear(Regressor):
    """Weighted least squares with an intercept."""

    precision = np.float64

    def __init__(self, training: Training, n_folds: int, rng: np.random.Generator) -> None:
        super().__init__(training, n_folds, rng)
        shared = len(self.values) <= _MOST_SHARED_FEATURES
        self._shared = self._moments(self.values) if shared else None

    def held_out_blocks(self, columns: np.ndarray, *settings: float) -> Blocks:
        values, moments = self.values, self._shared
        if moments is None:
            values, columns = values[columns], np.arange(len(columns))
            moments = self._moments(values)
        estimates = np.empty(self.targets.shape)
        _cross_validate(*moments, values, columns, self.edges, estimates)
        yield slice(0, len(self.y)), estimates.T

    def fit(self, columns: np.ndarray, *settings: float) -> Scorer:
        features, offset, scale = self.reading(columns)
        means, covariances = (part[-1] for part in self._moments(self.values[columns]))
        size = len(columns)
        solved = np.linalg.solve(
            covariances[:size, :size] + _RIDGE * np.eye(size), covariances[:size, size:]
        )
        coefficients = solved * scale[:, None]
        intercepts = means[size:] - means[:size] @ solved - offset @ coefficients
        return linear_expressions(features, self.training.X[:, columns], coefficients, intercepts)

    def _moments(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Means and covariances of features then targets: without each fold, and of all rows."""
        table = np.concatenate([np.ones((1, len(self.y))), values, self.targets])
        weighted = table * self.weights
        sums = np.zeros((len(self.folds) + 1, len(table), len(table)))
        for index, rows in enumerate(self.folds):
            np.matmul(weighted[:, rows], table[:, rows].T, out=sums[index])
        sums = sums.sum(axis=0) - sums
        sums /= sums[:, :1, :1]
        means = sums[:, 0, 1:].copy()
        return means, sums[:, 1:, 1:] - means[:, :, None] * means[:, None, :]


@kernel(fastmath=VECTOR_MATH)
def _cross_validate(
    means: np.ndarray,
    covariances: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    edges: np.ndarray,
    estimates: np.ndarray,
) -> None:
    size, n_outputs = len(columns), len(estimates)
    # Cholesky's factor. Carried on through the targets, it also does the forward substitution.
    factor = np.empty((size + n_outputs, size))
    for fold in range(len(edges) - 1):
        for i in range(size + n_outputs):
            row = covariances[fold, columns[i] if i < size else len(values) + i - size]
            for j in range(min(i + 1, size)):
                rest = row[columns[j]]
                for k in range(j):
                    rest -= factor[i, k] * factor[j, k]
                # The diagonal is stored as its reciprocal.
                factor[i, j] = rest * factor[j, j] if j < i else 1 / np.sqrt(abs(rest) + _RIDGE)
        for output in range(n_outputs):
            solved = factor[size + output]
            held_out = estimates[output, edges[fold] : edges[fold + 1]]
            held_out[:] = means[fold, len(values) + output]
            for i in range(size - 1, -1, -1):
                coefficient, mean = solved[i] * factor[i, i], means[fold, columns[i]]
                for k in range(i):
                    solved[k] -= coefficient * factor[i, k]
                feature = values[columns[i], edges[fold] : edges[fold + 1]]
                for k in range(len(held_out)):
                    held_out[k] += coefficient * (feature[k] - mean)
