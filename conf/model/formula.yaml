_target_: evomarker.learners.formula.FormulaClassifier
max_markers: 5
forced: []  # markers that are always in; they count toward max_markers
costs: null  # for example {CA125: 20, HE4: 45}; a marker that is not named costs 1
missing_terms: false  # true lets "not measured" be a term, which can give the outcome away
directions: null  # for example {CA125: up, ALB: down}: the only way that the risk may go as it rises
