"""Inputs that give the outcome away, and signs that rows are not independent.

These screens look at every row, so they only ever warn or stop. They select nothing.
"""

import re
from collections.abc import Collection, Iterator
from math import log
from typing import Literal

import numpy as np
import pandas as pd

from evomarker.data.cells.labels import loosely
from evomarker.data.cohort import Cohort
from evomarker.settings import Settings

_ID_WORDS = {"id", "pid", "mrn", "seqn", "sno", "patientid", "sampleid", "subjectid", "usubjid"}
_ID_NAMES = {"patient", "subject", "sample", "case", "record", "participant", "index", "row"}
_NUMBER_WORDS = {"no", "nr", "num", "number", "code"}
_WORDS = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
# The area under the ROC curve at which one input is suspect, and at which it is the outcome.
_SUSPECT, _COPY = 0.98, 0.99
_MOST_LEVELS = 30
_FOLDS = 5
_DATE_RANGES = {
    (29_221, 51_136): "a spreadsheet's dates, from 1980 to 2039",
    (19_000_101, 20_391_231): "dates written as 20240131",
}


class Leak(Settings):
    """A finding. An `evident` one stops a study until its column is ignored or confirmed."""

    kind: Literal["id", "date", "outcome", "missingness", "repeated patients"]
    column: str | None
    reason: str
    evident: bool = False
    confirmed: bool = False

    def __str__(self) -> str:
        label = (
            "Confirmed input" if self.confirmed else "Leak" if self.evident else "Possible leak"
        )
        return (
            f"{label}: {self.column!r} {self.reason}" if self.column else f"{label}: {self.reason}"
        )


def find_leaks(
    cohort: Cohort,
    values: np.ndarray,
    missing: np.ndarray,
    categorical: np.ndarray,
    n_copies: int,
    confirmed: Collection[str],
) -> tuple[Leak, ...]:
    """The findings, gravest first and one a column.

    `values` and `missing` have a row for each input. `n_copies` rows repeat another patient's.
    """
    names = cohort.X.columns.tolist()
    sizes = _distinct_counts(values)
    known = slice(None) if cohort.known.all() else cohort.known
    seen, y = values[:, known], cohort.y[known]
    cases = [y == 1] if len(cohort.classes) == 2 else [y == index for index in np.unique(y)]
    cases = [case for case in cases if 0 < case.sum() < len(case)]
    found = list(_ids(names, values, categorical, sizes, cohort.ids is None))
    if cases:
        few = np.flatnonzero((sizes > 1) & (sizes <= _MOST_LEVELS) & (categorical | (sizes <= 10)))
        found += _recodings(names, seen, few, cases)
        found += _separators(names, seen, ~categorical, cases)
        found += _missingness(names, missing[:, known], cases, cohort.groups[known])
    found += _dates(names, values, sizes)
    found += _follow_up_copies(cohort, values, sizes)
    found += _repeated_patients(cohort, n_copies, sizes)
    gravest: dict[str, Leak] = {}
    for leak in sorted(found, key=lambda leak: (not leak.evident, leak.column is not None)):
        marked = leak.model_copy(update={"confirmed": leak.column in confirmed})
        gravest.setdefault(leak.column or leak.reason, marked)
    return tuple(gravest.values())


