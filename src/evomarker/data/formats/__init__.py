"""Files of each format into a raw table, and tables out to CSV."""
