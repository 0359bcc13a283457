"""Overrides and flags into checked settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from evomarker.config import effect
from evomarker.config.effect import Given, is_within
from evomarker.config.follow_up import keeps_follow_up
from evomarker.config.library import Library, open_library
from evomarker.config.overrides import Job, expand_sweep, for_hydra, parse
from evomarker.config.project import leaves
from evomarker.config.schema import Config, StudySettings
from evomarker.data.cohort import Cohort
from evomarker.errors import ConfigError, EvomarkerError
from evomarker.settings import explain


def compose_study(
    overrides: Sequence[str] = (),
    flags: Mapping[str, Any] | None = None,
    config_dir: Path | None = None,
    cohort: Cohort | None = None,
) -> StudySettings:
    """Compose a study's settings, and refuse any that would have no effect.

    Args:
        overrides: Hydra's `key=value` words.
        flags: Values by dotted key. They bypass Hydra's grammar and interpolation.
        config_dir: The user's own configs. By default, those in ./conf.
        cohort: Given where the study runs on this, and not on the config's dataset.
    """
    settings, unused = _compose_study(overrides, flags or {}, config_dir, cohort)
    if unused:
        raise ConfigError("\n".join(unused.values()))
    return settings


def compose_sweep(
    overrides: Sequence[str], flags: Mapping[str, Any], config_dir: Path | None
) -> tuple[dict[Job, StudySettings], dict[Job, str]]:
    """The jobs that can run, and what is wrong with each of the others.

    A setting that all jobs share must take effect in one of them, and a swept one in each.
    """
    composed, problems = {}, {}
    for job in expand_sweep(overrides, config_dir):
        try:
            composed[job] = _compose_study(job.words, flags, config_dir)
        except EvomarkerError as error:
            problems[job] = str(error)
    jobs = {}
    for job, (settings, unused) in composed.items():
        refused = [
            message
            for key, message in unused.items()
            if is_within(key, keys_of(job.varied))
            or all(key in others for _, others in composed.values())
        ]
        if refused:
            problems[job] = " ".join(refused)
        else:
            jobs[job] = settings
    if not jobs:
        raise ConfigError(f"No job of the sweep can run. {next(iter(problems.values()))}")
    return jobs, problems


def compose_config(
    overrides: Sequence[str] = (),
    flags: Mapping[str, Any] | None = None,
    config_dir: Path | None = None,
) -> Config:
    """As `compose_study`, for commands that read a cohort but fit no method."""
    with open_library(config_dir) as library:
        _, config, given = _compose(overrides, flags or {}, library)
    for message in effect.unused_by_kind(config, Given(given.typed, frozenset())).values():
        raise ConfigError(message)
    return config


def keys_of(words: Sequence[str]) -> list[str]:
    """The keys and groups that the words set."""
    return [
        key
        for one in map(parse, words)
        if not one.is_delete()
        for key in (one.key_or_group, *leaves({one.key_or_group: one.value()}))
    ]


def _compose_study(
    overrides: Sequence[str],
    flags: Mapping[str, Any],
    config_dir: Path | None,
    cohort: Cohort | None = None,
) -> tuple[StudySettings, dict[str, str]]:
    """The settings, and by key a message for each that has no effect."""
    from evomarker.config.methods import resolve_methods  # Only a study waits for scikit-learn.

    with open_library(config_dir) as library:
        name, config, given = _compose(overrides, flags, library, cohort)
        methods, read = resolve_methods(config, library, keeps_follow_up(config.dataset, cohort))
    takers = {
        key: tuple(method for method in read if key in read[method])
        for key in effect.method_settings(config, given)
    }
    resolved: dict[str, Any] = {
        "name": name,
        "model": {},
        "methods": methods,
        "given": given.typed | given.written,
        "takers": {key: names for key, names in takers.items() if names},
    }
    unused = effect.unused_by_methods(takers, given) | effect.unused_by_kind(config, given)
    return StudySettings(**dict(config) | resolved), unused


def _compose(
    overrides: Sequence[str],
    flags: Mapping[str, Any],
    library: Library,
    cohort: Cohort | None = None,
) -> tuple[str, Config, Given]:
    words = for_hydra(overrides, library)
    for key in flags.keys() & keys_of(words):
        raise ConfigError(f"{key} is given twice, as a flag and as a key. Keep one.")
    keys = frozenset({*keys_of(words), *flags})
    if "model" not in keys and keys & {"experiment", "methods"} and library.default("model"):
        words.insert(0, "~model")  # The project's default model gives way.
    elif not (keys & {"model", "experiment", "methods"} or library.chooses_methods):
        # The default study depends on the dataset, which no choice of methods changes.
        kept = [word for word in overrides if not parse(word).key_or_group.startswith("methods.")]
        dataset = _compose(["experiment=comparison", *kept], flags, library)[1].dataset
        timed = keeps_follow_up(dataset, cohort)
        words.insert(0, f"experiment={'survival' if timed else 'comparison'}")
    config, chosen = library.compose(words)
    built_in = config.get("dataset", {}).get("source", "file") != "file"
    if built_in and "dataset.data" in keys and "dataset" not in keys:
        config, chosen = library.compose(["dataset=file", *words])
    given = Given(keys, library.written_keys(chosen, keys))
    for key, value in flags.items():
        if key == "methods":
            value = _with_overrides(value, config.get("methods") or {}, words)
        group, _, name = key.rpartition(".")
        (config.setdefault(group, {}) if group else config)[name] = value
    if model := chosen.get("model"):
        _run_alone(config, model, given, library)
    try:
        return chosen.get("experiment") or model or "study", Config(**config), given
    except ValidationError as error:
        raise ConfigError(explain(error)) from None


def _with_overrides(
    given: Mapping[str, Any], composed: Mapping[str, Any], words: Sequence[str]
) -> dict[str, Any]:
    """Methods from Python replace an experiment's, and still take `methods.NAME.KEY=VALUE`."""
    methods = {name: dict(entry) for name, entry in given.items()}
    for word in words:
        group, *path = parse(word).key_or_group.split(".")
        if group != "methods":
            continue
        if parse(word).is_delete():
            raise ConfigError(f"{word} would have no effect, as `model` lists the methods.")
        entry = composed[path[0]] or {}
        methods.setdefault(path[0], {}).update({key: entry[key] for key in path[1:2] or entry})
    return methods


def _run_alone(config: dict[str, Any], model: str, given: Given, library: Library) -> None:
    """`model=NAME` is the study's one method, under the experiment's protocol if there is one."""
    for key in sorted(given.typed if "model" in given.typed else given.typed | given.written):
        if key.split(".")[0] == "methods" and key.split(".")[1:2] != [model]:
            raise ConfigError(
                f"model={model} runs that method alone, so {key} would be ignored. To run "
                f"several, write 'methods={{{model}:{{}},OTHER:{{}}}}' and no model."
            )
    # What comes from the model's own file must not overrule the fitness and search groups.
    in_file, composed = library.model(model), config.get("model") or {}
    library.models[model] = composed
    typed = {key for key in composed if is_within(f"model.{key}", given.typed)}
    config["model"] = {
        key: value
        for key, value in composed.items()
        if key != "_target_"
        and (f"model.{key}" in given or key not in in_file or in_file[key] != value)
    }
    entry = (config.get("methods") or {}).get(model) or {}
    kept = [key for key in entry if key not in typed or f"methods.{model}.{key}" in given.typed]
    config["methods"] = {model: {key: entry[key] for key in kept}}
    config["skip_unsuitable"] = False
