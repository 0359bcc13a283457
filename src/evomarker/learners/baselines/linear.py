"""Least squares on every marker, the reference model of Winkler et al. (2011)."""

import numpy as np
from scipy.linalg import lstsq

from evomarker.learners.base import Learned, Learner
from evomarker.learners.baselines.columns import standard_units
from evomarker.learners.cross_fitting import complete_folds, out_of_fold
from evomarker.learners.fitness import class_targets
from evomarker.learners.linear_terms import linear_expressions
from evomarker.learners.training import Training

_CALIBRATION_FOLDS = 5
# Directions with less than this share of the widest one's spread count as collinear.
_COLLINEAR = 1e-7


class LinearClassifier(Learner):
    """Regress the 0/1 outcome on all markers, with no penalty, and cut at 0.5.

    Where markers are collinear or outnumber the rows, the shortest solution in standard units is
    taken. With more than two classes, each class's indicator is regressed and the highest wins.
    """

    multiclass = True

    def learn(self, training: Training, rng: np.random.Generator) -> Learned:
        X, targets, weights = training.X, class_targets(training.y), training.weights

        def fit_and_score(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            slopes, intercepts = _least_squares(X[train], targets[train], weights[train])
            scores = X[test] @ slopes + intercepts
            return scores[:, 0] if training.n_classes == 2 else scores

        folds = complete_folds(training, _CALIBRATION_FOLDS, rng)
        return Learned(
            linear_expressions(training.features, X, *_least_squares(X, targets, weights)),
            threshold=0.5,
            honest_scores=out_of_fold(training, folds, fit_and_score),
        )

    def expected_seconds(self, n_rows: int, n_features: int) -> float:
        return n_rows * n_features * (1e-7 + 1e-9 * min(n_rows, n_features))


def _least_squares(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    mean, scale = standard_units(X, weights)
    level, root = np.average(targets, axis=0, weights=weights), np.sqrt(weights)[:, None]
    design = np.subtract(X, mean, order="F")
    design *= scale
    design *= root
    slopes = lstsq(design, (targets - level) * root, cond=_COLLINEAR, overwrite_a=True)[0]
    slopes *= scale[:, None]
    return slopes, level - mean @ slopes
