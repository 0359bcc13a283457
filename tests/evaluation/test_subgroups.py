import numpy as np
import pandas as pd
import pytest
from evaluation_cases import PATIENT, SCORE, Y, noisy, predictions_of
from pytest import approx
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from evomarker.evaluation.subgroups import (
    subgroup_metrics,
    subgroups_of,
)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.Series(["f", None, "m"], dtype="category"), ["f", "missing", "m"]),
        (pd.Series([1.0, 3.0, np.nan]), ["1", "3", "missing"]),
        (pd.Series([*range(40, 47), np.nan]), ["≤ 43"] * 4 + ["> 43"] * 3 + ["missing"]),
        (pd.Series([*range(5), *[9] * 6]), ["< 9"] * 5 + ["≥ 9"] * 6),
    ],
)
def test_subgroups_of_a_column(column, expected):
    assert list(subgroups_of(column)) == expected


def test_the_smallest_of_many_categories_are_pooled():
    found = subgroups_of(pd.Series(np.r_[PATIENT, PATIENT[50:]].astype(str)))
    assert set(found) == {*map(str, range(50, 80)), "(other)"}


def test_subgroups_are_counts_of_rows_with_wilsons_interval():
    y, scores, _ = noisy(400)
    rows = np.arange(400)
    sex = np.where(rows < 150, "m", "f")
    table = subgroup_metrics(predictions_of(y, scores), sex, rows % 4)
    men = table[table.subgroup == "m"].set_index("metric")
    assert men.value["auc"] == approx(roc_auc_score(y[:150], scores[:150]))
    found = scores[:150][y[:150] == 1] > 0
    own = men.loc["sensitivity"]
    assert (own.right, own.among) == (found.sum(), len(found))
    assert (own.low, own.high) == approx(proportion_confint(own.right, own.among, method="wilson"))


def test_a_subgroup_without_cases_has_counts_and_no_auc():
    labels = np.where((Y == 0) & (PATIENT < 9), "few", "rest")
    table = subgroup_metrics(predictions_of(Y, SCORE), labels, 0 * PATIENT)
    few, rest = table.query("metric == 'auc'").itertuples()
    assert few.cases == 0 and np.isnan(few.value)
    assert rest.value == approx(roc_auc_score(Y, SCORE, sample_weight=labels == "rest"))
