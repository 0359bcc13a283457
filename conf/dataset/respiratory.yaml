# Cancers of the respiratory system in a laboratory export, as in Winkler et al. (GECCO 2011).
defaults:
  - laboratory
  - ranges/winkler
  - _self_

name: respiratory
laboratory:
  cases: [C30-C39, 160-165] # ICD-10, ICD-9
