"""The page of a validation, and what the terminal shows of it."""
