"""Giving each column of a raw table its role: outcome, id, input or annotation."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from evomarker.data.cells.columns import select, typed_columns
from evomarker.data.cells.dates import holds_dates
from evomarker.data.cells.labels import MISSING, categories, label_key, patient_ids
from evomarker.data.cells.missing_codes import without_codes
from evomarker.data.cohort import Cohort, Note
from evomarker.data.formats.raw_table import RawTable
from evomarker.data.settings import DatasetSettings
from evomarker.data.target import read_outcome
from evomarker.errors import ConfigError, DataError, listing

_DATE_HEADING = re.compile(
    # "Age at index date" and "days to surgery date" are measurements.
    r"(?!(?:age|days|months|years)[ _.])"
    r"(?:date[ _.].*|(?:.*[ _.])?(?:date|dob)|.*(?:datum|birthdate|(?-i:[a-z]Date)))",
    re.IGNORECASE,
)

_OR_CATEGORIES = " If the column holds categories, name it in dataset.categories; or --ignore it."


def cohort_from_table(raw: RawTable, settings: DatasetSettings, name: str) -> Cohort:
    if settings.target is None:
        raise ConfigError(f"Name the outcome's column with --target. {raw.hint('')}")
    if (settings.time is None) != (settings.horizon is None):
        raise ConfigError("A survival outcome needs both --time and --horizon.")
    target = raw.find(settings.target, "--target")
    time = settings.time and raw.find(settings.time, "--time")
    id_column = settings.id and raw.find(settings.id, "--id")
    fixed = [column for column in (target, time, id_column) if column]
    if len(set(fixed)) < len(fixed):
        raise ConfigError("--target, --time and --id must name different columns.")
    raw, outcome = read_outcome(_without_excluded(raw, settings), target, time, settings)
    site = settings.site and raw.find(settings.site, "dataset.site")
    subgroups = raw.find_all(settings.subgroups, "dataset.subgroups")
    covariates = raw.find_all(settings.covariates, "dataset.covariates")
    markers = raw.find_all(settings.tumour_markers, "dataset.tumour_markers")
    text = raw.find_all(settings.categories, "dataset.categories")
    grouping = [*subgroups, *([site] if site else [])]
    inputs, notes = _inputs(raw, settings, fixed, grouping, covariates)
    X, read = typed_columns(raw, inputs, text, other_remedy=_OR_CATEGORIES)
    X, blanked = without_codes(X, raw, settings)
    X, emptied = _without_empty(X, raw.source)
    taken = {*X.columns.tolist(), *fixed, *raw.repeated} - set(grouping)
    others = [column for column in raw.names if column not in taken]
    annotations, _ = typed_columns(raw, others, [*text, *([site] if site else [])], lenient=True)
    cohort = Cohort(
        name=settings.name or name,
        X=X,
        outcome=outcome,
        target=target,
        ids=patient_ids(raw, id_column).to_numpy(object) if id_column else None,
        annotations=annotations if others else None,
        notes=(*raw.notes, *(note for note in (*notes, *emptied, *read, *blanked) if note.count)),
        id_column=id_column,
        time_column=time,
        applied=settings.choices(),
        site=site,
        subgroups=tuple(subgroups),
        covariates=tuple(column for column in covariates if column in X),
        tumour_markers=tuple(column for column in markers if column in X),
    )
    return cohort.without_censored() if settings.censored == "drop" else cohort


def _without_excluded(raw: RawTable, settings: DatasetSettings) -> RawTable:
    for typed, values in settings.exclude.items():
        column = raw.find(typed, "dataset.exclude")
        labels = categories(raw[column])
        keys = [label_key(label) for label in labels.categories]
        unwanted = np.zeros(len(raw), bool)
        for key in map(label_key, values):
            key = key if key in keys else {"true": "yes", "false": "no"}.get(key, key)
            if key not in keys and key not in MISSING:
                raise DataError(
                    f"{raw.source}, column {column!r}, never holds one of the values that "
                    "dataset.exclude gives for it. Check their spelling."
                )
            unwanted |= labels.codes == (keys.index(key) if key in keys else -1)
        if unwanted.all():
            raise DataError(f"dataset.exclude leaves no row of {raw.source}.")
        # The values are left out of the note, since they may be patients' ids.
        raw = raw.keep(~unwanted, f"excluded by their value of {column!r}")
    return raw


def _inputs(
    raw: RawTable,
    settings: DatasetSettings,
    fixed: Sequence[str],
    grouping: Sequence[str],
    covariates: Sequence[str],
) -> tuple[list[str], list[Note]]:
    """The input columns in the file's order, and why each of the others is none."""
    only = raw.find_all(settings.only, "dataset.only")
    asked = {*only, *covariates}
    if clash := asked.intersection(fixed):
        raise ConfigError(f"{listing(clash)} is the outcome or the id, so it cannot be an input.")
    inputs = [column for column in raw.names if column not in fixed]
    unlisted = set(inputs) - asked if only else set()
    reasons = {
        "ignored": set(raw.find_all(settings.ignore, "--ignore")),
        "a site or subgroup": set(grouping) - asked,
        "not in dataset.only": unlisted,
        "kept aside; dataset.covariates would make inputs of them": raw.aside - asked,
        "dates": {column for column in inputs if _is_dated(raw, column)} - asked,
    }
    notes = []
    for reason, unwanted in reasons.items():
        gone = [column for column in inputs if column in unwanted]
        inputs = [column for column in inputs if column not in unwanted]
        # A prepared cohort's own notes already account for its annotations.
        gone = [column for column in gone if not (raw.stored and column in raw.aside)]
        note = Note("columns removed", len(gone), f"{reason}: {listing(gone)}")
        notes.append(replace(note, setting="only") if unwanted is unlisted else note)
    return inputs, notes


def _is_dated(raw: RawTable, column: str) -> bool:
    """Dates that are saved as numbers are known by their heading; the check doubts others."""
    headed = bool(_DATE_HEADING.fullmatch(column))
    return headed or (column not in raw.repeated and holds_dates(raw[column]))


def _without_empty(X: pd.DataFrame, source: str) -> tuple[pd.DataFrame, list[Note]]:
    empty = X.columns[X.isna().all().to_numpy()]
    if len(empty) == X.shape[1]:
        raise DataError(f"{source} has no column left to use as an input.")
    note = Note("columns removed", len(empty), f"empty: {listing(empty)}")
    return select(X, X.columns.drop(empty).tolist()) if len(empty) else X, [note]
