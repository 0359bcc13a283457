"""The config groups on disk, shipped and the user's own, and Hydra's composition of them."""

import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import hydra
import yaml
from hydra.errors import HydraException
from omegaconf import OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from evomarker.config import project
from evomarker.config.project import GROUPS, PRIMARY
from evomarker.errors import ConfigError, listing, suggest

_NESTED = (
    "Every split is nested: methods select and tune on inner folds of its training rows, and "
    "search=optuna tunes their hyperparameters there too."
)

_PACKAGE = Path(__file__).parents[1]
# A wheel holds conf/ inside the package, and a checkout at its top level.
SHIPPED = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


class Library:
    """Every config file in one folder, where a user's file replaces a shipped one of its name.

    Attributes:
        models: The models' configs that have been read, by name.
    """

    def __init__(self, folder: Path, own: Path | None) -> None:
        self.models: dict[str, dict[str, Any]] = {}
        self._folder = folder
        self._own = own
        self._composed: Any = None
        self._defaults: dict[str, Any] = {}
        if own and (primary := own / f"{PRIMARY}.yaml").is_file():
            with _short_errors():
                self._defaults = project.own_defaults(primary)
                project.merge_primary(SHIPPED / primary.name, primary, folder)
        for group in GROUPS:
            if option := self.default(group):
                self.require(group, option)

    @property
    def project_folders(self) -> list[Path]:
        """Where the user's own modules may lie: here, and beside their config folder."""
        return [Path.cwd(), *([self._own.resolve().parent] if self._own else [])]

    def default(self, group: str) -> Any:
        """The option that the project's config.yaml chooses, if any."""
        return self._defaults.get(group)

    @property
    def chooses_methods(self) -> bool:
        return any(map(self.default, ("model", "experiment", "methods")))

    def options(self, group: str) -> list[str]:
        return sorted(path.stem for path in (self._folder / group).glob("*.yaml"))

    def require(self, group: str, option: str) -> None:
        if (self._folder / group / f"{option}.yaml").is_file():
            return
        advice = suggest(option, self.options(group))
        if group == "split" and "nested" in option:
            advice = f"{_NESTED} Choose from {listing(self.options(group))}."
        raise ConfigError(f"There is no {group} {option!r}. {advice}")

    def compose(self, overrides: Sequence[str]) -> tuple[dict[str, Any], dict[str, str | None]]:
        """The resolved config, and the option that was taken from each group."""
        with _short_errors():
            config = hydra.compose(PRIMARY, list(overrides), return_hydra_config=True)
            choices = dict(config.hydra.runtime.choices)
            ours = [str(key) for key in config if key != "hydra"]
            self._composed = OmegaConf.masked_copy(config, ours)
            return _resolved(self._composed), choices

    def model(self, name: str) -> dict[str, Any]:
        """A model's config. It may refer to the keys of the last composition."""
        if name not in self.models:
            self.require("model", name)
            with _short_errors(), open_dict(self._composed):
                self._composed.model = hydra.compose(f"model/{name}").get("model", {})
                self.models[name] = _resolved(self._composed.model)
        return dict(self.models[name])

    def written_keys(
        self, chosen: Mapping[str, str | None], typed: Collection[str]
    ) -> frozenset[str]:
        """The keys that the user's files set, but for those that a `typed` group supersedes."""
        keys: set[str] = set()
        if self._own is None:
            return frozenset()
        with _short_errors():
            for group, option in {"": PRIMARY, **chosen}.items():
                if option and group != "model":
                    found = project.keys_set_by(f"{group}/{option}".lstrip("/"), self._own)
                    superseded = set(typed) & set(GROUPS) - {group}
                    keys |= {key for key in found if key.partition(".")[0] not in superseded}
        return frozenset(keys)


@contextmanager
def open_library(config_dir: Path | None) -> Iterator[Library]:
    """Hydra would ignore a user's file that is named like a shipped one, so both are overlaid."""
    if config_dir is not None and not config_dir.is_dir():
        raise ConfigError(f"The config folder {config_dir} does not exist.")
    own = config_dir or Path("conf")
    is_own = own.is_dir() and not own.samefile(SHIPPED)
    with TemporaryDirectory() as scratch:
        files = [(SHIPPED, path) for path in SHIPPED.rglob("*.yaml")]
        if is_own:
            files += [(own, path) for path in own.glob("*.yaml")]
            files += [(own, path) for group in GROUPS for path in (own / group).rglob("*.yaml")]
        for root, path in files:
            target = scratch / path.relative_to(root)
            target.parent.mkdir(exist_ok=True, parents=True)
            shutil.copyfile(path, target)
        with hydra.initialize_config_dir(scratch, version_base="1.3"):
            try:
                yield Library(Path(scratch), own if is_own else None)
            except ConfigError as error:
                raise ConfigError(str(error).replace(scratch, str(own))) from None


def _resolved(config: Any) -> dict[str, Any]:
    return cast(
        dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    )


@contextmanager
def _short_errors() -> Iterator[None]:
    try:
        yield
    except yaml.YAMLError as error:
        raise ConfigError(f"A config file is not valid YAML: {error}") from None
    except (HydraException, OmegaConfBaseException) as error:
        raise ConfigError(str(error).strip().partition("\n\n")[0]) from None
