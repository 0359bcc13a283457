"""Formulas evolved by offspring selection, as in Winkler et al. (2011)."""

from evomarker.learners.symbolic_gp.classifier import SymbolicGPClassifier

__all__ = ["SymbolicGPClassifier"]
