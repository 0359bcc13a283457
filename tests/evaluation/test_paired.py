from dataclasses import replace

import numpy as np
import pytest
from evaluation_cases import SCORE, TIED, Y, noisy, predictions_of
from pytest import approx
from scipy import stats
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from evomarker.evaluation import delong
from evomarker.evaluation.paired import paired_difference, widened_auc
from evomarker.evaluation.predictions import HeldOut
from evomarker.stats.intervals import Estimate, Z

OTHER = SCORE + np.arange(80) * 11 % 7


def held(y, scores, splits=None, **options):
    rows = np.arange(len(y))
    return HeldOut(
        "", predictions_of(y, scores, **options), rows, 0 * rows if splits is None else splits
    )


def error_of(found):
    return (found.high - found.difference) / Z


def test_one_split_is_delongs_test():
    found, expected = (
        paired_difference(held(Y, SCORE), held(Y, OTHER), "auc"),
        delong(Y, SCORE, OTHER),
    )
    assert (found.difference, found.low, found.p) == approx(
        (expected.difference, expected.low, expected.p)
    )


def test_a_patient_counts_once_however_often_measured_or_held_out():
    pair = [held(Y, scores) for scores in (SCORE, OTHER)]
    once = paired_difference(*pair, "auc")
    twice = [one.take(np.tile(np.arange(80), 2)) for one in pair]
    as_rows = paired_difference(*(replace(one, rows=np.arange(160)) for one in twice), "auc")
    as_splits = paired_difference(
        *(replace(one, splits=np.arange(160) // 80) for one in twice), "auc"
    )
    assert (as_rows.low, as_rows.patients) == approx((once.low, 80))
    assert error_of(as_splits) == approx(np.sqrt(2) * error_of(once))


@pytest.mark.parametrize("metric", ["accuracy", "errors", "brier"])
def test_a_mean_of_losses_has_the_error_of_the_paired_t_test(metric):
    pair = [held(Y, scores - scores.mean()) for scores in (SCORE, OTHER)]
    losses = [
        (one.risks[:, 1] - Y) ** 2 if metric == "brier" else 1.0 * (one.predicted != Y)
        for one in (each.predictions for each in pair)
    ]
    expected = stats.sem(losses[0] - losses[1]) * (80 if metric == "errors" else 1)
    assert error_of(paired_difference(*pair, metric)) == approx(expected)


@pytest.mark.parametrize(
    ("metric", "n_classes"), [("auc", 2), ("auc", 3), ("classwise_accuracy", 3), ("kappa", 2)]
)
def test_weighted_folds_have_twice_the_variance_of_the_jackknife(metric, n_classes):
    y, scores, weights = noisy(120, n_classes)
    other, fold = scores + np.random.default_rng(1).normal(size=scores.shape), np.arange(120) % 2
    pair = [held(y, one, fold, weights=weights) for one in (scores, other)]

    def gap(kept):
        ours, theirs = (
            np.mean([one.predictions.take(kept & (fold == at)).metrics()[metric] for at in (0, 1)])
            for one in pair
        )
        return ours - theirs

    jackknife = 119 * np.var([gap(np.arange(120) != row) for row in range(120)])
    assert error_of(paired_difference(*pair, metric)) == approx(np.sqrt(2 * jackknife), rel=0.12)


def test_an_aucs_interval_is_no_narrower_than_its_patients_allow():
    twice = held(
        np.tile(Y, 2), np.tile(SCORE, 2), np.arange(160) // 80, patients=np.arange(160) % 80
    )
    value, alone = roc_auc_score(Y, SCORE), delong(Y, SCORE, 0 * SCORE)
    narrow, wide = (Estimate(value, value - margin, value + margin) for margin in (0.001, 0.3))
    margin = np.sqrt(2) * (alone.high - alone.difference) / (value - value**2)
    assert logit(widened_auc(twice, narrow).low) == approx(logit(value) - margin)
    assert widened_auc(twice, wide) == wide


def test_a_c_index_has_the_error_of_rs_survival():
    found = paired_difference(*(held(Y, one, survival=TIED) for one in (SCORE, OTHER)), "c_index")
    # concordance() of both scores in survival 3.5.3, and the contrast of its covariance.
    assert found.difference == approx(-0.0320183, abs=1e-6)
    assert error_of(found) == approx(0.03765703, rel=0.12)


def test_sites_that_disagree_widen_the_interval_to_their_t_interval():
    rng = np.random.default_rng(0)
    y, site = np.arange(8000) % 2, np.arange(8000) // 2000
    ours, theirs = rng.normal(size=(2, 8000)) + y * np.array(
        [np.array([3, 3, 3, 0])[site], 1 + 0 * y]
    )
    pair = [held(y, scores, site) for scores in (ours, theirs)]
    gaps = [
        roc_auc_score(y[rows], ours[rows]) - roc_auc_score(y[rows], theirs[rows])
        for rows in (site == one for one in range(4))
    ]
    found = paired_difference(*pair, "auc", sites=True)
    assert found.low == approx(stats.ttest_1samp(gaps, 0).confidence_interval().low)
    assert (found.answer, paired_difference(*pair, "auc").answer) == (
        "no difference shown",
        "better",
    )


def test_answer_interval_and_p_agree():
    answers = set()
    for seed in range(40):
        y, scores, _ = noisy(60, seed=seed)
        pair = [held(y, scores), held(y, np.roll(scores, 1) + scores * (seed % 3))][
            :: 1 - seed % 2 * 2
        ]
        found = paired_difference(*pair, "auc", candidates=1 + seed % 4)
        assert (found.p < 0.05) == (found.answer != "no difference shown")
        assert (found.low > 0, found.high < 0) == (
            found.answer == "better",
            found.answer == "worse",
        )
        answers.add(found.answer)
    assert len(answers) == 3


def test_what_cannot_be_tested_is_not():
    own = held(Y, SCORE)
    assert paired_difference(own, own, "auc").answer == "no difference shown"
    assert paired_difference(own, own.take(Y > 1), "auc").answer == "not tested"
    few = (Y == 0) | (Y.cumsum() < 4)
    assert paired_difference(held(Y, Y - 0.5), own.take(few), "auc").answer == "not tested"


@pytest.mark.parametrize("target", [0.8, 0.97])
def test_partial_auc_is_scikit_learns(target):
    y, scores, weights = noisy(300)
    for rule, sign in (("specificity", 1), ("sensitivity", -1)):
        found = predictions_of(y, scores, weights, rule=rule, value=target).metrics()[
            "partial_auc"
        ]
        cases = y if sign > 0 else 1 - y
        expected = roc_auc_score(cases, sign * scores, sample_weight=weights, max_fpr=1 - target)
        assert found == approx(expected)
