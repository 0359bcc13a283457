"""The tables, figures and page that describe a study folder."""
