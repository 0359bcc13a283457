"""The results table, long or wide, as arrays with an entry a measured value."""

from collections.abc import Sequence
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
from evomarker.errors import DataError, listing, suggest

KEYS = "dataset.laboratory"
_WORDS = f" To count all such text as missing, set {KEYS}.words=missing."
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


def _analytes(texts: Sequence[str], rules: LaboratorySettings) -> tuple[list[str], np.ndarray]:
    """The analytes' names, and each text's position among them: -1 if blank or skipped."""
    names = rules.listed_names()
    for text in sorted(texts):
        names.setdefault(label_key(text), tidy_text(text))
    for typed in rules.skip:
        if label_key(typed) not in names:
            raise DataError(
                f"There is no analyte {typed!r} ({KEYS}.skip). {suggest(typed, texts)}"
            )
    skipped = {"", *(names[label_key(typed)] for typed in rules.skip)}
    kept = sorted({names[label_key(text)] for text in texts} - skipped, key=label_key)
    position = {name: index for index, name in enumerate(kept)}
    return kept, np.array([position.get(names[label_key(text)], -1) for text in texts], np.int32)


def _values(
    raw: RawTable, names: list[str], rules: LaboratorySettings
) -> tuple[np.ndarray, RawTable]:
    block, notes = number_block(raw, names, _WORDS, rules.words == "missing")
    return block, raw.noting(*notes)


def _long(
    raw: RawTable, rules: LaboratorySettings
) -> tuple[RawTable, np.ndarray, list[str], np.ndarray, np.ndarray, dict[str, str]]:
    codes, texts = distinct(raw[column(raw, rules, "analyte")])
    names, positions = _analytes(texts.to_pylist(), rules)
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
        else raw.match("unit") or raw.match("units")
    )
    if unit:
        factors, units = unify_units(raw, unit, analyte, names, rules)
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
    names, positions = _analytes(headings, rules)
    dated = np.array([holds_dates(raw[name]) for name in headings], bool)
    used = np.flatnonzero((positions >= 0) & ~dated)
    unused = [headings[index] for index in np.flatnonzero((positions < 0) | dated)]
    raw = raw.noting(Note("columns removed", len(unused), f"skipped, or dates: {listing(unused)}"))
    block, raw = _values(raw, [headings[index] for index in used], rules)
    row, index = np.nonzero(~np.isnan(block.T))
    kept, analyte = np.unique(positions[used], return_inverse=True)
    return raw, [names[one] for one in kept], row, analyte[index], block[index, row]
