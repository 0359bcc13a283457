"""Partitions that keep each patient whole and share out each class evenly."""

import numpy as np


def patient_strata(y: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's patient, numbered from 0, and each patient's stratum: their rarest class."""
    patient = np.unique(groups, return_inverse=True)[1]
    rarity = np.argsort(np.argsort(-np.bincount(y), kind="stable"))
    stratum = np.zeros(patient.max() + 1, dtype=int)
    np.maximum.at(stratum, patient, rarity[y])
    return patient, stratum


def deal_folds(
    y: np.ndarray, groups: np.ndarray, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Each row's fold. Patients are shuffled and dealt out like cards, a stratum at a time."""
    patient, stratum = patient_strata(y, groups)
    order = np.lexsort((rng.random(len(stratum)), stratum))
    return (np.argsort(order) % n_folds)[patient]


def hold_out(
    y: np.ndarray, groups: np.ndarray, share: float, rng: np.random.Generator
) -> np.ndarray:
    """True for the rows of a random `share` of each stratum's patients.

    A stratum of two or more patients has some on both sides. A lone patient is not held out.
    """
    patient, stratum = patient_strata(y, groups)
    held = np.zeros(len(stratum), dtype=bool)
    for one in np.unique(stratum):
        members = rng.permutation(np.flatnonzero(stratum == one))
        held[members[: min(max(round(share * len(members)), 1), len(members) - 1)]] = True
    return held[patient]
