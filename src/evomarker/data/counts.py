"""Telling raw sequencing counts from other whole numbers, such as ages and scores."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from evomarker.data.cohort import Cohort, Note
from evomarker.errors import listing

# Fewer columns are taken for counts only where they have genes' ids, or the user says so.
_LEAST_GENES, _LEAST_NAMED_GENES = 40, 10
_GENE_ID = re.compile(r"ENS[A-Z]*\d{11}|(?:[a-z]{3}-)?(?:miR|let)-\d")
_CLINICAL_WORDS = re.compile(
    r"(?:^|[\W_])(?:age|sex|gender|bmi|stage|grade|weight|height|smok[a-z]*|nodes?|size|score"
    r"|status|ecog|gleason|batch|plate|site|years?|months?|days?|time)(?:$|[\W_])",
    re.IGNORECASE,
)
# Spellings that mark a heading as clinical, where the genes beside it are spelled otherwise.
_WORDLIKE = (re.compile(r"[a-z_.]+"), re.compile(r"[A-Z][a-z_.]+"), re.compile(r".* .*[a-z]"))
# So many of the best expressed genes show a sample's depth.
_MOST_TELLING, _ENOUGH_READS = 500, 10
_EDGE, _HEAD_ROWS = 20, 16


def count_table(cohort: Cohort) -> pd.DataFrame:
    """The cohort's raw counts, by `dataset.counts`. Covariates are none.

    Where the inputs are a few genes, as with `dataset.only`, the others are among the annotations.
    """
    setting = cohort.applied.get("counts", "auto")
    table = cohort.X.drop(columns=list(cohort.covariates)) if cohort.covariates else cohort.X
    if not setting:
        return table[[]]
    others = cohort.annotations
    if others is not None and others.shape[1] > table.shape[1]:
        whole = pd.concat([table, others.loc[:, ~others.columns.isin(cohort.X.columns)]], axis=1)
        if table.columns.isin(names := count_columns(whole)).any():
            return whole[names]
    names = count_columns(table, declared=setting is True)
    return table if len(names) == table.shape[1] else table[names]


def counts_notes(cohort: Cohort) -> list[Note]:
    counted = cohort.X.columns.isin(count_table(cohort).columns)
    others = f". Left as they are: {listing(cohort.X.columns[~counted])}"
    reason = (
        "read as raw counts, which each model normalises by reference genes, leaving out genes "
        "with few reads (dataset.counts=false turns this off)" + ("" if counted.all() else others)
    )
    return [Note("columns read", int(counted.sum()), reason)] if counted.any() else []


def count_columns(table: pd.DataFrame, declared: bool = False) -> list[str]:
    """The columns of raw counts, or none. See `find_counts`."""
    if table.shape[1] < _LEAST_NAMED_GENES and not declared:
        return []
    numeric = table.select_dtypes("number")
    names = numeric.columns.tolist()
    found = find_counts(names, numeric.to_numpy(float), declared)
    return [names[at] for at in np.flatnonzero(found).tolist()]


def find_counts(names: Sequence[str], values: np.ndarray, declared: bool = False) -> np.ndarray:
    """True for each column of raw counts, in a table with a row a sample.

    Counts are many columns of whole numbers, without gaps, that rise and fall together with the
    depth of sequencing. Clinical columns among them are known by their headings or their values.

    Args:
        declared: The user says that the table holds counts, so they need not look like any.
    """
    none = np.zeros(len(names), bool)
    if not declared and not _mostly_whole(values):
        return none
    # A gap makes the minimum NaN.
    found = values.min(axis=0) >= 0
    if not declared and found.mean() < 0.8:
        return none
    found &= ~_headed_as_clinical(names)
    if found.sum() < 2:
        return none
    telling = well_expressed(values, found)
    if not declared and not _share_a_depth(names, values, found, telling):
        return none
    return found & ~_ignores_depth(values, log_depth(values[:, telling]))


def well_expressed(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The positions of the columns with most reads in a typical sample, the highest first."""
    means = np.where(among, values.mean(axis=0), -1)
    highest = np.argsort(-means, kind="stable")[: min(2 * _MOST_TELLING, int(among.sum()))]
    medians = np.median(values[:, highest], axis=0)
    enough = max(int((medians >= _ENOUGH_READS).sum()), _LEAST_NAMED_GENES)
    return highest[np.argsort(-medians, kind="stable")[: min(enough, _MOST_TELLING)]]


