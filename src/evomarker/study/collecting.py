"""Gathering finished fits into the tables and models at the top of the study folder."""

from dataclasses import replace
from typing import Any

import pandas as pd

from evomarker.data.formats.csv_out import write_csv
from evomarker.model.storage import load_model, save_model
from evomarker.results import layout
from evomarker.results.folder import StudyFolder, model_file_at
from evomarker.study.plan import Plan
from evomarker.study.writing import write_json

_ON_THE_CARD = ("auc", "accuracy", "sensitivity", "specificity", "brier", "calibration_slope")


def collect(folder: StudyFolder, plan: Plan) -> None:
    results = folder.results.copy()
    if plan.settings.split.kind == "site":
        results.insert(2, "held_out", [plan.splits[split].label for split in results.split])
    write_csv(results, folder.path / layout.RESULTS)
    write_csv(_labelled_predictions(folder, plan), folder.path / layout.PREDICTIONS)
    means = {
        method: {metric: estimate["mean"] for metric, estimate in measured.items()}
        for method, measured in folder.performance.items()
        if method in folder.methods
    }
    write_json(folder.path / layout.METRICS, means)
    for method in folder.methods:
        _hand_over(folder, plan, method)


def _labelled_predictions(folder: StudyFolder, plan: Plan) -> pd.DataFrame:
    cohort, table = plan.cohort, folder.predictions.copy()
    table["outcome"] = table.outcome.where(table.weight > 0, -1)
    for column in ("outcome", "predicted"):
        table[column] = pd.Categorical.from_codes(table[column], cohort.classes)
    if cohort.ids is not None:
        table.insert(3, "id", cohort.ids[table.row])
    names = {
        f"{kind}_{index}": f"{kind}_{label}"
        for kind in ("score", "risk")
        for index, label in enumerate(cohort.classes)
    }
    return table.rename(columns=names)


def _hand_over(folder: StudyFolder, plan: Plan, method: str) -> None:
    """Copy the refitted model and its front to models/, each with its own held-out performance."""
    if (refit := folder.fit(method, None)) is None:
        return
    names = {layout.MODEL: method} | {
        layout.front_name(layout.MODEL, place): layout.front_name(method, place)
        for place in range(len(refit.front))
    }
    for stem, name in names.items():
        if file := model_file_at(folder.path / layout.fit_folder(method, None) / stem):
            model = load_model(file)
            card = {**model.card, **_card(folder, plan, method, name)}
            save_model(replace(model, card=card), folder.path / layout.MODELS / name)


def _card(folder: StudyFolder, plan: Plan, method: str, name: str) -> dict[str, Any]:
    cohort, measured = plan.cohort, folder.performance.get(name, {})
    n_splits = int((folder.results.method == method).sum())
    measured_by = f"mean over {n_splits} held-out splits, with corrected 95% intervals"
    if n_splits == 1:
        measured_by = "result on one held-out split"
    by = "" if cohort.survival is None else f" by {cohort.survival.horizon:g}"
    return {
        "outcome": cohort.target + by,
        "performance": {metric: measured[metric] for metric in _ON_THE_CARD if metric in measured},
        "validation": f"The method's {measured_by}. This model was then refitted on all patients.",
        "provenance": {**folder.record.provenance, "study": folder.record.id},
    }
