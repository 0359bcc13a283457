import numpy as np
from pytest import approx
from statsmodels.stats.inter_rater import fleiss_kappa

from evomarker.evaluation.stability import nogueira, recurring_subtrees, selection_frequency
from evomarker.expression.nodes import Defined, Feature, apply

A, B, C, D = map(Feature, "abcd")


def test_selection_frequency_and_stability_of_a_worked_example():
    panels = ["ab", "ac", "ab", "abd"]
    expected = [["a", 4, 1], ["b", 3, 0.75], ["c", 1, 0.25], ["d", 1, 0.25]]
    assert selection_frequency(panels).to_numpy().tolist() == expected
    assert nogueira(panels, 5) == approx(0.393939, abs=1e-6)


def test_stability_is_fleiss_kappa_of_splits_rating_markers():
    chosen = np.random.default_rng(0).random((12, 30)) < np.linspace(0, 0.9, 30) ** 3
    panels = [list(map(str, np.flatnonzero(row))) for row in chosen]
    votes = np.column_stack([chosen.sum(axis=0), (~chosen).sum(axis=0)])
    assert nogueira(panels, 30) == approx(fleiss_kappa(votes))


def test_stability_is_undefined_without_a_choice():
    assert np.isnan([nogueira(panels, 2) for panels in ([], ["a"], ["", ""], ["ab", "ab"])]).all()


def counts(*trees):
    table = recurring_subtrees([[tree] for tree in trees])
    return dict(zip(table["subtree"], table["count"], strict=True))


def test_subtrees_match_in_any_order_and_within_chains():
    twice = apply("or", apply("and", A, B), apply("not", apply("and", A, B)))
    chain = apply("and", B, apply("and", C, A))
    assert counts(twice, chain, apply("and", B, A), apply("or", A, B)) == {"a AND b": 3}
    assert counts(apply("lt", A, B), apply("gt", B, A), apply("gt", A, B)) == {"b > a": 2}


def test_what_differs_in_meaning_or_reads_no_marker_does_not_recur():
    assert not counts(apply("div", A, B), apply("div", B, A), A, A)
    assert not counts(*[apply("add", Defined("f1"), A), apply("add", 1, 2)] * 2)


def test_a_piece_is_found_deep_in_a_large_tree():
    large = apply("div", C, D)
    for constant in range(200):
        large = apply("sub", large, constant)
    assert counts(large, apply("log", apply("div", C, D))) == {"c / d": 2}