def log_depth(counts: np.ndarray) -> np.ndarray:
    """Each sample's median log ratio to the genes' means (Anders and Huber 2010)."""
    return np.median(_log_ratios(counts), axis=1)


def _log_ratios(counts: np.ndarray) -> np.ndarray:
    logs = np.log(counts + 0.5)
    return logs - logs.mean(axis=0)


def _mostly_whole(values: np.ndarray) -> bool:
    """A quantifier such as RSEM shares out some reads, so some of its counts have fractions."""
    if values.shape[1] < _LEAST_NAMED_GENES or len(values) < 4:
        return False
    head = values[:: len(values) // _HEAD_ROWS + 1]
    large = head[head > 1]
    return bool(len(large)) and bool((large == np.floor(large)).mean() > 0.6)


def _headed_as_clinical(names: Sequence[str]) -> np.ndarray:
    clinical = np.zeros(len(names), bool)
    for test in (_CLINICAL_WORDS.search, *(style.fullmatch for style in _WORDLIKE)):
        fits = np.array([bool(test(str(name))) for name in names])
        if fits.sum() <= max(len(names) / 100, min(len(names) / 5, _EDGE)):
            clinical |= fits
    # No gene stands between a clinical column and the table's edge.
    for side in (clinical, clinical[::-1]):
        side[: np.flatnonzero(side[: min(_EDGE, len(names) // 4)]).max(initial=0)] = True
    return clinical


def _share_a_depth(
    names: Sequence[str], values: np.ndarray, found: np.ndarray, telling: np.ndarray
) -> bool:
    named = np.mean([bool(_GENE_ID.match(str(names[at]))) for at in telling]) > 0.5
    typical = np.median(values[:, telling], axis=0)
    if found.sum() < (_LEAST_NAMED_GENES if named else _LEAST_GENES):
        return False
    # Scores, grades and genotypes are too small, and a mass spectrometer's intensities too large.
    if typical[_LEAST_NAMED_GENES - 1] < _ENOUGH_READS or typical[0] <= 16 or typical[-1] > 1e5:
        return False
    # Samples may have been sequenced equally deep. Only genes span so much in so many columns.
    means = values.mean(axis=0)[found]
    if named or (len(means) >= 1000 and np.quantile(means, 0.9) > 20 * np.quantile(means, 0.1)):
        return True
    halves = _log_ratios(values[:, telling[::2]]), _log_ratios(values[:, telling[1::2]])
    depths = [np.median(half, axis=1) for half in halves]
    depths = [depth - depth.mean() for depth in depths]
    agreement = depths[0] @ depths[1] > 0.7 * np.prod(np.linalg.norm(depths, axis=1))
    rising = np.concatenate([depths[1] @ halves[0], depths[0] @ halves[1]]) > 0
    return bool(agreement and rising.mean() >= 0.9)


def _ignores_depth(values: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Clinical values stand before or after the genes, and vary less than reads would."""
    edges = np.unique(np.r_[:_EDGE, -_EDGE:0] % values.shape[1])
    own, n_rows = values[:, edges], len(values)
    # Reads vary at least as a Poisson count does, whose variance is its mean.
    least = max(1 - 3 * np.sqrt(2 / n_rows), 0)
    steady = own.var(axis=0) < least * own.mean(axis=0)
    logs, depth = np.log(np.maximum(own, 0) + 0.5), depth - depth.mean()
    high = np.median(own, axis=0) >= _ENOUGH_READS
    steady |= high & (logs.var(axis=0) < least * depth.var() / 2)
    measured = (own != np.floor(own)).mean(axis=0) > 0.5
    # Where many columns have fractions, those are estimated counts.
    steady |= measured & ((values[0] != np.floor(values[0])).sum() <= 2 * _EDGE)
    found = np.zeros(values.shape[1], bool)
    found[edges] = steady & (steady.mean() < 0.9)
    return found
