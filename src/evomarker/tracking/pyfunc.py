"""A model file as an MLflow model. `mlflow.pyfunc.load_model` comes back to `_load_pyfunc`."""

import json
import platform
import shutil
import uuid
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from evomarker.model.storage import load_model


class _Served:
    def __init__(self, path: str) -> None:
        self._model = load_model(path)

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        return self._model.predictions(model_input)


def _load_pyfunc(path: str) -> _Served:
    return _Served(path)


def write_mlflow_model(model_file: Path, folder: Path, run_id: str) -> None:
    """Lay out the folder that MLflow expects.

    There is no signature: MLflow would refuse a whole-number column where it expects doubles, and
    print patients' rows as it did so. The model checks its own inputs.
    """
    from mlflow.models import Model

    folder.mkdir()
    shutil.copyfile(model_file, folder / model_file.name)
    for name, text in _environment().items():
        (folder / name).write_text(text, encoding="utf-8")
    model = Model(artifact_path=folder.name, run_id=run_id, model_uuid=uuid.uuid4().hex)
    model.add_flavor(
        "python_function",
        loader_module=__name__,
        data=model_file.name,
        python_version=platform.python_version(),
        env={"virtualenv": "python_env.yaml"},
    )
    model.save(str(folder / "MLmodel"))


@cache
def _environment() -> dict[str, str]:
    python = {"python": platform.python_version(), "dependencies": ["-r requirements.txt"]}
    return {
        "requirements.txt": own_requirement() + "\n",
        "python_env.yaml": yaml.safe_dump(python),
    }


def own_requirement() -> str:
    """evomarker from where it was installed: its bare name could find a stranger's package."""
    installed = distribution("evomarker")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"evomarker @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"evomarker @ {origin['url']}" if origin else f"evomarker=={installed.version}"
