"""Which markers each cohort measures on a scale of its own. No outcome is read.

Cohorts also differ because their patients do. A difference is put down to the platform where most
markers show it in a way that patients do not, or where one marker's values hardly overlap, as in
another unit.
"""

import re
from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from evomarker.errors import DataError, listing

Platforms = Literal["auto", "same", "different"]

# A cohort's own mean and spread need this many samples.
LEAST_SAMPLES = 10
# A marker with no more values than this is a flag or a grade, which no platform rescales.
_MOST_CODES = 10
_MOST_COMPARED = 500
# By the least number of markers, the median difference between two cohorts that patients cannot
# explain, in standard deviations. The few markers of a narrow table may all follow the disease.
_OTHER_PLATFORM = {50: 0.2, 20: 0.35, 0: 1.0}
_COMPONENTS = 3
_CLINICAL = re.compile(r"(?<![a-z])(?:age|bmi|height|weight)(?![a-z0-9])", re.IGNORECASE)
_QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]
# The distance between those outer quantiles of a normal distribution.
_SPAN = 3.29


def is_clinical(name: str) -> bool:
    return bool(_CLINICAL.search(name))


def measured(names: Sequence[str], values: np.ndarray, sparse: bool = False) -> np.ndarray:
    """True for each column that an assay may have measured: not a grade, nor an age.

    Among hundreds of markers with decimals, whole numbers are clinical too. With `sparse`, all
    the others there count, even a gene that hardly any patient expresses.
    """
    (some := np.array(values[:: len(values) // 200 + 1], order="F")).sort(axis=0)
    graded = (some[1:] > some[:-1]).sum(axis=0) + 1 > min(_MOST_CODES, len(some) // 3)
    whole = ~(np.floor(some) < some).any(axis=0)
    if len(names) >= 100 and whole.mean() < 0.5:
        graded = (graded | sparse) & ~whole
    return graded & np.array([not is_clinical(name) for name in names], bool)


def platform_markers(
    X: pd.DataFrame,
    cohorts: np.ndarray,
    covariates: Collection[str] = (),
    platforms: Platforms = "auto",
    patients: np.ndarray | None = None,
) -> tuple[str, ...]:
    """The markers to standardise within each cohort. `cohorts` numbers each row's from 0."""
    sizes = np.bincount(cohorts)
    if platforms == "same" or len(sizes) < 2:
        return ()
    numeric = X.loc[:, [dtype.kind in "fiu" for dtype in X.dtypes]]
    numeric = numeric.loc[:, ~numeric.columns.isin(list(covariates))]
    names, values = numeric.columns, numeric.to_numpy(float)
    assays = np.flatnonzero(measured(list(map(str, names.tolist())), values, sparse=True))
    if platforms == "auto" and len(assays):
        compared = assays[:: (len(assays) - 1) // _MOST_COMPARED + 1]
        rows = np.arange(len(X))
        if patients is not None:
            # A few patients with many samples each would look like a scale of their own.
            rows = rows[~pd.Index(patients * len(sizes) + cohorts).duplicated()]
        usual, others = _quantiles(values[np.ix_(rows, compared)], cohorts[rows])
        if not any(_most_differ(usual, other) for other in others):
            apart = [_apart(usual[0], quantiles) for quantiles, _ in others]
            if not others or len(compared) < len(assays):
                return ()
            assays = assays[np.any(apart, axis=0)]
    if len(assays) and sizes.min() < LEAST_SAMPLES:
        raise DataError(
            f"The cohorts measure {listing(names[assays], 3)} on different scales, and one has "
            f"only {sizes.min()} samples. Its own scale takes {LEAST_SAMPLES}. Leave that cohort "
            "out, or set dataset.platforms=same if all were measured alike."
        )
    return tuple(names[assays].tolist())


def refuse_other_units(X: pd.DataFrame, cohorts: np.ndarray, scaled: Collection[str]) -> None:
    """Clinical values keep their units, so the cohorts must share them."""
    kept = X.loc[:, [dtype.kind == "f" for dtype in X.dtypes] & ~X.columns.isin(list(scaled))]
    if not 0 < kept.shape[1] <= _MOST_COMPARED:
        return
    (usual, _), others = _quantiles(kept.to_numpy(), cohorts)
    for quantiles, _ in others:
        lower, higher = np.minimum(usual[2], quantiles[2]), np.maximum(usual[2], quantiles[2])
        if (far := _apart(usual, quantiles) & (lower > 0) & (higher > 8 * lower)).any():
            raise DataError(
                f"{listing(kept.columns[far])} seems to be in different units in different "
                "cohorts. Convert it to one, or --ignore it."
            )


_Summary = tuple[np.ndarray, np.ndarray]


def _quantiles(values: np.ndarray, cohorts: np.ndarray) -> tuple[_Summary, list[_Summary]]:
    """Each with its rows: those of the largest cohort, and of each other that is large enough."""
    sizes = np.bincount(cohorts)
    table = pd.DataFrame(values).groupby(cohorts).quantile(np.array(_QUANTILES))
    largest, *rest = np.argsort(-sizes, kind="stable").tolist()
    return (table.loc[largest].to_numpy(), values[cohorts == largest]), [
        (table.loc[one].to_numpy(), values[cohorts == one])
        for one in rest
        if sizes[one] >= LEAST_SAMPLES
    ]


def _most_differ(usual: _Summary, other: _Summary) -> bool:
    """Whether the typical marker's median or spread differs by more than chance and case mix."""
    (first, first_rows), (second, second_rows) = usual, other
    spreads = np.array([first[4] - first[0], second[4] - second[0]]) / _SPAN
    varies = (spreads > 0).all(axis=0)
    if not varies.any():
        return False
    spreads = spreads[:, varies]
    shifts = (first[2] - second[2])[varies] / spreads.mean(axis=0)
    shift, stretch = np.median(abs(shifts)), np.median(abs(np.log(spreads[0] / spreads[1])))
    # The standard error of a difference between two medians.
    chance = 1.25 * np.sqrt(1 / len(first_rows) + 1 / len(second_rows))
    limit = next(limit for least, limit in _OTHER_PLATFORM.items() if varies.sum() >= least)
    limit = np.hypot(limit, chance)
    if limit < shift < np.hypot(_OTHER_PLATFORM[0], chance):
        scores = [
            (rows[:: len(rows) // _MOST_COMPARED + 1] - quantiles[2])[:, varies] / spread
            for (quantiles, rows), spread in zip((usual, other), spreads, strict=True)
        ]
        shift = np.median(abs(_beyond_case_mix(shifts, np.vstack(scores))))
    return bool(max(shift, stretch / 1.5) > limit)


def _beyond_case_mix(shifts: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """What is left of `shifts` beside the main ways in which the patients of one cohort differ.

    Another mix of patients moves the markers along those principal components, and a platform
    moves each marker its own way.
    """
    axes = np.linalg.svd(np.nan_to_num(scores).clip(-3, 3), full_matrices=False)[2][:_COMPONENTS]
    return shifts - shifts @ axes.T @ axes


def _apart(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """True where the middle half of each cohort lies beyond nearly all of the other."""
    below = (one[3] < other[0]) & (one[4] < other[1])
    above = (other[3] < one[0]) & (other[4] < one[1])
    return (below | above) & (one[0] < one[4]) & (other[0] < other[4])
