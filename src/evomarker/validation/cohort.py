"""The independent cohort, read for just the markers that the models need."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from evomarker.data.checks.unit_interval import refuse_other_scale
from evomarker.data.cohort import Cohort
from evomarker.data.datasets import built_in
from evomarker.data.formats.raw_table import RawTable
from evomarker.data.formats.sources import TableInput
from evomarker.data.marker_names import advice_on, marker_table, match_markers
from evomarker.data.privacy import OTHER, pool_rare
from evomarker.data.problems import Problems
from evomarker.data.read import cohort_of, cohort_table
from evomarker.data.settings import DatasetSettings
from evomarker.errors import ConfigError, DataError, listing
from evomarker.evaluation.reference import check_references
from evomarker.model.inputs import level_codes
from evomarker.outcomes import TimeToEvent
from evomarker.results.validation import FrozenModels, NewCohort
from evomarker.validation.markers import needs_standardising, standardised
from evomarker.validation.outcome import in_model_order, outcome_settings
from evomarker.validation.timing import Timing, match_timing
from evomarker.validation.training_rows import count_training_rows

_ABSENT, _EMPTY = "no such column", "no values"


def read_new_cohort(
    settings: DatasetSettings, source: FrozenModels, probe_map: Path | None, standardise: bool
) -> NewCohort:
    if settings.built_in:
        settings = built_in.with_roles(settings)
    elif settings.data is None:
        raise ConfigError("Give the independent cohort with --data.")
    if standardise and source.study is None and not source.first.readable:
        raise ConfigError(
            "A black box's file does not hold the training medians that --standardise needs. "
            "Give its study's folder, with --method."
        )
    if not source.markers:
        raise ConfigError(f"{source.name} reads no marker, so there is nothing to validate.")
    data = built_in.table_of(settings) if settings.data is None else settings.data
    raw = cohort_table(data, settings.clinical, settings)
    candidates = _candidates(raw, settings)
    matches = match_markers(source.markers, candidates, probe_map)
    columns = {column: marker for marker, one in matches.items() for column in one.columns}
    missing = {marker: _ABSENT for marker in source.markers if marker not in matches}
    advice = advice_on(list(missing), candidates, columns) if missing else ""
    if all(not missing.keys().isdisjoint(one.markers) for one in source.models if one.markers):
        raise lacking(raw.source, missing, advice)
    cohort, timing = _read_columns(raw, data, settings, source, columns)
    check_references(cohort)
    matches = {
        marker: replace(one, columns=tuple(name for name in one.columns if name in cohort.X))
        for marker, one in matches.items()
    }
    missing |= {marker: _EMPTY for marker, one in matches.items() if not one.columns}
    X = marker_table(cohort.X, {name: one for name, one in matches.items() if one.columns})
    missing |= _of_another_kind(X, source)
    needs = Counter(marker for model in source.models for marker in model.markers)
    missing = {marker: missing[marker] for marker, _ in needs.most_common() if marker in missing}
    X = X[[marker for marker in source.markers if marker not in missing]]
    if X.columns.empty:
        raise lacking(raw.source, missing)
    notes = tuple(note for note in cohort.notes if note.setting != "only")
    units = {columns[name]: unit for name, unit in cohort.units.items()}
    cohort = replace(cohort, X=X, units=units, notes=notes, covariates=(), tumour_markers=())
    standardise = standardise or needs_standardising(X, source.first)
    table, moved = standardised(X, source) if standardise else (X, ())
    refuse_other_scale(X.drop(columns=list(moved)), units, source.units, raw.source)
    matches, shared = {name: matches[name] for name in X}, count_training_rows(source, cohort)
    return NewCohort(
        cohort, table, matches, missing, advice, moved, shared, timing.scale, timing.assumed
    )


def _read_columns(
    raw: RawTable,
    data: TableInput,
    settings: DatasetSettings,
    source: FrozenModels,
    marker_of: dict[str, str],
) -> tuple[Cohort, Timing]:
    """The outcome, and just these columns, each read as the models read its marker."""
    worded = tuple(column for column, marker in marker_of.items() if marker in source.categories)
    roles = {"only": tuple(marker_of), "categories": (*worded, *settings.categories)}
    completed = outcome_settings(raw, settings, source.outcome).model_copy(update=roles)
    named = settings.positive is not None or (completed.positive and source.outcome.binary)
    timing = Timing()
    # The first reading shows the follow-up and its unit, from which the horizons follow.
    cohort = cohort_of(raw, data, completed.model_copy(update={"censored": "weight"}))
    if isinstance(cohort.outcome, TimeToEvent):
        if source.outcome.horizons:
            confirmed = raw.find_all(settings.confirm, "--confirm", Problems())
            timing = match_timing(cohort, cohort.time_column in confirmed, source)
            times = {"horizon": ",".join(timing.horizons), "time_unit": timing.unit}
            completed = completed.model_copy(update=times)
        cohort = cohort_of(raw, data, completed)
    return in_model_order(cohort, source, bool(named)), timing


def why_unreadable(missing: dict[str, str], where: str) -> str:
    """The clause that follows "cannot be applied, as"."""
    absent = [name for name, why in missing.items() if why in (_ABSENT, _EMPTY)]
    others = [f"{name!r} holds {why}" for name, why in missing.items() if name not in absent]
    lacks = [f"{where} lacks {listing(absent, 20)}"] if absent else []
    return ", and ".join([*lacks, *others[:3]])


def lacking(where: str, missing: dict[str, str], advice: str = "") -> DataError:
    remedy = "Give each marker as in training."
    if _ABSENT in missing.values():
        remedy = f"{advice or remedy} A --probe-map can pair markers with columns of other names."
    return DataError(f"No model can be applied, as {why_unreadable(missing, where)}. {remedy}")


def _candidates(raw: RawTable, settings: DatasetSettings) -> RawTable:
    """The header alone, with the columns that could be markers."""
    roles = (settings.target, settings.time, settings.id)
    taken = {
        *(raw.match(name) for name in roles if name),
        *raw.find_all(settings.ignore, "--ignore"),
    }
    names = [name for name in raw.names if name not in taken]
    return replace(raw, names=names, columns=[])


def _of_another_kind(X: pd.DataFrame, source: FrozenModels) -> dict[str, str]:
    """The markers of which a model could read no value, each with what it holds instead."""
    found = {}
    for name, dtype in X.dtypes.items():
        if name not in source.categories:
            if dtype.kind != "f":
                found[name] = "words, where the model reads numbers"
        elif np.isnan(level_codes(X[name], known := _categories(source, name))).all():
            numeric = pd.to_numeric(X[name].dropna().astype(str), errors="coerce").notna().all()
            held = "numbers" if numeric else "other words"
            found[name] = f"{held}, where the model reads the categories {listing(known)}"
    return found


def _categories(source: FrozenModels, marker: str) -> list[str]:
    """Those of training that may be shown."""
    if source.study and source.training is not None:
        known = pool_rare(source.training[marker], source.study.cohort.groups).dropna().unique()
    else:
        known = next(one.levels for one in source.first.inputs if one.name == marker)
    return sorted(name for name in known if name != OTHER)
