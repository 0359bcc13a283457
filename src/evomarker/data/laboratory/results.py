"""The results table, long or wide, as arrays with an entry a measured value."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evomarker.data.cells.columns import number_block
from evomarker.data.cells.dates import holds_dates, read_days
from evomarker.data.cells.labels import distinct, label_key, patient_ids
from evomarker.data.cohort import Note
from evomarker.data.formats.raw_table import RawTable, tidy_text
from evomarker.data.laboratory.settings import LaboratorySettings
from evomarker.data.laboratory.units import unify_units
from evomarker.data.privacy import LEAST_PATIENTS, count_patients
from evomarker.errors import ConfigError, DataError, listing, suggest

KEYS = "dataset.laboratory"
_WORDS = f" To count all such text as missing, set {KEYS}.words=missing."
_UNIT_HEADING = re.compile(
    r"(?i)(?:result|value|test|lab)?[ _.]?(?:units?|uom)(?:.of.measure\w*)?"
)
_MAX_DAYS = 10_000_000


@dataclass(frozen=True, eq=False)
class Results:
    """`patient`, `analyte` and `row` are positions in `ids`, `names` and `raw`."""

    raw: RawTable
    ids: pd.Index
    names: list[str]
    units: dict[str, str]
    row: np.ndarray
    patient: np.ndarray
    time: np.ndarray
    analyte: np.ndarray
    value: np.ndarray


def column(raw: RawTable, rules: LaboratorySettings, *keys: str) -> str:
    """The column that the first of these keys to be set names."""
    typed = next(name for key in keys if (name := getattr(rules.columns, key)))
    return raw.find(typed, f"{KEYS}.columns.{keys[0]}")


def read_times(raw: RawTable, name: str, rules: LaboratorySettings) -> np.ndarray:
    times = read_days(raw, name, rules.dates)
    if (far := np.abs(times) > _MAX_DAYS).any():
        raise DataError(f"{raw.place(name, np.argmax(far))}: too large for a number of days.")
    return times


def read_results(raw: RawTable, rules: LaboratorySettings, facts: Sequence[str]) -> Results:
    """The values that have a date. In a wide table, the columns in `facts` are no analytes."""
    patient, date = column(raw, rules, "patient"), column(raw, rules, "date")
    time = read_times(raw, date, rules)
    raw, time = raw.keep(~np.isnan(time), "results with no date"), time[~np.isnan(time)]
    if rules.layout == "long":
        raw, wanted, names, analyte, value, units = _long(raw, rules)
        row, time = np.arange(len(raw)), time[wanted]
    else:
        raw, names, row, analyte, value = _wide(raw, rules, {patient, date, *facts})
        units = {}
    if not len(value):
        raise DataError(f"{raw.source} has no result with both a date and a number.")
    patients, ids = pd.factorize(patient_ids(raw, patient), sort=True)
    return Results(raw, ids, names, units, row, patients[row], time[row], analyte, value)


def _analytes(
    texts: Sequence[str], rules: LaboratorySettings, stand_ins: Mapping[str, str]
) -> tuple[list[str], np.ndarray]:
    """The analytes' names, and each text's position among them: -1 if blank or skipped."""
    names = {name: name for name in stand_ins.values()} | {**stand_ins, **rules.listed_names()}
    for text in sorted(texts):
        names.setdefault(label_key(text), tidy_text(text))
    for typed in rules.skip:
        if label_key(typed) not in names:
            common = [text for text in texts if label_key(text) not in stand_ins]
            raise DataError(
                f"There is no analyte {typed!r} ({KEYS}.skip). {suggest(typed, common)}"
            )
    skipped = {"", *(names[label_key(typed)] for typed in rules.skip)}
    kept = sorted({names[label_key(text)] for text in texts} - skipped, key=label_key)
    position = {name: index for index, name in enumerate(kept)}
    return kept, np.array([position.get(names[label_key(text)], -1) for text in texts], np.int32)


def _stand_ins(raw: RawTable, name: str, patients: np.ndarray) -> dict[str, str]:
    """Names for the analytes that only a few patients have, whose own could be any text."""
    if len(pd.unique(patients)) < 2 * LEAST_PATIENTS:
        return {}
    codes, texts = distinct(raw[name])
    keys, spellings = pd.factorize(
        np.array([label_key(text) for text in texts.to_pylist()], object)
    )
    rare = count_patients(keys[codes], patients, len(spellings)) < LEAST_PATIENTS
    rows = np.flatnonzero((rare & (spellings != ""))[keys[codes]])
    found, first = np.unique(keys[codes[rows]], return_index=True)
    return {
        spellings[key]: f"rare analyte of {raw.lines_of(row)}"
        for key, row in zip(found, rows[first], strict=True)
    }


def _values(
    raw: RawTable, names: list[str], rules: LaboratorySettings
) -> tuple[np.ndarray, RawTable]:
    block, notes = number_block(raw, names, _WORDS, rules.words == "missing")
    return block, raw.noting(*notes)


def _long(
    raw: RawTable, rules: LaboratorySettings
) -> tuple[RawTable, np.ndarray, list[str], np.ndarray, np.ndarray, dict[str, str]]:
    name, patient = column(raw, rules, "analyte"), column(raw, rules, "patient")
    if patient in (name, raw.match(rules.columns.unit or "")):
        raise ConfigError(f"{KEYS}.columns gives the patients' column as the analyte or the unit.")
    (codes, texts), patients = distinct(raw[name]), distinct(raw[patient])[0]
    names, positions = _analytes(texts.to_pylist(), rules, _stand_ins(raw, name, patients))
    analyte = positions[codes]
    wanted = np.flatnonzero(analyte >= 0)
    raw = raw.keep(analyte >= 0, "results of a skipped or unnamed analyte")
    (value,), raw = _values(raw, [column(raw, rules, "value")], rules)
    measured = ~np.isnan(value)
    raw, wanted, value = (
        raw.keep(measured, "results with no value"),
        wanted[measured],
        value[measured],
    )
    analyte, units = analyte[wanted], dict[str, str]()
    # Units are checked wherever there is a column of them, named in the config or not.
    unit = (
        column(raw, rules, "unit")
        if rules.columns.unit
        else next(filter(_UNIT_HEADING.fullmatch, raw.names), None)
    )
    if unit:
        factors, units = unify_units(raw, unit, analyte, names, patients[wanted], rules)
        note = Note("values read", int((factors != 1).sum()), "converted to their analyte's unit")
        value = value * factors
    else:
        reason = f"have unchecked units: if a column holds them, set {KEYS}.columns.unit"
        note = Note("values read", len(value), reason)
    return raw.noting(note), wanted, names, analyte, value, units


def _wide(
    raw: RawTable, rules: LaboratorySettings, others: set[str]
) -> tuple[RawTable, list[str], np.ndarray, np.ndarray, np.ndarray]:
    headings = [name for name in raw.names if name not in others and name not in raw.aside]
    names, positions = _analytes(headings, rules, {})
    dated = np.array([holds_dates(raw[name]) for name in headings], bool)
    used = np.flatnonzero((positions >= 0) & ~dated)
    unused = [headings[index] for index in np.flatnonzero((positions < 0) | dated)]
    raw = raw.noting(Note("columns removed", len(unused), f"skipped, or dates: {listing(unused)}"))
    block, raw = _values(raw, [headings[index] for index in used], rules)
    row, index = np.nonzero(~np.isnan(block.T))
    kept, analyte = np.unique(positions[used], return_inverse=True)
    return raw, [names[one] for one in kept], row, analyte[index], block[index, row]
