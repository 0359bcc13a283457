"""What could make a validation misleading."""

import numpy as np

from evomarker.model.cautions import far_from_training
from evomarker.outcomes import TimeToEvent
from evomarker.report.render import wording
from evomarker.report.render.blocks import Points
from evomarker.report.study.answer import censoring_caution, size_caution
from evomarker.results.validation import Validation

# About 2% of values lie outside the usual range by chance. Half a deviation is a medium effect.
_MANY_OUTSIDE = 0.2
_LARGE_SHIFT = 0.5
_MANY_MISSING = 0.2
# Years against months is the nearest pair of units that could be mixed up.
_OTHER_TIME_UNIT = 5
_REASONS_SHOWN = 5


def cautions(validation: Validation) -> Points:
    check, source = validation.check, validation.source
    items = [*_withheld(validation), *_horizon(validation), *_markers(validation)]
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


def _withheld(validation: Validation) -> list[str]:
    """Of the lead in full, and of the other final models in one sentence."""
    cohort, items = validation.new.cohort, []
    short = [name for name, one in validation.finals.items() if len(one.rows) < len(cohort)]
    if validation.lead in short:
        final = validation.finals[short.pop(0)]
        gone = np.delete(cohort.outcome.strata, final.rows)
        counts = zip((*cohort.classes, "censored"), np.bincount(gone), strict=False)
        classes = ", ".join(f"{count:,} {label!r}" for label, count in counts if count)
        reasons = [f"{why} ({count:,})" for why, count in final.withheld.items()]
        items.append(
            f"{len(gone):,} of {len(cohort):,} rows ({classes}) get no risk from "
            f"{validation.lead}, as in predict, and are not in its figures: "
            f"{'; '.join(reasons[:_REASONS_SHOWN])}. --score-all scores them too."
        )
    if short:
        items.append(
            f"Some rows get no risk from {wording.series(short)}, and are not in the figures. "
            "results.csv counts them as n_withheld."
        )
    return items


def _horizon(validation: Validation) -> list[str]:
    source, survival = validation.source, validation.new.cohort.outcome
    if not isinstance(survival, TimeToEvent) or source.outcome.horizon is None:
        return []
    if f"{survival.horizon:g}" != f"{source.outcome.horizon:g}":
        return [
            f"The outcome is judged at {survival.horizon:g} here, and the model's horizon is "
            f"{source.outcome.horizon:g}. Unless these are one time in two units, its risks do "
            "not apply."
        ]
    trained = source.study.cohort.outcome if source.study else None
    if (
        isinstance(trained, TimeToEvent)
        and survival.time.max() > _OTHER_TIME_UNIT * trained.time.max()
    ):
        return [
            "Follow-up is far longer here than in training. If it is in another unit, give "
            "--horizon in that unit."
        ]
    return []


def _markers(validation: Validation) -> list[str]:
    shift, items = validation.shift, []
    moved = shift["outside"] > _MANY_OUTSIDE
    inputs = list(validation.inputs.values())
    moved |= far_from_training(inputs, shift.set_index("marker")["median"])
    # For a category, outside means unseen.
    moved &= ~shift["marker"].isin(validation.source.categories)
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
