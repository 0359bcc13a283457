"""Checking a learner's parameters, and what `fit` is given beside the markers."""

from dataclasses import fields
from functools import cache
from typing import Any, get_type_hints

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from evomarker.errors import ConfigError, DataError
from evomarker.learners.training import LARGEST
from evomarker.settings import explain


def checked_parameters(learner: Any) -> dict[str, Any]:
    kind: type = type(learner)
    values = {one.name: getattr(learner, one.name) for one in fields(learner)}
    arrays = (np.ndarray, pd.Index)
    values |= {name: one.tolist() for name, one in values.items() if isinstance(one, arrays)}
    try:
        return dict(_parameter_schema(kind).model_validate(values))
    except ValidationError as error:
        raise ConfigError(explain(error)) from None


@cache
def _parameter_schema(learner: type) -> type[BaseModel]:
    hints = get_type_hints(learner, include_extras=True)
    declared: dict[str, Any] = {one.name: (hints[one.name], ...) for one in fields(learner)}
    config = ConfigDict(arbitrary_types_allowed=True)
    return create_model(learner.__name__, __config__=config, **declared)


def generator_of(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ConfigError(
            f"random_state cannot be {random_state!r}. Give a whole number, zero or more."
        ) from None


def checked_labels(y: Any) -> np.ndarray:
    if y is None:
        raise DataError("A classifier requires y to be passed, but the target y is None.")
    labels = np.asarray(y)
    if labels.ndim != 1 or labels.dtype.kind not in "iub":
        labels = column_or_1d(labels, warn=True)
        if pd.isna(labels).any() or (labels.dtype.kind == "f" and np.isinf(labels).any()):
            raise DataError("Input y contains NaN or infinity. Leave out rows with no outcome.")
        if labels.dtype == object:
            labels = pd.Series(labels, dtype=object).infer_objects().to_numpy()
            if infer_dtype(labels).startswith("mixed"):
                raise DataError("Unknown label type: y mixes kinds. Give all text or all numbers.")
        check_classification_targets(labels)
    return labels


def checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.array(sample_weight, dtype=float)
    if weights.ndim != 1 or not ((weights >= 0) & (weights <= LARGEST)).all():
        raise DataError(f"sample_weight must hold a number from 0 to {LARGEST} for each row.")
    if not weights.any():
        raise DataError("Every sample weight is zero. At least one must be positive.")
    return weights


def patient_codes(groups: Any, n_rows: int) -> np.ndarray:
    if groups is None:
        return np.arange(n_rows)
    names = np.asarray(groups)
    if names.shape[1:] not in ((), (1,)):
        raise DataError("groups has several columns. Join them into one name for each patient.")
    patients = pd.factorize(names.ravel())[0]
    if (patients < 0).any():
        raise DataError("groups has missing values. Name the patient of every row.")
    return patients
