# Mean negative log likelihood.
name: log_loss
pick_by: log_loss
alpha: 0.0 # weight of the share of markers used
