"""Squared distances between patients, for the neighbours and the SVM."""

import numpy as np

from evomarker.compiled import VECTOR_MATH, kernel

# Rows, and features, that share a pass. Memory traffic would otherwise outweigh the arithmetic.
TILE = 4
# Patients are padded to a multiple of this many, which fills whole vectors.
LANES = 64


def padded_panel(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """These rows of `values`, with zeros added so that no tile or vector is left half full."""
    n_rows = values.shape[1]
    panel = np.zeros((len(columns) + -len(columns) % TILE, n_rows + -n_rows % LANES), np.float32)
    panel[: len(columns), :n_rows] = values[columns]
    return panel


@kernel(fastmath=VECTOR_MATH, _nrt=False)
def squared_distances(panel: np.ndarray, start: int, distances: np.ndarray) -> None:
    """Write the distances from patients `start` on, in whole tiles. Twins are at exactly zero."""
    for tile in range(0, len(distances), TILE):
        row = start + tile
        w, x, y, z = distances[tile], distances[tile + 1], distances[tile + 2], distances[tile + 3]
        for other in range(len(w)):
            w[other] = x[other] = y[other] = z[other] = 0
        for first in range(0, len(panel), TILE):
            features = panel[first], panel[first + 1], panel[first + 2], panel[first + 3]
            at_w, at_x = _point(features, row), _point(features, row + 1)
            at_y, at_z = _point(features, row + 2), _point(features, row + 3)
            for other in range(len(w)):
                point = _point(features, other)
                w[other] += _apart(point, at_w)
                x[other] += _apart(point, at_x)
                y[other] += _apart(point, at_y)
                z[other] += _apart(point, at_z)


@kernel(_nrt=False, forceinline=True)
def _point(features: tuple, row: int) -> tuple:
    return features[0][row], features[1][row], features[2][row], features[3][row]


@kernel(fastmath=VECTOR_MATH, forceinline=True)
def _apart(one: tuple, other: tuple) -> np.float32:
    a, b, c, d = one[0] - other[0], one[1] - other[1], one[2] - other[2], one[3] - other[3]
    return a * a + b * b + c * c + d * d
