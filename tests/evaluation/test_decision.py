import numpy as np
import pytest
from evaluation_cases import ONES, SCORE, Y, noisy
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from sklearn.metrics import roc_curve

from evomarker.evaluation.decision import DecisionSettings, choose_threshold
from evomarker.model.outputs import Link

LINK = Link(2.0, (-1.0,))


def threshold(rule, value, scores=SCORE, y=Y, weights=ONES):
    return choose_threshold(
        DecisionSettings(rule=rule, value=value), 7.0, LINK, scores, y, weights
    )


def test_own_risk_and_cost_rules():
    assert threshold("own", None) == 7.0
    cuts = np.array([threshold("risk", 0.2), threshold("cost", 9)])
    assert LINK.probabilities(cuts)[:, 1] == pytest.approx([0.2, 0.1], abs=1e-5)
    assert cuts.tolist() == [-0.19315, -0.59861]


@given(
    st.integers(0, 10**6), st.sampled_from([0.05, 0.5, 0.9, 1]), st.sampled_from([1e-9, 1, 1e9])
)
def test_a_target_is_met_at_the_best_point_of_the_roc_curve(seed, target, scale):
    y, scores, weights = noisy(60, seed=seed)
    scores *= scale
    false_rate, found_rate, _ = roc_curve(
        y, scores, sample_weight=weights, drop_intermediate=False
    )
    rates = {"sensitivity": (1, found_rate), "specificity": (0, 1 - false_rate)}
    for rule, (own, curve) in rates.items():
        right = (scores > threshold(rule, target, scores, y, weights)) == y
        reached, other = (
            np.average(right, weights=weights * (y == one)) for one in (own, 1 - own)
        )
        assert reached >= target - 1e-9
        other_curve = 1 - false_rate if own else found_rate
        assert other == pytest.approx(other_curve[curve >= target - 1e-9].max())


def test_nine_of_ten_meets_ninety_percent():
    scores = np.arange(20.0)
    assert threshold("sensitivity", 0.9, scores, scores >= 10, np.full(20, 0.1)) == 10.5
    assert threshold("specificity", 0.9, scores, scores >= 10, np.full(20, 0.1)) == 8.5


@pytest.mark.parametrize(
    ("rule", "value"), [("own", 0.3), ("risk", None), ("risk", 1), ("sensitivity", 90)]
)
def test_a_value_must_suit_its_rule(rule, value):
    with pytest.raises(ValidationError, match="needs"):
        DecisionSettings(rule=rule, value=value)
