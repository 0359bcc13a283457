"""The cumulative incidence of an event that others compete with. Each row is a patient."""

import numpy as np
import pandas as pd

from evomarker.stats.intervals import Z


def aalen_johansen(
    time: np.ndarray, cause: np.ndarray, weights: np.ndarray | None = None
) -> pd.DataFrame:
    """A row a distinct `time`: `at_risk`, `events`, `censored` and `incidence` from then on.

    `cause` is 0 for censoring, 1 for the event, and more for competing events. Without any, the
    incidence is one less the Kaplan-Meier curve. `se` is the infinitesimal jackknife's, as in R's
    `survfit`. `low` and `high` are a pointwise 95% band on the scale of the log cumulative hazard,
    and are NaN where the incidence is 0 or 1.

    Examples:
        >>> import numpy as np
        >>> aalen_johansen(np.array([1, 2, 3, 4]), np.array([2, 0, 1, 0])).incidence.tolist()
        [0.0, 0.0, 0.375, 0.375]
    """
    weights = np.ones(len(time)) if weights is None else weights
    times, at = np.unique(time, return_inverse=True)
    leaving, ended, events = (
        np.bincount(at, weights * rows) for rows in (cause >= 0, cause > 0, cause == 1)
    )
    at_risk = np.cumsum(leaving[::-1])[::-1]
    free = np.append(1, np.cumprod(1 - ended / at_risk)[:-1])
    incidence = np.minimum(np.cumsum(free * events / at_risk), 1)

    # A patient's influence at a time is `level - incidence * slope`. Both are fixed once they
    # have left, and are shared by all who remain, so the variance is made of running sums.
    inverse = np.divide(1, at_risk - ended, out=np.zeros(len(times)), where=at_risk > ended)
    level = -np.cumsum((free * events / at_risk + incidence * inverse * ended) / at_risk)
    slope = -np.cumsum(inverse * ended / at_risk)
    own_slope = slope[at] + (cause > 0) * inverse[at]
    own_level = level[at] + (cause == 1) * (free / at_risk)[at]
    own_level += (cause > 0) * (incidence * inverse)[at]
    levels, mixed, slopes, gone = (
        np.bincount(at, weights**2 * one).cumsum()
        for one in (own_level**2, own_level * own_slope, own_slope**2, 1)
    )
    variance = levels - 2 * incidence * mixed + incidence**2 * slopes
    se = np.sqrt(np.maximum(variance + (gone[-1] - gone) * (level - incidence * slope) ** 2, 0))

    spared = np.where((incidence > 0) & (incidence < 1 - 1e-12), 1 - incidence, np.nan)
    power = np.exp(Z * se / (spared * -np.log(spared)))
    counts = {"at_risk": at_risk, "events": events, "censored": leaving - ended}
    band = {"se": se, "low": 1 - spared ** (1 / power), "high": 1 - spared**power}
    return pd.DataFrame({"time": times, **counts, "incidence": incidence, **band})
