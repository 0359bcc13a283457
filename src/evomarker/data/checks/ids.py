"""Inputs that name a patient or a day, and measure nothing."""

import re
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from evomarker.data.checks.columns import FEW_VALUES, WIDE, Columns
from evomarker.data.checks.leak import Leak
from evomarker.data.cohort import Cohort
from evomarker.data.formats.raw_table import RawTable
from evomarker.data.privacy import MAX_CATEGORIES, count_patients

# A column of fewer values holds categories, whatever its name.
LEAST_IDS = 10
_ID_WORDS = {"id", "pid", "mrn", "seqn", "sno", "patientid", "sampleid", "subjectid", "usubjid"}
_ID_NAMES = {
    "patient",
    "subject",
    "sample",
    "case",
    "record",
    "participant",
    "donor",
    "index",
    "row",
}
_PATIENT_WORDS = {
    *("patient", "pat", "subject", "subj", "participant", "person", "individual", "donor"),
    *("case", "record", "sample", "name", "barcode", "uuid"),
}
# Alone, PT is a clotting time and BCR a gene.
_QUALIFIERS = {"pt", "bcr", "submitter", "study", "unique"}
_NUMBER_WORDS = {"no", "nr", "num", "number", "code"}
_WORDS = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_DATE_RANGES = {
    (29_221, 51_136): "a spreadsheet's dates, from 1980 to 2039",
    (19_000_101, 20_391_231): "dates written as 20240131",
}


def named_as_id(name: str) -> bool:
    words = [word.lower() for word in _WORDS.findall(name)]
    rest = [word for word in words if word not in _NUMBER_WORDS]
    return bool(_ID_WORDS.intersection(words)) or (len(rest) == 1 and rest[0] in _ID_NAMES)


def names_a_patient(name: str) -> bool:
    """True for `id` and `Patient No`, but not for `plate_id` or `patient_age`."""
    words = {word.lower() for word in _WORDS.findall(name)} - _NUMBER_WORDS - _QUALIFIERS
    return bool(words) and words <= _ID_WORDS | _PATIENT_WORDS


def confirmed_columns(cohort: Cohort, confirm: Iterable[str]) -> list[str]:
    """The columns that the entries of `--confirm` name."""
    if not confirm:
        return []
    annotations = [] if cohort.annotations is None else cohort.annotations.columns
    names = dict.fromkeys(filter(None, [*cohort.X.columns, *annotations, cohort.time_column]))
    header = RawTable(f"Cohort {cohort.name}", list(names), [], cohort.y)
    return header.find_all([confirm] if isinstance(confirm, str) else confirm, "--confirm")


def find_ids(inputs: Columns, patients: np.ndarray) -> Iterator[Leak]:
    """Inputs that name the row or the patient, and text of more categories than a model takes."""
    rows, n_patients = inputs.n_rows, patients.max() + 1
    for position in np.flatnonzero(~inputs.fractional & (inputs.sizes >= LEAST_IDS)):
        name, size, values = (
            inputs.names[position],
            inputs.sizes[position],
            inputs.values[position],
        )
        filled = ~inputs.missing[position]
        column, text = values[filled], inputs.categorical[position]
        if (column % 1).any():
            continue
        if named_as_id(name) and size > min(rows / 20, FEW_VALUES):
            reason = "is named like an id."
        elif text and size > max(len(column) / 2, min(0.9 * rows, 20)):
            reason = f"has {size:,} different texts in {len(column):,} rows, like an id."
        elif text and size > min(0.9 * n_patients, 20) and _follows_patient(values, patients):
            reason = f"has {size:,} different texts that follow the patient, like an id."
        elif text and size > MAX_CATEGORIES:
            reason = f"has {size:,} categories, and the limit is {MAX_CATEGORIES}. Merge some."
        elif not text and size == rows and _numbers_rows(column):
            reason = "gives each row its own whole number, like an id."
        else:
            continue
        yield Leak(kind="id", column=name, reason=reason, evident=True)


def _follows_patient(codes: np.ndarray, patients: np.ndarray) -> bool:
    """Whether most patients with a text have it to themselves."""
    counts = count_patients(codes, patients, int(np.nanmax(codes)) + 1)
    return bool((counts == 1).sum() > counts.sum() / 2)


def find_unused_ids(cohort: Cohort, confirmed: Collection[str]) -> Iterator[Leak]:
    """An ignored id that repeats, and that may as well name a plate or a family."""
    if cohort.annotations is None or cohort.groups.max() + 1 < len(cohort):
        return
    for name in filter(named_as_id, cohort.annotations.columns.tolist()):
        column = cohort.annotations[name]
        size, repeats = column.nunique(), column.dropna().duplicated().any()
        if (
            repeats
            and size >= max(LEAST_IDS, len(cohort) / 50)
            and name not in {*confirmed, cohort.site}
        ):
            reason = (
                f"{name!r} has {size:,} values in {column.count():,} rows. If it names the "
                "patient, give it as --id, or one patient's rows will straddle splits."
            )
            yield Leak(kind="repeated patients", column=None, reason=reason)


def _numbers_rows(column: np.ndarray) -> bool:
    """Whether distinct whole numbers are in order, or too dense to have escaped ties by chance."""
    if (np.diff(column) > 0).all():
        return True
    low, high = np.quantile(column, [0.25, 0.75])
    expected_ties = (len(column) / 2) ** 2 / (2 * (high - low))
    return bool(expected_ties > 15 or np.ptp(column) == len(column) - 1 > 18)


def find_dates(inputs: Columns) -> Iterator[Leak]:
    """When a sample was taken often tells its batch, and so its class."""
    # Among thousands of genes, the counts of some fall in any range.
    for position in np.flatnonzero(inputs.sizes >= 10) if len(inputs) <= WIDE else ():
        for (low, high), meaning in _DATE_RANGES.items():
            parts = inputs.values[position, :100], inputs.values[position]
            if not any(((part < low) | (part > high)).any() for part in parts):
                reason = f"has only numbers that could be {meaning}. If they are, --ignore it."
                yield Leak(kind="date", column=inputs.names[position], reason=reason)
