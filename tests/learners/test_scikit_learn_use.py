"""What the base class does for every learner, as a scikit-learn user meets it."""

import numpy as np
import pandas as pd
import pytest
from contract import synthetic_cohort
from sklearn import config_context
from sklearn.exceptions import NotFittedError
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evomarker import BooleanGPClassifier, PanelClassifier
from evomarker.errors import ConfigError, DataError
from evomarker.learners.baselines.linear import LinearClassifier
from evomarker.preprocessing import rotation

X, Y = synthetic_cohort(80)


def risks(X, y=Y, **given):
    return LinearClassifier(random_state=0).fit(X, y, **given).predict_proba(X)


def test_routed_groups_reach_the_inner_folds_unasked():
    groups, grid = np.arange(80) // 4, {"panelclassifier__max_markers": np.array([2])}
    panel = PanelClassifier(max_evaluations=2e1, random_state=0)
    pipeline = make_pipeline(StandardScaler(), panel)
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, grid, cv=GroupKFold(2)).fit(X, Y, groups=groups)
    pipeline.set_params(**search.best_params_)
    grouped = pipeline.fit(X, Y, panelclassifier__groups=groups).predict_proba(X)
    np.testing.assert_array_equal(search.predict_proba(X), grouped)
    assert not np.array_equal(pipeline.fit(X, Y).predict_proba(X), grouped)


def test_a_table_without_names_may_hold_categories_and_nullable_numbers():
    named = X.assign(site=np.where(X.N > 0, "north", None), age=np.arange(80)).convert_dtypes()
    np.testing.assert_array_equal(risks(named.set_axis(range(10, 0, -1), axis=1)), risks(named))


@pytest.mark.parametrize("labels", [(False, True), (1, 2), (0.0, 1.0)])
def test_labels_may_be_held_as_objects(labels):
    np.testing.assert_array_equal(risks(X, np.array(labels, dtype=object)[Y]), risks(X))


def test_groups_may_be_a_table_of_one_column():
    groups = np.arange(80) // 2
    as_table = risks(X, groups=pd.DataFrame({"patient": groups}))
    np.testing.assert_array_equal(as_table, risks(X, groups=groups))


def test_markers_may_be_forced_by_a_tables_columns():
    panel = PanelClassifier(forced=X.columns[-2:], max_evaluations=1, random_state=0)
    assert set(X.columns[-2:]) <= set(panel.fit(X, Y).markers_)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"X": X.assign(N=X.N * 1e160)}, "'N' has a value beyond"),
        ({"X": X.assign(N=X.N * 1e-170)}, "'N' is all below"),
        ({"X": X.iloc[:, :0]}, "0 columns"),
        ({"y": np.array([0, "cancer"], dtype=object)[Y]}, "mixes kinds"),
        ({"groups": np.ones((80, 2))}, "several columns"),
        ({"sample_weight": np.full(80, 1e307)}, "sample_weight"),
    ],
)
def test_input_that_cannot_be_learned_from_is_named(given, message):
    with pytest.raises(DataError, match=message):
        risks(**{"X": X} | given)


def test_a_bad_seed_and_an_unfitted_formula_are_named():
    with pytest.raises(ConfigError, match="random_state"):
        BooleanGPClassifier(random_state=-1).fit(X, Y)
    with pytest.raises(NotFittedError):
        _ = BooleanGPClassifier().formula_


def test_one_wild_value_does_not_flatten_the_risks():
    (train, y), (test, truth) = synthetic_cohort(300), synthetic_cohort(600, seed=1)
    train.loc[0, "N"] = 99_999_999
    fitted = LinearClassifier(random_state=0).fit(train, y)
    assert brier_score_loss(truth, fitted.predict_proba(test)[:, 1]) < 0.1


def test_a_rotation_in_its_own_thread_gives_the_same_model(monkeypatch):
    expected = risks(X)
    monkeypatch.setattr(rotation, "_WORK_AT_A_TIME", 0)
    np.testing.assert_array_equal(risks(X), expected)
