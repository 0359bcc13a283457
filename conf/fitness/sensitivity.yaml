# Sensitivity at a stated specificity.
name: sensitivity
pick_by: sensitivity
specificity: 0.9
