"""Confidence intervals of a mean over overlapping splits, and of a share."""

from dataclasses import dataclass
from math import nan, sqrt

import numpy as np
from scipy.special import expit, logit, ndtri, stdtrit

from evomarker.stats.discrimination import ratio

LEVEL = 0.95
SIGNIFICANCE = round(1 - LEVEL, 6)
Z = float(ndtri((1 + LEVEL) / 2))
# Metrics that differ by less than this differ by rounding error.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. The bounds are NaN where the data can give none."""

    value: float
    low: float = nan
    high: float = nan

    def within(self, low: float, high: float) -> "Estimate":
        return Estimate(self.value, *np.clip([self.low, self.high], low, high).tolist())


def on_log_odds(value: float, margin: float) -> Estimate:
    """A share strictly between 0 and 1, with an interval that leans away from the nearer bound."""
    ends = expit(logit(value) + np.array([-margin, margin]) / (value * (1 - value)))
    return Estimate(value, *ends.tolist())


def corrected_error(values: np.ndarray, test_over_train: float) -> float:
    """The standard error of a mean over splits that share patients (Nadeau and Bengio 2003).

    Unlike sd / sqrt(splits), it does not shrink to nothing as the splits are repeated.
    """
    if len(values) < 2:
        return nan
    if np.ptp(values) < ROUNDING:
        return 0.0
    return sqrt(values.var(ddof=1) * (1 / len(values) + test_over_train))


def corrected_mean(values: np.ndarray, test_over_train: float) -> Estimate:
    """The mean over the splits where a metric is defined.

    Values that never vary, such as an AUC of 1 in every split, show nothing of the uncertainty,
    and get no interval.
    """
    values = values[~np.isnan(values)]
    mean, error = ratio(values.sum(), len(values)), corrected_error(values, test_over_train)
    if not error > 0:
        return Estimate(mean)
    margin = float(stdtrit(len(values) - 1, (1 + LEVEL) / 2)) * error
    return Estimate(mean, mean - margin, mean + margin)


def wilson(successes: float, n: float) -> Estimate:
    """Wilson's score interval, which stays sound at shares of 0 and 1."""
    if not n > 0:
        return Estimate(nan)
    centre = (successes + Z**2 / 2) / (n + Z**2)
    margin = Z * sqrt(max(successes * (n - successes), 0) / n + Z**2 / 4) / (n + Z**2)
    return Estimate(successes / n, centre - margin, centre + margin).within(0, 1)


def weighted_share(hits: np.ndarray, weights: np.ndarray, patients: np.ndarray) -> Estimate:
    """Wilson's interval at Kish's effective number of patients.

    A patient's rows count as one observation, which errs on the wide side. With equal weights and
    a row a patient, this is `wilson`.
    """
    by_patient = np.bincount(patients, weights)
    effective = ratio(by_patient.sum() ** 2, float(by_patient @ by_patient))
    return wilson(ratio(weights @ hits, weights.sum()) * effective, effective)
