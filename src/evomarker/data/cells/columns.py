"""From a raw table's cells to columns of numbers and categories."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from evomarker.data.cells.labels import categories
from evomarker.data.cells.numerals import AT_BOUND, Reading, fill_plain, read_numbers
from evomarker.data.cohort import Note
from evomarker.data.formats.raw_table import RawTable
from evomarker.errors import DataError, listing


def typed_columns(
    raw: RawTable,
    names: Sequence[str],
    text: Collection[str] = (),
    lenient: bool = False,
    other_remedy: str = "",
) -> tuple[pd.DataFrame, list[Note]]:
    """Each column as float64 or as categories, with notes on the cells that were reinterpreted.

    Columns in `text` are categories whatever they hold. A flaw among numbers is an error, unless
    `lenient`, which makes categories of that column.
    """
    worded = {*text, *raw.categories}
    tried = [name for name in names if name not in worded]
    if raw.block is not None and tried == raw.names[-len(raw.block) :]:
        block, readings = raw.block, {}
    else:
        block = np.empty((len(tried), len(raw)))
        readings = _fill(block, raw, tried)
    for name, reading in readings.items():
        if reading.is_categorical or (lenient and len(reading.words) + len(reading.unclear)):
            worded.add(name)
        else:
            _refuse_flaws(raw, name, reading, other_remedy)
    numeric = np.array([name not in worded for name in tried], bool)
    columns = pd.Index(tried, dtype="str")[numeric]
    block = block if numeric.all() else block[numeric]
    if lenient:
        block[np.isinf(block)] = np.nan
    _refuse_infinity(raw, columns, block)
    frame = pd.DataFrame(block.T, columns=columns, copy=False)
    labelled = {name: categories(raw[name]) for name in names if name in worded}
    if labelled:
        frame = select(pd.concat([frame, pd.DataFrame(labelled)], axis=1), names)
    return frame, _notes(
        {name: one.counts for name, one in readings.items() if name not in worded}
    )


def select(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Without the copy, pandas may keep a block for each column, which slows every later step."""
    return frame[list(names)].copy()


def number_block(
    raw: RawTable,
    names: Sequence[str],
    other_remedy: str = "",
    words_are_missing: bool = False,
    order: Literal["C", "F"] = "C",
) -> tuple[np.ndarray, list[Note]]:
    """Columns that must hold numbers, a row of the result each, in this memory `order`."""
    block = np.empty((len(names), len(raw)), order=order)
    readings = _fill(block, raw, names)
    counts = {}
    for name, reading in readings.items():
        _refuse_flaws(raw, name, reading, None if words_are_missing else other_remedy)
        words = Counter({"that are not numbers, read as missing": len(reading.words)})
        counts[name] = reading.counts + words
    _refuse_infinity(raw, names, block)
    return block, _notes(counts)


def _fill(block: np.ndarray, raw: RawTable, names: Sequence[str]) -> dict[str, Reading]:
    """Put the numbers in `block`. Returns a reading of each column with more than plain ones."""
    others, bounds = fill_plain(block, [raw[name] for name in names], raw.decimal)
    nowhere = np.empty(0, int)
    readings = {
        row: Reading(nowhere, nowhere, Counter({AT_BOUND: int(bounds[row])}), False)
        for row in np.flatnonzero(bounds).tolist()
    }
    readings |= {row: read_numbers(raw[names[row]], raw.decimal, block[row]) for row in others}
    return {names[row]: readings[row] for row in sorted(readings)}


def _notes(counts: Mapping[str, Counter[str]]) -> list[Note]:
    by_reason: dict[str, Counter[str]] = defaultdict(Counter)
    for name, reasons in counts.items():
        for reason, count in reasons.items():
            by_reason[reason][name] = count
    return [
        Note("values read", by_column.total(), f"{reason}, in {listing(by_column, 5)}")
        for reason, by_column in by_reason.items()
    ]


def _refuse_flaws(raw: RawTable, name: str, reading: Reading, other_remedy: str | None) -> None:
    """Words are a flaw unless `other_remedy` is None. One that could be an id is not quoted."""
    rows = reading.words
    if len(rows) and other_remedy is not None:
        words = pc.unique(raw[name].take(rows))
        word = words[0].as_py().strip()
        plain = len(words) <= 3 and len(word) <= 20 and not any(map(str.isdigit, word))
        more = f" (the first of {len(rows):,} such cells)" if len(rows) > 1 else ""
        raise DataError(
            f"{raw.place(name, rows[0])}: {repr(word) if plain else 'the text'} is not a number"
            f"{more}. Put a bare number there or empty the cell.{raw.if_heading(rows[0])}"
            + other_remedy
        )
    if len(reading.unclear):
        raise DataError(
            f"{raw.place(name, reading.unclear[0])}: a number written like 1,234 or 1.234 may "
            "have a decimal mark or a thousands mark, and the file does not show which. "
            "Save the numbers with decimal points and no thousands marks."
        )


def _refuse_infinity(raw: RawTable, names: Sequence[str], block: np.ndarray) -> None:
    if (infinite := np.isinf(block)).any():
        position, row = np.argwhere(infinite)[0]
        raise DataError(
            f"{raw.place(names[position], row)}: the number is infinite. "
            "Put a finite number there or empty the cell."
        )
