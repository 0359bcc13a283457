"""A table as its file holds it: named columns of cells, not yet given a meaning."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evomarker.data.cohort import Note
from evomarker.errors import DataError, suggest

# The header is looked for in this many rows from the top.
HEAD_ROWS = 200
_NUMBER = re.compile(r"[<>-]?[\d.,]+")
_GENES_IN_ROWS = "A matrix with genes in rows needs a table of its samples, as --clinical."
_TOTALS = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average|median)\s*:?", re.I)


def tidy_text(text: str) -> str:
    """Text as it looks: single spaces, composed accents and no invisible characters."""
    visible = text.replace("\0", "").replace("\ufeff", "").replace("\u200b", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", tidy_text(text)).casefold()


@dataclass(frozen=True, eq=False)
class Grid:
    """Every format is read into this one form.

    Attributes:
        source: What messages call the table.
        columns: Arrow text, or numbers where the format itself tells them from text.
        lines: Each row's place in its file, counted in `line_word`s.
        decimal: The decimal mark of the numbers that are written as text, if they show one.
        aside: Columns that are no inputs unless the user asks for them.
        categories: Columns that hold categories, even if those look like numbers.
        stored: What a prepared cohort says about itself.
    """

    source: str
    names: list[str]
    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    line_word: str = "line"
    decimal: str | None = None
    aside: frozenset[str] = frozenset()
    categories: frozenset[str] = frozenset()
    notes: tuple[Note, ...] = ()
    stored: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        first, *others = self._positions[name]
        if others:
            raise DataError(
                f"{self.source} has {len(others) + 1} columns named {name!r} (columns "
                f"{first + 1} and {others[0] + 1}). Give each its own name, in one header row, "
                "or --ignore them."
            )
        return self.columns[first]

    @cached_property
    def repeated(self) -> set[str]:
        """Names of several columns. They are an error only where such a column is read."""
        return {name for name, positions in self._positions.items() if len(positions) > 1}

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.names):
            positions[name].append(position)
        return dict(positions)

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings = defaultdict(list)
        for name in self._positions:
            spellings[folded(name)].append(name)
        return dict(spellings)

    def match(self, typed: str) -> str | None:
        """The column meant, whatever its letter case, unless case is all that tells two apart."""
        if typed in self._positions:
            return typed
        spellings = self._spellings.get(folded(typed), [])
        return spellings[0] if len(spellings) == 1 else None

    def find(self, typed: str, purpose: str) -> str:
        if (name := self.match(typed)) is not None:
            return name
        raise DataError(f"{self.source} has no column {typed!r} ({purpose}). {self.hint(typed)}")

    def hint(self, typed: str) -> str:
        """The nearest name, or else all of them, unless they may be a patient's row or ids."""
        advice = suggest(typed, self.names)
        if advice.startswith("Did you mean"):
            return advice
        if sum(bool(_NUMBER.fullmatch(name)) for name in self.names) > 1:
            return (
                "Its header holds numbers: check that a row of column names comes first. "
                + _GENES_IN_ROWS
            )
        numbered = [any(map(str.isdigit, name)) for name in self.names[2:]]
        return _GENES_IN_ROWS if len(numbered) > 5 and all(numbered) else advice

    def find_all(self, entries: Iterable[str], purpose: str) -> list[str]:
        """The columns in lists as typed. A comma separates names, unless it is part of one."""
        found = []
        for entry in entries:
            parts = entry.split(",")
            while parts:
                joined = (",".join(parts[:end]) for end in range(len(parts), 0, -1))
                typed = next((name for name in joined if self.match(name)), parts[0])
                parts = parts[typed.count(",") + 1 :]
                if typed.strip():
                    found.append(self.find(typed, purpose))
        return list(dict.fromkeys(found))

    def place(self, name: str, row: int | np.integer) -> str:
        return f"{self.source}, column {name!r}, {self.line_word} {self.lines[row]}"

    def noting(self, *notes: Note) -> Self:
        return replace(self, notes=(*self.notes, *(note for note in notes if note.count)))

    def keep(self, wanted: np.ndarray, reason: str) -> Self:
        """The rows where `wanted` is true, with a note of why the others went."""
        if wanted.all():
            return self
        rows = np.flatnonzero(wanted)
        if len(rows) and rows[-1] - rows[0] + 1 == len(rows):
            columns = [column.slice(rows[0], len(rows)) for column in self.columns]
        else:
            columns = pa.Table.from_arrays(self.columns, self.names).take(rows).columns
        note = Note("rows removed", len(self) - len(rows), reason)
        return replace(self, columns=columns, lines=self.lines[rows]).noting(note)


