# Winkler's equation 5.
name: accuracy
pick_by: accuracy
