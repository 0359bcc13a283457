"""Overrides and flags into checked settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from evomarker.config.library import Library, open_library
from evomarker.config.overrides import for_hydra, parse
from evomarker.config.schema import Config, StudySettings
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
        flags: Values by dotted key. They bypass Hydra's grammar and interpolation.
        config_dir: The user's own config groups. By default, those in ./conf.
    """
    from evomarker.config.methods import resolve_methods  # Only a study waits for scikit-learn.

    with open_library(config_dir) as library:
        name, choices = _compose(overrides, flags or {}, library)
        methods, remarks = resolve_methods(choices, library)
    remarks += _idle_keys(choices, _keys(overrides))
    resolved: dict[str, Any] = {"name": name, "model": {}, "methods": methods, "remarks": remarks}
    return StudySettings(**dict(choices) | resolved)


def compose_choices(
    overrides: Sequence[str] = (),
    flags: Mapping[str, Any] | None = None,
    config_dir: Path | None = None,
) -> Config:
    """As `compose_study`, for commands that read a cohort but fit no method."""
    with open_library(config_dir) as library:
        return _compose(overrides, flags or {}, library)[1]


def _compose(
    overrides: Sequence[str], flags: Mapping[str, Any], library: Library
) -> tuple[str, Config]:
    words = for_hydra(overrides, library)
    for key in flags.keys() & _keys(words):
        raise ConfigError(f"{key} is given twice, as a flag and as a key. Keep one.")
    keys = {*_keys(words), *flags}
    if not keys & {"model", "experiment", "methods"}:
        words.insert(0, "experiment=comparison")
    config, chosen = library.compose(words)
    built_in = config.get("dataset", {}).get("source", "file") != "file"
    if built_in and "dataset.data" in keys and "dataset" not in keys:
        config, chosen = library.compose(["dataset=file", *words])
    for key, value in flags.items():
        if key == "methods":
            value = _with_overrides(value, config.get("methods", {}), keys)
        group, _, name = key.rpartition(".")
        (config.setdefault(group, {}) if group else config)[name] = value
    if model := chosen.get("model"):
        _run_alone(config, model, keys)
    try:
        return chosen.get("experiment") or model or "study", Config(**config)
    except ValidationError as error:
        raise ConfigError(explain(error)) from None


def _keys(words: Sequence[str]) -> list[str]:
    """The keys and groups that the words set."""
    return [one.key_or_group for one in map(parse, words) if not one.is_delete()]


def _idle_keys(choices: Config, keys: Sequence[str]) -> list[str]:
    """Remarks, and not errors, since another job of the same sweep may read the key."""
    needs = {
        **{f"split.{key}": ("another kind of split", False) for key in choices.split.idle_keys()},
        "search.trials": ("search=optuna", choices.search.name == "optuna"),
        "model.space": ("search=optuna", choices.search.name == "optuna"),
        "compute.address": ("compute=dask", choices.compute.backend == "dask"),
    }
    given = {".".join(key.split(".")[:2]) for key in keys}
    return [
        f"{key} has no effect without {need}."
        for key, (need, met) in needs.items()
        if key in given and not met
    ]


def _with_overrides(
    given: Mapping[str, Any], composed: Mapping[str, Any], keys: set[str]
) -> dict[str, Any]:
    """Methods from Python replace an experiment's, and still take `methods.NAME.KEY=VALUE`."""
    methods = {name: dict(entry) for name, entry in given.items()}
    for group, name, key, *_ in (one.split(".") for one in keys if one.count(".") > 1):
        if group == "methods":
            methods.setdefault(name, {})[key] = composed[name][key]
    return methods


def _run_alone(config: dict[str, Any], model: str, keys: set[str]) -> None:
    """`model=NAME` is the study's one method, under the experiment's protocol if there is one."""
    for key in keys:
        if key.split(".")[0] == "methods" and key.split(".")[1:2] != [model]:
            raise ConfigError(
                f"model={model} runs that method alone, so {key} would be ignored. To run "
                f"several, write 'methods={{{model}:{{}},OTHER:{{}}}}' and no model."
            )
    entry = config.get("methods", {}).get(model) or {}
    config["methods"] = {model: config.pop("model") | entry}
    config["skip_unsuitable"] = False
