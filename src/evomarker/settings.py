"""Frozen settings that refuse unknown keys. Each layer declares its own."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from evomarker.errors import suggest

Share = Annotated[float, Field(ge=0, le=1)]
OpenShare = Annotated[float, Field(gt=0, lt=1)]


class Settings(BaseModel):
    """Base of every group of settings."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            valid = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in valid:
                    raise ValueError(f"unknown key {key!r}. {suggest(key, valid)}")
        return given


def explain(error: ValidationError, *within: str) -> str:
    """The first of pydantic's complaints, as one line that names the key."""
    first = error.errors()[0]
    key = ".".join([*within, *(part for part in map(str, first["loc"]) if "[" not in part)])
    if first["type"] == "literal_error":
        valid = re.findall(r"'([^']*)'", first["ctx"]["expected"])
        return f"{key} cannot be {first['input']!r}. {suggest(first['input'], valid)}"
    if first["type"] == "value_error":
        return f"{key}: {first['ctx']['error']}".removeprefix(": ")
    if first["type"] == "missing":
        return f"{key} is required."
    return f"{key} cannot be {first['input']!r}. {first['msg']}."
