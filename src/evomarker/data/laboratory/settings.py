"""How a laboratory export is laid out, and the rules that make a cohort of it."""

from typing import Literal, Self

from pydantic import Field, FiniteFloat, NonNegativeInt, PositiveFloat, model_validator

from evomarker.data.cells.dates import DateStyle
from evomarker.data.cells.labels import label_key
from evomarker.data.fields import Label, Labels, PathText
from evomarker.settings import Settings, Share


class Analyte(Settings):
    """One variable of the cohort.

    Attributes:
        range: The plausible values, in `unit`.
        aliases: The other names or codes that exports give it.
        factors: For each other unit, what to multiply by to get `unit`.
    """

    range: tuple[FiniteFloat, FiniteFloat] | None = None
    unit: Label | None = None
    aliases: Labels = ()
    factors: dict[str, PositiveFloat] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("a range must go from low to high.")
        if self.factors and self.unit is None:
            raise ValueError("factors need the unit that they convert to.")
        return self


class Columns(Settings):
    """The columns' names. Those of the other tables default to the results' own."""

    patient: Label = "patient"
    date: Label = "date"
    analyte: Label = "analyte"
    value: Label = "value"
    unit: Label | None = None
    diagnosis_patient: Label | None = None
    diagnosis_date: Label | None = None
    code: Label = "code"
    facts_patient: Label | None = None
    birth: Label | None = None


class LaboratorySettings(Settings):
    """conf/dataset/laboratory.yaml explains each key. The results table is `dataset.data`."""

    diagnoses: PathText | None = None
    patients: PathText | None = None
    synthetic: bool = False
    layout: Literal["long", "wide"] = "long"
    columns: Columns = Field(default_factory=Columns)
    dates: DateStyle = "auto"
    facts: Labels = ()
    skip: Labels = ()
    words: Literal["error", "missing"] = "error"

    merge_days: NonNegativeInt = 1
    window_days: NonNegativeInt = 30
    diagnosed: Literal["around", "after", "first_after"] = "around"
    cases: Labels = ()
    controls: Literal["other_diagnosis", "any"] = "other_diagnosis"
    never_in_controls: Labels = ()
    min_values: NonNegativeInt = 15
    min_filled: Share = 0.1

    ranges: Literal["clip", "scale", "unused"] = "clip"
    without_range: Literal["keep", "drop", "error"] = "keep"
    analytes: dict[Label, Analyte] = Field(default_factory=dict)
    same_units: tuple[Labels, ...] = ()

    def listed_names(self) -> dict[str, str]:
        """The key in `analytes` for the `label_key` of each of its spellings."""
        aliases = {
            label_key(alias): name for name, one in self.analytes.items() for alias in one.aliases
        }
        return aliases | {label_key(name): name for name in self.analytes}
