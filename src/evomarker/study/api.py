"""Running a study from Python."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from evomarker.config.compose import compose_study, keys_of
from evomarker.config.methods import as_entry
from evomarker.data.cohort import Cohort
from evomarker.data.read import load_cohort
from evomarker.errors import ConfigError
from evomarker.learners.base import Learner
from evomarker.report.render.printing import plain_console
from evomarker.results.folder import StudyFolder
from evomarker.study.run import run_or_resume, show


def run_study(
    cohort: Cohort | None = None,
    *,
    experiment: str | None = None,
    model: str | Learner | Sequence[str | Learner] | Mapping[str, str | Learner] | None = None,
    overrides: Sequence[str] = (),
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    config_dir: str | PathLike[str] | None = None,
    quiet: bool = False,
) -> StudyFolder:
    """Do what `evomarker study` does, and return the study's folder.

    Args:
        cohort: From `read_cohort`. By default, the config's `dataset`.
        model: A config's name, an unfitted learner, or a list or dict of them. They are seeded.
        overrides: Hydra's words, such as `["split=kfold", "seed=3"]`.

    The folder has `results` and `predictions` as DataFrames, `model(method)` and `report`.
    """
    if not (cohort is None or isinstance(cohort, Cohort)):
        raise ConfigError("run_study takes a cohort: pass read_cohort(data, target, ...).")
    overrides = [overrides] if isinstance(overrides, str) else overrides
    words = [f"experiment={experiment}"] if experiment else []
    flags: dict[str, Any] = {"out": out, "compute.jobs": jobs}
    if isinstance(model, str):
        words.append(f"model={model}")
    elif model is not None:
        flags["methods"] = _entries(model)
    if cohort is not None:
        words.append("dataset=file")
    if twice := set(keys_of(words)) & set(keys_of(overrides)) - {"dataset"}:
        raise ConfigError(f"{min(twice)} is given twice, as an argument and as a key. Keep one.")
    flags = {key: value for key, value in flags.items() if value is not None}
    settings = compose_study([*words, *overrides], flags, Path(config_dir) if config_dir else None)
    of_a_file = {"dataset.data", "dataset.sheet", "dataset.clinical"} & set(keys_of(overrides))
    if cohort is not None and (of_a_file or settings.dataset.source in ("wdbc", "nki70")):
        raise ConfigError("The cohort is given twice, as an argument and as a key. Keep one.")
    console = plain_console(quiet)
    folder = run_or_resume(settings, console, load_cohort(settings.dataset, cohort))
    if not quiet:
        show(folder, console)
    return folder


def _entries(
    model: Learner | Sequence[str | Learner] | Mapping[str, str | Learner],
) -> dict[str, Any]:
    if not isinstance(model, Mapping | Sequence):
        model = [model]
    named = model if isinstance(model, Mapping) else {_name(one): one for one in model}
    if len(named) < len(model):
        raise ConfigError("Two models have the same name. Give a dict of name to model.")
    return {
        name: {"model": one} if isinstance(one, str) else as_entry(one)
        for name, one in named.items()
    }


def _name(model: str | Learner) -> str:
    return (
        model
        if isinstance(model, str)
        else type(model).__name__.removesuffix("Classifier").lower()
    )
