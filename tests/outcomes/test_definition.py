import json

import pandas as pd
import pytest

from evomarker import read_cohort
from evomarker.data.prepared import save_cohort
from evomarker.outcomes import OutcomeDefinition


@pytest.fixture
def file(tmp_path):
    states = ["early", "late", "benign", "healthy"] * 10 + ["one of a kind"]
    table = pd.DataFrame({"state": states, "months": range(1, 42), "marker": range(41)})
    table.to_csv(path := tmp_path / "cohort.csv", index=False)
    return path


@pytest.mark.parametrize(
    "timing", [{}, {"time": "months", "horizon": 20, "negative": "benign,healthy"}]
)
def test_a_definition_keeps_the_pooled_values_through_json_and_a_prepared_file(file, timing):
    cohort = read_cohort(file, target="state", positive="early,late", **timing)
    definition = cohort.definition
    assert (definition.positive, definition.negative) == (("early", "late"), ("benign", "healthy"))
    assert definition.against_rest
    assert definition.horizon == timing.get("horizon")
    assert OutcomeDefinition.from_json(json.loads(json.dumps(definition.as_json()))) == definition
    save_cohort(cohort, prepared := file.with_suffix(".parquet"))
    assert read_cohort(prepared).definition == definition


def test_version_1_labels_give_their_facts():
    timed = OutcomeDefinition.from_version_1("died", ["no event by 1e+06", "event by 1e+06"])
    assert (timed.kind, timed.horizons) == ("time_to_event", (1e6,))
    pooled = OutcomeDefinition.from_version_1("state", ["not a or b", "a or b"])
    assert (pooled.positive, pooled.against_rest) == (("a or b", "a", "b"), True)
