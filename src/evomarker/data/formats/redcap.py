"""REDCap's export, which gives each repeating instrument and each event a row of its own."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from evomarker.data.cells.labels import categories, distinct
from evomarker.data.cohort import Note
from evomarker.data.formats.raw_table import RawTable
from evomarker.data.problems import Problems, gathering
from evomarker.errors import listing

# An export has either the fields' names or their labels.
_EVENT = ("redcap_event_name", "Event Name")
_INSTRUMENT = ("redcap_repeat_instrument", "Repeat Instrument")
_INSTANCE = ("redcap_repeat_instance", "Repeat Instance")


def merged_records(
    raw: RawTable, used: Collection[str], problems: Problems | None = None
) -> RawTable:
    """A row a record, where the `used` columns are spread over several rows of an export."""
    layout = [name for name in (*_EVENT, *_INSTRUMENT, *_INSTANCE) if name in raw.names]
    if layout in ([], ["Event Name"]) or raw.stored:
        return raw
    statuses = [name for name in raw.names if name.endswith("_complete") or name == "Complete?"]
    record = next(name for name in raw.names if name not in raw.aside)
    raw = replace(raw, aside=raw.aside | {*layout, *statuses})
    fields = [name for name in raw.names if name not in {record, *raw.repeated}]
    codes = {name: categories(raw[name]).codes for name in fields}
    wanted = [
        name
        for name in fields
        if name in used and name not in raw.aside and (codes[name] >= 0).any()
    ]
    filled = pd.DataFrame({name: codes[name] >= 0 for name in wanted})
    forms = [codes[name] for name in layout if name not in _INSTANCE] or [codes[layout[0]] >= 0]
    if not wanted or filled.groupby(forms).any().all(axis=1).any():
        return raw
    records = distinct(raw[record])[0]
    first = np.unique(records, return_index=True)[1]
    source_rows = {name: _first_filled(codes[name], records, first) for name in fields}
    several = [
        name
        for name in wanted
        if ((codes[name] >= 0) & (codes[name] != codes[name][source_rows[name]][records])).any()
    ]
    with gathering(problems) as found:
        if several:
            found.add(
                f"{raw.source} is a REDCap export with repeating instruments or events, and some "
                f"records have several values of {listing(several)}. Keep one a record, by "
                f"leaving out the other values of {listing(layout)} with dataset.exclude, as in "
                f"dataset.exclude.{layout[-1]}=[2,3]; or --ignore those columns."
            )
    columns = [
        column.take(source_rows.get(name, first))
        for name, column in zip(raw.names, raw.columns, strict=True)
    ]
    lines = {name: raw.lines[rows] for name, rows in source_rows.items()}
    note = Note("rows read", len(raw), f"of a REDCap export, merged into {len(first):,} records")
    return replace(raw, columns=columns, lines=raw.lines[first], cell_lines=lines).noting(note)


def _first_filled(codes: np.ndarray, records: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Each record's first row with a value, or else its `first` row."""
    rows, filled = first.copy(), np.flatnonzero(codes >= 0)
    having, at = np.unique(records[filled], return_index=True)
    rows[having] = filled[at]
    return rows
