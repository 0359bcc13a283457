"""Follow-up counted by distinct time, from which every Kaplan-Meier estimate is made."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class LifeTable:
    """What happened at each distinct time, in ascending order."""

    times: np.ndarray
    at_risk: np.ndarray
    events: np.ndarray
    censored: np.ndarray


def life_table(
    time: np.ndarray, event: np.ndarray, weights: np.ndarray | None = None
) -> LifeTable:
    times, position = np.unique(time, return_inverse=True)
    leaving = np.bincount(position, weights)
    events = np.bincount(position[event], None if weights is None else weights[event], len(times))
    return LifeTable(times, np.cumsum(leaving[::-1])[::-1], events, leaving - events)


def still_followed(
    time: np.ndarray, ended: np.ndarray, at: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """The reverse Kaplan-Meier chance of not being censored before each of the times `at`.

    `ended` is True for an event of any cause. At a tied time events come before censoring.
    """
    table = life_table(time, ended, weights)
    staying = 1 - table.censored / np.maximum(table.at_risk - table.events, 1e-300)
    return np.append(1.0, np.cumprod(staying))[np.searchsorted(table.times, at)]
