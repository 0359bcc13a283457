"""A few genes with equal weights, chosen to hold in another cohort."""

from evomarker.learners.signature.estimators import SignatureClassifier, SurvivalSignature

__all__ = ["SignatureClassifier", "SurvivalSignature"]
