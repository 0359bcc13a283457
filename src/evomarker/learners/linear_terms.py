"""From the coefficients of a linear model to short expressions in the markers' own units."""

from collections.abc import Sequence

import numpy as np

from evomarker.expression.nodes import Apply, Constant, Node
from evomarker.expression.rounding import significant
from evomarker.model.scorer import Expressions

_DIGITS = 4
# The most that rounding one coefficient may move a score, for each standard deviation of its term.
_TOLERANCE = 1e-3


def linear_expressions(
    terms: Sequence[Node], values: np.ndarray, coefficients: np.ndarray, intercepts: np.ndarray
) -> Expressions:
    """`intercept + coefficient * term + ...`, rounded, and without terms of coefficient zero.

    The intercept absorbs what rounding does to the mean score.

    Args:
        terms: Features, or expressions over them.
        values: The training rows' value of each term, a column each.
        coefficients: In the units of `values`: of shape (terms,) for one score, and
            (terms, classes) for one a class.
        intercepts: A number for each score.
    """
    intercepts = np.atleast_1d(intercepts)
    coefficients = coefficients.reshape(len(terms), len(intercepts))
    means, spreads = values.mean(axis=0), values.std(axis=0).tolist()
    scores = []
    for exact, intercept in zip(coefficients.T, intercepts, strict=True):
        rounded = [
            _short(one, spread) for one, spread in zip(exact.tolist(), spreads, strict=True)
        ]
        constant = Constant(round(float(intercept + (exact - rounded) @ means), _DIGITS) + 0.0)
        products = [
            Apply("mul", (Constant(one), term))
            for one, term in zip(rounded, terms, strict=True)
            if one
        ]
        scores.append(Apply("add", (constant, *products)) if products else constant)
    return Expressions(tuple(scores))


def _short(coefficient: float, spread: float) -> float:
    """Nearly collinear terms have large coefficients that cancel, and those keep more digits."""
    scale = abs(coefficient)
    if spread > 0:
        scale = min(scale, _TOLERANCE * 10 ** (_DIGITS - 1) / spread)
    return significant(coefficient, _DIGITS, scale)
