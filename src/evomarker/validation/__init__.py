"""Frozen models, tested on an independent cohort."""
