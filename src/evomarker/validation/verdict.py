"""A validation's answer in plain words, and what could make it misleading."""

from math import isfinite

import numpy as np
import pandas as pd

from evomarker.report import wording
from evomarker.report.answer import censoring_caution, patients_highlight, size_caution
from evomarker.report.blocks import Highlights, Points
from evomarker.report.standings import SIGNIFICANCE
from evomarker.validation.scoring import Validation

# About 2% of values lie outside the usual range by chance. Half a deviation is a medium effect.
_MANY_OUTSIDE = 0.2
_LARGE_SHIFT = 0.5
_MANY_MISSING = 0.2
# Years against months is the nearest pair of units that could be mixed up.
_OTHER_TIME_UNIT = 5
_CHANCE_MATCHES = 0.05


def interval_of(row: pd.Series, metric: str) -> tuple[float, float, float]:
    value, low, high = (row.get(metric + end, np.nan) for end in ("", "_low", "_high"))
    return value, low, high


def lead(validation: Validation) -> str | None:
    """The final model that the page is about: the study's own choice, not the best here."""
    return next((name for name, one in validation.finals.items() if one.model.inputs), None)


def highlights(validation: Validation) -> Highlights:
    check, results, items = validation.check, validation.results, []
    if method := lead(validation):
        auc, low, high = interval_of(validation.final_results.loc[method], "auc")
        items += [
            ("Frozen model", validation.source.label(method), "chosen before this test"),
            ("AUC in this cohort", wording.fixed(auc), f"95% interval {wording.span(low, high)}"),
        ]
    applied = f"{results['applied'].sum():,} of {len(results):,}"
    items.append(
        (
            "Models applied",
            applied,
            f"{wording.counted(len(validation.new.missing), 'marker')} missing",
        )
    )
    return Highlights([*items, patients_highlight(check)])


def answer_words(validation: Validation) -> list[str]:
    source, results = validation.source, validation.results
    paragraphs, first = [], source.models[0]
    absent = [marker for marker in first.markers if marker in validation.new.missing]
    if first.split is None and absent:
        paragraphs.append(
            f"The final model of {source.label(first.method)} could not be applied, as this "
            f"cohort lacks {wording.series(absent)}."
        )
    if method := lead(validation):
        paragraphs += _final_words(validation, method)
    summary = validation.split_summary
    for name, row in summary[summary["split_models_applied"] > 0].head(1).iterrows():
        applied, total = row["split_models_applied"], row["split_models"]
        spread = wording.span(row["split_auc_min"], row["split_auc_max"])
        paragraphs.append(
            f"Of the models that {source.label(name)} fitted in the study's splits, "
            f"{applied:,.0f} of {total:,.0f} could be applied, with a median AUC of "
            f"{wording.fixed(row['split_auc_median'])}{f' (range {spread})' * int(applied > 1)}."
        )
    if n_skipped := (~results["applied"]).sum():
        paragraphs.append(
            f"In all, {n_skipped:,} of {len(results):,} models could not be applied, for want of "
            f"{wording.series(list(validation.new.missing))}. Those that could may be unlike the "
            "rest."
        )
    return paragraphs


def _final_words(validation: Validation, method: str) -> list[str]:
    row, name = validation.final_results.loc[method], validation.source.label(method)
    auc, low, high = interval_of(row, "auc")
    words = f"Unchanged, the model of {name} had an AUC of {wording.estimate(auc, low, high)} here"
    if isfinite(own := validation.source.training_auc.get(method, np.nan)):
        words += f", against {wording.fixed(own)} on the held-out patients of its own study"
    if low > 0.5:
        words += ". That is better than guessing."
    elif high < 0.5:
        words += (
            ". That is worse than guessing: check which class is positive, and the markers' signs."
        )
    else:
        words += ". That is not shown to be better than guessing." if isfinite(low) else "."
    if "sensitivity" not in row:
        accuracy = wording.percent(row["accuracy"])
        return [f"{words} It gave {accuracy} of the patients the right class."]
    ratio, low, high = interval_of(row, "observed_over_expected")
    verdict = "so its risks are not shown to be off on average"
    if low > 1 or high < 1:
        verdict = f"so its risks are too {'low' if low > 1 else 'high'} for this cohort"
    fisher = "were" if row["fisher_p"] < SIGNIFICANCE else "were not shown to be"
    return [
        words,
        f"At its frozen threshold it found {wording.percent(row['sensitivity'])} of the cases and "
        f"cleared {wording.percent(row['specificity'])} of the others. Its calls {fisher} "
        f"associated with the outcome (Fisher's exact test, {wording.p_equals(row['fisher_p'])}). "
        f"There were {wording.estimate(ratio, low, high, 2)} times as many cases as it expected, "
        f"{verdict}.",
    ]


