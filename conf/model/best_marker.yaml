# Logistic regression on the one marker of highest rank correlation with the outcome.
_target_: evomarker.learners.baselines.trivial.BestMarkerClassifier
