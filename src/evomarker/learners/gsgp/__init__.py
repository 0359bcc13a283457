"""Geometric semantic GP (Moraglio, Krawiec and Johnson 2012), in the form that never expands."""

from evomarker.learners.gsgp.classifier import GSGPClassifier

__all__ = ["GSGPClassifier"]
