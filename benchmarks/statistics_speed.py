"""CPU time of the statistics of a study of 16 methods x 50 splits, on synthetic predictions.

python benchmarks/statistics_speed.py
"""

import numpy as np
import pandas as pd
from common import cpu_seconds
from sklearn import metrics as peer

from evomarker.data.cohort import Cohort
from evomarker.evaluation import comparison, curves
from evomarker.evaluation.describe import cohort_table
from evomarker.evaluation.predictions import Predictions
from evomarker.evaluation.splits import SplitSettings, make_splits
from evomarker.model.outputs import Link
from evomarker.outcomes import TimeToEvent

METHODS = 16
SETTINGS = SplitSettings(kind="holdout", repeats=50, test_share=0.3)


def synthetic_study(patients, markers, rng):
    """A censored cohort, and each method's predictions for all of it."""
    X = rng.standard_normal((patients, markers))
    time, lost = rng.exponential(np.exp(-X[:, 0])), rng.uniform(0, 3, patients)
    survival = TimeToEvent(np.minimum(time, lost), time <= lost, horizons=(0.7,))
    weights = survival.weights()
    cohort = Cohort("synthetic", pd.DataFrame(X), survival, "y")
    methods = []
    for scores in X[:, 0] + rng.standard_normal((METHODS, patients)):
        outputs = ((scores > 0).astype(int), scores, Link().probabilities(scores))
        methods.append(Predictions(survival, *outputs, weights, cohort.groups))
    return cohort, methods


def score_all(methods, splits):
    return pd.DataFrame(
        {"method": method, "split": split.index, "n_train": len(split.train)}
        | predictions.take(split.test).metrics()
        for method, predictions in enumerate(methods)
        for split in splits
    )


def draw_all(methods, splits, overlap):
    rows = np.concatenate([split.test for split in splits])
    split_of = np.concatenate([np.full(len(split.test), split.index) for split in splits])
    for predictions in methods:
        held = predictions.take(rows)
        pooled = (held.y, held.risks[:, 1], held.weights * curves.counted_once(rows))
        curves.mean_roc(held.y, held.scores, held.weights, split_of, overlap)
        curves.calibration_bins(*pooled, held.patients)
        curves.smooth_calibration(*pooled)
        curves.decision_curve(*pooled)


def score_with_scikit_learn(held):
    """The metrics that it has: no calibration, net benefit or C-index."""
    weighted = {"sample_weight": held.weights}
    for metric in (
        peer.confusion_matrix,
        peer.accuracy_score,
        peer.balanced_accuracy_score,
        peer.cohen_kappa_score,
        peer.precision_recall_fscore_support,
    ):
        metric(held.y, held.predicted, **weighted)
    peer.roc_auc_score(held.y, held.scores, **weighted)
    peer.brier_score_loss(held.y, held.risks[:, 1], **weighted)


def measure(patients, markers):
    cohort, methods = synthetic_study(patients, markers, np.random.default_rng(0))
    seconds = {}
    seconds["splits"], splits = cpu_seconds(lambda: make_splits(cohort, SETTINGS, 0))
    seconds["metrics"], results = cpu_seconds(lambda: score_all(methods, splits))
    seconds["comparison"], _ = cpu_seconds(
        lambda: (comparison.summarise(results), comparison.compare(results, "auc"))
    )
    overlap = comparison.held_out_ratio(results)
    seconds["curves"], _ = cpu_seconds(lambda: draw_all(methods, splits, overlap))
    seconds["cohort table"], _ = cpu_seconds(lambda: cohort_table(cohort))
    held = methods[0].take(splits[0].test)
    ours, theirs = (
        cpu_seconds(work, repeats=5)[0]
        for work in (held.metrics, lambda: score_with_scikit_learn(held))
    )
    return seconds | {
        "total": sum(seconds.values()),
        "ms a split": 1000 * ours,
        "times as fast as scikit-learn": theirs / ours,
    }


if __name__ == "__main__":
    sizes = [(295, 70), (295, 25_000), (3_000, 30), (20_000, 30)]
    table = {f"{rows:,} x {columns:,}": measure(rows, columns) for rows, columns in sizes}
    print(pd.DataFrame(table).round(2).to_string())
