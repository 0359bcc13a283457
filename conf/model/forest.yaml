# Weka's RandomForest, as in Vanneschi et al. (2011).
_target_: evomarker.learners.baselines.forest.ForestClassifier
trees: 2500
features_per_split: 1  # or sqrt, or Weka's own default, log2: better where most columns are noise
max_rows: 5000  # the most rows drawn for one tree
space:
  features_per_split: {choices: [1, log2, sqrt]}
