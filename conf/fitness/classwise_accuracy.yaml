# Winkler's equation 6: the mean of the classes' accuracies.
name: classwise_accuracy
pick_by: classwise_accuracy
alpha: 0.0 # weight of the share of markers used
