"""Whether predicted risks can be taken at face value (Cox 1958; Van Calster et al. 2019)."""

from dataclasses import dataclass
from math import nan

import numpy as np
from scipy.special import expit, logit

from evomarker.stats.discrimination import ratio

# A risk of 0 or 1 has no finite log-odds.
_LEAST_RISK = 1e-8
# Newton's last step is taken too, which leaves an error near the square of this.
_TOLERANCE = 1e-5
# Log-odds that vary less than this are as good as flat, and give slopes in the hundreds.
_LEAST_SPREAD = 0.01


@dataclass(frozen=True)
class Calibration:
    """Perfect risks have slope 1, intercept 0 and as many cases observed as expected.

    Attributes:
        slope: Of an unpenalised logistic fit of the outcome on the risks' log-odds. Below 1, the
            risks are too extreme. It is NaN where they are constant or separate the classes.
        intercept: Of a fit with the slope held at 1. Below 0, the risks are too high.
    """

    slope: float
    intercept: float
    observed_over_expected: float


def log_odds(risks: np.ndarray) -> np.ndarray:
    return logit(np.clip(risks, _LEAST_RISK, 1 - _LEAST_RISK))


def calibration(y: np.ndarray, risks: np.ndarray, weights: np.ndarray) -> Calibration:
    """`risks` are those of class 1."""
    counted = weights > 0
    y, risks, weights = y[counted], risks[counted], weights[counted]
    observed_over_expected = ratio(weights @ y, weights @ risks)
    if y.all() or not y.any():
        return Calibration(nan, nan, observed_over_expected)
    x = log_odds(risks)
    intercept = fit_logistic(np.ones((len(y), 1)), y, weights, offset=x)[0]
    cases, controls = x[y == 1], x[y == 0]
    spread = x.std()
    if spread < _LEAST_SPREAD or cases.min() >= controls.max() or cases.max() <= controls.min():
        return Calibration(nan, float(intercept), observed_over_expected)
    design = np.column_stack([np.ones(len(y)), (x - x.mean()) / spread])
    slope = fit_logistic(design, y, weights)[1] / spread
    return Calibration(float(slope), float(intercept), observed_over_expected)


def fit_logistic(
    design: np.ndarray, y: np.ndarray, weights: np.ndarray, offset: np.ndarray | float = 0.0
) -> np.ndarray:
    """Maximum-likelihood coefficients by damped Newton steps, or NaN where there are none."""
    coefficients = np.zeros(design.shape[1])
    logits = design @ coefficients + offset
    against = 1.0 - 2.0 * y
    for _ in range(100):
        risks = expit(logits)
        information = (design.T * (weights * risks * (1 - risks))) @ design
        try:
            step = np.linalg.solve(information, (weights * (y - risks)) @ design)
        except np.linalg.LinAlgError:
            break
        move = design @ step
        largest = np.abs(move).max()
        if largest < _TOLERANCE:
            return coefficients + step
        # The curvature changes by less than a factor of e over a move of under 1, so that such
        # a step cannot raise the loss. Only longer ones are checked.
        length = 1.0
        if largest > 1:
            loss = weights @ np.logaddexp(0, against * logits)
            while (
                length * largest > 1
                and weights @ np.logaddexp(0, against * (logits + length * move)) > loss
            ):
                length /= 2
        coefficients, logits = coefficients + length * step, logits + length * move
    return np.full(design.shape[1], nan)
