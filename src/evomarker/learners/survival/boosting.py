"""Small trees, boosted on the partial likelihood (Ridgeway 1999)."""

from math import ceil, sqrt
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from evomarker.compiled import kernel
from evomarker.expression.nodes import Constant
from evomarker.learners.about import About
from evomarker.learners.base import Learned
from evomarker.learners.cross_fitting import fold_weights
from evomarker.learners.hazards import cox_loss
from evomarker.learners.survival.base import SurvivalLearner
from evomarker.learners.training import Training
from evomarker.model.black_boxes.tree_ensemble import TreeEnsemble, Trees
from evomarker.model.scorer import Expressions
from evomarker.outcomes import TimeToEvent
from evomarker.preprocessing.binning import Bins

_BINS, _FOLDS, _SUBSAMPLE = 64, 5, 0.5
# On a leaf's log hazard ratio, in expected events.
_RIDGE = 10.0
_LEAST_ROUNDS, _PATIENCE = 30, 40


class BoostedCox(SurvivalLearner):
    """The mean log hazard ratio of five boosters, each fitted without one inner fold.

    Each tree sees half of the rows, and chooses a split among the square root of the columns.
    The folds left out say when to stop, and calibrate the risks.

    Args:
        rounds: The most trees of each booster.
        min_leaf: The fewest rows in a leaf. Under ten times as many rows, it is a tenth of them.

    Examples:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).normal(size=(400, 3))
        >>> y = np.rec.fromarrays([X[:, 0] < 1, np.exp(-abs(X[:, 2]))])
        >>> BoostedCox(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
        True
    """

    rounds: PositiveInt = 300
    learning_rate: PositiveFloat = 0.08
    depth: Annotated[int, Field(ge=1, le=8)] = 2
    min_leaf: PositiveInt = 10

    about = About(
        "boosted Cox", "A Cox model that sums many small decision trees.", outcomes=(TimeToEvent,)
    )
    calibrates = True

    def learn_scores(self, training: Training, rng: np.random.Generator) -> Learned:
        bins, rows = Bins.of(training.X, _BINS), np.arange(len(training))
        weights, fold_of = fold_weights(training, _FOLDS, rng)
        loss, whole = cox_loss(training, weights[:-1]), cox_loss(training, weights[-1])
        scores, varying = np.zeros(loss.shape), np.flatnonzero(np.diff(bins.starts))
        draws = len(scores), 2**self.depth - 1, ceil(sqrt(len(varying)))
        min_leaf = max(min(self.min_leaf, len(training) // 10), 1)
        grown: list[tuple[np.ndarray, np.ndarray]] = []
        least, best, held_out = np.inf, 0, np.zeros(len(training))
        while len(varying) and len(grown) < min(self.rounds, best + _PATIENCE):
            expected = loss.expected(scores)
            drawn = (rng.random(loss.shape, np.float32) < _SUBSAMPLE) & (loss.weights > 0)
            columns = varying[rng.integers(len(varying), size=draws)]
            data = bins.codes, bins.starts, loss.observed - expected, expected, drawn
            grown.append(_grow(*data, columns, min_leaf, self.learning_rate, scores))
            value = whole.value(scores[fold_of, rows])
            if value < least or len(grown) <= _LEAST_ROUNDS:
                least, best, held_out = value, len(grown), scores[fold_of, rows]
        if not any((tests[:, 0] >= 0).any() for tests, _ in grown[:best]):
            return Learned(Expressions((Constant(0.0),)))
        trees = _as_trees(*map(np.concatenate, zip(*grown[:best], strict=True)))
        ensemble = TreeEnsemble.pack(
            training.features, bins.columns, bins.cuts, trees, len(scores)
        )
        return Learned(ensemble, out_of_fold_scores=held_out, chosen={"rounds": best})


def _as_trees(tests: np.ndarray, leaves: np.ndarray) -> Trees:
    """From complete trees, a row each, in which node n has the children 2n + 1 and 2n + 2."""
    tests, leaves = tests[tests[:, 0] >= 0], leaves[tests[:, 0] >= 0]
    n_trees, size = tests.shape
    nodes = np.arange(1, 2 * size + 1)
    first_leaf = (size + 1) * np.arange(n_trees)[:, None]
    children = np.where(nodes < size, nodes, ~(first_leaf + nodes - size)).reshape(-1, 2)
    sizes, roots = np.full(n_trees, size), np.zeros(n_trees, int)
    return Trees.join([Trees(sizes, roots, tests.ravel(), children, leaves.reshape(-1, 1))])


@kernel()
def _grow(
    codes: np.ndarray,
    starts: np.ndarray,
    residuals: np.ndarray,
    curvatures: np.ndarray,
    drawn: np.ndarray,
    columns: np.ndarray,
    min_leaf: int,
    rate: float,
    scores: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Add a tree to each booster's `scores`. A tree that finds no split has the first test -1."""
    n_boosters, size, _ = columns.shape
    tests, leaves = np.full((n_boosters, size), -1), np.zeros((n_boosters, size + 1))
    for one in range(n_boosters):
        node_of, used = np.zeros(codes.shape[1], np.int32), np.zeros((size, 2), np.int64)
        for node in range(size):
            rows = np.flatnonzero((node_of == node) & drawn[one])
            column, code = _best_split(
                codes, residuals[one], curvatures[one], rows, columns[one, node], min_leaf
            )
            if column < 0 and node == 0:
                break
            if column < 0:  # Asking the parent's question again keeps the rows together.
                column, code = int(used[(node - 1) // 2, 0]), int(used[(node - 1) // 2, 1])
            used[node, 0], used[node, 1], tests[one, node] = column, code, starts[column] + code
            for row in range(len(node_of)):
                if node_of[row] == node:
                    node_of[row] = 2 * node + 1 + (codes[column, row] > code)
        if tests[one, 0] >= 0:
            totals = np.full(size + 1, _RIDGE)
            for seen in np.flatnonzero(drawn[one]):
                leaves[one, node_of[seen] - size] += residuals[one, seen]
                totals[node_of[seen] - size] += curvatures[one, seen]
            for leaf in range(size + 1):
                leaves[one, leaf] *= rate / totals[leaf]
            for row in range(len(node_of)):
                scores[one, row] += leaves[one, node_of[row] - size]
    return tests, leaves


@kernel()
def _best_split(
    codes: np.ndarray,
    residuals: np.ndarray,
    curvatures: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    min_leaf: int,
) -> tuple[int, int]:
    """The column and its last code on the left, or -1 where no split gains."""
    total, weight = residuals[rows].sum(), curvatures[rows].sum()
    most, found, sums = total**2 / (weight + _RIDGE) + 1e-12, (-1, -1), np.empty((_BINS, 3))
    for column in columns:
        sums[:] = 0
        for row in rows:
            code = codes[column, row]
            sums[code, 0] += residuals[row]
            sums[code, 1] += curvatures[row]
            sums[code, 2] += 1
        left = bend = count = 0.0
        for last in range(_BINS - 1):
            left, bend, count = left + sums[last, 0], bend + sums[last, 1], count + sums[last, 2]
            if min_leaf <= count <= len(rows) - min_leaf:
                gain = left**2 / (bend + _RIDGE) + (total - left) ** 2 / (weight - bend + _RIDGE)
                if gain > most:
                    most, found = gain, (column, last)
    return found
