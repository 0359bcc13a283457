"""Applying each frozen model to the new cohort. Nothing here changes a model."""

import numpy as np
import pandas as pd

from evomarker.evaluation.external import fisher_p, metric_intervals
from evomarker.evaluation.metrics import COUNTS
from evomarker.evaluation.predictions import Predictions
from evomarker.model.inputs import Input
from evomarker.model.model import Model
from evomarker.model.storage import load_model
from evomarker.results.validation import FinalModel, FrozenModels, NewCohort, Validation, fresh_rng
from evomarker.validation.cohort import lacking


def apply_models(source: FrozenModels, new: NewCohort) -> Validation:
    cohort = new.cohort
    weights = cohort.outcome.weights()
    rows, finals, inputs = [], {}, dict[str, Input]()
    for frozen in source.models:
        absent = [marker for marker in frozen.markers if marker in new.missing]
        row: dict[str, object] = {
            "method": frozen.method,
            "model": "final" if frozen.split is None else "split",
            "split": frozen.split,
            "leaky": frozen.method in source.leaky,
            "applied": not absent,
            "n_markers": len(frozen.markers),
        }
        if not absent:
            model = load_model(frozen.path)
            for one in model.inputs:
                inputs.setdefault(one.name, one)
            predictions = _predictions(model, source, new, weights)
            row |= predictions.metrics() | {"fisher_p": fisher_p(predictions, fresh_rng())}
            row["n_undefined"] = model.undefined(new.table[model.markers_]).sum()
            if frozen.split is None:
                finals[frozen.method] = FinalModel(model, predictions)
                row |= _intervals(predictions)
        rows.append(row | {"missing_markers": "; ".join(absent)})
    if not inputs:
        raise lacking(cohort.name, new.missing)
    results = pd.DataFrame(rows).astype({"split": "Int64"})
    results["missing_markers"] = results.pop("missing_markers")
    return Validation(source, new, results, finals, inputs)


def _predictions(
    model: Model, source: FrozenModels, new: NewCohort, weights: np.ndarray
) -> Predictions:
    cohort, scores = new.cohort, model.scores(new.table[model.markers_])
    return Predictions(
        outcome=cohort.outcome,
        predicted=model.decide(scores),
        scores=scores,
        risks=model.link.probabilities(scores),
        weights=weights,
        patients=cohort.groups,
        decision=source.decision,
    )


def _intervals(predictions: Predictions) -> dict[str, float]:
    table = metric_intervals(predictions, fresh_rng())
    return {
        f"{one.metric}_{end}": getattr(one, end)
        for one in table.itertuples()
        if one.metric not in COUNTS
        for end in ("low", "high")
    }
