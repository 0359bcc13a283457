"""The SVMs, perceptron and forest, against Weka's predictions and independent implementations."""

import numpy as np
import pandas as pd
import pytest
from contract import LearnerContract, synthetic_cohort
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from support import shared_file

from evomarker.learners.baselines import mlp
from evomarker.learners.baselines.forest import ForestClassifier
from evomarker.learners.baselines.mlp import MLPClassifier
from evomarker.learners.baselines.random_trees import grow_trees
from evomarker.learners.baselines.svm import SVMClassifier
from evomarker.model.black_boxes.tree_ensemble import sum_leaves
from evomarker.model.storage import save_model
from evomarker.preprocessing.binning import Bins
from evomarker.preprocessing.rotation import Rotation


class TestSVM(LearnerContract):
    learner = SVMClassifier(degree=2, C=1.0)


class TestMLP(LearnerContract):
    learner = MLPClassifier(learning_rate=0.3, epochs=60)


class TestForest(LearnerContract):
    learner = ForestClassifier(trees=100)


@pytest.fixture(scope="module")
def nki():
    table = pd.read_csv(shared_file("data/expression/nki295_70genes.csv"))
    dead = (table.os_event == 1) & (table.os_years <= 10.3)
    known = dead | (table.os_years > 10.3)
    return (table[known].iloc[:, -70:] > 0).to_numpy(float), dead[known].to_numpy(int)


def beside_weka(learner, nki, n_splits):
    X, y = nki
    weka = pd.read_csv(shared_file("bench/nki_weka_predictions.csv")).query("split < @n_splits")
    ours = []
    for split in range(n_splits):
        train, test = np.split(np.random.default_rng(split).permutation(len(y)), [104])
        ours += [*learner.set_params(random_state=split).fit(X[train], y[train]).predict(X[test])]
    return weka.assign(ours=ours)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_each_svm_predicts_as_weka_does(nki, degree):
    both = beside_weka(SVMClassifier(degree), nki, 50)
    assert (both.ours == both[f"svm_k{degree}"]).mean() >= 0.99


@pytest.mark.parametrize(
    ("name", "learner"), [("mlp", MLPClassifier()), ("forest", ForestClassifier())]
)
def test_the_random_learners_err_as_often_as_in_weka(nki, name, learner):
    both = beside_weka(learner, nki, 15)
    assert abs((both.ours != both.dead).sum() - (both[name] != both.dead).sum()) / 15 <= 1.0
    assert (both.ours == both[name]).mean() >= 0.95


def test_a_stored_forest_is_small(nki, tmp_path):
    forest = ForestClassifier(random_state=0).fit(*nki).model_
    assert save_model(forest, tmp_path / "forest").stat().st_size < 500_000


@pytest.mark.parametrize("shape", [(250, 5), (1500, 5), (30, 200)])
def test_a_weighted_svm_scores_as_scikit_learns(shape):
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=shape), np.arange(shape[0]) % 2, rng.uniform(1, 3, shape[0])
    new, scaler = rng.normal(size=(20, shape[1])), MinMaxScaler().fit(X)
    oracle = SVC(C=0.1, kernel="poly", degree=2, gamma=1, tol=1e-6)
    oracle.fit(scaler.transform(X), y, weights / weights.mean())
    ours = SVMClassifier(2, tolerance=1e-6).fit(X, y, weights)
    expected = oracle.decision_function(scaler.transform(new))
    np.testing.assert_allclose(ours.scores(new), expected, atol=1e-3)


def test_an_svm_fits_each_of_three_classes_against_the_rest():
    X, y = synthetic_cohort(90, n_classes=3)
    scaled = MinMaxScaler().fit_transform(X.fillna(0))
    oracle = OneVsRestClassifier(SVC(C=0.1, kernel="linear", tol=1e-6)).fit(scaled, y)
    ours = SVMClassifier(tolerance=1e-6).fit(scaled, y)
    np.testing.assert_allclose(ours.scores(scaled), oracle.decision_function(scaled), atol=1e-3)


