"""The one writer of CSV files that users open."""

import io
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from evomarker.files import write_atomically

_FORMULA = r"^(?:\s*[=+\-@].|[\t\r])"
_SIGNED_NUMBER = r"^[+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
_NEEDS_QUOTES = r'[",\r\n]'


def write_csv(frame: pd.DataFrame, path: Path | str) -> None:
    write_atomically(Path(path), csv_bytes(frame))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """UTF-8, without the index. Numbers keep every digit; missing is empty.

    Text that a spreadsheet would run as a formula, such as =1+1, gets an apostrophe before it.
    """
    names = _inert(pa.array([str(name) for name in frame.columns], pa.string()))
    columns = [_cells(column) for _, column in frame.items()]
    sink = io.BytesIO()
    for block in ([names[index : index + 1] for index in range(len(names))], columns):
        # Arrow quotes either all text or none.
        texts = (cells for cells in block if pa.types.is_string(cells.type))
        quoted = any(pc.any(pc.match_substring_regex(t, _NEEDS_QUOTES)).as_py() for t in texts)
        options = arrow_csv.WriteOptions(
            include_header=False, quoting_style="needed" if quoted else "none"
        )
        arrow_csv.write_csv(pa.table(block, names=names.to_pylist()), sink, options)
    return sink.getvalue()


def _cells(column: pd.Series) -> pa.Array:
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column, from_pandas=True)
    return _inert(pc.cast(pa.array(column.astype("str"), from_pandas=True), pa.string()))


def _inert(text: pa.Array) -> pa.Array:
    risky = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _SIGNED_NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
