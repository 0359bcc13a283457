kind: holdout
repeats: 50
test_share: 0.3
stratified: true
