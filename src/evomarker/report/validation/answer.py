"""A validation's answer in plain words."""

from dataclasses import astuple
from math import isfinite

import numpy as np

from evomarker.report.render import wording
from evomarker.report.render.blocks import Highlights
from evomarker.report.study.answer import patients_highlight
from evomarker.results.validation import Validation, estimate_in
from evomarker.stats.intervals import SIGNIFICANCE


def highlights(validation: Validation) -> Highlights:
    check, results, source = validation.check, validation.results, validation.source
    chosen = source.label(source.models[0].method)
    items = [("The study's own choice", chosen, "not tested")]
    if method := validation.lead:
        auc, low, high = astuple(estimate_in(validation.final_results.loc[method], "auc"))
        where = "with training patients" if validation.new.training_rows else "in this cohort"
        items = [
            ("Frozen model", chosen, "chosen before this test"),
            (f"AUC {where}", wording.fixed(auc), f"95% interval {wording.span(low, high)}"),
        ]
    applied = f"{results['applied'].sum():,} of {len(results):,}"
    items.append(
        (
            "Models applied",
            applied,
            f"{wording.counted(len(validation.new.missing), 'marker')} unusable",
        )
    )
    return Highlights([*items, patients_highlight(check)])


def answer_words(validation: Validation) -> list[str]:
    source, results = validation.source, validation.results
    paragraphs, first = _overlap_words(validation), results.iloc[0]
    if validation.lead:
        paragraphs += _final_words(validation, validation.lead)
    elif first["model"] == "final" and not first["applied"]:
        paragraphs.append(
            f"The final model of {source.label(first['method'])} could not be applied, as "
            f"{first['reason']}. No other model stands in for it, since none was chosen "
            "beforehand."
        )
    summary = validation.split_summary
    for name, row in summary[summary["split_models_applied"] > 0].head(1).iterrows():
        applied, total = row["split_models_applied"], row["split_models"]
        span = wording.span(row["split_auc_min"], row["split_auc_max"])
        spread = f" (range {span})" if applied > 1 else ""
        paragraphs.append(
            f"Of the models that {source.label(name)} fitted in the study's splits, "
            f"{applied:,.0f} of {total:,.0f} could be applied, with a median AUC of "
            f"{wording.fixed(row['split_auc_median'])}{spread}."
        )
    if len(skipped := results[~results["applied"]]):
        why = f"The commonest reason is that {skipped['reason'].mode()[0]}."
        paragraphs.append(
            f"In all, {len(skipped):,} of {len(results):,} models could not be applied. {why} "
            f"Those that could may be unlike the rest. {validation.new.advice}".rstrip()
        )
    return paragraphs


def _overlap_words(validation: Validation) -> list[str]:
    shared, total = validation.new.training_rows, len(validation.new.cohort)
    if not shared:
        return []
    count = f"{shared:,}" if shared == total else f"About {shared:,}"
    return [
        f"{count} of these {total:,} rows have the same marker values as a training row, so this "
        "is no independent test, and its figures are too good. To validate the model, leave out "
        "the patients that it was trained on."
    ]


def _final_words(validation: Validation, method: str) -> list[str]:
    row, name = validation.final_results.loc[method], validation.source.label(method)
    auc, low, high = astuple(estimate_in(row, "auc"))
    words = f"Unchanged, the model of {name} had an AUC of {wording.estimate(auc, low, high)} here"
    if isfinite(own := validation.source.training_auc.get(method, np.nan)):
        words += f", against {wording.fixed(own)} on the held-out patients of its own study"
    if validation.new.training_rows:
        return [f"{words}."]
    if low > 0.5:
        words += ". That is better than guessing."
    elif high < 0.5:
        words += (
            ". That is worse than guessing: check which class is positive, and the markers' signs."
        )
    else:
        words += ". That is not shown to be better than guessing." if isfinite(low) else "."
    if not validation.source.outcome.binary:
        accuracy = wording.share(estimate_in(row, "accuracy"))
        return [f"{words} It gave {accuracy} of the patients the right class."]
    ratio, low, high = astuple(estimate_in(row, "observed_over_expected"))
    verdict = "so its risks are not shown to be off on average"
    if low > 1 or high < 1:
        verdict = f"so its risks are too {'low' if low > 1 else 'high'} for this cohort"
    prevalence = validation.source.decision.prevalence
    there = "There" if prevalence is None else f"At a prevalence of {prevalence:g}, there"
    found, cleared = (
        wording.share(estimate_in(row, one)) for one in ("sensitivity", "specificity")
    )
    fisher = "were" if row["fisher_p"] < SIGNIFICANCE else "were not shown to be"
    return [
        words,
        f"At its frozen threshold it found {found} of the cases and cleared {cleared} of the "
        f"others. Its calls {fisher} associated with the outcome (Fisher's exact test, "
        f"{wording.p_equals(row['fisher_p'])}). "
        f"{there} were {wording.estimate(ratio, low, high, 2)} times as many cases as it "
        f"expected, {verdict}.",
    ]


def outcome_words(validation: Validation) -> str:
    """How the cohort's outcome was matched to the model's."""
    ours, theirs = validation.new.cohort.classes, validation.source.outcome.labels
    if not validation.source.outcome.binary:
        return "The classes were matched to the model's by name."
    if ours == theirs and not validation.source.outcome.horizons:
        return f"The positive class is {ours[1]!r}, as in training."
    if validation.source.outcome.horizons and validation.new.cohort.definition.horizons:
        cohort = validation.new.cohort
        event = wording.series(list(map(repr, cohort.definition.positive)), "or") or "'1'"
        return f"The event is {event} of {cohort.target!r}, by time {cohort.definition.horizon:g}."
    return f"This cohort's {ours[1]!r} was taken as the model's positive class, {theirs[1]!r}."
