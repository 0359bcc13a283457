"""The outcome: classes, or survival judged at a horizon. The positive class is never guessed."""

from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from evomarker.data.cells.columns import number_block
from evomarker.data.cells.labels import (
    DASHES,
    MISSING,
    NOT_KNOWN,
    SHEET_ERRORS,
    categories,
    label_key,
)
from evomarker.data.cells.missing_codes import CODES, without_codes
from evomarker.data.cohort import Note
from evomarker.data.formats.raw_table import RawTable
from evomarker.data.settings import DatasetSettings
from evomarker.errors import DataError, listing, suggest
from evomarker.outcomes import Classes, Coding, Outcome, TimeToEvent

MAX_CLASSES = 30
_MIN_ROWS_TO_NAME = 5
NO_OUTCOME = MISSING | NOT_KNOWN | SHEET_ERRORS | {"pending"}
_PLAIN_PAIRS = (("0", "1"), ("no", "yes"), ("false", "true"))


def read_outcome(
    raw: RawTable, target: str, time: str | None, settings: DatasetSettings
) -> tuple[RawTable, Outcome]:
    """The rows that have an outcome, and that outcome."""
    labels = categories(raw[target], NO_OUTCOME)
    if len(labels.categories) > MAX_CLASSES and not settings.negative:
        raise DataError(
            f"{raw.source}, column {target!r}, has {len(labels.categories):,} different values, "
            f"and an outcome may have {MAX_CLASSES}. Give a column of classes as --target, and "
            "a follow-up time as --time."
        )
    if not (settings.negative or raw.stored):
        labels = _without_coded(raw, target, labels, settings)
    wanted = labels.codes >= 0
    # Later messages list the labels, which here would be ids.
    if len(labels.categories) > max(5, wanted.sum() / (1.1 if settings.negative else 3)):
        raise DataError(
            f"{raw.source}, column {target!r}, has another value in each row, or nearly. Give a "
            "column of classes as --target."
        )
    raw, labels = raw.keep(wanted, f"no value in {target!r}"), labels[wanted]
    cases = _positive_labels(raw, target, labels, settings)
    if settings.negative:
        controls = _find_labels(raw, target, labels, settings.negative, "dataset.negative")
        wanted = labels.isin([*cases, *controls])
        raw = raw.keep(wanted, f"{target!r} is neither the positive nor the negative class")
        labels = labels[wanted].remove_unused_categories()
    elif cases:
        _refuse_doubtful_controls(raw, target, labels, cases)
    if len(labels.categories) < 2:
        held = f"only {listing(labels.categories)}" if len(labels) else "no values"
        raise DataError(f"{raw.source}, column {target!r}, has {held}. It needs two classes.")
    if not cases:
        return raw, Classes(labels.codes.astype(np.int64), tuple(labels.categories))
    y = labels.isin(cases).astype(np.int64)
    others = [label for label in labels.categories if label not in cases]
    if not others:
        raise DataError(f"--positive names every class of {target!r}. Leave out the controls'.")
    positive = " or ".join(cases)
    if len(others) > 1:
        reason = f"of {target!r} read as not {positive!r}: {listing(others, MAX_CLASSES)}"
        raw = raw.noting(Note("values read", int((y == 0).sum()), reason))
    counts = labels.value_counts()
    common = tuple(label for label in others if counts[label] >= _MIN_ROWS_TO_NAME)
    coding = Coding(tuple(cases), common, against_rest=len(others) > 1)
    if time is None or settings.horizon is None:
        negative = f"not {positive}" if coding.against_rest else others[0]
        return raw, Classes(y, (negative, positive), coding=coding)
    meaning = f"{target!r} is {positive!r}"
    raw, survival = _survival(raw, time, y == 1, settings.horizon, meaning, settings)
    return raw, replace(survival, coding=coding)


def _without_coded(
    raw: RawTable, target: str, labels: pd.Categorical, settings: DatasetSettings
) -> pd.Categorical:
    """A 9 beside 0 and 1 would be a class of its own, or a control."""
    codes = {f"{code:g}" for code in CODES} - {settings.positive}
    coded = [label for label in labels.categories if label in codes]
    others = set(labels.categories).difference(coded)
    if not coded or len(others) < 2 or others & {"7", "8", "10"}:
        return labels
    if settings.codes == "error":
        raise DataError(
            f"{raw.place(target, np.argmax(labels.isin(coded)))}: {coded[0]} looks like a code "
            "for a missing outcome. Empty such cells, or leave their rows out with "
            "dataset.codes=missing. If it is a class, give it a name."
        )
    return labels.remove_categories(coded)


