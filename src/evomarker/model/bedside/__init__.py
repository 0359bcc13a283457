"""A model on paper: the points card, the nomogram and the table of effects."""
