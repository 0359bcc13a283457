"""Evolved features in which each class is a gaussian: M3GP (Muñoz, Silva and Trujillo 2015)."""

from evomarker.learners.m3gp.classifier import M3GPClassifier

__all__ = ["M3GPClassifier"]
