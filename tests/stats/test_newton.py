import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

from evomarker.stats.losses import ConditionalLogit, Logistic, Softmax
from evomarker.stats.newton import minimise


def problem(seed, n_rows=80):
    rng = np.random.default_rng(seed)
    design = np.vstack([np.ones(n_rows), rng.normal(size=(3, n_rows))])
    return rng, design, rng.uniform(0.2, 3, n_rows)


@pytest.mark.parametrize("seed", range(3))
def test_soft_targets_weights_and_offsets_agree_with_statsmodels(seed):
    rng, design, weights = problem(seed)
    targets, offset = expit(2 * design[1] + rng.normal(size=80)), rng.normal(size=80)
    theirs = GLM(targets, design.T, Binomial(), offset=offset, var_weights=weights).fit()
    ours = minimise(Logistic(targets, weights), design, offset=offset)
    assert ours.converged
    np.testing.assert_allclose(ours.coefficients, theirs.params, atol=1e-7)
    np.testing.assert_allclose(np.linalg.inv(ours.curvature), theirs.cov_params(), atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_a_ridge_softmax_agrees_with_scikit_learn(seed):
    rng, design, weights = problem(seed)
    y = (design[1:] + rng.normal(size=(3, 80))).argmax(axis=0)
    theirs = LogisticRegression(C=0.5, tol=1e-10).fit(design[1:].T, y, weights)
    loss = Softmax(np.eye(3)[:, y], weights)
    ours = minimise(loss, design, ridge=np.array([0, 2, 2, 2]))
    np.testing.assert_allclose(ours.coefficients[:, 1:], theirs.coef_, atol=1e-5)
    risks = theirs.predict_proba(design[1:].T)
    np.testing.assert_allclose(loss.risks(ours.scores).T, risks, atol=1e-5)


def test_shared_coefficients_have_the_derivatives_of_their_loss():
    rng, _, weights = problem(0)
    loss = ConditionalLogit(Softmax(rng.dirichlet(np.ones(3), 80).T, weights))
    design, at = rng.normal(size=(2, 240)), rng.normal(size=2)

    def gradient(coefficients):
        return loss.derivatives(coefficients @ design, design)[0] @ design.T

    numeric = approx_fprime(at, lambda coefficients: loss.value(coefficients @ design))
    np.testing.assert_allclose(gradient(at), numeric, rtol=1e-4)
    curvature = loss.derivatives(at @ design, design)[1]
    np.testing.assert_allclose(curvature, approx_fprime(at, gradient), rtol=1e-4)


def test_a_far_start_and_a_repeated_term_reach_the_same_scores():
    rng, design, weights = problem(1)
    loss = Logistic((rng.random(80) < expit(design[1])).astype(float), weights)
    expected = minimise(loss, design).scores
    far = minimise(loss, design, start=np.full(4, 30.0))
    np.testing.assert_allclose(far.scores, expected, atol=1e-6)
    np.testing.assert_allclose(minimise(loss, design[[0, 1, 1, 2, 3]]).scores, expected, atol=1e-6)


def test_separable_classes_have_no_minimum():
    _, design, weights = problem(2)
    assert not minimise(Logistic((design[1] > 0).astype(float), weights), design).converged
