"""Learners that wrap another estimator: tuning, and the choice of markers."""
