# @package _global_
# The paper's proposed next step: GP on the continuous expression values.
defaults:
  - protocol/vanneschi
  - _self_

methods:
  boolean_gp: {}
  symbolic_gp: {binarise: null, max_evaluations: 200000}
  formula: {binarise: null}
