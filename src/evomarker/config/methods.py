"""From the methods as an experiment lists them to fully specified ones, and to their learners."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from evomarker.config.library import Library
from evomarker.config.schema import Config, Method
from evomarker.errors import ConfigError, first_line, suggest
from evomarker.learners.base import Learner
from evomarker.learners.filters import FilteredClassifier, RecurringMarkersClassifier
from evomarker.learners.meta.tuning import TunedClassifier
from evomarker.settings import explain

# The keys of a method that are not its learner's parameters.
_OWN_KEYS = ("inputs", "binarise", "filter", "top_markers")
_DEFAULTS = "_defaults_"


def resolve_methods(config: Config, library: Library) -> tuple[list[Method], dict[str, set[str]]]:
    """The study's methods, and by name the dotted keys of the config that each one takes."""
    listed = {name: dict(entry or {}) for name, entry in config.methods.items()}
    if not listed:
        raise ConfigError("The study has no method. Choose model=NAME or experiment=NAME.")
    methods, read = [], {}
    for name, entry in listed.items():
        method, read[name] = _resolve(name, entry, config, library)
        methods.append(method)
    for method in methods:
        if (stem := re.sub(r"-\d+$", "", method.name)) != method.name and stem in listed:
            raise ConfigError(f"{method.name} would name a model on {stem}'s front. Use _ for -.")
        if method.top_markers and (source := method.top_markers.of) not in listed:
            raise ConfigError(
                f"{method.name} takes its markers from {source!r}. {suggest(source, listed)}"
            )
    for method in methods:
        build_learner(method, methods)
    known = {key for method in methods for key in _keys_of(method.learner)}
    for key in config.model.keys() - known:
        raise ConfigError(f"model: unknown key {key!r}. {suggest(key, sorted(known))}")
    if config.also_without_tumour_markers:
        twins = _without_tumour_markers(methods)
        read |= {twin.name: {"also_without_tumour_markers"} for twin in twins}
        methods += twins
    return methods, read


def _without_tumour_markers(methods: Sequence[Method]) -> list[Method]:
    """A twin of each method that sees every input. It takes any top markers from a twin too."""
    names = {one.name: f"{one.name}_no_tm" for one in methods if one.inputs == "all"}
    twins = []
    for method in methods:
        if top := method.top_markers:
            top = top.model_copy(update={"of": names.get(top.of, top.of)})
        if name := names.get(method.name):
            changes = {"name": name, "inputs": "no_tumour_markers", "top_markers": top}
            twins.append(method.model_copy(update=changes))
    return twins


def _resolve(
    name: str, entry: dict[str, Any], config: Config, library: Library
) -> tuple[Method, set[str]]:
    """A method, and the dotted keys of the config that it takes."""
    read = {f"methods.{name}.{key}" for key in entry.keys() & {"model", "_target_"}}
    if "_target_" in entry and "model" in entry:
        raise ConfigError(f"{name} has both a model and a _target_. Keep one.")
    model = str(entry.pop("model", name))
    base = entry.pop(_DEFAULTS, {}) if "_target_" in entry else library.model(model)
    if not (target := entry.pop("_target_", None) or base.pop("_target_", None)):
        raise ConfigError(f"model/{model}.yaml needs a _target_: the dotted path of a learner.")
    known = _keys_of(target)
    for key in (base | entry).keys() - set(known):
        raise ConfigError(f"{name}: unknown key {key!r}. {suggest(key, known)}")
    # Later layers win: each value comes with the key that set it.
    layers = [(key, getattr(config, key), key) for key in ("binarise", "filter")]
    layers += [(key, value, "") for key, value in base.items()]
    layers += [layer for layer in _shared(config, "search" in known) if layer[0] in known]
    layers += [(key, value, f"methods.{name}.{key}") for key, value in entry.items()]
    values = {key: value for key, value, _ in layers}
    sources = {key: source for key, _, source in layers}
    own = {key: values.pop(key) for key in _OWN_KEYS if key in values}
    own["seed"] = values.pop("random_state", None)
    if (
        (space := values.pop("space", None))
        and config.search.name == "optuna"
        and "search" not in known
    ):
        own |= {"space": space, "tuning": _tuning(config)}
        read |= {"search", "search.trials", "fitness.name"}
        read |= {"fitness.specificity"} if config.fitness.name == "sensitivity" else set()
    else:
        sources.pop("space", None)
    try:
        method = Method(name=name, model=model, learner=target, parameters=values, **own)
    except ValidationError as error:
        raise ConfigError(explain(error, "methods", name)) from None
    with _naming(method):
        unread = getattr(bare_learner(method), "unread_parameters", ())
    if values.get("search") != "optuna" and sources.get("max_evaluations") == "search.trials":
        del values["max_evaluations"], sources["max_evaluations"]
        method = method.model_copy(update={"parameters": values})
    read |= {"search"} if values.get("search") == "optuna" else set()
    return method, read | {source for key, source in sources.items() if key not in unread}


