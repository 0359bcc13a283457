"""Putting another cohort's markers on a model's scale."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from evomarker.errors import ConfigError
from evomarker.model.cautions import platform_shift
from evomarker.model.model import Model
from evomarker.results.validation import MOST_CODES, FrozenModels

# The span from the 1st to the 99th percentile is the one spread that a model file holds.
_QUANTILES = [0.01, 0.5, 0.99]
# In standard deviations. A cohort with both cases and controls does not lie so far off.
_OTHER_PLATFORM = 1.0


def needs_standardising(table: pd.DataFrame, model: Model) -> bool:
    """Whether a model of standard scores, such as a signature, meets another platform."""
    standard = model.readable and any(one.scale for one in model.inputs)
    if not standard or "adapted" in model.card or not {*model.markers_} <= {*table}:
        return False
    return platform_shift(model.read(table)) > _OTHER_PLATFORM


def standardised(
    table: pd.DataFrame, source: FrozenModels
) -> tuple[pd.DataFrame, Collection[str]]:
    """Shift and scale each marker to the median and spread of training. No outcome is read.

    Categories, markers of few values and the study's clinical covariates stay as they are.

    Returns:
        The table, and the markers that were changed.
    """
    if source.first.reference_genes:
        raise ConfigError(
            "This model normalises raw counts by itself, so leave out --standardise. For another "
            "laboratory's protocol, there is `evomarker adapt`."
        )
    numeric = table.select_dtypes("number")
    kept = source.study.cohort.covariates if source.study else ()
    numeric = numeric.loc[
        :, (numeric.nunique() > MOST_CODES) & ~numeric.columns.isin([*kept, *source.categories])
    ]
    own = numeric.quantile(_QUANTILES).to_numpy()
    if source.training is None:
        inputs = {one.name: one for one in source.first.inputs}
        ranges = [(inputs[name].usual or (np.nan, np.nan), inputs[name].fill) for name in numeric]
        wanted = (
            np.array([(low, fill, high) for (low, high), fill in ranges], float).reshape(-1, 3).T
        )
    else:
        wanted = source.training[numeric.columns].quantile(_QUANTILES).to_numpy()
    usable = (own[2] > own[0]) & (wanted[2] > wanted[0])
    numeric, own, wanted = numeric.loc[:, usable], own[:, usable], wanted[:, usable]
    moved = (numeric - own[1]) * ((wanted[2] - wanted[0]) / (own[2] - own[0])) + wanted[1]
    return pd.concat([moved, table.drop(columns=moved.columns)], axis=1), moved.columns
