"""Literal values are from R's survival 3.5.3 or scikit-survival 0.28, as each test says."""

import numpy as np
import pytest
from evaluation_cases import ONES, PATIENT, SCORE, TIED, UNTIED, predictions_of
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from evomarker.errors import DataError
from evomarker.outcomes import TimeToEvent
from evomarker.stats.discrimination import concordance
from evomarker.stats.kaplan_meier import (
    kaplan_meier,
    log_rank,
    median_follow_up,
    numbers_at_risk,
)


def tied_follow_up(seed, n=40):
    rng = np.random.default_rng(seed)
    return TimeToEvent(np.append(rng.integers(9, size=n - 1), 9.0), rng.random(n) < 0.6, (5.0,))


def as_censored_data(survival, rows=slice(None)):
    return stats.CensoredData.right_censored(survival.time[rows], ~survival.event[rows])


@given(st.integers(0, 10**6))
def test_weighted_risk_is_the_kaplan_meier_risk_despite_ties(seed):
    survival = tied_follow_up(seed)
    weights = survival.weights()
    assert weights.sum() == approx(40)
    assert ((weights > 0) == survival.known).all()
    expected = stats.ecdf(as_censored_data(survival)).cdf.evaluate(5.0)
    assert weights @ survival.event_by_horizon / 40 == approx(expected)


def test_weights_come_from_the_reference_even_past_its_follow_up():
    reference = TimeToEvent(
        np.array([1.0, 2, 3, 5]), np.array([False, True, False, False]), (5.0,)
    )
    test = TimeToEvent(
        np.array([1.0, 2, 4, 5, 99]), np.array([True, True, False, False, True]), (5.0,)
    )
    assert test.weights(reference) == approx([1, 4 / 3, 0, 8 / 3, 8 / 3])


def test_a_horizon_past_follow_up_is_refused():
    with pytest.raises(DataError, match=r"horizon of 3650: the longest follow-up is 22\. Choose"):
        TimeToEvent(TIED.time, TIED.event, (3650.0,)).weights()


def test_weighted_metrics_match_scikit_survival():
    found = predictions_of(UNTIED.event_by_horizon, SCORE - 3, survival=UNTIED).metrics()
    expected = {
        "auc": 0.6225955,
        "brier": 0.26153834,
        "c_index": 0.54548007,
        "c_index_uno": 0.59639421,
    }
    assert {name: found[name] for name in expected} == approx(expected)


def test_concordance_with_tied_times_matches_r():
    found = concordance(TIED, SCORE, TIED.weights())
    assert (found.harrell, found.uno) == approx((0.5588907947, 0.5913887635))


@given(st.integers(0, 10**6), st.integers(1, 40))
def test_concordance_counts_what_a_loop_over_pairs_counts(seed, distinct):
    survival = tied_follow_up(seed)
    scores = np.random.default_rng(seed + 1).integers(distinct, size=40) / 7
    time, event = survival.time[:, None], survival.event[:, None]
    comparable = event & ((time < time.T) | ((time == time.T) & ~event.T))
    expected = (np.sign(scores[:, None] - scores)[comparable].mean() + 1) / 2
    assert concordance(survival, scores, np.ones(40)).harrell == approx(expected)


def test_kaplan_meier_matches_r():
    curve = kaplan_meier(TIED.time, TIED.event).set_index("time").loc[[5, 12, 18]]
    expected = [
        [74, 0.9740259740, 0.9001153668, 0.9934399777],
        [46, 0.6640156062, 0.5351350892, 0.7648029042],
        [15, 0.2590293260, 0.1507733067, 0.3811967445],
    ]
    assert curve[["at_risk", "survival", "low", "high"]].to_numpy() == approx(np.array(expected))
    assert list(numbers_at_risk(TIED.time, np.array([0, 5, 12, 18, 99]))) == [80, 74, 46, 15, 0]
    assert median_follow_up(TIED.time, TIED.event) == 19


def test_log_rank_of_three_groups_matches_r():
    found = log_rank(TIED.time, TIED.event, PATIENT % 3)
    assert (found.chi_squared, found.df, found.p) == approx((0.6966787965, 2, 0.7058592682))


def test_log_rank_of_two_groups_matches_scipy():
    high = SCORE > 3
    expected = stats.logrank(as_censored_data(TIED, high), as_censored_data(TIED, ~high))
    assert log_rank(TIED.time, TIED.event, high).p == approx(expected.pvalue)


def test_what_follow_up_cannot_show_is_nan():
    nobody = np.zeros(80, bool)
    assert np.isnan(log_rank(TIED.time, TIED.event, ONES).p)
    assert np.isnan(log_rank(TIED.time, nobody, PATIENT % 2).p)
    assert np.isnan(log_rank(np.array([1.0, 2, 3]), PATIENT[:3] > 0, PATIENT[:3] > 0).p)
    assert np.isnan(concordance(TimeToEvent(TIED.time, nobody, (5.0,)), SCORE, ONES).harrell)
    assert np.isnan(median_follow_up(TIED.time, ~nobody))
    ends = kaplan_meier(np.array([1.0, 2]), np.array([False, True]))
    assert list(ends["survival"]) == [1, 0]
    assert ends[["low", "high"]].isna().all(axis=None)
