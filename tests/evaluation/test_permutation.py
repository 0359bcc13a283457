import numpy as np
from evaluation_cases import PATIENT, TIED, UNTIED, Y, cohort_of
from pytest import approx
from scipy import stats

from evomarker.evaluation.permutation import permutation_p, shuffle_outcome


def outcomes(cohort):
    """Each patient's sequence of outcomes, in an order that ignores who has it."""
    rows = np.column_stack([cohort.y, cohort.outcome.time, cohort.outcome.event])
    return sorted(rows[cohort.ids == one].tolist() for one in set(cohort.ids))


def test_patients_with_unequal_rows_swap_one_outcome_each():
    rng = np.random.default_rng(0)
    owner = rng.permutation(np.repeat(PATIENT, 1 + 2 * Y))
    cohort = cohort_of(Y[owner], owner.astype(str), TIED.take(owner))
    shuffled = shuffle_outcome(cohort, rng)
    assert all(rows == rows[:1] * len(rows) for rows in outcomes(shuffled))
    assert sorted(rows[0] for rows in outcomes(shuffled)) == [rows[0] for rows in outcomes(cohort)]
    assert (shuffled.y != cohort.y).mean() > 0.3
    assert shuffled.X is cohort.X


def test_outcomes_that_change_within_a_patient_move_as_a_sequence():
    rng = np.random.default_rng(0)
    cohort = cohort_of(UNTIED.event_by_horizon, rng.integers(40, size=80).astype(str), UNTIED)
    shuffled = shuffle_outcome(cohort, rng)
    assert outcomes(shuffled) == outcomes(cohort)
    assert (shuffled.outcome.time != UNTIED.time).mean() > 0.5


def test_the_p_value_matches_scipy():
    samples = (np.array([3.0, 5, 4, 6, 4, 7, 5]), np.array([2.0, 4, 3, 5, 4, 3, 6]))
    for side in ("greater", "less"):
        test = stats.permutation_test(
            samples, lambda a, b: a.mean() - b.mean(), n_resamples=99, alternative=side, rng=0
        )
        found = permutation_p(test.statistic, test.null_distribution, side == "greater")
        assert found == approx(test.pvalue)
    assert permutation_p(0.9, np.array([0.5, np.nan, 0.6])) == approx(1 / 3)
    assert np.isnan(permutation_p(np.nan, np.array([0.5])))
