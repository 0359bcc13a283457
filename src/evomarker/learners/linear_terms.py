"""The terms of a linear model, and its coefficients as short expressions in raw units."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evomarker.expression.nodes import Apply, Constant, Node
from evomarker.expression.rounding import significant_each
from evomarker.learners.base import Learned
from evomarker.learners.training import Training
from evomarker.model.scorer import Expressions
from evomarker.preprocessing.clipping import marker_clips, usual_ranges
from evomarker.preprocessing.filling import centre_gaps, rounded_fills
from evomarker.preprocessing.logarithms import log_shifts, logged, take_logs
from evomarker.process import gc_paused

_DIGITS = 4
# The most that rounding one coefficient may move a score, for each standard deviation of its term.
_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class LinearTerms:
    """Terms, a column of training values for each, and the steps that lead to them."""

    terms: Sequence[Node]
    values: np.ndarray
    fills: dict[str, float] = field(default_factory=dict)
    clips: dict[str, tuple[float, float]] = field(default_factory=dict)

    def learned(self, slopes: np.ndarray, intercepts: np.ndarray, **others: Any) -> Learned:
        scorer = linear_expressions(self.terms, self.values, slopes, intercepts)
        return Learned(scorer, fills=self.fills, clips=self.clips, **others)


@gc_paused()
def linear_terms(training: Training, temper: bool = False) -> LinearTerms:
    """A term for each feature. A missing number counts as the mean of its term where measured.

    Args:
        temper: Whether to clip each marker to its usual range, and log it if it is skewed.
    """
    features, values = training.features, training.X
    terms: Sequence[Node] = features
    shifts, fills, clips = np.full(len(features), np.nan), {}, {}
    if temper:
        low, high = usual_ranges(values)
        low, high = np.where(low < high, [low, high], [[-np.inf], [np.inf]])
        values, clips = values.clip(low, high), marker_clips(features, low, high)
        shifts = log_shifts(values)
        terms, values = list(map(logged, features, shifts.tolist())), take_logs(values, shifts)
    if training.has_gaps:
        # A model cannot fill a category with a mean, so categories keep their draws.
        gaps = training.gaps & ~training.markers.categorical[training.marker_of]
        values, means = centre_gaps(values, gaps, training.weights)
        logs = ~np.isnan(shifts)
        means[logs] = np.exp(means[logs]) - shifts[logs]
        rounded = rounded_fills(means, np.ptp(training.X, axis=0)).tolist()
        fills = {features[at].marker: rounded[at] for at in np.flatnonzero(gaps.any(axis=0))}
    return LinearTerms(terms, values, fills, clips)


@gc_paused()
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
    used = np.flatnonzero(coefficients.any(axis=1)).tolist()
    if len(used) < len(terms):
        terms, values, coefficients = (
            [terms[at] for at in used],
            values[:, used],
            coefficients[used],
        )
    means, spreads = values.mean(axis=0), values.std(axis=0)
    scores = []
    for exact, intercept in zip(coefficients.T, intercepts, strict=True):
        rounded = _short(exact, spreads)
        constant = Constant(round(float(intercept + (exact - rounded) @ means), _DIGITS) + 0.0)
        products = [
            Apply("mul", (Constant(one), term))
            for one, term in zip(rounded.tolist(), terms, strict=True)
            if one
        ]
        scores.append(Apply("add", (constant, *products)) if products else constant)
    return Expressions(tuple(scores))


def _short(coefficients: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Nearly collinear terms have large coefficients that cancel, and those keep more digits."""
    with np.errstate(divide="ignore", over="ignore"):
        scales = np.minimum(abs(coefficients), _TOLERANCE * 10 ** (_DIGITS - 1) / spreads)
    return significant_each(coefficients, _DIGITS, scales)
