"""Running a study from Python."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from sklearn.base import BaseEstimator

from evomarker.config.compose import compose_study, keys_of
from evomarker.config.methods import as_entry
from evomarker.data.cohort import Cohort
from evomarker.data.read import load_cohort
from evomarker.errors import ConfigError
from evomarker.report.render.printing import plain_console
from evomarker.results.folder import StudyFolder
from evomarker.study.run import run_or_resume, show

Method: TypeAlias = str | BaseEstimator


def run_study(
    cohort: Cohort | None = None,
    *,
    experiment: str | None = None,
    model: Method | Sequence[Method] | Mapping[str, Method] | None = None,
    overrides: Sequence[str] = (),
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    config_dir: str | PathLike[str] | None = None,
    quiet: bool = False,
) -> StudyFolder:
    """Do what `evomarker study` does, and return the study's folder.

    Args:
        cohort: From `read_cohort`. By default, the config's `dataset`.
        experiment: The name of a config that lists methods and a protocol.
        model: A config's name, one of evomarker's learners, any scikit-learn classifier or
            pipeline, or a list or dict of them. A `random_state` of None is set by the study.
        overrides: Hydra's words, such as `["split=kfold", "seed=3"]`.
        out: The study's folder, by default under studies/. A study that is there is resumed.
        jobs: The number of workers, by default one a core.
        config_dir: Your own configs, by default in ./conf.
        quiet: Print nothing.

    Returns:
        The folder, with `results` and `predictions` as DataFrames, `model(method)`, `report`, and
        the `failures` of any fits that failed.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> from sklearn.naive_bayes import GaussianNB
        >>> methods = {"marker": "best_marker", "bayes": GaussianNB()}
        >>> words = ["dataset=wdbc", "split=holdout", "tracking=none"]
        >>> with TemporaryDirectory() as out:
        ...     study = run_study(model=methods, overrides=words, out=out, jobs=1, quiet=True)
        ...     study.results.method.tolist()
        ['marker', 'bayes']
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
    settings = compose_study(
        [*words, *overrides], flags, Path(config_dir) if config_dir else None, cohort
    )
    of_a_file = {"dataset.data", "dataset.sheet", "dataset.clinical"} & set(keys_of(overrides))
    if cohort is not None and (of_a_file or settings.dataset.built_in):
        raise ConfigError("The cohort is given twice, as an argument and as a key. Keep one.")
    console = plain_console(quiet)
    folder = run_or_resume(
        settings, console, load_cohort(settings.dataset, cohort, settings.split.column)
    )
    if not quiet:
        show(folder, console)
    return folder


def _entries(
    model: Method | Sequence[Method] | Mapping[str, Method],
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


def _name(model: Method) -> str:
    return (
        model
        if isinstance(model, str)
        else type(model).__name__.removesuffix("Classifier").lower()
    )