def _shared(config: Config, has_search: bool) -> list[tuple[str, Any, str]]:
    """What goes to every method that has the parameter: its name, its value and its key."""
    fitness = config.fitness.model_dump(exclude_none=True)
    layers = [
        ("fitness" if key == "name" else key, value, f"fitness.{key}")
        for key, value in fitness.items()
    ]
    if config.search.name == "optuna" and has_search:
        layers.append(("search", "optuna", "search"))
        if config.search.trials:
            layers.append(("max_evaluations", config.search.trials, "search.trials"))
    return layers + [(key, value, f"model.{key}") for key, value in config.model.items()]


def _tuning(config: Config) -> dict[str, Any]:
    fitness = config.fitness
    given = {
        "trials": config.search.trials,
        "fitness": fitness.name,
        "specificity": fitness.specificity,
    }
    return {key: value for key, value in given.items() if value is not None}


def as_entry(learner: Learner) -> dict[str, Any]:
    """An unfitted learner as an experiment would list it."""
    if not isinstance(learner, Learner):
        raise ConfigError(
            f"{type(learner).__name__} is not a learner of evomarker's. Give a model's name, "
            "or an instance of a subclass of evomarker.learners.base.Learner."
        )
    parameters = learner.get_params(deep=False)
    if any(isinstance(value, Learner) for value in parameters.values()):
        raise ConfigError("A study wraps learners itself: use filter.keep=N or search=optuna.")
    # A parameter that was left at its default gives way to the study's settings.
    defaults = {
        one.name: one.default
        for one in fields(learner)
        if repr(parameters[one.name]) == repr(one.default)
    }
    return {
        "_target_": f"{type(learner).__module__}.{type(learner).__qualname__}",
        _DEFAULTS: defaults,
        **{key: value for key, value in parameters.items() if key not in defaults},
    }


@contextmanager
def _naming(method: Method) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{method.name}: {error}") from None


def build_learner(method: Method, study: Sequence[Method]) -> Learner:
    """The method's learner, inside whatever tunes it or chooses its markers."""
    with _naming(method):
        learner = bare_learner(method)
        if method.space:
            learner = TunedClassifier(learner, method.space, **(method.tuning or {}))
        if (top := method.top_markers) and not top.leaky:
            selector = bare_learner(next(one for one in study if one.name == top.of))
            learner = RecurringMarkersClassifier(learner, selector, keep=top.keep)
        if method.filter:
            learner = FilteredClassifier(learner, method.filter.measure, method.filter.keep)
        learner.check_parameters()
    return learner


def bare_learner(method: Method) -> Learner:
    return _learner_class(method.learner).from_config(method.parameters)


def _learner_class(target: str) -> type[Learner]:
    module, _, name = str(target).rpartition(".")
    try:
        found = getattr(import_module(module), name)
    except Exception as error:  # A user's module may raise anything.
        raise ConfigError(f"Cannot import _target_ {target!r}: {first_line(error)}") from None
    if not (isinstance(found, type) and issubclass(found, Learner)):
        raise ConfigError(f"_target_ {target!r} is not a subclass of evomarker's Learner.")
    return found


def _keys_of(target: str) -> list[str]:
    return [*(one.name for one in fields(_learner_class(target))), "space", *_OWN_KEYS]
