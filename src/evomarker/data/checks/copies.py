"""Rows that are exact or near copies of others, as replicates and repeated visits are."""

from math import log

import numpy as np
import pandas as pd

from evomarker.data.checks.columns import Columns, has_equal, hashes, sample_rows
from evomarker.errors import DataError

# Comparing all rows with each other takes most of a minute at this size.
MOST_ROWS = 50_000
_LEAST_ROWS = 24
_SCREENED, _SCREENED_AGAINST = 300, 10_000
_NEIGHBOURS = 30
# How often a row may seem to have a copy by chance: to show that a cohort has copies, and then
# to find them all. Grouping two patients by mistake costs little.
_STRICT, _LOOSE = 0.002, 0.1
_CELLS_AT_A_TIME = 2**22


def exact_copies(inputs: Columns) -> np.ndarray:
    """A number that copies share, and -1 for other rows. Coarse rows can agree by chance."""
    row_hashes = hashes(inputs.values)[1]
    rows = np.flatnonzero(has_equal(row_hashes))
    labels = np.full(inputs.n_rows, -1)
    if not len(rows):
        return labels
    # Coarse columns and common values are left out of the chance, as they go together.
    fine = inputs.sizes > 10
    rarities = np.zeros((fine.sum(), len(rows)))
    for rarity, values in zip(rarities, inputs.values[fine], strict=True):
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        counts = np.bincount(codes)[codes[rows]]
        telling = ~np.isnan(values[rows]) & (counts <= inputs.n_rows / 10)
        rarity[telling] = np.log(inputs.n_rows / counts[telling])
    # A row could tie by chance only with those that share its coarse columns.
    rivals = np.full(len(rows), inputs.n_rows)
    if not fine.all():
        alike = pd.factorize(hashes(inputs.values[~fine])[1])[0]
        copied = pd.factorize(row_hashes)[0]
        rivals = np.bincount(alike)[alike[rows]] - np.bincount(copied)[copied[rows]]
    rare = rarities.sum(axis=0) > log(inputs.n_rows) + 6
    unrivalled = (rivals == 0) & (rarities.max(axis=0, initial=0) > 0)
    # Where most equal rows are copies beyond doubt, so are the others.
    if rare.mean() <= 0.5 and (unrivalled.mean() <= 0.5 or unrivalled.sum() < 10):
        rows = rows[rare]
    labels[rows] = pd.factorize(row_hashes[rows])[0]
    return labels


def near_copies(inputs: Columns) -> np.ndarray:
    """Pairs of rows, one a column, that are far closer than the rows around them explain."""
    none = np.empty((2, 0), int)
    _, points, steps = _points(inputs.take(sample_rows(inputs.n_rows, _SCREENED_AGAINST)))
    if len(points) < _LEAST_ROWS:
        return none
    screened = np.arange(0, len(points), len(points) // _SCREENED + 1)
    n_copied = len(np.unique(_close_pairs(points, screened, steps, _STRICT)[0]))
    if n_copied < max(0.03 * len(screened), 6):
        return none
    if inputs.n_rows > MOST_ROWS:
        raise DataError(
            f"About {n_copied / len(screened):.0%} of the rows are near copies of others, yet "
            f"count as other patients. Over {MOST_ROWS:,} rows cannot be grouped by their values. "
            "Name the patient with --id, or delete the copies."
        )
    rows, points, steps = _points(inputs)
    return rows[_close_pairs(points, np.arange(len(points)), steps, _LOOSE)]


def _points(inputs: Columns) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that are mostly filled, their ranks, and how coarse each row's values are."""
    usable = (inputs.missing.mean(axis=1) <= 0.3) & (inputs.sizes > 1)
    if usable.sum() < 3:
        return np.empty(0, int), np.empty((0, 0)), np.empty(0)
    rows = np.flatnonzero(inputs.missing[usable].mean(axis=0) <= 0.3)
    table = pd.DataFrame(inputs.values[usable][:, rows].T)
    lowest, highest = (table.rank(method=end, pct=True).to_numpy() for end in ("min", "max"))
    ranks = np.nan_to_num((lowest + highest) / 2 - 0.5)
    tied = np.nan_to_num(highest - lowest, nan=0.5) + 1 / max(len(rows), 1)
    return rows, ranks, np.sqrt((tied**2).mean(axis=1))


def _close_pairs(
    points: np.ndarray, rows: np.ndarray, steps: np.ndarray, chance: float
) -> np.ndarray:
    """In m dimensions, a share r**m of a row's neighbours lie within r times the farthest.

    m is estimated from how fast the distance grows beyond them (Levina and Bickel 2004).
    """
    k = min(_NEIGHBOURS, len(points) // 4)
    lengths = np.einsum("rc,rc->r", points, points)
    nearest, distances = [], []
    for some in np.array_split(rows, len(rows) * len(points) // _CELLS_AT_A_TIME + 1):
        squares = lengths - 2 * points[some] @ points.T
        squares[np.arange(len(some)), some] = np.inf
        found = np.argpartition(squares, 2 * k, axis=1)[:, : 2 * k]
        squares = np.take_along_axis(squares, found, axis=1) + lengths[some, None]
        nearest.append(found)
        # Coarse values can tie by chance, so no distance counts as less than one step.
        distances.append(np.sqrt(np.maximum(squares, 0) + steps[some, None] ** 2))
    neighbours, distance = np.vstack(nearest), np.vstack(distances)
    inner, outer = np.sort(distance, axis=1)[:, [k - 1, -1]].T
    # Rows at the detection limit of most markers vary in fewer dimensions than the others.
    growth = np.log2(outer / inner)
    ratio = np.minimum((chance / k) ** np.maximum(growth, np.median(growth)), 0.7)
    row, place = np.nonzero(distance < (ratio * inner)[:, None])
    return np.array([rows[row], neighbours[row, place]])
