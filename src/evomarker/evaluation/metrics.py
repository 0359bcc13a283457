"""The metrics of one set of held-out predictions.

Counts are of rows with a known outcome, unweighted. Everything else is weighted. What is
undefined, such as sensitivity without a case, is NaN.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from evomarker.outcomes import TimeToEvent
from evomarker.stats.calibration import calibration
from evomarker.stats.discrimination import auc, concordance, ratio


@dataclass(frozen=True)
class Metric:
    """How to read a metric.

    Attributes:
        higher_is_better: None where neither direction is, so that methods cannot be ranked by it.
        low, high: The values it can take, to which intervals are cut.
    """

    label: str
    higher_is_better: bool | None
    low: float = 0.0
    high: float = 1.0


METRICS = {
    "n_test": Metric("Test rows", None, high=np.inf),
    "errors": Metric("Errors", False, high=np.inf),
    "false_negatives": Metric("False negatives", False, high=np.inf),
    "false_positives": Metric("False positives", False, high=np.inf),
    "accuracy": Metric("Accuracy", True),
    "classwise_accuracy": Metric("Class-wise accuracy", True),
    "auc": Metric("AUC", True),
    "brier": Metric("Brier score", False),
    "kappa": Metric("Cohen's kappa", True, low=-1.0),
    "precision": Metric("Precision", True),
    "recall": Metric("Recall", True),
    "f1": Metric("F1", True),
    "sensitivity": Metric("Sensitivity", True),
    "specificity": Metric("Specificity", True),
    "ppv": Metric("Positive predictive value", True),
    "npv": Metric("Negative predictive value", True),
    "net_benefit": Metric("Net benefit", True, low=-np.inf),
    "calibration_slope": Metric("Calibration slope", None, -np.inf, np.inf),
    "calibration_intercept": Metric("Calibration intercept", None, -np.inf, np.inf),
    "observed_over_expected": Metric("Observed / expected cases", None, high=np.inf),
    "c_index": Metric("Harrell's C", True),
    "c_index_uno": Metric("Uno's C", True),
    "n_markers": Metric("Markers", False, high=np.inf),
}
COUNTS = ("n_test", "errors", "false_negatives", "false_positives")


def score_predictions(
    y: np.ndarray,
    predicted: np.ndarray,
    scores: np.ndarray,
    risks: np.ndarray,
    weights: np.ndarray,
    classes: Sequence[object],
    survival: TimeToEvent | None = None,
    prevalence: float | None = None,
    *,
    benefit_at: float = 0.5,
) -> dict[str, float]:
    """Every metric that applies, under the keys of `METRICS`.

    With more than two classes, precision, recall, F1 and the one-against-the-rest AUC of the risks
    are averaged over the classes that are present, and false negatives and positives are NaN.

    Args:
        y, predicted: Positions in `classes`.
        scores: (rows,) for two classes, else (rows, classes).
        risks: (rows, classes).
        weights: A row of weight zero counts for the C-indices alone.
        prevalence: Where the test is to be used, for predictive values and net benefit. By
            default it is that of these rows.
        benefit_at: The risk above which one would act, for net benefit.
    """
    binary = len(classes) == 2
    over_time = {}
    if survival is not None:
        found = concordance(survival, scores, weights)
        over_time = {"c_index": found.harrell, "c_index_uno": found.uno}
    y, predicted, scores, risks, weights = (
        one[weights > 0] for one in (y, predicted, scores, risks, weights)
    )
    counts = _confusion(y, predicted, None, len(classes))
    confusion = _confusion(y, predicted, weights, len(classes))
    total, present = confusion.sum(), confusion.any(axis=1)
    by_class = _by_class(confusion)
    by_chance = confusion.sum(axis=0) @ confusion.sum(axis=1)
    squared_errors = ((risks - np.eye(len(classes))[y]) ** 2).sum(axis=1)
    metrics = {
        "n_test": len(y),
        "errors": len(y) - int(counts.trace()),
        "false_negatives": int(counts[1, 0]) if binary else nan,
        "false_positives": int(counts[0, 1]) if binary else nan,
        "accuracy": ratio(confusion.trace(), total),
        "classwise_accuracy": _macro(by_class["recall"][present]),
        "auc": overall_auc(y, scores, risks, weights),
        # Halved, which gives the usual score for two classes, and 0 to 1 for any number.
        "brier": ratio(weights @ squared_errors / 2, total),
        "kappa": ratio(confusion.trace() * total - by_chance, total**2 - by_chance),
    }
    for name, values in by_class.items():
        # A class that is never predicted must not improve the average by dropping out of it.
        metrics[name] = float(values[1]) if binary else _macro(np.nan_to_num(values[present]))
    if binary:
        metrics |= _clinical(y, risks[:, 1], weights, confusion, prevalence, benefit_at)
    return metrics | over_time


def overall_auc(
    y: np.ndarray, scores: np.ndarray, risks: np.ndarray, weights: np.ndarray
) -> float:
    """Of two classes, the AUC of the scores. Of more, the mean of each present class's AUC."""
    if scores.ndim == 1:
        return auc(y, scores, weights)
    by_class = _aucs(y, risks, weights)
    return _macro(by_class[~np.isnan(by_class)])


