"""From a grid's cells to columns of numbers and categories."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from evomarker.data.cohort import Note
from evomarker.data.grid import Grid
from evomarker.data.labels import categories
from evomarker.data.numerals import (
    fill_plain,
    is_mostly_numbers,
    read_numbers,
    stray_word,
)
from evomarker.errors import DataError, listing

_OTHERWISE = " If the column holds categories, name it in dataset.categories; or --ignore it."


def typed_columns(
    grid: Grid, names: Sequence[str], text: Collection[str] = (), lenient: bool = False
) -> tuple[pd.DataFrame, list[Note]]:
    """Each column as float64 or as categories, with notes on the cells that were reinterpreted.

    Columns in `text` are categories whatever they hold. A word among numbers is an error,
    unless `lenient`, which makes categories of that column.
    """
    worded = {*text, *grid.categories}
    tried = [name for name in names if name not in worded]
    block, notes, not_numbers = _numbers(grid, tried, None if lenient else _OTHERWISE)
    worded |= not_numbers.keys()
    numeric = np.array([name not in worded for name in tried], bool)
    frame = pd.DataFrame(
        (block if numeric.all() else block[numeric]).T,
        columns=pd.Index(tried, dtype="str")[numeric],
        copy=False,
    )
    labelled = {name: categories(grid[name]) for name in names if name in worded}
    if labelled:
        frame = pd.concat([frame, pd.DataFrame(labelled)], axis=1)[list(names)]
    return frame, notes


def number_block(
    grid: Grid, names: Sequence[str], other_remedy: str | None = ""
) -> tuple[np.ndarray, list[Note]]:
    """Columns that must hold numbers, a row of the result each.

    A word is an error, which ends in `other_remedy`. With None it is missing, and counted.
    """
    block, notes, words = _numbers(grid, names, other_remedy)
    strays = {name: rows for name, rows in words.items() if len(rows)}
    if strays and other_remedy is not None:
        raise stray_word(grid, *next(iter(strays.items())), other_remedy)
    count = sum(map(len, strays.values()))
    reason = f"that are not numbers, read as missing, in {listing(strays, 5)}"
    return block, [*notes, Note("values read", count, reason)] if count else notes


def _numbers(
    grid: Grid, names: Sequence[str], other_remedy: str | None
) -> tuple[np.ndarray, list[Note], dict[str, np.ndarray]]:
    """The numbers, notes, and the rows of words by column. With no remedy, nothing is an error."""
    block = np.empty((len(names), len(grid)))
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    worded = {}
    for position in fill_plain(block, [grid[name] for name in names], grid.decimal):
        name = names[position]
        reading = read_numbers(grid, name)
        block[position] = reading.values
        if len(reading.words) and other_remedy is not None and is_mostly_numbers(reading):
            raise stray_word(grid, name, reading.words, other_remedy)
        if len(reading.words) or reading.bands:
            worded[name] = reading.words
        if name in worded and not is_mostly_numbers(reading):
            continue
        for reason, count in reading.counts.items():
            counts[reason][name] = count
    infinite = np.isinf(block)
    if other_remedy is None:
        block[infinite] = np.nan
    elif infinite.any():
        position, row = np.argwhere(infinite)[0]
        raise DataError(
            f"{grid.place(names[position], row)}: the number is infinite. "
            "Put a finite number there or empty the cell."
        )
    notes = [
        Note("values read", by_column.total(), f"{reason}, in {listing(by_column, 5)}")
        for reason, by_column in counts.items()
    ]
    return block, notes, worded
