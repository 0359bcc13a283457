# Melanoma and other skin cancers in a laboratory export, as in Winkler et al. (GECCO 2011).
defaults:
  - laboratory
  - ranges/winkler
  - _self_

name: melanoma
laboratory:
  cases: [C43-C44, 172-173] # ICD-10, ICD-9
