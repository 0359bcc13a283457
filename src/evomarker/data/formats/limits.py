"""How large a table may be. Input past a limit is refused before it is parsed."""

from evomarker.errors import DataError

MAX_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 500_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 200_000_000
MAX_WORKBOOK_CELLS = 20_000_000


def refuse_past(limit: int, size: int, unit: str, source: str) -> None:
    if size > limit:
        raise DataError(
            f"{source} has {size:,} {unit}, and the limit is {limit:,}. "
            "Export only the rows and columns that the study needs."
        )


def refuse_large_table(rows: int, columns: int, source: str) -> None:
    refuse_past(MAX_ROWS, rows, "rows", source)
    refuse_past(MAX_COLUMNS, columns, "columns", source)
    refuse_past(MAX_CELLS, rows * columns, "cells", source)
