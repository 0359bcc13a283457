"""Giving each column of a raw table its role: outcome, id, input or annotation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from evomarker.data.cells.columns import select, typed_columns, with_tick_boxes
from evomarker.data.cells.dates import holds_dates
from evomarker.data.cells.labels import MISSING, categories, label_key, patient_ids
from evomarker.data.cells.missing_codes import without_codes
from evomarker.data.checks.cohort_check import check_cohort
from evomarker.data.checks.patients import group_repeated_patients
from evomarker.data.cohort import Cohort, Note
from evomarker.data.formats.raw_table import RawTable
from evomarker.data.formats.redcap import merged_records
from evomarker.data.outcome.labelled_rows import labelled_rows
from evomarker.data.outcome.target import NO_OUTCOME, read_target
from evomarker.data.problems import Problems
from evomarker.data.references import is_tumour_marker, read_references
from evomarker.data.settings import DatasetSettings
from evomarker.errors import ConfigError, DataError, listing

_DATE_HEADING = re.compile(
    # "Age at index date" and "days to surgery date" are measurements.
    r"(?!(?:age|days|months|years)[ _.])"
    r"(?:date[ _.].*|(?:.*[ _.])?(?:date|dob)|.*(?:datum|birthdate|(?-i:[a-z]Date)))",
    re.IGNORECASE,
)

_OR_CATEGORIES = (
    " If the column holds categories, name it in dataset.categories; if ids, give it as --id; "
    "or --ignore it."
)


@dataclass(frozen=True)
class Roles:
    """The columns that the settings name, as the table spells them."""

    target: str | None
    times: list[str]
    id: str | None
    site: str | None
    subgroups: list[str]
    covariates: list[str]
    tumour_markers: list[str]
    reference: list[str]
    categories: list[str]
    only: list[str]
    ignore: list[str]

    @property
    def fixed(self) -> list[str]:
        return [name for name in (self.target, *self.times, self.id) if name]

    @property
    def grouping(self) -> list[str]:
        return [*self.subgroups, *([self.site] if self.site else [])]


def cohort_from_table(
    raw: RawTable,
    settings: DatasetSettings,
    name: str,
    problems: Problems | None = None,
    training: bool = True,
) -> Cohort:
    """The cohort, or an error that lists the `problems` so far and all others of the table.

    A cohort that is not for `training` is read for a fitted model, which settles the classes and
    the categories, and has chosen its inputs.
    """
    if settings.target is None:
        raise ConfigError(f"Name the outcome's column with --target. {raw.hint('')}")
    for key in ("horizon", "time_unit", "competing"):
        if getattr(settings, key) and settings.time is None:
            raise ConfigError(f"--{key.replace('_', '-')} needs the follow-up, as --time.")
    if settings.platforms != "auto" and not settings.site:
        raise ConfigError("dataset.platforms needs several --data, or dataset.site. Leave it out.")
    problems, cohort = Problems() if problems is None else problems, None
    with problems.collecting():
        cohort = _cohort(raw, settings, settings.name or name, problems, training)
        if problems and training and cohort is not None and len(cohort):
            # The cohort is read as if each remedy had been taken, so this is what would come next.
            confirm = raw.find_all(settings.confirm, "--confirm", problems)
            check_cohort(group_repeated_patients(cohort, confirm), confirm).refuse_leaks()
    problems.raise_any()
    assert cohort is not None
    return cohort.without_censored() if settings.censored == "drop" else cohort


def _cohort(
    raw: RawTable, settings: DatasetSettings, name: str, problems: Problems, training: bool
) -> Cohort | None:
    """None where the outcome cannot be read, which `problems` then says."""
    roles = _roles(raw, settings, problems)
    if roles.target is None:
        return None
    _refuse_missing_header(raw, roles.target)
    whole = _without_excluded(raw, roles.target, settings, problems)
    used = {*(roles.only or whole.names), *roles.covariates}.difference(roles.ignore)
    used |= set(roles.reference)
    raw = whole = merged_records(whole, {*used, *roles.fixed, *roles.grouping}, roles.id, problems)
    labelled = None
    with problems.collecting():
        target = read_target(raw, roles.target, roles.id, settings, problems)
        if roles.times or settings.time is None:
            labelled = labelled_rows(target, roles.times, settings, problems, training)
            raw, roles = labelled.raw, replace(roles, times=labelled.time_columns)
    ids = _ids(raw, roles.id, problems) if roles.id else None
    X, notes = _read_inputs(raw, whole, roles, settings, problems)
    if labelled is None:
        return None
    if training and not raw.stored:
        X, ticked = with_tick_boxes(X)
        notes += ticked
    annotations = _annotations(raw, roles, X)
    if annotations is not None and roles.reference:
        references, read = read_references(raw, roles.reference, X, settings, problems)
        annotations, notes = annotations.assign(**references), notes + read
    return Cohort(
        name=name,
        X=X,
        outcome=labelled.outcome,
        target=target.name,
        ids=ids,
        annotations=annotations,
        notes=(*raw.notes, *(note for note in notes if note.count)),
        id_column=roles.id,
        time_column=" or ".join(roles.times) or None,
        applied=settings.choices(),
        site=roles.site,
        platforms=settings.platforms,
        subgroups=tuple(roles.subgroups),
        covariates=tuple(column for column in roles.covariates if column in X),
        tumour_markers=tuple(column for column in roles.tumour_markers if column in X),
        reference=tuple(roles.reference),
    )


def _roles(raw: RawTable, settings: DatasetSettings, problems: Problems) -> Roles:
    def one(typed: str | None, purpose: str) -> str | None:
        with problems.collecting():
            return raw.find(typed, purpose) if typed else None
        return None

    def several(key: str) -> list[str]:
        return raw.find_all(getattr(settings, key), f"dataset.{key}", problems)

    roles = Roles(
        target=one(settings.target, "--target"),
        times=raw.find_all([settings.time or ""], "--time", problems),
        id=one(settings.id, "--id"),
        site=one(settings.site, "dataset.site"),
        subgroups=several("subgroups"),
        covariates=several("covariates"),
        tumour_markers=several("tumour_markers"),
        reference=raw.find_all(settings.reference, "--reference", problems),
        categories=several("categories"),
        only=several("only"),
        ignore=raw.find_all(settings.ignore, "--ignore", problems),
    )
    if settings.time is not None and not raw.split_names([settings.time]):
        raise ConfigError("--time names no column.")
    if len(set(roles.fixed)) < len(roles.fixed):
        raise ConfigError("--target, --time and --id must name different columns.")
    if clash := {*roles.only, *roles.covariates}.intersection(roles.fixed):
        raise ConfigError(f"{listing(clash)} is the outcome or the id, so it cannot be an input.")
    if clash := set(roles.reference).intersection(roles.fixed):
        raise ConfigError(f"{listing(clash)} is the outcome or the id, so it is no --reference.")
    return roles


def _refuse_missing_header(raw: RawTable, target: str) -> None:
    """--target cancer finds a column in a file with no header, if its first patient has cancer."""
    like_cells = raw.headings_like_cells()
    numbered = all(name.isdigit() for name in like_cells if name != target)
    if target in like_cells and len(like_cells) > len(raw.names[:20]) / 2 and not numbered:
        raise DataError(f"{raw.source} seems to have no header. {raw.hint(target)}")


def _without_excluded(
    raw: RawTable, target: str, settings: DatasetSettings, problems: Problems
) -> RawTable:
    for typed, values in settings.exclude.items():
        with problems.collecting():
            column = raw.find(typed, "dataset.exclude")
            unwanted = _holding(raw, column, values)
            # The values are left out of the note, since they may be patients' ids.
            reason = f"excluded by their value of {column!r}"
            if _divides_classes(raw, column, target):
                raw = raw.keep(~unwanted, reason)
            else:
                raw = raw.leave_out(unwanted, reason)
    return raw


def _holding(raw: RawTable, column: str, values: Sequence[str]) -> np.ndarray:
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
    return unwanted


def _divides_classes(raw: RawTable, column: str, target: str) -> bool:
    """Whether a column is a finer outcome, as a stage is. Excluding by it chooses the classes."""
    values, classes = categories(raw[column]), categories(raw[target], NO_OUTCOME)
    pairs = pd.DataFrame({"value": values.codes, "class": classes.codes})
    pairs = pairs[(pairs >= 0).all(axis=1)].drop_duplicates()
    return column == target or (pairs["value"].is_unique and len(pairs) < len(raw) / 3)


def _ids(raw: RawTable, name: str, problems: Problems) -> np.ndarray:
    with problems.collecting():
        return np.asarray(patient_ids(raw, name).to_numpy(object))
    return np.arange(len(raw)).astype(str).astype(object)


def _read_inputs(
    raw: RawTable, whole: RawTable, roles: Roles, settings: DatasetSettings, problems: Problems
) -> tuple[pd.DataFrame, list[Note]]:
    """The inputs of the rows in `raw`, which are those of `whole` that have an outcome."""
    inputs, notes = _inputs(raw, roles, settings)
    for name in raw.repeated.intersection(inputs):
        with problems.collecting():
            raw[name]
    inputs = [name for name in inputs if name not in raw.repeated]
    X, read = typed_columns(raw, inputs, roles.categories, False, _OR_CATEGORIES, problems)
    X, blanked = without_codes(X, raw, settings, problems)
    empty = X.columns[X.isna().all().to_numpy()].tolist()
    if roles.id and (lost := _in_other_rows(whole, raw, roles.id, empty)):
        problems.add(
            f"{raw.source} has the patients' values of {listing(lost)} only in rows with no "
            "outcome, so they would be lost. Give a patient's outcome in each of their rows, or "
            "--ignore those columns."
        )
    if len(empty) == X.shape[1]:
        problems.raise_any()
        raise DataError(f"{raw.source} has no column left to use as an input.")
    notes.append(Note("columns removed", len(empty), f"empty: {listing(empty)}"))
    X = select(X, X.columns.drop(empty).tolist()) if empty else X
    return X, [*notes, *read, *blanked]


def _in_other_rows(whole: RawTable, kept: RawTable, id_column: str, empty: list[str]) -> list[str]:
    """The `empty` columns that rows left out of `kept` fill for its own patients."""
    if not empty or len(whole) == len(kept):
        return []
    own = pc.is_in(whole[id_column], pc.unique(kept[id_column])).to_numpy()
    if own.sum() == len(kept):
        return []
    values, _ = typed_columns(whole.keep(own, ""), empty, lenient=True)
    return [name for name in empty if values[name].notna().any()]


def _annotations(raw: RawTable, roles: Roles, X: pd.DataFrame) -> pd.DataFrame | None:
    # Several time columns are kept, since the outcome holds only what was made of them.
    shown = {*roles.grouping, *roles.reference, *(roles.times if len(roles.times) > 1 else ())}
    taken = {*X.columns.tolist(), *roles.fixed, *raw.repeated} - shown
    others = [column for column in raw.names if column not in taken]
    text = [*roles.categories, *([roles.site] if roles.site else [])]
    return typed_columns(raw, others, text, lenient=True)[0] if others else None


def _inputs(
    raw: RawTable, roles: Roles, settings: DatasetSettings
) -> tuple[list[str], list[Note]]:
    """The input columns in the file's order, and why each of the others is none."""
    asked, fixed = {*roles.only, *roles.covariates}, roles.fixed
    asked |= set(roles.reference).intersection(map(raw.match, raw.split_names(settings.confirm)))
    # A prepared cohort has settled which of its own references are inputs.
    raw_markers = {*roles.tumour_markers, *raw.stored.get("roles", {}).get("reference", ())}
    scores = {name for name in roles.reference if not is_tumour_marker(name)} - raw_markers
    inputs = [column for column in raw.names if column not in fixed]
    unlisted = set(inputs) - asked if roles.only else set()
    reasons = {
        "ignored": set(roles.ignore),
        "a site or subgroup": set(roles.grouping) - asked,
        "a reference; if it is a raw marker, --confirm makes it an input too": scores - asked,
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
