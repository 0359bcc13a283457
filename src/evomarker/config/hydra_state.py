"""Hydra keeps its state in globals, which an app that calls `run_study` is using too."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.version import VersionBase


@contextmanager
def own_hydra(config_dir: str) -> Iterator[None]:
    """Hydra on this folder. Afterwards, the calling app's is as it was."""
    app, config = GlobalHydra.instance().hydra, HydraConfig.instance().cfg
    version = VersionBase.instance().version_base
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_dir(config_dir, "evomarker", version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra, HydraConfig.instance().cfg = app, config
        VersionBase.instance().version_base = version


def launch_folder() -> Path:
    """What `${hydra:runtime.cwd}` means. A calling app may have left it since."""
    return Path(HydraConfig.get().runtime.cwd) if HydraConfig.initialized() else Path.cwd()


def belongs_to_app(folder: Path) -> bool:
    """Whether a calling app reads its own configs there, which are then none of ours."""
    if not GlobalHydra.instance().is_initialized():
        return False
    sources = GlobalHydra.instance().config_loader().get_sources()
    return any(
        Path(one.path.replace(".", "/") if one.scheme() == "pkg" else one.path).resolve()
        == folder.resolve()
        for one in sources
    )
