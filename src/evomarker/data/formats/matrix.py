"""An expression matrix, joined to the clinical table of its samples."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from evomarker.data.cells.columns import number_block
from evomarker.data.cells.labels import as_text
from evomarker.data.cohort import Note
from evomarker.data.formats import limits
from evomarker.data.formats.raw_table import NUMBER, RawTable, tidy_text
from evomarker.errors import DataError, listing

_NO_GENE = frozenset({"", "NA", "N/A", "#N/A", "?", "-", "---"})
_FRACTION = re.compile(r"-?\d*[.,]\d+(?:[eE][+-]?\d+)?")
_UNMATCHED = "in the matrix but not in the clinical table"


def join_clinical(matrix: RawTable, clinical: RawTable) -> RawTable:
    """The samples that both tables have, in the clinical table's order."""
    key, ids, samples, genes_in_rows = _key(matrix, clinical)
    measured = ids.isin(samples) & (ids != "")
    if (repeated := ids.duplicated() & measured).any():
        raise DataError(
            f"{clinical.place(key, np.argmax(repeated))}: this sample has an earlier row too. "
            "Keep one row a sample."
        )
    if (repeated := samples.duplicated() & samples.isin(ids[measured])).any():
        position = np.argmax(repeated)
        place = f"column {position + 1}" if genes_in_rows else f"line {matrix.lines[position]}"
        raise DataError(f"{matrix.source}, {place}, repeats a sample's id. Keep each sample once.")
    clinical = clinical.leave_out(~measured, "in the clinical table but not in the matrix")
    unmatched = len(samples) - len(clinical)
    if genes_in_rows:
        values = transposed(matrix, ids[measured].tolist())
        return beside(clinical, values.noting(Note("columns removed", unmatched - 1, _UNMATCHED)))
    row = {sample: index for index, sample in enumerate(samples)}
    names = [name for name in matrix.names[1:] if name not in matrix.aside]
    block, notes = number_block(matrix, names, " Other columns belong in the clinical table.")
    values = _from_block(matrix, names, block[:, [row[sample] for sample in ids[measured]]])
    notes.append(Note("rows removed", unmatched, _UNMATCHED))
    return beside(clinical, values.noting(*matrix.notes, *notes))


def _key(matrix: RawTable, clinical: RawTable) -> tuple[str, pd.Index, pd.Index, bool]:
    """The clinical column that holds the most of the matrix's sample ids, and its cells.

    Then those ids, and whether they are the matrix's header and not its first column.
    """
    header, first = matrix.names, _texts(matrix.columns[0])
    texts = dict(zip(clinical.names, map(_texts, clinical.columns), strict=True))
    (across, key), (down, row_key) = (
        max((len(samples.intersection(ids)), name) for name, ids in texts.items())
        for samples in (set(header) - {""}, set(first) - {""})
    )
    # Numbered genes may all be found in some clinical column by chance.
    genes_in_rows = across > 1 and across / (len(header) - 1) >= min(down / len(matrix), 0.5)
    key, samples, found = (key, header, across) if genes_in_rows else (row_key, first, down)
    if found < max(2, min(len(samples), len(clinical)) / 10):
        raise DataError(
            f"No column of {clinical.source} holds the sample ids that head the columns of "
            f"{matrix.source}. Give the matrix as --data, and write the ids the same way in "
            "both, letter case and leading zeros included."
        )
    return key, pd.Index(texts[key]), pd.Index(samples), genes_in_rows


def _texts(column: pa.ChunkedArray) -> list[str]:
    return [tidy_text(cell or "") for cell in as_text(column).to_pylist()]


def transposed(matrix: RawTable, samples: list[str]) -> RawTable:
    """A row for each of the `samples`. A gene's several rows become one column, their mean."""
    limits.refuse_past(limits.MAX_COLUMNS, len(matrix), "genes", matrix.source)
    genes = _gene_names(matrix, set(samples))
    named = np.array([gene not in _NO_GENE for gene in genes])
    genes = [gene for gene in genes if gene not in _NO_GENE]
    rows_of = Counter(genes)
    if len(rows_of) <= len(matrix) / 20:
        raise DataError(
            f"{matrix.source} has {len(rows_of):,} gene name{'s' * (len(rows_of) != 1)} in "
            f"{len(matrix):,} rows. Put the genes' names or probe ids in the first column."
        )
    # Messages give a sample's position, since its name may be a patient's id.
    position = {name: f"number {index}" for index, name in enumerate(matrix.names, 1)}
    numbered = replace(matrix.keep(named, ""), names=[position[name] for name in matrix.names])
    block, notes = number_block(numbered, [position[sample] for sample in samples], order="F")
    notes.append(Note("columns removed", len(matrix) - len(genes), "genes with no name"))
    if repeated := [gene for gene, count in rows_of.items() if count > 1]:
        block = pd.DataFrame(block.T, genes).groupby(level=0, sort=False).mean().to_numpy().T
        reason = f"combined from a gene's several rows, as their mean: {listing(repeated, 5)}"
        notes.append(Note("columns read", len(repeated), reason))
    return _from_block(matrix, list(rows_of), block.T).noting(*matrix.notes, *notes)


def _gene_names(matrix: RawTable, samples: Collection[str]) -> list[str]:
    """The first column, unless that holds values, or numbers the rows beside their names."""
    head = _texts(matrix.columns[0][:20])
    measured = matrix.names[0] in samples or all(map(_FRACTION.fullmatch, head))
    if measured or (matrix.names[0] in matrix.aside and all(map(str.isdigit, head))):
        for name, column in zip(matrix.names, matrix.columns, strict=True):
            cells = [cell for cell in _texts(column[:20]) if cell not in _NO_GENE]
            if name not in samples and cells and not any(map(NUMBER.fullmatch, cells)):
                return _texts(column)
    if measured:
        raise DataError(f"{matrix.source} names no genes. Put their names in the first column.")
    return _texts(matrix.columns[0])


def _from_block(matrix: RawTable, names: list[str], block: np.ndarray) -> RawTable:
    block, count = np.ascontiguousarray(block), block.shape[1]
    flat = pa.chunked_array([block.ravel()])
    columns = [flat.slice(index * count, count) for index in range(len(names))]
    return RawTable(matrix.source, names, columns, np.arange(count), block=block)


def beside(clinical: RawTable, values: RawTable) -> RawTable:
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
        block=values.block,
        aside=frozenset(clinical.names),
        notes=(*values.notes, *clinical.notes),
    )
