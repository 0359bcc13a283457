"""Numbers such as -999 and 9999, which statistics packages write for a missing value."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from evomarker.data.cells.labels import as_text
from evomarker.data.cohort import Note
from evomarker.data.formats.raw_table import RawTable
from evomarker.errors import DataError, listing

if TYPE_CHECKING:
    from evomarker.data.settings import DatasetSettings

_NINES = [9, 99, 999, 9999, 99999, 999999, 99.9, 999.9, 9999.9]
_OTHER_REASONS = [77, 88, 777, 888, 997, 998, 7777, 8888, 9997, 9998]
CODES = np.array([sign * code for code in (*_NINES, *_OTHER_REASONS) for sign in (1, -1)])
# Among more columns, as of a matrix of counts, some have a lone high value by chance.
_FEW_COLUMNS = 1000


@dataclass(frozen=True, eq=False)
class Coded:
    """The rows of a column that hold a code, and the first such code."""

    rows: np.ndarray
    code: float


def find_codes(
    table: pd.DataFrame, raw: RawTable, passed: Collection[str] = ()
) -> dict[str, Coded]:
    """The columns with a code far from their other values, but for those `passed`.

    A long code that stands out in one column is not taken for a measurement in the others.
    """
    numbers = table.select_dtypes("number")
    names, block = numbers.columns, numbers.to_numpy(float).T
    ends = (extreme.reduce(block, axis=1, initial=np.nan) for extreme in (np.fmin, np.fmax))
    suspects = np.flatnonzero(np.isin(list(ends), CODES).any(axis=0) & ~names.isin(passed))
    codes = {at: _outlying(block[at], len(block) <= _FEW_COLUMNS) for at in suspects}
    if sure := {code for own in codes.values() for code in own if code <= -99 or code >= 999}:
        for at in np.flatnonzero(~names.isin(passed)):
            # A single 999 among its neighbours may well be measured.
            shared = [code for code in sure if (block[at] == code).sum() > (code > 0)]
            codes[at] = [*codes.get(at, []), *shared]
    found = {}
    for at in sorted(at for at in codes if codes[at]):
        rows = np.flatnonzero(np.isin(block[at], codes[at]))
        # >999 is a measurement at its bound.
        bounds = pc.match_substring_regex(as_text(raw[names[at]].take(rows)), "[<>≤≥]")
        if len(rows := rows[~bounds.to_numpy()]):
            found[names[at]] = Coded(rows, block[at, rows[0]])
    return found


def _outlying(column: np.ndarray, is_narrow: bool) -> list[float]:
    """The codes that lie further from the other values than those from each other."""
    coded = np.isin(column, CODES)
    rest = column[~coded & ~np.isnan(column)]
    codes, counts = np.unique(column[coded], return_counts=True)
    if not len(rest):
        return codes[codes <= -999].tolist()
    low, high = rest.min(), rest.max()
    gap, spread = np.maximum(low - codes, codes - high), high - low
    # A few nines end many a column of small counts.
    repeated = counts >= np.where(codes == 9, 3, 2)
    far = (gap > np.where(repeated, 1, 10) * spread) & (spread > 0) & (len(rest) >= 10)
    far &= is_narrow | (codes <= -99) | (repeated & (codes >= 999))
    impossible = (low >= 0) & (codes < 0) & (repeated | (codes <= -99))
    return codes[far | impossible].tolist()


def without_codes(
    table: pd.DataFrame, raw: RawTable, settings: "DatasetSettings"
) -> tuple[pd.DataFrame, list[Note]]:
    """Only the user knows whether such a number is a code, so it is an error until they say."""
    if raw.stored:  # A prepared cohort has been through this.
        return table, []
    found = find_codes(table, raw, raw.find_all(settings.confirm, "--confirm"))
    if not found:
        return table, []
    if settings.codes == "error":
        (name, first), *others = found.items()
        also = f" So do values of {listing((name for name, _ in others), 5)}." if others else ""
        raise DataError(
            f"{raw.place(name, first.rows[0])}: {first.code:g} looks like a code for a missing "
            f"value.{also} Empty such cells, or read them as missing with dataset.codes=missing. "
            f"If they are measurements, --confirm {name!r}."
        )
    mask = np.zeros(table.shape, bool)
    for name, coded in found.items():
        mask[coded.rows, table.columns.get_loc(name)] = True
    return table.mask(mask), [codes_note(found, "read as missing")]


def codes_note(found: dict[str, Coded], reading: str) -> Note:
    codes = ", ".join(dict.fromkeys(f"{coded.code:g}" for coded in found.values()))
    count = sum(len(coded.rows) for coded in found.values())
    return Note("values read", count, f"such as {codes}, {reading}, in {listing(found, 5)}")
