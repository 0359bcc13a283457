from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from contract import LearnerContract, synthetic_cohort
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from evomarker import FormulaClassifier
from evomarker.errors import ConfigError
from evomarker.expression.nodes import features_of, walk
from evomarker.learners.formula.boosting import boost
from evomarker.learners.formula.evolve import Problem, evolve
from evomarker.learners.formula.fronts import budget_ladder
from evomarker.learners.formula.logistic import RIDGE, fit_slopes, risks_of


class TestContract(LearnerContract):
    learner = FormulaClassifier(max_markers=2)
    cuts_at_half_risk = True


def fit(X, y, *, sample_weight=None, groups=None, **parameters):
    return FormulaClassifier(random_state=0, **parameters).fit(X, y, sample_weight, groups)


def simulate(truth, n_rows, n_markers=8, seed=0):
    """Log-normal markers m0, m1, ..., labels drawn from `truth` of their logs, and true risks."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(size=(n_markers, n_rows))
    risks = expit(truth(logs))
    X = pd.DataFrame(20 * np.exp(logs.T)).add_prefix("m")
    return X, (rng.random(n_rows) < risks).astype(int), risks


def terms_of(model, score=0):
    return [product.arguments[1] for product in model.scorer.scores[score].arguments[1:]]


def graded(z):
    return 1.6 * z[0] - 1.2 * z[1] + 0.9 * z[2] + 0.7 * z[3]


@pytest.mark.parametrize(
    "truth",
    [
        pytest.param(lambda z: 1.5 * (z[0] - z[1]), id="ratio"),
        pytest.param(lambda z: 2 * z[0] * z[1], id="product, with no marginal signal"),
        pytest.param(lambda z: 3 * np.maximum(z[0], z[1]) - 2, id="maximum"),
        pytest.param(lambda z: 3 * (z[0] > 0) - 2 * np.abs(z[1]), id="step and V"),
    ],
)
def test_recovers_the_true_risks(truth):
    fitted = fit(*simulate(truth, 3000)[:2], max_markers=2)
    X, _, risks = simulate(truth, 2000, seed=1)
    assert sorted(fitted.markers_) == ["m0", "m1"]
    assert np.abs(fitted.predict_proba(X)[:, 1] - risks).mean() < 0.04


def test_the_front_has_each_size_and_noise_is_left_out():
    fitted = fit(*simulate(graded, 2500)[:2], max_markers=6)
    X, y, _ = simulate(graded, 4000, seed=1)
    assert [len(model.markers_) for model in fitted.front_] == [1, 2, 3, 4, 5, 6]
    assert [sorted(model.markers_) for model in fitted.front_[:4]] == [
        [f"m{index}" for index in range(size)] for size in range(1, 5)
    ]
    losses = [log_loss(y, model.predict_proba(X)) for model in fitted.front_[:4]]
    assert losses == sorted(losses, reverse=True)
    assert len(fitted.markers_) == 4


@pytest.mark.parametrize("seed", range(6))
def test_every_formula_is_short_and_always_defined(seed):
    rng = np.random.default_rng(seed)
    X, y, _ = simulate(lambda z: z[0] * z[1] + np.abs(z[2]) + z[3] - 1, 300, 5, seed)
    X = X.assign(m1=X.m1 - 20, m2=X.m2.where(X.m2 > 12, 0), m4=X.m4 > 20)
    X = X * 10.0 ** rng.choice([-120, -6, 0, 6, 120], 5)
    fitted = fit(X.mask(rng.random(X.shape) < 0.1), y, max_markers=4)
    extremes = pd.DataFrame(rng.choice([0, -1e300, 1e300, 1e-300, np.nan], (200, 5)))
    for model in fitted.front_:
        terms = terms_of(model)
        uses = Counter(feature.marker for term in terms for feature in features_of(term))
        assert len(uses) <= 4 and max(uses.values()) <= 2
        assert max(len(list(walk(term))) for term in terms) <= 15
        matrix = model.matrix(extremes.add_prefix("m"))
        assert np.isfinite(model.scorer.values(matrix, model.scorer.scores)).all()
    assert roc_auc_score(y, fitted.scores(X)) > 0.7
    np.testing.assert_allclose(fitted.predict_proba(X)[:, 1], expit(fitted.scores(X)))


def test_forced_markers_are_in_every_formula_and_count_toward_the_limit():
    X, y, _ = simulate(graded, 300, 400)
    X["site"] = np.random.default_rng(1).choice(["north", "south", "west"], len(y))
    fitted = fit(X, y, max_markers=3, forced=["m399", "site"])
    assert [set(model.markers_) for model in fitted.front_] == [
        {"m399", "site"},
        {"m399", "site", "m0"},
    ]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"forced": ["CA15-3"]}, "Did you mean 'CA 15-3'"),
        ({"costs": {"CA15-3": 2}}, "Did you mean 'CA 15-3'"),
        ({"forced": ["N", "LYM%"], "max_markers": 1}, "count toward max_markers"),
        ({"forced": "N"}, "forced"),
        ({"costs": {"N": -1}}, "costs"),
        ({"costs": {"N": np.nan}}, "costs"),
        ({"max_markers": 31}, "max_markers"),
    ],
)
def test_wrong_settings_are_explained(parameters, message):
    with pytest.raises(ConfigError, match=message):
        fit(*synthetic_cohort(20), **parameters)


def test_costs_give_the_cheap_stand_in_first_and_the_dear_marker_last():
    X, y, _ = simulate(lambda z: 2.5 * z[0] + z[1], 1500, 2)
    X["proxy"] = X.m0 * np.random.default_rng(1).lognormal(sigma=0.7, size=len(y))
    costs = {"m0": 100, "m1": 5}
    fitted = fit(X, y, max_markers=2, costs=costs)
    panels = [frozenset(model.markers_) for model in fitted.front_]
    assert list(dict.fromkeys(panels)) == [{"proxy"}, {"proxy", "m1"}, {"m0", "m1"}]
    spent = [one.chosen["cost"] for one in fitted.learned_.front]
    assert spent == [sum(costs.get(name, 1) for name in panel) for panel in panels]
    assert fitted.learned_.chosen == {"cost": 105}


@pytest.mark.parametrize(
    ("costs", "forced", "most", "budgets"),
    [
        ([1, 1, 1, 1], [], 3, [1, 2, 3]),
        ([7, 1, 1], [0], 2, [7, 8]),
        ([7, 1], [0], 1, [7]),
        ([0, 0, 4], [], 2, [0, 4]),
        ([0, 0], [], 2, [0]),
    ],
)
def test_budgets_are_costs_of_real_panels(costs, forced, most, budgets):
    assert budget_ladder(np.array(costs, float), np.array(forced, int), most) == budgets


def test_a_gap_is_a_term_only_on_request():
    X, y, _ = simulate(lambda z: z[0], 600, 3)
    X["m1"] = X.m1.mask((y == 0) & (X.m2 > 15))
    assert "missing(" not in fit(X, y, max_markers=2).formula_
    assert "missing(m1)" in fit(X, y, max_markers=2, missing_terms=True).formula_


def test_categories_of_like_risk_share_a_term_and_count_as_one_marker():
    rng = np.random.default_rng(0)
    site = rng.choice(list("abcdefgh"), 1500)
    risks = np.where(np.isin(site, ["b", "e", "g"]), 0.8, 0.2)
    X = pd.DataFrame({"site": site, "noise": rng.normal(size=len(site))})
    fitted = fit(X, rng.random(len(site)) < risks, max_markers=1)
    assert {feature.level for feature in features_of(terms_of(fitted.model_)[0])} == set("beg")
    assert np.abs(fitted.predict_proba(X)[:, 1] - risks).mean() < 0.04


def test_classes_share_one_panel_and_have_calibrated_risks():
    fitted = fit(*synthetic_cohort(600, n_classes=3), max_markers=2)
    X, y = synthetic_cohort(3000, seed=1, n_classes=3)
    assert sorted(fitted.markers_) == ["CA 15-3", "LYM%"]
    assert terms_of(fitted.model_, 0) == terms_of(fitted.model_, 2)
    confidence = fitted.predict_proba(X).max(axis=1).mean()
    assert confidence == pytest.approx(fitted.score(X, y), abs=0.04)


def test_wide_noise_gives_modest_risks():
    X, y, _ = simulate(lambda z: 0 * z[0], 400, 3000)
    assert fit(X[:150], y[:150]).predict_proba(X[150:])[:, 1].std() < 0.1


def test_repeated_rows_of_a_patient_are_not_taken_for_evidence():
    X, y, _ = simulate(lambda z: 0 * z[0], 460, 20)
    rows = np.repeat(np.arange(60), 10)
    grouped, naive = (fit(X.iloc[rows], y[rows], groups=groups) for groups in (rows, None))
    assert grouped.scores(X[60:]).std() < naive.scores(X[60:]).std() / 3


def test_a_large_cohort_with_few_cases_keeps_its_prevalence():
    X, y, risks = simulate(lambda z: 1.5 * z[0] - 5.5, 40_000, 3)
    predicted = fit(X, y, max_markers=1).predict_proba(X)[:, 1]
    assert predicted.mean() == pytest.approx(y.mean(), rel=0.02)
    assert np.abs(predicted - risks).mean() < 0.2 * risks.mean()


@pytest.mark.parametrize("y", [[0, 1], [0, 0, 0, 1], [0, 1, 2]])
def test_the_smallest_cohorts_give_cautious_risks(y):
    X = np.random.default_rng(0).normal(size=(len(y), 3))
    assert 0.02 < fit(X, y).predict_proba(X).min() < 0.51


@pytest.mark.parametrize("n_classes", [2, 4])
def test_slopes_agree_with_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(300, 4)), rng.uniform(0.5, 2, 300)
    y = (2 * X + rng.gumbel(size=X.shape))[:, :n_classes].argmax(axis=1)
    design = np.vstack([np.ones(300), X.T])
    outcomes = np.eye(n_classes)[y].T[int(n_classes == 2) :]
    misleading = 50 * rng.normal(size=outcomes.shape)
    slopes, _ = fit_slopes(design, outcomes, weights, misleading)
    oracle = LogisticRegression(C=1 / RIDGE, tol=1e-9).fit(X, y, weights).predict_proba(X).T
    np.testing.assert_allclose(risks_of(slopes @ design), oracle[-len(outcomes) :], atol=2e-3)


@pytest.mark.parametrize("seed", range(8))
def test_evolution_finds_what_an_exhaustive_search_does(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(2, 40, 12)) + rng.normal(size=(2, 40, 1))
    grams, moments = values.mT @ values + np.eye(12), 4 * rng.normal(size=(2, 12))
    reads = np.array([*((one // 2,) * 2 for one in range(10)), (0, 1), (2, 4)])
    prices, costs = rng.uniform(0, 0.3, 12), rng.uniform(1, 3, 5)

    def fitness(terms):
        uses = Counter(marker for term in terms for marker in set(reads[term]))
        if len(uses) > 3 or max(uses.values()) > 2 or costs[list(uses)].sum() > 5.5:
            return -np.inf
        gram, moment = grams[:, terms][:, :, terms], moments[:, terms, None]
        return (moment * np.linalg.solve(gram, moment)).sum() / 2 - prices[terms].sum()

    every = (list(one) for size in range(1, 7) for one in combinations(range(12), size))
    problem = Problem(grams, moments, reads, prices, np.zeros(5), costs, np.full(5, 2), 3, 5.5)
    lineage = [fitness(terms) for terms in evolve(problem, [], 200, rng)]
    assert lineage == sorted(lineage)
    assert lineage[-1] == pytest.approx(max(map(fitness, every)), rel=0.02)


def test_the_trees_learn_an_interaction():
    X, y, risks = simulate(lambda z: 4 * (z[0] > 0) * (z[1] > 0) - 2, 3000, 5)
    values = np.ascontiguousarray(X.T, np.float32)
    trees = boost(values, y.astype(float), np.ones(len(y)), np.random.default_rng(0))
    start = np.log(y.mean() / (1 - y.mean()))
    assert np.abs(expit(start + trees.score(values)) - risks).mean() < 0.05


def test_terms_form_no_peak_at_the_fill_value_where_gaps_tell_the_outcome():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    X = pd.DataFrame({"tested": rng.normal(size=2000), "age": rng.normal(y / 2)})
    X.loc[rng.random(2000) < np.where(y, 0.6, 0.1), "tested"] = np.nan
    line = pd.DataFrame({"tested": np.linspace(-2, 2, 401), "age": 0.0})
    steps = np.diff(FormulaClassifier(random_state=0).fit(X, y).scores(line))
    assert steps.min() >= 0 or steps.max() <= 0
