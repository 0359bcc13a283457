import numpy as np
import pytest
from evaluation_cases import ONES, PATIENT, RISK, SCORE, Y, noisy
from pytest import approx
from sklearn import calibration, metrics
from statsmodels.stats.proportion import proportion_confint

from evomarker.evaluation.curves import (
    calibration_bins,
    counted_once,
    decision_curve,
    first_of_each,
    mean_roc,
    roc_curve,
    smooth_calibration,
)


def test_roc_matches_scikit_learn():
    y, scores, weights = noisy(200)
    expected = metrics.roc_curve(y, scores, sample_weight=weights, drop_intermediate=False)
    assert roc_curve(y, scores, weights).to_numpy().transpose() == approx(np.array(expected[:2]))


def test_the_mean_roc_has_the_mean_auc_whatever_each_splits_scale():
    y, scores, weights = noisy(600)
    splits = np.arange(600) % 6
    curve = mean_roc(y, scores + 100 * splits, weights, splits, 0.2)
    aucs = [
        metrics.roc_auc_score(y, scores, sample_weight=weights * (splits == one))
        for one in range(6)
    ]
    area = np.trapezoid(curve["sensitivity"], curve["false_positive_rate"])
    assert area == approx(np.mean(aucs), abs=0.003)
    assert curve["low"][30] < curve["sensitivity"][30] < curve["high"][30]


def test_calibration_bins_match_scikit_learn_and_wilson():
    rng = np.random.default_rng(0)
    risks = rng.random(300)
    y = (rng.random(300) < risks).astype(int)
    bins = calibration_bins(y, risks, np.ones(300), np.arange(300))
    expected = calibration.calibration_curve(y, risks, n_bins=10, strategy="quantile")
    assert bins[["observed", "risk"]].to_numpy().transpose() == approx(np.array(expected))
    interval = proportion_confint(30 * expected[0], 30, method="wilson")
    assert bins[["low", "high"]].to_numpy().transpose() == approx(np.array(interval))


def test_holding_a_patient_out_again_adds_no_evidence():
    rows = np.repeat(PATIENT, 1 + PATIENT % 4)
    again, once = (Y[rows], RISK[rows], counted_once(rows)), (Y, RISK, ONES)
    expected = calibration_bins(*once, PATIENT).to_numpy()
    assert calibration_bins(*again, rows).to_numpy() == approx(expected)
    for draw in (decision_curve, smooth_calibration):
        assert draw(*again).to_numpy() == approx(draw(*once).to_numpy())
    assert list(first_of_each(np.array([7, 3, 7, 5, 3]))) == [0, 1, 3]


def test_the_smooth_curve_matches_a_natural_spline_fit_in_r():
    curve = smooth_calibration(Y, RISK, ONES).iloc[[0, 50, 100]]
    assert list(curve["observed"]) == approx([0.2529216740, 0.2274752969, 0.4475148877])


def test_a_rule_has_two_bins_and_no_smooth_curve():
    risks = np.where(SCORE > 5, 0.7, 0.2)
    assert list(calibration_bins(Y, risks, ONES, PATIENT)["risk"]) == approx([0.2, 0.7])
    assert smooth_calibration(Y, risks, ONES).empty
    assert smooth_calibration((RISK > 0.5).astype(int), RISK, ONES).empty


@pytest.mark.parametrize(
    ("prevalence", "model", "treat_all"),
    [
        (None, [0.15972222, 0.01071429, -0.2375], [0.19444444, -0.03571429, -0.8125]),
        (0.1, [0.00078370, -0.15127631, -0.41551724], [0, -0.28571429, -1.25]),
    ],
)
def test_decision_curves_match_dcurves(prevalence, model, treat_all):
    curve = decision_curve(Y, RISK, ONES, prevalence).set_index("threshold").loc[[0.1, 0.3, 0.6]]
    assert curve.to_numpy().transpose() == approx(np.array([model, treat_all]), abs=1e-8)


def test_curves_of_too_little_data_are_empty():
    assert roc_curve(0 * Y, SCORE, ONES).empty
    assert mean_roc(0 * Y, SCORE, ONES, PATIENT % 2, 1.0).empty
    assert calibration_bins(Y, RISK, 0 * ONES, PATIENT).empty
    assert smooth_calibration(Y, RISK, 0 * ONES).empty
