"""GEO's series matrix: lines that describe the samples, then a table with probes in rows."""

import csv

import numpy as np
import pyarrow as pa

from evomarker.data.formats.delimited import parse_delimited
from evomarker.data.formats.matrix import beside, transposed
from evomarker.data.formats.raw_table import RawTable, tidy_text
from evomarker.errors import DataError

_TABLE = b"!series_matrix_table_begin"
_FIELDS = {
    "!Sample_geo_accession": "geo_accession",
    "!Sample_title": "title",
    "!Sample_source_name_ch1": "source_name",
}


def is_series_matrix(text: bytes) -> bool:
    return text[:20].lstrip(b'"').startswith((b"!Series_", b"!Sample_")) and _TABLE in text


def parse_series_matrix(text: bytes, source: str) -> RawTable:
    """A row a sample: its accession, title, source and characteristics, then the probes."""
    described, _, rest = text.partition(_TABLE)
    body, end, _ = rest.partition(b"!series_matrix_table_end")
    if not end:
        raise DataError(f"{source} stops before its table ends. Download it again.")
    body = body.partition(b"\n")[2].rstrip(b'"')
    if body.strip().count(b"\n") == 0:
        raise DataError(
            f"{source} describes its samples but holds no values, as is usual for RNA-seq. Give "
            "the series' count matrix as --data, and a table of its samples as --clinical."
        )
    matrix = parse_delimited(body, source, first_line=described.count(b"\n") + 2)
    samples = matrix.names[1:]
    traits = {"geo_accession": dict(enumerate(samples))}
    lines = (line for line in described.decode().split("\n") if "!Sample_" in line[:10])
    for field, *cells in csv.reader(lines, delimiter="\t"):
        for sample, cell in enumerate(cells):
            if field in _FIELDS:
                traits.setdefault(_FIELDS[field], {})[sample] = cell
            elif field.startswith("!Sample_characteristics") and cell:
                # A sample that lacks a trait has the later ones moved up, so go by each label.
                label, colon, value = cell.partition(":")
                name = tidy_text(label) if colon else "characteristics"
                name += "" if field.endswith("ch1") else f" ({field.rpartition('_')[2]})"
                held = traits.setdefault(name, {})
                held[sample] = f"{held.get(sample, '')} {value if colon else cell}".strip()
    if list(traits["geo_accession"].values()) != samples:
        raise DataError(f"{source} describes other samples than its table has. Download it again.")
    columns = [
        pa.chunked_array([[held.get(sample) for sample in range(len(samples))]], pa.string())
        for held in traits.values()
    ]
    clinical = RawTable(source, list(traits), columns, np.arange(len(samples)) + 1, "sample", ".")
    return beside(clinical, transposed(matrix, samples))
