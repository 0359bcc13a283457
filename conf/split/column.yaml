# One fixed training and test set. The column is no input.
kind: column
column: null
test: null # the column's value, or a list of values, in the test rows; all others train