def _distinct_counts(values: np.ndarray) -> np.ndarray:
    """Each input's number of values. For plainly continuous ones, only among the first rows."""

    def count(block: np.ndarray) -> np.ndarray:
        ordered = np.sort(block, axis=1)
        return (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + ~np.isnan(ordered[:, 0])

    counts = count(values[:, :100])
    unsure = np.flatnonzero((counts <= _MOST_LEVELS) | ~_is_fractional(values))
    for start in range(0, len(unsure), 256):
        counts[unsure[start : start + 256]] = count(values[unsure[start : start + 256]])
    return counts


def _is_fractional(values: np.ndarray) -> np.ndarray:
    return (values[:, :20] > np.floor(values[:, :20])).any(axis=1)


def _named_as_id(name: str) -> bool:
    words = [word.lower() for word in _WORDS.findall(name)]
    rest = [word for word in words if word not in _NUMBER_WORDS]
    return bool(_ID_WORDS.intersection(words)) or (len(rest) == 1 and rest[0] in _ID_NAMES)


def _ids(
    names: list[str], values: np.ndarray, categorical: np.ndarray, sizes: np.ndarray, no_id: bool
) -> Iterator[Leak]:
    rows = values.shape[1]
    for position in np.flatnonzero(~_is_fractional(values) & (sizes >= 10)):
        name, size = names[position], sizes[position]
        column = values[position][~np.isnan(values[position])]
        if (column % 1).any():
            continue
        if _named_as_id(name) and size > min(rows / 20, _MOST_LEVELS):
            repeats = " Some values repeat, so patients may have several rows."
            reason = "is named like an id." + (repeats if no_id and size < len(column) else "")
        elif categorical[position] and size > max(len(column) / 2, min(0.9 * rows, 20)):
            reason = f"has {size:,} different texts in {len(column):,} rows, like an id."
        elif not categorical[position] and size == rows and _numbers_rows(column):
            reason = "gives each row its own whole number, like an id."
        else:
            continue
        yield Leak(kind="id", column=name, reason=reason, evident=True)


def _numbers_rows(column: np.ndarray) -> bool:
    """Whether distinct whole numbers are in order, or too dense to have escaped ties by chance."""
    if (np.diff(column) > 0).all():
        return True
    low, high = np.quantile(column, [0.25, 0.75])
    expected_ties = (len(column) / 2) ** 2 / (2 * (high - low))
    return bool(expected_ties > 15 or np.ptp(column) == len(column) - 1 > 18)


def _dates(names: list[str], values: np.ndarray, sizes: np.ndarray) -> Iterator[Leak]:
    """When a sample was taken often tells its batch, and so its class."""
    # Among thousands of genes, the counts of some fall in any range.
    for position in np.flatnonzero(sizes >= 10) if len(names) <= 1000 else ():
        for (low, high), meaning in _DATE_RANGES.items():
            parts = values[position, :100], values[position]
            if not any(((part < low) | (part > high)).any() for part in parts):
                reason = f"has only numbers that could be {meaning}. If they are, --ignore it."
                yield Leak(kind="date", column=names[position], reason=reason)


def _beyond_chance(cases: float, controls: float, tries: int) -> bool:
    """Whether a perfect split of so many rows would hardly arise by chance, in so many tries."""
    fewer = min(cases, controls)
    return fewer >= 3 and fewer * log((cases + controls) / fewer) > log(tries) + 5


def _recodings(
    names: list[str], values: np.ndarray, few: np.ndarray, cases: list[np.ndarray]
) -> Iterator[Leak]:
    """Inputs of few values, of which each belongs to one class."""
    for position in few:
        codes, levels = pd.factorize(values[position], use_na_sentinel=False)
        totals = np.bincount(codes)
        # A value seen once or twice belongs to one class by chance.
        usual = totals > 2
        accuracies, one_sided = [], False
        for case in cases:
            hits = np.bincount(codes[case], minlength=len(totals))
            sensitive, false = hits / hits.sum(), (totals - hits) / (totals - hits).sum()
            credit = np.where(usual, np.maximum(sensitive, false), (sensitive + false) / 2)
            n_cases = int(hits.sum())
            sure = _beyond_chance(n_cases, len(case) - n_cases, len(few))
            accuracies.append(credit.sum() / 2 if sure else 0.5)
            pure = totals[(hits == totals) & ~np.isnan(levels)].max(initial=0)
            one_sided |= pure >= 20 and pure * -log(case.mean()) > log(len(few)) + 25
        name, least = names[position], min(accuracies)
        if least >= _SUSPECT:
            reason = f"tells the outcome by itself ({least:.1%} balanced accuracy)."
            yield Leak(kind="outcome", column=name, reason=reason, evident=True)
        elif max(accuracies) > 1 - 1e-9:
            reason = "marks one class exactly."
            yield Leak(kind="outcome", column=name, reason=reason, evident=len(levels) == 2)
        elif one_sided and len(cases) == 1:
            yield Leak(kind="outcome", column=name, reason="has a value that only cases have.")


def _auc(scores: np.ndarray, case: np.ndarray) -> float:
    """Written out, since importing SciPy's or scikit-learn's takes longer than the whole check."""
    cases, controls = np.sort(scores[case]), np.sort(scores[~case])
    below = sum(np.searchsorted(controls, cases, side).sum() for side in ("left", "right"))
    return float(below / (2 * len(controls) * case.sum()))


def _separators(
    names: list[str], values: np.ndarray, numeric: np.ndarray, cases: list[np.ndarray]
) -> Iterator[Leak]:
    """Numbers that separate the classes. If many do, it is biology, as for tumour and normal."""
    areas = np.ones(len(values))
    for case in cases:
        # A cheap screen first: a separator puts nearly every case on one side of most controls.
        ours, theirs = (
            np.resize(np.random.default_rng(0).choice(rows, min(len(rows), 64), replace=False), 64)
            for rows in (np.flatnonzero(case), np.flatnonzero(~case))
        )
        differences = values[:, ours] - values[:, theirs]
        above, below = (differences > 0).sum(axis=1), (differences < 0).sum(axis=1)
        likely = numeric & (np.abs(above - below) > 0.6 * (above + below)) & (areas >= _SUSPECT)
        areas[~likely] = 0.5
        for position in np.flatnonzero(likely):
            filled = ~np.isnan(values[position])
            counts = case[filled].sum(), (~case[filled]).sum()
            sure = filled.mean() > 0.5 and _beyond_chance(*counts, len(values))
            area = _auc(values[position][filled], case[filled]) if sure else 0.5
            areas[position] = min(areas[position], max(area, 1 - area))
    perfect = areas >= 0.999
    for position in sorted(np.flatnonzero(areas >= _SUSPECT), key=lambda one: -areas[one])[:50]:
        reason = f"separates the classes by itself (AUC {areas[position]:.3f})."
        evident = bool(perfect[position] and perfect.sum() <= 3)
        yield Leak(kind="outcome", column=names[position], reason=reason, evident=evident)


def _missingness(
    names: list[str], missing: np.ndarray, cases: list[np.ndarray], groups: np.ndarray
) -> Iterator[Leak]:
    gappy = np.flatnonzero(missing.any(axis=1) & ~missing.all(axis=1))
    if not len(gappy):
        return
    missing = missing[gappy]
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _FOLDS
    held = folds == np.arange(_FOLDS)[:, None]
    bits = np.packbits(missing, axis=1)
    area = 0.5
    for case in cases:
        counts = [_count_missing(bits, rows & held) for rows in (case, ~case)]
        area = max(area, _pattern_auc(missing, case, held, counts))
        ours, theirs = counts[0].sum(axis=0) / case.sum(), counts[1].sum(axis=0) / (~case).sum()
        share = ours * case.mean() + theirs * (1 - case.mean())
        gap = np.abs(ours - theirs)
        variance = share * (1 - share) * (1 / case.sum() + 1 / (~case).sum())
        sure = gap**2 / variance > 2 * log(len(gappy) * len(cases)) + 11
        sides = ("cases", "controls") if len(cases) == 1 else ("one class", "the others")
        for index in sorted(np.flatnonzero(sure & (gap >= 0.2)), key=lambda one: -gap[one])[:50]:
            yield Leak(
                kind="missingness",
                column=names[gappy[index]],
                reason=f"is missing in {ours[index]:.0%} of {sides[0]} "
                f"and {theirs[index]:.0%} of {sides[1]}.",
                evident=bool(gap[index] >= _COPY),
            )
    fewest = min(min(case.sum(), (~case).sum()) for case in cases)
    # Three standard errors of an AUC under no effect.
    if area > max(0.65, 0.5 + 3 / np.sqrt(6 * fewest)):
        reason = f"which values are missing predicts the outcome (cross-validated AUC {area:.2f})."
        yield Leak(kind="missingness", column=None, reason=reason)


def _count_missing(bits: np.ndarray, row_sets: np.ndarray) -> np.ndarray:
    """For each set of rows, how many lack each input. `bits` packs which values are missing."""
    masks = np.packbits(row_sets, axis=1)
    return np.array([np.bitwise_count(bits & mask).sum(axis=1, dtype=np.int32) for mask in masks])


def _pattern_auc(
    missing: np.ndarray, case: np.ndarray, held: np.ndarray, counts: list[np.ndarray]
) -> float:
    """Naive Bayes on which values are missing, in folds by patient.

    `counts` has those of the cases and those of the controls, by fold and input.
    """
    ours, theirs = (
        (count.sum(axis=0) - count + 1) / (np.count_nonzero(rows & ~held, axis=1)[:, None] + 2)
        for count, rows in zip(counts, (case, ~case), strict=True)
    )
    weights = np.log(ours / (1 - ours)) - np.log(theirs / (1 - theirs))
    areas = []
    for weight, rows in zip(weights, map(np.flatnonzero, held), strict=True):
        if 0 < case[rows].sum() < len(rows):
            # Rounded, so that rows with one pattern tie whatever the order of the sum.
            scores = np.einsum("i,ij", weight, missing.take(rows, axis=1)).round(3)
            areas.append(_auc(scores, case[rows]))
    return float(np.mean(areas)) if areas else 0.5


def _follow_up_copies(cohort: Cohort, values: np.ndarray, sizes: np.ndarray) -> Iterator[Leak]:
    """Inputs that repeat the event or the follow-up time, in other units or for relapse."""
    if cohort.survival is None or len(cohort) < 20:
        return
    rows = np.arange(0, len(cohort), len(cohort) // 300 + 1)
    sample = pd.DataFrame(values[:, rows].T)
    ranks = sample.rank(pct=True).to_numpy()
    ranks = np.nan_to_num(
        ranks - (np.nansum(ranks, axis=0) / sample.count().clip(lower=1).to_numpy())
    )
    spread = np.sqrt((ranks**2).sum(axis=0))
    for what, own in (("follow-up time", cohort.survival.time), ("event", cohort.survival.event)):
        order = pd.Series(own[rows]).rank().to_numpy()
        order = order - order.mean()
        with np.errstate(invalid="ignore", divide="ignore"):
            agreement = np.abs(order @ ranks) / (spread * np.linalg.norm(order))
        least = max(0.7, 5 / np.sqrt(len(rows)))
        for position in np.flatnonzero((agreement >= min(least, _COPY)) & (sizes > 1)):
            yield Leak(
                kind="outcome",
                column=cohort.X.columns[position],
                reason=f"follows the {what} (rank correlation {agreement[position]:.2f}).",
                evident=bool(agreement[position] >= 0.95),
            )


def _repeated_patients(cohort: Cohort, n_copies: int, sizes: np.ndarray) -> Iterator[Leak]:
    """A patient on both sides of a split is recognised, not diagnosed."""
    if cohort.ids is None and cohort.annotations is not None:
        for name, column in cohort.annotations.items():
            size = column.nunique()
            if _named_as_id(name) and max(10, len(cohort) / 50) <= size < column.count():
                reason = (
                    f"{name!r} has {size:,} values in {column.count():,} rows. If it names the "
                    "patient, give it as --id, or one patient's rows will straddle splits."
                )
                yield Leak(kind="repeated patients", column=None, reason=reason)
    if cohort.ids is not None:
        spellings = loosely(pd.Index(cohort.ids, dtype="str")).nunique()
        if twins := int(cohort.groups.max()) + 1 - spellings:
            reason = (
                f"{twins:,} of the ids differ from another only in letter case or leading zeros, "
                "and count as other patients. Write each patient's id one way."
            )
            yield Leak(kind="repeated patients", column=None, reason=reason)
    # With few possible rows, two patients can agree in every input.
    if n_copies and np.log(sizes[sizes > 10]).sum() > 3 * log(len(cohort)) + 5:
        reason = (
            f"{n_copies:,} of the rows repeat another's inputs exactly, yet count as other "
            "patients. Delete the copies, or name the patient with --id."
        )
        yield Leak(kind="repeated patients", column=None, reason=reason)
