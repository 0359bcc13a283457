"""Polars tables, which are read as pandas tables. Polars itself is no dependency."""

import sys
from typing import Any


def from_polars(table: Any) -> Any:
    """A Polars table, lazy or not, as a pandas one. Anything else is returned as it is."""
    polars = sys.modules.get("polars")
    if polars is None or not isinstance(table, polars.DataFrame | polars.LazyFrame):
        return table
    return table.lazy().collect().to_pandas()
