"""Grouping the rows of one patient, whether or not `--id` says so.

A patient on both sides of a split is recognised, not diagnosed. To group two patients by mistake
only makes the splits a little coarser, so every sign of a repeat leads to grouping.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from evomarker.data.cells.labels import loosely
from evomarker.data.checks.columns import Columns, first_rows, sample_rows
from evomarker.data.checks.copies import exact_copies, near_copies
from evomarker.data.checks.ids import LEAST_IDS, confirmed_columns, names_a_patient
from evomarker.data.checks.traits import find_id, find_traits
from evomarker.data.cohort import PATIENT_GROUP, Cohort, Note
from evomarker.errors import listing

_MOST_COLUMNS = 200
_ROWS_SEARCHED = 3000
# Copies among fewer of a class's patients than this cannot move a result.
_NEGLIGIBLE = 0.02
_SAMPLE_ENDING = r"[-_./ ][^-_./ ]+$|(?<=\d)[A-Za-z]+\d?$"
# More endings than this are serial numbers or wells, and no visits or replicates.
_MOST_ENDINGS = 12


def group_repeated_patients(cohort: Cohort, confirm: Collection[str] = ()) -> Cohort:
    """The cohort with each patient's rows in one of its `groups`, and a note of each reason.

    Columns in `confirm` are not taken to name the patient.
    """
    groups = cohort.groups
    notes: list[Note] = []
    for pairs, reason in _ids_alike(cohort):
        groups, notes = _merged(groups, pairs, reason, notes)
    # A prepared cohort keeps the groups that were found before, but may be given another id.
    if cohort.annotations is None or PATIENT_GROUP not in cohort.annotations:
        confirmed = confirmed_columns(cohort, confirm)
        by_ids = _by_named_id, _by_unnamed_id, _by_sample_names
        for find in (*by_ids, _by_exact_copies, _by_near_copies, _by_traits):
            for pairs, reason in find(cohort, groups, confirmed):
                groups, notes = _merged(groups, pairs, reason, notes)
    if not notes:
        return cohort
    annotations = pd.DataFrame() if cohort.annotations is None else cohort.annotations
    return replace(
        cohort,
        annotations=annotations.assign(**{PATIENT_GROUP: groups.astype(float)}),
        notes=(*cohort.notes, *notes),
    )


Links = Iterator[tuple[np.ndarray, str]]


def _ids_alike(cohort: Cohort) -> Links:
    if cohort.ids is not None:
        labels = pd.factorize(loosely(pd.Index(cohort.ids, dtype="str")))[0]
        yield _pairs(labels), "their ids differ at most in letter case or leading zeros"


def _by_named_id(cohort: Cohort, groups: np.ndarray, confirmed: Collection[str]) -> Links:
    for name, column in _unused(cohort, confirmed).items():
        if names_a_patient(name) and column.nunique() >= LEAST_IDS:
            yield _sharing(column.to_frame())


def _by_unnamed_id(cohort: Cohort, groups: np.ndarray, confirmed: Collection[str]) -> Links:
    table, rows = _unused(cohort, confirmed), _searched_rows(groups)
    if key := find_id(Columns.of(table.iloc[rows]), cohort.outcome.strata[rows]):
        yield _sharing(table[key])


def _by_sample_names(cohort: Cohort, groups: np.ndarray, confirmed: Collection[str]) -> Links:
    """Samples are often named after their patient, as P12-V1 and P12-V2 or 12a and 12b are."""
    rows = _searched_rows(groups)
    names = _unused(cohort, confirmed).select_dtypes("category")
    columns = {f"their {name!r}": column for name, column in names.items()}
    if cohort.ids is not None:
        columns["their ids"] = pd.Series(cohort.ids)
    for what, column in columns.items():
        if column.nunique() <= len(rows) / 2:
            continue
        texts = column.astype(object).fillna("").astype(str)
        stems = texts.str.replace(_SAMPLE_ENDING, "", regex=True)
        endings = {text[len(stem) :] for text, stem in zip(texts, stems, strict=True)}
        if not 1 < len(endings) <= _MOST_ENDINGS:
            continue
        table = pd.DataFrame({"stem": pd.Categorical(stems.where(stems != ""))})
        if find_id(Columns.of(table.iloc[rows]), cohort.outcome.strata[rows]):
            yield _pairs(table["stem"].cat.codes.to_numpy()), f"{what} differ only in the ending"


def _by_traits(cohort: Cohort, groups: np.ndarray, confirmed: Collection[str]) -> Links:
    table = _narrowed(cohort).drop(columns=list(confirmed), errors="ignore")
    rows = _searched_rows(groups)
    share = len(rows) / (groups.max() + 1)
    if key := find_traits(Columns.of(table.iloc[rows]), cohort.outcome.strata[rows], share):
        yield _sharing(table[key])


def _searched_rows(groups: np.ndarray) -> np.ndarray:
    """A row for each patient so far, so that known repeats are not found again."""
    rows = first_rows(groups)
    return rows[sample_rows(len(rows), _ROWS_SEARCHED)]


def _by_exact_copies(cohort: Cohort, groups: np.ndarray, confirmed: Collection[str]) -> Links:
    pairs = _pairs(exact_copies(Columns.of(_narrowed(cohort))))
    yield _material(pairs, groups, cohort), "their inputs are the same"


def _by_near_copies(cohort: Cohort, groups: np.ndarray, confirmed: Collection[str]) -> Links:
    rows = first_rows(groups)
    strata = cohort.outcome.strata[rows]
    pairs = rows[near_copies(Columns.of(_narrowed(cohort)).take(rows), strata)]
    yield _material(pairs, groups, cohort), "their inputs are nearly the same"


def _material(pairs: np.ndarray, groups: np.ndarray, cohort: Cohort) -> np.ndarray:
    """The pairs that could be of one patient, or none if they are too few to matter."""
    if not pairs.size:
        return pairs
    rows = first_rows(groups)
    strata, merged = cohort.outcome.strata[rows], _connected(groups, pairs)[rows]
    sizes, counts = np.bincount(strata), np.bincount(merged)[merged]
    # So large a cluster is a subtype of the disease, and no patient.
    large = (counts > 3) & (counts > sizes[strata] / 5)
    copied = np.bincount(strata, (counts > 1) & ~large)
    return pairs[:, ~large[groups[pairs[0]]] & (copied > _NEGLIGIBLE * sizes).any()]


def _narrowed(cohort: Cohort) -> pd.DataFrame:
    """Of many inputs, the covariates, the first ones and an even spread of the others."""
    X = cohort.X
    if X.shape[1] <= _MOST_COLUMNS:
        return X
    spread = np.linspace(0, X.shape[1] - 1, _MOST_COLUMNS).astype(int)
    return X[list(dict.fromkeys([*cohort.covariates, *X.columns[:20], *X.columns[spread]]))]


def _unused(cohort: Cohort, confirmed: Collection[str]) -> pd.DataFrame:
    if cohort.annotations is None:
        return pd.DataFrame(index=cohort.X.index)
    taken = {*confirmed, cohort.site, *cohort.subgroups, *cohort.reference}
    names = [name for name in cohort.annotations.columns.tolist() if name not in taken]
    ids = filter(names_a_patient, names[_MOST_COLUMNS:])
    return cohort.annotations[[*names[:_MOST_COLUMNS], *ids]]


def _sharing(table: pd.DataFrame) -> tuple[np.ndarray, str]:
    names = table.columns.tolist()
    labels = table.groupby(names, dropna=False, observed=True).ngroup().to_numpy()
    reason = (
        f"they share {listing(names)} (if these are different patients, --confirm {names[0]!r})"
    )
    return _pairs(np.where(table[names[0]].isna(), -1, labels)), reason


def _pairs(labels: np.ndarray) -> np.ndarray:
    """Each row with the one before it of the same label. A negative label is no label."""
    order = np.argsort(labels, kind="stable")
    tied = (np.diff(labels[order]) == 0) & (labels[order[1:]] >= 0)
    return np.array([order[:-1][tied], order[1:][tied]])


def _connected(groups: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The groups, merged wherever a pair of rows links two, and numbered by their first rows."""
    first, second = groups[pairs]
    if (first == second).all():
        return groups
    # SciPy takes longer to import than most checks take.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first)), (first, second)), shape=(groups.max() + 1,) * 2)
    return pd.factorize(connected_components(links, directed=False)[1][groups])[0]


def _merged(
    groups: np.ndarray, pairs: np.ndarray, reason: str, notes: list[Note]
) -> tuple[np.ndarray, list[Note]]:
    if (merged := _connected(groups, pairs)) is groups:
        return groups, notes
    n_joined = np.bincount(merged[first_rows(groups)])
    n_rows, n_patients = int((n_joined[merged] > 1).sum()), int((n_joined > 1).sum())
    patients = "one patient" if n_patients == 1 else f"{n_patients:,} patients"
    return merged, [*notes, Note("rows read", n_rows, f"grouped as {patients}, since {reason}")]
