"""Public cohorts and gene lists that need no download."""
