"""Small, readable, honestly validated cancer classifiers."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `evomarker --help` and `predict` start quickly.
_HOMES = {
    "BooleanGPClassifier": "learners.boolean_gp",
    "SymbolicGPClassifier": "learners.symbolic_gp",
    "PanelClassifier": "learners.panel",
    "FormulaClassifier": "learners.formula",
    "M3GPClassifier": "learners.m3gp",
    "GSGPClassifier": "learners.gsgp",
    "EvomarkerError": "errors",
    "load_model": "learners.storage",
    "read_cohort": "data.read",
    "run_study": "study.api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evomarker' has no attribute {name!r}")
    return getattr(import_module(f"evomarker.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
