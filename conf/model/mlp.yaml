# Weka's MultilayerPerceptron, as in Vanneschi et al. (2011).
_target_: evomarker.learners.baselines.mlp.MLPClassifier
hidden_units: null  # (features + classes) / 2, up to 100
learning_rate: 0.03  # Weka's own default is 0.3
momentum: 0.2
epochs: 500
max_updates: 2000000  # above 4,000 rows, this cuts the epochs
space:
  learning_rate: {low: 0.003, high: 0.3, log: true}
  epochs: {low: 20, high: 500, log: true}
