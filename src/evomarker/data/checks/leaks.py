"""All screens for leaks.

They look at every row, so they only ever warn or stop. They select nothing.
"""

from collections.abc import Collection

import numpy as np

from evomarker.data.checks.columns import FEW_VALUES, distinct_counts
from evomarker.data.checks.ids import find_dates, find_ids
from evomarker.data.checks.leak import Leak
from evomarker.data.checks.missingness import find_telling_gaps
from evomarker.data.checks.outcome_copies import (
    find_follow_up_copies,
    find_recodings,
    find_separators,
)
from evomarker.data.checks.patients import find_repeated_patients
from evomarker.data.cohort import Cohort


def find_leaks(
    cohort: Cohort,
    values: np.ndarray,
    missing: np.ndarray,
    categorical: np.ndarray,
    n_copies: int,
    confirmed: Collection[str],
) -> tuple[Leak, ...]:
    """The findings, gravest first and one a column.

    `values` and `missing` have a row for each input. `n_copies` rows repeat another patient's.
    """
    names = cohort.X.columns.tolist()
    sizes = distinct_counts(values)
    known = slice(None) if cohort.known.all() else cohort.known
    seen, y = values[:, known], cohort.y[known]
    cases = [y == 1] if len(cohort.classes) == 2 else [y == index for index in np.unique(y)]
    cases = [case for case in cases if 0 < case.sum() < len(case)]
    found = list(find_ids(names, values, categorical, sizes, cohort.ids is None))
    if cases:
        few = np.flatnonzero((sizes > 1) & (sizes <= FEW_VALUES) & (categorical | (sizes <= 10)))
        found += find_recodings(names, seen, few, cases)
        found += find_separators(names, seen, ~categorical, cases)
        found += find_telling_gaps(names, missing[:, known], cases, cohort.groups[known])
    found += find_dates(names, values, sizes)
    found += find_follow_up_copies(cohort, values, sizes)
    found += find_repeated_patients(cohort, n_copies, sizes)
    gravest: dict[str, Leak] = {}
    for leak in sorted(found, key=lambda leak: (not leak.evident, leak.column is not None)):
        marked = leak.model_copy(update={"confirmed": leak.column in confirmed})
        gravest.setdefault(leak.column or leak.reason, marked)
    return tuple(gravest.values())
