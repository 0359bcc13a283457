"""Files into a checked cohort."""
