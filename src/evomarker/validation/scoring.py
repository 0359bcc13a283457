"""Applying each frozen model to the new cohort. Nothing here changes a model."""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from evomarker.data.checks.cohort_check import CohortCheck, check_cohort
from evomarker.evaluation.comparison import holm
from evomarker.evaluation.describe import marker_shift
from evomarker.evaluation.external import compare_auc, fisher_p, metric_intervals, recalibrate
from evomarker.evaluation.metrics import COUNTS
from evomarker.evaluation.predictions import Predictions
from evomarker.model.inputs import Input
from evomarker.model.model import Model
from evomarker.model.storage import load_model
from evomarker.stats.intervals import Estimate
from evomarker.validation.cohort import NewCohort, lacking
from evomarker.validation.source import Source


@dataclass(frozen=True, eq=False)
class Final:
    """A method's model that was fitted on all of its study's patients, and its predictions."""

    model: Model
    predictions: Predictions


@dataclass(frozen=True, eq=False)
class Validation:
    """What the frozen models did on the new cohort.

    Attributes:
        results: A row for each model, applied or not. Only final models have intervals.
        finals: By method, those that could be applied, in the order of their study.
        inputs: How the applied models read each marker.
    """

    source: Source
    new: NewCohort
    results: pd.DataFrame
    finals: dict[str, Final]
    inputs: dict[str, Input]

    @cached_property
    def check(self) -> CohortCheck:
        return check_cohort(self.new.cohort)

    @cached_property
    def final_results(self) -> pd.DataFrame:
        results = self.results
        return results[results["applied"] & (results["model"] == "final")].set_index("method")

    @cached_property
    def split_summary(self) -> pd.DataFrame:
        """By method, how its split models did. They share patients, so this is no interval."""
        own = self.results[self.results["model"] == "split"]
        by_method = own.assign(associated=own["fisher_p"] < 0.05).groupby("method", sort=False)
        return by_method.agg(
            split_models=("applied", "size"),
            split_models_applied=("applied", "sum"),
            split_auc_median=("auc", "median"),
            split_auc_min=("auc", "min"),
            split_auc_max=("auc", "max"),
            split_models_fisher_significant=("associated", "sum"),
        )

    @cached_property
    def shift(self) -> pd.DataFrame:
        """Of the markers as they were read, before any standardising."""
        return marker_shift(list(self.inputs.values()), self.new.cohort.X, self.source.training)

    def auc_tests(self) -> pd.DataFrame:
        """The first final model, chosen before this cohort was seen, against the rest."""
        fair = [name for name in self.finals if name not in self.source.leaky]
        pairs = [(fair[0], other) for other in fair[1:]]
        of = {name: self.finals[name].predictions for name in fair}
        tests = [asdict(compare_auc(of[first], of[second], _rng())) for first, second in pairs]
        table = pd.DataFrame(pairs, columns=["first", "second"]).join(pd.DataFrame(tests))
        return table.assign(p_holm=holm(table["p"].to_numpy(float))) if tests else table

    def recalibrated(self) -> pd.DataFrame:
        """Each final model with its link refitted, judged on patients left out of that fit."""
        rows = []
        for method, final in self.finals.items():
            if final.model.inputs and (found := recalibrate(final.predictions, _rng())):
                metrics, link = found.predictions.metrics(), found.link
                intercepts = {f"intercept_{at}": one for at, one in enumerate(link.intercepts)}
                if len(link.intercepts) == 1:
                    intercepts = {"intercept": link.intercepts[0]}
                rows.append({"method": method, "slope": link.slope, **intercepts, **metrics})
        return pd.DataFrame(rows)


def estimate_in(row: pd.Series, metric: str) -> Estimate:
    """Of a row of `results`."""
    return Estimate(*(row.get(metric + end, np.nan) for end in ("", "_low", "_high")))


def apply_models(source: Source, new: NewCohort) -> Validation:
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
            row |= predictions.metrics() | {"fisher_p": fisher_p(predictions, _rng())}
            row["n_undefined"] = model.undefined(new.table[model.markers_]).sum()
            if frozen.split is None:
                finals[frozen.method] = Final(model, predictions)
                row |= _intervals(predictions)
        rows.append(row | {"missing_markers": "; ".join(absent)})
    if not inputs:
        raise lacking(cohort.name, new.missing)
    results = pd.DataFrame(rows).astype({"split": "Int64"})
    results["missing_markers"] = results.pop("missing_markers")
    return Validation(source, new, results, finals, inputs)


def _predictions(model: Model, source: Source, new: NewCohort, weights: np.ndarray) -> Predictions:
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
    table = metric_intervals(predictions, _rng())
    return {
        f"{one.metric}_{end}": getattr(one, end)
        for one in table.itertuples()
        if one.metric not in COUNTS
        for end in ("low", "high")
    }


def _rng() -> np.random.Generator:
    """Fresh for each use, so that a model's figures do not depend on which others are tested."""
    return np.random.default_rng(0)
