"""Finding patients by what their rows share: an id of any name, or traits such as age and height.

Rows that tie on such a key have the same outcome, while rows that nearly tie do not. A true
marker makes no such difference between equal and close values.
"""

from math import log

import numpy as np

from evomarker.data.checks.columns import Columns
from evomarker.data.checks.ids import LEAST_IDS

_MOST_TRAITS = 60
_STARTS_FOLLOWED = 5


def find_id(columns: Columns, outcomes: np.ndarray) -> list[str]:
    """The one column of text or whole numbers that names the patient, or none."""
    codes, outcomes = _shuffled(columns, outcomes)
    for position in np.flatnonzero(~columns.fractional):
        if _repeats(codes[position]).size and _follows_alone(codes[position], outcomes):
            return [columns.names[position]]
    return []


def find_traits(columns: Columns, outcomes: np.ndarray, share_of_cohort: float) -> list[str]:
    """The inputs whose values together name the patient, or none. The rows may be a sample."""
    codes, outcomes = _shuffled(columns, outcomes)
    # Samples of one assay plate tie now and then, and are often of one class.
    least_tied = 0.3 * share_of_cohort * columns.n_rows
    starts = []
    for position, own in enumerate(codes):
        sizes = _repeats(own)
        if not sizes.size or sizes.sum() < least_tied:
            continue
        # Values at a detection limit are shared by far more rows than the others.
        if sizes.max() <= 6 * np.median(sizes):
            if sizes.sum() >= 2 * least_tied and _follows_alone(own, outcomes):
                return [columns.names[position]]
            starts.append(position)
    usable = np.flatnonzero(((codes < 0).mean(axis=1) <= 0.1) & (np.ptp(codes, axis=1) > 0))
    usable = usable[:_MOST_TRAITS]
    if len(usable) < 2 or not starts:
        return []
    codes = codes[usable] + 1
    key = _stable_traits(codes, np.flatnonzero(np.isin(usable, starts)), outcomes)
    groups = _groups(outcomes, codes[key])
    if (np.bincount(groups)[groups] > 1).sum() < least_tied:
        return []
    return [columns.names[usable[one]] for one in key]


def _shuffled(columns: Columns, outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ranks, or -1 for a gap, with rows and categories in random order: files are often sorted."""
    rng = np.random.default_rng(0)
    order = rng.permutation(columns.n_rows)
    codes = np.zeros((len(columns), len(order)), np.int64)
    for position, values in enumerate(columns.values[:, order]):
        levels, code = np.unique(values, return_inverse=True)
        if columns.categorical[position]:
            code = rng.permutation(len(levels))[code]
        codes[position] = np.where(np.isnan(values), -1, code)
    return codes, outcomes[order]


def _repeats(codes: np.ndarray) -> np.ndarray:
    """The row counts of the repeated values. None, if they are too few or large for patients."""
    counts = np.bincount(codes[codes >= 0])
    sizes = counts[counts > 1]
    return sizes if len(sizes) >= LEAST_IDS and sizes.max() <= len(codes) / 5 else sizes[:0]


def _follows_alone(codes: np.ndarray, outcomes: np.ndarray) -> bool:
    return _follows_outcome(codes[None, codes >= 0], outcomes[codes >= 0])


def _follows_outcome(codes: np.ndarray, outcomes: np.ndarray) -> bool:
    """Whether rows that tie on all `codes` differ in outcome far less than their neighbours."""
    order = np.lexsort(codes[::-1])
    tied = ~np.diff(codes[:, order], axis=1).any(axis=0)
    differs = np.diff(outcomes[order]) != 0
    if tied.all():
        return False
    group = np.cumsum(~tied)
    n_ties = np.bincount(group[tied], minlength=group[-1] + 1)
    within = np.bincount(group[tied], differs[tied], len(n_ties)) / np.maximum(n_ties, 1)
    borders = np.pad(differs[~tied].astype(float), 1, "edge")
    # One large group, such as the values at a detection limit, must not decide.
    weights = np.minimum(n_ties, 4)
    chance = 1 - ((np.bincount(outcomes) / len(outcomes)) ** 2).sum()
    expected = min(weights @ (borders[1:] + borders[:-1]) / 2, weights.sum() * chance)
    observed = float(weights @ within)
    return bool(observed < expected / 3 and deviance(observed, expected) > 12)


def _stable_traits(codes: np.ndarray, starts: np.ndarray, outcomes: np.ndarray) -> list[int]:
    """From a column of many values, add the columns on which its ties tie again most."""
    n_pairs = _tied_pairs(outcomes[None])[0]
    chances = _tied_pairs(_joined(outcomes, codes)) / n_pairs
    # Two measures of one thing tie together in any cohort.
    with np.errstate(invalid="ignore"):
        alike = np.abs(np.corrcoef(codes)) > 0.9

    def extended(key: list[int]) -> tuple[float, list[int]]:
        groups = _groups(outcomes, codes[key])
        rows = np.bincount(groups)[groups] > 1
        found = _tied_pairs(_joined(groups[rows], codes[:, rows]))
        expected = n_pairs * chances[key].prod() * chances
        excess = np.array(list(map(deviance, found, expected))) * (found > expected)
        excess[alike[key].any(axis=0)] = 0
        return excess.max(), [*key, int(excess.argmax())]

    for excess, key in sorted((extended([one]) for one in starts), reverse=True)[
        :_STARTS_FOLLOWED
    ]:
        while (longer := extended(key))[0] > excess:
            excess, key = longer
        with_start, without = (
            _tied_pairs(_groups(outcomes, codes[some])[None])[0] for some in (key, key[1:])
        )
        # Coarse signs of one disease tie together too, but tell nothing about the first column.
        if with_start >= 3 * without * chances[key[0]] and _follows_outcome(codes[key], outcomes):
            return key
    return []


def _groups(outcomes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A number for each combination of the outcome and the codes."""
    groups = outcomes
    for code in codes:
        groups = np.unique(_joined(groups, code), return_inverse=True)[1]
    return groups


def _joined(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return groups * (codes.max(initial=0) + 1) + codes


def _tied_pairs(codes: np.ndarray) -> np.ndarray:
    """For each row of `codes`, how many pairs of its entries are equal."""
    places = np.arange(codes.shape[1])
    begins = np.diff(np.sort(codes, axis=1), axis=1, prepend=-1) != 0
    return (places - np.maximum.accumulate(places * begins, axis=1)).sum(axis=1)


def deviance(observed: float, expected: float) -> float:
    """Minus the log of a Poisson count's likelihood ratio."""
    expected = max(expected, 1e-300)
    return expected - observed + (observed * log(observed / expected) if observed else 0)
