"""Metrics within subgroups of the patients, such as a sex, an age band or a site.

Both tables have a row for each `subgroup` and `metric`, with `value`, `low` and `high`, and the
subgroup's `patients` of known outcome and, of two classes, its `cases`.
"""

from collections.abc import Callable
from dataclasses import astuple

import numpy as np
import pandas as pd

from evomarker.errors import DataError
from evomarker.evaluation.curves import rows_of_each
from evomarker.evaluation.external import metric_intervals
from evomarker.evaluation.metrics import METRICS
from evomarker.evaluation.predictions import Predictions
from evomarker.expression.printing import number
from evomarker.expression.rounding import significant
from evomarker.stats.intervals import corrected_mean

MAX_SUBGROUPS = 30
# A column with no more numbers than this holds codes or grades.
_MOST_CODES = 5


def subgroups_of(column: pd.Series) -> np.ndarray:
    """Each row's subgroup as text: its category, its side of the median, or "missing"."""
    if column.dtype.kind in "fiu" and column.nunique() > _MOST_CODES:
        median = column.median()
        cut = significant(median, 3, min(abs(median), column.std()))
        # Where most values are the highest, nothing lies above the median.
        low, high = ("≤", ">") if (column > cut).any() else ("<", "≥")
        above = column > cut if high == ">" else column >= cut
        labels = above.map({False: f"{low} {number(cut)}", True: f"{high} {number(cut)}"})
    elif column.nunique() > MAX_SUBGROUPS:
        raise DataError(
            f"Column {column.name!r} has {column.nunique():,} categories, and the limit for "
            f"subgroups is {MAX_SUBGROUPS}. Merge some, or choose another column."
        )
    else:
        labels = column.map(number if column.dtype.kind == "f" else str)
    return np.where(column.isna(), "missing", labels.to_numpy(object))


def subgroup_metrics(
    predictions: Predictions, subgroups: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """For a frozen model, with the intervals of `metric_intervals`."""
    return _table(
        predictions, subgroups, lambda rows: metric_intervals(predictions.take(rows), rng)
    )


def subgroup_metrics_over_splits(
    predictions: Predictions, subgroups: np.ndarray, splits: np.ndarray, test_over_train: float
) -> pd.DataFrame:
    """For the held-out predictions of a study: means over the splits, with corrected intervals."""

    def over_splits(rows: np.ndarray) -> pd.DataFrame:
        parts = rows_of_each(splits[rows])
        by_split = pd.DataFrame([predictions.take(rows[part]).metrics() for part in parts])
        found = []
        for name, values in by_split.items():
            mean = corrected_mean(values.to_numpy(float), test_over_train)
            found.append((name, *astuple(mean.within(METRICS[name].low, METRICS[name].high))))
        return pd.DataFrame(found, columns=["metric", "value", "low", "high"])

    return _table(predictions, subgroups, over_splits)


def _table(
    predictions: Predictions, subgroups: np.ndarray, measure: Callable[[np.ndarray], pd.DataFrame]
) -> pd.DataFrame:
    codes, labels = pd.factorize(subgroups, sort=True)
    tables = []
    for label, rows in zip(labels, rows_of_each(codes), strict=True):
        known = predictions.take(rows[predictions.weights[rows] > 0])
        counts = {"patients": len(np.unique(known.patients))}
        if known.outcome.binary:
            counts["cases"] = len(np.unique(known.patients[known.y == 1]))
        tables.append(pd.DataFrame({"subgroup": label, **counts, **measure(rows)}))
    return pd.concat(tables, ignore_index=True)
