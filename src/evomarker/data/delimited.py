"""CSV and TSV, as spreadsheets and hospital systems save them."""

import csv
import gzip
import io
import math
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from charset_normalizer import from_bytes

from evomarker.data import limits
from evomarker.data.cohort import Note
from evomarker.data.grid import HEAD_ROWS, Grid, header_row, is_prose, tidy_text, trimmed
from evomarker.data.numerals import decimal_mark
from evomarker.errors import DataError

# Of separators that fit equally well the first wins, as commas may be decimal marks.
_SEPARATORS = "\t;|,"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_GARBLED = 0.2
_BLOCK_BYTES = 2_000_000
_HEAD_BYTES = 200_000
_LONGEST_LINE = 100 * limits.MAX_COLUMNS


def read_text(path: Path) -> bytes:
    """The file's text, unzipped, as UTF-8 with plain line ends."""
    # All that fit are kept, since the library's own ranking can put 1252 above valid UTF-8.
    fits = from_bytes(_unzipped(path), cp_isolation=_ENCODINGS, threshold=math.inf)
    decoded = min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding), default=None)
    if decoded is None or (decoded.encoding == "cp1252" and decoded.chaos > _GARBLED):
        raise DataError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252 encoding. "
            "Save it as 'CSV UTF-8', or as an Excel workbook."
        )
    text = str(decoded).removeprefix("\ufeff").encode()
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def _unzipped(path: Path) -> bytes:
    data = path.read_bytes()
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.open(io.BytesIO(data)) as file:
            # The size in gzip's trailer wraps at 4 GiB and cannot be trusted, so count first.
            size = file.seek(limits.MAX_BYTES + 1)
            limits.refuse_past(limits.MAX_BYTES, size, "bytes or more unzipped", str(path))
            file.seek(0)
            return file.read(size)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise DataError(f"{path} is a damaged or incomplete gzip file. Copy it again.") from None


def parse_delimited(
    text: bytes, source: str, expected: Sequence[str] = (), first_line: int = 1
) -> Grid:
    """The table in `text`, whose header is likely to hold the `expected` names."""
    head = _head(text, source)
    separator = max(_SEPARATORS, key=lambda mark: _fit(head[:40], mark))
    rows, ends = _records(head, separator)
    header = header_row(rows, expected, source)
    names = _names(rows[header], rows[header + 1 :], separator)
    limits.refuse_large_table(text.count(b"\n") - ends[header], len(names), source)
    start = sum(len(line.encode()) + 1 for line in head[: ends[header]])
    if text.find(separator.encode() + b' "', start, start + 10 * _HEAD_BYTES) >= 0:
        # Arrow takes a quote for one only where it opens the cell.
        spaced = re.escape(separator.encode()) + rb' +(?=")'
        text, start = re.sub(spaced, separator.encode(), text[start:]), 0
    columns, lines, notes = _body(
        text, start, separator, len(names), first_line + ends[header], source
    )
    titles = sum(any(map(str.strip, row)) for row in rows[:header])
    mark = decimal_mark(columns, "," if separator == ";" else None)
    grid = Grid(source, names, columns, lines, decimal=mark)
    return trimmed(grid.noting(Note("rows removed", titles, "titles above the header"), notes))


def _head(text: bytes, source: str) -> list[str]:
    """The first lines: a few where they are long, and more where they are short."""
    file, lines = io.BytesIO(text), list[str]()
    while len(lines) < HEAD_ROWS and (len(lines) < 6 or file.tell() < _HEAD_BYTES):
        line = file.readline(_LONGEST_LINE + 1)
        if not line:
            break
        limits.refuse_past(_LONGEST_LINE, len(line), "bytes or more in one line", source)
        lines.append(line.decode().removesuffix("\n"))
    return lines


