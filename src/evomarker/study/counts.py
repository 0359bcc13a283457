"""Normalising a split's training rows, for a method that may see only some of the genes."""

import numpy as np
import pandas as pd

from evomarker.learners.counts import Normalised
from evomarker.study.plan import Plan


def normalised_counts(
    plan: Plan, raw: pd.DataFrame, rows: np.ndarray, seed: int
) -> Normalised | None:
    """None unless `raw`, the method's inputs in these `rows`, holds raw counts.

    A method with few genes keeps them all, and takes its reference genes from the others.
    """
    # The study has settled which columns are counts, so the learner is not to guess again.
    raw.attrs["counts"] = False
    own = raw.columns[raw.columns.isin(plan.counts)].tolist()
    if not own:
        return None
    few = len(own) <= len(plan.counts) / 2
    table = plan.cohort_columns(plan.counts).iloc[rows] if few else raw[own]
    return Normalised.fit(
        table.columns.tolist(),
        table.to_numpy(float),
        plan.cohort.outcome.strata[rows],
        np.random.default_rng(seed),
        own if few else (),
    )
