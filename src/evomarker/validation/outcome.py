"""Matching another cohort's outcome to a model's classes: by name or as told, never by guess."""

from dataclasses import replace

import numpy as np

from evomarker.data.cells.labels import categories, label_key
from evomarker.data.cohort import Cohort
from evomarker.data.formats.raw_table import RawTable
from evomarker.data.settings import DatasetSettings
from evomarker.data.target import NO_OUTCOME
from evomarker.errors import ConfigError, DataError, listing
from evomarker.outcomes import Classes
from evomarker.validation.source import Source


def outcome_settings(raw: RawTable, settings: DatasetSettings, source: Source) -> DatasetSettings:
    """Complete the settings from the model: its horizon, or the label of its positive class."""
    if len(source.classes) > 2 and (settings.positive or settings.time):
        raise ConfigError(
            f"The model tells {len(source.classes)} classes apart, which are matched by name. "
            "Leave out --positive and --time."
        )
    if settings.time is not None:
        return settings.model_copy(update={"horizon": settings.horizon or source.horizon})
    if settings.target is None or (raw.stored and source.horizon):
        return settings
    target = raw.find(settings.target, "--target")
    if settings.positive is not None:
        if label_key(settings.positive) == label_key(source.classes[0]):
            raise ConfigError(
                f"--positive is {settings.positive!r}, which is the model's negative class. Its "
                f"positive class is {source.classes[1]!r}."
            )
        return settings
    if source.horizon is not None:
        raise ConfigError(
            f"The model predicts an event by time {source.horizon:g}. Give the follow-up as "
            f"--time or, if {target!r} is already the state at that time, its event as --positive."
        )
    labels = list(categories(raw[target], NO_OUTCOME).categories)
    place = f"{raw.source}, column {target!r},"
    if len(source.classes) == 2:
        return settings.model_copy(update={"positive": _positive(labels, source.classes, place)})
    _refuse_unseen(labels, source.classes, place, "Correct the spelling, or remove those rows.")
    # The reader wants to be told which of two classes comes second.
    return settings.model_copy(update={"positive": labels[1] if len(labels) == 2 else None})


def _positive(labels: list[str], classes: tuple[str, ...], place: str) -> str:
    negative, positive = classes
    # A study names several labels that it pooled "A or B", and all the others "not A or B".
    pooled = set(map(label_key, [positive, *positive.split(" or ")]))
    cases = [label for label in labels if label_key(label) in pooled]
    if not cases:
        raise DataError(
            f"{place} holds {listing(labels)}, and never the model's positive class {positive!r}. "
            "Say which label means that, with --positive."
        )
    if negative != f"not {positive}":
        remedy = f"To count all but {positive!r} as {negative!r}, give --positive {positive!r}."
        _refuse_unseen([one for one in labels if one not in cases], classes, place, remedy)
    return ",".join(cases)


def _refuse_unseen(labels: list[str], classes: tuple[str, ...], place: str, remedy: str) -> None:
    known = set(map(label_key, classes))
    if unseen := [label for label in labels if label_key(label) not in known]:
        raise DataError(
            f"{place} holds {listing(unseen, 5)}, which the model was not trained on. It knows "
            f"{listing(classes, 30)}. {remedy}"
        )


def in_model_order(cohort: Cohort, source: Source, told: bool) -> Cohort:
    """The cohort with the model's classes at the model's positions.

    Args:
        told: Whether the user named the positive class.
    """
    classes, place = source.classes, f"The outcome of {cohort.name}"
    if len(classes) == 2 and len(cohort.classes) == 2 and (told or cohort.survival):
        return cohort
    # A prepared cohort brings its own classes, which may be in another order.
    remedy = "Give --target, and --positive for two classes."
    _refuse_unseen(list(cohort.classes), classes, place, remedy)
    position = {label_key(label): at for at, label in enumerate(classes)}
    moved = np.array([position[label_key(label)] for label in cohort.classes])
    return replace(cohort, outcome=Classes(moved[cohort.y], classes))
