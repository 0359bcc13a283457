"""Synthetic cohorts whose truth is known."""

import numpy as np
import pandas as pd


def _table(values):
    return pd.DataFrame(values, columns=[f"m{index}" for index in range(values.shape[1])])


def planted(seed, n_rows=500, n_markers=200, n_planted=5, shift=0.8):
    """X, y and the planted names. Each is `shift` standard deviations up or down in cases."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % 2)
    values = rng.normal(size=(n_rows, n_markers))
    columns = rng.choice(n_markers, n_planted, replace=False)
    values[:, columns] += shift * np.outer(y - 0.5, rng.choice([-1, 1], n_planted))
    X = _table(values)
    return X, y, X.columns[columns].tolist()


def noise_with_repeats(seed, n_patients=100, n_repeats=4, n_markers=20):
    """X, y and groups. No marker tells the outcome, and a patient's rows are nearly alike."""
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(n_patients), n_repeats))
    values = rng.normal(size=(n_patients, n_markers))[groups]
    y = rng.permutation(np.arange(n_patients) % 2)[groups]
    return _table(values + rng.normal(scale=0.02, size=values.shape)), y, groups


def laboratory(seed, n_rows, n_markers=43):
    """X and y for timing: skewed positive markers, and an outcome that is not linear in them."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n_rows, n_markers))
    logit = 1.5 * z[:, 0] - z[:, 1] + z[:, 2] * z[:, 3] + 0.7 * z[:, 4] + np.abs(z[:, 5]) - 0.8
    return _table(np.exp(z / 2)), (logit + rng.logistic(size=n_rows) > 0).astype(int)
