"""The black box that a formula learns from: ridge regression and boosted trees, cross-fitted.

Each fold screens and fits on its own rows. The teacher is the mean of the folds' models,
calibrated by how they did on the rows that they left out. Half of a real patient's score comes
from the fold that left the patient out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from evomarker.learners.calibration import fit_link
from evomarker.learners.formula.boosting import boost
from evomarker.learners.meta.relevance import mean_ranks, strongest

_PENALTIES = np.logspace(-2.5, 1.5, 9)
_TREE_SHARE = 0.65
# An out-of-fold slope is noisy in a small cohort. At zero it would leave nothing to learn from.
_SLOPES = (0.2, 2.0)
# One fold's scores are noisier than the formula that sums them all up, so their slope is too low.
_BOLDER = 1.1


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
    paths = np.zeros((len(folds), len(_PENALTIES), len(ranks)), np.float32)
    trees, fold_of = np.empty((len(folds), ranks.shape[1])), np.empty(len(y), int)
    for at, fold in enumerate(folds):
        values = ranks[fold.features]
        seen = values.take(fold.train, axis=1), y[fold.train], weights[fold.train]
        paths[at][:, fold.features] = _ridge_path(*seen).T
        trees[at], fold_of[fold.test] = boost(*seen, rng).score(values), at

    rows, centred = np.arange(len(y)), y - np.average(y, weights=weights)
    held_ridge = (paths @ ranks[:, : len(y)])[fold_of, :, rows].astype(float)
    best = np.argmin(weights @ (held_ridge - centred[:, None]) ** 2)
    # Least squares gives changes in risk. As log odds they are at least this many times larger.
    stretch = 1 / np.average(centred**2, weights=weights)
    stretch = max(stretch, fit_link(held_ridge[:, best], y.astype(int), weights).slope)
    scores = _TREE_SHARE * trees + (1 - _TREE_SHARE) * stretch * (paths[:, best] @ ranks)
    scores -= np.average(scores[:, rows], axis=1, weights=weights, keepdims=True)
    return _calibrated(scores.mean(axis=0), scores[fold_of, rows], y, weights)


def _ridge_path(values: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Least-squares slopes, a column for each of `_PENALTIES`."""
    shares = weights / weights.sum()
    centred = values - (values @ shares)[:, None]
    spectrum, axes = np.linalg.eigh((centred * shares) @ centred.T)
    return axes @ ((axes.T @ (centred @ (shares * y)))[:, None] / (spectrum[:, None] + _PENALTIES))


def _calibrated(
    scores: np.ndarray, held_out: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Risks from the folds' mean `scores`, and the training rows' `held_out` ones."""
    link = fit_link(held_out, y.astype(int), weights)
    centre = np.average(held_out, weights=weights)
    # Rows that the teacher has seen get more extreme scores than new patients would.
    fresh, seen = held_out.std(), scores[: len(y)].std()
    scores = scores * (fresh / seen if seen > fresh else 1)
    # The mean of the folds echoes a patient's own label, and one fold alone is noisy.
    scores[: len(y)] = (scores[: len(y)] + held_out) / 2
    slope = _BOLDER * np.clip(link.slope, *_SLOPES)
    return expit(link.intercepts[0] + link.slope * centre + slope * (scores - centre))
