"""Expression matrices with genes in rows: GEO's series matrix, or one with a clinical table."""

import csv
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from evomarker.data import limits
from evomarker.data.cohort import Note
from evomarker.data.columns import number_block
from evomarker.data.delimited import parse_delimited
from evomarker.data.grid import Grid, is_text, tidy_text
from evomarker.data.labels import as_text
from evomarker.errors import DataError, listing

GEO_TABLE = b"!series_matrix_table_begin"
_GEO_FIELDS = {
    "!Sample_geo_accession": "geo_accession",
    "!Sample_title": "title",
    "!Sample_source_name_ch1": "source_name",
}


def parse_series_matrix(text: bytes, source: str) -> Grid:
    """A row a sample: its accession, title, source and characteristics, then the probes."""
    described, _, rest = text.partition(GEO_TABLE)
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
            if field in _GEO_FIELDS:
                traits.setdefault(_GEO_FIELDS[field], {})[sample] = cell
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
    clinical = Grid(source, list(traits), columns, np.arange(len(samples)) + 1, "sample", ".")
    return _beside(clinical, _transposed(matrix, samples))


def join_clinical(matrix: Grid, clinical: Grid, average_repeats: bool = False) -> Grid:
    """The samples that both tables have, in the clinical table's order.

    The key is the clinical column that holds the most of the matrix's sample ids. Those head
    its columns, or else fill its first column. A gene with several rows is an error, unless
    `average_repeats`.
    """
    in_rows = _texts(matrix.columns[0])
    texts = {name: _texts(clinical[name]) for name in clinical.names}
    across, key = max((len(set(matrix.names[1:]) & set(ids)), name) for name, ids in texts.items())
    down, row_key = max((len(set(in_rows) & set(ids)), name) for name, ids in texts.items())
    genes_in_rows = across > 1 and across / (len(matrix.names) - 1) >= down / len(matrix)
    key, samples = (key, matrix.names[1:]) if genes_in_rows else (row_key, in_rows)
    if (across if genes_in_rows else down) < max(2, min(len(samples), len(clinical)) / 10):
        raise DataError(
            f"No column of {clinical.source} holds the sample ids that head the columns of "
            f"{matrix.source}. Write the ids the same way in both, leading zeros included."
        )
    ids = pd.Index(texts[key])
    measured = ids.isin(samples) & (ids != "")
    if (repeated := ids.duplicated() & measured).any():
        raise DataError(
            f"{clinical.place(key, np.argmax(repeated))}: this sample has an earlier row too. "
            "Keep one row a sample."
        )
    if pd.Index(samples)[pd.Index(samples).isin(ids[measured])].has_duplicates:
        raise DataError(f"{matrix.source} has a sample id twice. Keep each sample once.")
    clinical = clinical.keep(measured, "in the clinical table but not in the matrix")
    unmatched = len(samples) - len(clinical)
    if genes_in_rows:
        values = _transposed(matrix, list(ids[measured]), average_repeats)
        note = Note("columns removed", unmatched, "in the matrix but not in the clinical table")
    else:
        row = {sample: index for index, sample in enumerate(samples)}
        order = [row[sample] for sample in ids[measured]]
        names = [name for name in matrix.names[1:] if name not in matrix.aside]
        block, notes = number_block(matrix, names)
        values = _from_block(matrix, names, block[:, order]).noting(*notes)
        note = Note("rows removed", unmatched, "in the matrix but not in the clinical table")
    return _beside(clinical, values.noting(note))


def _texts(column: pa.ChunkedArray) -> list[str]:
    cells = (column if is_text(column) else as_text(column)).to_pylist()
    return [tidy_text(cell or "") for cell in cells]


def _transposed(matrix: Grid, samples: list[str], average_repeats: bool = False) -> Grid:
    limits.refuse_past(limits.MAX_COLUMNS, len(matrix), "genes", matrix.source)
    genes = _texts(matrix.columns[0])
    matrix = matrix.keep(np.array(genes) != "", "genes with no name")
    genes = list(filter(None, genes))
    repeated = [gene for gene, count in Counter(genes).items() if count > 1]
    if repeated and not average_repeats:
        raise DataError(
            f"{matrix.source} has several rows for {listing(repeated, 5)}. Keep one row a gene, "
            "or put probe ids in the first column."
        )
    # Messages give a sample's position, since its name may be a patient's id.
    position = {name: f"number {index}" for index, name in enumerate(matrix.names, 1)}
    numbered = replace(matrix, names=[position[name] for name in matrix.names])
    block, notes = number_block(numbered, [position[sample] for sample in samples])
    if repeated:
        means = pd.DataFrame(block.T, genes).groupby(level=0, sort=False).mean()
        genes, block = means.index.tolist(), means.to_numpy().T
        reason = f"combined from a gene's several rows, as their mean: {listing(repeated, 5)}"
        notes.append(Note("columns read", len(repeated), reason))
    return _from_block(matrix, genes, block.T).noting(*notes)


def _from_block(matrix: Grid, names: list[str], block: np.ndarray) -> Grid:
    count = block.shape[1]
    # Strip by strip, a transposed block is copied several times faster.
    ordered = np.empty(block.shape)
    for start in range(0, len(block), 64):
        ordered[start : start + 64] = block[start : start + 64]
    flat = pa.chunked_array([ordered.ravel()])
    columns = [flat.slice(index * count, count) for index in range(len(names))]
    # The other notes on the matrix are about the first column or about rows that are now genes.
    notes = tuple(note for note in matrix.notes if note.kind == "rows removed")
    return Grid(matrix.source, names, columns, np.arange(count), notes=notes)


def _beside(clinical: Grid, values: Grid) -> Grid:
    """Clinical columns often tell the outcome, so they are inputs only where the user says so."""
    if shared := set(clinical.names) & set(values.names):
        raise DataError(
            f"{listing(sorted(shared), 5)} names both a gene of {values.source} and a column of "
            f"{clinical.source}. Rename the clinical column."
        )
    return replace(
        clinical,
        names=[*clinical.names, *values.names],
        columns=[*clinical.columns, *values.columns],
        aside=frozenset(clinical.names),
        notes=(*values.notes, *(note for note in clinical.notes if note.kind == "rows removed")),
    )
