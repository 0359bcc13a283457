# Breast cancer in a laboratory export, as in Winkler et al. (GECCO 2011).
defaults:
  - laboratory
  - ranges/winkler
  - _self_

name: breast
laboratory:
  cases: [C50, 174-175] # ICD-10, ICD-9
