"""Features of one column each: the column itself, ranges of it, and its categories."""
