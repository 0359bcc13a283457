"""A logistic risk over a few readable terms."""

from evomarker.learners.formula.classifier import FormulaClassifier

__all__ = ["FormulaClassifier"]
