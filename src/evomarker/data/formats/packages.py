"""The files of statistics packages: SPSS, Stata, SAS and Weka."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from evomarker.data.formats import limits
from evomarker.data.formats.workbook import cell_text
from evomarker.errors import DataError

_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
SUFFIXES = (*_READERS, ".arff")
# Weka allows a range after a numeric type, and dates. The library knows neither.
_RANGE = re.compile(r"(?im)^(\s*@attribute\s.*\s(?:integer|real|numeric))\s*[\[(].*$")
_DATE = re.compile(r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*$""")


def read_package_file(path: Path) -> pd.DataFrame:
    """Declared missing values are gaps, and labelled values are categories."""
    return _read_arff(path) if path.suffix.lower() == ".arff" else _read_labelled(path)


def _read_labelled(path: Path) -> pd.DataFrame:
    import pyreadstat

    suffix = path.suffix.lower()
    read = getattr(pyreadstat, _READERS[suffix])
    try:
        shape = read(str(path), metadataonly=True)[1]
        limits.refuse_large_table(shape.number_rows or 0, shape.number_columns, str(path))
        frame, about = read(str(path))
        labels = about.variable_value_labels
        # SAS keeps its labels in a catalogue beside the table.
        catalogues = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
        if suffix == ".sas7bdat" and (found := next(filter(Path.is_file, catalogues), None)):
            formats = pyreadstat.read_sas7bcat(str(found))[1].value_labels
            labels = {name: formats.get(own, {}) for name, own in about.variable_to_label.items()}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError):
        raise DataError(
            f"{path} cannot be read as a {suffix} file. Copy it again, or save it as CSV."
        ) from None
    for name, own in labels.items():
        frame[name] = _labelled(frame[name], own)
    return frame


def _labelled(column: pd.Series, labels: Mapping[Any, str]) -> pd.Series:
    """A measurement with a label for a few values, such as a scale's ends, stays a number."""
    values = column.dropna().unique()
    if 2 * sum(value in labels for value in values) <= len(values):
        return column
    named = {value: labels.get(value) or cell_text(value) for value in values}
    return column.map(named).astype("category")


def _read_arff(path: Path) -> pd.DataFrame:
    import arff

    try:
        text = _DATE.sub(r"\1string", _RANGE.sub(r"\1", path.read_text("utf-8-sig")))
        # The library would cut 2.5 to 2 in an integer column, which Weka reads as any number.
        table = arff.loads(re.sub(r"(?im)^(\s*@attribute\s.*\s)integer\s*$", r"\1real", text))
    except (arff.ArffException, UnicodeError) as error:
        # The library's own message may quote a patient's row.
        line = f", line {number}," if (number := getattr(error, "line", -1)) > 0 else ""
        raise DataError(
            f"{path}{line} is not valid ARFF in UTF-8. Mend it, or save it as CSV."
        ) from None
    kinds = dict(table["attributes"])
    limits.refuse_large_table(len(table["data"]), len(kinds), str(path))
    types = {"REAL": "float64", "NUMERIC": "float64", "STRING": "object"}
    return pd.DataFrame(table["data"], columns=list(kinds)).astype(
        {name: types.get(str(kind), "category") for name, kind in kinds.items()}
    )
