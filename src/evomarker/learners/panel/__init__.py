"""The search for a panel of markers, and for the hyperparameters of the learner that reads it."""

from evomarker.learners.panel.classifier import PanelClassifier

__all__ = ["PanelClassifier"]