def _clinical(
    y: np.ndarray,
    risks: np.ndarray,
    weights: np.ndarray,
    confusion: np.ndarray,
    prevalence: float | None,
    benefit_at: float,
) -> dict[str, float]:
    (true_negative, false_positive), (false_negative, true_positive) = (
        confusion * _class_shares(confusion.sum(axis=1), prevalence)[:, None]
    )
    fit = calibration(y, risks, weights)
    return {
        "sensitivity": ratio(confusion[1, 1], confusion[1].sum()),
        "specificity": ratio(confusion[0, 0], confusion[0].sum()),
        "ppv": ratio(true_positive, true_positive + false_positive),
        "npv": ratio(true_negative, true_negative + false_negative),
        "net_benefit": float(
            net_benefit(y, risks, weights, np.array([benefit_at]), prevalence)[0]
        ),
        "calibration_slope": fit.slope,
        "calibration_intercept": fit.intercept,
        "observed_over_expected": fit.observed_over_expected,
    }


def _class_shares(totals: np.ndarray, prevalence: float | None) -> np.ndarray:
    """The share of the population that a unit of weight stands for, in controls and in cases."""
    if prevalence is None:
        return np.full(2, ratio(1, totals.sum()))
    return np.array([ratio(1 - prevalence, totals[0]), ratio(prevalence, totals[1])])


def net_benefit(
    y: np.ndarray,
    risks: np.ndarray,
    weights: np.ndarray,
    thresholds: np.ndarray,
    prevalence: float | None = None,
) -> np.ndarray:
    """True positives a patient, less false positives at the odds of each threshold.

    A patient is treated whose risk is above the threshold (Vickers and Elkin 2006). The
    thresholds must be in ascending order.
    """
    passed = np.searchsorted(thresholds, risks)
    steps = len(thresholds) + 1
    at_step = np.bincount(y * steps + passed, weights, 2 * steps).reshape(2, steps)
    treated = np.cumsum(at_step[:, ::-1], axis=1)[:, ::-1]
    controls, cases = treated[:, 1:] * _class_shares(treated[:, 0], prevalence)[:, None]
    return cases - controls * thresholds / (1 - thresholds)


def confusion_matrix(
    y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, classes: Sequence[object]
) -> pd.DataFrame:
    """Counts of the rows of positive weight: a row a true class, a column a predicted one."""
    counts = _confusion(y[weights > 0], predicted[weights > 0], None, len(classes))
    return pd.DataFrame(
        counts, pd.Index(classes, name="true"), pd.Index(classes, name="predicted")
    )


def class_metrics(
    y: np.ndarray,
    predicted: np.ndarray,
    risks: np.ndarray,
    weights: np.ndarray,
    classes: Sequence[object],
) -> pd.DataFrame:
    """A row a class, against all the others: `n`, `precision`, `recall`, `f1` and `auc`."""
    columns = {
        "n": np.bincount(y[weights > 0], minlength=len(classes)),
        **_by_class(_confusion(y, predicted, weights, len(classes))),
        "auc": _aucs(y, risks, weights),
    }
    return pd.DataFrame(columns, pd.Index(classes, name="class"))


def _confusion(
    y: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None, n_classes: int
) -> np.ndarray:
    return np.bincount(y * n_classes + predicted, weights, n_classes**2).reshape(n_classes, -1)


def _by_class(confusion: np.ndarray) -> dict[str, np.ndarray]:
    right, true, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    with np.errstate(invalid="ignore"):
        return {
            "precision": right / predicted,
            "recall": right / true,
            "f1": 2 * right / (true + predicted),
        }


def _aucs(y: np.ndarray, risks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.array([auc(y == one, risks[:, one], weights) for one in range(risks.shape[1])])


def _macro(values: np.ndarray) -> float:
    """The mean over classes, which takes two of them to mean anything."""
    return float(values.mean()) if len(values) > 1 else nan
