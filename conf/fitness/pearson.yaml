# Squared correlation, which HeuristicLab uses as R2.
name: pearson
pick_by: accuracy
alpha: 0.0 # weight of the share of markers used
