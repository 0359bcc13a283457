"""Methods over splits: planning, workers and resuming."""