def _records(lines: Sequence[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    feed = (line + "\n" for line in lines)
    reader = csv.reader(feed, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    try:
        for row in islice(reader, HEAD_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        # A cell past the module's size limit: a wrong separator, or a quote that `_body` reports.
        pass
    return rows, ends


def _fit(lines: Sequence[str], separator: str) -> tuple[int, bool]:
    """How many rows the separator cuts into one and the same number of cells."""
    widths = Counter(len(row) for row in _records(lines, separator)[0] if len(row) > 1)
    return max(widths.values(), default=0), not widths and separator == ","


def _names(header: list[str], below: list[list[str]], separator: str) -> list[str]:
    names = [tidy_text(name) for name in header]
    rows = [row for row in below if len(row) > 1]
    if rows and len(names) > 1 and all(len(row) == len(names) + 1 for row in rows):
        if not any(row[-1].strip() for row in rows):
            return [*names, ""]
        # R leaves row names without a heading. Between commas, it may be a decimal comma.
        if separator != ",":
            return ["", *names]
    if rows and not names[-1] and all(len(row) == len(names) - 1 for row in rows):
        return names[:-1]
    return names


def _body(
    text: bytes, start: int, separator: str, width: int, first_line: int, source: str
) -> tuple[list[pa.ChunkedArray], np.ndarray, Note]:
    """Every cell as text, each row's line, and the count of footnotes."""
    if start >= len(text):
        raise DataError(f"{source} has no rows of data below its header.")
    try:
        table, ragged = _cells(pa.py_buffer(text)[start:], separator, width)
    except pa.ArrowInvalid:
        raise DataError(
            f'{source} has a row of several megabytes. Look for a quote (") that is not closed.'
        ) from None
    columns = table.columns
    regular = np.ones(len(table) + len(ragged), bool)
    regular[[row.number - 1 for row in ragged]] = False
    breaks = np.zeros(len(regular), np.int64)
    if text.count(b"\n", start, -1) >= len(regular):
        for column in columns:
            breaks[regular] += pc.count_substring(column, "\n").fill_null(0).to_numpy()
    lines = first_line + np.arange(len(regular)) + np.cumsum(breaks) - breaks
    for row in np.flatnonzero(breaks[regular]):
        cells = (column[row].as_py() or "" for column in columns)
        if any(_holds_rows(cell, separator, width) for cell in cells):
            raise _unclosed_quote(source, lines[regular][row])
    footnotes = _count_footnotes(ragged, columns, lines, regular, separator, source)
    return columns, lines[regular], Note("rows removed", footnotes, "footnotes below the table")


def _cells(
    body: pa.Buffer, separator: str, width: int
) -> tuple[pa.Table, list[arrow_csv.InvalidRow]]:
    """The rows that have `width` cells, and the others."""
    ragged: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    keys = [str(position) for position in range(width)]
    # Small blocks stay in the cache, but each costs some time for every column.
    block = max(_BLOCK_BYTES, 6000 * width)
    table = arrow_csv.read_csv(
        pa.BufferReader(body),
        arrow_csv.ReadOptions(column_names=keys, use_threads=False, block_size=block),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(keys, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    return table, ragged


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    return any(line.count(separator) >= max(width - 1, 2) for line in cell.split("\n")[1:])


def _unclosed_quote(source: str, line: int) -> DataError:
    return DataError(f'{source}, line {line}: a quote (") opens and is not closed. Remove it.')


def _count_footnotes(
    ragged: Sequence[arrow_csv.InvalidRow],
    columns: Sequence[pa.ChunkedArray],
    lines: np.ndarray,
    regular: np.ndarray,
    separator: str,
    source: str,
) -> int:
    """Rows of another width are blank or footnotes, or else the table is broken."""
    if not ragged:
        return 0
    telling = columns[1:20] or columns
    filled = lines[regular][np.any([column.is_valid().to_numpy() for column in telling], axis=0)]
    last = filled[-1] if len(filled) else 0
    count = 0
    for row in ragged:
        line = lines[row.number - 1]
        if not row.text.replace(separator, "").strip():
            continue
        if "\n" in row.text.strip() and row.text.count('"') % 2:
            raise _unclosed_quote(source, line)
        prose = is_prose(row.text.split(separator)[0]) or (
            row.actual_columns == 1 and (line > last + 1 or " " in row.text.strip())
        )
        if line < last or not prose:
            raise DataError(
                f"{source}, line {line}: {row.actual_columns:,} cells, but the header has "
                f"{row.expected_columns:,}. Give each row a cell for every column, and put "
                f"quotes around text that holds the separator {separator!r}."
            )
        count += 1
    return count
