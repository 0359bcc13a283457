"""What M3GP and GSGP share: leaves, the sample of rows, and tournaments."""

import numpy as np
import pytest

from evomarker.evolution.tournament import winners
from evomarker.expression.nodes import Feature
from evomarker.learners.markers import Markers
from evomarker.learners.training import Training
from evomarker.model.scorer import evaluate
from evomarker.outcomes import Classes
from evomarker.preprocessing.leaves import learn_leaves
from evomarker.preprocessing.scaling import standardised


def test_leaves_are_positive_of_unit_spread_and_equal_to_their_formulas():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=400)
    skewed = np.exp(2 * normal)
    rare = np.arange(400) == 0
    X = np.column_stack([140 + normal, 1e6 * skewed, skewed * (normal > -1), -skewed, rare])
    leaves = learn_leaves(X)
    values = leaves.apply(X)
    assert (~np.isnan(leaves.shift)).tolist() == [False, True, True, False, False]
    assert values.min() > 0.8
    np.testing.assert_allclose(values.std(axis=0), 1, atol=0.05)
    features = tuple(map(Feature, "abcde"))
    clipped = dict(zip(features, X.clip(leaves.low, leaves.high).T, strict=True))
    for column, expected in enumerate(values.T):
        np.testing.assert_allclose(evaluate(leaves.node(features, column), clipped), expected)


def test_a_sample_keeps_small_classes_whole_and_each_classs_weight():
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1, 2], [900, 10, 300]))
    markers = Markers(("a",), np.arange(len(y), dtype=float)[:, None], {})
    training = Training.build(
        markers, Classes(y, ("a", "b", "c")), rng.uniform(1, 2, len(y)), np.arange(len(y))
    )
    rows = training.subsample(210, rng)
    assert rows.y.tolist() == [0] * 100 + [1] * 10 + [2] * 100
    assert len(np.unique(rows.X)) == 210
    np.testing.assert_allclose(rows.prevalence, training.prevalence)
    assert len(training.subsample(len(y), rng)) == len(y)


def test_constant_and_undefined_outputs_become_zeros():
    values = np.array([[1, 3], [5, 5], [1, np.nan], [1e-7, 0], [3e38, -3e38]], np.float32)
    standard, means, scales = standardised(values, typical=1)
    assert standard.tolist() == [[-1, 1]] + [[0, 0]] * 4
    assert means.tolist() == [2, 0, 0, 0, 0] and scales.tolist() == [1, 0, 0, 0, 0]


@pytest.mark.parametrize("size", [1, 5])
def test_tournaments_are_won_as_often_as_when_entrants_are_drawn(size):
    rng, ranking = np.random.default_rng(0), np.array([3, 0, 4, 1, 2])
    drawn = ranking[rng.integers(5, size=(50_000, size)).min(axis=1)]
    won = winners(ranking, 50_000, size, rng)
    np.testing.assert_allclose(*(np.bincount(one, minlength=5) for one in (won, drawn)), atol=500)
