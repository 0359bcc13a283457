"""The statistics of a frozen model on patients that it never saw."""
