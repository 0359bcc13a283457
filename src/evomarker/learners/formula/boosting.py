"""Boosted symmetric trees with random cuts: the teacher's nonlinear half.

Every node of a level asks the same question, so a tree is a small table and scoring is
vectorised. Random cuts make the sum smooth, which suits the smooth formula that learns from it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from evomarker.compiled import PRIVATE, kernel

_TREES = 200
_DEPTH = 3
_RATE = 0.06
_LEAF_PENALTY = 3.0
_CUTS_TRIED = 24
# Each tree sees a bootstrap sample of this share of the rows, up to a limit.
_ROW_SHARE = 0.7
_MOST_ROWS = 1000


class Trees(NamedTuple):
    """A row a tree: the feature and the cut of each level, and the value of each leaf."""

    features: np.ndarray
    cuts: np.ndarray
    leaves: np.ndarray

    def score(self, values: np.ndarray) -> np.ndarray:
        """The change in log odds, from float32 `values` with a row a feature."""
        scores = np.zeros(values.shape[1])
        _add_trees(self, 0, len(self.leaves), values, scores)
        return scores


def boost(
    values: np.ndarray, y: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> Trees:
    """Take Newton steps on the logistic loss, starting from the prevalence."""
    n_features, n_rows = values.shape
    tried = rng.integers(n_features, size=(_TREES, _DEPTH, _CUTS_TRIED))
    tried_cuts = values[tried, rng.choice(n_rows, tried.shape, p=balanced(y, weights))]
    samples = rng.integers(n_rows, size=(_TREES, min(round(_ROW_SHARE * n_rows), _MOST_ROWS)))
    scores = np.full(n_rows, logit((weights @ y + 0.5) / (weights.sum() + 1)))
    trees = Trees(
        np.zeros((_TREES, _DEPTH), np.int64),
        np.zeros((_TREES, _DEPTH), np.float32),
        np.zeros((_TREES, 2**_DEPTH)),
    )
    _grow(trees, values, y, weights, scores, samples, tried, tried_cuts)
    return trees


def balanced(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Shares of the rows that give each class the same total."""
    codes = y.astype(int)
    shares = weights / np.bincount(codes, weights)[codes]
    return shares / shares.sum()


@kernel()
def _add_trees(trees: Trees, first: int, end: int, values: np.ndarray, scores: np.ndarray) -> None:
    leaf = np.empty(len(scores), np.int32)
    for tree in range(first, end):
        for row in range(len(leaf)):
            leaf[row] = 0
        for level in range(_DEPTH):
            column, cut = values[trees.features[tree, level]], trees.cuts[tree, level]
            for row in range(len(leaf)):
                leaf[row] = 2 * leaf[row] + (column[row] > cut)
        for row in range(len(leaf)):
            scores[row] += trees.leaves[tree, np.uint32(leaf[row])]


@kernel(**PRIVATE)
def _gain(
    column: np.ndarray,
    cut: float,
    sample: np.ndarray,
    leaf: np.ndarray,
    derivatives: np.ndarray,
    sums: np.ndarray,
) -> float:
    """What one more cut is worth. Each new leaf's summed derivatives are left in `sums`."""
    for side in range(len(sums)):
        sums[side, 0] = sums[side, 1] = 0.0
    for at in range(len(sample)):
        new_leaf = np.uint32(2 * leaf[at] + (column[np.uint32(sample[at])] > cut))
        sums[new_leaf, 0] += derivatives[at, 0]
        sums[new_leaf, 1] += derivatives[at, 1]
    gain = 0.0
    for side in range(len(sums)):
        gain += sums[side, 0] * sums[side, 0] / (sums[side, 1] + _LEAF_PENALTY)
    return gain


@kernel()
def _grow(
    trees: Trees,
    values: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
    samples: np.ndarray,
    tried: np.ndarray,
    tried_cuts: np.ndarray,
) -> None:
    derivatives, leaf = np.empty((samples.shape[1], 2)), np.empty(samples.shape[1], np.int32)
    sums = np.empty((trees.leaves.shape[1], 2))
    for tree in range(len(samples)):
        sample = samples[tree]
        for at in range(len(sample)):
            row = sample[at]
            risk = 1 / (1 + np.exp(-scores[row]))
            derivatives[at, 0] = weights[row] * (y[row] - risk)
            derivatives[at, 1] = weights[row] * risk * (1 - risk)
            leaf[at] = 0
        for level in range(_DEPTH):
            best = -1.0
            for one in range(_CUTS_TRIED):
                feature, cut = tried[tree, level, one], tried_cuts[tree, level, one]
                gain = _gain(values[feature], cut, sample, leaf, derivatives, sums)
                if gain > best:
                    best, trees.features[tree, level], trees.cuts[tree, level] = gain, feature, cut
                    for side in range(len(sums)):
                        step = sums[side, 0] / (sums[side, 1] + _LEAF_PENALTY)
                        trees.leaves[tree, side] = _RATE * step
            column, cut = values[trees.features[tree, level]], trees.cuts[tree, level]
            for at in range(len(sample)):
                leaf[at] = 2 * leaf[at] + (column[sample[at]] > cut)
        _add_trees(trees, tree, tree + 1, values, scores)
