"""A Polars table gives what the same pandas table gives."""

import numpy as np
import pandas as pd
import polars as pl
from studies import synthetic_table

from evomarker import read_cohort
from evomarker.data.prepared import cohort_hash
from evomarker.learners.baselines.linear import LinearClassifier
from evomarker.outcomes import TimeToEvent

TABLE = synthetic_table().assign(smoker=["yes", "no", None] * 40)
TABLE.loc[3, "LYM%"] = np.nan


def test_a_cohort_is_read_alike():
    keys = {"positive": "cancer", "id": "patient"}
    table = pl.from_pandas(TABLE).with_columns(pl.col("smoker").cast(pl.Categorical))
    expected = cohort_hash(read_cohort(TABLE, "diagnosis", **keys))
    for given in (table, table.lazy(), [table]):
        assert cohort_hash(read_cohort(given, "diagnosis", **keys)) == expected


def test_a_learner_and_its_model_read_it_by_name():
    X, table = TABLE.drop(columns=["patient", "diagnosis"]), pl.from_pandas(TABLE)
    expected = LinearClassifier(random_state=0).fit(X, TABLE.diagnosis, groups=TABLE.patient)
    found = LinearClassifier(random_state=0)
    found.fit(table.select(list(X)), table["diagnosis"], groups=table["patient"])
    shuffled = table.select(table.columns[::-1])
    np.testing.assert_allclose(found.predict_proba(shuffled), expected.predict_proba(X))
    for read in ("predictions", "explain"):
        got, wanted = getattr(found.model_, read)(shuffled), getattr(expected.model_, read)(X)
        pd.testing.assert_frame_equal(got, wanted)


def test_follow_up_may_be_a_table_of_event_and_time():
    outcome = TimeToEvent.of(pl.DataFrame({"event": [True, False, True], "time": [1.0, 5.0, 3.0]}))
    assert (outcome.cause.tolist(), outcome.time.tolist()) == ([1, 0, 1], [1, 5, 3])
