# Mean negative log likelihood.
name: log_loss
pick_by: log_loss
