# Winkler's equation 5.
name: accuracy
pick_by: accuracy
alpha: 0.0 # weight of the share of markers used
