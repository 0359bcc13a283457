"""What is known of a sample's patient, such as age and sex."""

import numpy as np
import pandas as pd

from evomarker.data.cohort import Note
from evomarker.data.columns import number_block, typed_columns
from evomarker.data.dates import holds_dates
from evomarker.data.grid import Grid, folded
from evomarker.data.laboratory.diagnoses import match_patients
from evomarker.data.laboratory.results import KEYS, Results, column, read_times
from evomarker.data.laboratory.settings import LaboratorySettings
from evomarker.errors import DataError

_LONGEST_LIFE = 130 * 365.25


def sample_facts(
    results: Results,
    first: np.ndarray,
    patients: Grid | None,
    wanted: list[str],
    rules: LaboratorySettings,
) -> tuple[pd.DataFrame, list[Note]]:
    """Each fact from the patients' table, or else from the row of the sample's first result."""
    facts, notes = {}, []
    row = np.full(len(results.ids), -1)
    if patients is not None:
        key = column(patients, rules, "facts_patient", "patient")
        owner = match_patients(patients, key, results.ids)
        if (again := pd.Index(owner).duplicated() & (owner >= 0)).any():
            place = patients.place(key, np.argmax(again))
            raise DataError(f"{place}: this patient has an earlier row too. Keep one a patient.")
        row[owner[owner >= 0]] = np.flatnonzero(owner >= 0)
        absent = int((row[results.patient[first]] < 0).sum())
        notes += [
            *patients.notes,
            Note("rows read", absent, "lack facts: the patients' table has no row for them"),
        ]

    def locate(typed: str) -> tuple[Grid, str, np.ndarray]:
        if patients is None or (not patients.match(typed) and results.grid.match(typed)):
            grid, rows = results.grid, results.row[first]
        else:
            grid, rows = patients, row[results.patient[first]]
        return grid, grid.find(typed, f"{KEYS}.facts, or --target"), rows

    if rules.columns.birth:
        grid, name, rows = locate(rules.columns.birth)
        facts["AGE"] = _age(grid, name, rows, results.time[first], rules)
    for typed in wanted:
        if not (rules.columns.birth and folded(typed) == "age"):
            grid, name, rows = locate(typed)
            table, read = typed_columns(grid, [name])
            facts[name] = table[name].array.take(rows, allow_fill=True)
            notes += read
    return pd.DataFrame(facts, index=range(len(first))), notes


def _age(
    grid: Grid, name: str, rows: np.ndarray, time: np.ndarray, rules: LaboratorySettings
) -> np.ndarray:
    """Whole years at the sample, from a date of birth, or from the middle of a year of birth."""
    born = np.append(_birthdays(grid, name, rules), np.nan)[rows]
    if (wrong := (born > time + 366) | (born < time - _LONGEST_LIFE)).any():
        raise DataError(
            f"{grid.place(name, rows[np.argmax(wrong)])}: the birth comes after a sample, or over "
            "130 years before it. Give a date or a year of birth, with four digits for the year."
        )
    return np.maximum((_as_digits(time) - _as_digits(born)) // 10_000, 0)


def _birthdays(grid: Grid, name: str, rules: LaboratorySettings) -> np.ndarray:
    if holds_dates(grid[name]):
        return read_times(grid, name, rules)
    (numbers,), _ = number_block(grid, [name])
    are_years = not ((numbers < 1850) | (numbers > 2200)).any()
    if rules.dates == "offsets" and are_years:
        raise DataError(
            f"{grid.source}, column {name!r}, holds years, and the other dates are numbers of "
            f"days. Give the birth in days too, or an age among {KEYS}.facts."
        )
    # A date such as 19500131 is a number too.
    if rules.dates == "offsets" or (numbers > 1e7).any():
        return read_times(grid, name, rules)
    return (numbers + 0.5 - 1970) * 365.25


def _as_digits(days: np.ndarray) -> np.ndarray:
    """Days since 1970 as numbers such as 20240131, so that leap years cannot shift a birthday."""
    dates = pd.DatetimeIndex((np.floor(days) * 86_400).astype("datetime64[s]"))
    return np.asarray(dates.year * 10_000 + dates.month * 100 + dates.day, float)
