# Each cohort or site in turn, where there are several, and otherwise as repeated_kfold.
kind: kfold
folds: 5
repeats: 2
stratified: true
prefer_sites: true
