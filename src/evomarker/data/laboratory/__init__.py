"""A hospital laboratory's export into a cohort, after Winkler et al. (GECCO 2011, section 2.2)."""
