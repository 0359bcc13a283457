dataset:
  name: null
  source: file
  data: null
  sheet: null
  clinical: null
  target: null
  positive: null
  negative: []
  id: null
  time: null
  horizon: null
  censored: weight
  ignore: []
  confirm: []
  only: []
  categories: []
  exclude: {}
  site: null
  subgroups: []
  covariates: []
  tumour_markers: []
  laboratory: null
methods:
- name: formula
  model: formula
  learner: evomarker.learners.formula.FormulaClassifier
  parameters:
    max_markers: 2
    forced: []
    costs: null
    missing_terms: false
  space: null
  tuning: null
  inputs: all
  binarise: null
  filter: null
  top_markers: null
- name: svm_k2
  model: svm_k2
  learner: evomarker.learners.baselines.svm.SVMClassifier
  parameters:
    degree: 2
    C: 0.1
    tolerance: 0.001
  space: null
  tuning: null
  inputs: all
  binarise: null
  filter: null
  top_markers: null
fitness:
  name: null
  pick_by: null
  alpha: null
  specificity: null
  false_negative_cost: null
  false_positive_cost: null
split:
  kind: kfold
  repeats: 1
  folds: 2
  test_share: 0.3
  stratified: true
search:
  name: ga
  trials: null
decision:
  rule: own
  value: null
  prevalence: null
tracking:
  enabled: false
  experiment: null
  upload_rows: false
compute:
  backend: local
  jobs: 1
  address: null
report:
  paper: null
  published: null
seed: 0
out: v1_study
primary_metric: auc
refit: readable
permutations: 1
filter: null
binarise: null
skip_unsuitable: false
also_without_tumour_markers: false
name: study
