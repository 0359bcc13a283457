"""Vanneschi's coding: 1 above a cut, and 0 below it or where missing.

The cuts become part of the fitted model, which therefore reads raw values.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evomarker.expression.rounding import significant
from evomarker.model.model import Model
from evomarker.preprocessing.clipping import usual_ranges


def are_log_ratios(X: pd.DataFrame) -> bool:
    """Whether a cut at zero divides most of the markers."""
    values = X.select_dtypes("number").to_numpy(float)
    divided = (values > 0).any(axis=0) & (values < 0).any(axis=0)
    return bool(2 * divided.sum() > len(divided))


@dataclass(frozen=True)
class Binarised:
    """Training rows with their numeric markers coded, and what a model needs to do the same."""

    X: pd.DataFrame
    cuts: dict[str, float]
    usual: dict[str, tuple[float, float] | None]

    def reading_raw_values(self, model: Model) -> Model:
        inputs = tuple(
            replace(one, fill=cut, cut=cut, clip=None, usual=self.usual[one.name])
            if (cut := self.cuts.get(one.name)) is not None
            else one
            for one in model.inputs
        )
        return replace(model, inputs=inputs)


def binarise(X: pd.DataFrame, at: str) -> Binarised:
    numeric = X.select_dtypes("number")
    names, values = numeric.columns.tolist(), numeric.to_numpy(float)
    cuts = [0.0 if at == "zero" else _median_cut(column) for column in values.T]
    coded = pd.DataFrame((values > cuts).astype(float), X.index, numeric.columns)
    if len(names) < X.shape[1]:
        coded = pd.concat([coded, X.drop(columns=names)], axis=1)[X.columns]
    return Binarised(
        coded,
        dict(zip(names, cuts, strict=True)),
        dict(zip(names, usual_ranges(values), strict=True)),
    )


def _median_cut(column: np.ndarray) -> float:
    seen = column[~np.isnan(column)]
    if not len(seen) or seen.min() == seen.max():
        return float(seen.max(initial=0))
    # Where most rows share the top value, the cut moves down so that it still divides them.
    cut = min(np.median(seen), seen[seen < seen.max()].max())
    return significant(cut, 4, min(abs(cut), np.ptp(seen)))
