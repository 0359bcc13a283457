import numpy as np
import pytest
from evaluation_cases import TIED, Y, cohort_of
from hypothesis import given
from hypothesis import strategies as st

from evomarker.errors import ConfigError, DataError
from evomarker.evaluation.splits import SplitSettings, make_splits


@pytest.mark.parametrize("stratified", [True, False])
@pytest.mark.parametrize("cases", [74, 49, 15, 3])
def test_148_patients_split_into_104_and_44(cases, stratified):
    cohort = cohort_of(np.arange(148) < (cases if stratified else 74))
    settings = SplitSettings(kind="holdout", repeats=5, test_share=0.3, stratified=stratified)
    splits = make_splits(cohort, settings, seed=0)
    assert {(len(split.train), len(split.test)) for split in splits} == {(104, 44)}
    if stratified:
        assert all(abs(cohort.y[split.test].sum() - 0.3 * cases) < 1 for split in splits)


@given(st.integers(0, 10**6), st.sampled_from(["holdout", "kfold"]), st.booleans())
def test_a_patient_is_never_on_both_sides(seed, kind, stratified):
    rng = np.random.default_rng(seed)
    ids = rng.integers(60, size=200).astype(str)
    cohort = cohort_of(rng.integers(3, size=200), ids)
    settings = SplitSettings(kind=kind, repeats=2, stratified=stratified)
    for split in make_splits(cohort, settings, seed):
        assert not set(ids[split.train]) & set(ids[split.test])
        assert sorted([*split.train, *split.test]) == list(range(200))


def test_folds_cover_each_row_once_and_share_out_the_censored():
    cohort = cohort_of(Y, survival=TIED)
    splits = make_splits(cohort, SplitSettings(kind="kfold", folds=4, repeats=1), seed=3)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(80))
    for stratum in (~TIED.known, Y == 1):
        assert np.ptp([stratum[split.test].sum() for split in splits]) <= 1


@pytest.mark.parametrize("kind", ["holdout", "kfold"])
def test_a_split_depends_only_on_seed_and_index(kind):
    def tests(repeats, seed):
        splits = make_splits(cohort_of(Y), SplitSettings(kind=kind, repeats=repeats), seed)
        return [tuple(split.test) for split in splits]

    few, many = tests(2, seed=1), tests(4, seed=1)
    assert many[: len(few)] == few
    assert len(set(many)) == len(many)
    assert not set(few) & set(tests(2, seed=2))


def test_a_patient_of_two_sites_trains_for_neither():
    sites = np.repeat(["north", "east", "south"], 10)
    ids = np.arange(30).astype(str)
    ids[10] = ids[0]
    cohort = cohort_of(np.arange(30) % 2, ids)
    east, north, south = make_splits(cohort, SplitSettings(kind="site"), 0, sites)
    assert (east.label, list(east.test)) == ("east", list(range(10, 20)))
    assert not {0, 10} & {*east.train, *north.train}
    assert list(south.train) == list(range(20))


@pytest.mark.parametrize(
    ("sites", "error", "message"),
    [
        (None, ConfigError, "needs the column"),
        (np.array(["x"] * 80), DataError, "the column has 1"),
        (np.array([None, "x", "y", "y"] * 20), DataError, "20 rows have no site"),
        (Y.astype(str), DataError, "without site 0, 'a' has 0, 'b' has 22"),
    ],
)
def test_unfit_sites_are_refused(sites, error, message):
    with pytest.raises(error, match=message):
        make_splits(cohort_of(Y), SplitSettings(kind="site"), 0, sites)


def test_too_few_cases_are_counted_as_patients():
    ids = np.array([*map(str, range(40)), *"xxxyyyzzz"])
    cohort = cohort_of(np.arange(49) >= 40, ids)
    with pytest.raises(DataError, match=r"need 5 patients .* 'a' has 40, 'b' has 3.*most 3 folds"):
        make_splits(cohort, SplitSettings(folds=5), 0)
    assert len(make_splits(cohort, SplitSettings(folds=3, repeats=1), 0)) == 3
