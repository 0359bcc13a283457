"""Cells as dates."""

import re

import pyarrow as pa

from evomarker.data.grid import is_text
from evomarker.data.labels import MISSING

_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d{4}|\d\d)"
    r"|\d\d?[-. ]*[a-z]{3,9}[-., ]*(\d{4}|\d\d)|[a-z]{3,9}\.? \d\d?,? \d{4})([ t,]+\d\d?:.*)?"
)


def holds_dates(column: pa.ChunkedArray) -> bool:
    """Whether the first filled cells are all dates."""
    if not is_text(column) or column.null_count == len(column):
        return False
    seen = 0
    for cell in column.drop_null() if column.null_count else column:
        text = cell.as_py().strip().lower()
        if text not in MISSING:
            if not _DATE.fullmatch(text):
                return False
            if (seen := seen + 1) == 20:
                break
    return seen > 0
