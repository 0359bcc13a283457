"""A validation's answer in plain words."""

from dataclasses import astuple
from math import isfinite

import numpy as np

from evomarker.report.render import wording
from evomarker.report.render.blocks import Highlights
from evomarker.report.study.answer import patients_highlight
from evomarker.report.study.standings import SIGNIFICANCE
from evomarker.results.validation import Validation, estimate_in


def lead(validation: Validation) -> str | None:
    """The final model that the page is about: the study's own choice, not the best here."""
    return next((name for name, one in validation.finals.items() if one.model.inputs), None)


def highlights(validation: Validation) -> Highlights:
    check, results, items = validation.check, validation.results, []
    if method := lead(validation):
        auc, low, high = astuple(estimate_in(validation.final_results.loc[method], "auc"))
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
            f"rest. {validation.new.advice}".rstrip()
        )
    return paragraphs


def _final_words(validation: Validation, method: str) -> list[str]:
    row, name = validation.final_results.loc[method], validation.source.label(method)
    auc, low, high = astuple(estimate_in(row, "auc"))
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
    if not validation.source.outcome.binary:
        accuracy = wording.share(estimate_in(row, "accuracy"))
        return [f"{words} It gave {accuracy} of the patients the right class."]
    ratio, low, high = astuple(estimate_in(row, "observed_over_expected"))
    verdict = "so its risks are not shown to be off on average"
    if low > 1 or high < 1:
        verdict = f"so its risks are too {'low' if low > 1 else 'high'} for this cohort"
    found, cleared = (
        wording.share(estimate_in(row, one)) for one in ("sensitivity", "specificity")
    )
    fisher = "were" if row["fisher_p"] < SIGNIFICANCE else "were not shown to be"
    return [
        words,
        f"At its frozen threshold it found {found} of the cases and cleared {cleared} of the "
        f"others. Its calls {fisher} associated with the outcome (Fisher's exact test, "
        f"{wording.p_equals(row['fisher_p'])}). "
        f"There were {wording.estimate(ratio, low, high, 2)} times as many cases as it expected, "
        f"{verdict}.",
    ]


def outcome_words(validation: Validation) -> str:
    """How the cohort's outcome was matched to the model's."""
    ours, theirs = validation.new.cohort.classes, validation.source.outcome.labels
    if not validation.source.outcome.binary:
        return "The classes were matched to the model's by name."
    if ours == theirs:
        return f"The positive class is {ours[1]!r}, as in training."
    return f"This cohort's {ours[1]!r} was taken as the model's positive class, {theirs[1]!r}."
