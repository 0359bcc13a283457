"""The results table, long or wide, as arrays with an entry a measured value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evomarker.data.cohort import Note
from evomarker.data.columns import number_block
from evomarker.data.dates import holds_dates, read_days
from evomarker.data.grid import Grid, tidy_text
from evomarker.data.labels import distinct, label_key, patient_ids
from evomarker.data.laboratory.settings import LaboratorySettings
from evomarker.data.laboratory.units import unify_units
from evomarker.errors import DataError, listing, suggest

KEYS = "dataset.laboratory"
_WORDS = f" To count all such text as missing, set {KEYS}.words=missing."
_MAX_DAYS = 10_000_000


@dataclass(frozen=True, eq=False)
class Results:
    """`patient`, `analyte` and `row` are positions in `ids`, `names` and `grid`."""

    grid: Grid
    ids: pd.Index
    names: list[str]
    units: dict[str, str]
    row: np.ndarray
    patient: np.ndarray
    time: np.ndarray
    analyte: np.ndarray
    value: np.ndarray


def column(grid: Grid, rules: LaboratorySettings, *keys: str) -> str:
    """The column that the first of these keys to be set names."""
    typed = next(name for key in keys if (name := getattr(rules.columns, key)))
    return grid.find(typed, f"{KEYS}.columns.{keys[0]}")


def read_times(grid: Grid, name: str, rules: LaboratorySettings) -> np.ndarray:
    times = read_days(grid, name, rules.dates)
    if (far := np.abs(times) > _MAX_DAYS).any():
        raise DataError(f"{grid.place(name, np.argmax(far))}: too large for a number of days.")
    return times


def read_results(grid: Grid, rules: LaboratorySettings, facts: Sequence[str]) -> Results:
    """The values that have a date. In a wide table, the columns in `facts` are no analytes."""
    patient, date = column(grid, rules, "patient"), column(grid, rules, "date")
    time = read_times(grid, date, rules)
    grid, time = grid.keep(~np.isnan(time), "results with no date"), time[~np.isnan(time)]
    if rules.layout == "long":
        grid, wanted, names, analyte, value, units = _long(grid, rules)
        row, time = np.arange(len(grid)), time[wanted]
    else:
        grid, names, row, analyte, value = _wide(grid, rules, {patient, date, *facts})
        units = {}
    if not len(value):
        raise DataError(f"{grid.source} has no result with both a date and a number.")
    patients, ids = pd.factorize(patient_ids(grid, patient), sort=True)
    return Results(grid, ids, names, units, row, patients[row], time[row], analyte, value)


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


def _values(grid: Grid, names: list[str], rules: LaboratorySettings) -> tuple[np.ndarray, Grid]:
    block, notes = number_block(grid, names, _WORDS, rules.words == "missing")
    return block, grid.noting(*notes)


def _long(
    grid: Grid, rules: LaboratorySettings
) -> tuple[Grid, np.ndarray, list[str], np.ndarray, np.ndarray, dict[str, str]]:
    codes, texts = distinct(grid[column(grid, rules, "analyte")])
    names, positions = _analytes(texts.to_pylist(), rules)
    analyte = positions[codes]
    wanted = np.flatnonzero(analyte >= 0)
    grid = grid.keep(analyte >= 0, "results of a skipped or unnamed analyte")
    (value,), grid = _values(grid, [column(grid, rules, "value")], rules)
    measured = ~np.isnan(value)
    grid, wanted, value = (
        grid.keep(measured, "results with no value"),
        wanted[measured],
        value[measured],
    )
    analyte, units = analyte[wanted], dict[str, str]()
    # Units are checked wherever there is a column of them, named in the config or not.
    unit = (
        column(grid, rules, "unit")
        if rules.columns.unit
        else grid.match("unit") or grid.match("units")
    )
    if unit:
        factors, units = unify_units(grid, unit, analyte, names, rules)
        note = Note("values read", int((factors != 1).sum()), "converted to their analyte's unit")
        value = value * factors
    else:
        reason = f"have unchecked units: if a column holds them, set {KEYS}.columns.unit"
        note = Note("values read", len(value), reason)
    return grid.noting(note), wanted, names, analyte, value, units


def _wide(
    grid: Grid, rules: LaboratorySettings, others: set[str]
) -> tuple[Grid, list[str], np.ndarray, np.ndarray, np.ndarray]:
    headings = [name for name in grid.names if name not in others and name not in grid.aside]
    names, positions = _analytes(headings, rules)
    dated = np.array([holds_dates(grid[name]) for name in headings], bool)
    used = np.flatnonzero((positions >= 0) & ~dated)
    unused = [headings[index] for index in np.flatnonzero((positions < 0) | dated)]
    grid = grid.noting(
        Note("columns removed", len(unused), f"skipped, or dates: {listing(unused)}")
    )
    block, grid = _values(grid, [headings[index] for index in used], rules)
    row, index = np.nonzero(~np.isnan(block.T))
    kept, analyte = np.unique(positions[used], return_inverse=True)
    return grid, [names[one] for one in kept], row, analyte[index], block[index, row]
