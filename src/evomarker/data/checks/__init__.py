"""What is checked and counted in a cohort before any fitting."""