def test_backpropagation_follows_the_textbook_and_can_be_paused():
    rng = np.random.default_rng(0)
    inputs, y = rng.normal(size=(7, 16)).astype(np.float32), np.arange(7) % 3
    rates = rng.uniform(0.1, 0.5, 7).astype(np.float32)
    first, second = rng.normal(size=(4, 16)) / 4, rng.normal(size=(3, 5))
    hidden, output = (np.array([one, 0 * one], np.float32) for one in (first, second))
    for span in ((0, 10), (10, 35)):
        scratch = np.empty((3, 5), np.float32)
        mlp._backpropagate(inputs, y, rates, *span, np.float32(0.2), hidden, output, scratch)
    first_change = second_change = 0
    for row in list(range(7)) * 5:
        active = np.append(expit(first @ inputs[row]), 1)
        values = expit(second @ active)
        errors = (np.eye(3)[y[row]] - values) * values * (1 - values)
        blame = (errors @ second * active * (1 - active))[:-1]
        first_change = 0.2 * first_change + rates[row] * np.outer(blame, inputs[row])
        second_change = 0.2 * second_change + rates[row] * np.outer(errors, active)
        first, second = first + first_change, second + second_change
    np.testing.assert_allclose(hidden[0], first, atol=1e-5)
    np.testing.assert_allclose(output[0], second, atol=1e-5)


def test_a_perceptron_trained_in_the_span_of_wide_rows_is_the_same(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(40, 60)), np.arange(20) % 2
    learner = MLPClassifier(epochs=100, random_state=0)
    reduced = learner.fit(X[:20], y).scores(X)
    monkeypatch.setattr(mlp, "rotate", lambda rows: Rotation(rows, None, np.eye(rows.shape[1])))
    np.testing.assert_allclose(learner.fit(X[:20], y).scores(X), reduced, atol=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_a_tree_that_tries_every_column_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(5 + 15 * seed, size=(200, 1 + seed % 3)).astype(float)
    y, weights = rng.integers(2 + seed % 2, size=200), rng.uniform(0.5, 2, 200)
    bins = Bins.of(X)
    tree = grow_trees(bins, y, weights[None], X.shape[1], rng)
    oracle = DecisionTreeClassifier(criterion="entropy", random_state=0).fit(X, y, weights)
    shares = sum_leaves(X, bins.columns, bins.cuts, tree)
    np.testing.assert_allclose(shares, oracle.predict_proba(X), atol=1e-12)
    assert bins.columns[tree.tests[0]] == oracle.tree_.feature[0]
    assert bins.cuts[tree.tests[0]] == oracle.tree_.threshold[0]


def test_a_split_that_gains_nothing_is_not_made():
    X, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
    assert grow_trees(Bins.of(X), y, np.ones((1, 4)), 1, np.random.default_rng(0)).sizes == [0]


def test_bins_are_even_and_agree_with_their_cuts():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(size=5100), rng.normal(size=5100).clip(None, -1)])
    bins = Bins.of(X)
    assert set(np.bincount(bins.codes[0])) == {20}
    for column in range(2):
        above = X[:, column, None] > bins.cuts[bins.columns == column]
        np.testing.assert_array_equal(bins.codes[column], above.sum(axis=1))


def test_max_rows_bounds_each_tree():
    X, y = np.random.default_rng(0).normal(size=(2000, 3)), np.arange(2000) % 2
    assert ForestClassifier(20, max_rows=50).fit(X, y).model_.scorer.sizes.max() < 50


@pytest.mark.parametrize(
    "learner", [SVMClassifier(3), MLPClassifier(epochs=150), ForestClassifier(200)], ids=str
)
def test_memorised_noise_with_repeated_patients_gives_modest_risks(learner):
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(60), 3)
    X, y = rng.normal(size=(60, 40))[patient] + rng.normal(size=(180, 40)) / 100, patient % 2
    fitted = clone(learner).set_params(random_state=0).fit(X, y, groups=patient)
    assert roc_auc_score(y, fitted.scores(X)) > 0.95
    assert roc_auc_score(y, fitted.learned_.out_of_fold_scores) < 0.7
    assert fitted.predict_proba(rng.normal(size=(500, 40)))[:, 1].std() < 0.12
