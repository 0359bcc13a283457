"""Platt scaling: the link that turns a learner's scores into risks."""

from math import log

import numpy as np

from evomarker.expression.rounding import significant
from evomarker.model.outputs import Link
from evomarker.stats.losses import ConditionalLogit, Logistic, Loss, Softmax
from evomarker.stats.newton import minimise

# In standard deviations of the score. A useless score gives flat risks, never reversed ones.
_LEAST_SLOPE = 1e-3
_DIGITS = 6


def fit_link(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Link:
    """Fit one slope and the intercepts by weighted maximum likelihood.

    Labels are softened as in Platt (1999), so that separable scores give risks short of 0 and 1.
    """
    binary = scores.ndim == 1
    if binary:
        least, most = scores.min(), scores.max()
        if ((high := scores == most) | (scores == least)).all():
            return _two_risks(high, least, most, y, weights)
    columns = np.column_stack([np.zeros_like(scores), scores]) if binary else scores
    columns = _fenced(np.clip(columns - columns[:, :1], -1e100, 1e100))
    centre = columns.mean(axis=0)
    spread = float(columns.std(axis=0).max()) or 1.0
    targets = _soft_targets(y, columns.shape[1])
    standard = (columns - centre) / spread
    slope, intercepts = _slope_and_intercepts(standard, targets, weights / weights.mean())
    return _rounded(slope / spread, intercepts, centre, binary)


def _fenced(columns: np.ndarray) -> np.ndarray:
    """Held within a range of the middle 98%, or one wild score would flatten every risk."""
    tail = min(len(columns) // 100 + 1, (len(columns) - 1) // 2)
    low, high = np.sort(columns, axis=0)[[tail, -1 - tail]]
    reach = np.where(high > low, high - low, np.inf)
    return columns.clip(low - reach, high + reach)


def _soft_targets(y: np.ndarray, n_classes: int) -> np.ndarray:
    doubt = 1 / (np.bincount(y, minlength=n_classes)[y, None] + 2) / (n_classes - 1)
    return np.where(np.arange(n_classes) == y[:, None], 1 - (n_classes - 1) * doubt, doubt)


def _two_risks(
    high: np.ndarray, least: float, most: float, y: np.ndarray, weights: np.ndarray
) -> Link:
    """The closed form for a rule or a constant: each side's own rate."""
    below, above = np.array([~high, high]) * weights @ _soft_targets(y, 2)
    rise = _log_odds(above) - _log_odds(below) if most > least else 0.0
    if rise > _LEAST_SLOPE:
        slope, level = rise / (most - least), _log_odds(below)
    else:
        slope, level = _LEAST_SLOPE / (most - least or 1.0), _log_odds(below + above)
    return _rounded(slope, np.array([0.0, level]), np.array([0.0, least]), binary=True)


def _log_odds(totals: np.ndarray) -> float:
    return log(totals[1] / totals[0])


def _rounded(slope: float, at_centre: np.ndarray, centre: np.ndarray, binary: bool) -> Link:
    slope = significant(slope, _DIGITS)
    intercepts = tuple(round(float(one), _DIGITS) for one in at_centre - slope * centre)
    return Link(slope, intercepts[1:] if binary else intercepts)


def _slope_and_intercepts(
    columns: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """Of a softmax with one slope for all classes, and the first intercept held at zero."""
    n_rows, n_classes = columns.shape
    totals = weights @ targets
    flat = np.array([_LEAST_SLOPE, *np.log(totals[1:] / totals[0])])
    loss: Loss
    if n_classes == 2:
        loss, design = Logistic(targets[:, 1], weights), np.array([columns[:, 1], np.ones(n_rows)])
    else:
        loss = ConditionalLogit(Softmax(targets.T, weights))
        design = np.vstack([columns.T.ravel(), np.eye(n_classes)[1:].repeat(n_rows, axis=1)])
    fitted = minimise(loss, design, start=flat).coefficients
    slope, *intercepts = fitted if fitted[0] > _LEAST_SLOPE else flat
    return float(slope), np.array([0.0, *intercepts])
