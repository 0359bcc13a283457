"""M3GP: its gaussians against SciPy, its search's operators, and its formulas."""

import numpy as np
import pandas as pd
import pytest
from contract import ReadableContract, synthetic_cohort
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import multivariate_t
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.utils import estimator_checks
from support import shared_file

from evomarker import M3GPClassifier
from evomarker.errors import ConfigError
from evomarker.evolution.numeric import lay_out, outputs
from evomarker.evolution.trees import grammar
from evomarker.expression.nodes import Feature, apply
from evomarker.expression.printing import infix
from evomarker.learners.gp.generational import ARITHMETIC
from evomarker.learners.m3gp.evaluator import Evaluator
from evomarker.learners.m3gp.formulas import short_feature
from evomarker.learners.m3gp.gaussians import (
    FREEDOM,
    RIDGE,
    empty_gaussians,
    fill_losses,
    sorted_classes,
)
from evomarker.learners.m3gp.search import Search
from evomarker.learners.markers import Markers
from evomarker.learners.training import Training
from evomarker.outcomes import Classes
from evomarker.preprocessing.scaling import standardised


def small(**changes):
    settings = {"population_size": 60, "generations": 12, "random_state": 0, **changes}
    return M3GPClassifier(**settings)


class TestContract(ReadableContract):
    learner = M3GPClassifier(population_size=30, generations=5, calibration_folds=2)


def shrunk_gaussians(points, y, weights, shrinkage):
    """Each class's centre and covariance, by NumPy."""
    members = [y == label for label in np.unique(y)]
    sizes = [weights[rows].sum() ** 2 / (weights[rows] ** 2).sum() for rows in members]
    own = [np.cov(points[rows].T, aweights=weights[rows], ddof=0) for rows in members]
    pooled, borrowed = np.average(own, axis=0, weights=sizes), shrinkage * points.shape[1]
    for rows, size, covariance in zip(members, sizes, own, strict=True):
        shrunk = (size * covariance + borrowed * pooled) / (size + borrowed)
        centre = np.average(points[rows], axis=0, weights=weights[rows])
        yield centre, shrunk + RIDGE * np.diag(points.var(axis=0))


def t_scores(points, y, weights, shrinkage):
    gaussians = shrunk_gaussians(points, y, weights, shrinkage)
    densities = [multivariate_t(*gaussian, df=FREEDOM).logpdf(points) for gaussian in gaussians]
    return np.array(densities).T + np.log(np.bincount(y, weights))


@pytest.mark.parametrize("size", [1, 2, 4, 5, 9])
def test_a_teams_losses_agree_with_scipys_t_densities(size):
    rng = np.random.default_rng(size)
    y = np.repeat([0, 1, 2, 3], [700, 1, 40, 400])
    weights = rng.uniform(0.2, 3, len(y))
    points = (rng.normal(size=(len(y), 9)) + y[:, None] / 2) @ rng.normal(size=(9, 9))
    values = standardised(np.ascontiguousarray(points.T))[0]
    team = np.append(rng.permutation(9)[:size], -1)
    scores = t_scores(points[:, team[:-1]], y, weights, 2.0)
    classes = sorted_classes(y, weights, np.bincount(y, weights), 2.0)
    shares, loss = (weights / weights.sum()).astype(np.float32), np.empty(1)
    expected = {
        False: log_loss(y, softmax(scores, axis=1), sample_weight=weights),
        True: shares @ (scores.argmax(axis=1) != y),
    }
    for errors, value in expected.items():
        fill_losses(values, team[None], classes, empty_gaussians(classes, 9), shares, errors, loss)
        assert loss[0] == pytest.approx(value, abs=1e-4)


def test_the_printed_scores_are_the_densities_of_the_transformed_rows():
    X, y = synthetic_cohort(300, n_classes=3)
    X = X.fillna(0)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    fitted = small().fit(X, y, sample_weight=weights)
    expected = softmax(t_scores(fitted.transform(X), y, weights, fitted.shrinkage), axis=1)
    np.testing.assert_allclose(softmax(fitted.scores(X), axis=1), expected, atol=5e-3)


def test_without_priors_the_nearest_class_scores_highest():
    X, y = synthetic_cohort(300, n_classes=3)
    X = X.fillna(0)
    weights = 1.0 + 5 * (y == 0)
    fitted = small(priors=False, fitness="accuracy").fit(X, y, sample_weight=weights)
    points = fitted.transform(X)
    distances = [
        cdist(points, [centre], "mahalanobis", VI=np.linalg.inv(covariance))[:, 0]
        for centre, covariance in shrunk_gaussians(points, y, weights, fitted.shrinkage)
    ]
    assert (fitted.scores(X).argmax(axis=1) == np.argmin(distances, axis=0)).mean() > 0.995


def test_transform_gives_the_printed_features_in_the_markers_own_units():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    X = pd.DataFrame(np.exp(rng.normal(size=(300, 3)) + np.eye(3)[y]), columns=["a", "b", "c"])
    X *= [1e-9, 1, 1e9]
    fitted = small().set_output(transform="pandas").fit(X, y)
    features = fitted.transform(X)
    clipped = {one.name: X[one.name].clip(*one.clip) for one in fitted.model_.inputs}
    lines = dict(line.split(" = ") for line in fitted.formula_.splitlines())
    assert list(lines) == [*features.columns, "score(0)", "score(1)", "score(2)"]
    for name in features:
        np.testing.assert_allclose(features[name], eval(lines[name], {"ln": np.log}, clipped))


