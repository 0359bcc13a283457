kind: holdout
repeats: 1
test_share: 0.3
stratified: true
