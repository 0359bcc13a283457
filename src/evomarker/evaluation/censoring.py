"""Weights by which patients of known outcome stand in for those censored before the horizon."""

from dataclasses import dataclass

import numpy as np

from evomarker.data.cohort import Survival
from evomarker.errors import DataError


@dataclass(frozen=True, eq=False)
class LifeTable:
    """What happened at each distinct time, in ascending order."""

    times: np.ndarray
    at_risk: np.ndarray
    events: np.ndarray
    censored: np.ndarray


def life_table(time: np.ndarray, event: np.ndarray) -> LifeTable:
    times, position, leaving = np.unique(time, return_inverse=True, return_counts=True)
    events = np.bincount(position[event], minlength=len(times))
    return LifeTable(times, np.cumsum(leaving[::-1])[::-1], events, leaving - events)


def censoring_weights(survival: Survival, reference: Survival | None = None) -> np.ndarray:
    """Inverse-probability-of-censoring weights: 0 where the outcome is unknown, else at least 1.

    A known row weighs 1 / G, where G is the reverse Kaplan-Meier chance of still being followed
    just before its event or the horizon. At a tied time events come before censoring, so the
    weighted share of events is exactly the Kaplan-Meier risk. Censoring is assumed to be
    independent of the outcome and the markers.

    G is estimated from `reference`, or else from the rows themselves:

    - Training rows take no reference, so that nothing about the test rows reaches a model.
    - Test rows of a random split take the whole cohort. That serves scoring alone, is steadier
      than a small test set, and gives a patient the same weight in every split.
    - An external cohort takes no reference, as its follow-up is its own. Nor does a held-out
      site, unless it has no control (`reaches_horizon`); then it takes the whole cohort.
    """
    reference = survival if reference is None else reference
    if not reaches_horizon(reference):
        raise DataError(
            f"No patient was followed to the horizon of {survival.horizon:g}: the longest "
            f"follow-up is {reference.time.max(initial=0):g}. Choose an earlier horizon, in the "
            "unit of the time column."
        )
    table = life_table(reference.time, reference.event)
    staying = 1 - table.censored / np.maximum(table.at_risk - table.events, 1)
    followed = np.concatenate([[1.0], np.cumprod(staying)])
    judged_at = np.minimum(survival.time, survival.horizon)
    return survival.known / followed[np.searchsorted(table.times, judged_at)]


def reaches_horizon(survival: Survival) -> bool:
    """Whether anyone was followed for long enough that these rows can be their own reference."""
    return bool((survival.time >= survival.horizon).any())
