"""Rows of totals and means below a table. A label alone does not make one: SD may be a patient."""

import re
from collections.abc import Callable

import numpy as np

from evomarker.data.cells.labels import distinct
from evomarker.data.cells.numerals import read_numbers
from evomarker.data.formats.raw_table import RawTable, folded

# So many of a table's first columns settle what a row is.
TELLING_COLUMNS = 20
_ENOUGH = 10
_STATISTICS: dict[str, tuple[Callable[[np.ndarray], float], ...]] = {
    "(grand )?totals?|sum|summe|gesamt": (np.sum, len),
    "mean|mittelwert|average": (np.mean,),
    "median": (np.median,),
    "sd|std|stdev": (np.std, lambda values: values.std(ddof=1)),
    "min|minimum": (np.min,),
    "max|maximum": (np.max,),
}


def statistics_named(label: str) -> tuple[Callable[[np.ndarray], float], ...]:
    word = folded(label).removesuffix(":").strip()
    return next((own for words, own in _STATISTICS.items() if re.fullmatch(words, word)), ())


def is_summary(raw: RawTable, row: int, label: str, body: int) -> bool:
    """Whether a row that begins with this label sums up the first `body` rows."""
    statistics = statistics_named(label)
    # SD, Min and Max are also initials, names and genes, so only their numbers can tell.
    spelled_out = len(label.strip(": ")) > 3
    agreeing, unlike_a_patient = [], False
    for column in raw.columns[:TELLING_COLUMNS]:
        if not (cell := (column[row].as_py() or "").strip()):
            unlike_a_patient |= spelled_out and body >= _ENOUGH and not column[:body].null_count
            continue
        numbers = np.empty(row + 1)
        reading = read_numbers(column[: row + 1], raw.decimal, numbers)
        if row in reading.words:
            # A word that rows above have too, such as "total" or "female", describes a patient.
            codes = distinct(column[: row + 1])[0]
            if (codes[:body] == codes[row]).any():
                return False
            continue
        own, above = numbers[row], numbers[:body][np.isfinite(numbers[:body])]
        if not np.isfinite(own):
            continue
        if len(above) >= _ENOUGH and len(np.unique(above)) <= 2:
            # A patient's 0 or 1 often equals the statistic, so only another value tells.
            unlike_a_patient |= own not in above
            continue
        decimals = len(match[1]) if (match := re.search(r"[.,](\d+)", cell)) else 0
        tolerance = 0.51 * 10.0**-decimals + 0.001 * abs(own)
        found = [statistic(above) for statistic in statistics] if len(above) > 1 else []
        agreeing.append(any(abs(value - own) <= tolerance for value in found))
    return unlike_a_patient or (sum(agreeing) > len(agreeing) / 2 if agreeing else spelled_out)
