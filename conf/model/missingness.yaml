# Reads which markers were measured, and none of their values.
_target_: evomarker.learners.baselines.trivial.MissingnessClassifier
