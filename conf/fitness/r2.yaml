# Winkler's equation 1: the coefficient of determination.
name: r2
pick_by: accuracy # evolve on one measure, and return the best by another
