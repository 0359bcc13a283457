"""The cells of a raw table as numbers, categories and dates."""
