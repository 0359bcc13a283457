"""The black box that a formula learns from: ridge regression and boosted trees, cross-fitted.

Each fold screens and fits on its own rows. The teacher is the mean of the folds' models,
calibrated by how they did on the rows that they left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from evomarker.learners.calibration import fit_link
from evomarker.learners.formula.boosting import boost
from evomarker.learners.relevance import mean_ranks, strongest

_PENALTIES = np.logspace(-2.5, 1.5, 9)
_TREE_SHARE = 0.65
# An out-of-fold slope is noisy in a small cohort. At zero it would leave nothing to learn from.
_SLOPES = (0.2, 2.0)


@dataclass(frozen=True, eq=False)
class Fold:
    """Training rows, test rows, and the features that the training rows alone have picked."""

    train: np.ndarray
    test: np.ndarray
    features: np.ndarray


def normal_scores(X: np.ndarray) -> np.ndarray:
    """Each column's ranks on a standard normal scale, as float32 with a row a column."""
    scores = np.empty(X.shape[::-1], np.float32)
    quantiles = ndtri(np.arange(1, 2 * len(X)) / (2 * len(X)))
    step = max(2**20 // len(X), 1)
    for start in range(0, X.shape[1], step):
        ranks = mean_ranks(X[:, start : start + step].T)
        block = quantiles[(2 * ranks).astype(int) - 2]
        block -= block.mean(axis=1, keepdims=True)
        # The floor keeps a rare indicator from being stretched into an outlier.
        scores[start : start + step] = block / np.maximum(block.std(axis=1, keepdims=True), 0.3)
    return scores


def screen(
    ranks: np.ndarray, y: np.ndarray, weights: np.ndarray, rows: np.ndarray, count: int
) -> np.ndarray:
    """The `count` features that differ most between cases and the rest, among these rows."""
    contrast = np.zeros(len(y), np.float32)
    contrast[rows] = weights[rows] * (y[rows] - np.average(y[rows], weights=weights[rows]))
    return strongest(np.abs(ranks @ contrast), count)


def teach(
    ranks: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    folds: Sequence[Fold],
    rng: np.random.Generator,
) -> np.ndarray:
    """The risk of each column of `ranks`. The first of them are the training rows of `y`."""
    held_ridge, held_trees = np.zeros((len(y), len(_PENALTIES))), np.zeros(len(y))
    slopes, trees = np.zeros((len(ranks), len(_PENALTIES))), np.zeros(ranks.shape[1])
    for fold in folds:
        values = ranks[fold.features]
        seen = values.take(fold.train, axis=1), y[fold.train], weights[fold.train]
        path, scores = _ridge_path(*seen), boost(*seen, rng).score(values)
        held_ridge[fold.test] = values[:, fold.test].T @ path
        held_trees[fold.test] = scores[fold.test]
        slopes[fold.features] += path / len(folds)
        trees += scores / len(folds)

    centred = y - np.average(y, weights=weights)
    best = np.argmin(weights @ (held_ridge - centred[:, None]) ** 2)
    # Least squares gives changes in risk. As log odds they are at least this many times larger.
    stretch = 1 / np.average(centred**2, weights=weights)
    stretch = max(stretch, fit_link(held_ridge[:, best], y.astype(int), weights).slope)
    blend = np.array([(1 - _TREE_SHARE) * stretch, _TREE_SHARE])
    scores = blend @ [slopes[:, best].astype(np.float32) @ ranks, trees]
    return _calibrated(scores, blend @ [held_ridge[:, best], held_trees], y, weights)


def _ridge_path(values: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Least-squares slopes, a column for each of `_PENALTIES`."""
    shares = weights / weights.sum()
    centred = values - (values @ shares)[:, None]
    spectrum, axes = np.linalg.eigh((centred * shares) @ centred.T)
    return axes @ ((axes.T @ (centred @ (shares * y)))[:, None] / (spectrum[:, None] + _PENALTIES))


def _calibrated(
    scores: np.ndarray, held_out: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Risks from the teacher's scores, by how its `held_out` scores of the training rows did."""
    link = fit_link(held_out, y.astype(int), weights)
    centre = np.average(held_out, weights=weights)
    # Rows that the teacher has seen get more extreme scores than new patients would.
    fresh, seen = held_out.std(), scores[: len(y)].std()
    slope = np.clip(link.slope, *_SLOPES) * (fresh / seen if seen > fresh else 1)
    return expit(link.intercepts[0] + link.slope * centre + slope * (scores - centre))
