"""Overrides and flags into checked settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from evomarker.config.library import Library, open_library
from evomarker.config.methods import resolve_methods
from evomarker.config.overrides import for_hydra, parse
from evomarker.config.schema import Choices, StudySettings
from evomarker.errors import ConfigError
from evomarker.settings import explain


def compose_study(
    overrides: Sequence[str] = (),
    flags: Mapping[str, Any] | None = None,
    config_dir: Path | None = None,
) -> StudySettings:
    """Compose a study's settings.

    Args:
        overrides: Hydra's `key=value` words.
        flags: Values by dotted key. They win, and bypass Hydra's grammar and interpolation.
        config_dir: The user's own config groups. By default, those in ./conf.
    """
    with open_library(config_dir) as library:
        name, choices = _compose(overrides, flags or {}, library)
        methods, remarks = resolve_methods(choices, library)
    resolved = {"name": name, "model": {}, "methods": methods, "remarks": remarks}
    return StudySettings(**dict(choices) | resolved)


def compose_choices(
    overrides: Sequence[str] = (),
    flags: Mapping[str, Any] | None = None,
    config_dir: Path | None = None,
) -> Choices:
    """As `compose_study`, for commands that read a cohort but fit no method."""
    with open_library(config_dir) as library:
        return _compose(overrides, flags or {}, library)[1]


def _compose(
    overrides: Sequence[str], flags: Mapping[str, Any], library: Library
) -> tuple[str, Choices]:
    words = for_hydra(overrides, library)
    keys = {parse(word).key_or_group for word in words} | flags.keys()
    if not keys & {"model", "experiment", "methods"}:
        words.insert(0, "experiment=comparison")
    config, chosen = library.compose(words)
    built_in = config["dataset"].get("source", "file") != "file"
    if built_in and "dataset.data" in keys and "dataset" not in keys:
        config, chosen = library.compose(["dataset=file", *words])
    for key, value in flags.items():
        group, _, name = key.rpartition(".")
        (config[group] if group else config)[name] = value
    if model := chosen.get("model"):
        _run_alone(config, model)
    try:
        return chosen.get("experiment") or model or "study", Choices(**config)
    except ValidationError as error:
        raise ConfigError(explain(error)) from None


def _run_alone(config: dict[str, Any], model: str) -> None:
    """`model=NAME` is the study's one method, under the experiment's protocol if there is one."""
    entry = config.get("methods", {}).get(model) or {}
    config["methods"] = {model: config.pop("model") | entry}
    config["skip_unsuitable"] = False
