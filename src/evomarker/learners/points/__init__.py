"""A score of whole points, which can be added up at the bedside."""

from evomarker.learners.points.classifier import PointsClassifier

__all__ = ["PointsClassifier"]
