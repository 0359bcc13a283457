"""A sheet of an Excel or OpenDocument workbook."""

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from evomarker.data import limits
from evomarker.data.cohort import Note
from evomarker.data.grid import HEAD_ROWS, Grid, folded, header_row, tidy_text, trimmed
from evomarker.errors import DataError, listing, suggest

_LAST_CELL = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def read_sheet(path: Path, sheet: str | None, expected: Sequence[str]) -> Grid:
    try:
        _refuse_large(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        name = _choose(book, sheet, path)
        cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            False, preserve_errors=True
        )
    except (CalamineError, zipfile.BadZipFile):
        raise DataError(
            f"{path} is not a workbook that can be opened: it may be damaged, locked with a "
            "password, or a zip archive. Save the table as .xlsx or CSV."
        ) from None
    source = f"{path}, sheet {name!r}"
    rows = [[cell_text(cell) for cell in row] for row in cells]
    header = header_row(rows[:HEAD_ROWS], expected, source)
    columns = [
        pa.chunked_array([[cell or None for cell in column[1:]]], pa.string())
        for column in zip(*rows[header:], strict=True)
    ]
    names = [tidy_text(cell) for cell in rows[header]]
    lines = np.arange(header + 1, len(rows)) + 1
    titles = Note("rows removed", sum(map(any, rows[:header])), "titles above the header")
    return trimmed(Grid(source, names, columns, lines, "row", ".").noting(titles))


def cell_text(cell: object) -> str:
    """A cell as text that reads back as the same value, whatever its neighbours' decimal mark."""
    if isinstance(cell, float):
        return repr(float(cell)).removesuffix(".0")
    return cell.value if isinstance(cell, CellError) else str(cell)


def _choose(book: CalamineWorkbook, sheet: str | None, path: Path) -> str:
    if sheet is not None:
        for name in book.sheet_names:
            if folded(name) == folded(sheet):
                return name
        raise DataError(f"{path} has no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}")
    names = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
    if len(names) > 1:
        names = [
            name for name in names if book.get_sheet_by_name(name, load_merged_cells=False).height
        ] or names[:1]
    if len(names) != 1:
        raise DataError(f"{path} has the sheets {listing(names, 30)}. Choose one with --sheet.")
    return names[0]


def _refuse_large(path: Path) -> None:
    """A sheet is held as a full rectangle, so one far-off cell could take all the memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        limits.refuse_past(limits.MAX_WORKBOOK_BYTES, size, "bytes unzipped", str(path))
        for part in archive.namelist():
            if part.startswith("xl/worksheets/sheet"):
                with archive.open(part) as file:
                    corner = _LAST_CELL.search(file.read(4096))
                if corner:
                    letters = reversed(corner[1])
                    width = sum((code - 64) * 26**place for place, code in enumerate(letters))
                    cells = width * int(corner[2])
                    unit = "cells up to a sheet's last used one"
                    limits.refuse_past(limits.MAX_WORKBOOK_CELLS, cells, unit, str(path))
