"""From the methods as an experiment lists them to fully specified ones, and to their learners."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from evomarker.config.library import Library
from evomarker.config.schema import Config, Method
from evomarker.errors import ConfigError, first_line, listing, suggest
from evomarker.learners.base import Learner
from evomarker.learners.filters import FilteredClassifier, RecurringMarkersClassifier
from evomarker.learners.meta.tuning import TunedClassifier
from evomarker.settings import explain

# The keys of a method that are not its learner's parameters.
_OWN_KEYS = ("inputs", "binarise", "filter", "top_markers")


def resolve_methods(choices: Config, library: Library) -> tuple[list[Method], list[str]]:
    """The study's methods, and remarks on settings that none of them takes."""
    listed = {name: dict(entry or {}) for name, entry in choices.methods.items()}
    if not listed:
        raise ConfigError("The study has no method. Choose model=NAME or experiment=NAME.")
    methods = [_resolve(name, entry, choices, library) for name, entry in listed.items()]
    for method in methods:
        if (stem := re.sub(r"-\d+$", "", method.name)) != method.name and stem in listed:
            raise ConfigError(f"{method.name} would name a model on {stem}'s front. Use _ for -.")
        if method.top_markers and (source := method.top_markers.of) not in listed:
            raise ConfigError(
                f"{method.name} takes its markers from {source!r}. {suggest(source, listed)}"
            )
    for method in methods:
        build_learner(method, methods)
    taken = {
        key
        for method in methods
        for key in (*_parameter_names(method.learner), *(method.tuning or ()))
    }
    for key in choices.model.keys() - taken - {"space", *_OWN_KEYS}:
        raise ConfigError(f"model: unknown key {key!r}. {suggest(key, sorted(taken))}")
    remarks = []
    # The shipped options all say `alpha: 0`, which asks for nothing.
    if idle := [k for k, v in choices.fitness.parameters().items() if v and k not in taken]:
        remarks.append(f"No method here takes the fitness settings {listing(idle)}.")
    if (
        choices.search.name == "optuna"
        and "search" not in taken
        and not any(m.space for m in methods)
    ):
        remarks.append("No method here has a search space, so Optuna tunes nothing.")
    if choices.also_without_tumour_markers:
        methods += _without_tumour_markers(methods)
    return methods, remarks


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


def _resolve(name: str, entry: dict[str, Any], choices: Config, library: Library) -> Method:
    """The model's file, then the fitness and search groups, then `model.*`, then the entry."""
    model = str(entry.pop("model", name))
    values = {} if "_target_" in entry else library.model(model)
    if not (target := entry.pop("_target_", None) or values.pop("_target_", None)):
        raise ConfigError(f"model/{model}.yaml needs a _target_: the dotted path of a learner.")
    parameters = _parameter_names(target)
    known = [*parameters, "space", *_OWN_KEYS]
    optuna = choices.search.name == "optuna"
    shared = choices.fitness.parameters()
    if optuna and "search" in parameters:
        shared |= {"search": "optuna", **_given(max_evaluations=choices.search.trials)}
    values = {"binarise": choices.binarise, "filter": choices.filter} | values
    values |= {
        key: value for key, value in (shared | choices.model).items() if key in known
    } | entry
    for key in values.keys() - set(known):
        raise ConfigError(f"{name}: unknown key {key!r}. {suggest(key, known)}")
    own = {key: values.pop(key) for key in _OWN_KEYS if key in values}
    space = values.pop("space", None)
    if optuna and space and "search" not in parameters:
        tuning = _given(
            trials=choices.search.trials,
            fitness=choices.fitness.name,
            specificity=choices.fitness.specificity,
        )
        own |= {"space": space, "tuning": tuning}
    try:
        return Method(name=name, model=model, learner=target, parameters=values, **own)
    except ValidationError as error:
        raise ConfigError(explain(error, "methods", name)) from None


def as_entry(learner: Learner) -> dict[str, Any]:
    """An unfitted learner as an experiment would list it. The study seeds it."""
    if not isinstance(learner, Learner):
        raise ConfigError(
            f"{type(learner).__name__} is not a learner of evomarker's. Give a model's name, "
            "or an instance of a subclass of evomarker.learners.base.Learner."
        )
    parameters = learner.get_params(deep=False)
    del parameters["random_state"]
    if any(isinstance(value, Learner) for value in parameters.values()):
        raise ConfigError("A study wraps learners itself: use filter.keep=N or search=optuna.")
    return {"_target_": f"{type(learner).__module__}.{type(learner).__qualname__}", **parameters}


def build_learner(method: Method, study: Sequence[Method]) -> Learner:
    """The method's learner, inside whatever tunes it or chooses its markers."""
    try:
        learner = bare_learner(method)
        if method.space:
            learner = TunedClassifier(learner, method.space, **(method.tuning or {}))
        if (top := method.top_markers) and not top.leaky:
            selector = bare_learner(next(one for one in study if one.name == top.of))
            learner = RecurringMarkersClassifier(learner, selector, keep=top.keep)
        if method.filter:
            learner = FilteredClassifier(learner, method.filter.measure, method.filter.keep)
        learner.check_parameters()
    except ConfigError as error:
        raise ConfigError(f"{method.name}: {error}") from None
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


def _parameter_names(target: str) -> list[str]:
    return [one.name for one in fields(_learner_class(target)) if one.name != "random_state"]


def _given(**values: Any) -> Mapping[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
