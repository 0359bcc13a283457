"""Which rows of a table make the cohort, and the outcome of each."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evomarker.data.cells.columns import number_block
from evomarker.data.cells.labels import label_key
from evomarker.data.cohort import Note
from evomarker.data.follow_up import read_follow_up
from evomarker.data.formats.raw_table import RawTable
from evomarker.data.problems import Problems
from evomarker.data.row_loss import ACCEPT, uneven_loss
from evomarker.data.settings import DatasetSettings
from evomarker.data.target import (
    Target,
    ask_for_positive,
    check_controls,
    find_values,
    is_prepared_target,
    positive_values,
    target_labels,
    without_rare_classes,
)
from evomarker.errors import DataError, listing
from evomarker.outcomes import Classes, Coding, Outcome, TimeToEvent

# Past this share of the followed patients, a missing event is likelier to mean "none".
_MOST_WITHOUT_EVENT = 0.25


@dataclass(frozen=True, eq=False)
class LabelledRows:
    raw: RawTable
    outcome: Outcome
    time_columns: list[str]


def labelled_rows(
    target: Target, times: list[str], settings: DatasetSettings, problems: Problems, training: bool
) -> LabelledRows:
    """The rows that have an outcome. Only for `training` must each class have a few patients."""
    if times and settings.uneven_loss == "error":
        _check_missing_events(target, times, problems)
    target = target.keep(target.labels.notna(), f"no value in {target.name!r}")
    if training and not (settings.positive or settings.negative or times or target.raw.stored):
        target = without_rare_classes(target, problems)
    cases = positive_values(target, settings, problems)
    if settings.negative:
        controls = find_values(target, settings.negative, "dataset.negative")
        reason = f"{target.name!r} is neither the positive nor the negative class"
        target = target.keep(target.labels.isin([*cases, *controls]), reason)
    elif cases:
        check_controls(target, cases, problems)
    if len(target.values) < 2:
        held = f"only {target.listed(target.values)}" if target.values else "no values"
        raise DataError(
            f"{target.where} has {held}. It needs two classes. If an empty cell means a control, "
            "give --positive, and set dataset.negative=blank."
        )
    target = _check_rows_left_out(target, cases, settings, problems)
    if not cases:
        outcome = Classes(target.labels.codes.astype(np.int64), tuple(target.values))
        return LabelledRows(target.raw, outcome, [])
    target, classes = _two_classes(target, cases, training)
    if settings.horizon is None:
        return LabelledRows(target.raw, classes, [])
    return _survival(target, classes, times, settings.horizon, settings, problems)


def _two_classes(target: Target, cases: list[str], training: bool) -> tuple[Target, Classes]:
    y = target.labels.isin(cases).astype(np.int64)
    others = [value for value in target.values if value not in cases]
    if not others:
        raise DataError(
            f"--positive names every class of {target.name!r}. Leave out the controls'."
        )
    positive = " or ".join(cases)
    if len(others) > 1:
        reason = f"of {target.name!r} read as not {positive!r}: {target.listed(others)}"
        note = Note("values read", int((y == 0).sum()), reason)
        target = replace(target, raw=target.raw.noting(note))
    named = tuple(value for value in others if value in target.nameable)
    # A table in which no value is common is too small to study, so its names reach no model.
    private = training and not named and bool(target.nameable)
    coding = Coding(tuple(cases), named, against_rest=len(others) > 1 or private)
    negative = f"not {positive}" if coding.against_rest else others[0]
    return target, Classes(y, (negative, positive), coding=coding)


def _check_missing_events(target: Target, times: list[str], problems: Problems) -> None:
    """A column such as the cause of death is empty for the living, who would all be left out."""
    block, _ = number_block(target.raw, times, problems=Problems())
    followed = ~np.isnan(block).all(axis=0)
    lost = int((followed & target.labels.isna()).sum())
    if lost > max(_MOST_WITHOUT_EVENT * followed.sum(), 4):
        problems.add(
            f"{target.where} has no value for {lost:,} of the {followed.sum():,} rows with a "
            "follow-up time. If they had no event, leaving them out would distort the outcome: "
            f"list all values that mean no event, as in dataset.negative=[blank,other]. {ACCEPT}"
        )


def _check_rows_left_out(
    target: Target, cases: list[str], settings: DatasetSettings, problems: Problems
) -> Target:
    """Compare the outcomes of the rows that went before the target was read with the others'."""
    if cases:
        names = ["controls", "cases"]
        position = {label_key(value): int(value in cases) for value in target.values}
    else:
        names = [f"rows with {target.listed([value])}" for value in target.values]
        position = {label_key(value): at for at, value in enumerate(target.values)}

    def classes(labels: pd.Categorical) -> np.ndarray:
        found = [position.get(label_key(label), -1) for label in labels.categories]
        y = np.array([*found, -1])[labels.codes]
        return y[y >= 0]

    raw, kept = target.raw, classes(target.labels)
    for reason, rows in raw.left_out:
        if target.name not in rows.names:
            continue
        gone = classes(target_labels(rows, target.name, settings))
        y = np.concatenate([gone, kept])
        if loss := uneven_loss(np.arange(len(y)) < len(gone), y, names):
            raw = raw.noting(Note("rows read", len(gone), f"{reason} are uneven: {loss}"))
            if settings.uneven_loss == "error":
                problems.add(
                    f"{raw.source}: the rows {reason} are {loss}. Leaving them out would distort "
                    f"the outcome. Check that they should go. {ACCEPT}"
                )
    return replace(target, raw=raw)


def _survival(
    target: Target,
    event: Classes,
    times: list[str],
    horizon: float,
    settings: DatasetSettings,
    problems: Problems,
) -> LabelledRows:
    followed = read_follow_up(target.raw, times, event.y, settings, problems)
    raw, time, cause = followed.raw, followed.time, event.y[followed.rows].astype(np.int8)
    survival = TimeToEvent(time, cause, (horizon,)).coded(event.coding)
    last = cause[time == time.max(initial=0)]
    # Follow-up that ends on one day for many patients ends by censoring.
    ends_in_events = len(last) >= max(10, len(time) / 20) and last.all()
    if ends_in_events and settings.positive is None and not is_prepared_target(target):
        doubt = f", and all {len(last):,} rows with the longest follow-up would be events"
        ask_for_positive(target, settings, problems, doubt)
    y = survival.event_by_horizon
    if not y.any() or not (survival.known & ~y).any():
        lacking = "is followed to" if y.any() else "has an event by"
        problems.add(
            f"No patient of {raw.source} {lacking} the horizon of {horizon:g}. Give a --horizon "
            f"within the follow-up, in the units of {listing(followed.columns)}, which ends at "
            f"{time.max(initial=0):,.1f}."
        )
    if not raw.stored:
        reason = f"read as events: {target.name!r} is {event.labels[1]!r}"
        raw = raw.noting(Note("values read", int(cause.sum()), reason))
    return LabelledRows(raw, survival, followed.columns)
