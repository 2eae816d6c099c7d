"""A result as sentences, plots, a page and CSV files."""
