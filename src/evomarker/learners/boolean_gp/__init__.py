"""Rules of AND, OR and NOT, evolved as in Vanneschi et al. (2011)."""

from evomarker.learners.boolean_gp.classifier import BooleanGPClassifier

__all__ = ["BooleanGPClassifier"]