def _positive_labels(
    raw: RawTable, target: str, labels: pd.Categorical, settings: DatasetSettings
) -> list[str]:
    """The labels of the cases. None for an outcome of several classes."""
    if settings.positive is not None:
        return _find_labels(raw, target, labels, (settings.positive,), "--positive")
    keys = tuple(map(label_key, labels.categories))
    if keys in _PLAIN_PAIRS:
        return [labels.categories[1]]
    if len(keys) < 2 or (len(keys) > 2 and settings.time is None and not settings.negative):
        return []
    meaning = "disease" if settings.time is None else "the event"
    raise DataError(
        f"{raw.source}, column {target!r}, holds {listing(labels.categories)}. "
        f"Say which means {meaning}, with --positive."
    )


def _find_labels(
    raw: RawTable, target: str, labels: pd.Categorical, entries: tuple[str, ...], purpose: str
) -> list[str]:
    by_key = {label_key(label): label for label in labels.categories}
    # YAML turns an unquoted yes or no into true or false.
    for word, flag in (("yes", "true"), ("no", "false")):
        if word in by_key:
            by_key.setdefault(flag, by_key[word])
    found = []
    for entry in entries:
        for typed in [entry] if label_key(entry) in by_key else entry.split(","):
            if label_key(typed) not in by_key:
                raise DataError(
                    f"{raw.source}, column {target!r}, never holds {typed!r} ({purpose}). "
                    + (suggest(typed, labels.categories) if len(labels) else "It is empty.")
                )
            found.append(by_key[label_key(typed)])
    return list(dict.fromkeys(found))


def _refuse_doubtful_controls(
    raw: RawTable, target: str, labels: pd.Categorical, cases: list[str]
) -> None:
    """One class against the rest would turn a mistyped case, or a dash, into a control."""
    counts = labels.value_counts().drop(cases)
    if len(counts) < 2:
        return
    for label, count in counts.items():
        key, rare = label_key(label), count <= max(2, len(labels) // 100)
        if key in DASHES and not any("+" in other for other in labels.categories):
            doubt = "may mean that there is no outcome"
        elif like := [case for case in cases if _resembles(key, label_key(case), rare)]:
            doubt = f"looks like a misspelling of {like[0]!r}"
        else:
            continue
        raise DataError(
            f"{raw.place(target, np.argmax(labels == label))}: {label!r} {doubt}, and would "
            "count as a control. Correct it, or list the controls' classes in dataset.negative."
        )


def _resembles(label: str, case: str, rare: bool) -> bool:
    if label.isalpha() and case.isalpha() and (label == case[0] or case == label[0]):
        return True
    return rare and (
        (len(case) > 3 and case in label) or SequenceMatcher(None, label, case).ratio() >= 0.8
    )


def _survival(
    raw: RawTable,
    name: str,
    event: np.ndarray,
    horizon: float,
    meaning: str,
    settings: DatasetSettings,
) -> tuple[RawTable, TimeToEvent]:
    block, notes = number_block(raw, [name])
    table, blanked = without_codes(pd.DataFrame(block.T, columns=[name]), raw, settings)
    time = table[name].to_numpy()
    if (time < 0).any():
        raise DataError(
            f"{raw.place(name, np.argmax(time < 0))}: the follow-up time is negative. "
            "Correct it or empty the cell."
        )
    timed = ~np.isnan(time)
    raw = raw.noting(*notes, *blanked).keep(timed, f"no follow-up time in {name!r}")
    survival = TimeToEvent(time[timed], event[timed].astype(np.int8), (horizon,))
    y = survival.event_by_horizon
    if not y.any() or not (survival.known & ~y).any():
        lacking = "is followed to" if y.any() else "has an event by"
        raise DataError(
            f"No patient of {raw.source} {lacking} the horizon of {horizon:g}. Give a --horizon "
            f"within the follow-up, in the units of {name!r}, which ends at "
            f"{time[timed].max(initial=0):,.1f}."
        )
    if not raw.stored:
        raw = raw.noting(
            Note("values read", int(survival.event.sum()), f"read as events: {meaning}")
        )
    return raw, survival
