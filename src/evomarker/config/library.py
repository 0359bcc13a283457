"""The config groups on disk, shipped and the user's own, and Hydra's composition of them."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import hydra
import yaml
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from evomarker.errors import ConfigError, listing, suggest

GROUPS = ("dataset", "model", "fitness", "split", "search", "tracking", "compute", "experiment")

_NESTED = (
    "Every split is nested: methods select and tune on inner folds of its training rows, and "
    "search=optuna tunes their hyperparameters there too."
)

_PACKAGE = Path(__file__).parents[1]
# A wheel holds conf/ inside the package, and a checkout at its top level.
SHIPPED = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


class Library:
    """Every config file in one folder, where a user's file replaces a shipped one of its name."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._models: dict[str, dict[str, Any]] = {}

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
            config = hydra.compose("config", list(overrides), return_hydra_config=True)
            choices = dict(config.hydra.runtime.choices)
            ours = [str(key) for key in config if key != "hydra"]
            return _resolved(OmegaConf.masked_copy(config, ours)), choices

    def model(self, name: str) -> dict[str, Any]:
        if name not in self._models:
            self.require("model", name)
            with _short_errors():
                self._models[name] = _resolved(hydra.compose(f"model/{name}")).get("model", {})
        return dict(self._models[name])


@contextmanager
def open_library(own: Path | None) -> Iterator[Library]:
    """Hydra would ignore a user's file that is named like a shipped one, so both are overlaid."""
    if own is not None and not own.is_dir():
        raise ConfigError(f"The config folder {own} does not exist.")
    own = own or Path("conf")
    with TemporaryDirectory() as scratch:
        files = [(SHIPPED, path) for path in SHIPPED.rglob("*.yaml")]
        files += [(own, path) for group in GROUPS for path in (own / group).rglob("*.yaml")]
        for root, path in files:
            target = scratch / path.relative_to(root)
            target.parent.mkdir(exist_ok=True, parents=True)
            shutil.copyfile(path, target)
        with hydra.initialize_config_dir(scratch, version_base="1.3"):
            try:
                yield Library(Path(scratch))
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
