"""The lasso against scikit-learn, and against its own conditions of optimality."""

import numpy as np
import pytest
from contract import ReadableContract, synthetic_cohort
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from evomarker.learners.baselines.lasso import LassoClassifier
from evomarker.stats.lasso import LassoPath
from evomarker.stats.losses import Logistic


class TestContract(ReadableContract):
    learner = LassoClassifier()
    cuts_at_half_risk = True


def planted(n_rows, n_markers, n_classes=2, seed=0):
    """Correlated markers, of which the first three carry the signal."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    X = rng.normal(size=(n_rows, n_markers)) + 0.7 * rng.normal(size=(n_rows, 1))
    X[:, :3] += 1.3 * np.array([[0, 0, 0], [1, -1, 1], [1, 1, -1]])[y]
    return X, y, rng.uniform(0.5, 3, n_rows)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("penalty", [0.05, 0.01])
def test_a_given_penalty_gives_scikit_learns_weighted_fit(n_classes, penalty):
    X, y, weights = planted(150, 12, n_classes)
    X *= 10.0 ** np.arange(-6, 6)
    centred = X - np.average(X, axis=0, weights=weights)
    standard = centred / np.sqrt(np.average(centred**2, axis=0, weights=weights))
    theirs = LogisticRegression(
        C=1 / (penalty * weights.sum()), l1_ratio=1, solver="saga", tol=1e-7, max_iter=9999
    ).fit(standard, y, weights)
    ours = LassoClassifier(penalty, random_state=0).fit(X, y, weights)
    scores, expected = ours.scores(X), theirs.decision_function(standard)
    if n_classes > 2:
        scores, expected = scores - scores[:, :1], expected - expected[:, :1]
    np.testing.assert_allclose(scores, expected, atol=0.005 if n_classes == 2 else 0.08)
    assert set(ours.markers_) == {f"x{at}" for at in np.flatnonzero(theirs.coef_.any(axis=0))}


def test_a_wide_fit_is_optimal_over_the_columns_that_it_left_out():
    X, y, weights = planted(80, 3000)
    weights = np.array([weights * (np.arange(80) >= 20), weights])
    path = LassoPath(X, [Logistic(y[None].astype(float), one) for one in weights])
    path.solve(penalty := 0.1 * path.largest_penalty)
    for own, slopes, intercept in zip(weights, path.slopes[:, 0], path.intercepts, strict=True):
        pull = (own * (y - 1 / (1 + np.exp(-X @ slopes - intercept)))) @ X / own.sum()
        assert abs(pull).max() < 1.01 * penalty
        np.testing.assert_allclose(pull[slopes != 0], penalty * np.sign(slopes[slopes != 0]), 0.01)


def test_the_chosen_penalty_predicts_about_as_well_as_any():
    (X, y, _), (new, new_y, _) = planted(150, 200), planted(2000, 200, seed=1)
    losses = [
        log_loss(
            new_y, 1 / (1 + np.exp(-LassoClassifier(one, random_state=0).fit(X, y).scores(new)))
        )
        for one in (None, 0.1, 0.05, 0.03, 0.01, 0.003)
    ]
    assert losses[0] < 1.1 * min(losses)


@pytest.mark.parametrize("cap", [1, 2, 3])
def test_a_cap_is_reached_and_never_passed(cap):
    X, y, _ = planted(200, 500)
    markers = LassoClassifier(max_markers=cap, random_state=0).fit(X, y).markers_
    assert len(markers) == cap and set(markers) <= {"x0", "x1", "x2"}


def test_a_category_counts_as_one_marker():
    X, y = synthetic_cohort(240, n_classes=3)
    X["grade"] = np.array(["low", "middle", "high"])[y]
    assert LassoClassifier(max_markers=1, random_state=0).fit(X, y).markers_ == ["grade"]


def test_copies_of_a_patient_do_not_buy_noise_a_small_penalty():
    rng = np.random.default_rng(0)
    patients = np.arange(60).repeat(3)
    X, y = rng.normal(size=(60, 300))[patients], patients % 2
    lasso = LassoClassifier(random_state=0)
    assert len(lasso.fit(X, y, groups=patients).markers_) < 15 < len(lasso.fit(X, y).markers_)
