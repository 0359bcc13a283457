# Sensitivity at a stated specificity.
name: sensitivity
pick_by: sensitivity
specificity: 0.9
alpha: 0.0 # weight of the share of markers used
