"""Boosted symmetric trees with random cuts: the teacher's nonlinear half.

Every node of a level asks the same question, so a tree is a small table and scoring is
vectorised. Random cuts make the sum smooth, which suits the smooth formula that learns from it.
"""

from dataclasses import dataclass

import numpy as np

from evomarker.compiled import kernel

N_TREES = 200
DEPTH = 4
RATE = 0.08
LEAF_PENALTY = 3.0
ROWS_A_TREE = 1000
TRIES = 12
SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Trees:
    """A row a tree: the column and the cut of each level, and the value of each leaf."""

    columns: np.ndarray
    cuts: np.ndarray
    leaves: np.ndarray

    def score(self, values: np.ndarray) -> np.ndarray:
        """The change in log odds, from float32 `values` with a row a feature."""
        scores = np.zeros(values.shape[1])
        _add_trees(values, self.columns, self.cuts, self.leaves, scores)
        return scores


def boost(
    values: np.ndarray, y: np.ndarray, weights: np.ndarray, start: float, rng: np.random.Generator
) -> Trees:
    """Fit Newton steps on the logistic loss, from the log odds `start`."""
    n_features, n_rows = values.shape
    tried = rng.integers(n_features, size=(N_TREES, DEPTH, TRIES))
    cuts = values[tried, rng.choice(n_rows, tried.shape, p=balanced(y, weights))]
    trees = Trees(
        np.zeros((N_TREES, DEPTH), np.int64),
        np.zeros((N_TREES, DEPTH), np.float32),
        np.zeros((N_TREES, 2**DEPTH)),
    )
    batch = min(int(np.ceil(SHARE * n_rows)), ROWS_A_TREE)
    rows = rng.integers(n_rows, size=(N_TREES, batch))
    scores = np.full(n_rows, start)
    _grow(
        values,
        y,
        weights,
        scores,
        rows,
        tried,
        cuts,
        trees.columns,
        trees.cuts,
        trees.leaves,
        RATE,
        LEAF_PENALTY,
    )
    return trees


def balanced(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Shares of the rows that give each class the same total."""
    codes = y.astype(int)
    shares = weights / np.bincount(codes, weights)[codes]
    return shares / shares.sum()


@kernel()
def _add_trees(values, columns, cuts, leaves, scores):
    leaf = np.empty(len(scores), np.int32)
    for tree in range(len(columns)):
        for row in range(len(leaf)):
            leaf[row] = 0
        for level in range(columns.shape[1]):
            column, cut = values[columns[tree, level]], cuts[tree, level]
            for row in range(len(leaf)):
                leaf[row] = 2 * leaf[row] + (column[row] > cut)
        for row in range(len(leaf)):
            scores[row] += leaves[tree, np.uint32(leaf[row])]


@kernel()
def _grow(
    values, y, weights, scores, rows, tried, tried_cuts, columns, cuts, leaves, rate, penalty
):
    batch = rows.shape[1]
    slopes, leaf = np.empty((batch, 2)), np.empty(batch, np.int32)
    sums = np.empty((leaves.shape[1], 2))
    for tree in range(len(rows)):
        sample = rows[tree]
        for at in range(batch):
            row = sample[at]
            risk = 1 / (1 + np.exp(-scores[row]))
            slopes[at, 0] = weights[row] * (y[row] - risk)
            slopes[at, 1] = weights[row] * risk * (1 - risk)
            leaf[at] = 0
        for level in range(columns.shape[1]):
            best = -1.0
            for one in range(tried.shape[2]):
                column, cut = values[tried[tree, level, one]], tried_cuts[tree, level, one]
                for side in range(2 << level):
                    sums[side, 0] = sums[side, 1] = 0.0
                for at in range(batch):
                    side = np.uint32(2 * leaf[at] + (column[np.uint32(sample[at])] > cut))
                    sums[side, 0] += slopes[at, 0]
                    sums[side, 1] += slopes[at, 1]
                gain = 0.0
                for side in range(2 << level):
                    gain += sums[side, 0] ** 2 / (sums[side, 1] + penalty)
                if gain > best:
                    best, columns[tree, level], cuts[tree, level] = (
                        gain,
                        tried[tree, level, one],
                        cut,
                    )
                    for side in range(2 << level):
                        leaves[tree, side] = rate * sums[side, 0] / (sums[side, 1] + penalty)
            column, cut = values[columns[tree, level]], cuts[tree, level]
            for at in range(batch):
                leaf[at] = 2 * leaf[at] + (column[sample[at]] > cut)
        _add_trees(
            values,
            columns[tree : tree + 1],
            cuts[tree : tree + 1],
            leaves[tree : tree + 1],
            scores,
        )
