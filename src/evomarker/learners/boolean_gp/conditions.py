"""One yes-or-no condition for each column: the leaves of a rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evomarker.expression.nodes import Feature, Node, apply

# Thresholds are placed on this many rows at most, spread evenly over each class.
_MOST_ROWS_A_CLASS = 1000
_CELLS_AT_A_TIME = 2**18
# A threshold may pass over this share of the rows, either way, to become a shorter number.
_LEEWAY = 0.005
_MOST_DIGITS = 15


@dataclass(frozen=True, eq=False)
class Conditions:
    """A column of zeros and ones is its own condition. Any other is compared with a threshold.

    Attributes:
        low: Where true, the condition holds at or below the threshold, and otherwise above it.
    """

    binary: np.ndarray
    thresholds: np.ndarray
    low: np.ndarray

    def truth(self, X: np.ndarray) -> np.ndarray:
        return np.greater(X, self.thresholds) ^ self.low

    def leaf(self, features: Sequence[Feature], column: int) -> Node:
        if self.binary[column]:
            return features[column]
        return apply("le" if self.low[column] else "gt", features[column], self.thresholds[column])


def learn_conditions(X: np.ndarray, y: np.ndarray, costs: np.ndarray) -> Conditions:
    """Cut each column where it best parts the classes, and face it towards the positive one."""
    binary = ((X == 0) | (X == 1)).all(axis=0)
    thresholds, low = np.zeros(len(binary)), np.zeros(len(binary), dtype=bool)
    if not binary.all():
        rows, weights = _thinned(y, costs)
        continuous = np.flatnonzero(~binary)
        step = _CELLS_AT_A_TIME // len(rows)
        for columns in np.split(continuous, range(step, len(continuous), step)):
            values = X.T[np.ix_(columns, rows)]
            thresholds[columns], low[columns] = _best_cuts(values, y[rows], weights)
    return Conditions(binary, thresholds, low)


def _thinned(y: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows that stand for all, with weights that keep each class's share of the cost."""
    strides = -(-np.bincount(y) // _MOST_ROWS_A_CLASS)
    rows = np.concatenate([np.flatnonzero(y == label)[:: strides[label]] for label in (0, 1)])
    weights = costs[rows] * strides[y[rows]]
    return rows, weights / weights.sum()


def _best_cuts(
    values: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `values`, the cut of least Gini impurity, and whether cases lie below."""
    order = np.argsort(values, axis=1)
    values = np.take_along_axis(values, order, axis=1)
    share = weights[order].cumsum(axis=1)[:, :-1]
    excess = (weights * (y - weights @ y))[order].cumsum(axis=1)[:, :-1]
    gain = excess**2 / (share * (1 - share) + 1e-12)
    at = np.where(values[:, 1:] > values[:, :-1], gain, -1).argmax(axis=1)
    each, leeway = np.arange(len(values)), int(_LEEWAY * len(y))
    middle = values[each, at] / 2 + values[each, at + 1] / 2
    floor = values[each, np.maximum(at - leeway, 0)]
    ceiling = values[each, np.minimum(at + 1 + leeway, len(y) - 1)]
    return _shortest(middle, floor, ceiling), excess[each, at] > 0


def _shortest(values: np.ndarray, floor: np.ndarray, ceiling: np.ndarray) -> np.ndarray:
    """Each value, with the fewest digits that keep it strictly between its bounds."""
    magnitude = np.floor(np.log10(np.maximum(abs(floor), abs(ceiling)).clip(1e-280, 1e280)))
    shortest = values
    for digits in range(_MOST_DIGITS, -1, -1):
        # Dividing by a whole power of ten gives the very double that the printed decimal means.
        places = digits - 1 - magnitude
        up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
        rounded = np.rint(values * up / down) * down / up + 0.0
        shortest = np.where((floor < rounded) & (rounded < ceiling), rounded, shortest)
    return shortest
