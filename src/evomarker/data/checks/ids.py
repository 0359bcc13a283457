"""Inputs that name a patient or a day, and measure nothing."""

import re
from collections.abc import Iterator

import numpy as np

from evomarker.data.checks.columns import FEW_VALUES, is_fractional
from evomarker.data.checks.leak import Leak

_ID_WORDS = {"id", "pid", "mrn", "seqn", "sno", "patientid", "sampleid", "subjectid", "usubjid"}
_ID_NAMES = {"patient", "subject", "sample", "case", "record", "participant", "index", "row"}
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


def find_ids(
    names: list[str], values: np.ndarray, categorical: np.ndarray, sizes: np.ndarray, no_id: bool
) -> Iterator[Leak]:
    rows = values.shape[1]
    for position in np.flatnonzero(~is_fractional(values) & (sizes >= 10)):
        name, size = names[position], sizes[position]
        column = values[position][~np.isnan(values[position])]
        if (column % 1).any():
            continue
        if named_as_id(name) and size > min(rows / 20, FEW_VALUES):
            repeats = " Some values repeat, so patients may have several rows."
            reason = "is named like an id." + (repeats if no_id and size < len(column) else "")
        elif categorical[position] and size > max(len(column) / 2, min(0.9 * rows, 20)):
            reason = f"has {size:,} different texts in {len(column):,} rows, like an id."
        elif not categorical[position] and size == rows and _numbers_rows(column):
            reason = "gives each row its own whole number, like an id."
        else:
            continue
        yield Leak(kind="id", column=name, reason=reason, evident=True)


def _numbers_rows(column: np.ndarray) -> bool:
    """Whether distinct whole numbers are in order, or too dense to have escaped ties by chance."""
    if (np.diff(column) > 0).all():
        return True
    low, high = np.quantile(column, [0.25, 0.75])
    expected_ties = (len(column) / 2) ** 2 / (2 * (high - low))
    return bool(expected_ties > 15 or np.ptp(column) == len(column) - 1 > 18)


def find_dates(names: list[str], values: np.ndarray, sizes: np.ndarray) -> Iterator[Leak]:
    """When a sample was taken often tells its batch, and so its class."""
    # Among thousands of genes, the counts of some fall in any range.
    for position in np.flatnonzero(sizes >= 10) if len(names) <= 1000 else ():
        for (low, high), meaning in _DATE_RANGES.items():
            parts = values[position, :100], values[position]
            if not any(((part < low) | (part > high)).any() for part in parts):
                reason = f"has only numbers that could be {meaning}. If they are, --ignore it."
                yield Leak(kind="date", column=names[position], reason=reason)
