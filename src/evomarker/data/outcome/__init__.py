"""Reading the outcome from its columns: classes, follow-up, and the rows that have none."""