def test_a_feature_loses_its_shift_its_factor_and_its_constant_parts():
    markers = Markers(("a", "b"), np.random.default_rng(0).uniform(1, 9, (50, 2)), {})
    rows = Training.build(
        markers, Classes(np.arange(50) % 2, ("a", "b")), np.ones(50), np.arange(50)
    )
    a, b = apply("mul", 4, apply("sub", Feature("a"), 3)), apply("mul", 2.0001, Feature("b"))
    node = apply("sub", apply("mul", a, apply("div", b, b)), b)
    assert infix(short_feature(node, rows)) == "a - 0.5 * b"


@pytest.mark.parametrize(
    "check",
    [
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
        "check_set_output_transform",
    ],
)
def test_passes_scikit_learns_checks_of_feature_names(check):
    getattr(estimator_checks, check)("M3GPClassifier", clone(TestContract.learner))


@pytest.mark.parametrize(
    ("factor", "offset"), [(1e-100, 0), (1e-6, 0), (1e12, 0), (1e100, 0), (1, 1e9)]
)
def test_the_magnitude_of_markers_does_not_matter(factor, offset):
    (X, y), (new, truth) = synthetic_cohort(300, n_classes=3), synthetic_cohort(600, 1, 3)
    assert small().fit(X * factor + offset, y).score(new * factor + offset, truth) > 0.85


def test_classes_of_one_and_two_patients_are_learned():
    X, y = synthetic_cohort(100)
    y[:3], X.iloc[:3, 1] = [2, 3, 3], [-9, 9, 9.1]
    risks = small().fit(X, y).predict_proba(X)
    assert risks.shape == (100, 4) and risks.min() > 0
    assert (risks[3:].argmax(axis=1) == y[3:]).mean() > 0.85
    assert risks[1:3, 3].min() > risks[3:, 3].mean()


def test_it_builds_a_product_that_no_marker_shows_alone():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 10, size=(900, 5))
    y = np.digitize(X[:, 0] * X[:, 1], [15, 35])
    fitted = small(max_features=1, population_size=200).fit(X[:300], y[:300])
    assert {"x0", "x1"} <= set(fitted.markers_)
    assert fitted.score(X[300:], y[300:]) > 0.85


def test_risks_stay_flat_where_a_search_fits_only_noise():
    X, y = np.random.default_rng(0).normal(size=(690, 300)), np.arange(690) % 3
    fitted = small(parsimony=0).fit(X[:90], y[:90])
    assert (fitted.scores(X[:90]).argmax(axis=1) == y[:90]).mean() > 0.6  # Chance is a third.
    assert log_loss(y[90:], fitted.predict_proba(X[90:])) < np.log(3) + 0.1


def test_classwise_accuracy_finds_more_of_a_rare_class():
    rng = np.random.default_rng(0)
    y = (np.arange(2000) % 20 == 0).astype(int)
    X = rng.normal(size=(2000, 3)) + y[:, None] * [1.2, 0, 0]
    plain, balanced = (
        small(fitness=name).fit(X[:600], y[:600]).predict(X[600:])[y[600:] == 1].mean()
        for name in ("accuracy", "classwise_accuracy")
    )
    assert balanced > plain + 0.3


@pytest.fixture
def search():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], 40)
    rows = lay_out(rng.normal(5, size=(120, 6)) + 2 * np.eye(6)[y])
    parts, weights = grammar(ARITHMETIC, 6, max_size=9, max_depth=4), np.ones(120)
    classes = sorted_classes(y, weights, np.ones(3), 1)
    evaluator = Evaluator(parts, rows, classes, (80, 4), weights / 120, False, 0.0)
    return Search(parts, evaluator, (80, 4), 3, 3, rng)


def test_teams_grow_and_shrink_and_keep_their_own_trees_outputs(search):
    evaluator, teams, seen = search.evaluator, np.full(search.shape, -1), set()
    teams[:, 0] = evaluator.admit(search._new_trees(len(teams)), teams)
    losses = evaluator.losses(teams)
    for _ in range(15):
        children = search._varied(teams.copy(), teams[::-1], teams)
        seen |= set((children >= 0).sum(axis=1) - (teams >= 0).sum(axis=1))
        least = losses.min()
        teams, losses = search._next(teams, losses)
        assert losses.min() <= least
        assert (teams[:, 0] >= 0).all() and (np.diff((teams >= 0).astype(int)) <= 0).all()
        np.testing.assert_array_equal(evaluator.losses(teams), losses)
        living = teams[teams >= 0]
        fresh = standardised(outputs(evaluator.trees[living], evaluator._rows), typical=1)[0]
        np.testing.assert_allclose(evaluator._values[living], fresh, atol=1e-5)
    assert seen == {-1, 0, 1}


def test_pruning_drops_trees_that_add_nothing_and_keeps_the_rest(search):
    leaves = search.grammar.empty(3)
    for column in range(3):
        leaves[column, 0] = (0, 1, 1, column, float(column < 2))
    team = np.append(search.evaluator.admit(leaves, np.full(1, -1)), -1)
    search.evaluator._feature_price = 0.02
    pruned, _ = search._pruned(team, search.evaluator.losses(team[None])[0])
    assert sorted(pruned) == [-1, -1, *team[:2]]


def test_a_search_too_large_for_memory_is_refused():
    with pytest.raises(ConfigError, match="Lower population_size, max_features or max_rows"):
        M3GPClassifier(population_size=10**6).fit(*synthetic_cohort())


def test_it_tells_six_skin_diseases_apart():
    table = pd.read_csv(shared_file("data/clinical/dermatology.csv"))
    y, test = table.pop("diagnosis"), np.arange(len(table)) % 3 == 0
    fitted = small(population_size=150, generations=30).fit(table[~test], y[~test])
    assert fitted.score(table[test], y[test]) > 0.88
    assert np.all(np.diff(fitted.learned_.curves["best_fitness"]) <= 0)
