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
    y: np.ndarray,
    groups: np.ndarray,
    share: float,
    rng: np.random.Generator,
    *,
    least_kept: int = 1,
    exact_total: bool = False,
) -> np.ndarray:
    """True for the rows of a random `share` of each stratum's patients, and at least one.

    Args:
        least_kept: This many of a stratum's patients are never held out.
        exact_total: Round by largest remainder, so that stratifying keeps the overall share.
    """
    patient, stratum = patient_strata(y, groups)
    present, sizes = np.unique(stratum, return_counts=True)
    quotas, most = share * sizes, np.maximum(sizes - least_kept, 0)
    places = np.clip(np.floor(quotas) if exact_total else np.rint(quotas), 1, most).astype(int)
    if exact_total:
        spare = max(round(share * len(stratum)) - int(places.sum()), 0)
        by_remainder = np.argsort(places - quotas, kind="stable")
        places[by_remainder[(places < most)[by_remainder]][:spare]] += 1
    held = np.zeros(len(stratum), dtype=bool)
    for one, count in zip(present, places, strict=True):
        held[rng.permutation(np.flatnonzero(stratum == one))[:count]] = True
    return held[patient]


def subsample(y: np.ndarray, max_rows: int, rng: np.random.Generator) -> np.ndarray:
    """At most `max_rows` rows, class by class. Only the large classes are sampled."""
    sizes = np.bincount(y)
    members = [np.flatnonzero(y == label) for label in range(len(sizes))]
    for done, label in enumerate(np.argsort(sizes, kind="stable")):
        if sizes[label] > (share := max(max_rows // (len(sizes) - done), 1)):
            members[label] = rng.choice(members[label], share, replace=False)
        max_rows -= len(members[label])
    return np.concatenate(members)
