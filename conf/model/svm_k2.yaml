# Weka's SMO with the kernel (u.v)^2, as in Vanneschi et al. (2011).
_target_: evomarker.learners.baselines.svm.SVMClassifier
degree: 2
C: 0.1  # Weka's own default is 1
tolerance: 0.001
space:
  C: {low: 0.001, high: 10.0, log: true}
