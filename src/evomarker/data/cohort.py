"""A cohort: the patients' markers and outcomes, as every command takes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from evomarker.data.platforms import Platforms, platform_markers
from evomarker.outcomes import Outcome, OutcomeDefinition

# The annotation that numbers the patients, where the check has grouped rows that no id joins.
PATIENT_GROUP = "(patient group)"
_SETTINGS_OF_VERSION_1 = {"censored before the horizon": "censored", "not in dataset.only": "only"}


@dataclass(frozen=True)
class Note:
    """Something that was left out or reinterpreted on the way from the file to the cohort.

    Attributes:
        reason: For people to read. Code goes by `kind`, `count` and `setting`.
        setting: The key of `dataset` that it concerns, where other code needs to know.
    """

    kind: Literal[
        "rows removed", "columns removed", "rows read", "columns read", "values read", "file read"
    ]
    count: int
    reason: str
    setting: Literal["censored", "only", "horizon"] | None = None

    def __post_init__(self) -> None:
        # Prepared cohorts and study folders of format version 1 hold the wording alone.
        for wording, setting in _SETTINGS_OF_VERSION_1.items():
            if self.setting is None and self.reason.startswith(wording):
                object.__setattr__(self, "setting", setting)

    def __str__(self) -> str:
        things, verb = self.kind.split()
        subject = f"{self.count:,} {things.removesuffix('s') if self.count == 1 else things}"
        return (
            f"{subject} {self.reason}" if verb == "read" else f"{subject} removed: {self.reason}"
        )


@dataclass(frozen=True, eq=False)
class Cohort:
    """Checked inputs and outcomes, a row a sample.

    Attributes:
        X: The markers under their own names, each float64 or categorical, on a plain index.
        outcome: Classes, or the time to an event. `y`, `classes` and `known` are its own.
        ids: The patient of each row, as text, where the data name one.
        annotations: Columns that are kept but are no inputs, such as a site or a published score.
        ranges: The bounds that inputs were clipped to, as a new patient's values must be too.
        site: The annotation that names each row's site, or its own cohort among several.
        platforms: Whether those measure on the same scale, or `auto` to tell from the data.
        subgroups: The annotations to report results by.
        covariates: The clinical inputs. Like `tumour_markers`, these are columns of `X`.
        reference: The annotations that are tests in use. Some may be inputs as well.
        applied: The settings that made the cohort, which are not to be applied to it again.
    """

    name: str
    X: pd.DataFrame
    outcome: Outcome
    target: str
    ids: np.ndarray | None = None
    annotations: pd.DataFrame | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    id_column: str | None = None
    time_column: str | None = None
    site: str | None = None
    platforms: Platforms = "auto"
    subgroups: tuple[str, ...] = ()
    covariates: tuple[str, ...] = ()
    tumour_markers: tuple[str, ...] = ()
    reference: tuple[str, ...] = ()
    applied: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def groups(self) -> np.ndarray:
        """A number for each row's patient. Without ids, each row is its own patient."""
        if self.annotations is not None and PATIENT_GROUP in self.annotations:
            return pd.factorize(self.annotations[PATIENT_GROUP])[0]
        return np.arange(len(self)) if self.ids is None else pd.factorize(self.ids)[0]

    @cached_property
    def sites(self) -> np.ndarray:
        """A number for each row's site, in the order of their names. Rows without one share 0."""
        if self.annotations is None or self.site not in self.annotations:
            return np.zeros(len(self), int)
        codes = pd.factorize(self.annotations[self.site].to_numpy(), sort=True)[0]
        return codes - codes.min()

    @cached_property
    def relative(self) -> tuple[str, ...]:
        """The markers that each site measures on its own scale. Models standardise them."""
        return platform_markers(self.X, self.sites, self.covariates, self.platforms, self.groups)

    @property
    def known(self) -> np.ndarray:
        return self.outcome.known

    @property
    def y(self) -> np.ndarray:
        return self.outcome.y

    @property
    def classes(self) -> tuple[str, ...]:
        return self.outcome.labels

    @property
    def definition(self) -> OutcomeDefinition:
        return self.outcome.definition(self.target)

    def without_censored(self) -> Self:
        """The rows whose class is known, with a note of how many went."""
        wanted = self.known
        if wanted.all():
            return self
        annotations = self.annotations
        note = Note(
            "rows removed", int((~wanted).sum()), "censored before the horizon", "censored"
        )
        return replace(
            self,
            X=self.X[wanted].reset_index(drop=True),
            outcome=self.outcome.take(wanted),
            ids=None if self.ids is None else self.ids[wanted],
            annotations=None
            if annotations is None
            else annotations[wanted].reset_index(drop=True),
            notes=(*self.notes, note),
        )
