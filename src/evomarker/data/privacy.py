"""The rule that keeps patients' text out of models, reports and messages.

Text may leave the study folder only if enough patients have it. Patients are counted, not rows.
"""

import numpy as np
import pandas as pd

LEAST_PATIENTS = 5
# Stands for every category of a column that too few patients have.
OTHER = "(other)"
# The most that a model names for one marker.
MAX_CATEGORIES = 200


def count_patients(codes: np.ndarray, patients: np.ndarray, n_categories: int) -> np.ndarray:
    """How many patients have each category. A negative code or NaN is a missing value."""
    given = codes >= 0
    pairs = pd.unique(patients[given].astype(np.int64) * n_categories + codes[given].astype(int))
    return np.bincount(pairs % max(n_categories, 1), minlength=n_categories)


def pool_rare(column: pd.Series, patients: np.ndarray) -> pd.Series:
    """The column as it may be shown, with `OTHER` for any text of too few patients."""
    if column.dtype.kind in "fiub":
        return column
    codes, labels = pd.factorize(column)
    rare = np.append(count_patients(codes, patients, len(labels)) < LEAST_PATIENTS, False)
    return column.astype(object).mask(rare[codes], OTHER) if rare.any() else column
