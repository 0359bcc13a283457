"""Whether the effects in a Cox model stay the same over a cohort's follow-up."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from evomarker.evaluation.comparison import holm
from evomarker.expression.nodes import Defined, Feature, Node, features_of, walk
from evomarker.model.explain import named_terms
from evomarker.model.hazard import HazardLink
from evomarker.model.model import Model
from evomarker.outcomes import TimeToEvent
from evomarker.stats.cox import Cox, proportional_hazards_test
from evomarker.stats.newton import minimise
from evomarker.stats.risk_sets import RiskSets

WHOLE_SCORE, TOGETHER = "the score", "all together"
_MOST_TERMS, _LEAST_EVENTS, _EVENTS_A_TERM = 12, 20, 5


def check_hazards(model: Model, table: pd.DataFrame, outcome: TimeToEvent) -> pd.DataFrame:
    """Grambsch and Therneau's test for each marker's part of the score. Each row is a patient.

    The parts are refitted first, so that an effect of the wrong size is not taken for one that
    changes. A black box, or a model of many markers, is tested by its score.

    Returns:
        A row a `term`, and last one for all: `chi_squared`, `df`, `p`, `p_holm`, and whether the
        effect `weakens`. It is empty for a classifier, and with under 20 events.
    """
    link, events = model.link, int(outcome.event.sum())
    if not isinstance(link, HazardLink) or events < _LEAST_EVENTS:
        return pd.DataFrame()
    matrix = model.matrix(table)
    strata = np.zeros(len(table), int)
    for number, feature in enumerate(link.strata, 1):
        strata[matrix[:, model.scorer.features.index(feature)] > 0] = number
    few = model.readable and len(model.inputs) <= min(_MOST_TERMS, events / _EVENTS_A_TERM)
    parts = (
        _parts(model, matrix, link.strata) if few else {WHOLE_SCORE: model.scorer.score(matrix)}
    )
    parts = {name: one for name, one in parts.items() if np.isfinite(one).all() and np.ptp(one)}
    if not parts:
        return pd.DataFrame()
    design = np.array([(one - one.mean()) / one.std() for one in parts.values()])
    loss = Cox(RiskSets.of(outcome.time, outcome.cause, strata=strata), np.ones(len(table)))
    if not (fit := minimise(loss, design)).converged:
        return pd.DataFrame()
    tests = proportional_hazards_test(loss, fit.coefficients @ design, design, outcome.time)
    found = pd.DataFrame(map(asdict, tests))
    found.insert(0, "term", [*parts, TOGETHER])
    found["p_holm"] = np.append(holm(found["p"].to_numpy()[:-1]), found["p"].iloc[-1])
    found["weakens"] = found.pop("trend") * np.append(fit.coefficients, np.nan) < 0
    return found if len(parts) > 1 else found[:1]


def _parts(model: Model, matrix: np.ndarray, strata: tuple[Feature, ...]) -> dict[str, np.ndarray]:
    """The terms of the score, added up by the markers that they read."""
    defined, parts = dict(model.expressions.definitions), dict[str, np.ndarray]()

    def features(node: Node) -> list[Feature]:
        inner = (defined[one.name] for one in walk(node) if isinstance(one, Defined))
        return [*features_of(node), *(feature for one in inner for feature in features(one))]

    for _, node in named_terms(model.expressions, model.classes):
        if read := dict.fromkeys(one.marker for one in features(node) if one not in strata):
            name = " with ".join(read)
            parts[name] = parts.get(name, 0) + model.expressions.values(matrix, (node,))[:, 0]
    return parts
