"""The study folder: the one record of what a study did."""
