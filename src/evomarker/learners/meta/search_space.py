"""The values that a tuner may give a learner's parameters."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, FiniteFloat, StrictInt, ValidationError, model_validator
from sklearn.base import clone

from evomarker.errors import ConfigError, suggest
from evomarker.learners.base import BaseLearner
from evomarker.settings import Settings, explain


class Range(Settings):
    """Numbers from `low` to `high`: whole ones where both bounds are written so."""

    low: FiniteFloat | StrictInt
    high: FiniteFloat | StrictInt
    log: bool = False

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low ({self.low}) must be below high ({self.high}).")
        if self.log and self.low <= 0:
            raise ValueError(f"low must be above 0 on a log scale, and is {self.low}.")
        return self

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def holds(self, value: object) -> bool:
        kinds = int if self.whole else (int, float)
        return isinstance(value, kinds) and self.low <= value <= self.high


class Categorical(Settings):
    choices: Annotated[list[Any], Field(min_length=1)]


def parse_space(space: Mapping[str, Any], learner: BaseLearner) -> dict[str, Range | Categorical]:
    """Check that each entry is well formed, and that `learner` takes its bounds or choices."""
    if not space:
        raise ConfigError("space is empty. Name a parameter to tune.")
    names = [name for name in learner.get_params() if not name.endswith("random_state")]
    parsed = {}
    for name, entry in space.items():
        if name not in names:
            kind = type(learner).__name__
            raise ConfigError(f"space: {kind} has no parameter {name!r}. {suggest(name, names)}")
        parsed[name] = one = _parse_entry(name, entry)
        for value in one.choices if isinstance(one, Categorical) else _examples(one):
            try:
                with_settings(learner, {name: value})
            except ConfigError as error:
                raise ConfigError(f"space.{name}: {error}") from None
    return parsed


def with_settings(learner: BaseLearner, settings: Mapping[str, Any]) -> BaseLearner:
    return clone(learner).set_params(**settings).checked()


def _parse_entry(name: str, entry: object) -> Range | Categorical:
    if not isinstance(entry, Mapping):
        raise ConfigError(
            f"space.{name} must be like {{low: 1, high: 9, log: false}} or {{choices: [1, 3]}}."
        )
    try:
        return Categorical(**entry) if "choices" in entry else Range(**entry)
    except ValidationError as error:
        raise ConfigError(explain(error, "space", name)) from None


def _examples(bounds: Range) -> list[float]:
    """The bounds, and a fraction between them, which a whole-number parameter will refuse."""
    inside = [] if bounds.whole else [bounds.low + (bounds.high - bounds.low) * 0.5**0.5]
    return [bounds.low, bounds.high, *inside]
