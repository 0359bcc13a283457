from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests

from evomarker.errors import ConfigError
from evomarker.evaluation.comparison import (
    compare,
    corrected_t,
    describe_pairs,
    holm,
    plain_anova,
    plain_t_tests,
    ranks,
    summarise,
)

DIFFERENCES = np.array([0.02, 0.05, -0.01, 0.03, 0.04, 0, 0.06, 0.01, 0.02, 0.03])
BASE = np.linspace(0.6, 0.8, 10)
AUCS = {"gp": BASE + DIFFERENCES, "svm": BASE, "forest": BASE[::-1] - 0.2}


def results_of(values, metric="auc"):
    return pd.DataFrame(
        {"method": method, "split": split, "n_train": 70, "n_test": 30, metric: value}
        for method, own in values.items()
        for split, value in enumerate(own)
    )


def test_corrected_t_is_the_paired_t_shrunk_by_the_overlap():
    found = corrected_t(DIFFERENCES, 30 / 70)
    assert (found.statistic, found.p) == approx((1.582395, 0.148019), abs=1e-6)
    plain = stats.ttest_1samp(DIFFERENCES, 0)
    assert found.statistic == approx(plain.statistic / np.sqrt(1 + 10 * 30 / 70))
    expected = (0.025, *plain.confidence_interval(), plain.statistic, plain.pvalue)
    assert astuple(corrected_t(DIFFERENCES, 0)) == approx(expected)


def test_differences_that_never_vary():
    assert corrected_t(BASE + 0.1 - BASE - 0.1, 0.25).p == 1
    assert corrected_t(np.full(5, 0.1), 0.25).p == approx(stats.binomtest(5, 5).pvalue)
    assert np.isnan([corrected_t(DIFFERENCES[:n], 0.25).p for n in (0, 1)]).all()


def test_pairs_are_described_in_the_direction_of_the_metric():
    (row,) = describe_pairs(results_of(AUCS), "auc", ["gp", "svm"]).itertuples()
    assert (row.difference, row.first_ahead, row.second_ahead) == approx((0.025, 8, 1))
    errors = describe_pairs(results_of(AUCS, "errors"), "errors", ["gp", "svm"])
    assert errors.first_ahead[0] == 1


def test_holm_matches_statsmodels_and_skips_nan():
    p = np.array([0.04, 0.001, 0.03, 0.03, 0.9, 0.012])
    expected = multipletests(p, method="holm")[1]
    assert holm(np.insert(p, 2, np.nan)) == approx(np.insert(expected, 2, np.nan), nan_ok=True)


def test_methods_are_paired_by_split_and_adjusted_within_the_family():
    results = results_of(AUCS)
    table = compare(results, "auc")
    assert table["p"][0] == approx(0.148019, abs=1e-6)
    assert table["p_holm"].to_numpy() == approx(multipletests(table["p"], method="holm")[1])
    gappy = results.drop(index=3).sample(frac=1, random_state=0)
    (row,) = compare(gappy, "auc", [("svm", "gp")]).itertuples()
    expected = corrected_t(-np.delete(DIFFERENCES, 3), 3 / 7)
    assert (row.n_splits, row.difference, row.p_holm) == approx(
        (9, expected.difference, expected.p)
    )
    assert compare(results[:10], "auc").empty


def test_summary_intervals_are_corrected_and_stay_in_range():
    values = {"gp": AUCS["gp"], "top": [1, 1, 0.8], "flat": [0.5] * 3, "none": [np.nan]}
    table = summarise(results_of(values)).query("metric == 'auc'").set_index("method")
    sem = stats.sem(AUCS["gp"])
    interval = stats.t.interval(0.95, 9, AUCS["gp"].mean(), sem * np.sqrt(1 + 10 * 3 / 7))
    assert list(table.loc["gp", ["low", "high", "plain_sem"]]) == approx([*interval, sem])
    assert table.loc["top", "high"] == 1
    assert table.loc[["flat", "none"], "low"].isna().all()


def test_ranks_follow_the_metrics_direction_and_share_ties():
    values = {"a": [1, 2, 5], "b": [1, 3, 4], "c": [2, 9, 9]}
    table = ranks(results_of(values, "errors"), "errors")
    expected = stats.rankdata(list(values.values()), axis=0).mean(axis=1)
    assert list(table["mean_rank"]) == approx(expected)
    assert list(table["wins"]) == approx([0.5, 0.5, 0])
    assert ranks(results_of(values), "auc")["mean_rank"][2] == 1


def test_the_papers_tests_match_scipy():
    results = results_of(AUCS).drop(index=29)
    groups = [AUCS["gp"], AUCS["svm"], AUCS["forest"][:9]]
    anova = plain_anova(results, "auc")
    assert (anova.f, anova.p) == approx(tuple(stats.f_oneway(*groups)))
    expected = [tuple(stats.ttest_ind(groups[1], other)) for other in groups[::2]]
    found = plain_t_tests(results, "auc", "svm")[["statistic", "p"]]
    assert found.to_numpy() == approx(np.array(expected))
    assert np.isnan(plain_anova(results.query("split == 0"), "auc").p)


def test_unknown_names_get_a_suggestion():
    with pytest.raises(ConfigError, match="Did you mean 'auc'"):
        compare(results_of(AUCS), "AUC")
    with pytest.raises(ConfigError, match="Did you mean 'forest'"):
        compare(results_of(AUCS), "auc", [("gp", "forrest")])
