"""A validation's methods in plain words."""

from dataclasses import replace

from evomarker.evaluation.predictions import HeldOut
from evomarker.report.study.findings import plain_names
from evomarker.results.validation import Validation


def plain_name(validation: Validation, method: str) -> str:
    """A model file by itself has only its method's own name."""
    source = validation.source
    name = plain_names(source.study.record.methods)[method] if source.study else method
    return f"{name} (leaky)" if method in source.leaky else name


def named(validation: Validation, method: str) -> HeldOut:
    return replace(validation.held_out(method), name=plain_name(validation, method))
