"""Table models of a few rules that a person can read and apply."""
