"""The search sees every marker on a like scale. The model reads them in their own units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evomarker.expression.nodes import Feature, Node, apply
from evomarker.preprocessing.clipping import usual_ranges


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each column is held between `low` and `high`, and counted in `unit`s from `origin`."""

    low: np.ndarray
    high: np.ndarray
    origin: np.ndarray
    unit: np.ndarray

    def clipped(self, X: np.ndarray) -> np.ndarray:
        return X.clip(self.low, self.high)

    def scaled(self, X: np.ndarray) -> np.ndarray:
        return ((self.clipped(X) - self.origin) / self.unit).astype(np.float32)

    def leaf(self, features: Sequence[Feature], column: int) -> Node:
        shifted = apply("sub", features[column], self.origin[column])
        return apply("div", shifted, self.unit[column])


def learn_scaling(X: np.ndarray) -> Scaling:
    """Clip each column to its usual range, and make that range one unit wide.

    Zero stays where it is, so that ratios and logarithms keep their meaning, unless it is so far
    away that the marker would look constant, as sodium would.
    """
    low, high = usual_ranges(X)
    # Indicators, and markers with one value in nearly all rows, have no tails to clip.
    whole = (low >= high) | ((X == 0) | (X == 1)).all(axis=0)
    low[whole], high[whole] = X[:, whole].min(axis=0), X[:, whole].max(axis=0)
    unit = np.where(high > low, high - low, 1)
    origin = np.select([low > unit, high < -unit], [low - unit / 10, high + unit / 10])
    return Scaling(np.where(whole, -np.inf, low), np.where(whole, np.inf, high), origin, unit)
