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
from evomarker.data.problems import Problems
from evomarker.errors import listing

if TYPE_CHECKING:
    from evomarker.data.settings import DatasetSettings

# A field is filled with nines, and other reasons for a gap get 98, 97, 88, 77 and so on.
_NINES = [10**digits - less for digits in range(3, 10) for less in (1, 2, 3, 4)]
_REPEATED = [int(digit * length) for digit in "5678" for length in range(3, 10)]
_OTHERS = [9, 77, 88, 98, 99, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
CODES = np.array([sign * code for code in (*_NINES, *_REPEATED, *_OTHERS) for sign in (1, -1)])
# Codes only beside one of the above, as a codebook's 97 is beside 99, or 8 beside 9.
_RELATED = [7, 8, 95, 96, 97, 995, 9995, *(int(one * n) for one in "123456" for n in range(2, 10))]
_COMPANIONS = np.array([sign * code for code in _RELATED for sign in (1, -1)])
# Codes only among many values that are never negative.
_SMALL_NEGATIVES = np.arange(-8.0, 0)
# Codes also among plausible values, where far more rows hold them than any number nearby.
_COMMONEST = (99, 999, 9999)
# Among more columns, as of a matrix of counts, some have a lone high value by chance.
_FEW_COLUMNS = 1000


@dataclass(frozen=True, eq=False)
class Coded:
    """The rows of a column that hold a code, and the codes, with the first row's first."""

    rows: np.ndarray
    codes: tuple[float, ...]

    @property
    def code(self) -> float:
        return self.codes[0]


def find_codes(
    table: pd.DataFrame, raw: RawTable, passed: Collection[str] = (), id_column: str | None = None
) -> dict[str, Coded]:
    """The columns with a code far from their other values, but for those `passed`.

    A long code that stands out in one column is not taken for a measurement in the others.
    """
    numbers = table.select_dtypes("number")
    names, block = numbers.columns, numbers.to_numpy(float).T
    ends = (extreme.reduce(block, axis=1, initial=np.nan) for extreme in (np.fmin, np.fmax))
    narrow, wanted = len(block) <= _FEW_COLUMNS, ~names.isin(passed)
    suspects = np.flatnonzero(
        np.isin(list(ends), [*CODES, *_SMALL_NEGATIVES, *(_COMPANIONS if narrow else ())]).any(
            axis=0
        )
        & wanted
    )
    codes = {at: _outlying(block[at], narrow) for at in suspects}
    for at in np.flatnonzero(wanted) if narrow else ():
        heaped = _heaped(block[at])
        if heaped and id_column:
            # One patient of 99 with many samples is no heap.
            rows = pd.DataFrame({"id": as_text(raw[id_column]).to_numpy(), "value": block[at]})
            heaped = _heaped(rows.drop_duplicates()["value"].to_numpy())
        codes[at] = [*codes.get(at, []), *heaped]
    if sure := {code for own in codes.values() for code in own if code <= -99 or code >= 999}:
        for at in np.flatnonzero(wanted):
            # A single 999 among its neighbours may well be measured.
            shared = [code for code in sure if (block[at] == code).sum() > (code > 0)]
            codes[at] = [*codes.get(at, []), *shared]
    found = {}
    for at in sorted(at for at in codes if codes[at]):
        rows = np.flatnonzero(np.isin(block[at], codes[at]))
        # >999 is a measurement at its bound.
        bounds = pc.match_substring_regex(as_text(raw[names[at]].take(rows)), "[<>≤≥]")
        if len(rows := rows[~bounds.to_numpy()]):
            found[names[at]] = Coded(rows, tuple(pd.unique(block[at, rows])))
    return found


def _outlying(column: np.ndarray, is_narrow: bool) -> list[float]:
    """The codes that lie further from the other values than those from each other."""
    coded = np.isin(column, CODES)
    small = np.isin(column, _SMALL_NEGATIVES)
    if (
        is_narrow
        and small.sum() >= max(5, len(column) / 100)
        and not (column[~coded & ~small] < 0).any()
    ):
        # Scores and changes run through zero, with several negative values next to it.
        many = len(np.unique(column[column >= 0])) >= 20
        if many and (len(np.unique(column[small])) == 1 or column[column >= 0].min() > 8):
            coded |= small
    if not coded.any():
        return []
    companions = _companions(column[~coded]) if is_narrow else []
    rest = column[~coded & ~np.isnan(column) & ~np.isin(column, companions)]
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
    found = codes[far | impossible].tolist()
    return [*found, *companions] if found else []


def _companions(column: np.ndarray) -> list[float]:
    """Numbers like codes that lie far out themselves, and would hide the gap before a code."""
    alike = np.isin(column, _COMPANIONS)
    rest, values = column[~alike & ~np.isnan(column)], np.unique(column[alike])
    if len(rest) < 10:
        return []
    low, high = rest.min(), rest.max()
    far = np.maximum(low - values, values - high) > high - low
    return list(values[far | ((low >= 0) & (values < 0))])


def _heaped(column: np.ndarray) -> list[float]:
    """The codes that several times as many rows hold as any whole number within 3 of them."""
    heaped = []
    for code in _COMMONEST:
        count = np.count_nonzero(column == code)
        if count < 5 or any(
            3 * np.count_nonzero(column == code + step) >= count for step in (-3, -2, -1, 1, 2, 3)
        ):
            continue
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        # On a coarse scale, such as 0, 33, 66 and 99, no value has neighbours.
        if len(values) > 10 and (np.median(np.diff(values)) <= 3 or count > 3 * np.median(counts)):
            heaped.append(float(code))
    return heaped


def without_codes(
    table: pd.DataFrame, raw: RawTable, settings: "DatasetSettings", problems: Problems
) -> tuple[pd.DataFrame, list[Note]]:
    """Only the user knows whether such a number is a code, so it is an error until they say."""
    if raw.stored:  # A prepared cohort has been through this.
        return table, []
    confirmed = raw.find_all(settings.confirm, "--confirm", problems)
    found = find_codes(table, raw, confirmed, raw.match(settings.id) if settings.id else None)
    if not found:
        return table, []
    if settings.codes == "error":
        (name, first), count = next(iter(found.items())), _count(found)
        problems.add(
            f"{raw.place(name, first.rows[0])}: {first.code:.10g} looks like a code for a missing "
            f"value. In all, {count:,} cell{'s hold' if count > 1 else ' holds'} {_codes(found)}, "
            f"in {listing(found, 30)}. Empty such cells, or read them as missing with "
            "dataset.codes=missing. Name any column where they are measurements in --confirm."
        )
    mask = np.zeros(table.shape, bool)
    for name, coded in found.items():
        mask[coded.rows, table.columns.get_loc(name)] = True
    return table.mask(mask), [codes_note(found, "read as missing")]


def codes_note(found: dict[str, Coded], reading: str) -> Note:
    reason = f"such as {_codes(found)}, {reading}, in {listing(found, 5)}"
    return Note("values read", _count(found), reason)


def _codes(found: dict[str, Coded]) -> str:
    return " or ".join(
        dict.fromkeys(f"{code:.10g}" for one in found.values() for code in one.codes)
    )


def _count(found: dict[str, Coded]) -> int:
    return sum(len(coded.rows) for coded in found.values())
