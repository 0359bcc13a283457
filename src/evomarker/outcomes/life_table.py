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


def life_table(time: np.ndarray, event: np.ndarray) -> LifeTable:
    times, position, leaving = np.unique(time, return_inverse=True, return_counts=True)
    events = np.bincount(position[event], minlength=len(times))
    return LifeTable(times, np.cumsum(leaving[::-1])[::-1], events, leaving - events)
