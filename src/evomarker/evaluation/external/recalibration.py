"""A frozen model's scores with a new link to risk, fitted on another cohort."""

from dataclasses import dataclass, replace

import numpy as np

from evomarker.evaluation.predictions import Predictions
from evomarker.evaluation.resampling import part_to_draw
from evomarker.learners.calibration import fit_link
from evomarker.learners.hazards import fit_baselines, fit_hazard_link, hazard_link
from evomarker.model.outputs import Link
from evomarker.outcomes import TimeToEvent
from evomarker.stats.folds import deal_folds

LEAST_TO_RECALIBRATE = 10


@dataclass(frozen=True, eq=False)
class Recalibration:
    """A model with a new link and the same scores.

    Attributes:
        link: Fitted on the whole new cohort, for its future patients.
        predictions: For judging that link. Each patient's risks come from a link fitted without
            them, and they are positive above the decision's acting risk.
    """

    link: Link
    predictions: Predictions


def recalibrate(
    frozen: Predictions,
    rng: np.random.Generator,
    hazards: bool = False,
    slope: float | None = None,
) -> Recalibration | None:
    """Refit the link on the new cohort. None where a class has under ten patients there.

    Args:
        hazards: Whether the scores are a Cox model's, so that the link is a baseline hazard.
        slope: With `hazards`, one to keep, so that the baseline alone is refitted.
    """
    known = frozen.weights > 0
    for one in range(len(frozen.classes)):
        if len(np.unique(frozen.patients[known & (frozen.y == one)])) < LEAST_TO_RECALIBRATE:
            return None
    risks = np.empty(frozen.risks.shape)
    # Half of a large cohort pins the link down as well as nine tenths of it.
    n_folds = 2 if part_to_draw(frozen, frozen.y) < 1 else LEAST_TO_RECALIBRATE
    strata = np.where(known, frozen.y, len(frozen.classes))
    fold = deal_folds(strata, frozen.patients, n_folds, rng)
    for left_out in (fold == one for one in range(n_folds)):
        link = _link(frozen.take(~left_out), hazards, slope)
        risks[left_out] = link.probabilities(frozen.scores[left_out])
    if frozen.outcome.binary:
        predicted = (risks[:, 1] > frozen.decision.acting_risk).astype(int)
    else:
        predicted = risks.argmax(axis=1)
    judged = replace(frozen, risks=risks, predicted=predicted)
    return Recalibration(_link(frozen, hazards, slope), judged)


def _link(found: Predictions, hazards: bool, slope: float | None) -> Link:
    outcome, known, ones = found.outcome, found.weights > 0, np.ones(len(found))
    if not (hazards and isinstance(outcome, TimeToEvent)):
        link = fit_link(found.scores[known], found.y[known], found.weights[known])
    elif slope is None:
        link = fit_hazard_link(outcome, found.scores, ones)
    else:
        link = hazard_link(outcome, fit_baselines(outcome, slope * found.scores, ones), slope)
    if (prevalence := found.decision.prevalence) is None:
        return link
    shares = np.bincount(found.y, found.weights) / found.weights.sum()
    return link.shifted(shares.tolist(), (1 - prevalence, prevalence))
