"""The user's own config files: a project's config.yaml, and which keys their files set."""

import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from evomarker.config.schema import Config
from evomarker.errors import ConfigError, suggest

GROUPS = ("dataset", "model", "fitness", "split", "search", "tracking", "compute", "experiment")
PRIMARY = "config"
# Where the keys of a project's config.yaml go, so that they follow the groups' own.
PROJECT_KEYS = "_project"
INSTEAD_OF_HYDRA = (
    "--out names the folder, --jobs and compute the workers, -m sweeps and search=optuna tunes."
)


def merge_primary(shipped: Path, own: Path, target: Path) -> None:
    """Write in `target` the shipped config.yaml under the project's, which may be partial.

    A group is chosen in the `defaults` list, or plainly, as in `tracking: none`.
    """
    primary, keys = _load(shipped), _load(own)
    chosen = dict(map(_choice, primary["defaults"][1:]))
    chosen |= {group: one for group, one in own_defaults(own).items() if group in GROUPS}
    included = [
        entry
        for entry in keys.pop("defaults", None) or ()
        if entry != "_self_" and not (isinstance(entry, dict) and _choice(entry)[0] in GROUPS)
    ]
    keys = {key: one for key, one in keys.items() if not (key in GROUPS and isinstance(one, str))}
    groups = [{group: option} for group, option in chosen.items()]
    # The experiment stays last, as it may overrule the project.
    primary["defaults"] = ["_self_", *groups[:-1], *included, PROJECT_KEYS, groups[-1]]
    for key in keys.keys() - Config.model_fields.keys():
        raise ConfigError(f"{own}: unknown key {key!r}. {suggest(key, Config.model_fields)}")
    for name, content in ((PRIMARY, primary), (PROJECT_KEYS, keys)):
        (target / f"{name}.yaml").write_text(yaml.safe_dump(content, sort_keys=False), "utf-8")


def own_defaults(own: Path) -> dict[str, Any]:
    """What a project's config.yaml chooses for each group, and any `methods` that it lists."""
    content = _load(own)
    entries = (entry for entry in _defaults(content, own) if isinstance(entry, dict))
    plain = {group: content[group] for group in GROUPS if isinstance(content.get(group), str)}
    return dict(map(_choice, entries)) | plain | {"methods": content.get("methods")}


def keys_set_by(name: str, own: Path) -> Iterator[str]:
    """The dotted keys that this config and those it includes set, where they are the user's."""
    if not (file := own / f"{name}.yaml").is_file():
        return
    content, folder = _load(file), posixpath.dirname(name)
    for entry in _defaults(content, file):
        if isinstance(entry, str) and entry != "_self_":
            yield from keys_set_by(posixpath.join(folder, entry).lstrip("/"), own)
    content.pop("defaults", None)
    is_global = not folder or b"@package _global_" in file.read_bytes()
    yield from leaves(content, "" if is_global else folder.partition("/")[0] + ".")


def leaves(content: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """The dotted key of each value that is set."""
    for key, value in content.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}"


def _defaults(content: Mapping[str, Any], file: Path) -> list[Any]:
    entries = content.get("defaults") or []
    if not isinstance(entries, list) or {} in entries:
        raise ConfigError(f"{file}: defaults must be a list, such as [{{split: kfold}}].")
    groups = [_choice(entry)[0] for entry in entries if isinstance(entry, dict)]
    if "hydra" in content or any(group.startswith("hydra/") for group in groups):
        raise ConfigError(f"{file}: remove hydra, which is not used here. {INSTEAD_OF_HYDRA}")
    return list(entries)


def _choice(entry: Mapping[str, Any]) -> tuple[str, Any]:
    """The group and the option of an entry such as `override /split: kfold`."""
    group, option = next(iter(entry.items()))
    return str(group).rpartition(" ")[2].lstrip("/"), option


def _load(file: Path) -> dict[str, Any]:
    with file.open("rb") as stream:
        content = yaml.safe_load(stream) or {}
    if not isinstance(content, dict):
        raise ConfigError(f"{file} must hold lines of the form `key: value`.")
    return content
