"""Squared distances between patients, for the neighbours and the SVM."""

import numpy as np

from evomarker.compiled import VECTOR_MATH, kernel


@kernel(fastmath=VECTOR_MATH, _nrt=False)
def squared_distances(
    values: np.ndarray, columns: np.ndarray, row: int, distances: np.ndarray
) -> None:
    """Write the distance from one row to each. Identical rows are at exactly zero."""
    n_rows, odd = values.shape[1], len(columns) % 4
    for other in range(n_rows):
        distances[other] = 0
    for index in range(odd):
        a = values[columns[index]]
        own_a = a[row]
        for other in range(n_rows):
            distances[other] += (a[other] - own_a) ** 2
    # Four features a pass, because storing the sums costs more than the arithmetic.
    for index in range(odd, len(columns), 4):
        a, b = values[columns[index]], values[columns[index + 1]]
        c, d = values[columns[index + 2]], values[columns[index + 3]]
        own_a, own_b, own_c, own_d = a[row], b[row], c[row], d[row]
        for other in range(n_rows):
            distances[other] += (
                (a[other] - own_a) ** 2
                + (b[other] - own_b) ** 2
                + (c[other] - own_c) ** 2
                + (d[other] - own_d) ** 2
            )
