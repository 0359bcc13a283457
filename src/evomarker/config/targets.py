"""What a `_target_` names: a learner, or a scikit-learn estimator with any others inside it."""

import inspect
import sys
from collections.abc import Iterable, Mapping
from dataclasses import fields
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from sklearn.base import clone

from evomarker.config.describing import is_installed
from evomarker.errors import ConfigError, first_line, suggest
from evomarker.learners.base import BaseLearner


def find_modules_in(folders: Iterable[Path]) -> None:
    """Last on the path, so that a project's file hides no library. Workers inherit the path."""
    for folder in map(str, folders):
        if folder not in sys.path:
            sys.path.append(folder)
    invalidate_caches()


def locate(target: Any) -> Any:
    """The class or function of a dotted path. From Python, `target` may be the thing itself."""
    if isinstance(target, type) or hasattr(target, "fit"):
        return target
    module, _, name = str(target).rpartition(".")
    try:
        found = getattr(import_module(module), name)
    except Exception as error:  # A user's module may raise anything.
        raise ConfigError(f"Cannot import _target_ {target!r}: {first_line(error)}") from None
    builds_one = inspect.isfunction(found) and (
        found.__name__ == "make_pipeline" or not is_installed(inspect.getfile(found))
    )
    if not (builds_one or hasattr(found, "fit")):
        raise ConfigError(
            f"_target_ {target!r} is not a subclass of evomarker's Learner, a scikit-learn "
            "classifier, or a function of your own that returns one."
        )
    return found


def is_learner(target: Any) -> bool:
    return isinstance(target, type) and issubclass(target, BaseLearner)


def parameter_names(target: Any, written: Mapping[str, Any]) -> list[str]:
    """All that can be set. For an estimator, that depends on the steps that are `written`."""
    if is_learner(target):
        return [one.name for one in fields(target)]
    return [*written, *_named_arguments(target), *build_estimator(target, written).get_params()]


def build_estimator(target: Any, parameters: Mapping[str, Any]) -> Any:
    """Call the class or function, or copy the instance, and set any `step__name` parameters."""
    try:
        values = {key: _instantiated(value) for key, value in parameters.items()}
        if _is_instance(target):
            estimator = clone(target)
        else:
            named = _named_arguments(target)
            takes_any = inspect.getfullargspec(target).varkw is not None
            keys = [key for key in values if key in named or (takes_any and "__" not in key)]
            positional = values.pop("_args_", ())
            estimator = target(
                *positional, **{key: values.pop(key) for key in keys if key != "_args_"}
            )
        # A step may be replaced, and one of its parameters set, so the shorter keys go first.
        for key in sorted(values, key=len):
            if key not in (known := estimator.get_params()):
                raise ConfigError(f"unknown key {key!r}. {suggest(key, known)}")
            estimator.set_params(**{key: values[key]})
        return clone(estimator)
    except ConfigError:
        raise
    except Exception as error:  # A user's code may raise anything.
        cause = error.__cause__ if isinstance(error, InstantiationException) else None
        reason = first_line(cause if isinstance(cause, Exception) else error)
        raise ConfigError(f"Cannot build the estimator: {reason}") from None


def _instantiated(value: Any) -> Any:
    """With each nested `_target_` built, as Hydra does it."""
    return instantiate({"value": value}, _convert_="all")["value"]


def _is_instance(target: Any) -> bool:
    return not (isinstance(target, type) or inspect.isfunction(target))


def _named_arguments(target: Any) -> list[str]:
    if _is_instance(target):
        return []
    parameters = inspect.signature(target).parameters.values()
    return [
        one.name for one in parameters if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
    ]
