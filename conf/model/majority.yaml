# Everyone gets the commonest class.
_target_: evomarker.learners.baselines.trivial.MajorityClassifier
