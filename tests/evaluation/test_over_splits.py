import numpy as np
import pandas as pd
import pytest
from evaluation_cases import noisy, predictions_of
from pytest import approx
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn import metrics

from evomarker.evaluation import calibration_bins, delong, summarise
from evomarker.evaluation.over_splits import patient_intervals, with_pooled_ratios


def test_ratios_follow_from_the_mean_sensitivity_and_specificity():
    rates = {
        "sensitivity": [0.02, 0.04, 0.03, 0.05, 0.06],
        "specificity": [1, 1, 0.98, 0.99, 0.98],
    }
    results = pd.DataFrame(rates).assign(method="a", split=range(5), n_train=4, n_test=1, ppv=1.0)
    found = summarise(with_pooled_ratios(results, 0.01)).set_index("metric")
    y, called = [1, 1, 0, 0], [1, 0, 1, 0]
    cells = {"sample_weight": [0.01 * 0.04, 0.01 * 0.96, 0.99 * 0.01, 0.99 * 0.99]}
    assert found.value["ppv"] == approx(metrics.precision_score(y, called, **cells))
    assert found.value["npv"] == approx(metrics.precision_score(y, called, pos_label=0, **cells))
    assert found.value["f1"] == approx(metrics.f1_score(y, called, **cells))
    assert found.value["kappa"] == approx(metrics.cohen_kappa_score(y, called, **cells))
    assert found.low["ppv"] < found.value["ppv"] < found.high["ppv"] < 0.2


def test_the_interval_of_two_sites_is_that_of_their_patients():
    y, scores, _ = noisy(500)
    site = (np.arange(500) < 150).astype(int)
    found = patient_intervals(predictions_of(y, scores), site).set_index("metric").loc["auc"]
    each = [delong(y[site == one], scores[site == one], 0.0 * y[site == one]) for one in (0, 1)]
    assert found.value == approx(0.5 + np.mean([one.difference for one in each]))
    width = np.hypot(*(one.high - one.low for one in each)) / 2
    assert found.high - found.low == approx(width, rel=0.25)


def test_risks_that_are_right_for_a_prevalence_are_judged_right_in_a_case_control_sample():
    quantiles = norm.ppf((np.arange(2000) + 0.5) / 2000)
    y, marker = np.repeat([0, 1], 2000), np.r_[quantiles - 1, quantiles + 1]
    log_odds = 2 * marker + logit(0.01)
    found = predictions_of(y, log_odds, prevalence=0.01, rule="risk", value=0.02).metrics()
    assert (found["calibration_slope"], found["observed_over_expected"]) == approx(
        (1, 1), abs=0.03
    )
    cut = (logit(0.02) - logit(0.01)) / 2
    benefit = 0.01 * norm.sf(cut - 1) - 0.99 * norm.sf(cut + 1) * 0.02 / 0.98
    assert found["net_benefit"] == approx(benefit, rel=0.01)
    bins = calibration_bins(y, expit(log_odds), np.ones(4000), np.arange(4000), 0.01)
    assert bins.eval("low < risk < high").all()


@pytest.mark.parametrize("target", [0.8, 0.9, 1])
def test_methods_are_read_at_the_same_point_of_their_roc_curves(target):
    y, scores = (
        np.repeat([0, 1], 50),
        np.random.default_rng(0).normal(size=100) + np.repeat([0, 1], 50),
    )
    false_rate, found_rate, _ = metrics.roc_curve(y, scores, drop_intermediate=False)
    found = predictions_of(y, scores, rule="specificity", value=target).metrics()
    assert found["sensitivity_at_specificity"] == approx(
        found_rate[false_rate < 1.001 - target].max()
    )
    found = predictions_of(y, scores, rule="sensitivity", value=target).metrics()
    assert found["specificity_at_sensitivity"] == approx(
        1 - false_rate[found_rate > target - 0.001].min()
    )
    everyone = predictions_of(y, np.ones(100), rule="specificity", value=target).metrics()
    assert everyone["sensitivity_at_specificity"] == approx(1 - target, abs=1e-9)