def outcome_words(validation: Validation) -> str:
    """How the cohort's outcome was matched to the model's."""
    ours, theirs = validation.new.cohort.classes, validation.source.classes
    if len(theirs) > 2:
        return "The classes were matched to the model's by name."
    if ours == theirs:
        return f"The positive class is {ours[1]!r}, as in training."
    return f"This cohort's {ours[1]!r} was taken as the model's positive class, {theirs[1]!r}."


def cautions(validation: Validation) -> Points:
    check, source = validation.check, validation.source
    items = [*_shared_patients(validation), *_horizon(validation), *_markers(validation)]
    if absent := [repr(one.label) for one in check.classes if not one.rows]:
        items.append(
            f"No patient here is of the class {wording.series(absent, 'or')}, so nothing is "
            "learned about finding it. Averages are over the classes that are present, and a "
            "patient given an absent class counts as an error."
        )
    items += [*censoring_caution(check), *size_caution(check)]
    for method, count in validation.final_results["n_undefined"].items():
        if count:
            items.append(
                f"The formula of {source.label(method)} is undefined for "
                f"{wording.counted(count, 'row')}, which got its fallback score."
            )
    if len(validation.finals) > 1:
        items.append(
            "Picking the best model on this cohort would make its figure optimistic again."
        )
    return Points("Keep in mind", items, caution=True)


def _shared_patients(validation: Validation) -> list[str]:
    """Ids mean nothing across cohorts, but equal values of many markers do."""
    new, old = validation.new.cohort.X.select_dtypes("number"), validation.source.training
    if old is None or new.columns.empty:
        return []
    ours, theirs = (
        pd.util.hash_pandas_object(one[new.columns], index=False) for one in (new, old)
    )
    shared = ours.isin(theirs).sum()
    if theirs.duplicated().mean() > _CHANCE_MATCHES / 5 or shared <= _CHANCE_MATCHES * len(ours):
        return []
    return [
        f"{shared:,} of these {len(ours):,} rows have the same marker values as a training row. "
        "If they are the same patients, this is no independent test."
    ]


def _horizon(validation: Validation) -> list[str]:
    source, survival = validation.source, validation.new.cohort.survival
    if survival is None or source.horizon is None:
        return []
    if f"{survival.horizon:g}" != f"{source.horizon:g}":
        return [
            f"The outcome is judged at {survival.horizon:g} here, and the model's horizon is "
            f"{source.horizon:g}. Unless these are one time in two units, its risks do not apply."
        ]
    trained = source.study.cohort.survival if source.study else None
    if trained and survival.time.max() > _OTHER_TIME_UNIT * trained.time.max():
        return [
            "Follow-up is far longer here than in training. If it is in another unit, give "
            "--horizon in that unit."
        ]
    return []


def _markers(validation: Validation) -> list[str]:
    shift, items = validation.shift, []
    moved = shift["outside"] > _MANY_OUTSIDE
    # For a category, outside means unseen.
    worded = shift["marker"].isin(validation.source.categories)
    moved &= ~worded
    if names := list(shift["marker"][worded & (shift["outside"] > 0)]):
        items.append(
            f"Some categories of {wording.series(names)} were never seen in training, and count "
            "as missing. If they are only spelled differently, spell them as in training."
        )
    if "standardised_difference" in shift:
        moved |= shift["standardised_difference"].abs() > _LARGE_SHIFT
    if n_standardised := len(validation.new.standardised):
        items.append(
            f"{wording.counted(n_standardised, 'marker')} took the median and spread of training. "
            "That assumes that both cohorts have a like mix of patients, and it cannot be done "
            "for one patient alone."
        )
    if names := list(shift["marker"][moved & ~shift["marker"].isin(validation.new.standardised)]):
        items.append(
            f"The values of {wording.series(names)} differ much from training. The patients may "
            "differ, or the units or platform. For another platform, consider --standardise."
        )
    gaps = shift["missing"] - shift.get("source_missing", 0) > _MANY_MISSING
    if names := list(shift["marker"][gaps]):
        items.append(
            f"Many values of {wording.series(names)} are missing, and were filled as in training."
        )
    return items
