# Winkler's equation 6: the mean of the classes' accuracies.
name: classwise_accuracy
pick_by: classwise_accuracy
