"""Matching another cohort's outcome to a model's classes: by name or as told, never by guess."""

from dataclasses import replace

import numpy as np

from evomarker.data.cells.labels import categories, label_key
from evomarker.data.cohort import Cohort
from evomarker.data.formats.raw_table import RawTable
from evomarker.data.settings import DatasetSettings
from evomarker.data.target import NO_OUTCOME
from evomarker.errors import ConfigError, DataError, listing
from evomarker.outcomes import Classes, OutcomeDefinition
from evomarker.results.validation import FrozenModels


def outcome_settings(
    raw: RawTable, settings: DatasetSettings, source: FrozenModels
) -> DatasetSettings:
    """Complete the settings from the model: its horizon, or the label of its positive class."""
    if not source.outcome.binary and (settings.positive or settings.time):
        raise ConfigError(
            f"The model tells {len(source.outcome.labels)} classes apart, which are matched by "
            "name. Leave out --positive and --time."
        )
    if settings.time is not None:
        return settings.model_copy(update={"horizon": settings.horizon or source.outcome.horizon})
    if settings.target is None or (raw.stored and source.outcome.horizon):
        return settings
    target = raw.find(settings.target, "--target")
    if settings.positive is not None:
        if label_key(settings.positive) == label_key(source.outcome.labels[0]):
            raise ConfigError(
                f"--positive is {settings.positive!r}, which is the model's negative class. Its "
                f"positive class is {source.outcome.labels[1]!r}."
            )
        return settings
    if source.outcome.horizon is not None:
        raise ConfigError(
            f"The model predicts an event by time {source.outcome.horizon:g}. Give the "
            f"follow-up as --time or, if {target!r} is already the state at that time, its event "
            "as --positive."
        )
    labels = list(categories(raw[target], NO_OUTCOME).categories)
    place = f"{raw.source}, column {target!r},"
    if source.outcome.binary:
        return settings.model_copy(update={"positive": _positive(labels, source.outcome, place)})
    _refuse_unseen(
        labels, source.outcome.labels, place, "Correct the spelling, or remove those rows."
    )
    # The reader wants to be told which of two classes comes second.
    return settings.model_copy(update={"positive": labels[1] if len(labels) == 2 else None})


def _positive(labels: list[str], trained: OutcomeDefinition, place: str) -> str:
    negative, positive = classes = trained.labels
    pooled = set(map(label_key, [positive, *trained.positive]))
    cases = [label for label in labels if label_key(label) in pooled]
    if not cases:
        raise DataError(
            f"{place} holds {listing(labels)}, and never the model's positive class {positive!r}. "
            "Say which label means that, with --positive."
        )
    if not trained.against_rest:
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


def in_model_order(cohort: Cohort, source: FrozenModels, told: bool) -> Cohort:
    """The cohort with the model's classes at the model's positions.

    Args:
        told: Whether the user named the positive class.
    """
    classes, place = source.outcome.labels, f"The outcome of {cohort.name}"
    if source.outcome.binary and cohort.outcome.binary and (told or cohort.definition.horizons):
        return cohort
    # A prepared cohort brings its own classes, which may be in another order.
    remedy = "Give --target, and --positive for two classes."
    _refuse_unseen(list(cohort.classes), classes, place, remedy)
    position = {label_key(label): at for at, label in enumerate(classes)}
    moved = np.array([position[label_key(label)] for label in cohort.classes])
    return replace(cohort, outcome=Classes(moved[cohort.y], classes))
