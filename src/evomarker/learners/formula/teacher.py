"""The black box that a formula learns from: ridge regression and boosted trees, cross-fitted."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit, ndtri
from scipy.stats import rankdata

from evomarker.learners.calibration import fit_link
from evomarker.learners.formula.boosting import boost

WIDTH = 200
PENALTIES = np.logspace(-2.5, 1.5, 9)
TREE_SHARE = 0.5


def normal_scores(X: np.ndarray) -> np.ndarray:
    """Each column's ranks on a standard normal scale, as float32 with a row a column."""
    scores = np.empty(X.shape[::-1], np.float32)
    quantiles = ndtri(np.arange(1, 2 * len(X)) / (2 * len(X)))
    step = max(2**20 // len(X), 1)
    for start in range(0, X.shape[1], step):
        ranks = rankdata(np.ascontiguousarray(X[:, start : start + step].T), axis=1)
        block = quantiles[(2 * ranks).astype(int) - 2]
        block -= block.mean(axis=1, keepdims=True)
        scores[start : start + step] = block / np.maximum(block.std(axis=1, keepdims=True), 0.3)
    return scores


def strongest(values: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The `WIDTH` features that differ most between cases and the rest, among weighted rows."""
    contrast = weights * (y - np.average(y, weights=weights))
    return np.sort(
        np.argsort(-np.abs(values @ contrast.astype(np.float32)), kind="stable")[:WIDTH]
    )


def teach(values, y, weights, folds, screens, asked, rng):
    """Log odds for the rows `asked`, and for each training row from the fits that left it out."""
    n_rows = len(y)
    held_ridge, held_trees = np.zeros((n_rows, len(PENALTIES))), np.zeros(n_rows)
    slopes, trees = np.zeros((len(values), len(PENALTIES))), np.zeros(asked.shape[1])
    for (train, test), screen in zip(folds, screens, strict=True):
        seen, unseen = (np.ascontiguousarray(values[screen][:, rows]) for rows in (train, test))
        path = _ridge_path(seen, y[train], weights[train])
        held_ridge[test] = unseen.T @ path
        slopes[screen] += path / len(folds)
        start = logit((weights[train] @ y[train] + 0.5) / (weights[train].sum() + 1))
        fitted = boost(seen, y[train], weights[train], start, rng)
        held_trees[test] = fitted.score(unseen)
        trees += fitted.score(asked[screen]) / len(folds)
    centred = y - np.average(y, weights=weights)
    best = np.argmin(weights @ (held_ridge - centred[:, None]) ** 2)
    ridge, held = slopes[:, best].astype(np.float32) @ asked, held_ridge[:, best]
    codes = y.astype(int)
    stretch = max(
        fit_link(held, codes, weights).slope, 1 / np.average(centred**2, weights=weights)
    )
    held = (1 - TREE_SHARE) * stretch * held + TREE_SHARE * held_trees
    scores = (1 - TREE_SHARE) * stretch * ridge + TREE_SHARE * trees
    return scores, held


def _ridge_path(values: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Least-squares slopes, a column for each of `PENALTIES`."""
    shares = weights / weights.sum()
    centred = values - (values @ shares)[:, None]
    spectrum, axes = np.linalg.eigh((centred * shares) @ centred.T)
    return axes @ ((axes.T @ (centred @ (shares * y)))[:, None] / (spectrum[:, None] + PENALTIES))
