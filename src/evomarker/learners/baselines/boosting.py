"""Gradient-boosted trees from scikit-learn, kept as plain arrays."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from evomarker.learners.about import About
from evomarker.learners.base import Learned, Learner
from evomarker.learners.cross_fitting import complete_folds, out_of_fold
from evomarker.learners.meta.relevance import relevance, strongest
from evomarker.learners.training import Training
from evomarker.model.black_boxes.tree_ensemble import TreeEnsemble, Trees
from evomarker.preprocessing.binning import Bins

_BINS = 64


class BoostingClassifier(Learner):
    """The mean log odds of several boosters, each fitted without one inner fold.

    Averaging does for them what subsampling rows does in other libraries, and the folds left out
    calibrate the risks at no further cost.

    Args:
        rounds: The trees of each booster, for each class where there are more than two.
        min_leaf: The fewest rows in a leaf. Under ten times as many rows, it is a tenth of them.
        feature_share: The share of the columns that a split chooses among.
        max_columns: Of more columns, a booster reads those most correlated with its outcomes.

    Examples:
        >>> from sklearn.datasets import load_breast_cancer
        >>> X, benign = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> boosted = BoostingClassifier(rounds=10, random_state=0)
        >>> boosted.fit(X[::2], 1 - benign[::2]).score(X[1::2], 1 - benign[1::2]) > 0.9
        True
    """

    rounds: PositiveInt = 60
    learning_rate: PositiveFloat = 0.12
    leaves: Annotated[int, Field(ge=2)] = 8
    min_leaf: PositiveInt = 10
    feature_share: Annotated[float, Field(gt=0, le=1)] = 0.3
    l2: NonNegativeFloat = 1.0
    boosters: Annotated[int, Field(ge=2)] = 5
    max_columns: PositiveInt = 500

    about = About("gradient boosting", "A sum of many small decision trees.")
    multiclass = True

    def learn(self, training: Training, rng: np.random.Generator) -> Learned:
        bins, parts = Bins.of(training.X, _BINS), []
        weights = training.weights / training.weights.mean()

        def fit_and_score(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            codes, y = bins.codes[:, train].T, training.y[train]
            columns = np.arange(codes.shape[1])
            if len(columns) > self.max_columns:
                measured = relevance(codes, y, weights[train], "correlation")
                columns = strongest(measured, self.max_columns)
            booster = self._booster(len(train), rng)
            booster.fit(codes[:, columns], y, weights[train] if training.weighted else None)
            parts.append(booster_trees(booster, bins.starts[columns]))
            return booster.decision_function(bins.codes[np.ix_(columns, test)].T)

        with threadpool_limits(1, "openmp"):
            folds = complete_folds(training, self.boosters, rng)
            held_out_scores = out_of_fold(training, folds, fit_and_score)
        ensemble = TreeEnsemble.pack(
            training.features, bins.columns, bins.cuts, Trees.join(parts), len(parts)
        )
        return Learned(ensemble, out_of_fold_scores=held_out_scores)

    def _booster(self, n_rows: int, rng: np.random.Generator) -> HistGradientBoostingClassifier:
        return HistGradientBoostingClassifier(
            learning_rate=self.learning_rate,
            max_iter=self.rounds,
            max_leaf_nodes=self.leaves,
            min_samples_leaf=max(min(self.min_leaf, n_rows // 10), 1),
            l2_regularization=self.l2,
            max_features=self.feature_share,
            max_bins=_BINS,
            early_stopping=False,  # Its validation split would part a patient's rows.
            random_state=int(rng.integers(2**32)),
        )


def booster_trees(booster: HistGradientBoostingClassifier, first_tests: np.ndarray) -> Trees:
    """The trees of a booster fitted to bin codes, where each column's cuts are numbered in turn.

    scikit-learn has no public view of its trees, so a test holds these to its predictions.
    """
    baseline = booster._baseline_prediction
    sizes, roots, tests, children, leaves = [0], [-1], [], [], [baseline]
    n_leaves = 1
    for round_trees in booster._predictors:
        for output, tree in enumerate(round_trees):
            is_leaf = tree.nodes["is_leaf"].astype(bool)
            splits = tree.nodes[~is_leaf]
            node = np.where(is_leaf, -n_leaves - np.cumsum(is_leaf), np.cumsum(~is_leaf) - 1)
            sizes.append(len(splits))
            roots.append(node[0])
            tests.append(first_tests[splits["feature_idx"]] + splits["num_threshold"].astype(int))
            children.append(np.column_stack([node[splits["left"]], node[splits["right"]]]))
            leaves.append(np.outer(tree.nodes["value"][is_leaf], np.eye(baseline.size)[output]))
            n_leaves += is_leaf.sum()
    return Trees(np.array(sizes), np.array(roots), *map(np.concatenate, (tests, children, leaves)))
