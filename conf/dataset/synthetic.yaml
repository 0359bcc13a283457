# The breast cancer cohort of a made-up laboratory export, for trying the pipeline without
# private data. Its effects are planted: results on it say nothing about medicine.
defaults:
  - breast
  - _self_

laboratory:
  synthetic: true
