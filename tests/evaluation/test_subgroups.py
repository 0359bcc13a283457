import numpy as np
import pandas as pd
import pytest
from evaluation_cases import PATIENT, SCORE, Y, noisy, predictions_of
from pytest import approx
from sklearn.metrics import roc_auc_score

from evomarker.errors import DataError
from evomarker.evaluation.subgroups import (
    subgroup_metrics,
    subgroup_metrics_over_splits,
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


def test_a_column_of_names_is_refused():
    with pytest.raises(DataError, match="'name' has 80 categories"):
        subgroups_of(pd.Series(PATIENT.astype(str), name="name"))


def test_subgroups_of_a_study_are_averaged_over_splits():
    y, scores, weights = noisy(400)
    rows = np.arange(400)
    sex, splits = np.where(rows < 150, "m", "f"), rows % 4
    held = predictions_of(y, scores, weights, patients=rows // 2)
    table = subgroup_metrics_over_splits(held, sex, splits, 1 / 3).set_index(
        ["subgroup", "metric"]
    )
    men = weights * (sex == "m")
    aucs = [roc_auc_score(y, scores, sample_weight=men * (splits == one)) for one in range(4)]
    found = table.loc["m", "auc"]
    assert found["low"] < found["value"] == approx(np.mean(aucs))
    assert found["patients"] == len(set(rows[men > 0] // 2))


def test_a_subgroup_without_cases_has_counts_and_no_auc():
    labels = np.where((Y == 0) & (PATIENT < 9), "few", "rest")
    table = subgroup_metrics(predictions_of(Y, SCORE), labels, np.random.default_rng(0))
    few, rest = table.query("metric == 'auc'").itertuples()
    assert few.cases == 0 and np.isnan(few.value)
    assert rest.value == approx(roc_auc_score(Y, SCORE, sample_weight=labels == "rest"))
