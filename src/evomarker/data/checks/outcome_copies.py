"""Inputs whose values give the outcome away."""

from collections.abc import Iterator
from math import log

import numpy as np
import pandas as pd

from evomarker.data.checks.columns import auc
from evomarker.data.checks.leak import Leak
from evomarker.data.cohort import Cohort
from evomarker.outcomes import TimeToEvent

# The area under the ROC curve at which one input is suspect, and at which it is the outcome.
_SUSPECT, _COPY = 0.98, 0.99


def _beyond_chance(cases: float, controls: float, tries: int) -> bool:
    """Whether a perfect split of so many rows would hardly arise by chance, in so many tries."""
    fewer = min(cases, controls)
    return fewer >= 3 and fewer * log((cases + controls) / fewer) > log(tries) + 5


def find_recodings(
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


def find_separators(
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
            area = auc(values[position][filled], case[filled]) if sure else 0.5
            areas[position] = min(areas[position], max(area, 1 - area))
    perfect = areas >= 0.999
    for position in sorted(np.flatnonzero(areas >= _SUSPECT), key=lambda one: -areas[one])[:50]:
        reason = f"separates the classes by itself (AUC {areas[position]:.3f})."
        evident = bool(perfect[position] and perfect.sum() <= 3)
        yield Leak(kind="outcome", column=names[position], reason=reason, evident=evident)


def find_follow_up_copies(cohort: Cohort, values: np.ndarray, sizes: np.ndarray) -> Iterator[Leak]:
    """Inputs that repeat the event or the follow-up time, in other units or for relapse."""
    outcome = cohort.outcome
    if not isinstance(outcome, TimeToEvent) or len(cohort) < 20:
        return
    rows = np.arange(0, len(cohort), len(cohort) // 300 + 1)
    sample = pd.DataFrame(values[:, rows].T)
    ranks = sample.rank(pct=True).to_numpy()
    ranks = np.nan_to_num(
        ranks - (np.nansum(ranks, axis=0) / sample.count().clip(lower=1).to_numpy())
    )
    spread = np.sqrt((ranks**2).sum(axis=0))
    for what, own in (("follow-up time", outcome.time), ("event", outcome.event)):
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
