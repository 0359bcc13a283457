"""Counting the rows of a new cohort that the models were trained on."""

from collections.abc import Iterable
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
    """An estimate, which is 0 where chance explains the rows that agree."""
    model = source.first
    # This serves model files of version 1, and cohorts in which most rows have twins.
    readable = model.inputs and all(name in cohort.X for name in model.markers_)
    if readable and model.card.get("values_hash") == values_hash(model, cohort.X[cohort.known]):
        return len(cohort)
    if source.study:
        training = source.study.cohort
        new = _with_columns(cohort, candidates(training.X, cohort.X.columns.tolist()))
        return shared_rows(training.X, training.groups, new, cohort.X.columns.tolist())
    with suppress(KeyError, TypeError, ValueError):  # A card may be edited by hand.
        stored = model.card["fingerprint"]
        return fingerprinted_rows(stored, _with_columns(cohort, stored["steps"]))
    return 0


def _with_columns(cohort: Cohort, names: Iterable[str]) -> pd.DataFrame:
    """The markers, and those of training's other columns that the cohort has."""
    if (others := cohort.annotations) is None:
        return cohort.X
    header = RawTable(cohort.name, others.columns.tolist(), [], np.arange(0))
    found = find_markers(header, [name for name in names if name not in cohort.X])
    return pd.concat(
        [cohort.X, others[list(found.values())].set_axis(list(found), axis=1)], axis=1
    )
