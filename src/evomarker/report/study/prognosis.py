"""A study of a time to an event: the featured method over time, and its model's assumption."""

import re
from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import cast

import numpy as np

from evomarker.evaluation.cox_effects import CoxEffects
from evomarker.evaluation.curves import first_of_each, rows_of_each
from evomarker.evaluation.metrics import METRICS
from evomarker.evaluation.over_splits import patient_estimates
from evomarker.evaluation.over_time import Prognoses, risk_groups, times_to_judge
from evomarker.evaluation.predictions import HeldOut
from evomarker.evaluation.splits import SplitSettings
from evomarker.evaluation.transport import after_normalising, model_values
from evomarker.model.hazard import HazardLink
from evomarker.model.model import Model
from evomarker.outcomes import TimeToEvent
from evomarker.report.cox_effects import hazard_ratios_table, proportional_hazards_blocks
from evomarker.report.prognosis import (
    AT_EACH_HORIZON,
    prognosis_blocks,
)
from evomarker.report.render.blocks import Block, Table
from evomarker.report.study.findings import Findings
from evomarker.stats.intervals import Estimate, corrected_mean


def over_time_blocks(findings: Findings) -> list[Block | None]:
    folder, cohort = findings.folder, findings.folder.cohort
    if not isinstance(outcome := cohort.outcome, TimeToEvent):
        return []

    def at_later(held: HeldOut) -> dict[str, Estimate]:
        if folder.has_few_splits(findings.featured):
            return patient_estimates(held.predictions, held.splits)
        splits = [held.predictions.take(rows).metrics() for rows in rows_of_each(held.splits)]
        return {
            name: corrected_mean(np.array([one[name] for one in splits]), held.overlap).within(
                METRICS[name].low, METRICS[name].high
            )
            for name in AT_EACH_HORIZON
        }

    found = _prognoses(findings, outcome)
    blocks = prognosis_blocks(found, cohort.time_column, findings.estimate, at_later)
    for method in dict.fromkeys([findings.featured, *findings.readable]):
        if effects := _cox_effects(findings, method, outcome):
            featured, model = method == findings.featured, effects.model
            # A formula's own table, whose intervals allow for selection, is beside the formula.
            if "effects" not in model.card and (featured or len(model.inputs) > 1):
                name = findings.standings.name(method)
                blocks.append(hazard_ratios_table(effects, method, name, trained_here=True))
            blocks += proportional_hazards_blocks(effects) if featured else []
    return list(_each_note_once(blocks))


def _each_note_once(blocks: list[Block | None]) -> Iterator[Block | None]:
    """The tables of several methods' hazard ratios share the first one's explanations."""
    said: set[str] = set()
    for block in blocks:
        if isinstance(block, Table) and block.name.startswith("hazard_ratios"):
            sentences = re.split(r"(?<=\.) ", block.note)
            yield replace(block, note=" ".join(one for one in sentences if one not in said))
            said.update(sentences)
        else:
            yield block


def _cox_effects(findings: Findings, method: str, outcome: TimeToEvent) -> CoxEffects | None:
    """Of the method's final model, if that is a Cox model."""
    folder, cohort = findings.folder, findings.folder.cohort
    model = folder.model(method) if folder.model_file(method) else None
    if not (model and isinstance(model.link, HazardLink) and set(model.markers_) <= set(cohort.X)):
        return None
    once = first_of_each(cohort.groups)
    model, values = after_normalising(model, model_values(model, cohort))
    return CoxEffects(model, values[once], outcome.take(once), cohort.sites[once])


def _prognoses(findings: Findings, outcome: TimeToEvent) -> Prognoses:
    """From the scores that were stored, and each split's own baseline and cuts."""
    folder, method = findings.folder, findings.featured
    held = findings.held_out(method)
    own_censoring = not SplitSettings(**folder.config["split"]).is_random
    splits = dict(zip(np.unique(held.splits).tolist(), rows_of_each(held.splits), strict=True))
    if not all(folder.model_file(method, split) for split in splits):
        return Prognoses(held, outcome, times_to_judge(outcome, inf), None, None, own_censoring)
    models, scores = (
        {split: folder.model(method, split) for split in splits},
        held.predictions.scores,
    )
    links = [one.link for one in models.values() if isinstance(one.link, HazardLink)]
    times = times_to_judge(outcome, min((link.times[-1] for link in links), default=inf))
    risks, groups = np.empty((len(scores), len(times))), np.empty(len(scores), int)
    all_cut = True
    for split, rows in splits.items():
        if links:
            risks[rows] = _risks(models[split], findings, held.rows[rows], scores[rows], times)
        own = risk_groups(models[split], scores[rows])
        all_cut &= own is not None
        groups[rows] = 0 if own is None else own
    return Prognoses(
        held, outcome, times, risks if links else None, groups if all_cut else None, own_censoring
    )


def _risks(
    model: Model, findings: Findings, rows: np.ndarray, scores: np.ndarray, times: np.ndarray
) -> np.ndarray:
    link = cast(HazardLink, model.link)
    curve = link.curve({f"risk {at}": float(time) for at, time in enumerate(times)})
    if link.strata:
        values = model.compute(curve, scores, model.matrix(findings.folder.cohort.X.iloc[rows]))
    else:
        values = curve.compute(scores)
    return np.column_stack([values[name] for name in curve.columns])
