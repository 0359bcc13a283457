# Squared correlation, which HeuristicLab uses as R2.
name: pearson
pick_by: accuracy
