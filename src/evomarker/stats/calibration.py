"""Whether predicted risks can be taken at face value (Cox 1958; Van Calster et al. 2019)."""

from dataclasses import dataclass
from math import nan

import numpy as np
from scipy.special import logit

from evomarker.stats.discrimination import ratio
from evomarker.stats.losses import Logistic
from evomarker.stats.newton import minimise

# A risk of 0 or 1 has no finite log-odds.
_LEAST_RISK = 1e-8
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
    x, loss = log_odds(risks), Logistic(y, weights / weights.mean())
    intercept = minimise(loss, np.ones((1, len(y))), offset=x).coefficients[0]
    cases, controls = x[y == 1], x[y == 0]
    spread = x.std()
    if spread < _LEAST_SPREAD or cases.min() >= controls.max() or cases.max() <= controls.min():
        return Calibration(nan, float(intercept), observed_over_expected)
    fit = minimise(loss, np.array([np.ones(len(y)), (x - x.mean()) / spread]))
    slope = fit.coefficients[1] / spread if fit.converged else nan
    return Calibration(float(slope), float(intercept), observed_over_expected)