def is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type)


def blank(column: pa.ChunkedArray) -> np.ndarray:
    if not is_text(column):
        return column.is_null(nan_is_null=True).to_numpy()
    return pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True).to_numpy()


def header_row(head: Sequence[Sequence[str]], expected: Iterable[str], source: str) -> int:
    """Which of the first rows names the columns. Titles and export details fill fewer cells."""
    cells = [[cell.strip() for cell in row if cell.strip()] for row in head]
    widest = max(map(len, cells), default=0)
    if not widest:
        raise DataError(f"{source} is empty. It needs a row of column names, then the data.")
    wide = [index for index, row in enumerate(cells) if len(row) > widest / 2]
    header = wide[0]
    for index in wide[1:]:
        corner = not head[header][0].strip() and index == header + 1
        if any(map(_NUMBER.fullmatch, cells[index])):
            break
        if len(cells[index]) > len(cells[header]) + corner:
            header = index
        elif len(cells[header]) + corner >= widest:
            break
    wanted = {folded(name) for name in expected}
    for index in [header, *wide[:4]] if wanted else []:
        if wanted <= set(map(folded, cells[index])):
            return index
    return header


def is_prose(cell: str) -> bool:
    """Whether a cell reads as a footnote, and not as a patient's id."""
    text = cell.strip()
    return text.startswith(("*", "†", "‡", "# ", "```")) or ": " in text or text.count(" ") > 3


def trimmed(grid: Grid) -> Grid:
    """Without what surrounds a table in a spreadsheet: empty rows, footnotes and totals."""
    grid = _named(grid)
    empty = np.ones(len(grid), bool)
    for column in grid.columns:
        empty &= blank(column)
        if not empty.any():
            break
    filled = np.flatnonzero(~empty)
    # Empty rows below the table are not worth a mention.
    end = filled[-1] + 1 if len(filled) else 0
    grid = replace(grid.keep(np.arange(len(grid)) < end, ""), notes=grid.notes)
    grid = grid.keep(~empty[:end], "empty")
    end = len(grid)
    while end and _is_footer(grid, end - 1):
        end -= 1
    grid = grid.keep(np.arange(len(grid)) < end, "footnotes or totals below the table")
    if not len(grid):
        raise DataError(f"{grid.source} has no rows of data below its header.")
    return grid


def _named(grid: Grid) -> Grid:
    """A column with no name is dropped if empty. Otherwise it is most likely row numbers."""
    if all(grid.names):
        return grid
    names, columns, unnamed = [], [], set()
    for position, (name, column) in enumerate(zip(grid.names, grid.columns, strict=True), 1):
        if name or not blank(column).all():
            if not name and position > 1 and _heads(grid, column):
                raise DataError(
                    f"{grid.source}, {grid.line_word} {grid.lines[0]}, looks like a second row of "
                    "headings. Unmerge the header, and give each column its name in one row."
                )
            names.append(name or f"column {position}")
            columns.append(column)
            unnamed |= set() if name else {names[-1]}
    return replace(grid, names=names, columns=columns, aside=grid.aside | unnamed)


def _heads(grid: Grid, column: pa.ChunkedArray) -> bool:
    """Whether a column's first cell is a name above numbers, in a row with no numbers."""
    first, *below = [(cell or "").strip() for cell in column[:10].to_pylist()]
    row = ((other[0].as_py() or "").strip() for other in grid.columns)
    return (
        bool(first) and any(map(_NUMBER.fullmatch, below)) and not any(map(_NUMBER.fullmatch, row))
    )


def _is_footer(grid: Grid, row: int) -> bool:
    cells = [column[row].as_py() or "" for column in grid.columns[:20]]
    first, *others = [cell for cell in cells if cell.strip()] or [""]
    if _TOTALS.fullmatch(first.strip()):
        return True
    apart = row > 0 and grid.lines[row] > grid.lines[row - 1] + 1
    alone = not others and len(cells) > 1 and not _NUMBER.fullmatch(first)
    return alone and (is_prose(first) or (apart and " " in first.strip()))
