"""Counting the rows of a new cohort that the models were trained on."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from evomarker.data.cohort import Cohort
from evomarker.data.formats.raw_table import RawTable
from evomarker.data.marker_names import find_markers
from evomarker.evaluation.external.overlap import candidates, fingerprinted_rows, shared_rows
from evomarker.model.card import values_hash
from evomarker.results.validation import FrozenModels


def count_training_rows(source: FrozenModels, cohort: Cohort) -> int:
    """An estimate, which is 0 where chance explains the rows that agree.

    The samples whose outcomes recalibrated a model are training rows too.
    """
    model = source.first
    parts = (model.card, model.card.get("recalibrated"))
    records = [one for one in parts if isinstance(one, Mapping)]
    # This serves model files of version 1, and cohorts in which most rows have twins.
    if model.inputs and all(name in cohort.X for name in model.markers_):
        whole = values_hash(model, cohort.X[cohort.known])
        if any(one.get("values_hash") == whole for one in records):
            return len(cohort)
    if source.study:
        training = source.study.cohort
        new = _with_columns(cohort, candidates(training.X, cohort.X.columns.tolist()))
        return shared_rows(training.X, training.groups, new, cohort.X.columns.tolist())
    count = 0
    for record in records:
        with suppress(KeyError, TypeError, ValueError):  # A card may be edited by hand.
            stored = record["fingerprint"]
            count += fingerprinted_rows(stored, _with_columns(cohort, stored["steps"]))
    return min(count, len(cohort))


def _with_columns(cohort: Cohort, names: Iterable[str]) -> pd.DataFrame:
    """The markers, and those of training's other columns that the cohort has."""
    if (others := cohort.annotations) is None:
        return cohort.X
    header = RawTable(cohort.name, others.columns.tolist(), [], np.arange(0))
    found = find_markers(header, [name for name in names if name not in cohort.X])
    return pd.concat(
        [cohort.X, others[list(found.values())].set_axis(list(found), axis=1)], axis=1
    )
