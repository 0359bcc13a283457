"""An external validation in MLflow: a run a method, linked to the run that trained it."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from evomarker.interrupts import ctrl_c_deferred
from evomarker.results import layout
from evomarker.tracking.contents import Entries, question_entries
from evomarker.tracking.settings import TrackingSettings
from evomarker.tracking.store import (
    chosen_experiment,
    experiment_id,
    failure_reason,
    find_runs,
    open_client,
)


def log_validation(
    out_dir: Path,
    results: pd.DataFrame,
    questions: pd.DataFrame,
    source_study_id: str | None,
    params: Mapping[str, Any],
    settings: TrackingSettings,
) -> str | None:
    """Log each row of `results`, whose `method` names it. Returns what went wrong, if anything."""
    if not settings.enabled:
        return None
    try:
        client = open_client(settings.store())
        sources = _source_runs(client, source_study_id or "")
        chosen = chosen_experiment(client, settings)
        for method, metrics in results.set_index("method").select_dtypes("number").iterrows():
            source = sources.get(method)
            experiment = (
                source.experiment_id
                if source and not chosen
                else experiment_id(client, chosen or "validation")
            )
            tags = {"level": "validation", "method": method, "source_study_id": source_study_id}
            if source:
                link = f"#/experiments/{source.experiment_id}/runs/{source.run_id}"
                tags |= {
                    "source_run_id": source.run_id,
                    "mlflow.note.content": f"[Source run]({link})",
                }
            measured = [(str(name), float(value), 0) for name, value in metrics.items()]
            answers = question_entries(questions[questions["method"] == method])
            tags, measured = {**tags, **answers.tags}, measured + answers.metrics
            with ctrl_c_deferred():  # Or else the run would stay running for ever.
                run = client.create_run(experiment, run_name=f"{method} validated").info.run_id
                Entries(params, tags, measured).log(client, run, int(time.time() * 1000))
                for name in (layout.RESULTS, layout.REPORT):
                    client.log_artifact(run, str(out_dir / name))
                client.set_terminated(run)
    except Exception as error:
        return f"MLflow does not have this validation ({failure_reason(error)}). {out_dir} does."
    return None


def _source_runs(client: Any, study_id: str) -> dict[Any, Any]:
    # The id may come from a model file, so it is checked before it goes into a query.
    if not study_id.isalnum():
        return {}
    experiments = [one.experiment_id for one in client.search_experiments()]
    runs = find_runs(client, experiments, study_id=study_id, level="method")
    return {run.data.tags["method"]: run.info for run in runs}
