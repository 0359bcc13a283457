"""Signs that several rows are one patient."""

from collections.abc import Iterator
from math import log

import numpy as np
import pandas as pd

from evomarker.data.cells.labels import loosely
from evomarker.data.checks.ids import named_as_id
from evomarker.data.checks.leak import Leak
from evomarker.data.cohort import Cohort


def find_repeated_patients(cohort: Cohort, n_copies: int, sizes: np.ndarray) -> Iterator[Leak]:
    """A patient on both sides of a split is recognised, not diagnosed."""
    if cohort.ids is None and cohort.annotations is not None:
        for name, column in cohort.annotations.items():
            size = column.nunique()
            if named_as_id(name) and max(10, len(cohort) / 50) <= size < column.count():
                reason = (
                    f"{name!r} has {size:,} values in {column.count():,} rows. If it names the "
                    "patient, give it as --id, or one patient's rows will straddle splits."
                )
                yield Leak(kind="repeated patients", column=None, reason=reason)
    if cohort.ids is not None:
        spellings = loosely(pd.Index(cohort.ids, dtype="str")).nunique()
        if twins := int(cohort.groups.max()) + 1 - spellings:
            reason = (
                f"{twins:,} of the ids differ from another only in letter case or leading zeros, "
                "and count as other patients. Write each patient's id one way."
            )
            yield Leak(kind="repeated patients", column=None, reason=reason)
    # With few possible rows, two patients can agree in every input.
    if n_copies and np.log(sizes[sizes > 10]).sum() > 3 * log(len(cohort)) + 5:
        reason = (
            f"{n_copies:,} of the rows repeat another's inputs exactly, yet count as other "
            "patients. Delete the copies, or name the patient with --id."
        )
        yield Leak(kind="repeated patients", column=None, reason=reason)
