# Small trees boosted on the partial likelihood. It needs --time.
_target_: evomarker.learners.survival.boosting.BoostedCox
rounds: 300  # at most; inner folds say when to stop
learning_rate: 0.08
depth: 2
min_leaf: 10
space:
  learning_rate: {low: 0.02, high: 0.3, log: true}
  depth: {low: 1, high: 4}
  min_leaf: {low: 3, high: 50, log: true}
