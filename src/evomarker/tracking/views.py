"""Saved views for MLflow's UI, whose own run table opens without a single metric."""

import json
import time
from typing import Any

_SAVED_VIEW = "mlflow.sharedViewState."
# Only the experiments that evomarker made have this tag.
OUR_TAG = _SAVED_VIEW + "methods"
_METRICS = ("auc", "accuracy", "errors", "false_negatives", "brier", "n_markers")
_FILTERS = {
    "methods": "tags.level = 'method'",
    "splits": "",
    "validations": "tags.level = 'validation'",
}


def experiment_tags() -> dict[str, str]:
    """Open as model training rather than GenAI, with a view for each level of run."""
    columns = [*(f"metrics.`{name}`" for name in _METRICS), "tags.`study`", "tags.`markers`"]
    widths = {f"metrics.`{name}`": 120 for name in _METRICS}
    tags = {"mlflow.experimentKind": "custom_model_development"}
    for name, condition in _FILTERS.items():
        state = {
            "searchFilter": condition,
            "selectedColumns": columns,
            "columnWidths": widths,
            "runsHiddenMode": "FIRST_20_RUNS",
        }
        view = {
            "name": name.title(),
            "createdAt": int(time.time() * 1000),
            "state": json.dumps(state),
        }
        tags[_SAVED_VIEW + name] = json.dumps(view)
    return tags


def method_pages(client: Any) -> dict[str, str]:
    """For the newest experiments, the page that compares their methods."""
    query = "workflowType=machine_learning&viewStateShareKey=methods"
    return {
        one.name: f"#/experiments/{one.experiment_id}/runs?{query}"
        for one in client.search_experiments(max_results=10)
        if OUR_TAG in one.tags
    }
