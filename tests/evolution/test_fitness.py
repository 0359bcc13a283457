from typing import get_args

import numpy as np
import pytest
from sklearn import metrics

from evomarker.evolution.fitness import Measure, MeasureName
from evomarker.stats.discrimination import auc


def example(n_classes, seed):
    """Estimates with many ties."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(90) % (n_classes + 1) % n_classes)
    votes = rng.integers(1, 5, (90, n_classes)) + 2 * np.eye(n_classes)[y]
    return votes / votes.sum(axis=1, keepdims=True), y, rng.uniform(0.2, 3, 90)


def scikit_learns_loss(name, chances, y, weights):
    given = {"sample_weight": weights}
    targets, predicted = np.eye(chances.shape[1])[y], chances.argmax(axis=1)
    columns = list(zip(targets.T, chances.T, strict=True))[chances.shape[1] == 2 :]

    def sensitivity(target, scores):
        false, true, _ = metrics.roc_curve(target, scores, drop_intermediate=False, **given)
        return true[false <= 0.2].max()

    def pearson(target, scores):
        covariance = np.cov(target, scores, aweights=weights)
        return covariance[0, 1] ** 2 / covariance[0, 0] / covariance[1, 1]

    merits = {
        "r2": metrics.r2_score(targets, chances, multioutput="variance_weighted", **given),
        "pearson": np.mean([pearson(*pair) for pair in columns]),
        "accuracy": metrics.accuracy_score(y, predicted, **given),
        "classwise_accuracy": metrics.balanced_accuracy_score(y, predicted, **given),
        "auc": np.mean([metrics.roc_auc_score(*pair, **given) for pair in columns]),
        "log_loss": 1 - metrics.log_loss(y, chances, **given),
        "sensitivity": np.mean([sensitivity(*pair) for pair in columns]),
    }
    return 1 - merits[name]


@pytest.mark.parametrize("name", get_args(MeasureName))
@pytest.mark.parametrize("n_classes", [2, 4])
def test_each_measure_agrees_with_scikit_learn(name, n_classes):
    chances, y, weights = example(n_classes, seed=n_classes)
    estimates = chances[:, 1] if n_classes == 2 else chances
    measure = Measure(name, y, weights, specificity=0.8)
    assert measure.loss(estimates) == pytest.approx(scikit_learns_loss(name, chances, y, weights))
    if measure.additive:
        parts = [measure.part(estimates[rows], rows) for rows in (slice(31), slice(31, None))]
        assert min(parts) >= 0 and sum(parts) == pytest.approx(measure.loss(estimates))


@pytest.mark.parametrize(
    ("name", "loss"), [("r2", 1), ("pearson", 1), ("auc", 0.5), ("sensitivity", 1)]
)
def test_a_constant_estimate_has_no_merit(name, loss):
    measure = Measure(name, np.arange(10) % 2, np.ones(10))
    assert measure.loss(np.full(10, 0.5)) == pytest.approx(loss)


def test_a_learners_own_classes_replace_the_cut_at_one_half():
    y = np.array([0, 0, 1, 1])
    assert Measure("accuracy", y, np.ones(4)).loss(np.zeros(4), predicted=y) == 0


def test_auc_is_undefined_without_controls():
    assert np.isnan(auc(np.ones(3), np.arange(3.0), np.ones(3)))
