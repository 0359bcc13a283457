"""Synthetic cohorts of one disease, each measured on a platform of its own."""

import numpy as np
import pandas as pd

UP, DOWN = ["G0", "G1", "G2"], ["G3", "G4", "G5"]


def platform_cohort(seed, n_rows=80, n_genes=120, effect=1.0, prevalence=0.5, shift=2.0):
    """`ill`, and `years` to being `dead`. Six genes carry the signal, and `age` a little."""
    rng = np.random.default_rng(seed)
    ill = rng.permutation(np.arange(n_rows) < prevalence * n_rows).astype(int)
    genes = rng.normal(size=(n_rows, n_genes))
    genes[:, :6] += effect * np.outer(ill, [1, 1, 1, -1, -1, -1])
    if shift:
        genes = genes * rng.uniform(0.4, 1.6, n_genes) + rng.normal(6, shift, n_genes)
    time, end = rng.exponential(np.where(ill, 2, 10)), rng.uniform(4, 12, n_rows)
    table = pd.DataFrame(genes.round(4), columns=[f"G{at}" for at in range(n_genes)])
    return table.assign(
        id=[f"P{at + 1}" for at in range(n_rows)],
        age=rng.integers(40, 70, n_rows) + 5 * ill * (effect > 0),
        ill=ill,
        years=np.minimum(time, end).round(3),
        dead=(time < end).astype(int),
    )


def genes_of(table):
    return table.filter(regex=r"^G\d")


def pooled(tables):
    """The rows of all, and each one's cohort."""
    cohorts = np.repeat(np.arange(len(tables)), list(map(len, tables)))
    return pd.concat(tables, ignore_index=True), cohorts


def follow_up(table):
    return np.rec.fromarrays([table.dead == 1, table.years], names="event,time")
