# Area under the ROC curve.
name: auc
pick_by: auc
