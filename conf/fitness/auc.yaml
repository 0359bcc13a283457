# Area under the ROC curve.
name: auc
pick_by: auc
alpha: 0.0 # weight of the share of markers used
